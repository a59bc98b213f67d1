"""The report as Markdown, with GitHub's tables."""

from protocol.report._document import Document
from protocol.report._escape import markdown_safe
from protocol.report.prose._wording import sentences
from protocol.report.tables._table import Cell, Column, Table

MARKS = {"better": "▲", "worse": "▼", "equivalent": "≈"}


def markdown(document: Document) -> str:
    blocks = []
    if document.finding:
        headline, *details = map(markdown_safe, document.finding)
        blocks += [f"**{headline}**", "\n".join(f"- {line}" for line in details)]
    if document.absent:
        blocks.append(markdown_safe(sentences(document.absent, document.status)))
    for table in document.tables:
        legend = "; ".join(f"{MARKS[mark]} {meaning}" for mark, meaning in table.legend.items())
        status = "" if table.states_status else document.status
        caption = sentences(legend and f"{legend}.", table.bold, table.caption, status)
        blocks += [f"### {markdown_safe(table.title)}", _table(table), markdown_safe(caption)]
    if document.methods:
        blocks += ["### Methods", markdown_safe(document.methods)]
    if document.notes:
        items = [
            "- " + markdown_safe(" ".join([f"{group.code}:", *message.split()]))
            for group in document.notes
            for message in group.brief
        ]
        blocks += ["### Notes", "\n".join(items)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(table: Table) -> str:
    rows = [[markdown_safe(column.title) for column in table.columns]]
    rows += [list(map(_cell, table.columns, row)) for row in table.rows]
    widths = [max(4, *map(len, texts)) for texts in zip(*rows, strict=True)]
    right = [column.kind == "number" for column in table.columns]
    rows.insert(
        1, [":".rjust(w, "-") if r else "-" * w for w, r in zip(widths, right, strict=True)]
    )
    padded = (
        [t.rjust(w) if r else t.ljust(w) for t, w, r in zip(row, widths, right, strict=True)]
        for row in rows
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)


def _cell(column: Column, cell: Cell) -> str:
    if column.kind != "number":
        return markdown_safe(cell.text)
    text = f"**{cell.text}**" if cell.bold else cell.text
    footnote = cell.footnote and f"({cell.footnote})"
    return sentences(text, cell.interval, cell.marked(MARKS), footnote)
