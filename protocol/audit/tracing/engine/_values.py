"""Ask what a value is without importing its library and without running the user's code."""

import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import is_dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

_ARRAY_LIBRARIES = {"numpy", "pandas", "scipy", "polars", "torch", "tensorflow", "xarray", "jaxlib"}
NUMBERS = (int, float, np.integer, np.floating)


def is_a(value: Any, module: str, *classes: str) -> bool:
    """Tell whether `value` is of one of a module's classes; it cannot be before the import."""
    found = sys.modules.get(module)
    return found is not None and any(
        issubclass(type(value), getattr(found, name, ())) for name in classes
    )


def is_frame(value: Any) -> bool:
    return is_a(value, "pandas", "DataFrame")


def is_pandas(value: Any) -> bool:
    return is_a(value, "pandas", "DataFrame", "Series")


def library(value: Any) -> str:
    return str(type(value).__module__).partition(".")[0]


def shape_of(value: Any) -> tuple[int, ...]:
    """Return the shape of an array or a table, the length of a list, and () for all else."""
    if type(value) in (list, tuple):
        return (len(value),)
    if isinstance(value, np.ndarray) or library(value) in _ARRAY_LIBRARIES:
        shape = getattr(value, "shape", ())
        if (
            isinstance(shape, tuple)
            or type(shape).__name__ == "TensorShape"
            and shape.is_fully_defined()
        ):
            return tuple(shape)
    return ()


def is_array(value: Any) -> bool:
    return not isinstance(value, list | tuple) and bool(shape_of(value))


def length_of(value: Any) -> int:
    return (*shape_of(value), 0)[0]


def is_shared(value: Any) -> bool:
    """Tell whether unrelated values can be this very object, so that its id says nothing."""
    if type(value) is int:
        return -5 <= value <= 256
    return (
        value is None
        or isinstance(value, bool | np.bool_ | str | bytes | type | np.dtype | type(sys))
        or (type(value) is tuple and not value)
        or (type(value) is float and value != value)
    )


def members(value: Any) -> Iterator[Any]:
    """Yield what a plain container or record holds."""
    if isinstance(value, dict):
        yield from dict.values(value)
    elif isinstance(value, list | tuple):
        yield from list.__iter__(value) if isinstance(value, list) else tuple.__iter__(value)
    elif type(value) in (set, frozenset, type({}.values()), type({}.items()), deque):
        yield from value
    elif isinstance(value, SimpleNamespace) or is_dataclass(type(value)):
        yield from getattr(value, "__dict__", {}).values()


def numbers_in(value: Any, most: int = 20_000) -> set[float]:
    """Return the floats in a small scalar, array, table or container."""
    if is_a(value, "torch", "Tensor"):
        value = value.detach().cpu().tolist() if value.numel() <= most else []
    if isinstance(value, NUMBERS):
        return {float(value)}
    if is_array(value):
        if np.prod(shape_of(value)) > most:
            return set()
        return {each for each in np.asarray(value).ravel().tolist() if isinstance(each, float)}
    found: set[float] = set()
    for _, member in zip(range(most), members(value), strict=False):
        found |= numbers_in(member, most // 10)
    return found


def codes_of(values: Any) -> Any:
    """Number the distinct values from 0, in their own order where they have one."""
    if pandas := sys.modules.get("pandas"):
        values = values if is_pandas(values) else np.asarray(values).ravel()
        try:
            return pandas.factorize(values, sort=True)[0]
        except TypeError:
            return pandas.factorize(values)[0]
    return np.unique(np.asarray(values).ravel(), return_inverse=True)[1]


def gaps_in(table: Any) -> Any:
    """Tell for each column whether a value is missing in it."""
    pandas = sys.modules.get("pandas")
    if hasattr(table, "tocsr") or not (pandas or isinstance(table, np.ndarray)):
        return np.ones(1, dtype=bool)
    missing = np.asarray(
        pandas.isna(table if is_pandas(table) else np.asarray(table)) if pandas else table != table
    )
    return np.atleast_1d(missing.any(axis=0))


def is_polars(value: Any) -> bool:
    return is_a(value, "polars", "DataFrame", "Series")
