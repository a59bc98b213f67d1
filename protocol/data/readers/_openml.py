"""Fetch `openml:ID`, and keep a copy where scikit-learn keeps its own."""

import gzip
import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any, TypeVar
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from protocol.core._files import write_file
from protocol.core._notes import Note
from protocol.data.columns._limits import BYTES
from protocol.data.columns._table import Table, listed
from protocol.data.readers._arff import read_arff
from protocol.data.readers._encoding import to_utf8
from protocol.data.readers._unpack import decompressed, file_bytes, limited_blocks
from protocol.errors import InputError

PREFIX = "openml:"

_API = "https://www.openml.org/api/v1/json/data"
_SECONDS_OF_SILENCE = 60

Parsed = TypeVar("Parsed")


def read_openml(source: str) -> Table:
    """Return the dataset with OpenML's types and target, and its id and ignored columns marked."""
    number = source[len(PREFIX) :].strip()
    if not (number.isascii() and number.isdigit() and len(number) < 10 and int(number)):
        raise InputError(
            f'"{source}" needs the number of a dataset, as in "openml:61". A name is not enough, '
            "because it can stand for several versions."
        )
    about = _fetch(f"{_API}/{int(number)}", source, _description)
    flagged = _fetch(f"{_API}/features/{int(number)}", source, _flagged)

    def parse(data: bytes) -> Table:
        digest = hashlib.md5(data, usedforsecurity=False).hexdigest()
        if about.get("md5_checksum", digest) != digest:
            raise ValueError("the file does not have its checksum")
        return read_arff(to_utf8(data, source, None, []), Path(source))

    table = _fetch(about["url"], source, parse)
    table.ignored = {*flagged["is_ignore"], *flagged["is_row_identifier"]} & set(table.columns)
    declared = about.get("default_target_attribute") or ""
    named = [name for name in table.columns if name in (declared, *declared.split(","))]
    targets = named or [name for name in table.columns if name in flagged["is_target"]]
    table.target = targets[0] if len(targets) == 1 else None
    warnings = [f"OpenML says: {about[key]}" for key in ("error", "warning") if key in about]
    if about.get("status", "active") != "active":
        warnings.append("OpenML lists this version as inactive, so faults were found in it.")
    if len(targets) > 1:
        warnings.append(
            f"OpenML lists several targets, {listed(targets)}. Those not chosen as `target` "
            "are features, unless `drop` lists them."
        )
    table.notes += [Note("openml-warning", each) for each in warnings]
    return table


def _description(data: bytes) -> dict[str, Any]:
    about = dict(json.loads(data)["data_set_description"])
    if urlsplit(about["url"]).scheme not in ("http", "https"):
        raise ValueError("it names no file to download")
    return about


def _flagged(data: bytes) -> dict[str, list[str]]:
    features = json.loads(data)["data_features"]["feature"]
    flags = ("is_target", "is_ignore", "is_row_identifier")
    return {flag: [each["name"] for each in features if each.get(flag) == "true"] for flag in flags}


def _fetch(url: str, source: str, parse: Callable[[bytes], Parsed]) -> Parsed:
    """Return an answer from the cache or else from OpenML. Only one that parses is kept."""
    from sklearn.datasets import get_data_home

    parts = [each for each in urlsplit(url).path.replace("\\", "/").split("/") if each.strip(".")]
    cached = Path(get_data_home(), "openml", "openml.org", "/".join(parts) + ".gz")
    unusable = (ValueError, LookupError, TypeError, AttributeError)
    with suppress(*unusable):
        return parse(file_bytes(cached))
    data = _download(url, source)
    try:
        parsed = parse(data)
    except InputError:
        raise
    except unusable as error:
        raise InputError(
            f"Cannot read OpenML's answer for {source} ({error}). Check the number, or download "
            "the dataset's ARFF file and name that."
        ) from error
    with suppress(OSError, InputError):  # a cache that cannot be written only costs time
        cached.parent.mkdir(parents=True, exist_ok=True)
        write_file(cached, gzip.compress(data, 1))
    return parsed


def _download(url: str, source: str) -> bytes:
    try:
        request = Request(url, headers={"Accept-Encoding": "gzip"})
        with urlopen(request, timeout=_SECONDS_OF_SILENCE) as answer:
            data = b"".join(limited_blocks(answer, BYTES, Path(source)))
    except HTTPError as error:
        raise InputError(
            f"OpenML answered the request for {source} with error {error.code} ({error.reason}). "
            "Check the number, or try again later."
        ) from error
    except (OSError, HTTPException) as error:
        raise InputError(
            f"Cannot reach OpenML for {source} ({getattr(error, 'reason', error)}), and there is "
            "no cached copy. If this machine is offline, read it once with a network, or download "
            "its ARFF file elsewhere and name that."
        ) from error
    return decompressed(data, Path(source))
