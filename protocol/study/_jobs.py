"""One search and final fit: a case on one outer fold, with its own labels or shuffled ones."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.core._metrics import METRICS
from protocol.sealing import Folds, digest, random_stream, take
from protocol.search import Fit, MetricScorer, Rows, Search
from protocol.study._cases import Case, Data
from protocol.study._predictions import positive_index
from protocol.study._settings import Settings
from protocol.study._trials import Stored

Index = NDArray[np.intp]

RERUN_DATASETS = 3
RERUN_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Ground:
    """The rows, labels and folds that a search runs on, which all models share."""

    key: str
    rows: Rows
    y: NDArray[Any]
    groups: NDArray[Any] | None
    folds: Folds
    pairs: list[tuple[Index, Index]]
    outer_fold: int | None = None
    shuffle: int | None = None


@dataclass(frozen=True, eq=False)
class Job:
    case: Case
    ground: Ground

    @property
    def key(self) -> str:
        case = self.case
        scoring = [case.settings.metric[0], case.data.positive]
        return digest([self.ground.key, case.name, case.definition, case.loaded, scoring])[:32]

    def search(self, params: list[str], seeds: list[int], place: int) -> Stored:
        case, ground, metric = self.case, self.ground, self.case.settings.metric[0]
        assert case.model is not None
        scorer = MetricScorer(metric, case.data.sealed.classes, case.data.positive)
        found = [case.candidates[text] for text in params]
        search = Search(ground.rows, ground.y, ground.pairs, case.model, found, seeds, scorer)
        about = {
            "dataset": case.dataset,
            "model": case.name,
            "definition": digest([case.definition, metric])[:32],
            "baseline": case.model.baseline,
            "outer_fold": ground.outer_fold,
            "folds": len(ground.pairs),
            "sign": metric_sign(metric),
            "place": place,
        }
        return Stored(self.key, search, params, about if ground.shuffle is None else None)

    def fit(self, params: dict[str, Any], seeds: list[int], train: Index | None, new: Any) -> Fit:
        case = self.case
        assert case.model is not None
        ground = self.ground
        return Fit(ground.rows, ground.y, train, case.model, case.restore(params), seeds, new)


def metric_sign(metric: str) -> int:
    return 1 if METRICS[metric].greater_is_better else -1


def grounds(data: Data, settings: Settings) -> list[Ground]:
    """Return the one ground of a holdout design, or one for each outer fold."""
    sealed = data.sealed
    return [
        Ground(
            digest([sealed.key, part]),
            data.rows,
            sealed.labels,
            sealed.groups,
            folds,
            _scorable(folds, sealed.labels, data, settings),
            part if sealed.nested else None,
        )
        for part, folds in enumerate(sealed.folds)
    ]


def rerun_datasets(datasets: list[Data], settings: Settings) -> list[Data]:
    if settings.permutations == 0:
        return []
    by_size = sorted(datasets, key=lambda data: (data.sealed.entry["rows"], data.sealed.name))
    return by_size if settings.permute_all else by_size[:RERUN_DATASETS]


def shuffled_grounds(data: Data, settings: Settings) -> list[Ground]:
    """Return the first ground again for each rerun, with labels shuffled inside every fold."""
    ground = grounds(data, settings)[0]
    kept = rerun_rows(data, settings, len(ground.y), part=0)
    if len(kept) < len(ground.y):
        key = digest([ground.key, len(kept)])
        ground = replace(
            ground,
            key=key,
            rows=Rows(key, take(ground.rows.X, kept), ground.rows.kinds),
            y=ground.y[kept],
            groups=None if ground.groups is None else ground.groups[kept],
            folds=Folds(ground.folds.numbers[kept], ground.folds.forward),
        )
    reruns = []
    for shuffle in range(settings.permutations):
        y = shuffled(ground.y, ground.groups, ground.folds.numbers, [settings.seed, 4, shuffle])
        pairs = _scorable(ground.folds, y, data, settings)
        key = digest([ground.key, shuffle])
        reruns.append(replace(ground, key=key, y=y, pairs=pairs, shuffle=shuffle))
    return reruns


def rerun_rows(data: Data, settings: Settings, count: int, part: int) -> Index:
    """Return which of `count` development rows (part 0) or test rows (part 1) a rerun keeps."""
    share = 1 if settings.permute_all else min(1, RERUN_ROWS / data.sealed.entry["rows"])
    order = random_stream(settings.seed, 6, part).permutation(count)
    return np.sort(order[: max(1, int(share * count))])


def shuffled(
    labels: NDArray[Any], groups: NDArray[Any] | None, blocks: NDArray[Any], seed: list[int]
) -> NDArray[Any]:
    """Shuffle inside each block: whole groups if each has one label, else inside groups too."""
    draw = random_stream(*seed)
    if groups is None:
        return labels[_permutation_within(blocks, draw)]
    units = pd.factorize(groups)[0]
    first = np.unique(units, return_index=True)[1]
    if (labels[first][units] == labels).all():
        return np.asarray(labels[first][_permutation_within(blocks[first], draw)][units])
    return labels[_permutation_within(units, draw)]


def _permutation_within(blocks: NDArray[Any], draw: np.random.RandomState) -> Index:
    order = np.empty(len(blocks), np.intp)
    order[np.argsort(blocks, kind="stable")] = np.lexsort((draw.permutation(len(blocks)), blocks))
    return order


def _scorable(
    folds: Folds, y: NDArray[Any], data: Data, settings: Settings
) -> list[tuple[Index, Index]]:
    """Leave out a fold on which no model could be fitted, or even a perfect one has no score."""
    classes = data.sealed.classes
    codes, metric = np.searchsorted(classes, y), METRICS[settings.metric[0]]
    positive = positive_index(classes, data.positive)

    def usable(train: Index, valid: Index) -> bool:
        if not len(valid) or not len(train) or codes[train].min() == codes[train].max():
            return False
        present = np.unique(codes[valid])
        perfect = np.eye(len(classes))[present]
        return not np.isnan(metric.score(present, present, perfect, len(classes), positive))

    return [pair for pair in folds.pairs() if usable(*pair)]
