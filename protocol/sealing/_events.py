"""The entries of a ledger. A field that is added here needs a default, which old studies take."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from protocol.core._metrics import Needs
from protocol.core._notes import Note

Json = dict[str, Any]  # what only its writer can know the shape of, such as a model's parameters
Digests = dict[str, str]  # of files, by their names
Token = str  # of `Ledger.conceal`, for a text that may quote the data


class Fields(BaseModel):
    """It is written with the fields that were set, so it reads back to the same digest."""

    model_config = ConfigDict(frozen=True, extra="allow")

    def as_json(self) -> Json:
        return self.model_dump(exclude_unset=True)

    def with_(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Remark(Fields):
    """A note on one dataset or cell, with its `message` or a concealed `text`."""

    code: str
    message: str = ""
    text: Token | None = None


class TrialsMark(Fields):
    """Vouches for the rows of the table of trials in a range of ids."""

    after: int
    through: int
    digest: str


class SearchOwner(Fields):
    """Whose trials a search's are. `sign` turns their scores into the metric's own direction."""

    dataset: str
    model: str
    definition: str
    folds: int
    baseline: bool = False
    outer_fold: int | None = None
    sign: int = 1
    place: int = 0


class Chosen(Fields):
    """What is fitted for one model on one dataset, with one item for each outer split."""

    dataset: str
    model: str
    params: list[Json] = []
    seeds: list[list[int]] = []
    thresholds: list[float] = []


class Tuning(Fields):
    """How a cell was tuned. `validation` is in the metric's own direction.

    `case` is the key of what was searched, and `searches` those of its trials. `behaviour` is a
    digest of what a fitted model answers, and `variant` tells two fits of one identity apart.
    `trials` is None for a search that the record cannot count.
    """

    case: str | None = None
    constants: str | None = None
    validation: float | None = None
    error: Token | None = None
    searches: list[str] = []
    notes: list[Remark] = []
    behaviour: str | None = None
    variant: int | None = None
    trials: int | None = 0
    seconds: float = 0.0


class Choice(Chosen, Tuning):
    """The outcome of tuning one model on one dataset.

    `inner` has the trials that a candidate counts as, by its JSON, if it holds a search of its own.
    `dropped` has the JSON of the candidates that each raced search gave up, by the search's key.
    """

    inner: dict[str, int] = {}
    dropped: dict[str, list[str]] = {}


class FrozenCell(Chosen):
    id: str
    failed: bool


class Comparison(Fields):
    """A member of the family: the ids of two cells."""

    id: str
    model: str
    versus: str


class PlannedData(Fields):
    """`seeds` is set where the dataset's design has another default than the study's."""

    data: str | None
    positive: Any
    seeds: int | None = None


class MetricRecord(Fields):
    """A `builtin` metric under another name, a `scorer` of scikit-learn's, or the user's own.

    That is known by a digest of its `code`, and by its values for made-up predictions of each
    dataset's classes, the `probes`. The other fields are those of `OwnMetric`.
    """

    builtin: str | None = None
    scorer: str | None = None
    code: str | None = None
    probes: dict[str, list[float]] = {}
    greater_is_better: bool = True
    needs: Needs = "labels"
    binary: bool = False
    weighs: bool = False
    repeats: bool = False
    total: bool = False
    ranking: bool = False


class PlanRecord(Fields):
    """What a round is known by."""

    settings: Json
    datasets: dict[str, PlannedData]
    models: dict[str, Json]
    metrics: dict[str, MetricRecord] = {}


class Frozen(Fields):
    """What a receipt is the digest of."""

    format_version: int
    plan: PlanRecord
    reference: str
    cells: list[FrozenCell]
    family: list[Comparison]
    earlier: list[str]


class Rerun(Fields):
    """What a search chose on one shuffle of the labels."""

    shuffle: int
    params: Json
    seed: int
    validation: float


class Reruns(Fields):
    """With `permutations = "auto"` there are no `runs`: they are made at the opening."""

    key: str
    runs: list[Rerun]


class Scored(Fields):
    """The file of a cell's test predictions, with the details in its metadata.

    `predicted` is a digest of its labels, and `ranked` of its scores if those are tested.
    """

    file: str
    error: Token | None = None
    holds: Needs | None = None
    converged: bool = True
    predicted: str | None = None
    ranked: str | None = None


class Script(Fields):
    """A digest of each statement that defines a model in a script, by the name that it sets.

    A notebook has no `place`. A name has no digest if its source was not to be had.
    """

    place: str | None
    names: dict[str, list[str]]


class Making(Fields):
    """Digests of what gave a model its parameters, which is no part of its identity.

    `table` has one for each key in a plan. `script` is a plan's factory, or the call of `add`.
    """

    table: dict[str, str] = {}
    script: Script | None = None


class Definition(Fields):
    """What a reviewer needs of a model: how its code is written, and a `blueprint` to build it by.

    `files` has a short digest of each name in each file, and `scripts` go by their module's name.
    """

    files: dict[str, dict[str, str]] = {}
    scripts: dict[str, Script] = {}
    blueprint: Json | None = None
    making: Making = Making()


class KnownModel(Fields):
    """What a model is recognised by after an edit or an upgrade that changes its `record`.

    `defaults` are the libraries' own, by class. `code` has a digest for each file, function and
    constant, and `places` the script that each of the last two stands in.
    """

    record: Json
    defaults: dict[str, Json]
    code: dict[str, str] | None = None
    places: dict[str, str] = {}
    definition: Definition | None = None


class Entry(Fields):
    """The ledger fills in the first five fields."""

    time: str = ""
    round: int = 1
    previous: str = ""
    versions: dict[str, str] = {}
    identities: dict[str, KnownModel] = {}
    files: Digests = {}
    private_files: Digests = {}
    trials: TrialsMark | None = None


class Create(Entry):
    """Without `by_syntax`, the study's digests of code are of its bytes."""

    event: Literal["create"] = "create"
    passphrase: bool
    by_syntax: bool = False


class Seal(Entry):
    event: Literal["seal"] = "seal"
    dataset: str
    key: str
    fingerprint: dict[str, str]
    design: Json
    ordered: bool = False
    own_test: bool = False
    classes: list[Any]
    features: int
    rows: int
    dev_rows: int
    test_rows: int
    groups: int | None = None
    test_groups: int | None = None
    citation: str | None = None
    notes: list[Remark] = []

    @property
    def weighted(self) -> bool:
        return "weights" in self.fingerprint


class Tune(Entry):
    event: Literal["tune"] = "tune"
    searches: dict[str, SearchOwner]


class Tuned(Entry):
    """`choices` holds those that changed, and `cases` the keys of all that the `plan` has."""

    event: Literal["tuned"] = "tuned"
    choices: dict[str, Choice] = {}
    plan: PlanRecord | None = None
    cases: list[str] = []


class Freeze(Entry):
    """`models` describes each model for the report, and `in_use` names the settings that apply.

    `watched` names the datasets whose test rows were in validation scores that led to an edit.
    """

    event: Literal["freeze"] = "freeze"
    receipt: str
    frozen: Frozen
    cells: dict[str, Tuning]
    models: list[Json]
    notes: list[Note] = []
    reruns: dict[str, Reruns] = {}
    forecast: Json | None = None
    in_use: list[str] | None = None
    methods: int = 1
    watched: list[str] = []


class Open(Entry):
    """`first_look` is the round in which each dataset was first opened; 0 if that was elsewhere.

    `sharing` names the datasets that have rows in common with another of the study.
    """

    event: Literal["open"] = "open"
    receipt: str
    earlier_openings: int = 0
    first_look: dict[str, int]
    sharing: list[str] = []
    notes: list[Note] = []


class Outcome(Entry):
    """A round has a further one for each time that a failed fit passes when it is tried again.

    `other_fits` counts the looks under this receipt that predicted otherwise, on the `refitted`
    datasets.
    """

    event: Literal["results"] = "results"
    cells: dict[str, Scored]
    tables: str
    group_names: dict[str, str] = {}
    notes: list[Note] = []
    other_fits: int = 0
    refitted: list[str] = []


class Describe(Entry):
    """The tables of an opened round again, with further metrics that are not tested."""

    event: Literal["describe"] = "describe"
    of_round: int
    metric: list[str]
    tables: str
    metrics: dict[str, MetricRecord] = {}


class Reopen(Entry):
    """The event "reason" is a further reason for a round that is under way."""

    event: Literal["reopen", "reason"] = "reopen"
    reason: str


class Export(Entry):
    event: Literal["export"] = "export"
    dataset: str | None
    what: str


class Record(Entry):
    """Ends the ledger of an exported record."""

    event: Literal["record"] = "record"


class Replicate(Entry):
    event: Literal["replicate"] = "replicate"
    receipt: str
    comparisons: Json
    choices: dict[str, Choice] = {}
    notes: list[Note] = []


Step = Create | Seal | Tune | Tuned | Freeze | Open | Outcome
Event = Step | Describe | Reopen | Export | Record | Replicate
EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])
