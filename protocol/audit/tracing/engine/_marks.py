"""Watch what is done with scores: which are shown or ranked, and how p-values are judged."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from protocol.audit._catalogue import EXTREMES, PICKS, SORTS
from protocol.audit._events import (
    PLAIN_LEVELS,
    Choice,
    Judgement,
    Mark,
    Printout,
    Score,
    SignificanceTest,
)
from protocol.audit._place import Site
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._lineage import Lineage, scores_in, summary
from protocol.audit.tracing.engine._lookup import lineage_of
from protocol.audit.tracing.engine._tracer import Tracer
from protocol.audit.tracing.engine._values import (
    NUMBERS,
    is_frame,
    is_pandas,
    members,
    numbers_in,
    shape_of,
)

_SPREADS = {
    "std",
    "var",
    "sem",
    "stdev",
    "pstdev",
    "percentile",
    "quantile",
    "describe",
    "interval",
}
RANKINGS = EXTREMES | PICKS | SORTS


class Contests(dict[Site, tuple[set[frozenset[Score]], set[frozenset[Score]]]]):
    """For each comparison in the source, the scores that have stood on its two sides."""


class LatestSpread(list[tuple[Any, frozenset[Score]]]):
    """The values and the scores whose deviation was last taken."""


def show(tracer: Tracer, value: Any) -> None:
    if (lineage := lineage_of(tracer, value)) and (scores := lineage.scores):
        tracer.emit(Printout(tracer.tick(), scores))


def note_use(tracer: Tracer, call: Call, parts: Sequence[Lineage]) -> None:
    """A library call that makes text, or returns nothing, has shown or saved its scores."""
    if not (scores := summary(parts).scores if any(part.marks for part in parts) else None):
        return
    if call.name in _SPREADS:
        tracer.emit(Printout(tracer.tick(), scores, spread=True))
        if len(shape_of(call.inputs[0])) == 1:
            tracer.memory(LatestSpread)[:] = [(np.array(call.inputs[0], dtype=float), scores)]
    elif call.result is None or isinstance(call.result, str) or call.name == "write":
        tracer.emit(Printout(tracer.tick(), scores))


def present(tracer: Tracer, marks: frozenset[Mark], value: Any) -> frozenset[Mark]:
    numbers = numbers_in(value)
    return frozenset(each for each in marks if not numbers.isdisjoint(tracer.values.get(each, ())))


def narrowed(tracer: Tracer, lineage: Lineage, whole: Any, part: Any) -> Lineage:
    """Return the lineage of `part` of a table of results: only the scores whose values it has."""
    if lineage.by_name and is_pandas(part) and not is_frame(part) and part.name in lineage.by_name:
        own = lineage.marks & lineage.by_name[part.name]
        return replace(lineage, marks=present(tracer, own, part) or own)
    if len(lineage.marks) < 2:
        return lineage
    marks = present(tracer, lineage.marks, part)
    if marks or present(tracer, lineage.marks, whole):
        return replace(lineage, marks=marks)
    return lineage


def marks_by_name(tracer: Tracer, given: Any, frame: Any) -> dict[Any, frozenset[Mark]]:
    """Return the marks in each column of a frame made from a dictionary or a list of records."""
    cells: dict[Any, list[Any]] = {}
    for record in [given] if isinstance(given, dict) else members(given):
        pairs = (
            record.items()
            if isinstance(record, dict)
            else zip(frame.columns, members(record), strict=False)
        )
        for name, cell in pairs:
            cells.setdefault(name, []).append(cell)
    return {name: (lineage_of(tracer, own) or Lineage()).marks for name, own in cells.items()}


def prepare_ranking(tracer: Tracer, call: Call) -> None:
    """Watch the `key` function, since only its results are ranked."""
    key = call.kwargs.get("key")
    if call.library == "builtins" and callable(key):
        call.state = keys = []

        def watched(item: Any) -> Any:
            keys.append(key(item))
            return keys[-1]

        call.kwargs = {**call.kwargs, "key": watched}


def follow_ranking(tracer: Tracer, call: Call) -> bool:
    """Follow a maximum or a sort; return False if it is not of scores."""
    ranked = call.state if call.state is not None else call.inputs
    lineage = lineage_of(tracer, ranked, depth=4)
    if lineage is None or not lineage.marks:
        return False
    by = call.argument(0, "by") if call.name == "sort_values" else call.argument(1, "columns")
    if is_frame(call.receiver) and call.name in SORTS and by is not None:
        ranked = call.receiver[by[0] if isinstance(by, list) else by]
    if (own := tracer.known(call.receiver)) and call.state is None:
        lineage = own
    marks = narrowed(tracer, lineage, call.inputs, ranked).marks
    if call.name in SORTS:
        result = call.receiver if call.result is None else call.result
        tracer.bags.forget(result)
        everything = lineage_of(tracer, call.inputs, depth=4) or lineage
        tracer.tag(result, Lineage(marks=everything.marks, ranked=marks, by_name=lineage.by_name))
        if call.name.startswith("n") and call.argument(0, "n") == 1:
            choose(tracer, call, marks)
        return True
    scores, top = scores_in(marks), "max" in call.name
    raw = numbers_in(ranked)
    favourable = not any(
        score.value in raw and score.greater_is_better is (not top) for score in scores
    )
    owner = call.name in PICKS or call.state is not None or isinstance(call.result, tuple)
    if owner or not any(score.kind == "curve" for score in scores):
        kind: Any = "pick" if owner else "max" if top else "min"
        choose(tracer, call, marks, kind, favourable)
    if call.name in EXTREMES and not owner and not (scores and tracer.known(call.result)):
        tracer.tag(call.result, Lineage(marks=marks))
    return True


def choose(
    tracer: Tracer, call: Call, marks: frozenset[Mark], kind: Any = "pick", favourable: bool = True
) -> None:
    scores = scores_in(marks)
    if sum(score.candidates for score in scores) > 1:
        tracer.emit(Choice(tracer.tick(), call.place, kind, scores, favourable))


def follow_contest(tracer: Tracer, call: Call, left: Lineage | None, right: Lineage | None) -> None:
    """Follow `a > b`. It keeps a running best when a challenger returns to meet a new one."""
    a, b = (side.scores if side else frozenset() for side in (left, right))
    lefts, rights = tracer.memory(Contests).setdefault(call.site, (set(), set()))
    if a and b and a != b and not shape_of(call.result):
        running = (b in lefts and a not in lefts | rights) or (
            a in rights and b not in lefts | rights
        )
        choose(tracer, call, a | b, "running" if running else "duel")
    elif a and a == b and not shape_of(call.result):
        choose(tracer, call, a, "running")  # two points of one curve
    lefts.add(a)
    rights.add(b)


def tests_in(lineage: Lineage) -> frozenset[SignificanceTest]:
    return frozenset(mark for mark in lineage.marks if isinstance(mark, SignificanceTest))


def follow_judgement(tracer: Tracer, call: Call) -> None:
    """Follow `p < level`. A p-value that is no longer the test's own has been adjusted."""
    sides = call.inputs[:2]
    for value, level in (sides, sides[::-1]):
        lineage = lineage_of(tracer, value)
        tests = tests_in(lineage) if lineage else frozenset()
        usual = type(level) is float and level in PLAIN_LEVELS
        if lineage is None and isinstance(value, float) and usual:
            tests = frozenset(test for test in tracer.tests if value in tracer.values.get(test, ()))
        if tests:
            seen = np.array(sorted(numbers_in(value)))
            raw = [p for test in tests for p in test.pvalues][:2000]
            unchanged = sum(_is_among(p, raw) for p in seen[:200]) > len(seen[:200]) / 2
            plain = unchanged and isinstance(level, NUMBERS)
            tracer.emit(Judgement(call.place, tests, float(level) if plain else None))


def _is_among(value: float, raw: list[float]) -> bool:
    """Tell whether `value` is one of the p-values, or its one-sided half, or that rounded."""
    own = np.array([*raw, *(p / 2 for p in raw)])
    rounded = any(value in np.round(own, digits) for digits in range(2, 7))
    return rounded or bool(np.isclose(own, value, rtol=1e-6, atol=1e-15).any())
