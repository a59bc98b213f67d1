"""Compute a round's tables from its stored predictions, as the opening and `verify` both do."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

import pandas as pd

from protocol.analysis import Cell, Pair, analyse, replication
from protocol.core._classes import some
from protocol.core._metrics import METRICS, Metric
from protocol.core._notes import Note
from protocol.core._options import Options
from protocol.sealing import Folder, Sealed, read_table
from protocol.sealing._events import Comparison, Describe, Json, Replicate
from protocol.study.record._metrics import Scoring
from protocol.study.record._rounds import Round, RoundCell, reported_cells, rerun_id, rounds_of

FRAMES = ("scores", "comparisons", "randomization", "summary", "nulls", "ranks")


def compute_tables(
    folder: Folder, opened: Round, described: Describe | None = None, at_hand: Iterable[Metric] = ()
) -> Json:
    """Analyse a round with the family of all before it; with the metrics `described`, if given.

    A scorer of the user's that is not `at_hand` is not run: its values are those on record.
    """
    rounds, sealed = [*rounds_of(folder)[: opened.number - 1], opened], Sealed.all_in(folder)
    reported = reported_cells(rounds)
    read = cache(lambda file: read_table(folder.checked(file)))

    entries = [*(each.results for each in rounds), described]
    stored = (it.tables for it in entries if it and it.tables in folder.recorded())
    scoring = Scoring(at_hand, (folder.read_json(file).get("values", {}) for file in stored))

    def ready(options: Options) -> Options:
        return options.defining(map(scoring.ready, options.metrics))

    def cell_of(each: RoundCell) -> Cell:
        own, null = (
            read(file.file) if file and not file.error else None
            for file in map(each.round.scored.get, (each.cell.id, rerun_id(each.cell.id)))
        )
        data, auto = sealed[each.cell.dataset], each.round.frozen.plan.settings.get("permutations")
        cell = Cell(*each.names, own, each.positive, data.entry.ordered, null, data.design.name)
        return replace(cell, sequential=auto == "auto", overlap=data.design.overlap)

    latest = {each.cell.id: cell_of(each) for each in reported}
    unchanged = [(each.cell.id, each.positive) for each in reported]
    first_frozen: dict[str, int] = {}
    owners: dict[str, tuple[Round, Comparison]] = {}
    first_look: dict[str, int] = {}
    for each in rounds:
        seen = [*each.freeze.watched, *(each.results.refitted if each.results else ())]
        first_look = (
            (each.open.first_look if each.open else {}) | dict.fromkeys(seen, 0) | first_look
        )
        for member in each.frozen.family:
            first_frozen.setdefault(member.id, each.number)
            if each.results:
                owners[member.id] = each, member
    pairs = []
    for key, (owner, member) in owners.items():
        cells = {each.cell.id: each for each in owner.cells}
        sides = cells[member.model], cells[member.versus]
        current = owner.options == opened.options and all(
            (side.cell.id, side.positive) in unchanged for side in sides
        )
        model, versus = (latest[side.cell.id] if current else cell_of(side) for side in sides)
        planned = first_frozen[key] <= first_look[model.dataset]
        status = "confirmatory" if planned else "exploratory"
        pairs.append(Pair(model, versus, ready(owner.options), first_frozen[key], status, current))

    sharing = {name for each in rounds if each.open for name in each.open.sharing}
    options = ready(opened.options_of(described))
    tables = analyse(
        list(latest.values()), pairs, options, len(first_frozen), opened.freeze.methods, sharing
    )
    notes, frames = list(tables.notes), {name: getattr(tables, name) for name in FRAMES}
    for cell in latest.values():
        notes += _label_notes(cell, sealed[cell.dataset].entry.classes)
    if unscored := len(first_frozen) - len(owners):
        message = (
            f"{unscored} comparisons were frozen in an earlier round and never scored. They stay "
            "in the family."
        )
        notes.append(Note("never-scored", message))
    for origin in folder.ledger.find(Replicate):
        original = pd.DataFrame(**origin.comparisons)
        frames["replication"] = replication(original, tables.comparisons, opened.options.prior_odds)
    return {
        "family_size": tables.family_size,
        **about_metrics(options.metrics, [pair.options.tested for pair in pairs]),
        **scoring.record(),
        "notes": [vars(note) for note in notes],
        "frames": {name: frame_json(frame) for name, frame in frames.items()},
    }


def _label_notes(cell: Cell, classes: list[object]) -> Iterator[Note]:
    if (table := cell.predictions) is not None:
        strange = table["y_pred"][~table["y_pred"].isin([*classes, *table["y_true"].unique()])]
        if len(strange):
            yield Note(
                "unseen-label",
                f"{len(strange):,} of its {len(table):,} predictions are no class of the data: "
                f"{some(strange.unique().tolist())}. They count as wrong.",
                cell.dataset,
                cell.model,
            )


def about_metrics(metrics: list[Metric], earlier: Iterable[Metric] = ()) -> Json:
    """Tell a report which are losses, and which built-in one each is whose name does not say."""
    by_name = {each.name: each for each in metrics}
    by_name |= {each.name: each for each in earlier if each.name not in by_name}
    kinds = {name: it.kind for name, it in by_name.items() if it != METRICS.get(name)}
    losses = [name for name, it in by_name.items() if not it.greater_is_better]
    return {"lower_is_better": losses} | ({"metric_kinds": kinds} if kinds else {})


def frame_json(frame: pd.DataFrame) -> Json:
    """Return the arguments from which `pandas.DataFrame` makes the table again."""
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return {"columns": list(frame.columns), "data": [list(map(_plain, row)) for row in rows]}


def _plain(value: object) -> object:
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float) and math.isinf(value):
        return math.copysign(1e308, value)  # JSON has no infinity
    return value
