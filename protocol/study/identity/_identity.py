"""Know a model by its class, parameters, space and source, and never by its fitted state."""

import hashlib
import inspect
import math
import sys
from argparse import Namespace
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from functools import cached_property, partial
from pathlib import PurePath
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from protocol.sealing import canonical, digest, row_hashes
from protocol.study.identity._live_code import assignments, bytecode_text, function_text, uses
from protocol.study.identity._local_code import is_local, local_digests

# These change how a fit runs or what it prints, not what it learns.
_WAYS_OF_RUNNING = {"n_jobs", "nthread", "verbose", "verbosity"}
_WAYS_OF_CLASSES = {"Pipeline": {"memory"}, "SealedClassifier": {"split", "share_work"}}
_SCALARS = (bool, int, float, str, bytes, type(None), np.generic)
_CONTAINERS = (tuple, list, dict, set, frozenset, np.ndarray)
_SETTINGS = (*_SCALARS, *_CONTAINERS, partial, Namespace, SimpleNamespace)
_MAX_DEPTH = 30


@dataclass(frozen=True)
class Identity:
    """What a model is known by.

    A plan is frozen by `record`. `constants` is a digest of the outer values that a script's model
    reads, some of which come from its arguments or its machine. `loaded` changes with those, with
    the code that is really in memory and with its libraries' versions, so it guards stored trials.
    """

    record: dict[str, Any]
    constants: str
    loaded: str


def identify(model: Any, space: Any = None, *, fitted: bool = False) -> Identity:
    """Describe a model. Of a `fitted` one, values that training may have made are left out."""
    reader = _Reader(values=not fitted)
    described = reader.describe(model)
    if not (isinstance(described, dict) and "class" in described):
        described = {"class": _title(model), "params": described}
    record = {
        "class": described["class"],
        "params": described.get("params", {}),
        "space": reader.describe(space or {}),
    }
    record["source"] = digest(reader.source())
    constants = digest(sorted(reader.constants))
    return Identity(record, constants, digest([constants, reader.loaded]))


def describe(value: Any) -> Any:
    """Return a parameter's value as JSON: itself if it is plain, else what it is made of."""
    return _Reader(values=True).describe(value)


def _title(model: Any) -> str:
    if isinstance(model, list | tuple):
        return " | ".join(dict.fromkeys(map(_title, model)))
    return (
        "function" if inspect.isroutine(model) or isinstance(model, partial) else _name(type(model))
    )


def _name(code: Any) -> str:
    """Return a name without private modules, which libraries move between releases."""
    parts = (getattr(code, "__module__", None) or "").split(".")
    public = [parts[0], *(part for part in parts[1:] if not part.startswith("_"))]
    return ".".join([*public, getattr(code, "__qualname__", getattr(code, "__name__", "?"))])


class _Reader:
    """Describes values, and gathers the source of all the code that it meets on the way."""

    def __init__(self, values: bool) -> None:
        self._values = values
        self._inside: list[int] = []
        self._met: list[Any] = []
        self._modules: set[str] = set()
        self._imported: set[str] = set()  # inside functions, so perhaps not loaded yet
        self._texts: list[str] = []
        self._outer: list[tuple[str, Any, str | None]] = []  # name, value, what the source says
        self._changed: set[str] = set()
        self.constants: set[str] = set()
        self.loaded: list[str] = []

    def describe(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, Enum):
            return str(value)
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if id(value) in self._inside or len(self._inside) > _MAX_DEPTH:
            return {"class": _name(type(value))}
        self._inside.append(id(value))
        try:
            return self._compound(value)
        finally:
            self._inside.pop()

    def source(self) -> list[Any]:
        """Follow what the code read so far refers to, and return all of it."""
        outer = []
        for name, value, written in self._outer:  # grows as it is read
            if not self._is_definition(name, value):
                self._read_code_in(value)
                if _is_own_code(value) and f"{name}[]" not in self._changed:
                    held = getattr(value, "__dict__", {}).items()
                    plain = {key: each for key, each in held if isinstance(each, _SCALARS)}
                    self.constants.add(canonical([name, describe(plain)]))
            elif self._values:
                self.constants.add(text := canonical([name, self.describe(value)]))
                outer.append(text if written is None else written)
            else:
                self._read_code_in(value)
                self.constants.add(canonical([name, _Reader(values=False).describe(value)]))
                outer.append(written or "")
        files: dict[str, str] = {}
        for module in sorted({each.partition(".")[0] for each in self._modules | self._imported}):
            if module not in files:
                files |= local_digests(module)
        for module in sorted({each.partition(".")[0] for each in self._modules}):
            self.loaded.append(f"{module} {getattr(sys.modules.get(module), '__version__', '')}")
        return [files, sorted(set(self._texts)), sorted(set(outer) - {""})]

    def _compound(self, value: Any) -> Any:
        if isinstance(value, list | tuple | range):
            return [self.describe(each) for each in value]
        if isinstance(value, set | frozenset):
            return sorted((self.describe(each) for each in value), key=canonical)
        if isinstance(value, Mapping):
            keys = [k if isinstance(k, str) else canonical(self.describe(k)) for k in value]
            return dict(sorted(zip(keys, map(self.describe, value.values()), strict=True)))
        if isinstance(value, pd.Index) or (isinstance(value, np.ndarray) and value.size <= 1000):
            return self.describe(value.tolist())
        if isinstance(value, np.ndarray | pd.DataFrame | pd.Series) or issparse(value):
            return {"values": hashlib.sha256(row_hashes(value).tobytes()).hexdigest()}
        if isinstance(value, PurePath):
            return value.name
        if isinstance(value, bytes | slice | np.dtype | complex):
            return repr(value)
        if isinstance(value, partial):
            arguments = [value.args, value.keywords]
            self._read_code_in([*value.args, *value.keywords.values()])
            return [self.describe(value.func), self.describe(arguments) if self._values else None]
        if isinstance(value, MethodType):
            return [self.describe(value.__self__), value.__name__]
        if isinstance(value, type | ModuleType | np.ufunc) or inspect.isroutine(value):
            self._read_code(value)
            return {"code": _name(value)}
        if hasattr(value, "dist") and hasattr(value, "kwds"):
            arguments = self.describe([value.args, value.kwds])
            return {"distribution": value.dist.name, "arguments": arguments}
        if hasattr(value, "get_n_splits") and type(value).__module__.startswith("protocol."):
            return "the split's folds"
        self._read_code(type(value))
        return {"class": _name(type(value)), "params": self._parameters(value)}

    def _parameters(self, value: Any) -> Any:
        if hasattr(value, "get_params"):
            given, defaults = value.get_params(deep=False), _defaults(type(value))
            ways = (_WAYS_OF_CLASSES.get(base.__name__, ()) for base in type(value).__mro__)
            ignored = _WAYS_OF_RUNNING.union(*ways)
            described = {k: self.describe(v) for k, v in given.items() if k not in ignored}
            # Defaults are left out, so that a library's new parameter does not make a new model.
            return {
                key: text
                for key, text in sorted(described.items())
                if not _is_default(text, defaults.get(key))
            }
        if isinstance(value, np.random.RandomState | np.random.Generator):
            generator = getattr(value, "bit_generator", None)
            state = generator.state if generator else value.get_state()  # type: ignore[union-attr]
            return digest(self.describe(state)) if self._values else {}
        attributes = getattr(value, "__dict__", {})
        if self._values and not attributes:
            with suppress(Exception):  # an object written in C shows its content to pickle only
                return self.describe(value.__reduce_ex__(2)[1:3])
        if self._values:
            return self.describe(attributes)
        self._read_code_in(list(attributes.values()))
        declared = fields(value) if is_dataclass(value) else ()
        given = {each.name: getattr(value, each.name, None) for each in declared if each.init}
        return {
            key: self.describe(each) for key, each in given.items() if isinstance(each, _SCALARS)
        }

    def _read_code(self, code: Any) -> None:
        if any(code is met for met in self._met):
            return
        self._met.append(code)
        if isinstance(code, ModuleType):
            self._modules.add(code.__name__)
            return
        module = getattr(code, "__module__", None) or ""
        self._modules.add(module)
        name = getattr(code, "__qualname__", "")
        fileless = module == "__main__" or not getattr(sys.modules.get(module), "__spec__", None)
        live = fileless or (is_local(module) and "<" in name)  # a closure holds more than its file
        if isinstance(code, type):
            for base in code.__bases__:
                self._read_code(base)
            if live:
                self._texts.append(f"class {name}({', '.join(map(_name, code.__bases__))})")
            if live or is_local(module):
                self._read_members(code, live)
        elif isinstance(code, FunctionType):
            self._read_function(code, live)
        elif hasattr(code, "__wrapped__"):
            self._read_code(code.__wrapped__)

    def _read_members(self, owner: type, live: bool) -> None:
        for name, member in vars(owner).items():
            if isinstance(member, property):
                member = member.fget
            elif isinstance(member, cached_property):
                member = member.func
            function = inspect.unwrap(getattr(member, "__func__", getattr(member, "fn", member)))
            if isinstance(function, FunctionType):
                if function.__module__ == owner.__module__:
                    self._read_function(function, live)
                else:
                    self._read_code(function)
            elif live and not name.startswith(("__", "_abc_", "_sklearn_")):
                self._outer.append((f".{name}", member, None))

    def _read_function(self, function: FunctionType, live: bool) -> None:
        if live or is_local(function.__module__ or ""):
            self.loaded.append(bytecode_text(function.__code__))
        if live:
            self._texts.append(f"{function.__qualname__}: {function_text(function)}")
            used = uses(function)
            self._imported |= used.imports
            self._changed |= used.changed
            defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
            self._outer += [("default", each, None) for each in defaults]
            script = assignments(function)
            for name, value in used.values.items():
                written = script.get(name)
                if name in function.__code__.co_freevars:  # a closure's containers are often state
                    written = "" if isinstance(value, list | dict | set) else None
                self._outer.append((name, value, written))

    def _is_definition(self, name: str, value: Any) -> bool:
        """Tell whether an outer value is part of what a model is, like a constant."""
        if name in self._changed or name.startswith("__"):
            return False
        changed_in_place = f"{name.removeprefix('.')}[]" in self._changed
        if changed_in_place and not isinstance(value, _SCALARS):
            return False
        if isinstance(value, str):
            return not PurePath(value).is_absolute()  # receipts hold no paths
        if isinstance(value, type):
            return False
        return isinstance(value, _SETTINGS) or hasattr(value, "get_params") or is_dataclass(value)

    def _read_code_in(self, value: Any, depth: int = 2) -> None:
        """Read the code behind a value, and none of its state."""
        if isinstance(value, list | tuple | dict):
            for each in list(value.values() if isinstance(value, dict) else value)[:100]:
                if depth and _is_own_code(each):
                    self._read_code_in(each, depth - 1)
        elif isinstance(value, type | ModuleType) or inspect.isroutine(value):
            self._read_code(getattr(value, "__func__", value))
        elif _is_own_code(value):
            self._read_code(type(value))


def _is_own_code(value: Any) -> bool:
    module = getattr(value if inspect.isroutine(value) else type(value), "__module__", "") or ""
    return module == "__main__" or is_local(module)


def _defaults(owner: type) -> dict[str, Any]:
    try:
        return {key: each.default for key, each in inspect.signature(owner).parameters.items()}
    except (TypeError, ValueError):
        return {}


def _is_default(described: Any, default: Any) -> bool:
    return isinstance(default, (*_SCALARS, tuple)) and (
        canonical(described) == canonical(describe(default))
    )
