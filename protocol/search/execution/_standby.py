"""Keep worker processes from one call to the next, since each takes seconds to start."""

import os
import sys
import weakref
from pathlib import Path

from sklearn import get_config

from protocol.search.execution._pools import Pool


class Standby:
    """Holds a pool between calls. Its processes end with this object, or when idle for long.

    A worker keeps the code that it has loaded and what that computed, so it serves again only for
    the same `code`, in the same surroundings.
    """

    def __init__(self) -> None:
        self._kept: list[Pool] = []
        self._state: object = None
        weakref.finalize(self, _close, self._kept)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Standby, ()  # A copy has no processes.

    def exchange(self, new: Pool, code: object) -> Pool:
        """Return the pool that was kept, if it can do the work of a `new` one."""
        before, self._state = self._state, new.can_replace(new) and (code, *_surroundings())
        if self._kept and before == self._state and self._kept[0].can_replace(new):
            return self._kept.pop()
        self.close()
        return new

    def keep(self, pool: Pool) -> None:
        if pool.can_replace(pool):
            self._kept.append(pool)
        else:
            pool.close()

    def close(self) -> None:
        _close(self._kept)


def _surroundings() -> tuple[object, ...]:
    return os.getpid(), Path.cwd(), dict(os.environ), list(sys.path), get_config()


def _close(pools: list[Pool]) -> None:
    while pools:
        pools.pop().close()
