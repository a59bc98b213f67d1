"""A choice among candidates, made on the rows that also give the final score."""

from collections.abc import Iterator

from protocol.audit._events import Choice, Score, Step
from protocol.audit._place import Place
from protocol.audit.rules._finding import Finding, Rule, at, path_to
from protocol.audit.rules._trace import RowSet, Trace

UNTESTED = "No later score uses rows that took no part in the choice."


def fix_for(kind: str) -> str:
    if kind == "stopping":
        return "Stop on a part of the training rows, and keep the test rows for one final score."
    if kind == "search":
        return (
            "Hold out a test set before the search and report its score, or pass the unfitted "
            "search to cross_val_score."
        )
    return (
        "Choose on a validation split or by cross-validation within the training rows, then score "
        "the choice once on rows that took no part in it."
    )


def check(trace: Trace) -> Iterator[Finding]:
    eligible = {
        score
        for score in trace.scores
        if trace.is_held_out(score) and score.place not in trace.provisional
    }
    contests: dict[tuple[Place, RowSet], tuple[Choice, set[Score]]] = {}
    for choice in trace.all(Choice):
        if candidates := _candidates(trace, choice, choice.scores & eligible):
            key = choice.place, trace.union(trace.rows(score.rows) for score in candidates)
            contests[key] = choice, contests.get(key, (choice, set()))[1] | candidates
    judged: set[Score] = set()
    for (place, rows), (choice, candidates) in contests.items():
        if candidates <= judged or not _is_reported(trace, choice, candidates, rows):
            continue
        if not _is_tested_elsewhere(trace, choice, candidates, rows):
            rivals = {s for (other, _), (_, own) in contests.items() if other == place for s in own}
            judged |= rivals
            yield _finding(choice, rivals, rows)


def _candidates(trace: Trace, choice: Choice, scores: frozenset[Score]) -> set[Score]:
    """Return the scores that really compete: on the same rows, or on resplits of them."""
    if not choice.favourable or not scores:
        return set()
    if choice.kind in ("max", "min") and any(
        other.scores == choice.scores and {other.kind, choice.kind} == {"max", "min"}
        for other in trace.all(Choice)
    ):
        return set()  # a range
    if any(score.candidates > 1 for score in scores):
        return set(scores)
    sets = [trace.rows(score.rows) for score in scores]
    if choice.kind in ("max", "min") and sum(map(len, sets)) == len(trace.union(sets)):
        return set()  # the best fold of one cross-validation
    last = max(scores, key=lambda score: score.order)
    rows = trace.rows(last.rows)
    rivals = {
        score
        for score in scores
        if trace.common(rows, trace.rows(score.rows))
        or (choice.kind != "duel" and trace.common(rows, trace.trained(score)))
    }
    return rivals if len(rivals) > 1 else set()


def _is_reported(trace: Trace, choice: Choice, candidates: set[Score], rows: RowSet) -> bool:
    """Tell whether a score on the rows of the choice goes on to be a result."""
    shown = [score for score in candidates if score in trace.last_shown]
    if choice.kind in ("pick", "running", "optimizer") and any(
        s.kind != "curve" for s in candidates
    ):
        return bool(shown) or any(s.kind != "search" for s in candidates)
    again = any(
        score.order > choice.order and trace.common(trace.rows(score.rows), rows)
        for score in reversed(trace.held_out)
        if choice.kind != "duel" or any(score.models == each.models for each in candidates)
    )
    if choice.kind == "duel":
        return again or 0 < len(shown) < len(candidates)
    return again or any(trace.last_shown[score] > choice.order for score in shown)


def _is_tested_elsewhere(
    trace: Trace, choice: Choice, candidates: set[Score], rows: RowSet
) -> bool:
    used = trace.union([rows, *(trace.trained(score) for score in candidates)])
    fits = {model.order for score in candidates for model in score.models}
    inner = choice.kind == "search" or all(each.kind in ("folds", "search") for each in candidates)
    shown_after = any(trace.last_shown.get(score, 0) > choice.order for score in candidates)
    for score in reversed(trace.held_out):
        if score.kind == "nested" and choice.kind == "search":
            if trace.common(trace.rows(score.rows), rows) is rows:
                return True
        elif trace.common(trace.rows(score.rows), used):
            continue
        elif score.order > choice.order:
            return True
        elif inner and trace.trained(score) is rows:
            return True  # a search within the training rows, whose test was made before
        elif fits & {model.order for model in score.models} and not _competes(trace, score):
            # Scored beforehand with each candidate, but reported for the winner alone.
            shown = trace.last_shown.get(score, 0)
            if shown > choice.order or (shown and not shown_after):
                return True
    return False


def _competes(trace: Trace, score: Score) -> bool:
    return any(score in choice.scores for choice in trace.all(Choice))


def _finding(choice: Choice, candidates: set[Score], rows: RowSet) -> Finding:
    score = max(candidates, key=lambda each: each.order)
    fits = {frozenset(model.order for model in each.models) for each in candidates}
    sets = {each.rows.ids[:8].tobytes() for each in candidates}
    count = sum(each.candidates for each in candidates)
    count = count if len(sets) == 1 or len(sets) == len(fits) else max(2, count // len(sets))
    beside = score.place.scope == choice.place.scope and score.place.file == choice.place.file
    place = score.place if beside or choice.kind == "optimizer" else choice.place
    if choice.kind == "stopping":
        start = f"The stopping round is chosen here on {len(rows)} rows"
    elif choice.kind == "search":
        start = f"This search chooses among {count} candidates on {len(rows)} rows"
    else:
        start = (
            f"{count} candidates are scored at {at(score.place, place)} on {len(rows)} rows, and "
            f"one is chosen at {at(choice.place, place)}"
        )
    message = f"{start}. {UNTESTED}"
    path = (*path_to(score), Step(choice.place, "chosen on", len(rows)))
    return Finding("error", place, message, fix_for(choice.kind), len(rows), path)


RULE = Rule(
    "test-set-selection",
    "A configuration, seed, threshold or stopping round was chosen on the rows of the final score.",
    "The best of several noisy scores is partly luck, which does not return on new rows.",
    check,
)
