"""Tell the files of Python and of installed libraries from the user's own code."""

import site
import sysconfig
from functools import cache
from importlib.metadata import Distribution
from pathlib import Path


@cache
def is_installed(place: str) -> bool:
    """Judge a file or folder. `pip install --target` installs too; an editable package is local."""
    if is_in_python(place):
        return True
    path = Path(place).resolve()
    return any(each.stem.lower() in _distributed(each.parent) for each in (path, *path.parents))


def is_in_python(place: str) -> bool:
    """Tell whether a file or folder lies in the standard library or in a folder of packages."""
    if "site-packages" in Path(place).parts or "dist-packages" in Path(place).parts:
        return True
    path = Path(place).resolve()
    return any(path.is_relative_to(home) for home in _homes())


@cache
def _homes() -> list[Path]:
    homes = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    return [Path(home).resolve() for home in (*homes, site.getusersitepackages())]


@cache
def _distributed(folder: Path) -> set[str]:
    """Name the top-level packages that were installed into a folder."""
    names = set()
    for info in folder.glob("*.dist-info"):
        names.add(info.name.partition("-")[0])
        names |= {Path(file.parts[0]).stem for file in Distribution.at(info).files or ()}
    return {name.lower() for name in names} - {""}
