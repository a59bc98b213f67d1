"""Fix the models, their choices and the family of comparisons under one digest: the receipt."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from protocol._version import FORMAT_VERSION, METHODS
from protocol.analysis import plan_pairs
from protocol.core._notes import Note
from protocol.report._progress import say
from protocol.report._status import power_text
from protocol.sealing import Folder, Vault, digest, read_table
from protocol.sealing._events import (
    Choice,
    Chosen,
    Comparison,
    Freeze,
    Frozen,
    FrozenCell,
    PlanRecord,
    Reruns,
    Scored,
    Tuned,
    Tuning,
)
from protocol.search import Workers
from protocol.study.plan._cases import Case, described
from protocol.study.plan._entrants import Entrant
from protocol.study.plan._settings import Settings
from protocol.study.record._metrics import metric_key
from protocol.study.record._rounds import family_size, round_number, rounds_of, watched
from protocol.study.record._tables import frame_json
from protocol.study.record._trials import efforts
from protocol.study.steps._final_fits import predict_cells
from protocol.study.steps._forecast import forecast_power, power_floor, power_notes
from protocol.study.steps._stored_models import store_metrics, store_models

_EDITED = (
    "It was edited or dropped after its validation scores were shown. In this design they hold "
    "test rows, so the results are exploratory."
)
_RETESTED = (
    "The comparisons were changed ({}) after validation scores were shown. In this design those "
    "hold test rows, so the results are exploratory."
)
_TEST_KEYS = {"alpha", "correction", "alternative", "margin"}


@dataclass(frozen=True)
class TunedPlan:
    """A plan with a choice for each of its cases, and the reference model's reruns."""

    record: PlanRecord
    entrants: Sequence[Entrant]
    choices: Mapping[Case, Choice]
    reference: str
    reruns: Mapping[Case, Reruns]
    notes: list[Note]


def freeze_round(
    folder: Folder, vault: Vault, plan: TunedPlan, workers: Workers, in_use: list[str] | None
) -> str | None:
    """Append the `freeze` entry, and return in words what its comparisons can detect."""
    earlier, spent, cases = rounds_of(folder), efforts(folder), list(plan.choices)
    settings, cells = cases[0].data.settings, {}
    for case, choice in plan.choices.items():
        if case.entrant.searched and (effort := spent.get(case.names)):
            choice = choice.with_(trials=effort.trials, seconds=effort.seconds)
        # A model that was trained anew for this round must not pass as the one that was scored.
        for each in earlier if choice.behaviour else ():
            scored = each.scored.get(_cell_id(plan.record, choice))
            if scored and not _predicts_as_scored(case, choice, scored, vault, workers):
                choice = choice.with_(variant=each.number)
        cells[_cell_id(plan.record, choice)] = case, choice
    ids = {case: key for key, (case, _) in cells.items()}
    members = _family(plan, ids)
    size = family_size(earlier, members)
    opened = {member.id for each in earlier if each.results for member in each.frozen.family}
    new = [member for member in members if member.id not in opened]
    power, files = forecast_power(folder, cells, new, size, workers)
    frozen = Frozen(
        format_version=FORMAT_VERSION,
        plan=plan.record,
        reference=plan.reference,
        cells=[
            FrozenCell(
                **it.model_dump(include=set(Chosen.model_fields)), id=key, failed=bool(it.error)
            )
            for key, (_, it) in cells.items()
        ],
        family=members,
        earlier=[each.freeze.receipt for each in earlier],
    )
    adapted = list(_adapted(folder, plan))
    tuning = set(Tuning.model_fields)
    entry = Freeze(
        receipt=digest(frozen.as_json()),
        frozen=frozen,
        cells={key: Tuning(**it.model_dump(include=tuning)) for key, (_, it) in cells.items()},
        models=[described(entrant, cases) for entrant in plan.entrants],
        notes=[
            *plan.notes,
            *power_notes(power, settings.tested),
            *_notes(folder, cases),
            *adapted,
        ],
        trials=folder.ledger.trials_mark(),
        reruns={ids[case]: runs for case, runs in plan.reruns.items()},
        forecast=None if power is None else frame_json(power),
        private_files=files
        | store_models(folder, plan.entrants)
        | store_metrics(folder, settings.metrics),
        in_use=in_use or list(plan.record.settings),
        methods=METHODS,
        watched=sorted({note.dataset for note in adapted if note.dataset}),
    )
    folder.ledger.append(entry)
    for choice in plan.choices.values():
        for note in (note for note in choice.notes if note.code == "tuned-for-other-metric"):
            say(f'Warning about model "{choice.model}": {note.message}')
    say(f"Frozen, with a family of {size}.")
    if power is not None:
        return power_text(power, settings.tested.name)
    plain = not any(it.entrant.searched or it.data.sealed.entry.weighted for it in cases)
    return power_floor(cases[0].data, size) if size and plain else None


def _adapted(folder: Folder, plan: TunedPlan) -> Iterator[Note]:
    """Tell what was changed in this round after `tune` had shown scores on test rows."""
    number, defaults = round_number(folder), Settings().model_dump()
    for each in watched(folder, number, plan.choices.values()):
        yield Note("edited-while-watching", _EDITED, each.dataset, each.model)
    now, changed = defaults | plan.record.settings, set()
    for shown in (it.plan for it in folder.ledger.find(Tuned) if it.round == number and it.plan):
        keys = {*_TEST_KEYS, "compare", *["reference"] * (now["reference"] in shown.models)}
        changed |= {key for key in keys if (defaults | shown.settings)[key] != now[key]}
    for data in dict.fromkeys(case.data for case in plan.choices) if changed else ():
        if not data.sealed.design.withholds:
            message = _RETESTED.format(", ".join(sorted(changed)))
            yield Note("edited-while-watching", message, data.name)


def _cell_id(plan: PlanRecord, choice: Choice) -> str:
    """Return what stays the same for a fitted model that a later round leaves unchanged."""
    dataset, fitted = (
        plan.datasets[choice.dataset],
        [choice.params, choice.seeds, choice.thresholds],
    )
    positive = dataset.positive if choice.thresholds else None
    known_by = [dataset.data, choice.model, plan.models[choice.model], positive]
    return digest([known_by, fitted, bool(choice.error), choice.variant])[:24]


def _predicts_as_scored(
    case: Case, choice: Choice, scored: Scored, vault: Vault, workers: Workers
) -> bool:
    """Ask on the test rows, which are open already: on training rows most fits agree."""
    if vault.locked or scored.error:
        return False
    tables: list[pd.DataFrame | str] = []
    predict_cells([("", case, choice)], (), vault, workers, lambda _, it, __: tables.append(it))
    before, now = read_table(case.data.sealed.folder.checked(scored.file)), tables[0]
    scores = before.filter(regex="^(proba|score)_").columns
    return (
        not isinstance(now, str)
        and now.columns.equals(before.columns)
        and now["y_pred"].tolist() == before["y_pred"].tolist()
        and np.allclose(now[scores].to_numpy(float), before[scores].to_numpy(float))
    )


def _family(plan: TunedPlan, ids: Mapping[Case, str]) -> list[Comparison]:
    """Return this round's comparisons. A failed model keeps its own."""
    members = []
    for data in dict.fromkeys(case.data for case in ids):
        settings, own = data.settings, {c.entrant.name: ids[c] for c in ids if c.data is data}
        positive = data.classes.named if settings.tested.binary else None
        test = [metric_key(settings.tested), positive, settings.model_dump(include=_TEST_KEYS)]
        names = [entrant.name for entrant in plan.entrants]
        for model, versus in plan_pairs(names, settings.compare, plan.reference):
            if model in own and versus in own:
                sides = [own[model], own[versus]]
                question = sorted(sides) if settings.alternative == "two-sided" else sides
                key = digest([question, test])[:24]
                members.append(Comparison(id=key, model=sides[0], versus=sides[1]))
    return members


def _notes(folder: Folder, cases: Sequence[Case]) -> Iterator[Note]:
    datasets = sorted({case.data for case in cases}, key=lambda data: data.name)
    settings, spent = datasets[0].settings, efforts(folder, lambda _, owner: not owner.baseline)
    for data in datasets if any(case.entrant.baseline for case in cases) else ():
        own = sum(each.trials for (name, _), each in spent.items() if name == data.name)
        if own > settings.budget:
            yield Note(
                "unequal-budget",
                f"Your own models have had {own} trials in all, over every edit and round, and a "
                f"baseline gets at most {settings.budget}. To even that out, set budget = {own} "
                "and narrow your spaces to what you tried; finished trials are reused.",
                data.name,
            )
    # The analysis says the same for a metric that needs a positive class.
    for data in datasets if settings.threshold and not settings.binary else ():
        if data.classes.named is None and data.classes.labels != [0, 1]:
            message = (
                f'The positive class is "{data.classes.labels[-1]}", the last in sorted order. '
                "Set `positive` to choose it."
            )
            yield Note("positive-assumed", message, data.name)
