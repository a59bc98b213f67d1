"""Group like notes, so that those of a large study stay readable."""

from collections.abc import Sequence
from dataclasses import dataclass

from protocol.report._content import Record, distinct, grouped
from protocol.report.prose._wording import counted, few

_MOST_UNGROUPED = 12
_MOST_SHOWN = 3
_MOST_NAMED = 4

# Notes that tell how to read the results. Any other asks for something.
_FOR_THE_RECORD = {
    *("reruns-limited", "these-datasets-only", "few-datasets", "few-disagreements", "few-groups"),
    *("low-power", "ordered-rows", "overlapping-folds", "within-margin", "false-discovery-rate"),
    *("mean-against-ranks", "rows-exported", "replication", "metric-added"),
    *("folds-not-needed", "inner-search", "seed-selected", "index-column", "lone-classes"),
    *("single-row-class", "class-not-in-test", "raced-on-parts", "jackknife-sets"),
}
# These can make a number wrong, and so come first.
_URGENT = (
    *("biased-procedure", "target-copy", "model-failed", "failed-for-now", "method-corrected"),
    *("predicts-otherwise", "constants-changed", "unseen-label", "possible-groups", "id-column"),
    *("groups-on-both-sides", "test-without-groups", "same-data-twice", "unequal-budget"),
    "reopened",  # it gives the reason for the status
)


@dataclass(frozen=True)
class NoteGroup:
    """The distinct messages of one code: those to show, and the rest with whom they concern."""

    code: str
    shown: list[str]
    rest: list[str]
    rest_summary: str

    @property
    def brief(self) -> list[str]:
        return [*self.shown, self.rest_summary] if self.rest else self.shown


def calls_for_action(notes: Sequence[Record]) -> list[NoteGroup]:
    """Return the notes that ask something of the user, the gravest first."""
    groups = note_groups([note for note in notes if note["code"] not in _FOR_THE_RECORD], 3, 1)
    return sorted(groups, key=lambda group: (*_URGENT, group.code).index(group.code))


def note_groups(
    notes: Sequence[Record], ungrouped: int = _MOST_UNGROUPED, shown: int = _MOST_SHOWN
) -> list[NoteGroup]:
    """Say each message once; of many, show the first few of each code."""
    whole = len(distinct(notes, "message")) <= ungrouped
    groups = []
    for code, rows in grouped(notes, "code").items():
        alike = list(grouped(rows, "message").values())
        cut = len(alike) if whole or len(alike) <= shown + 1 else shown
        messages = [_placed(same) for same in alike]
        others = [row for same in alike[cut:] for row in same]
        about = _subjects(others)
        summary = f"And {len(alike) - cut} more like these{about and f' ({about})'}."
        groups.append(NoteGroup(code, messages[:cut], messages[cut:], summary))
    return groups


def _placed(same: Sequence[Record]) -> str:
    """Return the message, and whom it concerns unless it names them itself."""
    message = str(same[0]["message"])
    names = [*distinct(same, "dataset"), *distinct(same, "model")]
    if all(f'"{name}"' in message or f" {name} " in f" {message} " for name in names):
        return message
    return f"{message} ({_subjects(same)})"


def _subjects(notes: Sequence[Record]) -> str:
    """Name models and their datasets, without suggesting a pair that no note is about."""
    models_by_place: dict[tuple[str, ...], list[str]] = {}
    for model, own in grouped(notes, "model").items():
        named = models_by_place.setdefault(tuple(distinct(own, "dataset")), [])
        named += [] if model is None else [model]
    if len(models_by_place) > _MOST_NAMED:
        return f"{counted(len(notes), 'case')}, in {few(distinct(notes, 'model'), 'model')}"
    parts = (
        " on ".join(filter(None, [few(models, "model"), few(datasets, "dataset")]))
        for datasets, models in models_by_place.items()
    )
    return "; ".join(filter(None, parts))
