"""Making arrays and DataFrames of Siren's columns, and plain values of other objects."""

import enum
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._errors import UsageError

Array = NDArray[Any]


def named(codes: Array, names: Sequence[str]) -> Array:
    return np.array(names, dtype=object)[codes]


def categorical(codes: Array, names: Sequence[str]) -> "pd.Categorical[str]":
    return pd.Categorical.from_codes(codes, categories=pd.Index(names))


def stacked(items: Sequence[object]) -> Array:
    """One array of arrays that have one shape, or else an array of objects."""
    arrays = [item for item in items if isinstance(item, np.ndarray)]
    if len(arrays) == len(items) and len({array.shape for array in arrays}) == 1:
        is_masked = any(isinstance(array, np.ma.MaskedArray) for array in arrays)
        return np.ma.stack(arrays) if is_masked else np.stack(arrays)
    return np.fromiter(items, dtype=object, count=len(items))


def _cells(column: Any) -> Any:
    if not isinstance(column, np.ndarray):
        return column
    if column.ndim > 1:
        return np.fromiter(column, dtype=object, count=len(column))
    if not isinstance(column, np.ma.MaskedArray):
        return column
    if column.dtype.kind == "f":
        return column.filled(np.nan)
    nullable = pd.arrays.BooleanArray if column.dtype.kind == "b" else pd.arrays.IntegerArray
    return nullable(column.data, np.ma.getmaskarray(column))


def frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({name: _cells(column) for name, column in columns.items()}, copy=False)


def plain(value: object) -> object:
    """The value as numbers, text, lists, a `dict` or an array of numbers."""
    if value is pd.NA or value is np.ma.masked:
        return None
    if isinstance(value, pd.Series):
        # Rows that have been sorted or filtered must still reach their own agents.
        return value.to_dict() if value.index.name == "id" else value.tolist()
    if isinstance(value, pd.DataFrame):
        if value.index.name == "id":
            return dict(zip(value.index, value.to_numpy(), strict=True))
        return value.to_numpy()
    if isinstance(value, np.ndarray | np.generic | pd.Index | pd.api.extensions.ExtensionArray):
        return value.tolist()
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray):
        return list(value)
    raise UsageError(f"a `{type(value).__name__}` cannot be a model's value")
