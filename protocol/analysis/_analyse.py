"""From predictions to all tables."""

from collections.abc import Collection, Sequence

from protocol._version import METHODS
from protocol.analysis._best import best_measures
from protocol.analysis._contrast import contrast
from protocol.analysis._family import family_notes, judge
from protocol.analysis._fits import Fits
from protocol.analysis._inputs import Cell, Pair
from protocol.analysis._measure import Measure
from protocol.analysis._methods import CURRENT, Methods
from protocol.analysis._randomization import bias_columns, bias_notes, chance_row, null_rows
from protocol.analysis._scores import design_notes, measure_notes, score_row
from protocol.analysis._summary import summarise
from protocol.analysis._tables import Row, Tables
from protocol.core._metrics import Metric
from protocol.core._notes import Note
from protocol.core._options import Options


class Measures:
    """The measures of one dataset's cells, each worked out once."""

    def __init__(self, methods: Methods = CURRENT) -> None:
        self._methods = methods
        self._fits: dict[Cell, Fits] = {}
        self._metrics: dict[Metric, Metric] = {}
        self._measures: dict[tuple[Cell, Metric], Measure] = {}

    def of(self, cell: Cell, metric: Metric) -> Measure | None:
        """Return the measure, or None for a cell that failed."""
        if cell.predictions is None or cell.predictions.empty:
            return None
        if cell not in self._fits:
            self._fits[cell] = Fits.of(cell, cell.predictions)
        # The models share what a scorer gave for the same labels, such as a perfect model's.
        measure = Measure.of(self._fits[cell], self._metrics.get(metric, metric), self._methods)
        self._metrics[metric] = measure.metric
        return self._measures.setdefault((cell, metric), measure)


def analyse(
    cells: Sequence[Cell],
    pairs: Sequence[Pair],
    options: Options,
    family_size: int | None = None,
    methods: int = METHODS,
    sharing: Collection[str] = (),
) -> Tables:
    """Score the cells and compare the pairs, in a family of at least all of them.

    `methods` numbers the methods that a study was frozen with, and `sharing` names the datasets
    that share rows with another.
    """
    scores: dict[Cell, list[Row]] = {}
    compared: dict[int, Row] = {}
    randomization: list[Row] = []
    nulls: list[Row] = []
    notes: list[Note] = []
    corrected = Methods.numbered(methods)
    for own_cells, own_pairs in _by_dataset(cells, pairs):
        measures = Measures(corrected)
        scored: dict[str, Measure] = {}
        for cell in own_cells:
            each = {metric.name: measures.of(cell, metric) for metric in options.metrics}
            scores[cell] = [score_row(cell, name, each[name], options.alpha) for name in each]
            for measure in filter(None, each.values()):
                notes += measure_notes(measure)
            if (tested := each[options.tested.name]) and not tested.undefined:
                scored[cell.model] = tested
                reruns = null_rows(cell, tested.metric)
                randomization.append(
                    chance_row(tested) | bias_columns(tested, reruns, options.alpha)
                )
                nulls += reruns
                notes += [*design_notes(tested), *bias_notes(tested, randomization[-1])]
        compared |= {index: _compare(pairs[index], measures) for index in own_pairs}
        best = best_measures(scored, options)
        folded = any(measure.fits.folds is not None for measure in scored.values())
        for cell in own_cells:
            design = "splits" if folded and cell.design == "holdout" else cell.design
            for row in scores[cell]:
                row |= {
                    "among_best": None if best is None else cell.model in best,
                    "design": design,
                }

    score_rows = [row for cell in cells for row in scores[cell]]
    comparisons = [compared[index] for index in range(len(pairs))]
    family_size = max(family_size or 0, len(pairs))
    judge(comparisons, [pair.options for pair in pairs], family_size)
    current = [row for row in comparisons if row["current"]]
    summary, ranks, summary_notes = summarise(score_rows, current, options, 0, corrected, sharing)
    return Tables.of(
        [*notes, *family_notes(comparisons, options, family_size), *summary_notes],
        family_size,
        scores=score_rows,
        comparisons=comparisons,
        randomization=randomization,
        summary=summary,
        nulls=nulls,
        ranks=ranks,
    )


def _by_dataset(cells: Sequence[Cell], pairs: Sequence[Pair]) -> list[tuple[list[Cell], list[int]]]:
    """Split the work, so that the arrays of only one dataset are held at a time."""
    work: dict[str, tuple[list[Cell], list[int]]] = {}
    for cell in cells:
        work.setdefault(cell.dataset, ([], []))[0].append(cell)
    for index, pair in enumerate(pairs):
        work.setdefault(pair.model.dataset, ([], []))[1].append(index)
    return list(work.values())


def _compare(pair: Pair, measures: Measures) -> Row:
    metric = pair.options.tested
    row = contrast(measures.of(pair.model, metric), measures.of(pair.versus, metric), pair.options)
    return row | {
        "dataset": pair.model.dataset,
        "model": pair.model.model,
        "versus": pair.versus.model,
        "metric": metric.name,
        "round": pair.round,
        "status": pair.status,
        "current": pair.current,
    }
