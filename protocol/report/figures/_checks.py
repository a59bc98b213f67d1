"""Figures that check the study itself: the reruns on shuffled labels, and the timeline."""

import math
from collections.abc import Iterator
from datetime import datetime

from protocol.report._content import distinct, finite, grouped, records
from protocol.report._view import View
from protocol.report.figures._canvas import (
    BLUE,
    INK,
    VERMILION,
    Canvas,
    Chart,
    Style,
    name_rows,
    ticks,
)
from protocol.report.figures._sheet import Grid
from protocol.report.prose._wording import RERUN_SCOPE

_MOST_DATES = 6


def shuffled_labels(view: View, canvas: Canvas) -> Iterator[Chart]:
    """Draw the scores of the reruns on shuffled labels, with chance and the real score."""
    nulls = [row for row in records(view.content.nulls) if finite(row["score"], row["chance"])]
    models, factor = distinct(nulls, "model"), view.scale.factor
    items = [
        (dataset if len(models) == 1 else f"{dataset}, {model}", rows)
        for dataset, alike in grouped(nulls, "dataset").items()
        for model, rows in grouped(alike, "model").items()
    ]
    legend: dict[str, Style] = {
        "shuffled labels": {"color": "#bbbbbb", "linewidth": 6, "solid_capstyle": "butt"},
        "chance": {"color": INK, "linestyle": ":"},
        "real labels": {"color": BLUE, "linewidth": 2},
    }
    grid = Grid(1.1, f"Test {view.scale.label}", "Reruns", columns=3)
    figures, panels = canvas.pages(items, grid, legend)
    for axes, rows in panels:
        scores = [row["score"] * factor for row in rows]
        chance = sum(row["chance"] for row in rows) / len(rows) * factor
        marks = {"chance": chance}
        real = view.estimate(rows[0]["dataset"], rows[0]["model"])
        if real is not None and finite(real):
            marks["real labels"] = real * factor
        low, high = min(*scores, *marks.values()), max(*scores, *marks.values())
        pad = (high - low) / 40 or factor / 100
        span = (low - pad, high + pad)
        axes.hist(scores, bins=36, range=span, color="#bbbbbb", histtype="stepfilled")
        for name, value in marks.items():
            axes.axvline(value, **legend[name])
        axes.yaxis.set_major_locator(ticks(4, integer=True))
    caption = (
        f"Test scores of the whole search{f' for {models[0]}' if len(models) == 1 else ''}, rerun "
        "on shuffled labels. They should gather around chance, and a model with skill stands "
        f"clear of them. {RERUN_SCOPE}"
    )
    yield Chart("shuffled-labels", "Shuffled labels", caption, figures)


def timeline(view: View, canvas: Canvas) -> Iterator[Chart]:
    """Draw the steps of the record evenly spaced, since seconds and months can lie between them."""
    events = view.about.get("timeline", ())
    if not events:
        return
    times = [datetime.fromisoformat(event["time"]) for event in events]
    lanes = distinct(events, "event")
    names = [canvas.label(lane) for lane in lanes]
    axis = f"Steps in order, at their {times[0].tzname() or 'local'} time"
    grid = Grid(0.22 * len(lanes) + 0.1, axis, left=canvas.width(names), below=0.12, widest=5.5)
    figures, panels = canvas.pages([("", None)], grid, {})
    for axes, _ in panels:
        y = [lanes.index(event["event"]) for event in events]
        axes.plot(y, color="#bbbbbb", linewidth=0.8)
        for looks, color, marker in ((False, BLUE, "o"), (True, VERMILION, "D")):
            steps = [i for i, event in enumerate(events) if (event["event"] == "open") == looks]
            axes.plot(steps, [y[step] for step in steps], marker, color=color)
        dated = range(len(events) - 1, -1, -math.ceil(len(events) / _MOST_DATES))[::-1]
        axes.set_xticks(dated, [times[step].strftime("%Y-%m-%d\n%H:%M:%S") for step in dated])
        name_rows(axes, names)
        axes.set_ylim(len(lanes) - 0.4, -0.6)
        axes.grid(axis="y")
    caption = "Every step on the study's record. Each diamond is a look at the test data."
    yield Chart("timeline", "Timeline", caption, figures)
