"""Arguments as plain numbers and arrays, or an `InputError` that names the argument."""

import math
import sys
from collections.abc import Collection
from numbers import Real
from typing import Any, get_args

import numpy as np

from protocol.core._metrics import Floats
from protocol.errors import InputError, suggestion
from protocol.stats._results import Alternative


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Return a finite number from `low` to `high`, both included."""
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise InputError(f"{name} is too large to compute with.")
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    if not low <= float(value) <= high:
        allowed = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be {allowed}, not {value}.")
    return float(value)


def inside(name: str, value: Any, high: float = 1.0) -> float:
    """Return a number above 0 and below `high`."""
    if not 0 < (checked := number(name, value)) < high:
        below = "" if high == math.inf else f" and below {high:g}"
        raise InputError(f"{name} must be above 0{below}, not {value}.")
    return checked


def count(name: str, value: Any, low: int = 0, high: float = math.inf) -> int:
    """Return a whole number from `low` to `high`."""
    if not (checked := number(name, value, low, high)).is_integer():
        raise InputError(f"{name} must be a whole number, not {value}.")
    return int(checked)


def choice(name: str, value: Any, known: Collection[str]) -> None:
    """Refuse a value that is not one of the known names."""
    if not isinstance(value, str) or value not in known:
        raise InputError(f'Unknown {name} "{value}". {suggestion(value, known)}')


def known_alternative(value: Any) -> None:
    """Refuse an unknown alternative."""
    choice("alternative", value, get_args(Alternative))


def array(name: str, values: Any, *least: int) -> Floats:
    """Return finite numbers with one axis for each of `least`, at least that long."""
    try:
        checked = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only numbers, in rows of one length.") from error
    if checked.ndim != len(least) or (np.array(checked.shape) < least).any():
        wanted = f"{'a list' if len(least) == 1 else 'a table'} of at least"
        size = " x ".join(map(str, least))
        raise InputError(f"{name} must be {wanted} {size} numbers; its shape is {checked.shape}.")
    if not np.isfinite(checked).all():
        raise InputError(f"{name} holds NaN or infinity. Leave those out, or fill them in.")
    return checked


def counts(name: str, values: Any, *least: int) -> Floats:
    """Return an array of whole numbers that are not negative."""
    checked = array(name, values, *least)
    if (checked < 0).any() or (checked % 1).any():
        raise InputError(f"{name} must hold counts: whole numbers that are not negative.")
    return checked


def flags(name: str, values: Any, *least: int) -> Floats:
    """Return an array of zeros and ones."""
    checked = array(name, values, *least)
    if not np.isin(checked, (0, 1)).all():
        raise InputError(f"{name} must hold only 0 and 1, or False and True.")
    return checked


def same_length(**lengths: int) -> None:
    """Refuse paired arguments whose lengths differ."""
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"Paired values must have one length: {found}.")
