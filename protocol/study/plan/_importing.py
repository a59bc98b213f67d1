"""Make the estimator that a plan names: `package.module:Class`, or `file.py:Class` beside it."""

import importlib
import sys
from functools import reduce
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from protocol.core._installed import is_installed
from protocol.errors import InputError, suggestion
from protocol.search import Params, cloned, keywords_of


def make_estimator(named: str, params: Params, base: Path) -> tuple[Any, list[str]]:
    """Call the class or factory, and return its estimator with the parameters that it lacks."""
    maker = find(named, base)
    if hasattr(maker, "get_params") and not isinstance(maker, type):
        template, maker = maker, lambda: cloned(template)
    if not callable(maker):
        raise InputError(f'"{named}" is a {type(maker).__name__}. Name a class or a function.')
    accepted = keywords_of(maker)
    direct = {key: value for key, value in params.items() if accepted is None or key in accepted}
    try:
        estimator = maker(**direct)
        known = [*(accepted or ()), *getattr(estimator, "get_params", dict)()]
        later = {key: value for key, value in params.items() if key not in direct and key in known}
        if later:
            estimator.set_params(**later)
    except Exception as error:
        raise InputError(f'"{named}" could not be made: {type(error).__name__}: {error}') from error
    unknown = [key for key in params if key not in direct and key not in later]
    return estimator, [
        f'{type(estimator).__name__} has no parameter "{key}". '
        f"{suggestion(key, dict.fromkeys(known))}"
        for key in unknown
    ]


def find_space(named: str, base: Path) -> object:
    """Return the function of an Optuna trial, or any other space, that a plan names."""
    if ":" not in named:
        raise InputError(
            f'`space` must be a table, or name a function as "file.py:space", not "{named}".'
        )
    return find(named, base)


def local_place(named: str, base: Path) -> tuple[Path, str] | None:
    """Return the file and the name in it of something that was found, unless it is installed."""
    place, attribute, file = _parts(named, base)
    if not file.is_file():
        file = Path(getattr(sys.modules.get(place), "__file__", None) or "")
    return (file, attribute) if file.is_file() and not is_installed(str(file)) else None


def _parts(named: str, base: Path) -> tuple[str, str, Path]:
    place, _, attribute = named.rpartition(":" if ":" in named else ".")
    if not place or not attribute or named.endswith(".py"):
        raise InputError(f'"{named}" must read "package.module:Class" or "file.py:Class".')
    return place, attribute, base / (place if place.endswith(".py") else f"{place}.py")


def find(named: str, base: Path) -> Any:
    place, attribute, file = _parts(named, base)
    if place.endswith(".py") and not file.is_file():
        raise InputError(f"there is no file {file}. Paths are relative to the plan.")
    before = sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # a cached file can hide an edit that keeps its size
    try:
        module = _load(file) if file.is_file() else _import(place, base)
    except (Exception, SystemExit) as error:
        raise InputError(
            f'"{place}" cannot be imported: {type(error).__name__}: {error}'
        ) from error
    finally:
        sys.dont_write_bytecode = before
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        public = (name for name in dir(module) if not name.startswith("_"))
        raise InputError(
            f'"{place}" has no "{attribute}". {suggestion(attribute, public)}'
        ) from None


def _import(name: str, folder: Path) -> ModuleType:
    _search_in(folder)
    return importlib.import_module(name)


def _load(file: Path) -> ModuleType:
    """Run the file as a module that can import its neighbours."""
    file = file.resolve()
    if (file.parent / "__init__.py").is_file():
        root = next(each for each in file.parents if not (each / "__init__.py").is_file())
        return _import(".".join(file.relative_to(root).with_suffix("").parts), root)
    _search_in(file.parent)
    name = file.stem.replace(".", "_")
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(file):
            return sys.modules[name]
        name += "_"  # the file is named like another module
    spec = spec_from_file_location(name, file)
    assert spec is not None
    sys.modules[name] = module = module_from_spec(spec)
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _search_in(folder: Path) -> None:
    if (path := str(folder.resolve())) not in sys.path:
        sys.path.append(path)  # last, so that no file beside a plan shadows a library
    importlib.invalidate_caches()
