"""Stepping a run by hand."""

from typing import Any

import pandas as pd

from . import _native
from ._display import Image
from ._errors import SirenError, UsageError
from ._options import Path
from ._results import Result

_ALL_STEPS = 2**64 - 1


class Checkpoint:
    """The whole state of a run, for `Model.resume`. It can be pickled, and its file is the command line's."""

    def __init__(self, state: _native.Checkpoint | bytes) -> None:
        self._state = _native.Checkpoint(state) if isinstance(state, bytes) else state

    @staticmethod
    def load(path: Path) -> "Checkpoint":
        """Reads a file. Resuming a component in Python unpickles it, so do that only with a file that you trust."""
        return Checkpoint(_native.Checkpoint.load(path))

    def save(self, path: Path) -> None:
        """Writes a file. It replaces only another checkpoint."""
        self._state.save(path)

    @property
    def time(self) -> float:
        return self._state.time()

    @property
    def steps(self) -> int:
        return self._state.steps()

    def __reduce__(self) -> tuple[object, ...]:
        return Checkpoint, (self._state.bytes(),)

    def __repr__(self) -> str:
        return f"<Checkpoint at t = {self.time}>"


class Simulation:
    """A run in progress, from `Model.start`. Index it to read or write a variable."""

    def __init__(self, run: _native.Simulation, inputs: object) -> None:
        self._run = run
        # Any DataFrames that the run may yet read.
        self._inputs = inputs

    @property
    def time(self) -> float:
        return self._run.status()[0]

    @property
    def steps(self) -> int:
        """How many syncs there have been."""
        return self._run.status()[1]

    @property
    def seed(self) -> int:
        return self._run.status()[2]

    @property
    def is_running(self) -> bool:
        """Whether the run has neither finished nor failed."""
        return self._run.status()[3]

    @property
    def digest(self) -> str:
        """A hash of the whole state."""
        return self._run.digest()

    def _advance(self, count: int, until: float | None) -> bool:
        was_running = self.is_running
        goes_on = self._run.step(count, until)
        if not (was_running or goes_on):
            raise UsageError(
                f"the run has ended, at t = {self.time}; `start` takes `steps` or `until` for a longer one"
            )
        return goes_on

    def step(self, count: int = 1) -> bool:
        """Takes some syncs. Returns `False` if the run ends first, and after that it is an error to step."""
        if count < 0:
            raise UsageError("a run cannot step backward")
        return self._advance(count, None)

    def advance_to(self, time: float) -> bool:
        """Steps to the first sync at or after a time. It returns as `step` does."""
        return self._advance(_ALL_STEPS, time)

    def finish(self) -> Result:
        """Steps to the end, and returns what was saved."""
        self._run.step(_ALL_STEPS, None)
        return self.result()

    def result(self) -> Result:
        """What has been saved so far, even if the run has failed."""
        return Result([self._run.solution()])

    def __getitem__(self, name: str) -> Any:
        """A copy of a variable. A lane is an array in id order, and a grid or a field is indexed `[y, x]`."""
        return self._run.get(name)

    def __setitem__(self, name: str, value: object) -> None:
        """Writes an input, a state, a live parameter or a lane. A `dict` or a Series by `id` writes some agents."""
        self._run.set(name, value)

    def agents(self, name: str) -> pd.DataFrame:
        """A population or a cell grid, with a row for each `id` and a column for each lane."""
        return self._run.agents(name).set_index("id")

    def act(self, name: str) -> None:
        """Takes one of the model's actions."""
        self._run.act(name)

    def checkpoint(self) -> Checkpoint:
        """The whole state as it is now."""
        return Checkpoint(self._run.checkpoint())

    def picture(self, pixels: int = 480, *, view: str | None = None, slice: str | None = None) -> Image:
        """The scene as a PNG, with `pixels` along its longer side.

        In three dimensions, `view` is an axis or two angles, such as `"30,20"`, and `slice` is a cut, such as `"z=0"`.
        """
        return Image(self._run.png(pixels, view, slice), "png")

    def animate(
        self, frames: int = 60, pixels: int = 480, *, view: str | None = None, slice: str | None = None
    ) -> Image:
        """Steps to the end, and returns the scenes as a GIF. The `frames` are spread over the run's whole length."""
        if not 2 <= frames <= 10_000:
            raise UsageError("an animation has from 2 to 10,000 frames")
        return Image(self._run.gif(frames, pixels, view, slice), "gif")

    def __repr__(self) -> str:
        return f"<Simulation of seed {self.seed}, at t = {self.time} after {self.steps} steps>"

    def _repr_png_(self) -> bytes | None:
        try:
            return self.picture().data
        except SirenError:
            return None
