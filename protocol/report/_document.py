"""Choose what a report holds; the readable formats then only lay it out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from protocol.report._view import View
from protocol.report.prose import _wording as wording
from protocol.report.prose._finding import finding
from protocol.report.prose._methods import methods
from protocol.report.prose._notes import NoteGroup, note_groups
from protocol.report.tables import _pair_tables as pairs
from protocol.report.tables import _score_tables as singles
from protocol.report.tables._table import Table

_BUILDERS: dict[str, Callable[[View, str], list[Table]]] = {
    "scores": singles.scores,
    "comparisons": lambda view, _: [*pairs.comparisons(view), pairs.evidence(view)],
    "summary": lambda view, _: [pairs.summary(view), pairs.pooled(view)],
    "ablation": lambda view, _: [pairs.ablation(view)],
    "replication": lambda view, _: [pairs.replication(view)],
    "seeds": lambda view, _: [singles.seeds(view)],
    "randomization": lambda view, _: [singles.chance(view), singles.reruns(view)],
    "parameters": lambda view, _: [singles.effort(view), singles.parameters(view)],
    "datasets": lambda view, _: [singles.datasets(view)],
}
TABLES = (*_BUILDERS, "methods", "all")

# The usual report leaves these to `all` and to their own names.
_DETAILS = ("evidence", "parameters", "datasets")


@dataclass(frozen=True)
class Document:
    """The parts of a report, in reading order. `absent` says that a chosen table has no rows."""

    status: str
    finding: Sequence[str] = ()
    tables: Sequence[Table] = ()
    methods: str = ""
    notes: Sequence[NoteGroup] = ()
    absent: str = ""


def document(view: View, table: str | None, style: str, notes: bool) -> Document:
    """Return one table, `all` there is, or for None the usual report."""
    status = wording.status(view)
    if table == "methods":
        return Document(status, methods=methods(view))
    if table in _BUILDERS:
        tables = [each for each in _BUILDERS[table](view, style) if each.rows]
        absent = "" if tables else f'These results have nothing for the table "{table}".'
        return Document(status, tables=tables, absent=absent)
    stepwise = not isinstance(view.settings.get("compare", ""), str)
    tables = [
        each
        for name, build in _BUILDERS.items()
        if name != "ablation" or stepwise
        for each in build(view, style)
        if each.rows and (table == "all" or each.name not in _DETAILS)
    ]
    return Document(
        status,
        finding(view),
        tables,
        methods(view) if table == "all" else "",
        note_groups(view.notes) if notes else (),
    )
