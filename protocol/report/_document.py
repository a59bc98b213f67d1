"""Choose what a report holds; the readable formats then only lay it out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from protocol.report._presentation import Presentation
from protocol.report._view import View
from protocol.report.prose import _wording as wording
from protocol.report.prose._finding import finding
from protocol.report.prose._methods import methods
from protocol.report.prose._notes import NoteGroup, calls_for_action, note_groups
from protocol.report.tables import _pair_tables as pairs
from protocol.report.tables import _score_tables as singles
from protocol.report.tables._table import Table

_BUILDERS: dict[str, Callable[[View, Presentation], list[Table]]] = {
    "scores": lambda view, asked: singles.scores(view, asked.style, asked.ranks),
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
_FEW_COMPARISONS = 4


@dataclass(frozen=True)
class Document:
    """The parts of a report, in reading order.

    `absent` says that a chosen table has no rows, and `rest` where a first screen goes on.
    """

    status: str
    finding: Sequence[str] = ()
    tables: Sequence[Table] = ()
    methods: str = ""
    notes: Sequence[NoteGroup] = ()
    absent: str = ""
    rest: str = ""


def document(view: View, table: str | None, asked: Presentation, notes: bool) -> Document:
    """Return one table, `all` there is, or for None the usual report.

    Only tables leave models out. The finding, the methods and the notes are the whole study's.
    """
    status = wording.status(view)
    if table == "methods":
        return Document(status, methods=methods(view.whole))
    if table in _BUILDERS:
        tables = _captioned([each for each in _BUILDERS[table](view, asked) if each.rows], asked)
        absent = "" if tables else f'These results have nothing for the table "{table}".'
        return Document(status, tables=_told(tables, view), absent=absent)
    stepwise = not isinstance(view.settings.get("compare", ""), str)
    tables = [
        each
        for name, build in _BUILDERS.items()
        if name != "ablation" or stepwise
        for each in build(view, asked)
        if each.rows and (table == "all" or each.name not in _DETAILS)
    ]
    return Document(
        status,
        finding(view.whole),
        _told(_captioned(tables, asked), view),
        methods(view.whole) if table == "all" else "",
        note_groups(view.notes) if notes else (),
    )


def first_screen(view: View, rest: str, comparisons: bool = False) -> Document:
    """Return the finding, the scores and what calls for action; with few comparisons, those too."""
    scores, further = singles.scores(view, "interval", ranks=False)
    tables = [scores.briefly(), *[further] * (len(view.datasets) == 1), pairs.replication(view)]
    if comparisons or len(view.family) <= _FEW_COMPARISONS and not view.replication:
        tables += pairs.comparisons(view)
    notes = calls_for_action(view.notes)
    tables = [each for each in tables if each.rows]
    return Document(wording.status(view), finding(view), tables, notes=notes, rest=rest)


def _captioned(tables: list[Table], asked: Presentation) -> list[Table]:
    """Open the first table's caption with the user's words. What its cells mean still follows."""
    if not (tables and (words := (asked.caption or "").strip())):
        return tables
    first, stop = tables[0].briefly(), "" if words.endswith((".", "?", "!", ":")) else "."
    return [replace(first, title=f"{words}{stop} {first.title}"), *tables[1:]]


def _told(tables: list[Table], view: View) -> list[Table]:
    return [
        replace(each, caption=wording.sentences(wording.selection(view), each.caption))
        if each.name != "datasets"
        else each
        for each in tables
    ]
