"""Digest the source files of a local or editable package, and of the local code it imports."""

import ast
import hashlib
import os
import site
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from types import FunctionType, ModuleType
from weakref import WeakKeyDictionary

from protocol.study.identity._live_code import bytecode_text, is_outdated

_SOURCE_SUFFIXES = (".py", ".pyx", ".pxd")

_first_seen: WeakKeyDictionary[ModuleType, tuple[object, bytes]] = WeakKeyDictionary()


def local_digests(module: str) -> dict[str, str]:
    """Return a digest for the module's top-level package and each local one that it imports.

    Installed code has none: its version is on record instead.
    """
    digests: dict[str, str] = {}
    waiting = [(module.partition(".")[0], list(sys.path))]
    while waiting:
        package, search_path = waiting.pop()
        if package in digests or not (roots := _local_roots(package, search_path)):
            continue
        sha = hashlib.sha256()
        loaded = {
            Path(file).resolve(): each
            for name, each in list(sys.modules.items())
            if name.partition(".")[0] == package
            if isinstance(file := getattr(each, "__dict__", {}).get("__file__"), str)
        }
        for root in roots:
            for path in _source_files(root):
                source = path.read_bytes().replace(b"\r\n", b"\n")
                name = path.relative_to(root).as_posix()
                sha.update(f"{name}\0{len(source)}\0".encode(errors="surrogatepass") + source)
                sha.update(_outdated(loaded.get(path), source).encode(errors="surrogatepass"))
                beside = [str(root.parent), *search_path]
                waiting += [(imported, beside) for imported in _imports(source)]
        digests[package] = sha.hexdigest()
    return digests


def is_local(module: str) -> bool:
    return bool(_local_roots(module.partition(".")[0], sys.path))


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
    if first == source and not stale:
        return ""
    warnings.warn(
        f"{module.__file__} was edited after it was imported, and Python still runs the old code. "
        "Restart or reload, or this will count as another model than the file's.",
        stacklevel=1,
    )
    return repr([first, sorted(stale)])


def _members(value: object) -> list[object]:
    return list(vars(value).values()) if isinstance(value, type) else [value]


def _local_roots(package: str, search_path: list[str]) -> list[Path]:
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
    return [root for root in roots if root.exists() and not _installed(root)]


def _installed(path: Path) -> bool:
    if {"site-packages", "dist-packages"} & set(path.parts):
        return True
    return any(path.is_relative_to(home) for home in _install_homes())


@cache
def _install_homes() -> list[Path]:
    homes = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    return [Path(home).resolve() for home in (*homes, site.getusersitepackages())]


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


@lru_cache(maxsize=4096)
def _imports(source: bytes) -> frozenset[str]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return frozenset()
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return frozenset(name.partition(".")[0] for name in names)
