"""Word where a study stands: its status and its forecast of power."""

import textwrap

import pandas as pd

from protocol.report._content import Record
from protocol.report._escape import terminal_safe
from protocol.report._numbers import rough
from protocol.report.formats._text import frame_text

_NEXT = {
    "sealed": "Edit and tune freely; `protocol freeze PLAN` or `protocol unseal PLAN` ends that.",
    "frozen": "`protocol unseal PLAN` opens the test sets, once.",
    "opening": "The opening was interrupted. The same command finishes it.",
    "opened": "`protocol report` shows the results. Any change needs `protocol reopen`.",
}


def status_text(status: Record) -> str:
    facts = {
        "State": f"{status['state']}, round {status['round']}",
        "Status": ": ".join(filter(None, [status["status"], status["status_reason"]])),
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


def power_text(forecast: pd.DataFrame, metric: str) -> str:
    """Return the forecast for a terminal: a dataset in each row and a pair in each column."""
    one_model = forecast["model"].nunique() == 1
    names = forecast["versus"] if one_model else forecast["model"] + " vs " + forecast["versus"]
    shown = ["none" if pd.isna(each) else rough(each) for each in forecast["detectable"]]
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
