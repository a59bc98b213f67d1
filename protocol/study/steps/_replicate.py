"""Score a study's frozen models on new rows, as a study of its own beside the original."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from protocol.core._classes import Classes
from protocol.core._notes import Note
from protocol.core._rows import Container, Sample, plain_labels
from protocol.data import Dataset, read_dataset
from protocol.errors import InputError, SealedError, refuse
from protocol.sealing import Folder, LabelledRows, Profile, Sealed, Source, Vault, loose_row_hashes
from protocol.sealing._events import Replicate
from protocol.study._results import Results
from protocol.study.plan._datasets import Planned
from protocol.study.plan._settings import Settings
from protocol.study.record._export import one_dataset
from protocol.study.record._rounds import Round, rounds_of
from protocol.study.record._tables import frame_json
from protocol.study.steps._order import Steps
from protocol.study.steps._stored_models import stored_metric, stored_models

# The keys that describe the original file, and need not hold for a new one.
_FILE_KEYS = (
    "source",
    "header",
    "separator",
    "decimal",
    "encoding",
    "sheet",
    "test",
    "order",
    "splits",
)


def replication(
    folder: Folder, vault: Vault, data: str, out: Path, dataset: str | None, target: str | None
) -> Steps:
    """Seal a study that fits the frozen models on the old rows, and tests them on the new."""
    opened = next((each for each in reversed(rounds_of(folder)) if each.results), None)
    if opened is None:
        raise InputError(f"The study in {folder.name} has no results to replicate. Open it first.")
    if out.resolve() == folder.path.resolve():
        raise InputError("A replication is a study of its own. Give --out a new folder.")
    entrants, others, problems = stored_models(folder, opened)
    refuse(problems)
    if others:
        raise InputError(
            f"These models were fitted outside the study, so it cannot fit them again: "
            f"{', '.join(others)}. Score them on the new rows with "
            "protocol.seal(X_dev, y_dev, test=(X_new, y_new))."
        )
    sealed = one_dataset(folder, dataset)
    if sealed.name not in (plan := opened.frozen.plan).datasets:
        raise InputError(
            f'"{sealed.name}" is not in the plan of round {opened.number}. Name another.'
        )
    own = sealed.all_rows(vault)
    own = replace(own, parts=[(read(), y) for read, y in own.parts])
    X = own.parts[0][0]
    new, notes = _new_rows(sealed, X, data, target)
    notes += _overlap_notes([part for part, _ in own.parts], new, data)
    if Profile(own).holds([Profile(LabelledRows([(new.X, new.y)])).sketch]):
        raise SealedError(
            f"{data} is mostly the study's own rows with edited values: their labels run alike, or "
            "most columns agree. That is no replication: collect new rows."
        )
    source = Source(sealed.name, replace(sealed.dev, X=X), None, new, sealed.details, tuple(notes))
    keys = {"design": "holdout", "permutations": 0, "reference": opened.frozen.reference}
    settings, destination = Settings.model_validate(plan.settings | keys), Folder(out)
    settings = settings.defining(stored_metric(folder, each) for each in opened.options.metrics)
    origins = [entry.receipt for entry in destination.ledger.find(Replicate)]
    in_use = any(entry.event in ("tune", "freeze") for entry in destination.ledger.entries)
    if in_use and origins != [opened.freeze.receipt]:
        raise InputError(f"{out} holds another study. Give --out a new folder.")
    planned = [Planned.of(source, settings, plan.datasets[sealed.name].positive)]
    steps = Steps(destination, Vault(destination), settings, planned, entrants)
    steps.seal()
    if not origins:
        with destination.writing():
            destination.ledger.append(_origin(folder, opened, sealed, steps))
    return steps


def _origin(folder: Folder, opened: Round, sealed: Sealed, steps: Steps) -> Replicate:
    """Hand the new study the original's comparisons, and its choices where it has single ones."""
    original, receipt = Results._from_round(folder, opened), opened.freeze.receipt
    pairs = original.comparisons
    pairs = pairs[(pairs["dataset"] == sealed.name) & pairs["current"].astype(bool)]
    single = len(sealed.folds) == 1
    frozen = {each.names: each.choice for each in opened.cells if single and not each.cell.failed}
    choices = {
        case.key: frozen[case.names].with_(
            case=case.key, constants=case.constants, searches=[], notes=[], variant=None
        )
        for case in steps.cases()[0]
        if case.names in frozen
    }
    how = "with their frozen parameters and seeds" if single else "tuned on all its rows"
    message = (
        f"This replicates the {original.status} study with receipt {receipt[:12]}: its models, "
        f"{how}, are scored on every new row."
    )
    notes = [Note("replication", message)]
    return Replicate(receipt=receipt, comparisons=frame_json(pairs), choices=choices, notes=notes)


def _new_rows(
    sealed: Sealed, old: Container, data: str, target: str | None
) -> tuple[Sample, list[Note]]:
    """Read the new file as the original was read, and bring it into the same columns."""
    keys = {k: v for k, v in (sealed.details.reading or {}).items() if k not in _FILE_KEYS}
    kinds = dict(zip(getattr(old, "columns", ()), sealed.details.kinds, strict=False))
    if sealed.entry.weighted and not isinstance(keys.get("weights"), str):
        raise InputError(
            f"The study's weights were no column of a file, so those of {data} are not known. Give "
            "both parts to protocol.Dataset(X, y, test=(X_new, y_new), weights=(w, w_new))."
        )
    keys["target"] = target or keys.get("target")
    found = read_dataset(data, **keys)
    if named := [name for name in found.X.columns if kinds.get(name, "numeric") != "numeric"]:
        keys |= {
            kind: [name for name in named if kinds[name] == kind]
            for kind in ("categorical", "text")
        }
        found = read_dataset(data, **keys)
    X = _same_columns(found, old, kinds, data)
    try:
        labels = Classes(sealed.entry.classes).match(plain_labels(found.y))
    except InputError:
        raise InputError(
            f"The labels of {data} are not the study's classes, {sealed.entry.classes}. Name the "
            "right column with --target."
        ) from None
    return Sample(labels, found._rows, found.groups, X, weights=found.weights), list(found.notes)


def _same_columns(found: Dataset, old: Container, kinds: dict[str, str], data: str) -> Container:
    X, width = found.X, old.shape[1]
    if not kinds:  # the original was a matrix, whose columns have no names
        if X.shape[1] != width or set(found._kinds) != {"numeric"}:
            raise InputError(
                f"{data} must have the study's {width} numeric features, in their order."
            )
        matrix = X.to_numpy(float)
        return matrix if isinstance(old, np.ndarray) else type(old)(matrix)
    if lacking := [name for name in kinds if name not in X.columns]:
        raise InputError(f"{data} lacks the study's columns {', '.join(lacking[:10])}. Add them.")
    now = dict(zip(X.columns, found._kinds, strict=True))
    if other := [
        name for name, kind in kinds.items() if now[name] != kind and X[name].notna().any()
    ]:
        raise InputError(f"In {data}, {', '.join(other[:10])} must hold numbers, as in the study.")
    return X[list(kinds)]


def _overlap_notes(parts: list[Any], new: Sample, data: str) -> list[Note]:
    """Refuse rows that are mostly the study's own, beyond what its own duplicates make likely."""
    own = np.concatenate([loose_row_hashes(part)[0] for part in parts])
    hashes = loose_row_hashes(new.X)[0]
    copies = np.isin(hashes, own)
    # A fresh row repeats an old one about as often as an old row repeats another (Good-Turing).
    counts = pd.Series(own).value_counts()
    natural = 1 - (counts == 1).sum() / len(own)
    repeats = pd.Series(hashes).value_counts()
    # Rows taken from the study never occur more often than they do in it.
    taken = np.minimum(repeats, counts.reindex(repeats.index, fill_value=0)).sum() / len(hashes)
    if copies.mean() > 0.5 and taken > min(0.98, natural + 0.1):
        raise SealedError(
            f"{int(copies.sum()):,} of the {len(copies):,} rows of {data} are the study's own. "
            "A new split of old data is no replication: collect new rows, or drop the old ones."
        )
    notes = []
    if copies.any():
        message = (
            f"{int(copies.sum()):,} of {len(copies):,} new rows have the features of a row of the "
            f"original study, in which {natural:.0%} of rows repeat another."
        )
        notes.append(Note("replication-duplicates", message))
    return notes
