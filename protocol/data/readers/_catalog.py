"""The datasets that come with the package."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from protocol.errors import InputError


@dataclass(frozen=True)
class Bundled:
    """A bundled file, and how its columns are meant."""

    path: Path
    target: str
    groups: str | None
    nominal: set[str]
    citation: str


def catalog() -> list[dict[str, Any]]:
    """Return each bundled dataset's name, shape, donors, source, licence, size and checksum."""
    return list(json.loads((_folder() / "catalog.json").read_text(encoding="utf-8")))


@cache
def bundled_names() -> tuple[str, ...]:
    return tuple(entry["name"] for entry in catalog())


def bundled(name: str) -> Bundled:
    """Return a bundled dataset, once its file is found to be the one in the catalog."""
    entry = next(each for each in catalog() if each["name"] == name)
    path = _folder() / entry["file"]
    if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != entry["sha256"]:
        raise InputError(f"{path} is missing or has been changed. Install the package again.")
    citation = f"{entry['donors']}. {entry['title']}. UCI Machine Learning Repository."
    return Bundled(path, entry["target"], entry["groups"], set(entry["categorical"]), citation)


def _folder() -> Path:
    package = Path(__file__).resolve().parents[2]
    checkout = package.parent / "datasets"
    # Beside an installed package, "datasets" may be the Hugging Face library.
    return checkout if (checkout / "catalog.json").is_file() else package / "_datasets"
