"""Many significance tests, each judged at the plain level."""

from collections import defaultdict
from collections.abc import Iterator

from protocol.audit._events import PLAIN_LEVELS, Judgement, SignificanceTest
from protocol.audit.rules._finding import Finding, Rule
from protocol.audit.rules._trace import Trace

_FEWEST_TESTS = 3
_TOLERATED_RISK = 0.1


def check(trace: Trace) -> Iterator[Finding]:
    by_level: dict[float | None, set[SignificanceTest]] = defaultdict(set)
    for judgement in trace.all(Judgement):
        by_level[judgement.level] |= judgement.tests
    # A test that only screens features for a model is no claim.
    screening = {lesson.place for score in trace.scores for lesson in score.lessons}
    corrected = {
        test
        for level, tests in by_level.items()
        if level is None or (level < 0.05 and level not in (0.01, 0.001, 0.0001))
        for test in tests
    }
    for level in PLAIN_LEVELS:
        tests = [test for test in by_level[level] - corrected if test.place not in screening]
        count = sum(len(test.pvalues) for test in tests)
        risk = 1 - (1 - level) ** count
        if count >= _FEWEST_TESTS and risk > _TOLERATED_RISK:
            message = (
                f"{count} tests are each judged at {level}. If they are independent and no "
                f"difference is real, the chance of at least one false finding is {risk:.0%}."
            )
            fix = (
                f"Judge each at {level}/{count}, or adjust the p-values with "
                'protocol.stats.adjust(pvalues, "holm"), and report every test.'
            )
            yield Finding("warning", min(tests, key=lambda test: test.order).place, message, fix)
            return


RULE = Rule(
    "uncorrected-comparisons",
    "Many tests are each judged at the plain level.",
    "With enough tests, some come out significant by chance alone.",
    check,
)
