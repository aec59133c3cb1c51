"""What runs and studies return."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from . import _native
from ._arrays import Array, stacked
from ._errors import UsageError
from ._options import Options, RunOptions, Scenario

if TYPE_CHECKING:
    from ._model import Model


class _Copied:
    """What a `_native.Solution` has, in a form that can be pickled."""

    def __init__(self, saved: "_native.Solution | _Copied") -> None:
        self.seed: int = saved.seed
        self.rep: int = saved.rep
        self.digest: str = saved.digest
        self._names: list[str] = saved.names()
        self._times: Array = saved.times()
        self._columns: list[Array] = [saved.column(place) for place in range(len(self._names))]
        self._tables: dict[str, pd.DataFrame] = saved.tables()

    def names(self) -> list[str]:
        return self._names

    def times(self) -> Array:
        return self._times.copy()

    def column(self, place: int) -> Array:
        return self._columns[place].copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table.copy() for name, table in self._tables.items()}


def _find(name: str, names: Sequence[str]) -> int:
    """The place of a name, which may lack its component where the rest is unique."""
    if name in names:
        return names.index(name)
    places = [place for place, full in enumerate(names) if full.partition(".")[2] == name]
    if len(places) == 1:
        return places[0]
    if places:
        raise UsageError(f"`{name}` could be any of: {', '.join(names[place] for place in places)}")
    raise UsageError(f"nothing was saved as `{name}`; `save` chooses what is, and there are: {', '.join(names)}")


class Result:
    """What one or more replicates saved."""

    def __init__(self, saved: Sequence[_native.Solution | _Copied], has_reps: bool = False) -> None:
        self._saved = saved
        self._has_reps = has_reps

    def _only(self, what: str) -> _native.Solution | _Copied:
        if len(self._saved) > 1:
            raise UsageError(f"each replicate has its own `{what}`; take one from `replicates`")
        return self._saved[0]

    @property
    def seed(self) -> int:
        """The seed that was given or chosen."""
        return self._saved[0].seed

    @property
    def digest(self) -> str:
        """A hash of the final state, as the command line prints it."""
        return self._only("digest").digest

    @property
    def times(self) -> Array:
        """The time of each saved row."""
        return self._only("times").times()

    @property
    def replicates(self) -> list["Result"]:
        """Each replicate alone."""
        return [Result([saved]) for saved in self._saved]

    def __getitem__(self, name: str) -> Array:
        """A saved variable, with time as the first axis. With `reps`, the replicates come before that."""
        place = _find(name, self._saved[0].names())
        columns = [saved.column(place) for saved in self._saved]
        return stacked(columns) if self._has_reps else columns[0]

    @functools.cached_property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """Every table that `--out` would write: `variables`, and one for each population, field or set of records."""
        each = [saved.tables() for saved in self._saved]
        if not self._has_reps:
            return each[0]
        for saved, tables in zip(self._saved, each, strict=True):
            for table in tables.values():
                table.insert(0, "rep", saved.rep, allow_duplicates=True)
        return {name: pd.concat([tables[name] for tables in each], ignore_index=True) for name in each[0]}

    def to_pandas(self, name: str | None = None) -> pd.DataFrame:
        """The table that `--out` would write, or the one with this name that would go beside it."""
        names = list(self.tables)
        return self.tables[names[0 if name is None else _find(name, names)]].copy()

    def __reduce__(self) -> tuple[object, ...]:
        return Result, ([_Copied(saved) for saved in self._saved], self._has_reps)

    def __repr__(self) -> str:
        first = self._saved[0]
        extent = f"{len(self._saved)} replicates" if self._has_reps else f"{len(first.times())} rows"
        return f"<Result of seed {self.seed}: {extent} of {', '.join(first.names()) or 'no variable'}>"

    def _repr_html_(self) -> str:
        return self.to_pandas().to_html(max_rows=10, max_cols=20, show_dimensions=True)


class _Tables:
    """A study's result, which shows as its first table."""

    def to_pandas(self) -> pd.DataFrame:
        """The table that `--out` would write."""
        first: pd.DataFrame = next(value for value in vars(self).values() if isinstance(value, pd.DataFrame))
        return first.copy()

    def _shown(self) -> pd.DataFrame:
        return self.to_pandas()

    def __repr__(self) -> str:
        return repr(self._shown())

    def _repr_html_(self) -> str:
        return self._shown().to_html(max_rows=20, max_cols=20, show_dimensions=True)


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Sweep(_Tables):
    """The tables of a sweep. Those that were not asked for are empty."""

    runs: pd.DataFrame
    """A row for each run, with its parameters, its status and its reduced variables."""
    summary: pd.DataFrame
    """The mean, standard deviation and quantiles across replicates."""
    series: pd.DataFrame
    """With `saveat`, each run's course."""
    bands: pd.DataFrame
    """With `saveat`, the summary at each time."""
    strata: pd.DataFrame
    strata_series: pd.DataFrame
    differences: pd.DataFrame
    """With a `baseline`, the mean difference from it, and its 95% confidence interval."""
    records: Mapping[str, pd.DataFrame]
    seed: int


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Fitted(_Tables):
    """The best parameters that a fit found."""

    history: pd.DataFrame
    """A row for each set of parameters that was tried."""
    comparison: pd.DataFrame
    """Each observation, beside the best fit's value for it."""
    intervals: pd.DataFrame
    """Each parameter's best value and 95% confidence interval."""
    best: Mapping[str, Any]
    loss: float
    model: "Model"
    """The model with the best parameters set."""
    seed: int

    def _shown(self) -> pd.DataFrame:
        return self.intervals


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Filtered(_Tables):
    """The likelihood of some data, and the states that they imply."""

    states: pd.DataFrame
    log_likelihood: float
    standard_error: float
    particles: int
    seed: int


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Forecast(_Tables):
    """The tables of a forecast."""

    bands: pd.DataFrame
    """The mean and the quantiles over all draws, for each scenario, variable and time."""
    differences: pd.DataFrame
    """The same for each draw's difference from its own baseline."""
    paths: pd.DataFrame
    """Each draw's course."""
    seed: int


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Posterior(_Tables):
    """Draws from the posterior of some parameters."""

    draws: pd.DataFrame
    """A row for each equally weighted draw, and a column for each parameter."""
    summary: pd.DataFrame
    predictive: pd.DataFrame
    """Each observation, beside the quantiles of what the model predicts for it from those before."""
    particles: int | None
    evaluations: int
    doubts: Sequence[str]
    """Why the posterior has not converged. It is empty if it has."""
    cautions: Sequence[str]
    seed: int
    _model: "Model"
    _options: Options

    def _shown(self) -> pd.DataFrame:
        return self.summary

    def forecast(
        self,
        *,
        scenarios: Mapping[str, Scenario] | None = None,
        quantiles: Sequence[float] | None = None,
        **options: Unpack[RunOptions],
    ) -> Forecast:
        """Runs on from the end of the data, with each draw and the states that the data imply for it."""
        given = Options(options)
        given.inherit(self._options, ["infer", "act", "stepper"])
        return self._model._forecast(given, self.draws, scenarios, quantiles)
