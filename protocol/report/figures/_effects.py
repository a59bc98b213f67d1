"""Figures with one row for each model or pair: differences, seeds and ranks."""

from collections.abc import Iterator, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from protocol.report import _numbers as numbers
from protocol.report._content import Record, distinct, finite, grouped, records
from protocol.report._view import View
from protocol.report.figures._canvas import (
    BLUE,
    GREEN,
    GREY,
    INK,
    VERMILION,
    Canvas,
    Chart,
    Style,
    name_rows,
)
from protocol.report.figures._sheet import Grid
from protocol.report.prose import _wording as wording

_VERDICTS: dict[str, Style] = {
    "better": {"color": BLUE, "marker": "^"},
    "worse": {"color": VERMILION, "marker": "v"},
    "equivalent": {"color": GREEN, "marker": "s"},
    "inconclusive": {"color": GREY, "marker": "o", "markerfacecolor": "white", "markersize": 3.5},
}
_DOT: Style = {"color": BLUE, "marker": "o"}
_UNDRAWN: Style = {"ha": "center", "va": "center", "size": 7, "style": "italic"}
_UNDRAWN["bbox"] = {"facecolor": "white", "edgecolor": "none", "pad": 1}
_EXPLORATORY = ":"
_ROW_HEIGHT = 0.145
_MOST_ROWS = 48

Placed = list[tuple[int, Record]]


def differences(view: View, canvas: Canvas) -> Iterator[Chart]:
    """Draw a forest plot: each planned difference with its interval and its verdict."""
    scale, models = view.scale, distinct(view.comparisons, "model")
    only = canvas.label(models[0]) if len(models) == 1 else ""

    def label(row: Record) -> str:
        sides = (canvas.label(row[side], 1.2) for side in ("model", "versus"))
        return canvas.label(row["versus"]) if only else " − ".join(sides)

    rows = [
        {**row, "key": (row["model"], row["versus"]), "label": label(row)}
        | {"exploratory": view.is_exploratory(row)}
        for row in view.comparisons
    ]
    seen = distinct(rows, "verdict")
    legend = {
        f"{only or 'first'} is {verdict}" if verdict in ("better", "worse") else verdict: style
        for verdict, style in _VERDICTS.items()
        if verdict in seen
    }
    if any(row["exploratory"] for row in rows):
        legend["exploratory"] = {"color": GREY, "linestyle": _EXPLORATORY}
    axis = f"{only or 'First model'} minus the other: {scale.difference_label}"
    figures, panels = _row_pages(canvas, rows, axis, legend)
    for axes, placed in panels:
        _forest(axes, placed, scale.factor, view.settings.get("margin"))
    caption = wording.sentences(
        f"Each difference with its {view.level} confidence interval. "
        f"{'Left' if scale.lower_is_better else 'Right'} of the line favours "
        f"{models[0] if only else 'the first model'}. The verdict comes from the adjusted p, so an "
        "interval can miss 0 and still be inconclusive.",
        wording.margin(view) and f"The band is the margin of {wording.margin(view)}.",
    )
    yield Chart("differences", "Differences between models", caption, figures)


def _forest(axes: Axes, placed: Placed, factor: float, margin: float | None) -> None:
    axes.axvline(0, color=INK, linewidth=0.7)
    if margin:
        axes.axvspan(-margin * factor, margin * factor, color=GREEN, alpha=0.12, linewidth=0)
    drawn = [(y, row) for y, row in placed if finite(row["difference"])]
    for verdict, style in _VERDICTS.items():
        alike = [(y, row) for y, row in drawn if row["verdict"] == verdict]
        _ranges(axes, alike, ("low", "difference", "high"), factor, style)
    for y, row in placed:
        if not finite(row["difference"]):
            axes.text(0.5, y, row["verdict"], transform=axes.get_yaxis_transform(), **_UNDRAWN)


def seeds(view: View, canvas: Canvas) -> Iterator[Chart]:
    """Draw the lowest, median and highest test score over the seeds of each random model."""
    rows = view.spread_over_seeds
    figures, panels = _row_pages(canvas, rows, f"Test {view.scale.label}", {})
    for axes, placed in panels:
        _ranges(axes, placed, ("seed_min", "seed_median", "seed_max"), view.scale.factor, _DOT)
    caption = (
        "The lowest, median and highest test score over the seeds of each random model. The best "
        "seed alone would overstate a model by the distance from the dot to the end of its line."
    )
    yield Chart("seeds", "Spread over seeds", caption, figures)


def ranks(view: View, canvas: Canvas) -> Iterator[Chart]:
    """Draw mean ranks with bars that overlap unless two differ by the critical difference."""
    table = [row for row in records(view.content.ranks) if finite(row["mean_rank"])]
    if not table:
        return
    first = table[0]
    critical = first["critical_difference"] if finite(first["critical_difference"]) else 0
    title = f"Critical difference {critical:.2f}" if critical else ""
    arm = critical / 2
    rows = [
        {**row, "dataset": title, "low": row["mean_rank"] - arm, "high": row["mean_rank"] + arm}
        for row in sorted(table, key=lambda row: row["mean_rank"])
    ]
    figures, panels = _row_pages(canvas, rows, "Mean rank (1 is best)", {})
    for axes, placed in panels:
        _ranges(axes, placed, ("low", "mean_rank", "high"), 1, _DOT)
        axes.set_xticks(range(1, len(rows) + 1, 1 + len(rows) // 16))
    caption = (
        f"Mean ranks over {wording.counted(first['datasets'], 'dataset')}; Friedman's p is "
        f"{numbers.p_value(first['friedman_p'], view.alpha)}. Each bar is one critical difference "
        "long, so the ranks tell two models apart only where their bars do not overlap. Ranks "
        "hide the size of a difference."
    )
    yield Chart("ranks", "Mean ranks", caption, figures)


def _row_pages(
    canvas: Canvas, rows: Sequence[Record], axis: str, legend: Mapping[str, Style]
) -> tuple[list[Figure], list[tuple[Axes, Placed]]]:
    """Return pages with a panel for each dataset, in which each model or pair has its line."""
    rows = [{"key": row["model"], "label": canvas.label(row["model"]), **row} for row in rows]
    labels = {row["key"]: row["label"] for row in rows}
    keys, figures, panels = list(labels), [], []
    blocks = -(-len(keys) // _MOST_ROWS)
    for block in range(blocks):
        chosen = keys[block * len(keys) // blocks : (block + 1) * len(keys) // blocks]
        lines = {key: y for y, key in enumerate(chosen)}
        names = [labels[key] for key in chosen]
        items = [
            (dataset, [(lines[row["key"]], row) for row in alike])
            for dataset, alike in grouped((r for r in rows if r["key"] in lines), "dataset").items()
        ]
        height = _ROW_HEIGHT * len(names) + 0.1
        grid = Grid(height, axis, left=canvas.width(names), shares_left=True)
        pages, drawn = canvas.pages(items, grid, legend)
        for axes, _ in drawn:
            # Ticks are most of the cost of a figure, so only the first column has them.
            first = axes.get_position().x0 == drawn[0][0].get_position().x0
            name_rows(axes, names if first else [])
            axes.set_ylim(len(names) - 0.3, -0.7)
            across = axes.get_yaxis_transform()
            axes.hlines(range(len(names)), 0, 1, "#ececec", lw=0.6, transform=across, zorder=0)
            axes.margins(x=0.08)
        figures += pages
        panels += drawn
    return figures, panels


def _ranges(
    axes: Axes, placed: Placed, names: tuple[str, str, str], factor: float, style: Style
) -> None:
    low, middle, high = names
    if bounded := [(y, row) for y, row in placed if finite(row[low], row[high])]:
        lows, highs = ([row[end] * factor for _, row in bounded] for end in (low, high))
        lines = axes.hlines([y for y, _ in bounded], lows, highs, color=style["color"])
        lines.set(linestyle=[_EXPLORATORY if row.get("exploratory") else "-" for _, row in bounded])
    if points := [(row[middle] * factor, y) for y, row in placed if finite(row[middle])]:
        axes.plot(*zip(*points, strict=True), linestyle="none", **style)
