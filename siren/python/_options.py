"""The arguments of runs and studies, as the options that the command line and TOML also have."""

import dataclasses
import difflib
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypedDict

import numpy as np
import pandas as pd

from . import _native
from ._errors import UsageError

Path = str | os.PathLike[str]
Data = pd.DataFrame | Path
"""A table, or the file that has it."""


class Table:
    """A DataFrame as it was when it was given, under a name that Siren's readers take for a file's."""

    def __init__(self, csv: bytes) -> None:
        self.file = _native.File(csv)

    @staticmethod
    def of(frame: "pd.DataFrame | pd.Series[float]") -> "Table":
        index = frame.index
        # An index of numbers with no name only counts the rows.
        has_labels = any(index.names) or not pd.api.types.is_integer_dtype(index.dtype)
        is_dated = index.name is None and isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)
        return Table(frame.to_csv(index=has_labels, index_label="date" if is_dated else None).encode())

    def __fspath__(self) -> str:
        return self.file.name

    def __reduce__(self) -> tuple[object, ...]:
        return Table, (self.file.bytes(),)


def held(value: object) -> object:
    """The value, or a `Table` in place of a DataFrame."""
    return Table.of(value) if isinstance(value, pd.DataFrame) else value


@dataclasses.dataclass(frozen=True)
class Change:
    """A write to a live parameter or a state at the time `at`. In a scenario, one with no time is a setting."""

    name: str
    value: object
    at: float | None = None


@dataclasses.dataclass(frozen=True)
class Act:
    """An action at the time `at`."""

    name: str
    at: float


@dataclasses.dataclass(frozen=True)
class LogUniform:
    """An interval that is searched or drawn from evenly in its logarithm."""

    low: float
    high: float


@dataclasses.dataclass(frozen=True)
class Normal:
    """A normal prior."""

    mean: float
    sd: float


@dataclasses.dataclass(frozen=True)
class LogNormal:
    """A prior whose logarithm is normal, with the mean `mu` and the standard deviation `sigma`."""

    mu: float
    sigma: float


@dataclasses.dataclass(frozen=True)
class Gamma:
    """A gamma prior, whose mean is `shape * scale`."""

    shape: float
    scale: float


@dataclasses.dataclass(frozen=True)
class Beta:
    """A beta prior, whose mean is `a / (a + b)`."""

    a: float
    b: float


Interval = tuple[float, float] | LogUniform
Prior = Interval | Normal | LogNormal | Gamma | Beta
Scenario = Mapping[str, object] | Sequence[Change | Act]
"""Settings by name, or changes and actions."""
Reducer = Literal["final", "peak", "peak_time", "mean"]


class RunOptions(TypedDict, total=False):
    """How each run goes. They are the command line's flags, but for `plan`, which has the changes and actions."""

    seed: int | None
    steps: int | None
    until: float | None
    reps: int | None
    rep: int | None
    save: str | Sequence[str] | None
    saveat: float | Sequence[float] | Literal["never"] | None
    plan: Sequence[Change | Act] | None
    stop: str | Sequence[str] | None
    time_limit: float | None
    stepper: Literal["minimum", "strang", "parallel"] | None
    backend: Literal["cpu", "gpu"] | None
    threads: int | None
    progress: bool | None


class DataOptions(RunOptions, total=False):
    """Also how to read observations. `match` gives the variable for any column that has another name."""

    match: Mapping[str, str] | None
    time_column: str | None
    stratum_column: str | None
    origin: str | None
    particles: int | None


MOST_THREADS = 1024


def _written(distribution: Prior) -> str:
    match distribution:
        case LogUniform(low, high):
            return f"{low}..{high}:log"
        case Normal() | LogNormal() | Gamma() | Beta():
            return f"{type(distribution).__name__}({','.join(map(str, dataclasses.astuple(distribution)))})"
        case (low, high):
            return f"{low}..{high}"
    # The command line's spelling goes through as it is, and anything else is refused with that spelling's message.
    return str(distribution)


class Options:
    """The options of one call. It holds any DataFrames among them, for as long as they may be read."""

    def __init__(self, given: Mapping[str, object], section: str = "") -> None:
        """Takes `RunOptions`, or `DataOptions` if they are for a `section` that reads data."""
        self.entries: list[tuple[str, list[str], object]] = []
        self.tables: list[object] = []
        self.threads = 0
        self.progress: bool | None = None
        known = (DataOptions if section else RunOptions).__optional_keys__
        for name, value in given.items():
            if name not in known:
                near = difflib.get_close_matches(name, known, 1)
                advice = f"did you mean `{near[0]}`?" if near else "a parameter is given to `model` or `set`"
                raise UsageError(f"there is no option `{name}`; {advice}")
            if value is not None:
                self._take(name, value, section)
        if given.get("steps") is not None and given.get("until") is not None:
            raise UsageError("give `steps` or `until`, and not both")

    def _take(self, name: str, value: object, section: str) -> None:
        if name == "threads":
            if not isinstance(value, int | np.integer) or not 1 <= value <= MOST_THREADS:
                raise UsageError(f"`threads` must be a whole number from 1 to {MOST_THREADS}")
            self.threads = int(value)
        elif name == "progress":
            self.progress = bool(value)
        elif name == "plan":
            self.entries.append((name, ["act"], self._items(name, value)))
        elif name == "match":
            self.add_each(name, [section, name], value)
        else:
            self.entries.append((name, [name] if name in RunOptions.__optional_keys__ else [section, name], value))

    def _text(self, value: object) -> str:
        value = held(value)
        if isinstance(value, os.PathLike):
            self.tables.append(value)
            return str(os.fspath(value))
        return str(np.asarray(value).tolist())

    def _item(self, item: object) -> str:
        match item:
            case Change(name, value, at):
                return f"{name}={self._text(value)}" + ("" if at is None else f"@{at}")
            case Act(name, at):
                return f"{name}@{at}"
        return str(item)

    def _items(self, argument: str, items: object) -> list[str]:
        if isinstance(items, Mapping):
            return [self._item(Change(name, value)) for name, value in items.items()]
        if isinstance(items, str) or not isinstance(items, Iterable):
            raise UsageError(f"`{argument}` takes a list of `Change` and `Act`")
        return [self._item(item) for item in items]

    def add(self, section: str, **options: object) -> None:
        """Adds each option that is not `None`."""
        self.entries += [(name, [section, name], held(value)) for name, value in options.items() if value is not None]

    def add_each(self, argument: str, path: list[str], named: object) -> None:
        if not isinstance(named, Mapping):
            raise UsageError(f"`{argument}` takes a dict")
        self.entries += [(argument, [*path, str(name)], value) for name, value in named.items()]

    def add_distributions(self, argument: str, path: list[str], named: Mapping[str, Prior] | Sequence[str]) -> None:
        """Adds intervals or priors. A name alone stands for its declared range."""
        if isinstance(named, Mapping):
            self.add_each(argument, path, {name: _written(value) for name, value in named.items()})
        else:
            self.add_each(argument, path, dict.fromkeys([named] if isinstance(named, str) else named, ""))

    def add_levels(self, vary: Mapping[str, Iterable[object] | LogUniform], is_sampled: bool) -> None:
        for name, levels in vary.items():
            if isinstance(levels, LogUniform | str) or (is_sampled and isinstance(levels, tuple)):
                self.add_each("vary", ["sweep", "vary"], {name: _written(levels)})  # type: ignore[arg-type]
            elif isinstance(levels, Iterable):
                self.add_each("vary", ["sweep", "vary"], {name: [held(level) for level in levels]})
            else:
                raise UsageError(f"`vary` takes a list of values for `{name}`")

    def add_scenarios(self, section: str, scenarios: Mapping[str, Scenario] | None) -> None:
        written = {name: self._items("scenarios", items) for name, items in (scenarios or {}).items()}
        self.add_each("scenarios", [section, "scenario"], written)

    def inherit(self, earlier: "Options", keys: Sequence[str]) -> None:
        """Puts first those of an earlier call's options that are under one of the `keys`."""
        self.entries[:0] = [entry for entry in earlier.entries if entry[1][0] in keys]
        self.tables += earlier.tables
