"""Gather what a report shows from a study's folder. No pickle is loaded and no model imported."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from protocol.core._notes import Note
from protocol.report import Content
from protocol.sealing import Entry, Folder, Sealed, read_table
from protocol.study._choices import NOT_CONVERGED, usual_params
from protocol.study._rounds import Round, Shown, rounds_of, shown_cells
from protocol.study._timeline import timeline
from protocol.study._trial_table import trial_table

PREDICTION_COLUMNS = ["dataset", "model", "seed", "row", "y_true", "y_pred"]


def content_of(folder: Folder, opened: Round, more: Iterable[Note] = ()) -> Content:
    """Return the stored tables of an opened round, with what the ledger says about them."""
    assert opened.freeze and opened.open and opened.results
    for file in opened.results["files"]:  # no table is shown over predictions that were edited
        folder.checked(file)
    stored = folder.read_json(opened.results["tables"])
    frames = {name: _frame(frame) for name, frame in stored["frames"].items()}
    shown = shown_cells(rounds_of(folder)[: opened.number])
    sealed = Sealed.all_in(folder)
    datasets = [sealed[name].entry for name in dict.fromkeys(s.cell["dataset"] for s in shown)]
    notes = [
        *more,
        *_round_notes(folder, opened),
        *_cell_notes(shown, opened, folder.reveal()),
        *(Note(**note) for note in stored["notes"]),
        *dataset_notes(datasets),
    ]
    looked = opened.open["earlier_openings"]
    current = {key: each.cell["model"] for each in shown for key in each.details["searches"]}
    return Content(
        status="exploratory" if looked or opened.number > 1 else "confirmatory",
        family_size=stored["family_size"],
        earlier_openings=looked,
        scores=frames.pop("scores").merge(_effort(shown), on=["dataset", "model"], how="left"),
        notes=notes_table(notes),
        datasets=pd.DataFrame(map(_dataset_row, datasets)),
        about=_about(folder, opened, shown, stored["lower_is_better"]),
        trials=partial(trial_table, folder, opened.freeze["trials"]["through"], current),
        diagnostics=partial(_diagnostics, folder, shown),
        **frames,
    )


def predictions_of(folder: Folder, opened: Round) -> pd.DataFrame:
    tables = []
    for each in shown_cells(rounds_of(folder)[: opened.number]):
        if (table := _stored_table(folder, each)) is None:
            continue
        assert each.round.results is not None
        names = each.round.results["group_names"].get(each.cell["dataset"])
        if names and not folder.is_record:
            table["group"] = read_table(folder.checked(names))["group"].to_numpy()[table["group"]]
        tables.append(table.assign(dataset=each.cell["dataset"], model=each.cell["model"]))
    if not tables:
        return pd.DataFrame(columns=PREDICTION_COLUMNS)
    if len({str(table["y_true"].dtype) for table in tables}) > 1:  # or True would turn into 1
        tables = [table.astype({"y_true": object, "y_pred": object}) for table in tables]
    joined = pd.concat(tables, ignore_index=True)
    return joined[[*PREDICTION_COLUMNS, *joined.columns.difference(PREDICTION_COLUMNS, sort=False)]]


def notes_table(notes: Iterable[Note]) -> pd.DataFrame:
    rows = [(note.code, note.dataset, note.model, note.message) for note in dict.fromkeys(notes)]
    return pd.DataFrame(rows, columns=["code", "dataset", "model", "message"], dtype=object)


def _stored_notes(
    notes: Iterable[dict[str, str]], reveal: Callable[[str], str], *about: str
) -> Iterator[Note]:
    """Read notes whose `text`, unlike a `message`, may quote the data and is kept apart."""
    for note in notes:
        yield Note(note["code"], note.get("message") or reveal(note["text"]), *about)


def _frame(stored: dict[str, Any]) -> pd.DataFrame:
    frame = pd.DataFrame(stored["data"], columns=stored["columns"])
    empty = [name for name in frame.columns if frame[name].isna().all() and len(frame)]
    return frame.assign(**dict.fromkeys(empty, np.nan))


def _stored_table(folder: Folder, shown: Shown) -> pd.DataFrame | None:
    details = shown.details
    return None if details["error"] else read_table(folder.checked(details["file"]))


def _diagnostics(folder: Folder, shown: list[Shown]) -> dict[str, pd.DataFrame]:
    from protocol.analysis import Cell, diagnostics

    return diagnostics(
        [
            Cell(
                each.cell["dataset"], each.cell["model"], _stored_table(folder, each), each.positive
            )
            for each in shown
        ]
    )


def _effort(shown: list[Shown]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "dataset": each.cell["dataset"],
            "model": each.cell["model"],
            "trials": each.details["trials"],
            "params": usual_params(each.cell["params"]),
            "validation": np.nan
            if each.details["validation"] is None
            else each.details["validation"],
            "threshold": np.mean(each.cell["thresholds"] or np.nan),
            "seconds": each.details["seconds"],
        }
        for each in shown
    )


def _dataset_row(entry: Entry) -> dict[str, Any]:
    kinds = {
        "nested-cv": entry["design"]["outer_folds"],
        "official": entry["own_test"],
        "ordered": entry["ordered"],
        "grouped": entry["groups"],
    }
    return {
        **{key: entry[key] for key in ("dataset", "rows", "features")},
        "classes": len(entry["classes"]),
        **{key: entry[key] for key in ("dev_rows", "test_rows")},
        "groups": entry["groups"] or np.nan,
        "design": next((kind for kind, holds in kinds.items() if holds), "holdout"),
        "citation": entry["citation"],
    }


def _about(folder: Folder, opened: Round, shown: list[Shown], losses: list[str]) -> dict[str, Any]:
    assert opened.freeze and opened.results
    models: dict[str, Any] = {}
    for each in shown:
        for model in each.round.freeze["models"] if each.round.freeze else ():
            if model["name"] == each.cell["model"]:
                models.setdefault(model["name"], model)
    settings = opened.frozen["plan"]["settings"] | {"reference": opened.frozen["reference"]}
    later = folder.ledger.entries.index(opened.results) + 1
    events = folder.ledger.entries[:later] + [
        entry for entry in folder.ledger.entries[later:] if entry["event"] == "export"
    ]
    return {
        "settings": {key: settings[key] for key in opened.freeze.get("in_use", settings)},
        "lower_is_better": losses,
        "models": list(models.values()),
        "round": opened.number,
        "receipt": opened.receipt,
        "passphrase": folder.ledger.entries[0]["passphrase"],
        "versions": opened.results["versions"],
        "timeline": timeline(events),
    }


def _round_notes(folder: Folder, opened: Round) -> Iterator[Note]:
    assert opened.freeze and opened.open and opened.results
    for entry in folder.ledger.find("reopen", "reason"):
        if entry["round"] <= opened.number:
            message = f"The study was reopened for round {entry['round']}: {entry['reason']}"
            yield Note("reopened", message)
    for entry in (opened.open, opened.results, opened.freeze):
        yield from (Note(**note) for note in entry["notes"])
    for entry in folder.ledger.find("replicate"):
        yield from (Note(**note) for note in entry["notes"])
    for entry in folder.ledger.find("export"):
        if entry["dataset"]:
            message = (
                f"The {entry['what']} were exported in round {entry['round']}, for outside models."
            )
            yield Note("rows-exported", message, entry["dataset"])


def _cell_notes(shown: list[Shown], opened: Round, reveal: Callable[[str], str]) -> Iterator[Note]:
    for each in shown:
        details, about = each.details, (each.cell["dataset"], each.cell["model"])
        if details["error"]:
            yield Note("model-failed", f"The model failed: {reveal(details['error'])}", *about)
        if each.round.number < opened.number:
            message = (
                f"This score is from round {each.round.number}; the plan has since dropped it."
            )
            yield Note("dropped-from-plan", message, *about)
        yield from _stored_notes(details["notes"], reveal, *about)
        if not details.get("converged", True):
            yield Note("not-converged", NOT_CONVERGED, *about)


def dataset_notes(entries: list[Entry]) -> Iterator[Note]:
    for entry in entries:
        yield from (Note(**note, dataset=entry["dataset"]) for note in entry["notes"])
