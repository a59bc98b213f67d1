"""A rule, and what it finds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from protocol.audit._events import Score, Step
from protocol.audit._place import Place
from protocol.audit.rules._trace import Trace


@dataclass(frozen=True)
class Finding:
    """A fault at `place` that touches `rows` scored rows, which came by `path`."""

    severity: Literal["error", "warning", "note"]
    place: Place
    message: str
    fix: str
    rows: int | None = None
    path: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Rule:
    code: str
    fault: str
    why: str
    check: Callable[[Trace], Iterable[Finding]]


def path_to(score: Score, *steps: Step) -> tuple[Step, ...]:
    """Return the way of the scored rows from their source to the score, with `steps` in it."""
    path = list(score.rows.path)
    for step in steps:
        fitting = [at for at, each in enumerate(path) if each.count >= step.count]
        earlier = [at for at in fitting if _precedes(path[at].place, step.place)]
        path.insert(max(earlier, default=0) + 1, step)
    return (*path, Step(score.place, "scored", len(score.rows)))


def _precedes(first: Place, second: Place) -> bool:
    if (first.file, first.scope) != (second.file, second.scope):
        return True
    return (first.cell or 0, first.line) < (second.cell or 0, second.line)


def at(place: Place, seen_from: Place) -> str:
    """Name a place as briefly as a reader at `seen_from` needs it."""
    line = f"cell {place.cell}, line {place.line}" if place.cell else f"line {place.line}"
    return line if place.file == seen_from.file else f"{line} of {Path(place.file).name}"
