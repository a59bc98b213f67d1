"""One entity has rows among both the training rows and the scored rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from protocol.audit._events import (
    FEWEST_ENTITIES,
    Descent,
    Ids,
    Key,
    Lesson,
    Score,
    Step,
    Training,
    TrainingSample,
)
from protocol.audit.rules._finding import Finding, Rule, at, path_to
from protocol.audit.rules._trace import RowSet, Trace

_MOST_SCORES = 40


class _Entities:
    """A key, ready to look up the entity of any row; -1 where it has none."""

    def __init__(self, trace: Trace, key: Key) -> None:
        self.key = key
        ids = trace.space.resolve(key.rows.ids)
        order = np.argsort(ids, kind="stable")
        self._ids, self._codes = ids[order], key.codes[order].astype(np.int64)

    def of(self, ids: Ids) -> Ids:
        found = np.minimum(np.searchsorted(self._ids, ids), len(self._ids) - 1)
        return np.where(self._ids[found] == ids, self._codes[found], -1)

    def shared(self, scored: RowSet, trained: RowSet) -> int:
        """Count the scored rows whose entity also has a training row."""
        own = self.of(scored.ids)
        return int(((own >= 0) & np.isin(own, self.of(trained.ids))).sum())


def check(trace: Trace) -> Iterator[Finding]:
    samples = {fit.place: fit.sample for fit in trace.fits.values() if fit.sample}
    siblings = [
        Key(each.place, "", each.children, trace.space.resolve(each.parents.ids), None, False)
        for each in trace.all(Descent)
        if each.paired
    ]
    scores = list({score.place: score for score in trace.held_out}.values())[-_MOST_SCORES:]
    scores.sort(key=lambda score: score.value is None)
    for key in sorted([*trace.all(Key), *siblings], key=lambda each: not each.certain):
        entities = _Entities(trace, key)
        for score in scores:
            model = max(score.models, key=lambda each: each.order, default=None)
            if model is None:
                continue
            if not key.certain:
                fit, sample = trace.fits.get(model.order), samples.get(model.place)
                if not (fit and sample and _names_entities(trace, entities, fit, sample)):
                    continue
            count, reached = _shared(trace, entities, score)
            split = _split_between(score, model)
            doubtful = not key.certain and (split.ordered or count < reached / 4)
            if count and not doubtful and not _is_answered(trace, entities, score):
                yield _finding(key, score, split, count)


def _shared(trace: Trace, entities: _Entities, score: Score) -> tuple[int, int]:
    """Return the rows with kin in training, and the rows looked at."""
    sides = [(trace.reached(score, model), trace.rows(model.rows)) for model in score.models]
    count = sum(entities.shared(scored, trained) for scored, trained in sides)
    return min(count, len(trace.rows(score.rows))), sum(len(scored) for scored, _ in sides)


def _is_answered(trace: Trace, entities: _Entities, score: Score) -> bool:
    """Tell whether a score that keeps entities apart follows, or covers the same rows."""
    rows = trace.rows(score.rows)
    return any(
        (entities.of(trace.rows(other.rows).ids) >= 0).any()
        and not _shared(trace, entities, other)[0]
        for other in trace.held_out[-_MOST_SCORES:]
        if (other.order > score.order and other.place != score.place)
        or trace.common(trace.rows(other.rows), rows) is rows
    )


def _split_between(score: Score, model: Lesson) -> Step:
    path = model.scope.path if model.scope and model.scope.path else score.rows.path
    unshared = (step for step in path if step not in model.rows.path)
    return next(unshared, Step(model.place, "", 0))


def _names_entities(
    trace: Trace, entities: _Entities, fit: Training, sample: TrainingSample
) -> bool:
    """Tell an id from a category: rows that share it are alike, though it is no feature."""
    origin = entities.key.origin
    if origin is not None and origin is fit.label.origin:
        return False
    codes = entities.of(trace.space.resolve(sample.ids))
    known = codes >= 0
    levels, codes = np.unique(codes[known], return_inverse=True)
    labels = sample.labels[known]
    if not FEWEST_ENTITIES <= len(levels) <= 0.8 * len(codes) or _are_classes(codes, labels):
        return False
    labels_alike = _likeness(codes, labels[:, None], len(levels), ordered=False)[0]
    alike = _likeness(codes, sample.features[known], len(levels), ordered=origin is not None)
    features_alike = float(alike.mean()) if len(alike) else 0.0
    is_feature = any(_rises_with(codes, each) for each in sample.features[known].T)
    if origin is not None and (is_feature or any(origin in each.ancestry for each in fit.features)):
        return labels_alike > 0.95 and features_alike > 0.4 and len(levels) >= 20
    if origin is not None and origin in fit.label.parents:
        return features_alike > 0.5
    return features_alike > 0.3 or (labels_alike > 0.9 and len(levels) >= 20)


def _rises_with(codes: Ids, values: Any) -> bool:
    """Tell whether the key is this feature, or its bins."""
    known = np.isfinite(values)
    ordered = values[known][np.lexsort((values[known], codes[known]))]
    return bool(known.any() and np.ptp(ordered) > 0 and (np.diff(ordered) >= 0).all())


def _are_classes(codes: Ids, labels: Any) -> bool:
    """Tell whether the key and a whole-numbered label sort the rows in the same way."""
    pairs = set(zip(codes.tolist(), labels.tolist(), strict=True))
    return len(pairs) == codes.max() + 1 == len(set(labels)) and not (labels % 1).any()


def _likeness(codes: Ids, values: Any, levels: int, *, ordered: bool) -> Any:
    """Return each column's intraclass correlation; a constant column has none.

    Where the codes are `ordered`, the spread between entities is taken between neighbours. A
    measurement such as age, along which the features change smoothly, then counts for nothing.
    """
    values = values[:, np.isfinite(values).any(axis=0)]
    values = np.where(
        np.isfinite(values), values, np.nanmedian(values, axis=0) if values.size else 0
    )
    values = values[:, values.std(axis=0) > 0]
    sizes = np.bincount(codes)
    means = np.zeros((levels, values.shape[1]))
    np.add.at(means, codes, values)
    means /= sizes[:, None]
    within = ((values - means[codes]) ** 2).sum(axis=0) / (len(codes) - levels)
    spread = means.var(axis=0, ddof=1)
    if ordered:
        spread = np.minimum(spread, (np.diff(means, axis=0) ** 2).mean(axis=0) / 2)
    between = np.maximum(spread - within * (1 / sizes).mean(), 0)
    return between / np.maximum(between + within, 1e-300) if values.size else np.zeros(1)


def _finding(key: Key, score: Score, split: Step, count: int) -> Finding:
    place = split.place
    name = f'value of "{key.name}"' if key.name else f"origin ({at(key.place, place)})"
    name = f'start of "{key.name[:-1]}"' if key.name.endswith("*") else name
    message = (
        f"This split ignores the groups: {count} of the {len(score.rows)} rows scored at "
        f"{at(score.place, place)} share their {name} with a training row."
    )
    fix = "Split with GroupShuffleSplit, GroupKFold or StratifiedGroupKFold, and pass groups=."
    if not key.certain:
        message += " Rows that share it are alike, so it seems to name an entity."
        fix += "" if key.name.endswith("*") else " Confirm the column with --groups NAME."
    return Finding(
        "error" if key.certain else "warning", place, message, fix, count, path_to(score)
    )


RULE = Rule(
    "group-leak",
    "One entity has rows on both sides of the split.",
    "The model can recognise the entity, so the score does not say how it does on new ones.",
    check,
)
