"""The types that a component's variables can have."""

import types
import typing
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ._errors import UsageError

T = TypeVar("T")


class Vec2:
    """Two `float32`, as an array."""


class Vec3:
    """Three `float32`, as an array."""


class DVec2:
    """Two `float64`, as an array."""


class DVec3:
    """Three `float64`, as an array."""


class IVec2:
    """Two `int32`, as an array."""


class IVec3:
    """Three `int32`, as an array."""


class AgentId:
    """An agent's id, as an `int`."""


class usize:
    """Rust's type for a count, as an `int`."""


class Field1D:
    """A `MeshField<1>`, as an array."""


class Field2D:
    """A `MeshField<2>`, as an array that is indexed `[y, x]`."""


class Field3D:
    """A `MeshField<3>`, as an array that is indexed `[z, y, x]`."""


class Grid2D(Generic[T]):
    """A `DenseNumberGrid2D`, as an array that is indexed `[y, x]`."""


class Grid3D(Generic[T]):
    """A `DenseNumberGrid3D`, as an array that is indexed `[z, y, x]`."""


class RustType(NamedTuple):
    name: str
    item: "RustType | None" = None
    length: int = 0


_NAMES: dict[object, str] = {
    **{own: own.__name__ for own in (Vec2, Vec3, DVec2, DVec3, IVec2, IVec3, AgentId, usize)},
    **{Field1D: "MeshField<1>", Field2D: "MeshField<2>", Field3D: "MeshField<3>"},
    **{float: "f64", np.float64: "f64", np.float32: "f32", bool: "bool", np.bool_: "bool", str: "String", int: "i64"},
    **{np.dtype(f"{kind}{size}").type: f"{kind}{8 * size}" for kind in "iu" for size in (1, 2, 4, 8)},
}
_CONTAINERS: dict[object, str] = {list: "Vec", Grid2D: "DenseNumberGrid2D", Grid3D: "DenseNumberGrid3D"}


def is_type(given: object) -> bool:
    return isinstance(given, type) or typing.get_origin(given) is not None


def rust_type(written: object) -> RustType:
    """The Rust type for one in Python, such as `float`, `list[Vec2]`, `tuple[int, int]` or `AgentId | None`."""
    origin, items = typing.get_origin(written), typing.get_args(written)
    if origin is None and written in _NAMES:
        return RustType(_NAMES[written])
    if origin in _CONTAINERS and len(items) == 1:
        return RustType(_CONTAINERS[origin], rust_type(items[0]))
    if origin is tuple and len(set(items)) == 1:
        return RustType("array", rust_type(items[0]), len(items))
    if origin in (types.UnionType, typing.Union) and len(items) == 2 and type(None) in items:
        return RustType("Option", rust_type(items[1 - items.index(type(None))]))
    raise UsageError(f"a variable cannot have the type `{written}`; use one such as `float`, or `list[float]`")


def type_of(value: object) -> object:
    """The type that a starting value implies. A whole number is taken for a `float`, as most amounts are."""
    if isinstance(value, list | tuple | np.ndarray):
        array = np.asarray(value)
        is_typed = isinstance(value, np.ndarray) or array.size == 0
        inner = array.dtype.type if is_typed else type_of(array.flat[0].item())
        for length in reversed(array.shape[1:]):
            inner = types.GenericAlias(tuple, (inner,) * length)
        return types.GenericAlias(list, inner) if array.ndim else inner
    return float if type(value) is int else type(value)


def blank(of: RustType) -> object:
    """What a variable holds until it is written."""
    if of.name == "array" and of.item is not None:
        return [blank(of.item)] * of.length
    if of.name == "Vec" or of.name.startswith(("MeshField", "DenseNumberGrid")):
        return []
    if "Vec" in of.name:
        return [0] * int(of.name[-1])
    return {"Option": None, "bool": False, "String": ""}.get(of.name, 0)
