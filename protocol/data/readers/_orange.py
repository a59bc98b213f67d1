"""Read Orange's tables, whose header gives each column's type and role."""

import csv
import re
from dataclasses import replace
from pathlib import Path

from protocol.core._notes import Note
from protocol.data.columns._dialect import Dialect
from protocol.data.columns._table import Table, among, blank, is_text, listed, tidy, to_text
from protocol.data.readers._delimited import read_delimited

_TYPE = re.compile(r"[cdst]|continuous|discrete|string|text|time|numeric|categorical|basket")
_ROLES = re.compile(r"((class|meta|ignore|weight|[cmiw]|\S+=\S*|-dc \S+)( +|$))*")
_PREFIX = re.compile(r"([cmiwCDST]{1,2})#(?=\S)")  # of the header in one line, as in cD#species
_NO_VALUE = ("~", ".")  # besides the usual marks
_LEFT_OUT = {"meta", "ignore", "weight", "m", "i", "w"}


def read_orange(data: bytes, path: Path, dialect: Dialect) -> Table | None:
    """Return the table, or None if its header is not Orange's."""
    if not (head := re.match(rb"(.*)\n(.*)\n(.*)\n", data)):
        return None
    separator = "\t" if b"\t" in head[1] else ","
    try:
        names, types, roles = (
            [cell.strip() for cell in next(csv.reader([line.decode()], delimiter=separator))]
            for line in head.groups()
        )
    except csv.Error:
        return None
    types, roles = (each + [""] * (len(names) - len(each)) for each in (types, roles))
    if _are_types_and_roles(types, roles, path):
        *lines, last = data[head.end() :].split(b"\n")
        if separator == "\t":  # Orange lets a line leave its last, missing cells out
            lines = [line + b"\t" * (len(names) - 1 - line.count(b"\t")) for line in lines]
        data = b"\n".join([head[1], b"", b"", *lines, last])  # lines keep their numbers
    elif any(found and "c" in found[1] for found in map(_PREFIX.match, names)):
        letters = [found[1] if (found := _PREFIX.match(name)) else "" for name in names]
        types = [re.sub("[a-z]", "", each).lower() for each in letters]
        roles = [re.sub("[A-Z]", "", each) for each in letters]
        data = re.sub(rb"\b[cmiwCDST]{1,2}#", b"", head[1]) + data[head.end(1) :]
    else:
        return None
    verbatim = [name for name, kind in zip(names, types, strict=False) if _is_discrete(kind)]
    stated = replace(
        dialect,
        header=True,
        separator=separator,
        is_id=lambda name: name in verbatim or dialect.is_id(name),
    )
    return _with_roles(read_delimited(data, path, stated), types, roles)


def _are_types_and_roles(types: list[str], roles: list[str], path: Path) -> bool:
    """A type may also be left open, or list the values; and a row of data may be c, d and m."""
    if not all(map(_ROLES.fullmatch, roles)):
        return False
    if not all(not each or " " in each or _TYPE.fullmatch(each) for each in types):
        return False
    typed = [each for each in types if _TYPE.fullmatch(each)]
    spelled_out = "class" in " ".join(roles).split() or any(len(each) > 1 for each in typed)
    return spelled_out or (bool(typed) and ".tab" in path.suffixes and not all(roles))


def _is_discrete(kind: str) -> bool:
    return kind in ("d", "discrete", "categorical") or " " in kind


def _with_roles(table: Table, types: list[str], roles: list[str]) -> Table:
    targets = []
    for name, kind, role in zip(table.columns, types, roles, strict=False):
        values = table.columns[name]
        if is_text(values):
            table.columns[name] = blank(to_text(values), among(tidy(values), _NO_VALUE))
        if _is_discrete(kind):
            table.nominal.add(name)
        if {"class", "c"} & set(role.split()):
            targets.append(name)
        elif _LEFT_OUT & set(role.split()) or kind in ("s", "string", "text"):
            table.ignored.add(name)
    if table.ignored:
        message = f"The file marks {listed(sorted(table.ignored))} as no features."
        table.notes.append(Note("columns-ignored", message))
    table.declare_targets(targets)
    return table
