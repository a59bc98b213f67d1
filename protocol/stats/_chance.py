"""What predictions score when the labels are shuffled against them, and whether they beat it."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from protocol.core._metrics import (
    SMALLEST_PROBABILITY,
    Codes,
    Counts,
    Flags,
    Floats,
    Metric,
    counts_by_level,
    divide,
    ranked_classes,
)
from protocol.errors import InputError
from protocol.stats import _checks as check
from protocol.stats._rescoring import shuffled_mean
from protocol.stats._results import TestResult

PERMUTATIONS = 999
_CHUNK = 2**21  # shuffled labels held at once
_LARGE_BLOCK = 1000


def chance_test(confusion: ArrayLike, permutations: int = 9999, seed: int = 0) -> TestResult:
    """Test whether more independent rows are right than shuffled labels would give.

    `confusion` is true x predicted. Two classes get the exact (hypergeometric) p-value, and more
    get `permutations` random tables with the same margins. The statistic is the accuracy.

    Examples
    --------
    >>> from protocol import stats
    >>> round(stats.chance_test([[8, 2], [1, 9]]).pvalue, 4)
    0.0027
    """
    table = check.counts("confusion", confusion, 1, 1).astype(np.int64)
    if table.shape[0] != table.shape[1] or not table.any():
        raise InputError("confusion must be square, true x predicted, and count at least one row.")
    permutations = check.count("permutations", permutations, low=1)
    rng = np.random.default_rng(check.count("seed", seed))
    true, said, right = table.sum(axis=1), table.sum(axis=0), table.trace()
    if len(table) == 2:
        pvalue = two_class_p(table[1, 1], true[1], said[1], table.sum())
    elif min(np.count_nonzero(true), np.count_nonzero(said)) == 1:
        pvalue = 1.0
    else:
        tables = stats.random_table(true[true > 0], said[said > 0], seed=rng)
        diagonal = np.eye(len(table), dtype=bool)[true > 0][:, said > 0]
        reached = sum(
            (tables.rvs(size, method="patefield")[:, diagonal].sum(axis=1) >= right).sum()
            for size in _batches(permutations, table.size)
        )
        pvalue = (1 + reached) / (1 + permutations)
    return TestResult(right / table.sum(), pvalue)


def two_class_p(hits: int, positives: int, called: int, n: int, inflation: float = 1.0) -> float:
    """Return the chance of so many hits or more, with the variance multiplied by `inflation`."""
    mean = int(positives) * int(called) / n
    hits = math.ceil(mean + (hits - mean) / math.sqrt(inflation) - 1e-6)
    return TestResult(hits, stats.hypergeom.sf(hits - 1, n, positives, called)).pvalue


class _Shuffled(NamedTuple):
    """A sum whose mean over shuffles is zero, its variance, and a way to draw it."""

    observed: float
    variance: float
    draw: Callable[[np.random.Generator], Floats]


def permutation_p(gains: Floats, y: Codes, blocks: Codes, inflation: float = 1.0) -> float:
    """Test the sum of `gains[unit, y[unit]]` against labels shuffled within each block."""
    return _tail([_within(gains, y, blocks)], float(np.abs(gains).max()), inflation)


def two_level_p(gains: Floats, y: Codes, groups: Codes, inflation: float = 1.0) -> float:
    """Test that sum against shuffles of the groups' label shares, and of the labels within them."""
    levels = [_between(gains, y, groups), _within(gains, y, groups)]
    return _tail(levels, float(np.abs(gains).max()), inflation)


def _between(gains: Floats, y: Codes, groups: Codes) -> _Shuffled:
    shares = _shares(y, gains.shape[1], groups)[np.unique(groups, return_index=True)[1]]
    sums = np.column_stack([np.bincount(groups, column) for column in gains.T])
    shares, sums = shares - shares.mean(axis=0), sums - sums.mean(axis=0)
    variance = ((shares.T @ shares) * (sums.T @ sums)).sum() / max(len(sums) - 1, 1)

    def shuffled_sums(rng: np.random.Generator) -> Floats:
        return np.array([np.vdot(rng.permutation(shares), sums) for _ in range(PERMUTATIONS)])

    return _Shuffled(np.vdot(shares, sums), max(variance, 0.0), shuffled_sums)


def _within(gains: Floats, y: Codes, blocks: Codes) -> _Shuffled:
    sizes = np.bincount(blocks)
    shares = _shares(y, gains.shape[1], blocks)
    block_means = np.column_stack([np.bincount(blocks, column) / sizes for column in gains.T])
    centred = gains - block_means[blocks]
    centred -= (centred * shares).sum(axis=1, keepdims=True)
    # Hoeffding's variance of a permutation statistic, whose mean is now zero.
    variance = (centred**2 * shares).sum(axis=1) @ divide(sizes, sizes - 1, 0)[blocks]

    def shuffled_sums(rng: np.random.Generator) -> Floats:
        order = np.argsort(blocks, kind="stable")
        sums = np.zeros(PERMUTATIONS)
        for size in np.unique(sizes[sizes > 1]):
            units = order[sizes[blocks[order]] == size].reshape(-1, size)
            if size > _LARGE_BLOCK:
                sums += sum(_placed_sums(centred[block], y[block], rng) for block in units)
            else:
                sums += np.concatenate(
                    [
                        centred.take(units * gains.shape[1] + labels).sum(axis=(1, 2))
                        for labels in _shuffles(y[units], rng)
                    ]
                )
        return sums

    return _Shuffled(centred[np.arange(len(y)), y].sum(), variance, shuffled_sums)


def matching_p(y: Codes, predicted: Codes, weights: Floats, inflation: float = 1.0) -> float:
    """Test the weighted count of right rows, without `permutation_p`'s table of rows x classes."""
    n, gain = len(y), weights[predicted]
    true, said = (np.bincount(labels, minlength=len(weights)) / n for labels in (y, predicted))
    mean = (weights * true * said).sum()
    spread = (weights**2 * true * said * (1 - true - said)).sum() + mean**2
    variance = max(spread, 0.0) * n**2 / (n - 1) if max(true.max(), said.max()) < 1 else 0.0

    def shuffled_sums(rng: np.random.Generator) -> Floats:
        return np.concatenate([(each == predicted) @ gain - n * mean for each in _shuffles(y, rng)])

    observed = (y == predicted) @ gain - n * mean
    return _tail([_Shuffled(observed, variance, shuffled_sums)], float(weights.max()), inflation)


def _tail(parts: list[_Shuffled], size: float, inflation: float) -> float:
    """Return the Monte Carlo p of the total of independent sums, whose terms have about `size`."""
    observed = sum(part.observed for part in parts) / math.sqrt(inflation)
    variance, noise = sum(part.variance for part in parts), 1e-9 * size
    if math.sqrt(variance) <= noise:
        return 1.0
    # Cantelli's inequality can show that the exact p is below what the shuffles could report.
    if observed > 0 and variance / (variance + observed**2) <= 1 / (1 + PERMUTATIONS):
        return 1 / (1 + PERMUTATIONS)
    rng = np.random.default_rng(0)
    reached = np.count_nonzero(sum(part.draw(rng) for part in parts) >= observed - noise)
    return (1 + int(reached)) / (1 + PERMUTATIONS)


def _shuffles(labels: Codes, rng: np.random.Generator) -> Iterator[Codes]:
    """Yield batches of copies of the labels, each shuffled along its last axis."""
    for batch in _batches(PERMUTATIONS, labels.size):
        yield rng.permuted(np.broadcast_to(labels, (batch, *labels.shape)), axis=-1)


def _placed_sums(gains: Floats, y: Codes, rng: np.random.Generator) -> Floats:
    """Shuffle by placing only the labels that are not the commonest, which may be very few."""
    commonest = np.bincount(y).argmax()
    others, extra = y[y != commonest], gains - gains[:, [commonest]]
    places = (rng.choice(len(y), len(others), replace=False) for _ in range(PERMUTATIONS))
    base = gains[:, commonest].sum()
    return np.array([base + extra[rows, others].sum() for rows in places])


def chance_score(
    metric: Metric,
    y: Codes,
    predicted: Codes,
    scores: Floats | None,
    n_classes: int,
    positive: int,
    weights: Floats | None,
    blocks: Codes,
) -> float:
    """Return the metric's mean over all shuffles of the labels within each block.

    It is exact for a built-in metric without weights.
    """
    if weights is not None or not metric.kind:
        return shuffled_mean(metric, (y, predicted, scores, n_classes, positive, weights), blocks)
    if metric.of_counts:
        # With the margins fixed, each of these metrics is linear in the rows that are right.
        real, sizes = Counts.of(y, predicted, n_classes), np.bincount(blocks)
        labels = np.bincount(blocks * n_classes + y, minlength=len(sizes) * n_classes)
        hit = labels[blocks * n_classes + predicted] / sizes[blocks]
        right = np.bincount(predicted, hit, minlength=n_classes + 1).astype(float)
        return float(metric.of_counts(Counts(right, real.true, real.predicted), positive))
    assert scores is not None
    if metric.kind == "average_precision":
        return _chance_average_precision(y == positive, scores[:, positive], blocks)
    shares = _shares(y, n_classes, blocks)
    if metric.kind == "log_loss":
        clipped = scores.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
        return float(-(shares * np.log(clipped)).sum() / len(y))
    if metric.kind == "brier":
        errors = (shares * (1 - scores) ** 2 + (1 - shares) * scores**2).mean(axis=0)
        return float(errors[positive] if n_classes == 2 else errors.sum())
    areas = []
    for code in ranked_classes(y, n_classes, positive):
        rows = int((y == code).sum())
        pairs = shares[:, code] @ stats.rankdata(scores[:, code]) - rows * (rows + 1) / 2
        areas.append(divide(pairs, rows * (len(y) - rows)))
    return float(np.mean(areas))


def _chance_average_precision(is_positive: Flags, scores: Floats, blocks: Codes) -> float:
    level, positives, negatives = counts_by_level(is_positive, scores)
    sizes, found = np.bincount(blocks)[blocks], np.bincount(blocks, is_positive)[blocks]
    share = found / sizes
    key = blocks * len(positives) + level
    ordered = np.sort(key)
    own_block = np.searchsorted(ordered, key, "right") - np.searchsorted(ordered, key - level)
    # The positives to expect at or above a row, given that it is positive itself.
    others = np.bincount(level, share).cumsum()[level] - own_block * share
    hits = 1 + others + (own_block - 1) * divide(found - 1, sizes - 1, 0)
    precision = hits / (positives + negatives).cumsum()[level]
    return float(divide(share @ precision, positives.sum()))


def _shares(y: Codes, n_classes: int, blocks: Codes) -> Floats:
    """For each unit, the share of each class in its block."""
    labels = np.bincount(blocks * n_classes + y, minlength=(blocks.max() + 1) * n_classes)
    table = labels.reshape(-1, n_classes)
    return divide(table, table.sum(axis=1, keepdims=True))[blocks]


def _batches(total: int, size_of_one: int) -> Iterator[int]:
    step = max(1, _CHUNK // size_of_one)
    return (min(step, total - start) for start in range(0, total, step))
