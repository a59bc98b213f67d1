"""The three rules, on what the static pass has recorded. In doubt, they say nothing."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from protocol.audit.rules import _overlap, _preprocessing, _selection
from protocol.audit.rules._finding import Finding, Rule, at
from protocol.audit.static._evidence import Evidence
from protocol.audit.static._rows import Copying, RowSet, covers, meets, shared_history
from protocol.audit.static._values import UNKNOWN, Fitting, Ranking, Scoring, Value


@dataclass(frozen=True)
class Suspicion:
    """A finding, and the scores that it spoils. A `personal` one is a choice made by eye."""

    rule: Rule
    finding: Finding
    scores: tuple[Scoring, ...]
    personal: bool = False


def check(evidence: Evidence, *, complete: bool) -> list[Suspicion]:
    """Without a `complete` reading, nothing is claimed that a missing score could answer."""
    found = [*_leaks(evidence), *_copies(evidence), *_overlaps(evidence, complete=complete)]
    found += _carried_over(evidence)
    return [*found, *_choices(evidence), *_sweeps(evidence)] if complete else found


def _leaks(evidence: Evidence) -> Iterator[Suspicion]:
    spoiled: dict[Fitting, list[Scoring]] = defaultdict(list)
    verdicts: dict[tuple[Fitting, RowSet], bool] = {}
    for score in reversed(evidence.scores):
        if not score.is_seen or any(fit.rows is score.rows for fit in score.guess.fits):
            continue
        history = shared_history(score.rows, score.trained)
        filters = {each for rows in history for each in rows.filters if isinstance(each, Fitting)}
        for lesson in score.guess.learned | filters:
            if (lesson, score.rows) not in verdicts:
                whole = _crossed_table(lesson.rows, score)
                verdicts[lesson, score.rows] = _is_refitted(lesson, score) or (
                    (whole is not None or _has_seen(lesson, score))
                    and not evidence.later_beyond(-1, whole or lesson.rows, score.trained)
                )
            if verdicts[lesson, score.rows]:
                spoiled[lesson].append(score)
    for lesson, scores in spoiled.items():
        score = _headline(scores)
        own = _is_refitted(lesson, score)
        what = "rows and their labels" if lesson.supervised else "rows"
        message = (
            f"{_preprocessing.subject(lesson.kind, lesson.what)} here on {what} that "
            f"{'are' if own else 'include those'} scored at {at(score.place, lesson.place)}."
        )
        fix = _preprocessing.REUSE if own else _preprocessing.SPLIT_FIRST
        finding = Finding("error" if lesson.supervised else "warning", lesson.place, message, fix)
        yield Suspicion(_preprocessing.RULE, finding, tuple(scores))


def _is_refitted(lesson: Fitting, score: Scoring) -> bool:
    """Tell what is learned anew on the scored rows alone. No other score makes up for that."""
    held_out = bool(score.guess.fits) and not score.overlapping_fit()
    return lesson.rows is score.rows and held_out and _has_seen(lesson, score)


def _has_seen(lesson: Fitting, score: Scoring) -> bool:
    if lesson.by_group and score.guess.fits and score.rows.cut != "random":
        return False  # each group may lie wholly on one side
    if covers(lesson.rows, score.rows):
        return True
    out_of_fold = any(rows.cut == "fold" for rows in lesson.rows.line)
    return not out_of_fold and meets(lesson.rows, score.rows, by_value=True)


def _crossed_table(rows: RowSet, score: Scoring) -> RowSet | None:
    """Return the table that one column picks `rows` from, if only others filter the scored rows."""
    column = _filtered_by(rows)
    if column is None or rows.parent not in shared_history(score.rows, score.trained):
        return None
    shuffled = score.rows.cut == "random" or score.kind == "folds"
    parted = any(each.cut == "value" and each not in score.trained.line for each in score.rows.line)
    crossed = shuffled and not parted and column not in map(_filtered_by, score.rows.line)
    return rows.parent if crossed else None


def _filtered_by(rows: RowSet) -> Hashable:
    mask = rows.split
    known = rows.cut == "value" and isinstance(mask, Value) and mask.owner
    return known[1].token if known else None


def _copies(evidence: Evidence) -> Iterator[Suspicion]:
    spoiled: dict[Copying, list[Scoring]] = defaultdict(list)
    for score in reversed(evidence.held_out):
        for rows in shared_history(score.rows, score.trained) if score.is_seen else ():
            copying = rows.copying
            if copying and not evidence.later_beyond(-1, copying.among or rows, score.rows):
                spoiled[copying].append(score)
    for copying, scores in spoiled.items():
        score = _headline(scores)
        message = (
            f"Rows are copied or made from others here ({copying.what}), before the split. Rows "
            f"scored at {at(score.place, copying.place)} have kin among the training rows."
        )
        finding = Finding("error", copying.place, message, _overlap.SPLIT_FIRST)
        yield Suspicion(_overlap.RULE, finding, tuple(scores))


def _overlaps(evidence: Evidence, *, complete: bool) -> Iterator[Suspicion]:
    for score in reversed(evidence.scores):
        fit = score.overlapping_fit()
        if fit is None or evidence.is_tested(score):
            continue
        resubstituted = covers(score.rows, fit.rows)
        if not score.is_result and (score.kind != "watched" or resubstituted):
            continue
        known = any(
            each.loaded or each.cut != "some" for each in fit.rows.history | score.rows.history
        )
        if not known and fit.features is not score.guess.features:
            continue  # two parts of an unknown object
        if resubstituted and (not complete or evidence.has_held_out(fit.rows)):
            continue
        if not evidence.later_beyond(score.order, fit.rows, score.rows):
            where = at(score.place, fit.place)
            message = f"{fit.what} is trained here on rows that are scored at {where}."
            finding = Finding("error", fit.place, message, _overlap.SPLIT_ONCE)
            yield Suspicion(_overlap.RULE, finding, (score,))


def _carried_over(evidence: Evidence) -> Iterator[Suspicion]:
    """Find a network that goes on training from fold to fold."""
    for score in evidence.held_out:
        fit = score.guess.fits[-1] if score.guess.fits else None
        if not (fit and fit.folds and score.is_seen) or score.guess.model.serial > fit.folds.serial:
            continue
        folded = any(rows.split is fit.folds for rows in score.rows.line)
        if folded and not evidence.later_beyond(score.order, score.trained, score.rows):
            message = (
                f"{fit.what} is made once, and trained here on one fold after another. It has "
                f"learned the rows scored at {at(score.place, fit.place)} in an earlier fold."
            )
            fix = "Build a new network, and a new optimiser, inside the loop for each fold."
            yield Suspicion(_overlap.RULE, Finding("error", fit.place, message, fix), (score,))


def _choices(evidence: Evidence) -> Iterator[Suspicion]:
    extremes = {(ranking.kind, ranking.scores) for ranking in evidence.rankings}
    judged: set[Scoring] = set()
    for ranking in evidence.rankings:
        opposite = {"max": "min", "min": "max"}.get(ranking.kind)
        if (opposite, ranking.scores) in extremes:
            continue  # a range
        candidates = _candidates(evidence, ranking)
        if not candidates or set(candidates) <= judged:
            continue
        score = candidates[-1]
        again = evidence.again(ranking.order, score.rows)
        if not _is_reported(ranking, candidates, again):
            continue
        if evidence.later_beyond(ranking.order, score.all_rows, score.trained):
            continue
        if evidence.is_nested(score) or evidence.is_scored_aside(score):
            continue
        if score.kind in ("search", "folds") and _is_inner(evidence, score, again):
            continue
        judged.update(candidates)
        beside = (score.place.scope, score.place.file) == (ranking.place.scope, ranking.place.file)
        place = score.place if beside or ranking.kind == "optimizer" else ranking.place
        start = {
            "stopping": "The stopping round is chosen here",
            "search": "This search chooses among its candidates here",
        }.get(ranking.kind) or (
            f"Candidates are scored at {at(score.place, place)}, and one is chosen at "
            f"{at(ranking.place, place)}"
        )
        finding = Finding(
            "error", place, f"{start}. {_selection.UNTESTED}", _selection.fix_for(ranking.kind)
        )
        yield Suspicion(_selection.RULE, finding, (*candidates, *([again] if again else [])))


def _candidates(evidence: Evidence, ranking: Ranking) -> list[Scoring]:
    """Return the scores that really compete: of different models, on the same held-out rows."""
    against = {"max": False, "min": True}.get(ranking.kind, UNKNOWN)
    scores = sorted(
        (
            score
            for score in ranking.scores
            if evidence.is_held_out(score) and score.greater_is_better is not against
            if not score.is_of_a_subgroup
            if score.guess.fits or score.kind in ("folds", "nested", "search")
        ),
        key=lambda score: score.order,
    )
    rivals = [score for score in scores if meets(score.rows, scores[-1].rows)]
    aside = {score.guess.model for score in scores if not meets(score.rows, scores[-1].rows)}
    if any(score.guess.model in aside for score in rivals):
        return []  # each has scores on two sets of rows, and either may decide
    models = {score.guess.fits or score.guess for score in rivals}
    return rivals if len(models) > 1 or any(score.many for score in rivals) else []


def _is_inner(evidence: Evidence, score: Scoring, again: Scoring | None) -> bool:
    """Tell cross-validation that serves a test elsewhere, which may be in another program."""
    tested_on = again is not None and again.kind not in ("search", "folds")
    return not tested_on and evidence.holds_rows_back(score.rows)


def _is_reported(ranking: Ranking, candidates: list[Scoring], again: Scoring | None) -> bool:
    kinds = {score.kind for score in candidates}
    if ranking.kind == "duel":
        return again is not None and any(again.guess.fits == s.guess.fits for s in candidates)
    if ranking.kind in ("search", "stopping") or kinds <= {"curve", "loss"}:
        return again is not None or any(score.read for score in candidates)
    return True


def _sweeps(evidence: Evidence) -> Iterator[Suspicion]:
    """Find a setting that is tried in a loop, and then chosen by eye.

    Its position among the scores is typed in, or the setting itself, to be scored on the same rows.
    """
    swept: dict[tuple[str, RowSet], Scoring] = {}
    for score in evidence.held_out:
        key = score.guess.model.name, score.rows
        if not score.is_result:
            continue
        if score.varied and score.guess not in evidence.competing:
            swept.setdefault(key, score)
            if len(places := evidence.typed[score]) == 1:
                yield from _by_eye(
                    evidence, swept.pop(key), score, f"picked out at {at(places[0], score.place)}"
                )
        elif not score.repeated and key in swept and _repeats_a_setting(swept[key], score):
            sweep = swept.pop(key)
            yield from _by_eye(
                evidence,
                sweep,
                score,
                f"typed in and scored on the same rows at {at(score.place, sweep.place)}",
            )


def _repeats_a_setting(sweep: Scoring, score: Scoring) -> bool:
    settings = score.guess.model.settings.items()
    typed = {name for name, value in settings if value.constant is not UNKNOWN} - {"random_state"}
    return bool(typed) and (bool(typed & sweep.varied) or 0 in typed | sweep.varied)


def _by_eye(evidence: Evidence, sweep: Scoring, score: Scoring, how: str) -> Iterator[Suspicion]:
    inner = score.kind == "folds" and evidence.holds_rows_back(score.rows)
    if not inner and not evidence.later_beyond(sweep.order, score.rows, score.trained):
        message = (
            f"Settings of {sweep.guess.model.short_name} are tried here in a loop, and one is then "
            f"{how}. {_selection.UNTESTED}"
        )
        finding = Finding("warning", sweep.place, message, _selection.fix_for("pick"))
        yield Suspicion(_selection.RULE, finding, (sweep, score), personal=True)


def _headline(scores: list[Scoring]) -> Scoring:
    """Return the first that is a plain number, rather than a table or a curve."""
    return min(scores, key=lambda score: score.kind not in ("metric", "folds", "by-hand"))
