"""Joining components in Python to components in Rust."""

import copy
import dataclasses
from collections.abc import Callable, Sequence

from . import _native
from ._components import Component, declarations
from ._errors import UsageError
from ._model import Model


@dataclasses.dataclass(frozen=True)
class _Connector:
    inputs: list[str]
    outputs: list[str]
    via: Callable[..., object] | None
    delayed: bool
    iterate: tuple[float, int] | None


@dataclasses.dataclass(frozen=True)
class _Wiring:
    name: str
    base: Model | None
    components: Sequence[tuple[str, Component | Model]]
    connectors: Sequence[_Connector]

    def problem(self) -> _native.Problem:
        builder = _native.Builder(self.base._problem if self.base else None)
        for name, component in self.components:
            if isinstance(component, Model):
                builder.add_rust(name, component._problem)
            else:
                builder.add_python(name, *declarations(component), component.timestep)
        for it in self.connectors:
            builder.connect(it.inputs, it.outputs, it.via, it.delayed, it.iterate)
        return builder.build(self.name)


def _names(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


class Builder:
    """Assembles a model, with the checks of `connect!` for names, types, units and loops."""

    def __init__(self, base: Model | None = None) -> None:
        """Starts with nothing, or with the components, connectors and settings of another model."""
        self._base = base
        self._components: list[tuple[str, Component | Model]] = []
        self._connectors: list[_Connector] = []

    def add(self, name: str, component: Component | Model) -> "Builder":
        """Adds a component in Python, or a model that has one component. Components step in the order added."""
        if not isinstance(component, Component | Model):
            raise UsageError(f"`{name}` must be a model, or an instance of a subclass of `Component`")
        self._components.append((name, component if isinstance(component, Model) else copy.deepcopy(component)))
        return self

    def connect(
        self,
        inputs: str | Sequence[str],
        outputs: str | Sequence[str],
        *,
        via: Callable[..., object] | None = None,
        delayed: bool = False,
        iterate: tuple[float, int] | None = None,
    ) -> "Builder":
        """Adds a connector between variables that are named in full. Connectors run in the order added.

        `via` takes each input, and returns the output, or a tuple of several. `delayed` breaks an algebraic loop, and
        `iterate` solves it, to a relative tolerance and in at most some number of iterations.
        """
        if delayed and iterate:
            raise UsageError("a connector cannot be both `delayed` and `iterate`")
        self._connectors.append(_Connector(_names(inputs), _names(outputs), via, delayed, iterate))
        return self

    def build(self, name: str | None = None) -> Model:
        """Checks the wiring, and reports every mistake in it."""
        name = name or (self._base.name if self._base else "model")
        return Model(_Wiring(name, self._base, tuple(self._components), tuple(self._connectors)))
