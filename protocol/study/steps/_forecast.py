"""Before the one look is spent: the smallest difference that each comparison can detect."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from protocol.analysis import Cell, Outlook, Pair, fewest_for_verdict, forecast
from protocol.core._metrics import Metric
from protocol.core._notes import Note
from protocol.core._predictions import Predictions
from protocol.sealing import Folder
from protocol.sealing._events import Choice, Comparison, Digests
from protocol.search import Workers, uses_seed
from protocol.study.plan._cases import Case
from protocol.study.plan._outer_splits import Data
from protocol.study.steps._thresholds import OutOfFold, out_of_fold


def forecast_power(
    folder: Folder,
    tuned: Mapping[str, tuple[Case, Choice]],
    members: Sequence[Comparison],
    family_size: int,
    workers: Workers,
) -> tuple[pd.DataFrame | None, Digests]:
    """Return the forecast for the pairs of `tuned` cells, by id, and the files it rests on."""
    usable = {key for key, (case, it) in tuned.items() if case.entrant.searched and not it.error}
    sides = [(each.model, each.versus) for each in members if {each.model, each.versus} <= usable]
    wanted = {key: _seeds(*tuned[key]) for pair in sides for key in pair}
    flat = [each for own in wanted.values() for each in own]
    tables, files = out_of_fold(folder, flat, workers)
    found, cells = dict(zip(flat, tables, strict=True)), {}
    for key, own in wanted.items():
        if seeds := [table for each in own if not isinstance(table := found[each], str)]:
            cells[key] = _cell(*tuned[key], seeds)
    if not (sides := [pair for pair in sides if set(pair) <= set(cells)]):
        return None, files
    settings = tuned[sides[0][0]][0].data.settings
    pairs = [Pair(cells[model], cells[versus], settings) for model, versus in sides]
    seeds_of: dict[Data, int] = {}
    for case, choice in map(tuned.__getitem__, cells):
        seeds_of[case.data] = max(seeds_of.get(case.data, 1), len(choice.seeds[0]))
    outlooks = {data.name: _outlook(data, count) for data, count in seeds_of.items()}
    return forecast(pairs, settings, outlooks, family_size), files


def _seeds(case: Case, choice: Choice) -> list[OutOfFold]:
    """Ask for a random model's first two seeds: they show how much more seeds will average out."""
    assert case.model
    is_random = uses_seed(case.model, case.restore(choice.params[0]), len(case.data.sealed.dev))
    seeds = choice.seeds[0][: 1 + is_random]
    return [OutOfFold(case, choice.with_(seeds=[[seed]])) for seed in seeds]


def _cell(case: Case, choice: Choice, tables: list[pd.DataFrame]) -> Cell:
    classes, threshold = case.data.classes, next(iter(choice.thresholds), None)
    seeds = []
    for seed, table in enumerate(tables):
        labels = Predictions.of_table(table, classes).at_threshold(threshold, classes).labels
        seeds.append(table.assign(y_pred=labels[0], seed=seed))
    return Cell(*case.names, pd.concat(seeds), classes.named, case.data.sealed.entry.ordered)


def _outlook(data: Data, seeds: int) -> Outlook:
    entry, design, folds = data.sealed.entry, data.sealed.design, len(data.splits)
    repeats = len({design.marks(part).get("repeat") for part in range(folds)} - {None}) or None
    return Outlook(
        entry.test_rows, entry.test_groups, design.blocks, folds, repeats, design.overlap, seeds
    )


def power_notes(power: pd.DataFrame | None, metric: Metric) -> Iterator[Note]:
    for dataset, rows in () if power is None else power.groupby("dataset", sort=False):
        # Two accuracies cannot differ by more than the models disagree.
        reach = rows["disagreement"] if metric.counts_hits else float("inf")
        if blind := int((~(rows["detectable"] <= reach)).sum()):
            yield Note(
                "low-power",
                f"At freezing, {blind} of {len(rows)} comparisons were forecast to have too few "
                "disagreeing test rows for a verdict.",
                str(dataset),
            )


def power_floor(data: Data, family_size: int) -> str:
    """Say what is known of the power for models that were fitted elsewhere, and have no folds."""
    fewest = fewest_for_verdict(data.settings, family_size)
    rows = data.sealed.entry.test_rows
    return (
        f"A verdict needs at least {fewest} of the {rows} test rows won by one model, so no "
        f"difference in accuracy under {fewest / rows:.3f} can show."
    )
