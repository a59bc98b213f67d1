"""Digest the files of local or editable packages that a model may run."""

import ast
import hashlib
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder, SourceFileLoader
from itertools import islice
from logging import Logger
from pathlib import Path
from types import FunctionType, MappingProxyType, ModuleType
from weakref import WeakKeyDictionary

from protocol.core._installed import is_in_python, is_installed
from protocol.sealing import digest
from protocol.study.identity._imports import imports_of
from protocol.study.identity._live_code import is_outdated
from protocol.study.identity._syntax import bytecode_text, parsed, reads_docstrings, syntax_text

_SOURCE_SUFFIXES = (".py", ".pyx", ".pxd")
_COMPILED_SUFFIXES = (".pyx", *EXTENSION_SUFFIXES)
_IMPORT_STATE = ("__builtins__", "__loader__", "__spec__")
_MOST_MEMBERS = 1000

_first_seen: WeakKeyDictionary[ModuleType, tuple[object, bytes]] = WeakKeyDictionary()


class LocalCode:
    """The local files that some modules may run. Installed code has a version in their place.

    Of a package among `whole`, every file counts.
    `packages` names the top-level package of everything that they import, installed or not.
    """

    def __init__(self, modules: Iterable[str], whole: Iterable[str]) -> None:
        self.packages: set[str] = set()
        self._search_path = list(sys.path)
        self._loaded: dict[Path, ModuleType] = {}
        self._roots: dict[str, list[Path]] = {}
        self._along: dict[tuple[str, bool], list[tuple[Path, Path]]] = {}
        self._files: dict[Path, tuple[str, bytes]] = {}  # with the name and the content of each
        self._waiting = [(name, False) for name in sorted(modules)]
        self._waiting += [(name, True) for name in sorted(whole)]
        while self._waiting:
            for each in self._waiting:  # grows as it is read
                self._follow(*each)
            self._waiting = [(name, False) for name in self._patching()]

    @property
    def sources(self) -> dict[str, bytes]:
        return dict(self._files.values())

    def digests(self) -> dict[str, str]:
        """Return a digest for each file, by its name from the package's folder on."""
        docstrings = any(_reads_docstrings(source) for _, source in self._files.values())
        return {
            name: file_digest(source, docstrings, _outdated(self._loaded.get(path), source))
            for path, (name, source) in self._files.items()
        }

    def _follow(self, name: str, whole: bool) -> None:
        self.packages.add(name.partition(".")[0])
        for root, path in self._paths(name, whole):
            if path not in self._files:
                place = path.relative_to(root.parent)
                self._files[path] = place.as_posix(), (source := read_source(path))
                found = imports_of(source, ".".join(place.parent.parts))
                named = [*found.imported, *(each for each in found.guessed if self._find(each))]
                if module := self._loaded.get(path):
                    named += filter(is_local, set(_modules_behind(vars(module))))
                self._waiting += [(each, False) for each in sorted(named)]
                self._waiting += [(each, True) for each in sorted(found.used)]

    def _find(self, name: str) -> list[Path]:
        if (package := name.partition(".")[0]) not in self._roots:
            roots = self._roots[package] = _local_roots(package, self._search_path)
            self._search_path[:0] = [str(root.parent) for root in roots]
            self._loaded |= _loaded_files(package) if roots else {}
        return self._roots[package]

    def _paths(self, name: str, whole: bool) -> list[tuple[Path, Path]]:
        if (name, whole) not in self._along:
            parts, roots = name.split(".")[1:], self._find(name)
            found = [(root, path) for root in roots for path in _along(root, parts, whole)]
            self._along[name, whole] = found
        return self._along[name, whole]

    def _patching(self) -> Iterator[str]:
        """Yield the other loaded modules of these packages that assign to the files' names."""
        for path, module in list(self._loaded.items()):
            if path not in self._files and path.suffix == ".py" and path.is_file():
                changed = imports_of(read_source(path), module.__package__ or "").changed
                targets = (paths[-1][1] for name in changed if (paths := self._paths(name, False)))
                is_found = any(each == path for _, each in self._paths(module.__name__, False))
                if is_found and any(target in self._files for target in targets):
                    yield module.__name__


def file_digest(source: bytes, docstrings: bool, outdated: str = "") -> str:
    return digest([_text(source, docstrings), outdated])


def local_roots(module: str, first_release: bool = False) -> list[Path]:
    """Return where the module's top-level package lies, unless it is installed."""
    return _local_roots(module.partition(".")[0], sys.path, first_release)


def is_local(module: str) -> bool:
    return bool(local_roots(module))


def package_digests(modules: Iterable[str], within: Path | None = None) -> dict[str, str]:
    """Digest every byte of some packages and of those they import, as the first release did.

    They are those that Python would import, or those `within` a folder.
    """
    digests: dict[str, str] = {}
    waiting = [(module.partition(".")[0], list(sys.path)) for module in sorted(modules)[::-1]]
    while waiting:
        package, search_path = waiting.pop()
        if package in digests:
            continue
        roots = roots_in(within, package) if within else _local_roots(package, search_path, True)
        if not roots:
            continue
        sha, loaded = hashlib.sha256(), {} if within else _loaded_files(package)
        for root in roots:
            for path in _source_files(root):
                source, name = read_source(path), path.relative_to(root).as_posix()
                sha.update(f"{name}\0{len(source)}\0".encode(errors="surrogatepass") + source)
                sha.update(_outdated(loaded.get(path), source).encode(errors="surrogatepass"))
                beside = [str(root.parent), *search_path]
                waiting += [(top, beside) for top in imports_of(source, "").absolute]
        digests[package] = sha.hexdigest()
    return digests


def roots_in(folder: Path, package: str) -> list[Path]:
    """Return the folder or file that a folder holds of a top-level package."""
    places = (folder / package / "__init__.py", folder / f"{package}.py", folder / package)
    found = [it.parent if it is places[0] else it for it in places if package and it.exists()]
    return [it for it in found[:1] if any(_source_files(it))]


def _along(place: Path, parts: list[str], whole: bool) -> Iterator[Path]:
    """Yield the files that importing a name runs, and with `whole` all of a package it ends at."""
    root = place
    for part in [*parts, None]:
        if place.is_file():
            yield place
            return
        if (place / "__init__.py").is_file():
            yield place / "__init__.py"
        if part is None:
            yield from _source_files(place) if whole else ()
        elif any((place / f"{part}{suffix}").is_file() for suffix in _COMPILED_SUFFIXES):
            yield from _source_files(root)  # what compiled code imports cannot be read
        elif (place / part / "__init__.py").is_file() or not (place / f"{part}.py").is_file():
            place /= part
        else:
            place /= f"{part}.py"


def _modules_behind(value: object, depth: int = 4) -> Iterator[str]:
    """Yield where the code in a namespace comes from: a registry is filled by other files."""
    kind = type(value)
    if issubclass(kind, int | float | str | ModuleType | Logger):
        return
    module = getattr(value if issubclass(kind, type | FunctionType) else kind, "__module__", None)
    yield module if isinstance(module, str) else ""
    members: list[object] = []
    with suppress(Exception):  # it holds nothing that can be looked at
        if isinstance(value, dict | MappingProxyType):
            members += (each for key, each in value.items() if key not in _IMPORT_STATE)
        elif isinstance(value, list | tuple | set):
            members += islice(value, _MOST_MEMBERS)
        if not issubclass(kind, type) or is_local(str(module)):
            members += vars(value).values()
    for each in members[:_MOST_MEMBERS] if depth else ():
        yield from _modules_behind(each, depth - 1)


def read_source(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")


@lru_cache(maxsize=4096)
def _text(source: bytes, docstrings: bool = False) -> str:
    tree = parsed(source)
    return digest(syntax_text(tree, docstrings) if tree else repr(source))


@lru_cache(maxsize=4096)
def _reads_docstrings(source: bytes) -> bool:
    return reads_docstrings(parsed(source) or ast.Pass())


def _loaded_files(package: str) -> dict[Path, ModuleType]:
    return {
        Path(file).resolve(): each
        for name, each in list(sys.modules.items())
        if name.partition(".")[0] == package
        if isinstance(file := getattr(each, "__dict__", {}).get("__file__"), str)
    }


def _outdated(module: ModuleType | None, source: bytes) -> str:
    """Return what Python still runs of a file that was edited after it was imported.

    That is another model than the file describes, and its results must not pass for the file's.
    """
    if module is None or not isinstance(getattr(module, "__loader__", None), SourceFileLoader):
        return ""
    spec, first = _first_seen.get(module, (None, source))
    if spec is not module.__spec__:  # imported or reloaded since
        _first_seen[module] = module.__spec__, (first := source)
    members = [each for value in vars(module).values() for each in _members(value)]
    stale = {
        bytecode_text(each.__code__)
        for each in members
        if isinstance(each, FunctionType) and each.__code__.co_filename == module.__file__
        if is_outdated(each.__code__)
    }
    if not stale and (first == source or _text(first) == _text(source)):
        return ""
    warnings.warn(
        f"{module.__file__} was edited after it was imported, and Python still runs the old code. "
        "Restart or reload, or this will count as another model than the file's.",
        stacklevel=1,
    )
    return repr([_text(first), sorted(stale)])


def _members(value: object) -> list[object]:
    return list(vars(value).values()) if isinstance(value, type) else [value]


def _local_roots(package: str, search_path: list[str], first_release: bool = False) -> list[Path]:
    if package in ("protocol", "__main__", "") or package in sys.builtin_module_names:
        return []
    places: list[str | None]
    if (module := sys.modules.get(package)) is not None:
        places = list(vars(module).get("__path__") or [vars(module).get("__file__")])
    elif spec := PathFinder.find_spec(package, search_path):  # imported later, inside a function
        places = [*(spec.submodule_search_locations or ())] or [spec.origin]
    else:
        return []
    roots = dict.fromkeys(Path(place).resolve() for place in places if isinstance(place, str))
    installed = is_in_python if first_release else is_installed
    return [root for root in roots if root.exists() and not installed(str(root))]


def _source_files(root: Path) -> Iterator[Path]:
    if root.is_file():
        yield root
    for folder, folders, files in os.walk(root):
        if "pyvenv.cfg" in files:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(files):
            if name.endswith(_SOURCE_SUFFIXES) and not name.startswith("."):
                yield Path(folder, name)
