"""Describe values as JSON, and gather the code that they lead to."""

import ast
import hashlib
import inspect
import math
import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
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
from protocol.sealing._events import Json
from protocol.study.identity._live_code import assignments, definition, uses
from protocol.study.identity._local_code import LocalCode, is_local, local_roots, package_digests
from protocol.study.identity._syntax import (
    bytecode_text,
    reads_docstrings,
    source_text,
    syntax_text,
)

# These change how a fit runs or what it prints, not what it learns.
_WAYS_OF_RUNNING = {"n_jobs", "nthread", "verbose", "verbosity"}
_WAYS_OF_CLASSES = {
    "Pipeline": {"memory"},
    "SealedClassifier": {"split", "share_work", "pre_dispatch"},
}
_SCALARS = (bool, int, float, str, bytes, type(None), np.generic)
_CONTAINERS = (tuple, list, dict, set, frozenset, np.ndarray)
_SETTINGS = (*_SCALARS, *_CONTAINERS, partial, Namespace, SimpleNamespace)
_MAX_DEPTH = 30


# Text, or the syntax trees of the statements that it is made from.
Code = str | Sequence[ast.AST]


@dataclass(frozen=True)
class Source:
    """All of a model's code: as a whole, and as a digest of each part. It imports `packages`.

    `files` holds the local files by their names, and `fileless` the code of scripts and notebooks.
    """

    digested: list[object]
    parts: dict[str, str]
    packages: set[str]
    files: dict[str, bytes]
    fileless: list[type | FunctionType]


def describe(value: Any) -> Any:
    """Return a parameter's value as JSON: itself if it is plain, else what it is made of."""
    return Reader(values=True).describe(value)


def title_of(model: Any) -> str:
    if isinstance(model, list | tuple):
        return " | ".join(dict.fromkeys(map(title_of, model)))
    return (
        "function"
        if inspect.isroutine(model) or isinstance(model, partial)
        else name_of(type(model))
    )


def name_of(code: Any) -> str:
    """Return a name without private modules, which libraries move between releases."""
    parts = (getattr(code, "__module__", None) or "").split(".")
    public = [parts[0], *(part for part in parts[1:] if not part.startswith("_"))]
    return ".".join([*public, getattr(code, "__qualname__", getattr(code, "__name__", "?"))])


class Reader:
    """Describes values, and gathers the source of all the code that it meets on the way."""

    def __init__(self, values: bool, first_release: bool = False) -> None:
        self._values, self._first_release = values, first_release
        self._inside: list[int] = []
        self._met: list[Any] = []
        self._fileless: list[type | FunctionType] = []
        self._modules: set[str] = set()
        self._imported: set[str] = set()  # inside functions, so perhaps not loaded yet
        self._given: set[str] = set()  # modules that are the values of parameters
        self._names: set[str] = set()  # that functions without a file mention
        self._texts: list[tuple[str, Code]] = []  # by the name of the class or function
        self._aliases: list[tuple[str, Code]] = []
        self._outer: list[tuple[str, Any, Code | None]] = []  # name, value, what the source says
        self._changed: set[str] = set()
        self.constants: set[str] = set()
        self.loaded: list[str] = []
        self.classes: dict[str, type] = {}  # of the estimators, by name
        self.places: dict[str, str] = {}

    @property
    def packages(self) -> set[str]:
        """The top-level packages of the classes and functions that it has met."""
        return {each.partition(".")[0] for each in self._modules}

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
            return {"class": name_of(type(value))}
        self._inside.append(id(value))
        try:
            return self._compound(value)
        finally:
            self._inside.pop()

    def source(self) -> Source:
        """Follow what the code read so far refers to, and return all of it."""
        outer: list[tuple[str, Code]] = []
        for name, value, written in self._outer:  # grows as it is read
            if not self._is_definition(name, value):
                self._read_code_in(value)
                self._read_alias(name, value)
                if _is_own_code(value) and f"{name}[]" not in self._changed:
                    held = getattr(value, "__dict__", {}).items()
                    plain = {key: each for key, each in held if isinstance(each, _SCALARS)}
                    self.constants.add(canonical([name, describe(plain)]))
            elif self._values:
                self.constants.add(text := canonical([name, self.describe(value)]))
                outer.append((name, text if written is None else written))
            else:
                self._read_code_in(value)
                self.constants.add(canonical([name, Reader(values=False).describe(value)]))
                outer.append((name, written or ""))
        modules = self._modules | self._imported
        mentioned = (each for module in modules for each in _mentioned(module, self._names))
        by_name = not self._names.isdisjoint(("getattr", "import_module"))
        local = LocalCode(mentioned, whole=modules if by_name else self._given)
        written_code = [(name, code) for name, code in (*self._texts, *outer) if code]
        trees = [tree for _, code in written_code if not isinstance(code, str) for tree in code]
        docstrings, texts = any(map(reads_docstrings, trees)), defaultdict(set)
        for name, code in (*written_code, *self._aliases):
            texts[name].add(code if isinstance(code, str) else syntax_text(list(code), docstrings))
        files = local.digests()
        parts = files | {name: digest(sorted(each)) for name, each in texts.items()}
        if self._first_release:
            files, docstrings = package_digests(modules), True
        # Unlike the parts, this is the same for a script as it was in the first release.
        functions = {
            code if isinstance(code, str) else f"{name}: {source_text(code[0], docstrings)}"
            for name, code in self._texts
        }
        values = {
            code if isinstance(code, str) else "".join(f"{ast.unparse(each)}\n" for each in code)
            for _, code in outer
        }
        digested: list[object] = [files, sorted(functions), sorted(values - {""})]
        return Source(digested, parts, local.packages, local.sources, self._fileless)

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
        if isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ())):
            tensor: Any = value  # its pickle holds an address in memory
            return self.describe(tensor.detach().cpu().double().numpy().ravel())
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
            self._given |= {value.__name__} if isinstance(value, ModuleType) else set()
            self._read_code(value)
            return {"code": name_of(value)}
        if hasattr(value, "dist") and hasattr(value, "kwds"):
            arguments = self.describe([value.args, value.kwds])
            return {"distribution": value.dist.name, "arguments": arguments}
        if hasattr(value, "get_n_splits") and type(value).__module__.startswith("protocol."):
            return "the split's folds"
        self._read_code(type(value))
        return {"class": name_of(type(value)), "params": self._parameters(value)}

    def _parameters(self, value: Any) -> Any:
        if hasattr(value, "get_params"):
            given, defaults = value.get_params(deep=False), _defaults(type(value))
            ways = (_WAYS_OF_CLASSES.get(base.__name__, ()) for base in type(value).__mro__)
            ignored = _WAYS_OF_RUNNING.union(*ways)
            described = {k: self.describe(v) for k, v in given.items() if k not in ignored}
            self.classes[name_of(type(value))] = type(value)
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
        local = bool(local_roots(module, self._first_release))
        fileless = module == "__main__" or not getattr(sys.modules.get(module), "__spec__", None)
        live = fileless or (local and "<" in name)  # a closure holds more than its file
        if fileless and isinstance(code, type | FunctionType):
            self._fileless.append(code)
        if isinstance(code, type):
            for base in code.__bases__:
                self._read_code(base)
            if live:
                text = f"class {name}({', '.join(map(name_of, code.__bases__))})"
                self._texts.append((name, text))
                if is_dataclass(code) and not self._first_release:
                    self._texts.append((name, " ".join(each.name for each in fields(code))))
                    self._outer += [
                        ("default", each.default_factory, None) for each in fields(code)
                    ]
            if live or local:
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
            if not self._first_release and _is_generated(owner, name, function):
                continue
            if isinstance(function, FunctionType):
                if function.__module__ == owner.__module__:
                    self._read_function(function, live)
                else:
                    self._read_code(function)
                    if live:
                        self._read_alias(f".{name}", function)
            elif live and not name.startswith(("__", "_abc_", "_sklearn_")):
                self._outer.append((f".{name}", member, None))

    def _read_alias(self, name: str, value: object) -> None:
        """Note which class, function or module a name stands for, as after `BASE = SVC`."""
        is_state = name in self._changed or name.lstrip(".").startswith("__")
        if is_state or not _is_code(value):
            return
        # The place inside a package moves between versions, and NumPy did not always give it.
        package = str(getattr(value, "__module__", "")).partition(".")[0]
        known = "" if package in (*sys.stdlib_module_names, "numpy", "None") else package
        self._aliases.append((name, f"{known} {getattr(value, '__name__', '')}"))

    def _read_function(self, function: FunctionType, live: bool) -> None:
        if live or local_roots(function.__module__ or "", self._first_release):
            self.loaded.append(bytecode_text(function.__code__, self._first_release))
        if live:
            title, tree, used = function.__qualname__, definition(function), uses(function)
            loaded = bytecode_text(function.__code__, self._first_release)
            self._texts.append((title, [tree] if tree else f"{title}: {loaded}"))
            self._names |= used.names
            if "__file__" in function.__globals__:
                place = PurePath(function.__code__.co_filename).name
                self.places |= dict.fromkeys([title, title.partition(".")[0], *used.values], place)
            self._imported |= used.imports | {each.partition(".")[0] for each in used.imports}
            self._changed |= used.changed
            defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
            self._outer += [("default", each, None) for each in defaults]
            script = assignments(function)
            for name, value in used.values.items():
                written: Code | None = script.get(name)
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


def _mentioned(module: str, names: set[str]) -> Iterator[str]:
    """Yield a module, and those below it that a script's function may reach by these names."""
    yield module
    for root in local_roots(module):
        for path in sorted(root.joinpath(*module.split(".")[1:]).glob("*")):
            if (name := path.name.partition(".")[0]) in names:
                yield from _mentioned(f"{module}.{name}", names)


def _is_generated(owner: type, name: str, member: object) -> bool:
    """Tell what Python itself adds to a class, and writes otherwise in each version."""
    if not isinstance(member, FunctionType):  # of the tables of an enumeration, one says it all
        return issubclass(owner, Enum) and name.startswith("_") and name != "_value2member_map_"
    made_by = member.__code__.co_qualname, member.__module__ or ""
    return name.startswith("__annotate") or any(
        each.startswith(("__create_fn__", "namedtuple_")) for each in made_by
    )


def library_defaults(owner: type) -> Json:
    """Return the defaults that a class takes from installed code, inherited ones too."""
    found: Json = {}
    for base in reversed(owner.__mro__):
        if "__init__" in vars(base):
            given = _defaults(base)
            found = {key: each for key, each in found.items() if key not in given}
            if not _is_own_code(vars(base)["__init__"]):
                plain = (key for key in given if isinstance(given[key], (*_SCALARS, tuple)))
                found |= {key: describe(given[key]) for key in plain}
    return found


def _is_code(value: object) -> bool:
    is_function = callable(value) and inspect.isroutine(value)
    return is_function or isinstance(value, type | ModuleType | np.ufunc)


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
