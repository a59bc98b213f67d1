"""Recognise a score: a library's metric, or predictions compared with labels by hand."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from protocol.audit._catalogue import CURVES
from protocol.audit._events import Origin, Printout, Score, models_in
from protocol.audit._place import Place
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._chance import chance_level, majority_share
from protocol.audit.tracing.engine._columns import hand_made_models
from protocol.audit.tracing.engine._lineage import Lineage
from protocol.audit.tracing.engine._lookup import data_of, lineage_of
from protocol.audit.tracing.engine._rows import pair, source_of, stacked
from protocol.audit.tracing.engine._tracer import Tracer
from protocol.audit.tracing.engine._values import (
    NUMBERS,
    codes_of,
    is_a,
    length_of,
    members,
    shape_of,
)

_MOST_BATCHES = 2000


@dataclass
class Tally:
    """A score that is being counted in plain integers, which cannot carry a lineage."""

    verdicts: list[Lineage] = field(default_factory=list)
    loop: object = None
    batches: dict[Place, list[tuple[Score, Lineage]]] = field(default_factory=dict)
    mask: Lineage | None = None
    truths: dict[Origin, Any] = field(default_factory=dict)


def emit_score(
    tracer: Tracer, place: Place, metric: str, guess: Lineage, label: Origin | None, **details: Any
) -> Score:
    assert guess.rows is not None
    lessons = guess.lessons
    models = models_in(lessons) or hand_made_models(lessons, label)
    score = Score(
        tracer.tick(), place, metric, guess.rows, models, lessons - models, label, **details
    )
    if guess.lost:
        tracer.untraced(guess.lost, "Rows that were scored later could not be followed from here.")
    tracer.emit(score)
    return score


def score_result(
    tracer: Tracer, call: Call, metric: str, guess: Lineage, label: Origin | None, **details: Any
) -> None:
    """Take the result of `call` for a score of `guess`."""
    mark(tracer, call.result, emit_score(tracer, call.place, metric, guess, label, **details))


def measured(tracer: Tracer, metric: str, value: Any, truth: Any) -> dict[str, Any]:
    """Return a score's value, and what labels alone say about it."""
    if is_a(value, "torch", "Tensor") and not shape_of(value):
        value = value.item()
    if not isinstance(value, NUMBERS):
        return {}
    details: dict[str, Any] = {"value": float(value)}
    if truth is not None and (tracer.execution.shuffle or metric == "accuracy"):
        details["chance"] = chance_level(metric, truth)
    return details


def mark(tracer: Tracer, result: Any, score: Score) -> None:
    """Attach `score` to `result` and to all that it holds."""
    if isinstance(result, str):
        tracer.emit(Printout(tracer.tick(), frozenset([score])))
    tracer.tag(result, Lineage(marks=frozenset([score])))
    for member in members(result):
        mark(tracer, member, score)


def follow_metric(tracer: Tracer, call: Call) -> None:
    truth = call.argument(0, "y_true", "y1", "labels_true")
    predicted = call.argument(1, "y_pred", "y_score", "y_proba", "y_prob", "y2", "pred_decision")
    if not length_of(truth) or length_of(truth) != length_of(predicted):
        return
    labels, guess = (data_of(tracer, each, call.place, surely=True) for each in (truth, predicted))
    if not (labels and labels.rows and guess and guess.rows):
        return
    if models_in(labels.lessons) and not models_in(guess.lessons):
        labels, guess, truth = guess, labels, predicted
    elif models_in(labels.lessons):
        return  # the agreement of two models
    guess = on_rows_of(tracer, guess, labels)
    metric = call.name.removesuffix("_score")
    details = measured(tracer, metric, call.result, truth)
    if call.name in CURVES:
        details |= {"kind": "curve", "candidates": length_of(call.result[2])}
    elif call.name == "classification_report" and np.ndim(truth) == np.ndim(predicted) == 1:
        hits = np.asarray(truth, dtype=object) == np.asarray(predicted, dtype=object)
        metric, details = "accuracy", measured(tracer, "accuracy", hits.mean(), truth)
    if not models_in(guess.lessons) and not codes_of(predicted).any():
        details["kind"] = "baseline"
    score = emit_score(tracer, call.place, metric, guess, labels.columns[0].origin, **details)
    mark(tracer, call.result[:2] if call.name in CURVES else call.result, score)


def follow_area(tracer: Tracer, call: Call) -> None:
    """The area under a curve is one score of the curve's rows."""
    for curve in (lineage_of(tracer, call.inputs) or Lineage()).scores:
        if curve.kind == "curve":
            area = replace(curve, order=tracer.tick(), metric="auc", kind="metric", candidates=1)
            tracer.emit(area := replace(area, value=float(call.result)))
            mark(tracer, call.result, area)


def on_rows_of(tracer: Tracer, guess: Lineage, labels: Lineage) -> Lineage:
    """Pair predictions with labels, whose rows count if the features lag or are not known."""
    assert guess.rows is not None and labels.rows is not None
    unknown = [
        source is None or source.kind in ("built", "constant")
        for source in (source_of(tracer, guess.rows), source_of(tracer, labels.rows))
    ]
    if unknown == [True, False] or not pair(tracer, guess.rows, labels.rows):
        return replace(guess, rows=labels.rows)
    return guess


def remember_truth(tracer: Tracer, call: Call) -> None:
    """Note the labels in `predicted == labels`, for the majority baseline of their mean."""
    verdict = tracer.known(call.result)
    if call.name != "eq" or not verdict or not (truth := verdict.columns[0].truth):
        return
    for value in call.args:
        lineage = lineage_of(tracer, value)
        if lineage and lineage.columns[0].origin is truth and np.ndim(value) == 1:
            tracer.memory(Tally).truths = {truth: (id(call.result), majority_share(value))}


def score_by_hand(
    tracer: Tracer, call: Call, verdicts: Lineage, truth: Origin, averaged: Any
) -> Score:
    """Emit the score of a sum over `verdicts`; `averaged` is the value whose mean it is, if so."""
    tally: Tally = tracer.memory(Tally)
    details: dict[str, Any] = measured(tracer, "", call.result, None)
    hits, majority = tally.truths.get(truth, (None, None))
    metric = "score"
    if call.name in ("mean", "sum") and len(shape_of(call.result)) == 1:  # one for each candidate
        details["candidates"] = length_of(call.result)
    if averaged is not None and id(averaged) == hits and details:
        metric, details["chance"] = "accuracy", majority
    score = emit_score(tracer, call.place, metric, verdicts, truth, kind="by-hand", **details)
    tally.verdicts = []
    if not shape_of(call.result):
        note_batch(tracer, score, verdicts)
    return score


def note_batch(tracer: Tracer, score: Score, verdicts: Lineage) -> None:
    """Remember a score that may be of one batch among several."""
    batches = tracer.memory(Tally).batches
    batches[score.place] = [*batches.pop(score.place, [])[-_MOST_BATCHES:], (score, verdicts)]


def count_verdict(tracer: Tracer, call: Call, verdict: Lineage) -> None:
    """Remember that one prediction was compared with its label."""
    tally: Tally = tracer.memory(Tally)
    if tally.loop is not call.site.loop:
        tally.verdicts, tally.loop = [], call.site.loop
    if not tally.verdicts or tally.verdicts[-1].rows is not verdict.rows:
        tally.verdicts.append(verdict)


def _batches_of(tally: Tally, total: Any, counted: Lineage | None) -> list[tuple[Score, Lineage]]:
    """Take the latest counts of one line, if they are `total` batches or rows together."""
    places = {score.place for score in counted.scores} if counted else tally.batches.keys()
    for place in [each for each in reversed(tally.batches) if each in places]:
        sizes = np.cumsum([len(score.rows) for score, _ in reversed(tally.batches[place])])
        if counted and 1 < total == len(counted.scores) <= len(
            sizes
        ):  # a mean of the batches' means
            return tally.batches.pop(place)[-len(counted.scores) :]
        if total in sizes:
            return tally.batches.pop(place)[-1 - int(np.searchsorted(sizes, total)) :]
    return []


def _are_of_one_model(batches: list[tuple[Score, Lineage]]) -> bool:
    """Tell batches from the folds of a cross-validation, and from candidates on the same rows."""
    models = {model.order for score, _ in batches for model in score.models}
    return len(batches) > 1 and len(models) == 1 and batches[0][1].rows is not batches[1][1].rows


def settle_tally(tracer: Tracer, call: Call) -> bool:
    """Take the first division after a count of verdicts for the score that they make."""
    tally: Tally = tracer.memory(Tally)
    known = lineage_of(tracer, call.args[0])
    if not isinstance(call.args[1], NUMBERS) or (known and not known.scores):
        return False
    batches = _batches_of(tally, call.args[1], known)
    if known and not _are_of_one_model(batches):
        return False
    score = batches[0][0] if len(batches) == 1 else None
    verdicts, tally.mask = tally.mask, None  # as in len(rows[right]) / len(rows)
    if verdicts and call.args[1] != len(verdicts.rows or ()):
        verdicts = None
    if tally.verdicts and call.site.loop is not tally.loop:
        verdicts = stacked(tracer, tally.verdicts, call.place, "")
    elif len(batches) > 1:
        verdicts = stacked(tracer, [part for _, part in batches], call.place, "")
    if verdicts:
        details = measured(tracer, "", call.result, None)
        truth = batches[0][0].label if len(batches) > 1 else verdicts.columns[0].truth
        metric = "loss" if batches and batches[0][0].metric == "loss" else "score"
        score = emit_score(tracer, call.place, metric, verdicts, truth, kind="by-hand", **details)
        tally.verdicts = []
    if score:
        mark(tracer, call.result, score)
    return score is not None
