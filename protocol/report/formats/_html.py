"""The report as one HTML file that loads nothing, and as a piece of a notebook."""

from base64 import b64encode
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from protocol.report._document import Document
from protocol.report._escape import one_line
from protocol.report._view import View
from protocol.report.formats._markdown import MARKS
from protocol.report.tables._layout import panels
from protocol.report.tables._table import Table

_MOST_COLUMNS = 9


def page(view: View, document: Document) -> str:
    """Return a whole page; a report that opens with the finding gets the figures too."""
    figures = _figures(view.whole, None) if document.finding else []
    return _fill("page.html", view, document, figures=figures)


def fragment(view: View, document: Document) -> str:
    """Return a piece for a notebook, with the figure of differences."""
    return _fill("fragment.html", view, document, figures=_figures(view, "differences"))


def _figures(view: View, only: str | None) -> list[tuple[object, list[str]]]:
    from protocol.report.figures import as_svg

    return [(chart, [b64encode(it).decode() for it in svgs]) for chart, svgs in as_svg(view, only)]


def _panels(table: Table) -> list[Table]:
    """Split a matrix of many models, so that no model hides beyond the edge of the page."""
    if not table.matrix:
        return [table]
    parts = panels([1] * len(table.columns), table.keys, _MOST_COLUMNS)
    return [table.select(part) for part in parts]


def _fill(template: str, view: View, document: Document, **more: Any) -> str:
    environment = Environment(
        loader=PackageLoader("protocol.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else one_line(value),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(marks=MARKS, panels=_panels)
    return environment.get_template(template).render(
        document=document, status=view.content.status, about=view.about, **more
    )
