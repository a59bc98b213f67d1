"""What the static pass records of a program, and a call as its handlers see it."""

import itertools
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from protocol.audit._place import Place
from protocol.audit.static._rows import RowSet
from protocol.audit.static._values import Guess, Ranking, Scoring, Value


@dataclass(eq=False)
class Loop:
    """One run of a loop `over` a value. Those are `candidates`, unless they are rows or folds."""

    candidates: bool
    conditions: int
    over: Value


@dataclass(eq=False)
class Call:
    """A call of a library's function `path`, or of a method of `receiver`."""

    place: Place
    path: str
    receiver: Value | None
    args: list[Value]
    kwargs: dict[str, Value]

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def library(self) -> str:
        return self.path.partition(".")[0] if "." in self.path else ""

    @property
    def inputs(self) -> list[Value]:
        return [*([self.receiver] if self.receiver else []), *self.args, *self.kwargs.values()]

    @property
    def settings(self) -> dict[Any, Value]:
        return dict([*enumerate(self.args), *self.kwargs.items()])

    def argument(self, position: int | None, *names: str) -> Value | None:
        """Return an argument, unless it is missing or None."""
        found = next((self.kwargs[name] for name in names if name in self.kwargs), None)
        if position is not None and position < len(self.args):
            found = self.args[position]
        return None if found is None or found.constant is None else found

    def option(self, position: int | None, *names: str, default: Any = None) -> Any:
        """Return an argument's constant value, which may be `UNKNOWN`."""
        found = self.argument(position, *names)
        return default if found is None else found.constant


class Record:
    """What the program has done so far. `invoke` calls a value as the program would."""

    def __init__(self, invoke: Callable[[Value, list[Value], Place], Value]) -> None:
        self.invoke = invoke
        self.scores: list[Scoring] = []
        self.rankings: list[Ranking] = []
        self.unread: dict[str, list[Ranking]] = {}  # extremes that count once this name is read
        self.files: dict[Hashable, Value] = {}
        self.test_parts: dict[RowSet, Guess] = {}  # what any model makes of a split's second part
        self.checkpoint: Scoring | None = None  # what chose the weights that were last saved
        self.predicted: list[RowSet] = []
        self.loops: list[Loop] = []
        self.conditions: list[Value] = []
        self.lines = range(0)
        self.clock = itertools.count()

    @property
    def trying_candidates(self) -> bool:
        return bool(self.loops) and self.loops[-1].candidates

    @property
    def folds(self) -> Value | None:
        """Return the folds of a running loop, if this place is reached for each of them."""
        sure = (loop.over for loop in self.loops if loop.conditions == len(self.conditions))
        return next((each for each in sure if each.is_crossing), None)

    def restart(self) -> None:
        """Note that each fold of a running loop may begin with a fresh network."""
        for loop in self.loops:
            if loop.over.is_crossing:
                loop.over.serial = -1

    def score(self, place: Place, guess: Guess, kind: Any, **details: Any) -> Scoring:
        repeated = any(loop.candidates for loop in self.loops)
        self.scores.append(
            Scoring(next(self.clock), place, self.lines, guess, kind, repeated=repeated, **details)
        )
        return self.scores[-1]

    def withdraw_extremes(self, since: int, place: Place) -> list[Ranking]:
        """Take back the maxima and minima of the function at `place`, from position `since` on."""
        extremes = [
            each
            for each in self.rankings[since:]
            if each.kind in ("max", "min") and each.place.scope == place.scope
        ]
        self.rankings[since:] = [each for each in self.rankings[since:] if each not in extremes]
        return extremes

    def rank(self, place: Place, kind: str, scores: Iterable[Scoring]) -> None:
        if scores := frozenset(score for score in scores if score.kind != "table"):
            self.rankings.append(Ranking(next(self.clock), place, kind, scores))
