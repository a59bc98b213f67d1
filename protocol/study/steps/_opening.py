"""Open a frozen round: put the look on record, store the predictions, then analyse them."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from protocol.core._metrics import Metric, Needs
from protocol.core._notes import Note
from protocol.core._predictions import suffices, table_holds
from protocol.sealing import (
    Folder,
    LabelledRows,
    Sealed,
    Vault,
    canonical,
    digest,
    record_opening,
    record_predictions,
    row_hashes,
    table_bytes,
    table_details,
)
from protocol.sealing._events import Describe, Open, Outcome, Replicate, Scored, Seal
from protocol.search import Workers, is_passing
from protocol.study.plan._cases import Case
from protocol.study.record._metrics import metric_key, metric_records
from protocol.study.record._rounds import Round, rerun_id, rounds_of
from protocol.study.record._tables import compute_tables
from protocol.study.steps._final_fits import predict_cells
from protocol.study.steps._shuffles import rerun_until_clear
from protocol.study.steps._stored_models import store_metrics

_FEW_CELLS = 5_000_000


def open_round(
    folder: Folder,
    vault: Vault,
    frozen: Round,
    cases: Mapping[tuple[str, str], Case],
    workers: Workers,
    notes: Iterable[Note],
    metrics: list[Metric],
) -> None:
    """Predict the cells that have no stored predictions, and analyse all.

    An opening that was interrupted goes on as the same opening, and so does one with fits that
    failed for a passing cause: those of `cases` are tried again.
    """
    everything, reruns = Sealed.all_in(folder), frozen.freeze.reruns
    sealed = {name: everything[name] for name in frozen.frozen.plan.datasets}
    if frozen.open is None:
        _record_look(folder, vault, frozen, sealed)
    attempt = sum(entry.round == frozen.number for entry in folder.ledger.find(Outcome))
    place, suffix = f"opened/{frozen.number}", f"-{attempt + 1}" * bool(attempt)
    cells = [
        (c.cell.id, cases[c.names], c.cell)
        for c in frozen.cells
        if c.names in cases and not c.cell.failed
    ]
    keys = [key for key, *_ in cells] + [rerun_id(key) for key, *_ in cells if key in reruns]
    files = {key: f"{place}/{key}{suffix}.parquet" for key in keys}
    kept = _reusable(folder, frozen) | {k: it.file for k, it in frozen.scored.items()}
    files |= {key: kept[key] for key in keys if key in kept and _is_final(folder, kept[key])}
    missing = {key for key, file in files.items() if not _is_final(folder, file)}

    def store(key: str, table: pd.DataFrame | str, converged: bool) -> None:
        if not (attempt and isinstance(table, str) and is_passing(table)):
            folder.write(files[key], _stored(folder, table, converged, frozen.options.tested.needs))

    shuffled = [(key, case, reruns[key].runs) for key, case, _ in cells if rerun_id(key) in missing]
    stepwise = {key: case for key, case, runs in shuffled if not runs}
    shuffled = [each for each in shuffled if each[0] not in stepwise]
    predict_cells([each for each in cells if each[0] in missing], shuffled, vault, workers, store)
    rerun_until_clear(folder, vault, stepwise, workers, store)
    written = {key: file for key, file in files.items() if folder.has(file)}
    scored = {k: Scored(file=it, **table_details(folder.checked(it))) for k, it in written.items()}
    if (scored := frozen.scored | scored) == frozen.scored and attempt:
        return
    others, refitted = _other_fits(folder, frozen, scored)
    names = {name: _store_group_names(folder, vault, each) for name, each in sealed.items()}
    entry = Outcome(
        cells=scored,
        tables=f"{place}/tables{suffix}.json",
        notes=[*notes, *_outcome_notes(folder, frozen, scored, others)],
        trials=folder.ledger.trials_mark(),
        other_fits=others,
        refitted=refitted,
        group_names={name: file for name, file in names.items() if file},
        private_files=folder.digests(*filter(None, names.values())),
    )
    opened = replace(rounds_of(folder)[frozen.number - 1], results=entry)
    tables = folder.write_json(entry.tables, compute_tables(folder, opened, at_hand=metrics))
    predictions = folder.digests(*(each.file for each in scored.values()))
    folder.ledger.append(entry.with_(files=tables | predictions))


def describe_round(folder: Folder, opened: Round, metrics: list[Metric]) -> None:
    """Score an opened round's stored predictions on further metrics, which is no new look."""
    assert opened.results
    key = digest([opened.results.tables, list(map(metric_key, metrics))])[:12]
    entry = Describe(
        of_round=opened.number,
        metric=[each.name for each in metrics],
        metrics=metric_records(metrics),
        tables=f"opened/{opened.number}/tables-{key}.json",
    )
    written = folder.write_json(entry.tables, compute_tables(folder, opened, entry, metrics))
    folder.ledger.append(entry.with_(files=written, private_files=store_metrics(folder, metrics)))


def failed_for_now(folder: Folder, scored: Mapping[str, Scored]) -> set[str]:
    """Return the cells of which a fit ran out of memory or time, or lost its worker."""
    reveal = folder.reveal()
    keys = (key for key, each in scored.items() if each.error and is_passing(reveal(each.error)))
    return {key.removesuffix(rerun_id("")) for key in keys}


def _is_final(folder: Folder, file: str) -> bool:
    if not folder.has(file):
        return False
    error = table_details(folder.checked(file)).get("error")
    return not (error and is_passing(folder.reveal()(error)))


def _stored(folder: Folder, table: pd.DataFrame | str, converged: bool, tested: Needs) -> bytes:
    if isinstance(table, str):
        return table_bytes(pd.DataFrame(), error=folder.ledger.conceal(table))
    answers = {"predicted": table["y_pred"]}
    if tested != "labels":
        answers["ranked"] = table.filter(regex="^(proba|score)_").round(3)
    digests = {k: hashlib.sha256(row_hashes(it).tobytes()).hexdigest() for k, it in answers.items()}
    return table_bytes(table, holds=table_holds(table), converged=converged, **digests)


def _reusable(folder: Folder, frozen: Round) -> dict[str, str]:
    """Return the files of earlier rounds that answer for unchanged cells of this one."""
    found = {}
    for earlier in rounds_of(folder):
        reruns = earlier.freeze.reruns.items()
        changed = {rerun_id(key) for key, runs in reruns if runs != frozen.freeze.reruns.get(key)}
        for key, scored in earlier.scored.items():
            if scored.holds and suffices(scored.holds, frozen.options.needs) and key not in changed:
                found[key] = scored.file
    return found


def _store_group_names(folder: Folder, vault: Vault, sealed: Sealed) -> str | None:
    if sealed.entry.test_groups is None:
        return None
    file = f"opened/group-names-{sealed.key[:16]}.parquet"
    if not folder.has(file):
        folder.write(file, table_bytes(sealed.test(vault).truth()[["group"]].drop_duplicates()))
    folder.checked(file)
    return file


def _record_look(folder: Folder, vault: Vault, frozen: Round, sealed: Mapping[str, Sealed]) -> None:
    def rows(dataset: Sealed) -> LabelledRows:
        whole = dataset.all_rows(vault)
        # A replication trains on the original's rows by design, so only its new rows count.
        return LabelledRows(whole.parts[-1:]) if folder.ledger.find(Replicate) else whole

    datasets = {name: partial(rows, each) for name, each in Sealed.all_in(folder).items()}
    rounds = rounds_of(folder)
    own = [each.freeze.receipt for each in rounds]
    cells = sum(each.rows * each.features for each in folder.ledger.find(Seal))
    looks = record_opening(datasets, sealed, frozen.freeze.receipt, own, cells <= _FEW_CELLS)
    twins = {
        name: [it for it in datasets if it in looks.holds[name] or name in looks.holds[it]]
        for name in sealed
    }
    # The round in which each dataset was first opened here; 0 if it was opened elsewhere before.
    before: dict[str, int] = {}
    for each in rounds:
        before |= each.open.first_look if each.open else {}
    first_look = {}
    for name in sealed:
        known = [before[other] for other in (name, *looks.holds[name]) if other in before]
        first_look[name] = min(known, default=0 if looks.receipts[name] else frozen.number)
    counted = [each.open.earlier_openings for each in rounds if each.open]
    entry = Open(
        receipt=frozen.freeze.receipt,
        earlier_openings=max(len(set().union(*looks.receipts.values())), *counted, 0),
        first_look=first_look,
        sharing=sorted(
            {*_sharing(Sealed.all_in(folder), vault), *(name for name in twins if twins[name])}
        ),
        notes=[*_history_notes(looks.receipts, looks.problem), *_twin_notes(twins, sealed)],
    )
    folder.ledger.append(entry)


def _sharing(datasets: Mapping[str, Sealed], vault: Vault) -> Iterator[str]:
    """Yield the datasets that have rows of another, beyond what their own repeats make likely."""
    hashes = {}
    for name, sealed in datasets.items() if len(datasets) > 1 else ():
        parts = [row_hashes(read()) for read, _ in sealed.all_rows(vault).parts]
        hashes[name] = np.unique(np.concatenate(parts), return_counts=True)
    for name, (own, counts) in hashes.items():
        once = own[counts == 1]
        natural = 1 - len(once) / counts.sum()
        for other in hashes.keys() - {name}:
            if len(once) and np.isin(once, hashes[other][0]).mean() > 2 * natural + 0.05:
                yield from (name, other)


def _other_fits(
    folder: Folder, frozen: Round, scored: Mapping[str, Scored]
) -> tuple[int, list[str]]:
    """Count the looks under this receipt that predicted otherwise, and name their datasets.

    A receipt does not cover a model's fitted state, so the history is told what was predicted.
    """
    cells = {key: digest([it.predicted, it.ranked])[:16] for key, it in scored.items() if it.holds}
    # The first release told the history one digest of all the labels.
    attempts = (
        entry.cells for entry in folder.ledger.find(Outcome) if entry.round == frozen.number
    )
    own = {digest({k: it.predicted for k, it in each.items()}) for each in (scored, *attempts)}
    differing = []
    for other in record_predictions(frozen.freeze.receipt, canonical(cells)) - own:
        theirs = json.loads(other) if other.startswith("{") else dict.fromkeys(cells)
        differing.append({key for key in cells.keys() & theirs if cells[key] != theirs[key]})
    datasets = {
        each.cell.dataset for each in frozen.cells if any(each.cell.id in it for it in differing)
    }
    return sum(map(bool, differing)), sorted(datasets)


def _outcome_notes(
    folder: Folder, frozen: Round, scored: Mapping[str, Scored], others: int
) -> Iterator[Note]:
    if others:
        yield Note(
            "opened-with-other-fits",
            f"The history has {others} more openings under this receipt, by models that predicted "
            "otherwise. Each is another look, so these results are exploratory.",
        )
    failing = failed_for_now(folder, scored)
    for each in (each for each in frozen.cells if each.cell.id in failing):
        message = "The cause may pass. The same command tries the fit again, in this same opening."
        yield Note("failed-for-now", message, *each.names)


def _history_notes(receipts: Mapping[str, set[str]], problem: str | None) -> Iterator[Note]:
    for dataset, others in receipts.items():
        if others:
            times = "once" if len(others) == 1 else f"{len(others)} times"
            yield Note(
                "earlier-openings",
                f"This data was opened {times} before, under another plan or split, so the "
                "results are exploratory. The p-values do not allow for that.",
                dataset,
            )
    if problem:
        yield Note(
            "history-not-recorded",
            f"This look was not recorded in the history ({problem}), and earlier looks may have "
            "been missed. Set PROTOCOL_HOME to a writable folder.",
        )


def _twin_notes(twins: Mapping[str, list[str]], planned: Mapping[str, Sealed]) -> Iterator[Note]:
    for name, others in twins.items():
        for other in others:
            effect = (
                "they are no independent evidence"
                if other in planned
                else "work on that one may have seen these test rows"
            )
            message = f'This is the same data as "{other}" in this study, so {effect}.'
            yield Note("same-data-twice", message, name)
