"""Run the user's `joblib.Parallel` tasks here, on copies, as a worker process would."""

import copy
import io
import pickle
import random
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from protocol.audit._place import Site
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._lookup import lineage_of
from protocol.audit.tracing.engine._tracer import Tracer
from protocol.audit.tracing.engine._values import is_shared


def prepare_parallel(tracer: Tracer, call: Call) -> None:
    pool = call.receiver
    joblib = sys.modules["joblib"]
    threads = getattr(getattr(pool, "_backend", None), "uses_threads", False)
    if joblib.effective_n_jobs(pool.n_jobs) == 1 or threads:
        return

    def run(iterable: Iterable[Any]) -> Any:
        results = _results(tracer, iterable)
        return list(results) if getattr(pool, "return_as", "list") == "list" else results

    call.function = run


def _results(tracer: Tracer, tasks: Iterable[Any]) -> Iterator[Any]:
    for task in tasks:
        function, args, kwargs = _copied(tracer, task)
        streams = np.random.get_state(), random.getstate()
        try:
            result = function(*args, **kwargs)
        finally:
            np.random.set_state(streams[0])
            random.setstate(streams[1])
        yield result


def _copied(tracer: Tracer, task: Any) -> Any:
    """Pickle and unpickle as joblib does, but keep the probes, and carry each lineage over."""
    import cloudpickle

    kept: list[Any] = []
    places: dict[int, int] = {}
    copies: dict[int, Any] = {}

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: Any) -> int | None:
            traced = not is_shared(value) and (tracer.known(value) or tracer.bags.get(value))
            if not (traced or isinstance(value, Site)):
                return None
            if id(value) not in places:
                places[id(value)] = len(kept)
                kept.append(value)
            return places[id(value)]

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, index: int) -> Any:
            value = kept[index]
            if isinstance(value, Site):
                return value
            if index not in copies:
                copies[index] = copy.deepcopy(value)
                tracer.tag(copies[index], lineage_of(tracer, value))
            return copies[index]

    stream = io.BytesIO()
    Packer(stream).dump(task)
    stream.seek(0)
    return Unpacker(stream).load()


def follow_workers(tracer: Tracer, call: Call) -> None:
    tracer.untraced(call.place, "What runs in these worker processes is not followed.")
