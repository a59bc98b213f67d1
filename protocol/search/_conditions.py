"""The conditions under which every fit runs, so that it gives the same result anywhere."""

import random
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

# Generators, thread limits and warning filters belong to the process, so its threads take turns.
_TURN = threading.RLock()


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> Any:
    """Find the native thread pools. That is slow, and only an import can add one."""
    return ThreadpoolController()


@contextmanager
def steady_conditions() -> Iterator[None]:
    """Use one thread, as sums depend on their order, and put the global generators back after."""
    pools = _thread_pools(len(sys.modules))
    with _TURN, _steady_torch(), pools.limit(limits=1), parallel_config(backend="sequential"):
        numpy_state, python_state = np.random.get_state(legacy=False), random.getstate()
        try:
            yield
        finally:
            np.random.set_state(numpy_state)
            random.setstate(python_state)


def loaded_torch() -> Any:
    """Return PyTorch if a model has imported it."""
    torch = sys.modules.get("torch")
    return torch if hasattr(torch, "default_generator") else None


@contextmanager
def _steady_torch() -> Iterator[None]:
    if (torch := loaded_torch()) is None:
        yield
        return
    threads, state = torch.get_num_threads(), torch.get_rng_state()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        torch.set_rng_state(state)


def seed_generators(seed: int | None, stream: int) -> None:
    """Seed the global generators, for estimators that draw from them. Needs `steady_conditions`."""
    seed = stream if seed is None else seed
    np.random.seed(seed % 2**32)
    random.seed(int(seed))
    if torch := loaded_torch():
        torch.set_num_threads(1)  # in case it was imported since the conditions were set
        # `torch.manual_seed` reaches every device, and takes longer than many a fit.
        has_device = torch.cuda.is_available() or torch.backends.mps.is_available()
        (torch if has_device else torch.default_generator).manual_seed(int(seed))


def generator_state() -> tuple[Any, ...]:
    """Return a value that changes whenever something draws from a global generator."""
    state: Any = np.random.get_state()
    networks = (torch := loaded_torch()) and torch.get_rng_state().numpy().tobytes()
    return state[1].tobytes(), *state[2:], random.getstate(), networks


@contextmanager
def convergence_warnings() -> Iterator[list[Any]]:
    """Collect the warnings that a fit did not converge, and silence the rest.

    The caller's filters would otherwise make a fit fail in this process and pass in a worker.
    """
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", ConvergenceWarning)
        yield caught


def converged(caught: list[Any]) -> bool:
    """Tell whether the warnings of a fit hold none about convergence."""
    return not any(issubclass(each.category, ConvergenceWarning) for each in caught)
