"""The report as LaTeX to `\\input`. It needs only booktabs."""

from collections.abc import Iterator

from protocol.report._document import Document
from protocol.report.formats._latex_escape import FALLBACK, latex_safe
from protocol.report.formats._latex_table import MARKS, SETUP, caption_lines, pages
from protocol.report.prose._wording import sentences
from protocol.report.tables._table import Table

# LaTeX holds few floats that it has not placed yet.
_FLOATS_IN_WAITING = 12


def latex(document: Document) -> str:
    blocks = [_paragraph(sentences(*document.finding))]
    if document.absent:
        blocks.append(_paragraph(sentences(document.absent, document.status)))
    floats = [each for table in document.tables for each in _floats(table, document.status)]
    for number, each in enumerate(floats, 1):
        blocks += [each, r"\clearpage" if number % _FLOATS_IN_WAITING == 0 else ""]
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


def _floats(table: Table, status: str) -> Iterator[str]:
    """Yield floats that each fit a page; those after the first keep the table's number."""
    title = latex_safe(table.title)
    legend = "; ".join(f"{MARKS[mark]}~{latex_safe(text)}" for mark, text in table.legend.items())
    words = sentences(table.bold, table.caption, "" if table.states_status else status)
    caption = sentences(f"{title}.", legend and f"{legend}.", latex_safe(words))
    first = caption_lines(sentences(table.title, *table.legend.values(), words))
    for number, page in enumerate(pages(table, first, caption_lines(f"{table.title} (continued)"))):
        head = [rf"\caption[{{{title}}}]{{{caption}}}", rf"\label{{tab:{table.name}}}"]
        if number:
            head = [r"\addtocounter{table}{-1}", rf"\caption[]{{{title} (continued).}}"]
        body = "\n\\par\\medskip\n".join(page)
        yield "\n".join([r"\begin{table}[htbp]\sloppy", *head, SETUP, body, r"\end{table}"])
