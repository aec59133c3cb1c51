"""A model with its settings, and all that can be done with one."""

import copy
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeVar, Unpack

import pandas as pd

from . import _native
from ._display import page
from ._errors import UsageError, checked
from ._options import (
    Data,
    DataOptions,
    Interval,
    LogUniform,
    Options,
    Path,
    Prior,
    Reducer,
    RunOptions,
    Scenario,
    held,
)
from ._progress import Progress
from ._results import Filtered, Fitted, Forecast, Posterior, Result, Sweep
from ._simulation import Checkpoint, Simulation

T = TypeVar("T")


class Source(Protocol):
    """Makes a model's problem, before its settings. It can be pickled, which a problem cannot."""

    def problem(self) -> _native.Problem: ...


class _Named:
    def __init__(self, name: str) -> None:
        self.name = name

    def problem(self) -> _native.Problem:
        return _native.Problem(self.name)


class _Resumed:
    def __init__(self, whole: "Model", checkpoint: Checkpoint) -> None:
        self.whole, self.checkpoint = whole, checkpoint

    def problem(self) -> _native.Problem:
        return self.whole._problem.resume(self.checkpoint._state)


class _Part:
    def __init__(self, whole: "Model", name: str) -> None:
        self.whole, self.name = whole, name

    def problem(self) -> _native.Problem:
        return self.whole._problem.alone(self.name)


def models() -> dict[str, str]:
    """Each model's name, with its description."""
    return dict(_native.descriptions())


def model(name: Path, settings: Mapping[str, object] | None = None, /, **more: object) -> "Model":
    """The model with this name or in this SBML file, with any settings that `Model.set` takes."""
    return Model(_Named(os.fspath(name))).set(settings, **more)


class Model:
    """Components, their connectors and their settings. It never changes, and can be run any number of times."""

    def __init__(self, source: Source, settings: Mapping[str, object] | None = None) -> None:
        self._source = source
        self._settings = dict(settings or {})
        self._problem = source.problem().with_settings(list(self._settings.items()))

    def __reduce__(self) -> tuple[object, ...]:
        return Model, (self._source, self._settings)

    def set(self, settings: Mapping[str, object] | None = None, /, **more: object) -> "Model":
        """A copy with other parameters, starting values or solver settings. A DataFrame can stand for a file.

        A name needs its component only where two have it, as in `set({"prey.x": 2})`.
        """
        given = {name: held(value) for name, value in {**(settings or {}), **more}.items()}
        new = object.__new__(Model)
        new._source, new._problem = self._source, self._problem.with_settings(list(given.items()))
        new._settings = {name: value for name, value in self._settings.items() if name not in given}
        new._settings |= {name: copy.deepcopy(value) for name, value in given.items()}
        return new

    def resume(self, checkpoint: Checkpoint | Path) -> "Model":
        """A copy whose runs go on from a checkpoint, with its parameters and seed. `steps` then counts from there."""
        return Model(_Resumed(self, checkpoint if isinstance(checkpoint, Checkpoint) else Checkpoint.load(checkpoint)))

    def component(self, name: str) -> "Model":
        """One component with its settings, to add to a `Builder`."""
        return Model(_Part(self, name))

    def __getitem__(self, name: str) -> Any:
        """A variable's value before the run starts."""
        return self._problem.value(name)

    @property
    def name(self) -> str:
        return self._problem.name

    @property
    def description(self) -> str:
        return str(json.loads(self._problem.json())["description"])

    @property
    def variables(self) -> pd.DataFrame:
        """A row for each variable and lane, with its role, type, value, unit, range and description."""
        rows = {
            f"{component['name']}.{variable['name']}": variable | {"value": variable["default"]}
            for component in json.loads(self._problem.json())["components"]
            for variable in component["variables"]
        }
        columns = ["role", "live", "type", "value", "unit", "range", "choices", "description"]
        cells = [[row[column] for column in columns] for row in rows.values()]
        return pd.DataFrame(cells, index=pd.Index(list(rows), name="name"), columns=columns, dtype=object)

    @property
    def parameters(self) -> pd.DataFrame:
        """The rows of `variables` that are parameters."""
        variables = self.variables
        return variables.loc[variables["role"] == "param", ["value", "unit", "range", "live", "description"]]

    @property
    def actions(self) -> list[str]:
        components = json.loads(self._problem.json())["components"]
        return [f"{component['name']}.{action['name']}" for component in components for action in component["actions"]]

    @property
    def connectors(self) -> list[str]:
        return self._problem.connectors()

    def to_mermaid(self) -> str:
        """The wiring as a Mermaid diagram."""
        return self._problem.mermaid()

    def __repr__(self) -> str:
        return self._problem.text()

    def _repr_html_(self) -> str:
        return page(self.name, self.description, self.parameters, self.connectors)

    def _study(self, given: Options, out: tuple[Path, bool, bool] | None = None) -> _native.Study:
        return _native.Study(self._problem, given.entries, given.threads, out)

    def _carry_out(
        self,
        work: "Callable[[_native.Study, Progress], _native.Outcome]",
        make: Callable[..., T],
        given: Options,
        out: tuple[Path, bool, bool] | None = None,
    ) -> T:
        with Progress(given.progress) as progress:
            fields, failure = work(self._study(given, out), progress)
        return checked(None if fields is None else make(**fields), failure)

    def run(self, **options: Unpack[RunOptions]) -> Result:
        """Runs to the end. With no `seed` one is chosen, and with no `steps` or `until` the length is the model's."""
        given = Options(options)
        with Progress(given.progress) as progress:
            saved, failure = self._study(given).solve(progress)
        return checked(Result(saved, (options.get("reps") or 1) != 1) if saved else None, failure)

    def start(self, **options: Unpack[RunOptions]) -> Simulation:
        """Starts one run, to be stepped by hand. Its seed and length are as for `run`."""
        if (options.get("reps") or 1) != 1 or options.get("time_limit") is not None:
            raise UsageError("a run that is stepped by hand has no `reps` or `time_limit`")
        given = Options(options)
        return Simulation(_native.Simulation(self._study(given)), (self, given))

    def sweep(
        self,
        vary: Mapping[str, Iterable[object] | LogUniform] | None = None,
        *,
        latin: int | None = None,
        design: Data | None = None,
        common_noise: bool | None = None,
        scenarios: Mapping[str, Scenario] | None = None,
        baseline: str | None = None,
        reduce: Reducer | Sequence[Reducer] | None = None,
        quantiles: Sequence[float] | None = None,
        **options: Unpack[RunOptions],
    ) -> Sweep:
        """Runs every combination of the values in `vary`, the rows of a `design` and the `scenarios`, `reps` times.

        With `latin`, a tuple in `vary` is an interval, and that many points are spread over the intervals.
        """
        given = Options(options)
        given.add_levels(vary or {}, latin is not None)
        given.add_scenarios("sweep", scenarios)
        given.add("sweep", latin=latin, design=design, common_noise=common_noise, baseline=baseline)
        given.add("sweep", reduce=reduce, quantiles=quantiles)
        return self._carry_out(_native.Study.sweep, Sweep, given)

    def sensitivity(
        self,
        vary: Mapping[str, Interval] | Sequence[str] = (),
        *,
        samples: int | None = None,
        reduce: Reducer | Sequence[Reducer] | None = None,
        **options: Unpack[RunOptions],
    ) -> pd.DataFrame:
        """Sobol indices of the variables in `save`. By default every parameter with a declared range varies."""
        given = Options(options)
        given.add_distributions("vary", ["sensitivity", "vary"], vary)
        given.add("sensitivity", samples=samples, reduce=reduce)

        def make(indices: pd.DataFrame, seed: int) -> pd.DataFrame:
            indices.attrs["seed"] = seed
            return indices

        return self._carry_out(_native.Study.sensitivity, make, given)

    def fit(
        self,
        data: Data,
        vary: Mapping[str, Interval] | Sequence[str] = (),
        *,
        loss: Literal["squares", "scaled", "poisson"] | None = None,
        search: Literal["random", "genetic", "bayesian"] | None = None,
        evaluations: int | None = None,
        batch: int | None = None,
        out: Path | None = None,
        force: bool = False,
        resume: bool = False,
        **options: Unpack[DataOptions],
    ) -> Fitted:
        """Searches for the parameters that fit some data. With `out` it also keeps files, and can `resume`."""
        given = Options(options, "fit")
        given.add_distributions("vary", ["fit", "vary"], vary)
        given.add("fit", data=data, loss=loss, search=search, evaluations=evaluations, batch=batch)

        def make(best: dict[str, object], **fields: Any) -> Fitted:
            return Fitted(best=best, model=self.set(best), **fields)

        return self._carry_out(_native.Study.fit, make, given, _output(out, force, resume))

    def infer(
        self,
        data: Data,
        priors: Mapping[str, Prior] | Sequence[str],
        *,
        observe: Mapping[str, str] | None = None,
        draws: int | None = None,
        evaluations: int | None = None,
        out: Path | None = None,
        force: bool = False,
        resume: bool = False,
        **options: Unpack[DataOptions],
    ) -> Posterior:
        """Draws from the posterior. `observe` says how each variable is seen, as in `{"cases": "poisson"}`.

        With `out` it also keeps files, and can `resume`.
        """
        given = _observing(data, observe, options)
        given.add_distributions("priors", ["infer", "prior"], priors)
        given.add("infer", draws=draws, evaluations=evaluations)

        def make(**fields: Any) -> Posterior:
            return Posterior(_model=self, _options=given, **fields)

        return self._carry_out(_native.Study.infer, make, given, _output(out, force, resume))

    def filter(self, data: Data, *, observe: Mapping[str, str], **options: Unpack[DataOptions]) -> Filtered:
        """The likelihood of some data with the parameters as they are, and the states that the data imply."""
        return self._carry_out(_native.Study.filter, Filtered, _observing(data, observe, options))

    def forecast(
        self,
        draws: Data,
        *,
        data: Data | None = None,
        observe: Mapping[str, str] | None = None,
        scenarios: Mapping[str, Scenario] | None = None,
        quantiles: Sequence[float] | None = None,
        **options: Unpack[DataOptions],
    ) -> Forecast:
        """Runs once with each row of `draws`: from the end of any `data`, or else from the start."""
        return self._forecast(_observing(data, observe, options), draws, scenarios, quantiles)

    def _forecast(
        self,
        given: Options,
        draws: Data,
        scenarios: Mapping[str, Scenario] | None,
        quantiles: Sequence[float] | None,
    ) -> Forecast:
        given.add("forecast", draws=draws, quantiles=quantiles)
        given.add_scenarios("forecast", scenarios)
        return self._carry_out(_native.Study.forecast, Forecast, given)


def _observing(data: Data | None, observe: Mapping[str, str] | None, options: DataOptions) -> Options:
    given = Options(options, "infer")
    given.add("infer", data=data)
    given.add_each("observe", ["infer", "observe"], observe or {})
    return given


def _output(out: Path | None, force: bool, resume: bool) -> tuple[Path, bool, bool] | None:
    if (force and resume) or (out is None and resume):
        raise UsageError("`resume` needs `out`, and cannot go with `force`")
    return None if out is None else (out, force, resume)
