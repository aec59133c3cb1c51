"""Times libRoadRunner with its default settings, for `src/sbml.rs`. The argument is the folder of models."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import roadrunner


def whole_model(folder: Path) -> None:
    table = np.genfromtxt(folder / "amounts.csv", delimiter=",", names=True, deletechars="")
    names = list(table.dtype.names or ())[1:]
    started = time.perf_counter()
    got = np.array(roadrunner.RoadRunner(str(folder / "model.xml")).simulate(0, 100, len(table), names))
    seconds, expected = time.perf_counter() - started, np.column_stack([table[name] for name in names])
    error = (abs(got - expected) / np.maximum(abs(expected).max(axis=0), 1e-300)).max()
    print(json.dumps({"model": folder.name, "seconds": seconds, "error": error}))


def cells(folder: Path, count: int) -> None:
    """One solver takes each cell through each time step in turn, as a tissue simulator's loop does."""
    runner = roadrunner.RoadRunner(str(folder / "model.xml"))
    states = []
    for k in range(count):
        runner.reset()
        runner["[E1]"] = 3e-6 * 100 ** (k / count)
        states.append(runner.model.getFloatingSpeciesAmounts())
    species = np.arange(len(runner.getIndependentFloatingSpeciesIds()), dtype=np.int32)
    started = time.perf_counter()
    for step in range(100):
        for k in range(count):
            runner.model.setFloatingSpeciesAmounts(species, states[k][: len(species)])
            runner.oneStep(step, 1.0)
            states[k] = runner.model.getFloatingSpeciesAmounts()
    print(json.dumps({"each_cell": (time.perf_counter() - started) / count}))
    for state in states:
        runner.model.setFloatingSpeciesAmounts(species, state[: len(species)])
        print(json.dumps({"last": runner["[PP_K]"]}))


if __name__ == "__main__":
    root = Path(sys.argv[1])
    cells(root / "BIOMD0000000009", 100)
    for each in sorted(root.glob("BIOMD*")):
        whole_model(each)
