"""The formats, and the way into each. Jinja and Matplotlib load only when they are needed."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from protocol.errors import InputError, suggestion
from protocol.report._content import Content
from protocol.report._document import TABLES, document, first_screen
from protocol.report._presentation import Presentation
from protocol.report._view import View
from protocol.report.formats._json_csv import csv_text, json_text
from protocol.report.formats._latex import latex
from protocol.report.formats._markdown import markdown
from protocol.report.formats._text import screen_text, text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("text", "markdown", "latex", "html", "csv", "json")
_SUFFIXES = dict(zip((".txt", ".md", ".tex", ".html", ".csv", ".json"), FORMATS, strict=True))
_PLAIN = Presentation()


def render(
    content: Content,
    format: str,
    *,
    table: str | None = None,
    asked: Presentation = _PLAIN,
    width: int | None = None,
    color: bool = False,
    notes: bool = True,
) -> str:
    """Return a report that ends in a line break.

    Without `table`, LaTeX and CSV give the scores, HTML and JSON give everything, and text and
    Markdown give the usual report. `width` and `color` apply to text; `notes=False` leaves the
    notes out of text.
    """
    _require("format", format, FORMATS)
    if table is not None:
        _require("table", table, TABLES)
    view = asked.view(content)
    if format == "json":
        return json_text(view, table)
    if format == "csv":
        return csv_text(view, table)
    if format == "text":
        return text(document(view, table, asked, notes), width, color)
    if format == "markdown":
        return markdown(document(view, table, asked, notes=True))
    if format == "latex":
        return latex(document(view, table or "scores", asked, notes=True), asked.width)
    from protocol.report.formats._html import page

    return page(view, document(view, table or "all", asked, notes=True))


def screen(
    content: Content,
    rest: str,
    *,
    width: int | None = None,
    color: bool = False,
    comparisons: bool = False,
) -> tuple[str, str]:
    """Return the first screen as text: its results, and its notes with the way to the `rest`."""
    return screen_text(first_screen(View(content), rest, comparisons), width, color)


def format_for(path: str | PathLike[str]) -> str:
    """Return the format that a file's suffix names."""
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(
            f'Cannot tell a format from the name "{path}". End it in one of {", ".join(_SUFFIXES)}.'
        )
    return _SUFFIXES[suffix]


def notebook_html(content: Content, rest: str = "") -> str:
    """Return the first screen as a piece of HTML whose styles reach nothing around it."""
    from protocol.report.formats._html import fragment

    view = View(content)
    return fragment(view, first_screen(view, rest))


def figure(content: Content, name: str) -> "Figure":
    """Return one figure by the stem of its file."""
    from protocol.report.figures import one

    return one(View(content), name)


def write_figures(
    content: Content, folder: str | PathLike[str], asked: Presentation = _PLAIN
) -> list[Path]:
    """Write every figure that the content allows as PDF and PNG, and return the paths."""
    from protocol.report.figures import write_all

    return write_all(asked.view(content).whole, Path(folder))


def _require(what: str, value: str, known: Collection[str]) -> None:
    if value not in known:
        raise InputError(f'Unknown {what} "{value}". {suggestion(value, known)}')
