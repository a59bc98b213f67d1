"""Before the one look is spent: the smallest difference that each comparison can detect."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from protocol.analysis import Cell, Pair, forecast
from protocol.core._notes import Note
from protocol.core._predictions import Predictions
from protocol.sealing import Folder
from protocol.sealing._events import Choice, Comparison, Digests
from protocol.search import Workers
from protocol.stats._power import fewest_disagreements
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
    wanted = {key: OutOfFold(*tuned[key]) for pair in sides for key in pair}
    tables, files = out_of_fold(folder, list(wanted.values()), workers)
    cells = {}
    for (key, each), table in zip(wanted.items(), tables, strict=True):
        if not isinstance(table, str):
            classes, threshold = each.case.data.classes, next(iter(each.choice.thresholds), None)
            labels = Predictions.of_table(table, classes).at_threshold(threshold, classes).labels
            cells[key] = Cell(*each.case.names, table.assign(y_pred=labels[0]), classes.named)
    if not (sides := [pair for pair in sides if set(pair) <= set(cells)]):
        return None, files
    settings = tuned[sides[0][0]][0].data.settings
    entries = [case.data.sealed.entry for case, _ in tuned.values()]
    pairs = [Pair(cells[model], cells[versus], settings) for model, versus in sides]
    rows = {entry.dataset: entry.test_rows for entry in entries}
    groups = {entry.dataset: entry.test_groups for entry in entries if entry.test_groups}
    return forecast(pairs, settings, rows, family_size, groups, settings.outer_folds), files


def power_notes(power: pd.DataFrame | None, metric: str) -> Iterator[Note]:
    for dataset, rows in () if power is None else power.groupby("dataset", sort=False):
        # Two accuracies cannot differ by more than the models disagree.
        reach = rows["disagreement"] if metric == "accuracy" else float("inf")
        if blind := int((~(rows["detectable"] <= reach)).sum()):
            yield Note(
                "low-power",
                f"At freezing, {blind} of {len(rows)} comparisons were forecast to have too few "
                "disagreeing test rows for a verdict.",
                str(dataset),
            )


def power_floor(data: Data, family_size: int) -> str:
    """Say what is known of the power for models that were fitted elsewhere, and have no folds."""
    fewest = fewest_disagreements(data.settings.alpha / family_size, data.settings.alternative)
    rows = data.sealed.entry.test_rows
    return (
        f"A verdict needs at least {fewest} of the {rows} test rows won by one model, so no "
        f"difference in accuracy under {fewest / rows:.3f} can show."
    )
