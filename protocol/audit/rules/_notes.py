"""What a careful report would add. These never fail a run."""

from collections.abc import Iterator

from protocol.audit._events import Printout, Score, Unseeded
from protocol.audit.rules._finding import Finding, Rule
from protocol.audit.rules._trace import Trace
from protocol.stats import accuracy_interval


def _unsealed_final(trace: Trace) -> Score | None:
    return None if any(score.kind == "sealed" for score in trace.results) else trace.final


def check_interval(trace: Trace) -> Iterator[Finding]:
    score = _unsealed_final(trace)
    if score is None or any(shown.spread for shown in trace.all(Printout)):
        return
    message = "No interval was computed for the final score."
    if score.correct is not None:
        interval = accuracy_interval(score.correct, len(score.rows))
        message += (
            f" {score.correct} of {len(score.rows)} right is {score.value:.1%}, with a 95% "
            f"Wilson interval of {interval.low:.1%} to {interval.high:.1%}."
        )
    fix = "Report an interval with the score; protocol.compare gives one from the predictions."
    yield Finding("note", score.place, message, fix)


def check_baseline(trace: Trace) -> Iterator[Finding]:
    score = _unsealed_final(trace)
    if score is None or any(map(trace.is_baseline, trace.all(Score))):
        return
    message = "No trivial baseline was scored."
    if score.metric == "accuracy" and score.chance is not None:
        message += (
            f" Always predicting the commonest class is right on {score.chance:.1%} of these rows."
        )
    fix = "Score a DummyClassifier or a DummyRegressor on the same rows."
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
)
