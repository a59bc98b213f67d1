"""What the static pass knows of a value, and what it records of the program."""

import ast
import itertools
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from protocol.audit._place import Place
from protocol.audit.static._rows import RowSet, Stride, covers, joined, meets

UNKNOWN: Any = type("Unknown", (), {})()
EVERY_COLUMN, SOME_COLUMNS = None, ...
MOST_ITEMS = 200  # a list that doubles line after line keeps only its last
_SERIAL = itertools.count()

Role = Literal[
    "",  # an array, or anything unknown
    "frame",
    "column",
    "row",  # one row, or a value in it
    "batch",
    "batches",
    "groups",
    "window",
    "mask",
    "gaps",  # which values are missing, or how many
    "names",  # of columns, or any other text
    "positions",  # of its rows in a table
    "slice",
    "folds",
    "ranked",  # scores in their order
    "candidate",  # a number that is not known, such as a loop's setting
    "list",
    "dict",
    "zip",
    "library",  # a module, or a function or class in one
    "object",
]
# What sets a value apart within its role. A mask from a "compare" picks rows by their values, and
# the positions of a "counter" come one at a time, as a "single" name does. A "carried" number goes
# from one pass of a loop to the next, and a "total" is one that the loop itself never reads.
Detail = Literal[
    "", "tuple", "indexer", "compare", "counter", "single", "carried", "total", "bunch", "network",
    "blank",
]  # fmt: skip


@dataclass(eq=False)
class Fitting:
    """Something learned from `rows`, whose features had learned `inputs`.

    It has `folds` if it goes on from earlier training, in a loop over those folds.
    """

    kind: Literal["model", "transform", "statistic"]
    what: str
    place: Place
    rows: RowSet
    supervised: bool = False
    inputs: frozenset["Fitting"] = frozenset()
    by_group: bool = False
    features: "Value | None" = None
    folds: "Value | None" = None


@dataclass(eq=False)
class Guess:
    """The predictions of `model` for `rows`.

    They are `training` if a gradient is taken of them, and `saved` if they go into a file.
    """

    model: "Value"
    fits: tuple[Fitting, ...]
    rows: RowSet
    learned: frozenset[Fitting]
    features: "Value | None" = None
    training: bool = False
    saved: bool = False


@dataclass(eq=False)
class Scoring:
    """Predictions met labels in the statement that spans `lines`.

    A "possible" one is a prediction that may be scored where the pass cannot see; it can clear a
    program, but never blame it. A model that is "handed" to unknown code with features and labels
    is surely scored there. A "loss", a "search" and a "watched" set serve training.
    `many` says that it stands for several candidates.
    """

    order: int
    place: Place
    lines: range
    guess: Guess
    kind: Literal[
        "metric", "by-hand", "table", "curve", "folds", "nested", "search", "watched", "loss",
        "possible", "handed",
    ]  # fmt: skip
    greater_is_better: bool | None = None
    repeated: bool = False
    many: bool = False
    read: bool = False

    @property
    def rows(self) -> RowSet:
        return self.guess.rows

    @property
    def all_rows(self) -> RowSet:
        """Return the scored rows, or for one fold of a loop, those of all folds."""
        split = self.rows.split
        crossing = isinstance(split, Value) and split.is_crossing
        return self.rows.parent if crossing and self.rows.parent else self.rows

    @property
    def trained(self) -> RowSet:
        """Return the last training rows. In cross-validation, every row is one at some time."""
        return self.guess.fits[-1].rows if self.guess.fits else self.rows

    @property
    def is_result(self) -> bool:
        """Tell whether a reader may take this for the score of a model whose training is known."""
        if self.kind in ("folds", "nested") or self.read:
            return True
        return bool(self.guess.fits) and self.kind in ("metric", "by-hand", "table", "curve")

    @property
    def is_seen(self) -> bool:
        return self.is_result or self.kind in ("watched", "handed")

    @property
    def is_of_a_subgroup(self) -> bool:
        """Tell a score of those held-out rows that a mask or a stride picks."""
        split = self.rows.split
        masked = isinstance(split, Stride) or (isinstance(split, Value) and split.role == "mask")
        return (
            masked and self.rows.parent is not None and not covers(self.rows.parent, self.trained)
        )

    @property
    def varied(self) -> set[Any]:
        """Return the model's settings that a loop goes through."""
        settings = self.guess.model.settings.items() if self.repeated else ()
        return {
            name
            for name, value in settings
            if value.role in ("candidate", "names") and not value.owner
        }

    def overlapping_fit(self) -> Fitting | None:
        return next((fit for fit in reversed(self.guess.fits) if meets(fit.rows, self.rows)), None)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Scores were ranked, in one of the ways that `Choice` names, or one's position was "typed"."""

    order: int
    place: Place
    kind: str
    scores: frozenset[Scoring]


@dataclass(eq=False)
class Scope:
    """The names of a module, or of one call of a function."""

    file: str
    parent: "Scope | None" = None
    function: str = ""
    names: dict[str, "Value"] = field(default_factory=dict)
    outer: set[str] = field(default_factory=set)
    returned: list["Value"] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Definition:
    """A function or a class of the program. A method has the `receiver` that it is bound to."""

    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef
    scope: Scope
    cell: int | None
    receiver: "Value | None" = None


@dataclass(eq=False)
class Value:
    """Any value. Most facets are empty for any one of them.

    Data has `rows`, and has `learned` something in each column; a statistic has only the latter.
    A sequence has `items`, which are all of them if it is `exact`, and else one that stands for
    all. `fields` are a dictionary's entries or an object's attributes. `name` is the path of a
    library's function, or of the class that made this object from `settings`. A column's `owner`
    is the table and the key that it was taken by, and a list's is the one row that it is made from.
    A later value has a greater `serial`.
    """

    role: Role = ""
    rows: RowSet | None = None
    learned: dict[Hashable, frozenset[Fitting]] = field(default_factory=dict)
    guesses: frozenset[Guess] = frozenset()
    scores: frozenset[Scoring] = frozenset()
    constant: Any = UNKNOWN
    items: list["Value"] = field(default_factory=list)
    exact: bool = False
    fields: dict[Any, "Value"] = field(default_factory=dict)
    detail: Detail = ""
    name: str = ""
    settings: dict[Any, "Value"] = field(default_factory=dict)
    definition: Definition | None = None
    classes: tuple["Value", ...] = ()
    fits: tuple[Fitting, ...] = ()
    owner: tuple["Value", "Value"] | None = None
    serial: int = field(default_factory=_SERIAL.__next__)

    @property
    def lessons(self) -> frozenset[Fitting]:
        return frozenset().union(*self.learned.values())

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def is_crossing(self) -> bool:
        """Tell folds of which each is among the training rows of the others."""
        splitter = self.settings.get("splitter", self).short_name
        return self.role == "folds" and (splitter.endswith("KFold") or splitter.startswith("Leave"))

    @property
    def library(self) -> str:
        return self.name.partition(".")[0]

    @property
    def token(self) -> Hashable:
        """Return what is equal for two values that are surely the same."""
        if self.role == "slice":
            return tuple(item.token for item in self.items)
        if self.constant is not UNKNOWN:
            return (self.constant,)
        return self.rows if self.rows and self.role == "positions" else self

    def like(self, **changes: Any) -> "Value":
        """Return new data with the rows and the history of this."""
        role = "" if self.role in ("mask", "list", "dict", "zip", "object") else self.role
        facets = {"rows": self.rows, "guesses": self.guesses, "scores": self.scores}
        return Value(**{"role": role, "learned": dict(self.learned), **facets, **changes})

    def teach(self, lessons: Iterable[Fitting], column: Hashable = EVERY_COLUMN) -> "Value":
        if lessons := frozenset(lessons):
            self.learned[column] = self.learned.get(column, frozenset()) | lessons
        return self


def unknown() -> Value:
    """Return a value that may be anything, and so may be data from a source of its own."""
    return Value(rows=RowSet())


def constant(value: Any) -> Value:
    return Value(constant=value)


def sequence(items: Iterable[Value], *, exact: bool = True) -> Value:
    listed = list(items)
    return Value("list", items=listed[-MOST_ITEMS:], exact=exact and len(listed) <= MOST_ITEMS)


def contents(value: Value, depth: int = 3) -> list[Value]:
    """Return a value, and all that it holds if it is a list or a dictionary."""
    if value.role not in ("list", "dict", "zip") or not depth:
        return [value]
    inner = [*value.items[-50:], *itertools.islice(reversed(value.fields.values()), 50)]
    return [value, *(each for item in dict.fromkeys(inner) for each in contents(item, depth - 1))]


def summary(values: Iterable[Value]) -> Value:
    """Return a value without rows that was computed from `values`."""
    parts = [each for value in values for each in contents(value)]
    result = Value(
        guesses=frozenset().union(*(part.guesses for part in parts)),
        scores=frozenset().union(*(part.scores for part in parts)),
    )
    return result.teach(lesson for part in parts for lesson in part.lessons)


def combined(values: Iterable[Value]) -> Value:
    """Return what is computed from `values` row by row. It has the rows of the first table."""
    parts = list(values)
    tables = [part for part in parts if part.rows]
    if not tables:
        return summary(parts)
    leader = next((part for part in tables if part.role or part.learned or part.guesses), tables[0])
    rest = summary(part for part in parts if part is not leader)
    result = leader.like(guesses=leader.guesses | rest.guesses, scores=leader.scores | rest.scores)
    for part in parts:
        for column, lessons in (part if part.rows else summary([part])).learned.items():
            result.teach(lessons, column)
    return result


def either(values: Iterable[Value], depth: int = 4) -> Value:
    """Return a value that stands for any of `values`, of which the last is the likeliest."""
    parts = [each for each in dict.fromkeys(values) if each.constant is not None]
    if len(parts) < 2:
        return parts[0] if parts else constant(None)
    last = parts[-1]
    if not depth:
        return summary(parts)
    if all(
        part.role == "list" and part.exact and len(part.items) == len(last.items) for part in parts
    ):
        columns = zip(*(part.items for part in parts), strict=True)
        items = (either(each, depth - 1) for each in columns)
        return replace(sequence(items), detail=last.detail)
    if last.role == "dict" and all(part.fields.keys() == last.fields.keys() for part in parts):
        fields = {key: either((p.fields[key] for p in parts), depth - 1) for key in last.fields}
        return Value("dict", fields=fields, exact=all(part.exact for part in parts))
    if objects := [part for part in parts if part.fits or part.definition or part.name]:
        return max(reversed(objects), key=lambda part: bool(part.fits))
    if tables := [part for part in parts if part.rows and part.role != "list"]:
        same = [part for part in reversed(tables) if part.rows is tables[-1].rows]
        return combined([*same, *(part for part in parts if part.rows is None)])
    result = summary(parts)
    result.role = last.role if last.role in ("names", "candidate") else _role_of(last.constant)
    return result


def _role_of(one_of_many: Any) -> Role:
    return (
        "" if one_of_many is UNKNOWN else "names" if isinstance(one_of_many, str) else "candidate"
    )


def element(value: Value) -> Value:
    """Return what one pass of a loop over `value` gets."""
    if value.role == "zip":
        return sequence(map(element, value.items))
    if value.role in ("list", "folds"):
        item = either(value.items[-50:])
        item = item if item.constant is UNKNOWN else Value(_role_of(item.constant))
        item = item.like().teach(value.lessons) if value.learned else item
        return item.like(detail="single") if item.role == "names" else item
    if value.role in ("names", "frame"):
        return summary([value]).like(role="names", detail="single")
    if value.role == "dict" or not value.rows:
        return summary([value]).like(role="candidate")
    if value.role == "groups":
        return sequence([Value(), value.like(role="frame", rows=value.rows.take())])
    roles: dict[Role, Role] = {"batches": "batch", "positions": "positions"}
    return value.like(role=roles.get(value.role, "row"))


def as_data(value: Value) -> Value:
    """Return `value` as a table. A list of rows has their rows; any other list is a new source."""
    if value.classes and not value.definition:
        return _of_dataset(value)
    if value.role == "zip":
        return as_data(value.items[0])
    if value.role not in ("list", "dict"):
        value.rows = value.rows or RowSet()
        return value
    if value.rows is None:
        rows = [each.rows for each in contents(value)[1:] if each.role in ("row", "batch")]
        pieces = list(dict.fromkeys(each for each in reversed(rows) if each))
        value.rows = joined(pieces, None) if pieces and not value.exact else RowSet()
    return summary([value]).like(rows=value.rows)


def _of_dataset(dataset: Value) -> Value:
    """Return the rows that an object of the program's own class holds, as a dataset does."""
    tables = [each for each in dataset.fields.values() if each.role != "object"]
    if dataset.rows is None:
        known = [
            each.rows for each in tables if each.rows and (each.rows.parent or each.rows.loaded)
        ]
        rows = max(known, key=lambda each: len(each.line), default=RowSet())
        # Beside the features and the labels, it may hold the positions of the rows that it gives.
        others = [each for each in tables if each.rows and each.rows not in rows.line]
        dataset.rows = (
            rows.take()
            if any(each.role == "positions" or each.rows not in known for each in others)
            else rows
        )
    return summary(tables).like(rows=dataset.rows)
