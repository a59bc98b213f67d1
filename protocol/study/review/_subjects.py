"""The models and metrics of a study that bring code, as its ledger knows them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from protocol.sealing import Folder, digest
from protocol.sealing._events import Create, Json, KnownModel
from protocol.study.record._rounds import Round, rounds_of

_NO_CODE = digest([{}, [], []])


@dataclass(frozen=True)
class Subject:
    """One version of a model, its transform or a metric. Its round's receipt has `pinned`."""

    name: str
    kind: str
    pinned: Json = field(compare=False)
    known: KnownModel | None = field(compare=False)
    key: str
    by_syntax: bool

    def __str__(self) -> str:
        kind = "the transform of model" if self.kind == "transform" else self.kind
        return f'{kind} "{self.name}"'

    @property
    def record(self) -> Json:
        return self.known.record if self.known and self.kind != "model" else self.pinned

    @property
    def has_code(self) -> bool:
        """Whether any of its code is not installed."""
        return bool(self.record.get("source") != _NO_CODE or (self.known and self.known.code))

    @property
    def is_pinned(self) -> bool:
        """Whether what is known of it is of the model or metric that the receipt has."""
        if self.known is None or self.kind != "model":
            return self.known is None or digest(self.record) == self.pinned["code"]
        return digest(self.pinned | self.known.record) == digest(self.pinned)


def subjects_of(folder: Folder, frozen: Round) -> list[Subject]:
    """Return a round's own models and metrics."""
    by_syntax = all(entry.by_syntax for entry in folder.ledger.find(Create))
    found, plan = [], frozen.frozen.plan
    for name, record in plan.models.items():
        if "source" in record:
            known = frozen.freeze.identities.get(name)
            found.append(Subject(name, "model", record, known, digest(record), by_syntax))
        if step := record.get("transform"):
            known = frozen.freeze.identities.get(f"transform {name}")
            found.append(Subject(name, "transform", {"code": step}, known, step, by_syntax))
    later = ((entry, entry.metrics) for entry in frozen.described)
    for entry, metrics in ((frozen.freeze, plan.metrics), *later):
        for name, each in metrics.items():
            if each.code:
                known = entry.identities.get(f"metric {name}")
                found.append(Subject(name, "metric", each.as_json(), known, each.code, by_syntax))
    return list(dict.fromkeys(found))


def all_subjects(folder: Folder) -> dict[Subject, list[int]]:
    """Return every version of every model and metric, with the rounds that had it."""
    found: dict[Subject, list[int]] = {}
    for each in rounds_of(folder):
        for subject in subjects_of(folder, each):
            found[subject] = [*found.pop(subject, []), each.number]  # as its latest round knew it
    return found


def code_names(described: object) -> Iterator[str]:
    """Yield the classes and functions that a model's record or blueprint names."""
    if isinstance(described, dict):
        names = (described.get(key) for key in ("class", "code"))
        yield from (it for each in names if isinstance(each, str) for it in each.split(" | "))
        described = list(described.values())
    for each in described if isinstance(described, list) else ():
        yield from code_names(each)
