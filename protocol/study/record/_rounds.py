"""The rounds of a study as its ledger tells them, and the status that follows from them."""

from collections.abc import Iterable
from dataclasses import dataclass

from protocol.core._options import Options
from protocol.core._status import Status
from protocol.errors import InputError
from protocol.sealing import Folder, Sealed
from protocol.sealing._events import (
    Choice,
    Comparison,
    Describe,
    Freeze,
    Frozen,
    FrozenCell,
    Json,
    Open,
    Outcome,
    Reopen,
    Replicate,
    Scored,
    Tuned,
    Tuning,
)
from protocol.study.record._metrics import recorded_metrics


@dataclass(frozen=True, eq=False)
class Round:
    """The entries of a round that is frozen; a step that has not happened is None."""

    freeze: Freeze
    open: Open | None = None
    results: Outcome | None = None
    described: tuple[Describe, ...] = ()

    @property
    def number(self) -> int:
        return self.freeze.round

    @property
    def state(self) -> str:
        return "opened" if self.results else "opening" if self.open else "frozen"

    @property
    def frozen(self) -> Frozen:
        return self.freeze.frozen

    @property
    def options(self) -> Options:
        return self.options_of(None)

    def options_of(self, described: Describe | None) -> Options:
        """Return the options, with any metrics that were added after the opening."""
        plan = self.frozen.plan
        settings: Json = plan.settings | ({"metric": described.metric} if described else {})
        options = Options(**{key: settings[key] for key in Options.model_fields if key in settings})
        return options.defining(recorded_metrics((described or plan).metrics))

    @property
    def cells(self) -> list["RoundCell"]:
        return [RoundCell(self, cell) for cell in self.frozen.cells]

    @property
    def scored(self) -> dict[str, Scored]:
        return self.results.cells if self.results else {}


@dataclass(frozen=True)
class RoundCell:
    """A frozen cell, with the round that froze it."""

    round: Round
    cell: FrozenCell

    @property
    def names(self) -> tuple[str, str]:
        return self.cell.dataset, self.cell.model

    @property
    def positive(self) -> object:
        return self.round.frozen.plan.datasets[self.cell.dataset].positive

    @property
    def tuning(self) -> Tuning:
        return self.round.freeze.cells[self.cell.id]

    @property
    def scored(self) -> Scored | None:
        return self.round.scored.get(self.cell.id)

    @property
    def choice(self) -> Choice:
        return Choice(**self.cell.model_dump(exclude={"id", "failed"}), **self.tuning.as_json())


def judge(rounds: list[Round], reached: int) -> Status:
    """Return the status of some rounds, for someone who has `reached` the round of that number."""
    looks = max((each.open.earlier_openings for each in rounds if each.open), default=0)
    looks += sum(each.results.other_fits for each in rounds if each.results)
    return Status(reached - 1, looks, sorted({n for each in rounds for n in each.freeze.watched}))


def rounds_of(folder: Folder) -> list[Round]:
    """Return the frozen rounds: all but one that is still open to changes."""
    opens = {entry.round: entry for entry in folder.ledger.find(Open)}
    results: dict[int, Outcome] = {}
    described: dict[int, tuple[Describe, ...]] = {}
    for entry in folder.ledger.entries:
        if isinstance(entry, Outcome):
            results[entry.round], described[entry.round] = entry, ()
        elif isinstance(entry, Describe):
            described[entry.of_round] += (entry,)
    return [
        Round(it, opens.get(it.round), results.get(it.round), described.get(it.round, ()))
        for it in folder.ledger.find(Freeze)
    ]


def round_number(folder: Folder) -> int:
    return max((entry.round for entry in folder.ledger.entries), default=1)


def current_round(folder: Folder) -> Round | None:
    """Return the latest round, or None while it is not frozen."""
    return next((each for each in rounds_of(folder) if each.number == round_number(folder)), None)


def state_of(folder: Folder) -> str:
    return current.state if (current := current_round(folder)) else "sealed"


def is_only_tuned(folder: Folder) -> bool:
    """Tell whether a study has validation scores, and no opening has begun."""
    choices = (it for entry in folder.ledger.find(Tuned) for it in entry.choices.values())
    return any(choice.searches for choice in choices) and not folder.ledger.find(Open)


def family_size(rounds: Iterable[Round], more: Iterable[Comparison] = ()) -> int:
    """Count the comparisons of every round, an unchanged one once."""
    return len({each.id for some in (more, *(r.frozen.family for r in rounds)) for each in some})


def frozen_choices(folder: Folder) -> dict[str, Choice]:
    """Return, by the key of the case, what an earlier round or a replicated study has fixed."""
    found: dict[str, Choice] = {}
    for entry in folder.ledger.find(Replicate):
        found |= entry.choices
    for each in (cell for frozen in rounds_of(folder) for cell in frozen.cells):
        if each.tuning.case and not each.cell.failed:
            found[each.tuning.case] = each.choice
    return found


def watched(folder: Folder, number: int, kept: Iterable[Choice]) -> list[Choice]:
    """Return what a round scored on test rows while it was tuned, and has not `kept`."""
    sealed, final = Sealed.all_in(folder), {(choice.case, choice.constants) for choice in kept}
    tuned = (entry for entry in folder.ledger.find(Tuned) if entry.round == number)
    return [
        choice
        for choice in (choice for entry in tuned for choice in entry.choices.values())
        if choice.validation is not None and not sealed[choice.dataset].design.withholds
        if (choice.case, choice.constants) not in final
    ]


def rerun_id(cell: str) -> str:
    """Return the id under which a cell's reruns on shuffled labels are stored."""
    return f"{cell}-shuffled"


def reported_cells(rounds: list[Round]) -> list[RoundCell]:
    """Return the cells that the last of these rounds reports.

    They are its own, and those that an earlier round scored and this one dropped: leaving a
    dataset or model out of the plan does not hide it.
    """
    cells: dict[tuple[str, str], RoundCell] = {}
    for each in reversed(rounds):
        if (
            each is rounds[-1]
            or each.results
            and each.options.metrics == rounds[-1].options.metrics
        ):
            for cell in each.cells:
                cells.setdefault(cell.names, cell)
    datasets = list(dict.fromkeys(dataset for dataset, _ in cells))
    return sorted(cells.values(), key=lambda each: datasets.index(each.cell.dataset))


def reopen(folder: Folder, reason: str) -> int:
    """Start another round, unless this reason has started one; return that round's number."""
    if not isinstance(reason, str) or not reason.strip():
        raise InputError("Say why the study is reopened: the reason is part of its record.")
    with folder.writing():
        for entry in folder.ledger.find(Reopen):
            if entry.reason == reason.strip():
                return entry.round
        if not rounds_of(folder):
            raise InputError(
                f"The study in {folder.name} is not frozen yet, so there is nothing to reopen. "
                "Edit and tune freely, and leave `reopen` out."
            )
        # A round that is under way serves this reason too.
        under_way = current_round(folder) is None
        folder.ledger.append(
            Reopen(event="reason" if under_way else "reopen", reason=reason.strip())
        )
        return round_number(folder)
