"""A test that assumes independent samples, run on overlapping folds or resplits."""

from collections.abc import Iterator

from protocol.audit._events import Score, SignificanceTest
from protocol.audit.rules._finding import Finding, Rule, path_to
from protocol.audit.rules._trace import RowSet, Trace


def check(trace: Trace) -> Iterator[Finding]:
    for test in trace.all(SignificanceTest):
        for size, scores in test.samples if test.assumes_independence else ():
            if rows := _shared_rows(trace, size, scores):
                message = (
                    f"{test.name} takes "
                    f"{size} scores for independent, but they come from folds or resplits of the "
                    f"same {rows} rows, whose training sets overlap."
                )
                fix = (
                    "Use the corrected resampled t-test (protocol.stats.corrected_t), or compare "
                    "the predictions on one held-out set with McNemar's test."
                )
                path = path_to(max(scores, key=lambda score: score.order))
                yield Finding("warning", test.place, message, fix, rows, path)
                break


def _shared_rows(trace: Trace, size: int, scores: frozenset[Score]) -> int:
    """Return the size of a data set that gives more than one of the `size` values, or 0."""
    datasets: list[set[RowSet]] = []
    for score in sorted(scores, key=lambda each: each.order):
        for model in score.models:
            trained = trace.rows(model.rows)
            own = next((d for d in datasets if any(trace.common(trained, t) for t in d)), None)
            if own is None:
                datasets.append(own := set())
            own.add(trained)
    resplit = [dataset for dataset in datasets if len(dataset) > 1]
    if not resplit or size <= len(datasets):
        return 0
    return len(trace.union(resplit[0]))


RULE = Rule(
    "dependent-samples-test",
    "A test that assumes independence is run on overlapping folds or resplits.",
    "The scores move together, so the test underrates their variance and its p-value is too small.",
    check,
)
