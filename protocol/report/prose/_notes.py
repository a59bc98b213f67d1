"""Group like notes, so that those of a large study stay readable."""

from collections.abc import Sequence
from dataclasses import dataclass

from protocol.report._content import Record, distinct, grouped
from protocol.report.prose._wording import counted, few

_MOST_UNGROUPED = 12
_MOST_SHOWN = 3
_MOST_NAMED = 4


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


def note_groups(notes: Sequence[Record]) -> list[NoteGroup]:
    """Say each message once; of many, show the first few of each code."""
    whole = len(distinct(notes, "message")) <= _MOST_UNGROUPED
    groups = []
    for code, rows in grouped(notes, "code").items():
        alike = list(grouped(rows, "message").values())
        cut = len(alike) if whole or len(alike) <= _MOST_SHOWN + 1 else _MOST_SHOWN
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
