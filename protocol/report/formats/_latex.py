"""The report as LaTeX to `\\input`. It needs only booktabs."""

from collections.abc import Iterator

from protocol.report._document import Document
from protocol.report.formats._latex_escape import FALLBACK, latex_safe
from protocol.report.formats._latex_table import (
    ARTICLE,
    COLUMN,
    MARKS,
    NARROW_PAGE,
    PAGE,
    Frame,
    pages,
)
from protocol.report.prose._wording import sentences
from protocol.report.tables._table import Table

# LaTeX holds few floats that it has not placed yet.
_FLOATS_IN_WAITING = 12


def latex(document: Document, width: str | None) -> str:
    blocks = [_paragraph(sentences(*document.finding))]
    if document.absent:
        blocks.append(_paragraph(sentences(document.absent, document.status)))
    if width != "page":
        blocks.append(_tables(document, COLUMN if width else ARTICLE))
    elif (wide := _tables(document, PAGE)) == (narrow := _tables(document, NARROW_PAGE)):
        blocks.append(wide)
    else:  # the page of a paper in one column is narrower
        blocks += [rf"\ifdim\textwidth>{PAGE.width - 1}pt\relax", wide, r"\else", narrow, r"\fi"]
    blocks.append(_paragraph(document.methods))
    if document.notes:
        items = [
            rf"\item[--] {latex_safe(' '.join(message.split()))}"
            for group in document.notes
            for message in group.brief
        ]
        blocks.append("\n".join([r"\begin{itemize}\sloppy", *items, r"\end{itemize}"]))
    body = "\n\n".join(filter(None, blocks))
    head = [r"% Needs \usepackage{booktabs}.", *([FALLBACK] if r"\unicodetext" in body else [])]
    return "\n".join([*head, body, ""])


def _paragraph(text: str) -> str:
    return text and rf"{{\sloppy {latex_safe(text)}\par}}"


def _tables(document: Document, frame: Frame) -> str:
    floats = [each for table in document.tables for each in _floats(table, document.status, frame)]
    return "\n\n".join(
        each + "\n\n\\clearpage" * (number % _FLOATS_IN_WAITING == 0)
        for number, each in enumerate(floats, 1)
    )


def _floats(table: Table, status: str, frame: Frame) -> Iterator[str]:
    """Yield floats that each fit a page; those after the first keep the table's number."""
    title = latex_safe(table.title)
    legend = "; ".join(f"{MARKS[mark]}~{latex_safe(text)}" for mark, text in table.legend.items())
    words = sentences(table.bold, table.caption, "" if table.states_status else status)
    caption = sentences(f"{title}.", legend and f"{legend}.", latex_safe(words))
    plain = sentences(table.title, *table.legend.values(), words)
    setup = rf"\smallskip\centering{frame.type}\frenchspacing"
    begin, end = rf"\begin{{{frame.environment}}}", rf"\end{{{frame.environment}}}"
    for number, page in enumerate(pages(table, frame, plain, f"{table.title} (continued)")):
        head = [rf"\caption[{{{title}}}]{{{caption}}}", rf"\label{{tab:{table.name}}}"]
        if number:
            head = [r"\addtocounter{table}{-1}", rf"\caption[]{{{title} (continued).}}"]
        body = "\n\\par\\medskip\n".join(page)
        yield "\n".join([rf"{begin}[htbp]\sloppy", *head, setup, body, end])
