"""Bytes to text, however an editor or a spreadsheet saved them."""

import codecs
import math
import re

from charset_normalizer import CharsetMatch, from_bytes

from protocol.core._notes import Note
from protocol.errors import InputError

_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]  # in which every line has a zero byte
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1e]")
_NUL_PADDING = re.compile(rb"(?<=[^\x00\n])\x00++(?=[\"',;|\t\n ]|\Z)")
_GUESSED = (
    "The file is not UTF-8, and was read as Windows-1252. If accents look wrong, set `encoding`."
)


def decode_text(data: bytes, path: object) -> str:
    """Return the text of a UTF-8, UTF-16 or Windows-1252 file, with line feeds as line ends."""
    return to_utf8(data, path, None, []).decode()


def to_utf8(data: bytes, path: object, encoding: str | None, notes: list[Note]) -> bytes:
    """Return a text file as UTF-8 without a mark, with line feeds as line ends."""
    if encoding is None and (0 in data or not data.isascii()):
        found = from_bytes(data, cp_isolation=_NARROW + _WIDE * (0 in data), threshold=math.inf)
        encoding = max(found, key=_tabular).encoding if found else "cp1252"
        if encoding == "cp1252":
            encoding = _damaged_unicode(data) or encoding
            notes.append(Note("encoding-guessed", _GUESSED))
    if encoding:
        data = _recoded(data, encoding, path)
    data = data.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")  # DOS ends a file so
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if 0 in data:
        data = _NUL_PADDING.sub(b"", data)
    _refuse_binary(data, path)
    if 0 in data:
        line = data.count(b"\n", 0, data.find(0)) + 1
        raise InputError(f"{path}, line {line}: binary data in the text. Copy or export it again.")
    return data


def _tabular(match: CharsetMatch) -> tuple[bool, int, bool]:
    """Rank a reading as a table. The library's own order is for prose, and often misjudges one."""
    text = _NUL_PADDING.sub(b"", match.output())
    return 0 not in text, sum(map(text.count, b",;\t\r\n")), match.encoding == "utf_8"


def _damaged_unicode(data: bytes) -> str | None:
    """Return the encoding that most of the bytes are in, which Windows-1252 would garble."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    beyond_ascii = re.sub("[\0-\x7f]+", "", data.decode(errors="replace"))
    mostly = 2 * beyond_ascii.count("\ufffd") < len(beyond_ascii)
    return "utf-8" if mostly or data.startswith(codecs.BOM_UTF8) else None


def _recoded(data: bytes, encoding: str, path: object) -> bytes:
    try:
        return data.decode(encoding).encode()
    except UnicodeError as error:
        _refuse_binary(data.decode(encoding, "ignore").encode(errors="ignore"), path)
        start = error.start if isinstance(error, UnicodeDecodeError) else 0
        line = data[:start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{path}, line {line}: the text is not valid {encoding}. The file is cut off, or in "
            'another encoding. Save it as UTF-8, or for a dataset set `encoding`, such as "cp1250".'
        ) from error


def _refuse_binary(data: bytes, path: object) -> None:
    head = data[: 1 << 16]
    if len(_CONTROL.findall(head)) > max(2, len(head) / 50):
        raise InputError(f"{path}, line 1: this is a binary file, not text. Export it as CSV.")
