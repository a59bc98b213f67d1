"""Open a frozen round: put the look on record, store the predictions, then analyse them."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

import pandas as pd

from protocol.core._notes import Note
from protocol.core._predictions import suffices, table_holds
from protocol.sealing import (
    Folder,
    LabelledRows,
    Sealed,
    Vault,
    digest,
    record_opening,
    record_predictions,
    row_hashes,
    table_bytes,
    table_details,
)
from protocol.sealing._events import Open, Outcome, Replicate, Scored
from protocol.search import Workers
from protocol.study.plan._cases import Case
from protocol.study.record._rounds import Round, rerun_id, rounds_of
from protocol.study.record._tables import compute_tables
from protocol.study.steps._final_fits import predict_cells


def open_round(
    folder: Folder,
    vault: Vault,
    frozen: Round,
    cases: Mapping[tuple[str, str], Case],
    workers: Workers,
    notes: Iterable[Note],
) -> None:
    """Predict the cells that have no stored predictions, and analyse all.

    An opening that was interrupted goes on as the same opening.
    """
    everything, reruns = Sealed.all_in(folder), frozen.freeze.reruns
    sealed = {name: everything[name] for name in frozen.frozen.plan.datasets}
    if frozen.open is None:
        _record_look(folder, vault, frozen, sealed)
    cells = [(it.cell.id, cases[it.names], it.cell) for it in frozen.cells if not it.cell.failed]
    wanted, reusable = (
        [key for key, *_ in cells] + list(map(rerun_id, reruns)),
        _reusable(folder, frozen),
    )
    files = {key: reusable.get(key, f"opened/{frozen.number}/{key}.parquet") for key in wanted}
    missing = {key for key, file in files.items() if not folder.has(file)}

    def store(key: str, table: pd.DataFrame | str, converged: bool) -> None:
        if isinstance(table, str):
            content = table_bytes(pd.DataFrame(), error=folder.ledger.conceal(table))
        else:
            predicted = hashlib.sha256(row_hashes(table["y_pred"]).tobytes()).hexdigest()
            content = table_bytes(
                table, holds=table_holds(table), converged=converged, predicted=predicted
            )
        folder.write(files[key], content)

    shuffled = [(key, case, reruns[key].runs) for key, case, _ in cells if rerun_id(key) in missing]
    predict_cells([each for each in cells if each[0] in missing], shuffled, vault, workers, store)
    scored = {
        key: Scored(file=it, **table_details(folder.checked(it))) for key, it in files.items()
    }
    tables = f"opened/{frozen.number}/tables.json"
    written = folder.write_json(tables, compute_tables(folder, frozen.number, scored))
    names = {name: _store_group_names(folder, vault, each) for name, each in sealed.items()}
    entry = Outcome(
        cells=scored,
        tables=tables,
        notes=[*notes, *_other_fits(frozen, scored)],
        group_names={name: file for name, file in names.items() if file},
        files=written | folder.digests(*files.values()),
        private_files=folder.digests(*filter(None, names.values())),
    )
    folder.ledger.append(entry)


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
    looks = record_opening(datasets, sealed, frozen.freeze.receipt, own)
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
        notes=[*_history_notes(looks.receipts, looks.problem), *_twin_notes(twins, sealed)],
    )
    folder.ledger.append(entry)


def _other_fits(frozen: Round, cells: Mapping[str, Scored]) -> Iterator[Note]:
    """Tell the history what was predicted: a receipt does not cover a model's fitted state."""
    predicted = digest({cell: stored.predicted for cell, stored in cells.items()})
    if refits := len(record_predictions(frozen.freeze.receipt, predicted)):
        yield Note(
            "opened-with-other-fits",
            f"The history has {refits} more openings under this receipt, by models that predicted "
            "otherwise. If you chose among those runs, these results are exploratory.",
        )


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
