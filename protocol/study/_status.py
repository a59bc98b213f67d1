"""Where a study stands, and what its comparisons can be expected to detect."""

import os
import textwrap
from collections.abc import Iterator
from typing import Any

import pandas as pd

from protocol._version import FORMAT_VERSION
from protocol.core._notes import Note
from protocol.report import frame_text, notes_text, terminal_safe
from protocol.sealing import Folder
from protocol.study._content import dataset_notes, notes_table
from protocol.study._progress import say
from protocol.study._rounds import rounds_of
from protocol.study._timeline import timeline

_NEXT = {
    "sealed": "Edit and tune freely; `protocol freeze PLAN` or `protocol unseal PLAN` ends that.",
    "frozen": "`protocol unseal PLAN` opens the test sets, once.",
    "opening": "The opening was interrupted. The same command finishes it.",
    "opened": "`protocol report` shows the results. Any change needs `protocol reopen`.",
}


def status_of(path: str | os.PathLike[str]) -> dict[str, Any]:
    folder = Folder.existing(path)
    rounds = rounds_of(folder)
    frozen = [each for each in rounds if each.freeze]
    looks = max((each.open["earlier_openings"] for each in rounds if each.open), default=0)
    forecast = rounds[-1].freeze and rounds[-1].freeze.get("forecast")
    return {
        "format_version": FORMAT_VERSION,
        "state": rounds[-1].state,
        "status": "exploratory" if looks or len(rounds) > 1 else "confirmatory",
        "round": len(rounds),
        "receipt": rounds[-1].receipt if rounds[-1].freeze else None,
        "family_size": len({member["id"] for each in frozen for member in each.frozen["family"]}),
        "earlier_openings": looks,
        "passphrase": folder.ledger.entries[0]["passphrase"],
        "datasets": [entry["dataset"] for entry in folder.ledger.find("seal")],
        "fits": len(folder.ledger.trials()),
        "metric": frozen[-1].frozen["plan"]["settings"]["metric"][0] if frozen else None,
        "forecast": [dict(zip(forecast["columns"], row, strict=True)) for row in forecast["data"]]
        if forecast
        else [],
        "timeline": timeline(folder.ledger.entries),
        "versions": (frozen[-1].freeze or {} if frozen else folder.ledger.entries[-1])["versions"],
    }


def status_text(status: dict[str, Any]) -> str:
    facts = {
        "State": f"{status['state']}, round {status['round']}",
        "Status": status["status"],
        "Datasets": ", ".join(status["datasets"]),
        "Passphrase": "yes" if status["passphrase"] else "no",
        "Stored fits": f"{status['fits']:,}",
        "Family size": status["family_size"] or None,
        "Earlier openings": status["earlier_openings"] or None,
        "Receipt": status["receipt"],
        "Versions": ", ".join(f"{name} {each}" for name, each in status["versions"].items()),
    }
    lines = [
        textwrap.fill(
            f"{name + ':':<18}{terminal_safe(str(fact))}", 100, subsequent_indent=" " * 18
        )
        for name, fact in facts.items()
        if fact is not None
    ]
    events = pd.DataFrame(status["timeline"], columns=["time", "round", "event", "detail"])
    events["time"] = [f"{time[:10]} {time[11:16]} UTC" for time in events["time"]]
    parts = ["\n".join(lines), frame_text(events).rstrip()]
    if status["state"] == "frozen" and status["forecast"]:
        parts.append(power_text(pd.DataFrame(status["forecast"]), status["metric"]))
    return "\n\n".join([*parts, _NEXT[status["state"]]])


def sealed_text(folder: Folder, names: list[str]) -> str:
    """Return the sizes of sealed datasets, and the notes on how they were read and split."""
    entries = [entry for entry in folder.ledger.find("seal") if entry["dataset"] in names]
    sizes = pd.DataFrame(entries)[["dataset", "rows", "features", "dev_rows", "test_rows"]]
    if notes := list(dataset_notes(entries)):
        say(notes_text(notes_table(notes)))
    return frame_text(sizes).rstrip()


def validation_text(table: pd.DataFrame, metric: str) -> str:
    shown = table.assign(
        estimate=["" if pd.isna(each) else f"{each:.3f}" for each in table["estimate"]],
        params=[
            ", ".join(
                f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in each.items()
            )
            for each in table["params"]
        ],
    )
    title = f"Best mean {metric} on the validation folds. It flatters, being the best of several."
    return f"{title}\n{frame_text(shown).rstrip()}"


def power_text(forecast: pd.DataFrame, metric: str) -> str:
    """Return the forecast for a terminal: a dataset in each row and a pair in each column."""
    one_model = forecast["model"].nunique() == 1
    names = forecast["versus"] if one_model else forecast["model"] + " vs " + forecast["versus"]
    shown = ["none" if pd.isna(each) else f"{each:.3f}" for each in forecast["detectable"]]
    table = forecast.assign(pair=names, shown=shown).pivot(
        index="dataset", columns="pair", values="shown"
    )
    table = table.loc[forecast["dataset"].unique(), names.unique()].fillna("")
    against = f' between "{forecast["model"].iloc[0]}" and each other model' if one_model else ""
    title = (
        f"The smallest difference in {metric}{against} that the test set would show four times "
        "in five, judged from validation data:"
    )
    hardest = forecast.loc[pd.to_numeric(forecast["detectable"]).fillna(float("inf")).idxmax()]
    advice = f"{hardest['dataset']}, {hardest['model']} vs {hardest['versus']}: {hardest['advice']}"
    body = frame_text(table.rename_axis(columns=None).reset_index()).rstrip()
    return "\n".join(
        [textwrap.fill(terminal_safe(title), 80), body, textwrap.fill(terminal_safe(advice), 80)]
    )


def power_notes(forecast: pd.DataFrame | None, metric: str) -> Iterator[Note]:
    if forecast is None:
        return
    for dataset, rows in forecast.groupby("dataset", sort=False):
        # Two accuracies cannot differ by more than the models disagree.
        reach = rows["disagreement"] if metric == "accuracy" else float("inf")
        if blind := int((~(rows["detectable"] <= reach)).sum()):
            yield Note(
                "low-power",
                f"At freezing, {blind} of {len(rows)} comparisons were forecast to have too few "
                "disagreeing test rows for a verdict.",
                str(dataset),
            )
