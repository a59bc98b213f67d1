"""Split delimited text into records of fields."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from protocol.data.columns._dialect import SPACES, is_error
from protocol.errors import InputError

_BLANK_LINES = re.compile(r"\s*\n")


class Row(NamedTuple):
    """A row's fields, and the line of the file on which it starts."""

    line: int
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        """Whether it starts with a # that is no spreadsheet error, such as #N/A."""
        first = re.match(r"#[^\s,;|]*", self.cells[0])  # the separator may not be known yet
        return first is not None and not is_error(first[0])


@dataclass(frozen=True)
class Syntax:
    """The characters that part and enclose fields."""

    separator: str
    quote: str


class UnclosedQuote(InputError):
    """A field opens with a quote that nothing closes."""


def records(text: str, syntax: Syntax, source: object) -> Iterator[Row]:
    """Yield each record that has a value.

    Unlike the `csv` module, this allows padding around quotes and runs of spaces as the
    separator, and never lets a stray quote swallow the lines after it in silence.
    """
    splitter = _QuotedSplitter(text, syntax)
    start, line = 0, 1
    while start < len(text):
        end = _line_end(text, start)
        row = text[start:end]
        lines = 1
        if syntax.quote in row:
            found = splitter.split(start)
            if found is None:
                raise UnclosedQuote(
                    f"{source}, line {line}: a quote ({syntax.quote}) opens a field and is not "
                    "closed. The file is cut off, or the quote is a stray one."
                )
            cells, end = found
            lines += text.count("\n", start, end)
        elif syntax.separator == SPACES:
            cells = list(filter(None, row.replace("\t", " ").split(" ")))
        else:
            cells = row.split(syntax.separator)
        if any(map(str.strip, cells)):
            yield Row(line, cells)
        elif blank := _BLANK_LINES.match(text, end):
            lines += text.count("\n", end, blank.end() - 1)
            end = blank.end() - 1
        start, line = end + 1, line + lines


def _line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


class _QuotedSplitter:
    def __init__(self, text: str, syntax: Syntax) -> None:
        self.text, self.syntax = text, syntax
        q = syntax.quote
        if syntax.separator == SPACES:
            stop, pad = r" \t", r"[ \t]*+"
            end = rf"(?:{pad}(?P<last>\n|\Z)|[ \t]++)"
        else:
            stop = re.escape(syntax.separator)
            pad = " *+" if syntax.separator == "\t" else r"[ \t]*+"
            end = rf"{pad}(?:(?P<last>\n|\Z)|{stop})"
        barred = q if q == '"' else q + r"\n"  # apostrophes lines apart are no pair
        self.doubled = re.compile(rf"{pad}{q}((?:[^{barred}]++|{q}{q})*+){q}{end}")
        self.escaped = re.compile(rf"{pad}{q}((?:[^{q}\\\n]++|\\.)*+){q}{end}")
        self.bare = re.compile(rf"{pad}([^{stop}\n]*+){end}")

    def split(self, start: int) -> tuple[list[str], int] | None:
        """Return the fields of the record at `start` and its end; None if a quote stays open."""
        q = self.syntax.quote
        cells = []
        position = start
        while True:
            found = self.doubled.match(self.text, position)
            if found and not self._swallows_rows(start, found):
                cells.append(found[1].replace(q + q, q))
            elif found := self.escaped.match(self.text, position):
                cells.append(found[1].replace("\\" + q, q))
            else:
                found = self.bare.match(self.text, position)
                if found is None or self._is_unclosed(found[1]):
                    return None
                cells.append(found[1])
            if found["last"] is not None:
                return cells, found.start("last")
            position = found.end()

    def _is_unclosed(self, cell: str) -> bool:
        # Tab-separated text is often written with no quoting, and an apostrophe starts words.
        if self.syntax.separator == "\t" or self.syntax.quote == "'":
            return False
        return cell.startswith('"') and cell.count('"') % 2 == 1

    def _swallows_rows(self, start: int, found: re.Match[str]) -> bool:
        """Tell whether the lines between two quotes are whole rows of unquoted tabular text."""
        if self.syntax.separator != "\t" or "\n" not in found[1]:
            return False
        lines = self.text[start : _line_end(self.text, found.end(1))].split("\n")
        return "\t" in found[1] and len({line.count("\t") for line in lines}) == 1
