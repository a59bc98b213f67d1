"""The formats, and the way into each. Jinja and Matplotlib load only when they are needed."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path

from protocol.errors import InputError, suggestion
from protocol.report._content import Content
from protocol.report._document import TABLES, document
from protocol.report._view import View
from protocol.report.formats._json_csv import csv_text, json_text
from protocol.report.formats._latex import latex
from protocol.report.formats._markdown import markdown
from protocol.report.formats._text import text

FORMATS = ("text", "markdown", "latex", "html", "csv", "json")
STYLES = ("interval", "plus-minus")
_SUFFIXES = dict(zip((".txt", ".md", ".tex", ".html", ".csv", ".json"), FORMATS, strict=True))


def render(
    content: Content,
    format: str,
    *,
    table: str | None = None,
    style: str = "interval",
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
    _require("style", style, STYLES)
    if table is not None:
        _require("table", table, TABLES)
    view = View(content)
    if format == "json":
        return json_text(view, table)
    if format == "csv":
        return csv_text(view, table)
    if format == "text":
        return text(document(view, table, style, notes), width, color)
    if format == "markdown":
        return markdown(document(view, table, style, notes=True))
    if format == "latex":
        return latex(document(view, table or "scores", style, notes=True))
    from protocol.report.formats._html import page

    return page(view, document(view, table or "all", style, notes=True))


def format_for(path: str | PathLike[str]) -> str:
    """Return the format that a file's suffix names."""
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(
            f'Cannot tell a format from the name "{path}". End it in one of {", ".join(_SUFFIXES)}.'
        )
    return _SUFFIXES[suffix]


def notebook_html(content: Content) -> str:
    """Return the usual report as a piece of HTML whose styles reach nothing around it."""
    from protocol.report.formats._html import fill

    view = View(content)
    return fill("fragment.html", view, document(view, None, "interval", notes=True))


def write_figures(content: Content, folder: str | PathLike[str]) -> list[Path]:
    """Write every figure that the content allows as PDF and PNG, and return the paths."""
    from protocol.report.figures import write_all

    return write_all(View(content), Path(folder))


def _require(what: str, value: str, known: Collection[str]) -> None:
    if value not in known:
        raise InputError(f'Unknown {what} "{value}". {suggestion(value, known)}')
