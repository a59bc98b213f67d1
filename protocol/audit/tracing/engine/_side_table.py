"""A side table from objects to what is known of them; the objects themselves stay plain."""

import sys
import weakref
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_FIRST_SWEEP = 256


class SideTable(Generic[T]):
    """Keyed by id. An object that has no weak references is held until only this refers to it."""

    def __init__(self) -> None:
        self.entries: dict[int, T] = {}
        self._weak: dict[int, weakref.ref[Any]] = {}
        self._held: dict[int, Any] = {}
        self._sweep_at = _FIRST_SWEEP

    def get(self, value: Any) -> T | None:
        return self.entries.get(id(value))

    def put(self, value: Any, entry: T) -> None:
        key = id(value)
        if key not in self.entries:
            try:
                self._weak[key] = weakref.ref(value, lambda _: self._drop(key))
            except TypeError:
                self._held[key] = value
        self.entries[key] = entry
        if len(self._held) > self._sweep_at:
            self.sweep()

    def forget(self, value: Any) -> None:
        self._drop(id(value))

    def sweep(self) -> None:
        for key in list(self._held):
            if sys.getrefcount(self._held.get(key)) <= 2:  # the table's, and the argument's
                self._drop(key)
        self._sweep_at = 2 * len(self._held) + _FIRST_SWEEP

    def _drop(self, key: int) -> None:
        self.entries.pop(key, None)
        self._weak.pop(key, None)
        self._held.pop(key, None)
