"""Open a frozen round: put the look on record, store the predictions, then analyse them."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from protocol.core._notes import Note
from protocol.errors import InputError
from protocol.sealing import (
    Folder,
    Sealed,
    Vault,
    digest,
    record_opening,
    row_hashes,
    table_bytes,
    table_details,
)
from protocol.study._predictions import needed, suffices, table_holds
from protocol.study._rounds import Round, rerun_id, rounds_of
from protocol.study._tables import compute_tables, tables_json

# Takes a cell's id, its table or the reason why it has none, and whether its fits converged.
Store = Callable[[str, pd.DataFrame | InputError, bool], None]


def open_round(
    folder: Folder,
    vault: Vault,
    frozen: Round,
    predict: Callable[[set[str], Store], None],
    notes: Iterable[Note],
) -> Round:
    """Have `predict` answer for the cells that have no stored predictions, and analyse all.

    An opening that was interrupted goes on as the same opening.
    """
    assert frozen.freeze is not None
    vault.unlock()
    everything = Sealed.all_in(folder)
    sealed = {name: everything[name] for name in frozen.frozen["plan"]["datasets"]}
    if frozen.open is None:
        _record_look(folder, vault, frozen, sealed)
    wanted = [cell["id"] for cell in frozen.frozen["cells"] if not cell["failed"]]
    wanted += [rerun_id(cell) for cell in frozen.freeze.get("reruns", {})]
    reusable = _reusable(folder, frozen)
    files = {cell: reusable.get(cell, f"opened/{frozen.number}/{cell}.parquet") for cell in wanted}

    def store(cell: str, table: pd.DataFrame | InputError, converged: bool) -> None:
        if isinstance(table, InputError):
            content = table_bytes(pd.DataFrame(), error=folder.ledger.conceal(str(table)))
        else:
            predicted = hashlib.sha256(row_hashes(table["y_pred"]).tobytes()).hexdigest()
            content = table_bytes(
                table, holds=table_holds(table), converged=converged, predicted=predicted
            )
        folder.write(files[cell], content)

    predict({cell for cell in wanted if not folder.has(files[cell])}, store)
    cells = {
        cell: {"file": file, **table_details(folder.checked(file))} for cell, file in files.items()
    }
    opened = rounds_of(folder)[-1]
    tables = f"opened/{frozen.number}/tables.json"
    written = folder.write_json(tables, tables_json(compute_tables(folder, opened, cells)))
    names = {name: _store_group_names(folder, vault, each) for name, each in sealed.items()}
    folder.ledger.append(
        "results",
        cells=cells,
        tables=tables,
        notes=[vars(note) for note in (*notes, *_other_fits(vault, frozen, sealed, cells))],
        group_names={name: file for name, file in names.items() if file},
        files=written | folder.digests(*files.values()),
        private_files=folder.digests(*filter(None, names.values())),
    )
    return rounds_of(folder)[-1]


def _reusable(folder: Folder, frozen: Round) -> dict[str, str]:
    """Return the files of earlier rounds that answer for unchanged cells of this one."""
    assert frozen.freeze is not None
    needs = needed(frozen.frozen["plan"]["settings"]["metric"])
    reruns = frozen.freeze.get("reruns", {})
    found = {}
    for earlier in rounds_of(folder):
        if earlier.freeze and earlier.results:
            changed = {
                rerun_id(cell)
                for cell, rerun in earlier.freeze.get("reruns", {}).items()
                if rerun != reruns.get(cell)
            }
            for cell, stored in earlier.results["cells"].items():
                if "holds" in stored and suffices(stored["holds"], needs) and cell not in changed:
                    found[cell] = stored["file"]
    return found


def _store_group_names(folder: Folder, vault: Vault, sealed: Sealed) -> str | None:
    if sealed.entry["test_groups"] is None:
        return None
    file = f"opened/group-names-{sealed.key[:16]}.parquet"
    if not folder.has(file):
        folder.write(file, table_bytes(sealed.index(vault)[["group"]].drop_duplicates()))
    folder.checked(file)
    return file


def _record_look(folder: Folder, vault: Vault, frozen: Round, sealed: Mapping[str, Sealed]) -> None:
    everything = Sealed.all_in(folder)
    signatures = {name: each.signatures(vault) for name, each in everything.items()}
    rounds = rounds_of(folder)
    own = [each.receipt for each in rounds if each.freeze]
    looks = record_opening({n: signatures[n] for n in sealed}, frozen.receipt, own)
    twins = {
        name: [
            other
            for other in everything
            if other != name
            if any(a.matches(b) for a in signatures[name] for b in signatures[other])
        ]
        for name in sealed
    }
    # The round in which each dataset was first opened here; 0 if it was opened elsewhere before.
    before: dict[str, int] = {}
    for each in rounds:
        before |= each.open["first_look"] if each.open else {}
    first_look = {}
    for name in sealed:
        known = [before[other] for other in (name, *twins[name]) if other in before]
        first_look[name] = min(known, default=0 if looks.receipts[name] else frozen.number)
    counted = [each.open["earlier_openings"] for each in rounds if each.open]
    notes = [
        *_history_notes(looks.receipts, looks.problem),
        *_twin_notes(twins, sealed),
    ]
    folder.ledger.append(
        "open",
        receipt=frozen.receipt,
        earlier_openings=max(len(set().union(*looks.receipts.values())), *counted, 0),
        first_look=first_look,
        notes=[vars(note) for note in notes],
    )


def _other_fits(
    vault: Vault,
    frozen: Round,
    sealed: Mapping[str, Sealed],
    cells: Mapping[str, Any],
) -> Iterator[Note]:
    """Tell the history what was predicted: a receipt does not cover a model's fitted state."""
    signatures = {name: each.signatures(vault) for name, each in sealed.items()}
    predicted = digest({cell: stored.get("predicted") for cell, stored in cells.items()})
    if refits := record_opening(signatures, frozen.receipt, (), predicted).refits:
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


def _twin_notes(twins: Mapping[str, list[str]], planned: Mapping[str, Any]) -> Iterator[Note]:
    for name, others in twins.items():
        for other in others:
            effect = (
                "they are no independent evidence"
                if other in planned
                else "work on that one may have seen these test rows"
            )
            message = f'This is the same data as "{other}" in this study, so {effect}.'
            yield Note("same-data-twice", message, name)
