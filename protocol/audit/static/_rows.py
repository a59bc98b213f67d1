"""Sets of rows whose members are not known, and what is nevertheless sure about them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from protocol.audit._place import Place

# "random" rows are drawn without regard to their content, "value" rows by a condition on it, and
# a "fold" is one of many. Of "some" rows, nothing is known but where they were taken from.
Cut = Literal["random", "value", "fold", "some"]
_DEEPEST = 60


@dataclass(frozen=True)
class Copying:
    """A step that gave rows copies or offspring. If they are one class, `among` holds all."""

    place: Place
    what: str
    among: "RowSet | None" = None


@dataclass(frozen=True)
class Stride:
    """The split that a slice with a step makes."""

    bounds: Hashable


@dataclass(eq=False)
class RowSet:
    """A source, one `side` of a `split` of its `parent`, a union of `parts`, or rows with copies.

    The same cut of the same rows gives the same object. A source is `loaded` if it is surely a
    table, and knows the columns that were `read` by name or `added`. `filters` is what the
    condition that picked these rows had learned.
    """

    parent: "RowSet | None" = None
    cut: Cut = "some"
    split: Hashable = None
    side: int = 0
    parts: tuple["RowSet", ...] = ()
    copying: Copying | None = None
    loaded: bool = False
    read: set[Hashable] = field(default_factory=set)
    added: set[Hashable] = field(default_factory=set)
    filters: frozenset[Hashable] = frozenset()
    _taken: dict[Hashable, "RowSet"] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.line: tuple[RowSet, ...] = (self, *(self.parent.line if self.parent else ()))
        inside = [self.parent] if self.parent else self.parts
        self.history: frozenset[RowSet] = frozenset([self]).union(
            *(each.history for each in inside)
        )

    @property
    def source(self) -> "RowSet":
        return self.line[-1]

    def take(self, cut: Cut = "some", split: Hashable = None, side: int = 0) -> "RowSet":
        """Return one side of `split`; without a split, rows that are like no others."""
        if len(self.history) > _DEEPEST:
            return RowSet()
        split = object() if split is None else split
        if (split, side) not in self._taken:
            self._taken[split, side] = RowSet(self, cut, split, side)
        return self._taken[split, side]

    def with_copies(self, copying: Copying) -> "RowSet":
        return RowSet(self, copying=copying) if len(self.history) <= _DEEPEST else RowSet()


def joined(parts: Sequence[RowSet], place: Place | None) -> RowSet:
    """Return `parts` one after another. Rows that come twice are copies, made at `place`."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if sum(len(part.history) for part in parts) > _DEEPEST:
        return RowSet()
    for index, whole in enumerate(parts):
        if all(covers(whole, part) for part in (*parts[:index], *parts[index + 1 :])):
            return whole.with_copies(Copying(place, "joining")) if place else whole
    halves = len(parts) == 2 and first.split is not None and first.split == parts[1].split
    if halves and first.parent and first.parent is parts[1].parent:
        return first.parent
    return RowSet(parts=tuple(parts))


def covers(whole: RowSet, part: RowSet) -> bool:
    """Tell whether every row of `part` is surely in `whole`, or made from one that is."""
    if whole in part.line or any(covers(each, part) for each in whole.parts):
        return True
    if whole.copying and whole.parent and covers(whole.parent, part):
        return True
    return bool(part.source.parts) and all(covers(whole, each) for each in part.source.parts)


def meets(first: RowSet, second: RowSet, *, by_value: bool = False) -> bool:
    """Tell whether the two surely share rows.

    They do if one holds the other, or if a random split of the same rows runs across another
    one, across the parts of a union, or across a cut `by_value`.
    """
    if covers(first, second) or covers(second, first):
        return True
    if any(meets(part, second, by_value=by_value) for part in first.parts):
        return True
    if all(each.cut == "random" for each in second.line[:-1]) and any(
        covers(first, part) for part in second.source.parts
    ):
        return True
    ours, theirs = _ways_apart(first, second)
    if not ours or not theirs or ours[-1].split == theirs[-1].split:
        return False
    if len(ours) == len(theirs) == 1 and (
        _reaches(ours[0], theirs[0]) or _reaches(theirs[0], ours[0])
    ):
        return True
    crossed = {"random", "value"} if by_value else {"random"}
    kinds = [{each.cut for each in way if not each.copying} for way in (ours, theirs)]
    return any(one == {"random"} and other <= crossed for one, other in (kinds, kinds[::-1]))


def _reaches(head: RowSet, tail: RowSet) -> bool:
    """Tell `[:350]` beside `[300:]`."""
    match head.side, head.split, tail.side, tail.split:
        case 0, (int(stop),), 1, (int(start),):
            return 0 < start < stop
    return False


def _ways_apart(first: RowSet, second: RowSet) -> tuple[list[RowSet], list[RowSet]]:
    """Return each one's steps back to the last rows that both were taken from."""
    if first.source is not second.source:
        return [], []
    ours, theirs = set(first.line), set(second.line)
    return [r for r in first.line if r not in theirs], [r for r in second.line if r not in ours]


def shared_history(first: RowSet, second: RowSet) -> frozenset[RowSet]:
    """Return all that happened to the rows before the two parted."""
    return next((rows.history for rows in first.line if rows in second.line), frozenset())
