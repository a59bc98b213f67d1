"""Let a program's text speak where its run did not get, or could not be followed."""

from collections import defaultdict
from dataclasses import replace

from protocol.audit._events import Filling, Score, Untraced
from protocol.audit._place import Place
from protocol.audit.rules import _preprocessing
from protocol.audit.rules._trace import Trace
from protocol.audit.static._checks import Suspicion
from protocol.audit.static._evidence import Evidence
from protocol.audit.static._reading import Reading
from protocol.audit.static._rows import covers
from protocol.audit.static._values import Scoring


def cover(trace: Trace, reading: Reading, failures: list[Place]) -> list[Suspicion]:
    """Return the suspicions that the run has not settled, and mark its provisional scores."""
    reached = _Reach(trace)
    if not trace.finished:
        trace.provisional = _provisional(reading.evidence, reached, trace)
    lost = {each.place for each in trace.all(Untraced)}
    fills = set(trace.all(Filling))
    idle = {each.place for each in fills if Filling(each.place, found=True) not in fills}

    def stands(suspicion: Suspicion) -> bool:
        place = suspicion.finding.place
        if any(_is_cut_off(place, failure) for failure in failures):
            return True
        if suspicion.rule is _preprocessing.RULE and (place in lost or place in idle):
            return place not in idle
        return not _is_settled(suspicion, reached, trace)

    return list(filter(stands, reading.suspicions))


def _is_cut_off(place: Place, failure: Place) -> bool:
    """Tell a step that failed or was skipped with its cell. Later scores say nothing about it."""
    in_cell = place.cell is not None and replace(place, line=failure.line) == failure
    return place == failure or (in_cell and place.line > failure.line)


class _Reach:
    """Which statements gave a score in the run, and whether it was followed all the way."""

    def __init__(self, trace: Trace) -> None:
        self._by_line: dict[Place, list[Score]] = defaultdict(list)
        for score in trace.all(Score):
            self._by_line[score.place].append(score)
        known = {score for score in trace.scores if trace.is_traced(score)}
        self.followed = {
            score for score in known if all(each.kind != "unknown" for each in score.lessons)
        }

    def at(self, scoring: Scoring) -> list[Score]:
        places = (replace(scoring.place, line=line) for line in scoring.lines[:50])
        return [score for place in places for score in self._by_line.get(place, ())]


def _provisional(evidence: Evidence, reached: _Reach, trace: Trace) -> set[Place]:
    """Return where the run has scores that a later one, which it did not reach, may answer."""
    places = set()
    for scoring in evidence.scores:
        later = evidence.later_beyond(scoring.order, scoring.rows, scoring.trained)
        training = scoring.overlapping_fit() and evidence.has_held_out(scoring.trained)
        if training and covers(scoring.rows, scoring.trained) or later and not reached.at(later):
            places |= {score.place for score in reached.at(scoring)}
    read = {
        score for scoring in evidence.scores if scoring.is_result for score in reached.at(scoring)
    }
    unread = (score for score in trace.results if score not in read)
    return places | {score.place for score in unread if trace.is_on_training_rows(score)}


def _is_settled(suspicion: Suspicion, reached: _Reach, trace: Trace) -> bool:
    traced = [
        [score for score in reached.at(each) if score in reached.followed]
        for each in suspicion.scores
    ]
    if suspicion.personal:  # no run can see it, but one can show that the rows differ
        first, last = traced[0][-1:], traced[-1][-1:]
        return bool(first and last) and not trace.common(
            trace.rows(first[0].rows), trace.rows(last[0].rows)
        )
    if trace.finished and not trace.untraced() and trace.results:
        # Arithmetic becomes a score at another line in a run than in the text.
        return any(traced) or all(
            each.kind in ("by-hand", "loss", "watched") for each in suspicion.scores
        )
    if suspicion.rule.code == "test-set-selection":
        return trace.finished and all(traced)
    return any(score.place not in trace.provisional for scores in traced for score in scores)
