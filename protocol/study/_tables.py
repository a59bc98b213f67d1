"""Compute a round's tables from its stored predictions, as the opening and `verify` both do."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from protocol.analysis import Cell, Pair, Tables, analyse, replication
from protocol.core._metrics import METRICS
from protocol.core._notes import Note
from protocol.sealing import Folder, Sealed, read_table
from protocol.study._rounds import Round, Shown, rerun_id, rounds_of, shown_cells
from protocol.study._settings import Settings

FRAMES = ("scores", "comparisons", "randomization", "summary", "nulls", "ranks")


@dataclass(frozen=True)
class Computed:
    tables: Tables
    notes: list[Note]
    replication: pd.DataFrame | None


def compute_tables(folder: Folder, opened: Round, stored: Mapping[str, Any]) -> Computed:
    """Analyse round `opened`, whose files are in `stored`, with the family of all before it."""
    rounds = [*rounds_of(folder)[: opened.number - 1], opened]
    files = {each.number: each.results["cells"] for each in rounds[:-1] if each.results}
    files[opened.number] = stored
    reader = CellReader(folder, files)
    shown = shown_cells(rounds)
    latest = {each.cell["id"]: reader.cell(each) for each in shown}
    settings = _settings(opened)

    first_frozen: dict[str, int] = {}
    scored: dict[str, tuple[Round, dict[str, str]]] = {}
    first_look: dict[str, int] = {}
    for each in rounds:
        first_look = (each.open["first_look"] if each.open else {}) | first_look
        for member in each.frozen["family"]:
            first_frozen.setdefault(member["id"], each.number)
            if each.number in files:
                scored[member["id"]] = each, member
    pairs = []
    for key, (owner, member) in scored.items():
        cells = {cell["id"]: cell for cell in owner.frozen["cells"]}
        sides = [Shown(owner, cells[member[side]]) for side in ("model", "versus")]
        options = _settings(owner).options
        current = owner is opened or (
            options == settings.options and all(_same(side, shown) for side in sides)
        )
        model, versus = (latest[s.cell["id"]] if current else reader.cell(s) for s in sides)
        planned = first_frozen[key] <= first_look[model.dataset]
        status = "confirmatory" if planned else "exploratory"
        pairs.append(Pair(model, versus, options, first_frozen[key], status, current))

    tables = analyse(list(latest.values()), pairs, settings.options, len(first_frozen))
    notes = list(tables.notes)
    if unscored := len(first_frozen) - len(scored):
        message = (
            f"{unscored} comparisons were frozen in an earlier round and never scored. They stay "
            "in the family."
        )
        notes.append(Note("never-scored", message))
    beside = None
    if origins := folder.ledger.find("replicate"):
        original = pd.DataFrame(**origins[0]["comparisons"])
        beside = replication(original, tables.comparisons, settings.prior_odds)
    return Computed(tables, notes, beside)


def tables_json(computed: Computed) -> dict[str, Any]:
    frames = {name: getattr(computed.tables, name) for name in FRAMES}
    if computed.replication is not None:
        frames["replication"] = computed.replication
    return {
        "family_size": computed.tables.family_size,
        "lower_is_better": losses(computed.tables.scores["metric"]),
        "notes": [vars(note) for note in computed.notes],
        "frames": {name: frame_json(frame) for name, frame in frames.items()},
    }


def losses(metrics: Iterable[str]) -> list[str]:
    names = dict.fromkeys(metrics)
    return [name for name in names if name in METRICS and not METRICS[name].greater_is_better]


def frame_json(frame: pd.DataFrame) -> dict[str, Any]:
    """Return the arguments from which `pandas.DataFrame` makes the table again."""
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return {"columns": list(frame.columns), "data": [list(map(_plain, row)) for row in rows]}


class CellReader:
    """Reads each stored table of predictions once."""

    def __init__(self, folder: Folder, files: Mapping[int, Mapping[str, Any]]) -> None:
        self._folder, self._files = folder, files
        self._sealed = Sealed.all_in(folder)
        self._tables: dict[str, pd.DataFrame] = {}

    def cell(self, shown: Shown) -> Cell:
        cell, number = shown.cell, shown.round.number
        return Cell(
            cell["dataset"],
            cell["model"],
            self._table(number, cell["id"]),
            positive=shown.positive,
            ordered=self._sealed[cell["dataset"]].entry["ordered"],
            null=self._table(number, rerun_id(cell["id"])),
        )

    def _table(self, number: int, key: str) -> pd.DataFrame | None:
        stored = self._files[number].get(key)
        if stored is None or "error" in stored:
            return None
        if stored["file"] not in self._tables:
            self._tables[stored["file"]] = read_table(self._folder.checked(stored["file"]))
        return self._tables[stored["file"]]


def _settings(frozen: Round) -> Settings:
    return Settings(**frozen.frozen["plan"]["settings"])


def _same(side: Shown, shown: list[Shown]) -> bool:
    return any(
        (each.cell["id"], each.positive) == (side.cell["id"], side.positive) for each in shown
    )


def _plain(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float) and math.isinf(value):
        return math.copysign(1e308, value)  # JSON has no infinity
    return value
