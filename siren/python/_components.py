"""Components that are written in Python."""

import copy
import dataclasses
import functools
import pickle
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._errors import UsageError
from ._types import RustType, blank, is_type, rust_type, type_of


@dataclasses.dataclass
class Context:
    """The moment of an `init` or a `step`."""

    time: float
    """The component's time at the start of the step."""
    dt: float
    """The length of the step."""
    step: int
    """The number of the step, counting from 1, or 0 in `init`."""
    _seed: bytes = dataclasses.field(repr=False)
    _is_stopped: bool = dataclasses.field(default=False, repr=False)

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        """Random numbers that follow from the run's seed. Each call gets its own generator, so do not keep one."""
        return np.random.default_rng(int.from_bytes(self._seed, "little"))

    def stop(self) -> None:
        """Ends the run after this sync."""
        self._is_stopped = True


class _Variable:
    role: str

    def __init__(self, *given: object, unit: str = "", doc: str = "") -> None:
        """Takes a type, or a starting value, or a type and then a starting value."""
        match given:
            case (written,) if is_type(written):
                self.type, self.has_value = rust_type(written), False
            case (value,):
                self.type, self.has_value = rust_type(type_of(value)), True
            case (written, _):
                self.type, self.has_value = rust_type(written), True
            case _:
                raise UsageError("declare a variable with a type, a starting value, or both, as in `State(int, 0)`")
        self.value = given[-1] if self.has_value else blank(self.type)
        self.unit, self.doc = unit, doc

    if TYPE_CHECKING:

        def __get__(self, instance: object, owner: object) -> Any: ...
        def __set__(self, instance: object, value: Any) -> None: ...


class Param(_Variable):
    """A variable that is set before the run, or also during it if `live`."""

    def __init__(self, *given: object, unit: str = "", doc: str = "", live: bool = False) -> None:
        super().__init__(*given, unit=unit, doc=doc)
        self.role = "live" if live else "param"


class Input(_Variable):
    """A variable that a connector writes. It needs one unless it has a starting value."""

    def __init__(self, *given: object, unit: str = "", doc: str = "") -> None:
        super().__init__(*given, unit=unit, doc=doc)
        self.role = "optional" if self.has_value else "input"


class State(_Variable):
    """A variable that the component and connectors can both write."""

    role = "state"


class Output(_Variable):
    """A variable that only the component writes, in `init` and `step`."""

    role = "output"


class Component:
    """A component in Python. Declare its variables as `Param`, `Input`, `State` and `Output`, and write `step`.

    Each run has its own deep copy. Any other attributes are private state, which a checkpoint pickles.
    """

    timestep: float = 1.0

    def __init__(self, **settings: object) -> None:
        """Takes starting values for any of the variables."""
        for name, value in settings.items():
            if name != "timestep" and name not in _declared(type(self)):
                raise UsageError(f"`{type(self).__name__}` has no variable `{name}`")
            setattr(self, name, value)

    def init(self, ctx: Context) -> None:
        """Prepares a run, once parameters are set."""

    def step(self, ctx: Context) -> None:
        """Advances from `ctx.time` by `ctx.dt`."""


class Declaration(NamedTuple):
    name: str
    role: str
    rust_type: RustType
    value: object
    unit: str
    doc: str


def _declared(kind: type) -> dict[str, _Variable]:
    attributes = {name: value for base in reversed(kind.__mro__) for name, value in vars(base).items()}
    return {name: value for name, value in attributes.items() if isinstance(value, _Variable)}


def declarations(component: Component) -> tuple[Component, list[Declaration]]:
    """A copy of the component without its variables, and those variables with their starting values."""
    bare = copy.deepcopy(component)
    return bare, [
        Declaration(name, it.role, it.type, vars(bare).pop(name, it.value), it.unit, it.doc)
        for name, it in _declared(type(component)).items()
    ]


def call(
    component: Component,
    is_shared: bool,
    method: str,
    variables: Sequence[tuple[str, object]],
    written: Sequence[str],
    moment: tuple[float, float, int, bytes],
) -> tuple[Component, list[object], bool, bool]:
    """Lends a component its variables for one call.

    Returns the component, the variables that it may have `written`, whether it drew, and whether it stopped the run.
    """
    own, ctx = copy.deepcopy(component) if is_shared else component, Context(*moment)
    held = {name: value for name, value in variables if name not in written}
    for value in held.values():
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
    vars(own).update(variables)
    try:
        getattr(own, method)(ctx)
    finally:
        after = {name: vars(own).pop(name, None) for name, _ in variables}
    for name, value in held.items():
        if after[name] is not value:
            raise UsageError(f"`{method}` set `{name}`, which it may only read; declare it as a `State` to change it")
    return own, [after[name] for name in written], "rng" in vars(ctx), ctx._is_stopped


def pickled(component: Component) -> bytes:
    """The component's private state. Its class is left out, so that one defined in a notebook needs no pickling."""
    return pickle.dumps(component.__getstate__())


def unpickled(pattern: Component, stored: bytes) -> Component:
    component, state = object.__new__(type(pattern)), pickle.loads(stored)
    if state is not None:
        getattr(component, "__setstate__", vars(component).update)(state)
    return component
