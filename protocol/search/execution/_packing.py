"""Pickle with the code of the user's own modules, which a worker may be unable to import."""

import importlib
import io
import pickle
import sys
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any

import cloudpickle

from protocol.core._installed import is_installed


class Packer:
    """Pickles local functions and classes by value, and installed ones by name."""

    def __init__(self) -> None:
        self._n_modules = 0
        self._local: list[ModuleType] = []

    def pack(self, value: Any, *, for_worker: bool = False) -> bytes:
        """Pickle a value. What is packed `for_worker` is read by `unpack`."""
        if len(sys.modules) != self._n_modules:
            self._n_modules, self._local = len(sys.modules), _local_packages()
        dumps = _dumps_with_definitions if for_worker else cloudpickle.dumps
        already = cloudpickle.list_registry_pickle_by_value()
        ours = [
            module
            for module in self._local
            if module.__name__ not in already and module.__name__ in sys.modules
        ]
        for module in ours:
            cloudpickle.register_pickle_by_value(module)
        try:
            with suppress(Exception):
                return bytes(dumps(value))
        finally:
            for module in ours:
                cloudpickle.unregister_pickle_by_value(module)
        # The code refers to something such as a lock or an open file: let the worker import it.
        return bytes(dumps(value))


def _local_packages() -> list[ModuleType]:
    """List the modules that are not installed, apart from packages with compiled parts."""
    local, excluded = [], {"protocol", "__main__", "__mp_main__"}
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if not isinstance(file, str) or is_installed(file):
            continue
        if not file.endswith(".py"):
            excluded.add(name.partition(".")[0])
        elif module.__name__ == name:
            local.append(module)
    return [module for module in local if module.__name__.partition(".")[0] not in excluded]


def _dumps_with_definitions(value: Any) -> bytes:
    """Pickle a value, and then the list of the top-level functions and classes that it carries."""
    definitions, file = [], io.BytesIO()

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, each: Any) -> Any:
            reduced = super().reducer_override(each)
            if reduced is not NotImplemented:
                module, name = each.__module__, each.__qualname__
                if getattr(sys.modules.get(module), name, None) is each:
                    definitions.append((module, name, each))
            return reduced

    Pickler(file).dump((value, definitions))
    return file.getvalue()


def unpack(packed: bytes) -> Any:
    """Load a value, and let its code be found by name, as `pickle` and `multiprocessing` need."""
    value, definitions = pickle.loads(packed)
    for module, name, each in definitions:
        setattr(_module(module), name, each)
    return value


def _module(name: str) -> ModuleType:
    """Return an imported module, or else a stand-in that imports it for any name that it lacks."""
    if name not in sys.modules:
        stand_in = sys.modules[name] = ModuleType(name)
        vars(stand_in)["__getattr__"] = partial(_import_for, stand_in)
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(_module(parent), child, stand_in)
    return sys.modules[name]


def _import_for(stand_in: ModuleType, name: str) -> Any:
    module = stand_in.__name__
    if name.startswith("__") and name not in ("__path__", "__all__"):
        raise AttributeError(name)  # Libraries ask every module for such names.
    if sys.modules[module] is stand_in:
        del sys.modules[module]
        try:
            real = importlib.import_module(module)
        except ImportError as error:
            sys.modules[module] = stand_in
            raise AttributeError(f"{module}.{name}: {error}") from error
        vars(real).update({k: v for k, v in vars(stand_in).items() if not k.startswith("__")})
    return getattr(sys.modules[module], name)
