"""Gather what a report shows from a study's folder."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from protocol.core._notes import Note
from protocol.report import Content
from protocol.sealing import Design, Folder, Sealed, read_table
from protocol.sealing._events import Event, Export, Json, Outcome, Reopen, Replicate, Seal, Tuned
from protocol.study.record._corrections import correction_notes
from protocol.study.record._rounds import (
    Round,
    RoundCell,
    judge,
    reported_cells,
    round_number,
    rounds_of,
)
from protocol.study.record._status import timeline
from protocol.study.record._trials import trial_table, usual_params

PREDICTION_COLUMNS = ["dataset", "model", "seed", "row", "y_true", "y_pred"]
NOT_CONVERGED = "A fit with the chosen parameters did not converge; allow it more iterations."


def content_of(folder: Folder, opened: Round, more: Iterable[Note], reached: int) -> Content:
    """Return the stored tables of an opened round, with the metrics that it last `described`."""
    results, rounds = opened.results, rounds_of(folder)[: opened.number]
    assert results and opened.freeze.trials
    for file in results.files:  # no table is shown over predictions that were edited
        folder.checked(file)
    stored = folder.read_json(opened.described[-1].tables if opened.described else results.tables)
    frames = {name: _frame(frame) for name, frame in stored["frames"].items()}
    cells, sealed = reported_cells(rounds), Sealed.all_in(folder)
    datasets = [sealed[name].entry for name in dict.fromkeys(each.cell.dataset for each in cells)]
    notes = [
        *more,
        *_round_notes(folder, opened),
        *(note for each in rounds for note in correction_notes(folder, each)),
        *_cell_notes(cells, opened, folder.reveal()),
        *(Note(**note) for note in stored["notes"]),
        *dataset_notes(datasets),
    ]
    status = judge(rounds, max(reached, opened.number))
    current = {key: each.cell.model for each in cells for key in each.tuning.searches}
    return Content(
        status=status.name,
        family_size=stored["family_size"],
        earlier_openings=status.earlier_openings,
        scores=frames.pop("scores").merge(_effort(cells), on=["dataset", "model"], how="left"),
        notes=notes_table(notes),
        datasets=pd.DataFrame(map(_dataset_row, datasets)),
        about=_about(folder, opened, results, cells)
        | {
            key: value
            for key, value in stored.items()
            if key in ("lower_is_better", "metric_kinds")
        }
        | {
            "reopened": status.reopened,
            "watched": status.watched,
        },
        trials=partial(trial_table, folder, opened.freeze.trials.through, current),
        diagnostics=partial(_diagnostics, folder, cells),
        **frames,
    )


def predictions_of(folder: Folder, opened: Round) -> pd.DataFrame:
    tables = []
    for each in reported_cells(rounds_of(folder)[: opened.number]):
        if (table := _stored_table(folder, each)) is None:
            continue
        names = each.round.results and each.round.results.group_names.get(each.cell.dataset)
        if names and not folder.is_record:
            table["group"] = read_table(folder.checked(names))["group"].to_numpy()[table["group"]]
        tables.append(table.assign(dataset=each.cell.dataset, model=each.cell.model))
    if not tables:
        return pd.DataFrame(columns=PREDICTION_COLUMNS)
    if len({str(table["y_true"].dtype) for table in tables}) > 1:  # or True would turn into 1
        tables = [table.astype({"y_true": object, "y_pred": object}) for table in tables]
    joined = pd.concat(tables, ignore_index=True)
    return joined[[*PREDICTION_COLUMNS, *joined.columns.difference(PREDICTION_COLUMNS, sort=False)]]


def notes_table(notes: Iterable[Note]) -> pd.DataFrame:
    rows = [(note.code, note.dataset, note.model, note.message) for note in dict.fromkeys(notes)]
    return pd.DataFrame(rows, columns=["code", "dataset", "model", "message"], dtype=object)


def dataset_notes(entries: Iterable[Seal]) -> list[Note]:
    return [Note(each.code, each.message, e.dataset) for e in entries for each in e.notes]


def _frame(stored: Json) -> pd.DataFrame:
    frame = pd.DataFrame(**stored)
    empty = [name for name in frame.columns if frame[name].isna().all() and len(frame)]
    return frame.assign(**dict.fromkeys(empty, np.nan))


def _stored_table(folder: Folder, each: RoundCell) -> pd.DataFrame | None:
    scored = each.scored
    return read_table(folder.checked(scored.file)) if scored and not scored.error else None


def _diagnostics(folder: Folder, cells: list[RoundCell]) -> dict[str, pd.DataFrame]:
    from protocol.analysis import Cell, diagnostics

    return diagnostics([Cell(*c.names, _stored_table(folder, c), c.positive) for c in cells])


def _effort(cells: list[RoundCell]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "dataset": each.cell.dataset,
            "model": each.cell.model,
            "trials": np.nan if each.tuning.trials is None else each.tuning.trials,
            "params": usual_params(each.cell.params),
            "validation": np.nan if each.tuning.validation is None else each.tuning.validation,
            "threshold": np.mean(each.cell.thresholds or np.nan),
            "seconds": each.tuning.seconds,
        }
        for each in cells
    )


def _dataset_row(entry: Seal) -> Json:
    design = Design.of(**entry.design)
    holdouts = {"official": entry.own_test, "ordered": entry.ordered, "grouped": entry.groups}
    kinds = (kind for kind, holds in holdouts.items() if holds and type(design) is Design)
    return {
        "dataset": entry.dataset,
        "rows": entry.rows,
        "features": entry.features,
        "classes": len(entry.classes),
        "dev_rows": entry.dev_rows,
        "test_rows": entry.test_rows,
        "groups": entry.groups or np.nan,
        "design": next(kinds, design.name),
        "citation": entry.citation,
    }


def _about(folder: Folder, opened: Round, results: Outcome, cells: list[RoundCell]) -> Json:
    models: dict[str, Json] = {}
    for each in cells:
        described = {model["name"]: model for model in each.round.freeze.models}
        models.setdefault(each.cell.model, described[each.cell.model])
    settings = opened.frozen.plan.settings | {"reference": opened.frozen.reference}
    settings |= {"metric": opened.described[-1].metric} if opened.described else {}
    in_use = opened.freeze.in_use or settings
    entries = folder.ledger.entries
    later = entries.index(results) + 1
    return {
        "settings": {key: settings[key] for key in in_use if key in settings},
        "models": list(models.values()),
        "round": opened.number,
        "receipt": opened.freeze.receipt,
        "passphrase": folder.has_passphrase,
        "versions": results.versions,
        **_tuning_versions(entries[:later], cells, results.versions),
        "timeline": timeline(entries[:later] + [e for e in entries[later:] if e.event == "export"]),
    }


def _tuning_versions(entries: list[Event], cells: list[RoundCell], opening: Json) -> Json:
    """Return the versions that cells were tuned with, by library, if any is not the `opening`'s."""
    tuned = {key: entry for entry in entries if isinstance(entry, Tuned) for key in entry.choices}
    found: dict[str, dict[str, None]] = {}
    for each in cells:
        for name, version in tuned.get(each.tuning.case or "", each.round.freeze).versions.items():
            if version != opening.get(name, version):
                found.setdefault(name, {})[version] = None
    return {"tuning_versions": {name: list(it) for name, it in found.items()}} if found else {}


def _round_notes(folder: Folder, opened: Round) -> Iterator[Note]:
    if (latest := round_number(folder)) > opened.number:
        finished = any(each.round == latest for each in folder.ledger.find(Outcome))
        more = "`protocol report` shows its results" if finished else "it has no results"
        yield Note(
            "later-round",
            f"These are the stored results of round {opened.number}. The study has since been "
            f"reopened for round {latest}; {more}.",
        )
    for entry in folder.ledger.find(Reopen):
        if entry.round <= opened.number:
            yield Note(
                "reopened", f"The study was reopened for round {entry.round}: {entry.reason}"
            )
    for each in (opened.open, opened.results, opened.freeze, *folder.ledger.find(Replicate)):
        yield from each.notes if each else ()
    for described in opened.described[-1:]:
        added = ", ".join(name for name in described.metric if name not in opened.options.metric)
        yield Note("metric-added", f"Added after the opening, described and not tested: {added}.")
    for export in folder.ledger.find(Export):
        if export.dataset:
            message = (
                f"The {export.what} were exported in round {export.round}, for outside models."
            )
            yield Note("rows-exported", message, export.dataset)


def _cell_notes(
    cells: list[RoundCell], opened: Round, reveal: Callable[[str], str]
) -> Iterator[Note]:
    for each in cells:
        if error := each.tuning.error or (each.scored and each.scored.error):
            yield Note("model-failed", f"The model failed: {reveal(error)}", *each.names)
        if (number := each.round.number) < opened.number:
            message = f"This score is from round {number}; the plan has since dropped it."
            yield Note("dropped-from-plan", message, *each.names)
        for note in each.tuning.notes:
            yield Note(note.code, reveal(note.text) if note.text else note.message, *each.names)
        if each.scored and not each.scored.converged:
            yield Note("not-converged", NOT_CONVERGED, *each.names)
