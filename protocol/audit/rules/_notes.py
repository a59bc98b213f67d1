"""What a careful report would add. These never fail a run."""

import math
from collections.abc import Iterator
from statistics import NormalDist

from protocol.audit._events import Printout, Score, Unseeded
from protocol.audit.rules._finding import Finding, Rule
from protocol.audit.rules._trace import Trace


def interval_of(score: Score) -> tuple[float, float] | None:
    """Return the 95% Wilson interval of an accuracy.

    Loading `protocol.stats` for it would add half to the time of a short program's audit.
    """
    if score.correct is None:
        return None
    count, z = len(score.rows), NormalDist().inv_cdf(0.975)
    centre = score.correct + z**2 / 2
    half = z * math.sqrt(score.correct * (count - score.correct) / count + z**2 / 4)
    return max(0, (centre - half) / (count + z**2)), min(1, (centre + half) / (count + z**2))


def _unsealed_final(trace: Trace) -> Score | None:
    return None if any(score.kind == "sealed" for score in trace.results) else trace.final


def check_interval(trace: Trace) -> Iterator[Finding]:
    score = _unsealed_final(trace)
    if score is None or any(shown.spread for shown in trace.all(Printout)):
        return
    message = "No interval was computed for the final score."
    if interval := interval_of(score):
        message += (
            f" {score.correct} of {len(score.rows)} right is {score.value:.1%}, with a 95% "
            f"Wilson interval of {interval[0]:.1%} to {interval[1]:.1%}."
        )
    fix = "Report an interval with the score; protocol.compare gives one from the predictions."
    yield Finding("note", score.place, message, fix)


def check_baseline(trace: Trace) -> Iterator[Finding]:
    score = _unsealed_final(trace)
    scores = (
        each for each in trace.all(Score) if each.kind != "by-hand" or each in trace.last_shown
    )
    if score is None or any(map(trace.is_baseline, scores)):
        return
    message = "No trivial baseline was scored."
    if score.metric == "accuracy" and score.chance is not None:
        message += (
            f" Always predicting the commonest class is right on {score.chance:.1%} of these rows."
        )
    fix = "Score a DummyClassifier or a DummyRegressor on the same rows."
    yield Finding("note", score.place, message, fix)


def check_perfect(trace: Trace) -> Iterator[Finding]:
    score = _unsealed_final(trace)
    if score and score.greater_is_better and score.value == 1 and trace.is_held_out(score):
        message = f"The final {score.metric} is perfect, on {len(score.rows)} rows."
        fix = "Look for a feature that gives the label away, and for rows that occur twice."
        yield Finding("note", score.place, message, fix)


def check_skill(trace: Trace) -> Iterator[Finding]:
    score = _unsealed_final(trace)
    if score is None or score.metric != "accuracy" or score.value is None or score.chance is None:
        return
    if score.value <= score.chance + 1e-12:
        message = (
            f"The final accuracy of {score.value:.1%} is no better than the {score.chance:.1%} of "
            "always predicting the commonest class."
        )
        fix = "Say so beside the score, or report one that weighs the classes alike."
        yield Finding("note", score.place, message, fix)


def check_seed(trace: Trace) -> Iterator[Finding]:
    for split in trace.all(Unseeded):
        message = f"{split.what} has no seed, so each run uses other rows."
        yield Finding(
            "note", split.place, message, "Pass random_state, and fix it before the first look."
        )


RULES = (
    Rule(
        "no-interval",
        "The final score has no interval.",
        "A score alone hides its noise.",
        check_interval,
    ),
    Rule(
        "no-baseline",
        "No baseline was scored.",
        "A score means little without one to beat.",
        check_baseline,
    ),
    Rule(
        "unseeded-split",
        "A random split has no seed.",
        "The result cannot be repeated.",
        check_seed,
    ),
    Rule(
        "perfect-score",
        "The final score is perfect.",
        "Real data seldom allows that, and a leak often does.",
        check_perfect,
    ),
    Rule(
        "no-better-than-majority",
        "The final accuracy is no better than the majority's.",
        "A high accuracy can come from unequal classes alone.",
        check_skill,
    ),
)
# These hold for nearly every program, so a report for people gives them one closing line.
ROUTINE = ("no-interval", "no-baseline")
