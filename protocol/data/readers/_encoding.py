"""Bytes to text, however an editor or a spreadsheet saved them."""

import codecs
import re

from protocol.core._notes import Note
from protocol.errors import InputError

# UTF-32 comes first because its little-endian mark starts with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_HEAD = 1 << 16
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1e]")
_NUL_PADDING = re.compile(rb"(?<=[^\x00\n])\x00++(?=[\"',;|\t\n ]|\Z)")
_WAY_ON = 'Save it as UTF-8; for a dataset you can also set `encoding`, such as "cp1250".'


def decode_text(data: bytes, path: object) -> str:
    """Return the text of a UTF-8, UTF-16 or Windows-1252 file, with line feeds as line ends."""
    return to_utf8(data, path, None, []).decode()


def to_utf8(data: bytes, path: object, encoding: str | None, notes: list[Note]) -> bytes:
    """Return a text file as UTF-8 without a mark, with line feeds as line ends."""
    encoding = encoding or _evident_encoding(data)
    if encoding:
        data = _recode(data, encoding, path)
    _refuse_binary(data, path)
    if not encoding and not data.isascii():
        data = _from_unmarked(data, path, notes)
    data = data.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")  # DOS ends a file so
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\x00" in data:
        data = _NUL_PADDING.sub(b"", data)
        if (position := data.find(b"\x00")) >= 0:
            raise InputError(
                f"{path}, line {_line(data, position)}: binary data in the text. "
                "The file is damaged; copy or export it again."
            )
    return data


def _evident_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # Digits and separators have a zero in every other byte of UTF-16.
    head = data[:_HEAD]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) <= max(even, odd) / 20:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _recode(data: bytes, encoding: str, path: object) -> bytes:
    try:
        return data.decode(encoding).encode()
    except UnicodeError as error:
        start = error.start if isinstance(error, UnicodeDecodeError) else 0
        line = data[:start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{path}, line {line}: the text is not valid {encoding}. "
            f"The file is cut off or in another encoding. {_WAY_ON}"
        ) from error


def _from_unmarked(data: bytes, path: object, notes: list[Note]) -> bytes:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        first_bad = error.start
    else:
        return data
    lenient = data.decode(errors="replace")
    bad = lenient.count("\N{REPLACEMENT CHARACTER}")
    good = len(lenient) - len(lenient.encode("ascii", "ignore")) - bad
    if good > bad:  # Windows-1252 would garble the part that is UTF-8
        raise InputError(
            f"{path}, line {_line(data, first_bad)}: the file is UTF-8, but not here. "
            f"It is cut off or mixes encodings. {_WAY_ON}"
        )
    message = (
        "The file is not UTF-8, and was read as Windows-1252. "
        "If accents look wrong, set `encoding`."
    )
    notes.append(Note("encoding-guessed", message))
    return _recode(data, "windows-1252", path)


def _refuse_binary(data: bytes, path: object) -> None:
    head = data[:_HEAD]
    controls = [found.start() for found in _CONTROL.finditer(_NUL_PADDING.sub(b"", head))]
    if len(controls) > max(2, len(head) / 50):
        raise InputError(
            f"{path}, line {_line(head, controls[0])}: this is a binary file, not text. "
            "Data can be CSV, TSV, ARFF, Parquet or xlsx."
        )


def _line(data: bytes, position: int) -> int:
    return data.count(b"\n", 0, position) + 1
