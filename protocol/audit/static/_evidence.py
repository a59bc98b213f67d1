"""The scores that the static pass has recorded, with the questions that the rules ask of them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from protocol.audit._place import Place
from protocol.audit.static._record import Record
from protocol.audit.static._rows import RowSet, meets
from protocol.audit.static._values import Fitting, Scoring

# Each question looks at this many sets of rows at most, which keeps the time linear.
_MOST_SETS = 40


class Evidence:
    def __init__(self, record: Record) -> None:
        rankings = {each for each in record.rankings if each.kind != "typed"}
        self.rankings = sorted(rankings, key=lambda each: each.order)
        self.competing = {score.guess for each in self.rankings for score in each.scores}
        self.typed: dict[Scoring, list[Place]] = defaultdict(list)
        for ranking in record.rankings:
            for score in ranking.scores if ranking.kind == "typed" else ():
                self.typed[score].append(ranking.place)
        self.scores = [
            score
            for score in record.scores
            if not score.guess.training and not (score.kind == "possible" and score.guess.saved)
        ]
        self._predicted = record.predicted[-_MOST_SETS:]
        self.held_out = [score for score in self.scores if not score.overlapping_fit()]
        self._held_out = set(self.held_out)
        self._results = {score.rows: score for score in self.held_out if score.is_result}
        self._nested = {score.rows for score in self.held_out if score.kind == "nested"}
        self._by_fit: dict[Fitting, list[Scoring]] = defaultdict(list)
        # For any rows, the last score of each held-out set that has to do with them.
        self._related: dict[RowSet, dict[RowSet, Scoring]] = defaultdict(dict)
        for score in self.held_out:
            for fit in score.guess.fits:
                self._by_fit[fit].append(score)
            if score.kind != "search" or score.read:
                for source in _sources(score.rows) | _sources(score.trained):
                    self._related[source].pop(score.rows, None)
                    self._related[source][score.rows] = score

    def is_held_out(self, score: Scoring) -> bool:
        return score in self._held_out

    def is_tested(self, score: Scoring) -> bool:
        """Tell whether the model of `score` also has a score on held-out rows."""
        return any(each.kind != "watched" for each in self._by_fit[score.guess.fits[-1]])

    def is_nested(self, score: Scoring) -> bool:
        return score.kind == "search" and not self._nested.isdisjoint(score.rows.line)

    def is_scored_aside(self, score: Scoring) -> bool:
        """Tell whether a candidate also has a score on other rows, which competes with none."""
        return any(
            other.guess not in self.competing
            and other.is_result
            and not meets(other.rows, score.rows)
            for fit in score.guess.fits[-1:]
            for other in self._by_fit[fit][-_MOST_SETS:]
        )

    def _near(self, rows: RowSet) -> Iterator[Scoring]:
        for source in _sources(rows):
            yield from islice(reversed(self._related[source].values()), _MOST_SETS)

    def has_held_out(self, rows: RowSet) -> bool:
        """Tell whether a model of these rows, or of some of them, has a held-out score."""
        return any(meets(rows, each.trained) or not each.guess.fits for each in self._near(rows))

    def holds_rows_back(self, rows: RowSet) -> bool:
        """Tell whether other rows were split off or predicted, to be scored somewhere else."""
        split = any(each.cut == "random" and each.side == 0 for each in rows.line)
        return split or not all(meets(rows, each) for each in self._predicted)

    def later_beyond(self, order: int, *used: RowSet) -> Scoring | None:
        """Return a score of the same work after `order`, on rows that may be none of `used`."""
        later = (other for rows in used for other in self._near(rows) if other.order > order)
        return next(
            (
                other
                for other in later
                if not any(meets(rows, other.rows, by_value=True) for rows in used)
            ),
            None,
        )

    def again(self, order: int, rows: RowSet) -> Scoring | None:
        """Return a result on these rows that comes after `order`."""
        same = (self._results.get(each.rows) for each in self._near(rows) if meets(rows, each.rows))
        return next((score for score in same if score and score.order > order), None)


def _sources(rows: RowSet) -> set[RowSet]:
    return {each for each in rows.history if each.parent is None and not each.parts}
