"""Hashable stand-ins that are equal only for values that configure an estimator alike."""

import hashlib
from typing import Any

import cloudpickle
import numpy as np

_PLAIN = (type(None), bool, int, float, str, bytes, slice, range)


def token(value: Any) -> Any:
    """Identify a value within this process. 1, 1.0 and True differ, as they do to estimators."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in _PLAIN:
        return repr(value)
    if isinstance(value, type):
        return value
    if type(value) in (list, tuple):
        return (type(value), *map(token, value))
    if type(value) is dict:
        return frozenset((token(key), token(each)) for key, each in value.items())
    if hasattr(value, "get_params") and hasattr(value, "__dict__"):
        # The attributes hold more than the parameters: `set_output`, for one.
        return (type(value), token(vars(value)))
    try:
        return hashlib.sha256(cloudpickle.dumps(value)).digest()
    except Exception:
        return object()  # What cannot be looked into is equal to nothing.


def array_token(values: Any) -> bytes:
    """Identify the content of an array of indices or labels."""
    array = np.ascontiguousarray(values)
    content = repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
    digest = hashlib.sha256(f"{array.dtype}{array.shape}".encode())
    digest.update(content)
    return digest.digest()
