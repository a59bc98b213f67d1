"""What the tracer tells the rules: plain, immutable records of one run."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from protocol.audit._catalogue import greater_is_better
from protocol.audit._place import Place

Ids = NDArray[np.int64]

LessonKind = Literal["model", "transform", "statistic", "unknown"]

PLAIN_LEVELS = (0.1, 0.05, 0.01)  # what an uncorrected p-value is held against
FEWEST_ENTITIES = 6

# How data came to be: from a file or a loader, from a random generator, as a regular pattern
# such as zeros, from other traced data, or in a way that the tracer did not see.
Provenance = Literal["loaded", "drawn", "constant", "derived", "built"]


@dataclass(frozen=True, eq=False)
class Source:
    """A run of row ids, given to data where it first appears."""

    start: int
    size: int
    kind: Provenance
    place: Place


@dataclass(frozen=True, eq=False)
class Alias:
    """The rows of a source are other rows: those `same` ids away, or those that `same` lists."""

    source: Source
    same: int | Ids


@dataclass(frozen=True, eq=False)
class Step:
    """One move of rows. `repeats` if it made copies; `ordered` if time or a value decided it.

    `lessons` are what a filter knew of all rows when it dropped some.
    """

    place: Place
    what: str
    count: int
    repeats: bool = False
    ordered: bool = False
    lessons: frozenset["Lesson"] = frozenset()


@dataclass(frozen=True, eq=False)
class Origin:
    """The identity of a column. `serial` tells apart those that one place makes."""

    place: Place
    serial: int
    kind: Provenance


@dataclass(frozen=True, eq=False)
class Rows:
    """Row ids in order, the way that they came, and the columns whose values picked them."""

    ids: Ids
    path: tuple[Step, ...] = ()
    picked_by: frozenset[Origin] = frozenset()

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False)
class Lesson:
    """Something learned from `rows`, by reading the columns `reads`.

    With a `scope`, it reached only those rows, as a fold's model does. With `groups`, one code
    for each row, it was learned apart for each group. An "unknown" step may have learned anything.
    """

    order: int
    kind: LessonKind
    what: str
    place: Place
    rows: Rows
    reads: frozenset[Origin] = frozenset()
    scope: Rows | None = None
    groups: Ids | None = None

    @property
    def label(self) -> Origin | None:
        """Return the column that a model was trained to predict."""
        return next(iter(self.reads), None)

    @property
    def out_of_bag(self) -> "Lesson":
        """Return this model as one that predicts each of its rows without having seen it."""
        return replace(self, scope=Rows(self.rows.ids[:0]))


@dataclass(frozen=True, eq=False)
class Column:
    """A column, the columns of the same row that it was computed from, and what it learned.

    It has a `truth` if it compares predictions with those labels, and is `gaps` if it only says
    which values are missing. `made` is where it was put in a table under `name`.
    """

    origin: Origin | None = None
    parents: frozenset[Origin] = frozenset()
    lessons: frozenset[Lesson] = frozenset()
    truth: Origin | None = None
    gaps: bool = False
    name: str | None = None
    made: Place | None = None

    @property
    def ancestry(self) -> frozenset[Origin]:
        return self.parents | {self.origin} if self.origin else self.parents


@dataclass(frozen=True, eq=False)
class TrainingSample:
    """The numeric features and the labels of some training rows."""

    ids: Ids
    features: NDArray[np.float64]
    labels: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Training:
    """A model was trained; its lessons have this `order`. `paired` if labels are the rows' own."""

    order: int
    place: Place
    rows: Rows
    features: tuple[Column, ...]
    label: Column
    paired: bool
    sample: TrainingSample | None
    baseline: bool


@dataclass(frozen=True, eq=False)
class Score:
    """Predictions met labels. `models` made them; `lessons` is all else that they depend on."""

    order: int
    place: Place
    metric: str
    rows: Rows
    models: frozenset[Lesson]
    lessons: frozenset[Lesson]
    label: Origin | None = None
    value: float | None = None
    chance: float | None = None
    kind: Literal[
        "metric", "by-hand", "folds", "nested", "search", "curve", "sealed", "baseline"
    ] = "metric"
    candidates: int = 1

    @property
    def greater_is_better(self) -> bool | None:
        return greater_is_better(self.metric)

    @property
    def correct(self) -> int | None:
        """Return how many predictions were right, if this is the accuracy of one set of them."""
        single = self.kind in ("metric", "by-hand") and self.metric == "accuracy"
        if not single or self.value is None or self.chance is None or not 0 <= self.value <= 1:
            return None
        count = self.value * len(self.rows)
        return round(count) if abs(round(count) - count) <= 1e-6 else None


@dataclass(frozen=True, eq=False)
class SignificanceTest:
    """A significance test. Each sample is its length and the scores in it."""

    order: int
    place: Place
    name: str
    pvalues: tuple[float, ...]
    samples: tuple[tuple[int, frozenset[Score]], ...]
    assumes_independence: bool


Mark = Score | SignificanceTest


@dataclass(frozen=True, eq=False)
class Choice:
    """Scores were ranked. It is not `favourable` when it surely took the worst.

    "max" and "min" take a value and "pick" its owner; a "duel" compares two, and a "running"
    choice keeps the best so far.
    """

    order: int
    place: Place
    kind: Literal["max", "min", "pick", "running", "duel", "search", "optimizer", "stopping"]
    scores: frozenset[Score]
    favourable: bool = True


@dataclass(frozen=True, eq=False)
class Judgement:
    """P-values were held against `level`; it is None when they were adjusted instead."""

    place: Place
    tests: frozenset[SignificanceTest]
    level: float | None


@dataclass(frozen=True, eq=False)
class Printout:
    """Scores were printed, formatted or saved; `spread` if as a deviation or a quantile."""

    order: int
    scores: frozenset[Score]
    spread: bool = False


@dataclass(frozen=True, eq=False)
class Descent:
    """New rows were made from old ones: each from its own if `paired`, else from any of them."""

    place: Place
    what: str
    children: Rows
    parents: Rows
    paired: bool


@dataclass(frozen=True, eq=False)
class Key:
    """A column that may name each row's entity, as codes; `certain` if the user said so.

    A name that ends in * stands for the start of that column's texts.
    """

    place: Place
    name: str
    rows: Rows
    codes: NDArray[Any]
    origin: Origin | None
    certain: bool


@dataclass(frozen=True)
class Unseeded:
    """Rows were split at random without a seed."""

    place: Place
    what: str


@dataclass(frozen=True)
class Filling:
    """What was learned at `place` was to fill gaps, and `found` some or none."""

    place: Place
    found: bool


@dataclass(frozen=True)
class Untraced:
    """Something that the tracer could not follow."""

    place: Place
    message: str


@dataclass(frozen=True)
class Shuffled:
    """In a rerun, the labels were shuffled here."""

    place: Place


def models_in(lessons: Iterable[Lesson]) -> frozenset[Lesson]:
    return frozenset(lesson for lesson in lessons if lesson.kind == "model")
