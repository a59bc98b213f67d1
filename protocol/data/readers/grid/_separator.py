"""Work out which characters part and enclose the fields of a text file."""

import re
from collections import Counter
from contextlib import suppress
from itertools import islice

from protocol.data.columns._dialect import SPACES
from protocol.data.columns._numbers import is_number
from protocol.data.readers.grid._fields import Row, Syntax, UnclosedQuote, records
from protocol.errors import InputError

_CANDIDATES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", SPACES: "spaces"}
_SAMPLE_RECORDS = 200
_UNSPLIT = re.compile(r"[\t;|]|,(?! [^\W\d])|^[\"']|[\"']$|^[-+\d.]+ +(?:[-+\d. ]+|\S+)$")


def find_syntax(head: str, separator: str | None, source: object) -> Syntax:
    """Return the syntax that splits the start of a file into the most regular table."""
    if separator:
        return _syntax(head, separator)
    present = [each for each in _CANDIDATES if each in head or (each == SPACES and "\t" in head)]
    candidates = [_syntax(head, each) for each in present]
    scores = {syntax: _regularity(sample(head, syntax), syntax) for syntax in candidates}
    ranked = sorted((each for each in scores if scores[each]), key=lambda each: -scores[each])
    if not ranked:
        return _syntax(head, ",")
    tied = [each.separator for each in ranked if scores[each] == scores[ranked[0]]]
    if len(tied) > 1 and SPACES not in tied and "\t" not in tied:
        raise InputError(
            f"{source}, line 1: {_CANDIDATES[tied[0]]} and {_CANDIDATES[tied[1]]} split the "
            f'lines equally well. Say which is meant, such as `separator = "{tied[0]}"`.'
        )
    return ranked[0]


def sample(head: str, syntax: Syntax) -> list[Row]:
    """Return the first records; `head` may end inside a quoted field."""
    found: list[Row] = []
    with suppress(UnclosedQuote):
        rows = records(head, syntax, "")
        for row in rows:  # comments at the top, however many, leave the sample its size
            found.append(row)
            if not row.is_comment:
                break
        found.extend(islice(rows, _SAMPLE_RECORDS))
    return found


def _syntax(head: str, separator: str) -> Syntax:
    head = head[: 1 << 16]
    edge = r"[ \t\n]" if separator == SPACES else rf"[{re.escape(separator)}\n]"
    single, double = (
        len(re.findall(rf"(?:^|(?<={edge})) ?{q}[^{q}\n]*+{q} ?(?={edge}|\Z)", head)) for q in "'\""
    )
    return Syntax(separator, "'" if single > double else '"')


def _regularity(rows: list[Row], syntax: Syntax) -> float:
    """Score rows for having one width, and cells that hold no other separator."""
    rows = [row for row in rows if not row.is_comment] or rows
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if not widths:
        return 0.0
    width, count = widths.most_common(1)[0]
    regular = [row for row in rows if len(row.cells) == width]
    cells = [cell.strip() for row in regular[-20:] for cell in row.cells[:50]]
    clean = sum(is_number(cell) or not _UNSPLIT.search(cell) for cell in cells) / len(cells)
    above = rows[: rows.index(regular[0])]
    titles = min(sum(len(row.cells) < width for row in above), 10, count - 1)
    share = count / max(3, len(rows) - 0.99 * titles)
    if syntax.separator == SPACES:  # any prose splits at spaces, so they must do better to win
        return 2 * share + 2 * clean - 1 - 0.5 / len(rows) if clean > 0.5 else 0.01
    return 2 * share + clean
