"""A final score on rows that were trained on, or on their copies or offspring."""

from collections.abc import Iterator

import numpy as np

from protocol.audit._events import Descent, Lesson, Score, Step
from protocol.audit.rules._finding import Finding, Rule, at, path_to
from protocol.audit.rules._trace import RowSet, Trace

SPLIT_FIRST = (
    "Split first, then resample or augment the training rows only. In cross-validation, put the "
    "resampler inside an imbalanced-learn pipeline."
)
SPLIT_ONCE = (
    "Split once into parts that share no row, train on one and score on the other. Refit on all "
    "rows only after the last score."
)
_DROP_COPIES = "Find out why the file repeats its rows, and drop the copies before the split."


def check(trace: Trace) -> Iterator[Finding]:
    clean = [score for score in trace.held_out if not _offspring(trace, score)]
    tested = {model.order for score in clean for model in score.models}
    beyond = trace.union(
        trace.trained(score) for score in trace.results if not trace.is_on_training_rows(score)
    )
    for score in trace.judged:
        if not score.models or all(model.order in tested for model in score.models):
            continue
        if not trace.finished and _is_training_loss(trace, score):
            continue
        if trace.is_on_training_rows(score) and trace.common(trace.trained(score), beyond):
            continue
        if (finding := _direct(trace, score) or _offspring(trace, score)) and not any(
            _supersedes(trace, later, score) for later in reversed(clean)
        ):
            yield finding


def _is_training_loss(trace: Trace, score: Score) -> bool:
    """Tell a score by hand of some training rows, which a test score would have followed."""
    rows = trace.rows(score.rows)
    return score.kind == "by-hand" and trace.common(rows, trace.trained(score)) is rows


def _supersedes(trace: Trace, later: Score, score: Score) -> bool:
    """Tell whether `score` only served on the way to an honest score on other rows."""
    used = trace.union([trace.rows(score.rows), trace.trained(score)])
    same_data = later.kind == "sealed" or trace.common(trace.trained(later), used)
    return (
        later.order > score.order
        and bool(same_data)
        and not trace.common(trace.rows(later.rows), used)
    )


def _direct(trace: Trace, score: Score) -> Finding | None:
    guilty = [model for model in score.models if trace.leaked(score, model)]
    if not guilty:
        return None
    model = max(guilty, key=lambda each: each.order)
    leaked = trace.union(trace.leaked(score, each) for each in guilty)
    count = int(np.isin(trace.space.resolve(score.rows.ids), leaked.ids).sum())
    rows = f"{count} of the {len(score.rows)} rows scored at"
    copying = [step for step in score.rows.path if step.repeats and step in model.rows.path]
    if copying and not trace.is_on_training_rows(score):
        place = copying[0].place
        in_file = copying[0] is score.rows.path[0]
        cause = (
            "The file read here repeats its rows"
            if in_file
            else "Rows are copied here, before the split"
        )
        message = f"{cause}. {rows} {at(score.place, place)} have a copy among the training rows."
        fix = _DROP_COPIES if in_file else SPLIT_FIRST
        return Finding("error", place, message, fix, count, path_to(score))
    message = f"{_subject(model)} here on {rows} {at(score.place, model.place)}."
    step = Step(model.place, "trained on", len(model.rows))
    return Finding("error", model.place, message, SPLIT_ONCE, count, path_to(score, step))


def _subject(model: Lesson) -> str:
    return f"{model.what} is trained" if model.kind == "model" else "The model is computed"


def _offspring(trace: Trace, score: Score) -> Finding | None:
    for descent in trace.all(Descent):
        related = [
            _related(trace, descent, trace.reached(score, model), trace.rows(model.rows))
            for model in score.models
        ]
        if count := min(sum(related), len(score.rows)):
            message = (
                f"{descent.what[0].upper()}{descent.what[1:]} makes new rows from old ones here, "
                f"before the split. {'' if descent.paired else 'Up to '}{count} of the "
                f"{len(score.rows)} rows scored at {at(score.place, descent.place)} are made from "
                "training rows, or training rows are made from them."
            )
            return Finding("error", descent.place, message, SPLIT_FIRST, count, path_to(score))
    return None


def _related(trace: Trace, descent: Descent, scored: RowSet, trained: RowSet) -> int:
    """Count the scored rows with a parent or a child among the training rows."""
    children, parents = trace.rows(descent.children), trace.rows(descent.parents)
    # Rows made from one real row are copies of each other; from a drawn one, they are a group.
    real = descent.paired and all(each.kind == "loaded" for each in trace.sources(parents))
    if not real and not any(trace.common(parents, side) for side in (scored, trained)):
        return 0
    if not descent.paired:
        return sum(
            len(trace.common(ours, scored))
            for ours, theirs in ((children, parents), (parents, children))
            if trace.common(theirs, trained)
        )
    child, parent = (trace.space.resolve(each.ids) for each in (descent.children, descent.parents))
    if real:
        families = np.union1d(parent[np.isin(child, trained.ids)], trained.ids)
        own = np.isin(child, scored.ids) & np.isin(parent, families)
        if own.any():
            return len(np.unique(child[own]))
    return sum(
        len(np.unique(ours[np.isin(ours, scored.ids) & np.isin(theirs, trained.ids)]))
        for ours, theirs in ((child, parent), (parent, child))
    )


RULE = Rule(
    "train-test-overlap",
    "The final score is on rows that were trained on, or on their copies or offspring.",
    "A model can remember these rows, so the score does not say how it does on new ones.",
    check,
)
