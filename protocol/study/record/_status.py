"""Where a study stands, and how it got there."""

import os
from collections.abc import Iterable

import pandas as pd

from protocol._version import FORMAT_VERSION
from protocol.sealing import Folder
from protocol.sealing._events import Event, Json, Seal
from protocol.study.record._rounds import (
    current_round,
    family_size,
    judge,
    round_number,
    rounds_of,
    state_of,
)


def status_of(path: str | os.PathLike[str]) -> Json:
    """Return what `protocol status` prints as JSON."""
    folder = Folder.existing(path)
    rounds, current = rounds_of(folder), current_round(folder)
    status, forecast = judge(rounds, round_number(folder)), current and current.freeze.forecast
    return {
        "format_version": FORMAT_VERSION,
        "state": state_of(folder),
        "status": status.name,
        "status_reason": "; ".join(status.reasons),
        "round": round_number(folder),
        "receipt": current and current.freeze.receipt,
        "family_size": family_size(rounds),
        "earlier_openings": status.earlier_openings,
        "passphrase": folder.has_passphrase,
        "datasets": [entry.dataset for entry in folder.ledger.find(Seal)],
        "fits": len(folder.ledger.trials()),
        "metric": rounds[-1].options.tested.name if rounds else None,
        "forecast": pd.DataFrame(**forecast or {}, dtype=object).to_dict("records"),
        "timeline": timeline(folder.ledger.entries),
        "versions": (rounds[-1].freeze if rounds else folder.ledger.entries[-1]).versions,
    }


def timeline(entries: Iterable[Event]) -> list[Json]:
    """Return `time`, `event`, `round` and `detail` of each entry that a reader cares about."""
    names = {"reason": "reopen", "record": "export"}
    return [
        {"time": e.time, "event": names.get(e.event, e.event), "round": e.round, "detail": detail}
        for e in entries
        if (detail := _detail(e))
    ]


def _detail(entry: Event) -> str | None:
    match entry.event:
        case "seal":
            return f"{entry.dataset}: {entry.test_rows:,} test rows of {entry.rows:,}"
        case "tune":
            searches = sorted(entry.searches.values(), key=lambda each: each.place)
            return ", ".join(dict.fromkeys(each.model for each in searches))
        case "freeze":
            return f"a family of {len(entry.frozen.family)}, receipt {entry.receipt[:12]}"
        case "open":
            return f"receipt {entry.receipt[:12]}"
        case "describe":
            return ", ".join(entry.metric)
        case "reopen" | "reason":
            return entry.reason
        case "export":
            return ": ".join(filter(None, [entry.dataset, entry.what]))
        case "record":
            return "this record, without the data"
        case "replicate":
            return f"of the study with receipt {entry.receipt[:12]}"
    return None
