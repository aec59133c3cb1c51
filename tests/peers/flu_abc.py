"""ABC-SMC for `flu` with pyABC, on one thread. Prints the simulations and the seconds as JSON."""

import json
import logging
import sys
import tempfile
import time

import numpy as np
import numpy.typing as npt
import pyabc

POPULATION = 763
IN_BED = np.array([3, 8, 26, 76, 225, 298, 258, 233, 189, 128, 68, 29, 14, 4], dtype=float)
rng = np.random.default_rng(1)


def flu(parameters: dict[str, float]) -> dict[str, npt.NDArray[np.float64]]:
    """Gillespie's direct method, with NumPy drawing its numbers in blocks."""
    beta, gamma = parameters["beta"] / POPULATION, parameters["gamma"]
    s, i, now, day, counts = POPULATION - 1, 1, 0.0, 0, np.zeros(len(IN_BED))
    while True:
        for wait, choice in zip(rng.exponential(size=128).tolist(), rng.random(128).tolist(), strict=True):
            infection = beta * s
            now += wait / (i * (infection + gamma))
            while now > day + 1:
                counts[day], day = i, day + 1
                if day == len(IN_BED):
                    return {"i": counts}
            s, i = (s - 1, i + 1) if choice * (infection + gamma) < infection else (s, i - 1)
            if i == 0:
                return {"i": counts}


def main(simulations: int) -> None:
    logging.disable(logging.INFO)
    prior = pyabc.Distribution(beta=pyabc.RV("uniform", 0.5, 4.5), gamma=pyabc.RV("uniform", 0.1, 1.4))
    sampler = pyabc.SingleCoreSampler()
    abc = pyabc.ABCSMC(flu, prior, pyabc.PNormDistance(p=2), population_size=200, sampler=sampler)
    with tempfile.TemporaryDirectory() as folder:
        abc.new(f"sqlite:///{folder}/abc.db", {"i": IN_BED})
        started = time.perf_counter()
        history = abc.run(max_total_nr_simulations=simulations)
        print(json.dumps({"seconds": time.perf_counter() - started, "simulations": history.total_nr_simulations}))


main(int(sys.argv[1]))
