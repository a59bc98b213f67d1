"""Something was learned from the scored rows before they were scored."""

from collections.abc import Iterator

import numpy as np

from protocol.audit._events import Lesson, Score, Step
from protocol.audit.rules._finding import Finding, Rule, at, path_to
from protocol.audit.rules._trace import Trace

SPLIT_FIRST = (
    "Split first, learn this from the training rows alone, and apply it unchanged to the test "
    "rows. In cross-validation, make it a step of a Pipeline."
)
REUSE = (
    "Do not learn this again on the test rows. Apply what was learned from the training rows: "
    "for a scaler or the like, call transform in place of fit_transform."
)


def subject(kind: str, what: str) -> str:
    return f"A statistic ({what}) is taken" if kind == "statistic" else f"{what} is fitted"


def check(trace: Trace) -> Iterator[Finding]:
    for score, lesson, count in leaks(trace):
        supervised = score.label in lesson.reads
        rows = "rows and their labels" if supervised else "rows"
        message = (
            f"{subject(lesson.kind, lesson.what)} here on {len(lesson.rows)} {rows}. "
            f"{count} of them are scored at {at(score.place, lesson.place)}."
        )
        apart = not trace.common(trace.rows(lesson.rows), trace.trained(score))
        fix = REUSE if apart and score.models else SPLIT_FIRST
        path = path_to(score, Step(lesson.place, "learned from", len(lesson.rows)))
        yield Finding("error" if supervised else "warning", lesson.place, message, fix, count, path)


def leaks(trace: Trace) -> Iterator[tuple[Score, Lesson, int]]:
    """Yield each leaking lesson once, with the last score that it spoils and the rows touched."""
    seen = set()
    for score in trace.judged:
        if trace.is_on_training_rows(score):
            continue
        filters = _filters(trace, score)
        for lesson in sorted(score.lessons | filters, key=lambda each: each.order):
            key = lesson.order, trace.reached(score, lesson)
            if key in seen or not (count := _touched(trace, score, lesson)):
                continue
            seen.add(key)
            if not any(
                _is_beyond(trace, other, score, lesson) for other in reversed(trace.held_out)
            ):
                yield score, lesson, count


def _filters(trace: Trace, score: Score) -> set[Lesson]:
    """Return what decided which rows stay, on both sides alike: a cut that splits is no leak."""
    paths = [(trace.final or score).rows.path, *(model.rows.path for model in score.models)]
    return {
        lesson
        for step in score.rows.path
        if step.lessons and score.models and all(step in path for path in paths)
        for lesson in step.lessons
    }


def _touched(trace: Trace, score: Score, lesson: Lesson) -> int:
    if lesson.kind == "statistic" and len(lesson.rows) == 1:
        return 0  # a row that is held against others, as in a search for its neighbours
    leaked = trace.leaked(score, lesson)
    if lesson.groups is None or not leaked:
        return len(leaked)
    # A group that lies wholly on one side has told the other side nothing.
    ids = trace.space.resolve(lesson.rows.ids)
    sides = [(trace.reached(score, model), trace.rows(model.rows)) for model in score.models]
    touched = np.zeros(len(ids), dtype=bool)
    for scored, trained in sides:
        mixed = np.isin(lesson.groups, lesson.groups[np.isin(ids, trained.ids)])
        touched |= np.isin(ids, scored.ids) & (mixed | (score.label in lesson.reads))
    return int(touched.sum())


def _is_beyond(trace: Trace, other: Score, score: Score, lesson: Lesson) -> bool:
    """Tell whether `other` tests the same work on rows that the lesson never saw."""
    learned = trace.rows(lesson.rows)
    if trace.common(trace.rows(other.rows), learned):
        return False
    if any(each.order == lesson.order for each in other.lessons):
        return True
    return other.order > score.order and bool(trace.common(trace.trained(other), learned))


RULE = Rule(
    "preprocessing-leak",
    "Something was learned from the scored rows before scoring.",
    "The scored rows have shaped the features, which new rows cannot do. Without labels the bias "
    "is often small; with labels it can turn noise into a high score.",
    check,
)
