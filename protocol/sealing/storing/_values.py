"""Single values, types and labels as JSON. What JSON lacks is `{"name of the type": [parts]}`.

Only the types in the table below are written or built, so reading runs no code from the file.
A subclass is not its parent, and is refused.
"""

import datetime as dt
from base64 import b64decode, b64encode
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from numpy.typing import NDArray

_NATIVE = {type(None), bool, int, float, str}
_FACTORIES = (int, float, str, list, dict, set)
_DATEUTIL_ZONES = {"tzfile": "gettz"} | {it: it for it in ("tzutc", "tzlocal", "tzoffset")}
_MASKED = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


class Coder(NamedTuple):
    """How to take a value apart, and to build it from those parts."""

    parts: Callable[[Any], Iterable[Any]]
    build: Callable[..., Any]


def to_json(value: Any) -> Any:
    """Return plain JSON data for a value, or raise `TypeError`."""
    if type(value) in _NATIVE:
        return value
    if type(value) is list:
        return [to_json(each) for each in value]
    name = _NAMES.get(type(value)) or _family(value)
    return {name: [to_json(part) for part in _CODERS[name].parts(value)]}


def from_json(data: Any) -> Any:
    if type(data) is list:
        return [from_json(each) for each in data]
    if type(data) is dict:
        ((name, parts),) = data.items()
        return _CODERS[name].build(*map(from_json, parts))
    return data


def objects(cells: list[Any]) -> NDArray[Any]:
    """Return an array with one element for each cell, even if the cells are sequences."""
    return np.fromiter(cells, object, len(cells))


def _family(value: Any) -> str:
    if type(value).__module__.startswith("dateutil.") and type(value).__name__ in _DATEUTIL_ZONES:
        return "dateutil zone"
    for kind, name in _FAMILIES:
        if isinstance(value, kind):
            return name
    if isinstance(value, pd.api.extensions.ExtensionDtype):
        if issubclass(value.construct_array_type(), _MASKED):
            return "named dtype"
        raise TypeError(f"it has the type {value}")
    raise TypeError(f"it holds a {type(value).__name__}")


def _pairs(mapping: Any) -> list[Any]:
    return [part for pair in mapping.items() for part in pair]


def _dict(*parts: Any) -> dict[Any, Any]:
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _factory(mapping: defaultdict[Any, Any]) -> int:
    if mapping.default_factory not in _FACTORIES:
        raise TypeError("it holds a defaultdict with a function of its own")
    return _FACTORIES.index(mapping.default_factory)


def _fields(*names: str) -> Callable[[Any], list[Any]]:
    return lambda value: [getattr(value, name) for name in names]


def _array_parts(array: NDArray[Any]) -> list[Any]:
    cells = array.ravel().tolist() if array.dtype.hasobject else array.tobytes()
    return [array.dtype, array.shape, cells]


def _array(dtype: np.dtype[Any], shape: tuple[int, ...], cells: Any) -> NDArray[Any]:
    if isinstance(cells, bytes):
        return np.ndarray(shape, dtype, bytearray(cells))
    return (objects(cells) if dtype.kind == "O" else np.array(cells, dtype)).reshape(shape)


def _dtype_parts(dtype: np.dtype[Any]) -> list[Any]:
    if dtype.kind == "T":
        return [None, [dtype.na_object] if hasattr(dtype, "na_object") else []]
    return [dtype_to_descr(dtype), []]


def _dtype(description: Any, missing: list[Any]) -> Any:
    if description is None:
        return np.dtypes.StringDType(**dict(zip(["na_object"], missing, strict=False)))
    return descr_to_dtype(description)


def _index_parts(index: pd.Index) -> list[Any]:
    return [index.tolist(), index.dtype, index.name]


def index_of(values: Any, dtype: Any, name: Any) -> pd.Index:
    values = objects(values) if isinstance(values, list) else values
    return pd.Index(values, dtype=dtype, name=name, tupleize_cols=False)


def _levels(index: pd.MultiIndex) -> list[pd.Index]:
    return [index.get_level_values(level) for level in range(index.nlevels)]


def _zone_name(zone: dt.tzinfo) -> list[str]:
    return [pa.array(pd.DatetimeIndex([], tz=zone)).type.tz]


def _dateutil_parts(zone: dt.tzinfo) -> list[Any]:
    kind = type(zone).__name__
    if kind == "tzoffset":
        return [kind, zone.tzname(None), zone.utcoffset(None)]
    return [kind, *_zone_name(zone)] if kind == "tzfile" else [kind]


def _dateutil_zone(kind: str, *parts: Any) -> Any:
    return getattr(import_module("dateutil.tz"), _DATEUTIL_ZONES[kind])(*parts)


def _moment(fields: list[Any], zone: dt.tzinfo | None, fold: int) -> dt.datetime:
    moment = dt.datetime(*fields).replace(fold=fold)
    return moment if zone is None else moment.replace(tzinfo=dt.UTC).astimezone(zone)


def _moment_parts(moment: dt.datetime) -> list[Any]:
    plain = moment if moment.tzinfo is None else moment.astimezone(dt.UTC)
    return [[*plain.timetuple()[:6], plain.microsecond], moment.tzinfo, plain.fold]


def _timestamp(utc: np.datetime64, zone: dt.tzinfo | None) -> pd.Timestamp:
    plain = pd.Timestamp(utc)
    return plain if zone is None else plain.tz_localize("UTC").tz_convert(zone)


def _string_dtype(storage: str, missing: Any) -> Any:
    return pd.StringDtype(storage) if missing is pd.NA else pd.StringDtype(storage, missing)


def _arrow_dtype(schema: bytes) -> Any:
    return pd.ArrowDtype(pa.ipc.read_schema(pa.py_buffer(schema)).field(0).type)


_EXACT: dict[str, tuple[type, Coder]] = {
    "tuple": (tuple, Coder(iter, lambda *parts: parts)),
    "set": (set, Coder(iter, lambda *parts: set(parts))),
    "frozenset": (frozenset, Coder(iter, lambda *parts: frozenset(parts))),
    "range": (range, Coder(_fields("start", "stop", "step"), range)),
    "dict": (dict, Coder(_pairs, _dict)),
    "Counter": (Counter, Coder(_pairs, lambda *parts: Counter(_dict(*parts)))),
    "OrderedDict": (OrderedDict, Coder(_pairs, lambda *parts: OrderedDict(_dict(*parts)))),
    "defaultdict": (
        defaultdict,
        Coder(lambda v: [_factory(v), dict(v)], lambda f, d: defaultdict(_FACTORIES[f], d)),
    ),
    "bytes": (bytes, Coder(lambda v: [b64encode(v).decode()], b64decode)),
    "complex": (complex, Coder(_fields("real", "imag"), complex)),
    "Decimal": (Decimal, Coder(lambda v: [str(v)], Decimal)),
    "Fraction": (Fraction, Coder(_fields("numerator", "denominator"), Fraction)),
    "UUID": (UUID, Coder(_fields("hex"), UUID)),
    "Path": (type(Path()), Coder(lambda v: [v.as_posix()], Path)),
    "date": (dt.date, Coder(_fields("year", "month", "day"), dt.date)),
    "time": (dt.time, Coder(_fields("hour", "minute", "second", "microsecond", "tzinfo"), dt.time)),
    "datetime": (dt.datetime, Coder(_moment_parts, _moment)),
    "timedelta": (dt.timedelta, Coder(_fields("days", "seconds", "microseconds"), dt.timedelta)),
    "timezone": (dt.timezone, Coder(lambda v: v.__reduce__()[1], dt.timezone)),
    "ZoneInfo": (ZoneInfo, Coder(_fields("key"), ZoneInfo)),
    "array": (np.ndarray, Coder(_array_parts, _array)),
    "NA": (type(pd.NA), Coder(_fields(), lambda: pd.NA)),
    "NaT": (type(pd.NaT), Coder(_fields(), lambda: pd.NaT)),
    "Timestamp": (pd.Timestamp, Coder(_fields("asm8", "tz"), _timestamp)),
    "Timedelta": (pd.Timedelta, Coder(_fields("asm8"), pd.Timedelta)),
    "Period": (
        pd.Period,
        Coder(_fields("ordinal", "freqstr"), lambda n, freq: pd.Period(ordinal=n, freq=freq)),
    ),
    "Interval": (pd.Interval, Coder(_fields("left", "right", "closed"), pd.Interval)),
    "RangeIndex": (
        pd.RangeIndex,
        Coder(
            _fields("start", "stop", "step", "name"), lambda *p: pd.RangeIndex(*p[:3], name=p[3])
        ),
    ),
    "MultiIndex": (pd.MultiIndex, Coder(_levels, lambda *parts: pd.MultiIndex.from_arrays(parts))),
    "category": (pd.CategoricalDtype, Coder(_fields("categories", "ordered"), pd.CategoricalDtype)),
    "sparse": (pd.SparseDtype, Coder(_fields("subtype", "fill_value"), pd.SparseDtype)),
    "zoned": (pd.DatetimeTZDtype, Coder(_fields("unit", "tz"), pd.DatetimeTZDtype)),
    "period": (pd.PeriodDtype, Coder(_fields("name"), pd.PeriodDtype)),
    "interval": (pd.IntervalDtype, Coder(_fields("subtype", "closed"), pd.IntervalDtype)),
    "string": (pd.StringDtype, Coder(_fields("storage", "na_value"), _string_dtype)),
    "arrow": (
        pd.ArrowDtype,
        Coder(
            lambda v: [pa.schema([("", v.pyarrow_dtype)]).serialize().to_pybytes()], _arrow_dtype
        ),
    ),
}
_FAMILIES = ((np.generic, "scalar"), (np.dtype, "dtype"), (pd.Index, "Index"), (dt.tzinfo, "zone"))
_CODERS = {name: coder for name, (_, coder) in _EXACT.items()} | {
    "scalar": Coder(lambda v: [np.asarray(v)], lambda array: array[()]),
    "dtype": Coder(_dtype_parts, _dtype),
    "Index": Coder(_index_parts, index_of),
    "zone": Coder(_zone_name, lambda name: pd.DatetimeTZDtype(tz=name).tz),
    "dateutil zone": Coder(_dateutil_parts, _dateutil_zone),
    "named dtype": Coder(_fields("name"), pd.api.types.pandas_dtype),
}
_NAMES = {kind: name for name, (kind, _) in _EXACT.items()}
