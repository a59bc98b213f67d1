"""What all stored artefacts share: canonical JSON, digests and the format version."""

import hashlib
import json
from typing import Any

from protocol._version import FORMAT_VERSION, __version__
from protocol.errors import InputError, SealedError


def canonical(value: Any) -> str:
    """Return the one JSON text that stands for `value`."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)


def digest(value: Any) -> str:
    """Return the SHA-256 of a JSON value."""
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def versioned(content: dict[str, Any]) -> str:
    """Return a JSON object that carries the format version."""
    return canonical({"format_version": FORMAT_VERSION, **content})


def require_known_format(version: object, name: object, newest: int = FORMAT_VERSION) -> None:
    """Refuse an artefact that a later release wrote."""
    if not isinstance(version, int) or version < 1:
        raise damaged(name, "has no format version")
    if version > newest:
        raise InputError(
            f"{name} has format_version {version}, which is newer than protocol {__version__} "
            f"can read ({newest}). Upgrade the sealed-protocol package to open it."
        )


def parse_versioned(
    text: str | bytes, name: object, newest: int = FORMAT_VERSION
) -> dict[str, Any]:
    """Read what `versioned` wrote."""
    try:
        content = json.loads(text)
    except (ValueError, TypeError) as error:
        raise damaged(name, "is not valid JSON") from error
    if not isinstance(content, dict):
        raise damaged(name, "is not a JSON object")
    require_known_format(content.get("format_version"), name, newest)
    return content


def damaged(name: object, how: str) -> SealedError:
    """Return the error for a part of the record that is not as it was written."""
    return SealedError(f"{name} {how}. Restore it from a copy, or start a study in a new folder.")
