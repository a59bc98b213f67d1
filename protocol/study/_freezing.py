"""Fix the models, their choices and the family of comparisons under one digest: the receipt."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from protocol._version import FORMAT_VERSION
from protocol.analysis import plan_pairs
from protocol.core._metrics import METRICS
from protocol.core._notes import Note
from protocol.errors import InputError, suggestion
from protocol.sealing import Folder, Sealed, digest
from protocol.study._choices import Choice
from protocol.study._rounds import PlanRecord, Round, rounds_of
from protocol.study._settings import Settings
from protocol.study._trial_table import effort

_NO_EFFORT = {"trials": 0, "seconds": 0.0, "own": 0}
_TEST_KEYS = {"alpha", "correction", "alternative", "margin"}


def plan_record(
    settings: Settings, datasets: dict[str, Any], models: dict[str, Any], reference: str | None
) -> PlanRecord:
    """Return what a round is known by. `timeout` is left out, as it only limits the waiting."""
    keys = settings.model_dump(exclude={"timeout"}) | {"reference": reference}
    return {"settings": keys, "datasets": datasets, "models": models}


def pair_problems(models: Sequence[str], settings: Settings) -> list[str]:
    if not models:
        return ["There is no model. Add one, or add baselines."]
    if settings.reference is not None and settings.reference not in models:
        hint = suggestion(settings.reference, models)
        return [f'The reference "{settings.reference}" is not among the models. {hint}']
    try:
        plan_pairs(models, settings.compare, settings.reference or models[0])
    except InputError as error:
        return [str(error)]
    return []


def cell_id(plan: PlanRecord, choice: Choice) -> str:
    """Return what stays the same for a fitted model that a later round leaves unchanged."""
    dataset, model = choice["dataset"], choice["model"]
    fitted = [choice[key] for key in ("params", "seeds", "thresholds")]
    positive = plan["datasets"][dataset]["positive"] if choice["thresholds"] else None
    known_by = [plan["datasets"][dataset]["data"], model, plan["models"][model], positive]
    return digest([known_by, fitted, bool(choice["error"]), choice.get("variant")])[:24]


def freeze_round(
    folder: Folder,
    plan: PlanRecord,
    choices: Sequence[Choice],
    models: Sequence[dict[str, Any]],
    reference: str,
    notes: Iterable[Note],
    **more: Any,
) -> Round:
    """Append the `freeze` entry. `models` describes each model for the report, in order."""
    cells = [
        {key: choice[key] for key in ("dataset", "model", "params", "seeds", "thresholds")}
        | {"id": cell_id(plan, choice), "failed": bool(choice["error"])}
        for choice in choices
    ]
    frozen = {
        "format_version": FORMAT_VERSION,
        "plan": plan,
        "reference": reference,
        "cells": cells,
        "family": family(plan, choices, [model["name"] for model in models], reference),
        "earlier": [each.receipt for each in rounds_of(folder) if each.freeze],
    }
    spent = effort(folder)
    details = {
        cell["id"]: spent.get((choice["dataset"], choice["model"]), _NO_EFFORT)
        | {key: value for key, value in choice.items() if key not in cell}
        for cell, choice in zip(cells, choices, strict=True)
    }
    all_notes = [*notes, *_budget_notes(plan, models, spent), *_positive_notes(folder, plan)]
    folder.ledger.append(
        "freeze",
        receipt=digest(frozen),
        frozen=frozen,
        cells=details,
        models=list(models),
        notes=[vars(note) for note in all_notes],
        trials=folder.ledger.trials_mark(),
        **more,
    )
    return rounds_of(folder)[-1]


def family(
    plan: PlanRecord, choices: Sequence[Choice], models: Sequence[str], reference: str
) -> list[dict[str, str]]:
    """Return this round's comparisons. A failed model keeps its own."""
    settings = Settings(**plan["settings"])
    metric = settings.metric[0]
    ids = {(choice["dataset"], choice["model"]): cell_id(plan, choice) for choice in choices}
    pairs = plan_pairs(models, settings.compare, reference)
    members = []
    for dataset in dict.fromkeys(choice["dataset"] for choice in choices):
        positive = plan["datasets"][dataset]["positive"] if METRICS[metric].binary else None
        test = [metric, positive, settings.model_dump(include=_TEST_KEYS)]
        for model, versus in pairs:
            if (dataset, model) in ids and (dataset, versus) in ids:
                sides = [ids[dataset, model], ids[dataset, versus]]
                question = sorted(sides) if settings.alternative == "two-sided" else sides
                key = digest([question, test])[:24]
                members.append({"id": key, "model": sides[0], "versus": sides[1]})
    return members


def family_size(folder: Folder, members: Iterable[Mapping[str, str]]) -> int:
    """Count the comparisons of every round with `members`, an unchanged one once."""
    earlier = (each.frozen["family"] for each in rounds_of(folder) if each.freeze)
    return len({member["id"] for some in (*earlier, members) for member in some})


def _budget_notes(
    plan: PlanRecord, models: Sequence[dict[str, Any]], spent: Mapping[Any, dict[str, Any]]
) -> Iterator[Note]:
    if not any(model["baseline"] for model in models):
        return
    budget = plan["settings"]["budget"]
    for dataset in sorted(plan["datasets"]):
        own = sum(each["own"] for (name, _), each in spent.items() if name == dataset)
        if own > budget:
            yield Note(
                "unequal-budget",
                f"Your own models have had {own} trials in all, over every edit and round, and a "
                f"baseline gets at most {budget}. To even that out, set budget = {own} and narrow "
                "your spaces to what you tried; finished trials are reused.",
                dataset,
            )


def _positive_notes(folder: Folder, plan: PlanRecord) -> Iterator[Note]:
    settings = plan["settings"]
    # The analysis says the same for a metric that needs a positive class.
    if settings["threshold"] and not any(METRICS[name].binary for name in settings["metric"]):
        sealed = Sealed.all_in(folder)
        for name, dataset in sorted(plan["datasets"].items()):
            if dataset["positive"] is None and sealed[name].classes != [0, 1]:
                message = (
                    f'The positive class is "{sealed[name].classes[-1]}", the last in sorted '
                    "order. Set `positive` to choose it."
                )
                yield Note("positive-assumed", message, name)
