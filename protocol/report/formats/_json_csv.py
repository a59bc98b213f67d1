"""The report for programs: tidy records at full precision, as JSON or CSV."""

import csv
import io
import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from protocol._version import FORMAT_VERSION
from protocol.errors import InputError
from protocol.report._content import Record, records
from protocol.report._escape import spreadsheet_safe, terminal_safe
from protocol.report._view import View
from protocol.report.prose._methods import methods

_FRAMES = (
    *("scores", "comparisons", "randomization", "summary", "notes"),
    *("datasets", "nulls", "ranks", "replication"),
)
# Tables that are some columns of a frame.
_EXTRACTS = {
    "seeds": ("scores", "dataset model metric seeds estimate seed_min seed_median seed_max"),
    "parameters": ("scores", "dataset model trials seconds validation threshold params"),
    "ablation": (
        "comparisons",
        "dataset versus model difference low high p p_adjusted verdict round status",
    ),
}
# One missing value makes pandas hold a whole column of counts as floats.
_COUNTS = {
    *("n", "seeds", "trials", "wins", "ties", "losses", "round", "permutations", "datasets"),
    *("rows", "features", "classes", "groups", "dev_rows", "test_rows", "shuffle"),
}


def json_text(view: View, table: str | None) -> str:
    """Return strict JSON, in which a value that is missing or not finite is null."""
    content = view.content
    report: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "status": content.status,
        "status_reason": "; ".join(content.reasons),
        "family_size": content.family_size,
        "earlier_openings": content.earlier_openings,
        **_selection(view),
    }
    if table == "methods":
        report[table] = methods(view.whole)
    elif table is None or table == "all":
        report |= {name: _rows(view, name)[1] for name in _FRAMES}
        report["about"] = content.about
    else:
        report[table] = _rows(view, table)[1]
    return json.dumps(strict(report), indent=2, allow_nan=False) + "\n"


def csv_text(view: View, table: str | None) -> str:
    """Return one table. Every row carries the study's status, so no excerpt can lose it."""
    if table == "all":
        raise InputError('A CSV file holds one table. Name one, or use the format "json" for all.')
    if table == "methods":
        columns, rows = [table], [{table: methods(view.whole)}]
    else:
        columns, rows = _rows(view, table or "scores")
    content = view.content
    standing = {
        "status_reason": "; ".join(content.reasons),
        "study_status": content.status,
        "family_size": content.family_size,
        "earlier_openings": content.earlier_openings,
        **_selection(view),
    }
    cells = ([*(row[name] for name in columns), *standing.values()] for row in rows)
    return csv_lines([[*columns, *standing], *cells])


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)
    return stream.getvalue()


def _selection(view: View) -> dict[str, list[str]]:
    return {"models_left_out": view.left_out} if view.left_out else {}


def _rows(view: View, table: str) -> tuple[list[str], list[Record]]:
    source, wanted = _EXTRACTS.get(table, (table, ""))
    frame = getattr(view.content, source)
    present = [] if frame is None else [str(name) for name in frame.columns]
    columns = [name for name in wanted.split() or present if name in present]
    chosen = {"parameters": view.tested_scores, "ablation": view.steps}
    rows = chosen[table] if table in chosen else records(frame)
    if left_out := set(view.left_out) if table != "notes" else set():
        left_out -= {view.reference} if "versus" in present else set()
        rows = [row for row in rows if left_out.isdisjoint((row.get("model"), row.get("versus")))]
    return columns, [{name: _counted(name, row[name]) for name in columns} for row in rows]


def _counted(name: str, value: Any) -> Any:
    whole = name in _COUNTS and isinstance(value, float) and value.is_integer()
    return int(value) if whole else value


def strict(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): strict(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [strict(each) for each in value]
    return strict(value.tolist()) if hasattr(value, "tolist") else str(value)


def _csv_cell(value: Any) -> object:
    if isinstance(value, Mapping | list | tuple):
        value = json.dumps(strict(value), ensure_ascii=False)
    return spreadsheet_safe(terminal_safe(value)) if isinstance(value, str) else value
