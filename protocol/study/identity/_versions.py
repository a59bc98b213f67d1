"""The versions of the installed distributions that a model's packages come from."""

import json
import platform
import sys
from collections.abc import Iterable, Mapping
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from weakref import WeakKeyDictionary

from protocol._version import __version__
from protocol.study.identity._local_code import local_roots

# Every entry of a ledger has the versions of these.
_ON_RECORD = {"protocol", "sklearn", "numpy", "scipy", "pandas", "joblib", "pyarrow"}

_first_seen: WeakKeyDictionary[ModuleType, tuple[object, dict[str, str]]] = WeakKeyDictionary()


def versions_of(modules: Iterable[str]) -> dict[str, str]:
    """Return the version of each distribution that some modules come from."""
    found: dict[str, str] = {}
    packages = {module.partition(".")[0] for module in modules}
    for package in sorted(packages - _ON_RECORD - sys.stdlib_module_names - {"", "__main__"}):
        if not isinstance(module := sys.modules.get(package), ModuleType):
            found |= _installed(package)
            continue
        # After an upgrade Python still runs the old code, until it is imported again.
        if module not in _first_seen or _first_seen[module][0] is not module.__spec__:
            _first_seen[module] = module.__spec__, _installed(package)
        found |= _first_seen[module][1]
    return found


def version_changes(before: Mapping[str, str]) -> str:
    """Say which of some versions on record are not the ones that are installed now."""
    own, changes = {"python": platform.python_version(), "protocol": __version__}, []
    for name, then in before.items():
        now = own.get(name) or next((it.version for it in metadata.distributions(name=name)), None)
        if now != then:
            changes.append(f"{name} {then} (now {now or 'missing'})")
    return ", ".join(changes)


def _installed(package: str) -> dict[str, str]:
    found: list[metadata.Distribution]
    if roots := local_roots(package):
        found = [it for it in map(metadata.Distribution.at, _listing()) if _edits(it, roots[0])]
    elif owners := _owners(_listing()).get(package):
        found = [metadata.distribution(name) for name in owners if name]
    else:
        found = list(metadata.distributions(name=package))[:1]
    return {each.name: each.version for each in found if each.name != "sealed-protocol"}


def _edits(distribution: metadata.Distribution, root: Path) -> bool:
    """Tell whether a distribution is an editable install of the project that `root` lies in."""
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    is_editable = origin.get("dir_info", {}).get("editable", False)
    return bool(is_editable) and f"{root.as_uri()}/".startswith(f"{origin['url'].rstrip('/')}/")


def _listing() -> tuple[Path, ...]:
    return tuple(each for place in sys.path for each in Path(place).glob("*.*-info"))


@lru_cache(maxsize=1)
def _owners(listing: tuple[Path, ...]) -> Mapping[str, list[str]]:
    """Find the distributions of every package. That is slow, and changes only with the listing."""
    return metadata.packages_distributions()
