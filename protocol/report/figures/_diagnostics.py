"""Figures of how a model errs: confusion matrices, and ROC and calibration curves."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from protocol.report._content import Record, distinct, grouped, records
from protocol.report._view import View
from protocol.report.figures._canvas import BLUE, INK, Canvas, Chart
from protocol.report.figures._sheet import Grid
from protocol.report.prose._wording import sentences

Panels = list[tuple[str, list[Record]]]

_MOST_PANELS = 12
# In inches: a panel's side, and the least side of a square that has a name, or a count.
_SMALL, _MEDIUM, _LARGE = 1.25, 1.8, 2.4
_NAMED, _COUNTED = 0.1, 0.2


def diagnostics(view: View, canvas: Canvas) -> Iterator[Chart]:
    tables = view.content.diagnostics()
    for name, draw in (("confusion", _confusion), ("roc", _roc), ("calibration", _calibration)):
        if rows := records(tables.get(name)):
            yield draw(view, canvas, rows)


def _one_for_each_model(view: View, rows: Sequence[Record]) -> tuple[Panels, str]:
    """Return titled panels; of too many only the reference's, and a sentence that says so."""
    models, remark = distinct(rows, "model"), ""
    if len(models) > 1 and len(view.datasets) > 1 and len(view.cells) > _MOST_PANELS:
        models = [view.reference if view.reference in models else models[0]]
        remark = f"Only {models[0]} is shown."
    panels = [
        (model if len(view.datasets) == 1 else f"{dataset}: {model}", own)
        for dataset, alike in grouped(rows, "dataset").items()
        for model, own in grouped(alike, "model").items()
        if model in models
    ]
    return panels, remark


def _confusion(view: View, canvas: Canvas, counts: Sequence[Record]) -> Chart:
    items, remark = _one_for_each_model(view, counts)
    classes = {
        dataset: list(dict.fromkeys([*distinct(rows, "y_true"), *distinct(rows, "y_pred")]))
        for dataset, rows in grouped(counts, "dataset").items()
    }
    figures: list[Figure] = []
    for side, crowded in ((_SMALL, False), (_LARGE, True)):
        own = {d: each for d, each in classes.items() if (_SMALL / len(each) < _COUNTED) == crowded}
        if chosen := [(title, cells) for title, cells in items if cells[0]["dataset"] in own]:
            figures += _matrices(canvas, chosen, own, side)
    caption = sentences(
        "Test rows by true and predicted class, for the first seed. The shade is the share of the "
        "true class.",
        "Weighted rows count by their weight, scaled to a mean of 1." if view.weighted else "",
        remark,
    )
    return Chart("confusion", "Confusion matrices", caption, figures)


def _matrices(
    canvas: Canvas, items: Panels, classes: Mapping[str, Sequence[object]], side: float
) -> list[Figure]:
    names = {
        dataset: [canvas.label(name, 0.7) for name in own] if side / len(own) >= _NAMED else []
        for dataset, own in classes.items()
    }
    room = max(map(canvas.width, names.values()))
    slanted = {dataset: canvas.width(own) * len(own) > side * 1.3 for dataset, own in names.items()}
    below = max(0.7 * room - 0.2, 0) if any(slanted.values()) else 0
    grid = Grid(
        side, "Predicted class", "True class", left=room, below=below, narrowest=side, widest=side
    )
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    figures, panels = canvas.pages(items, grid, {})
    for axes, cells in panels:
        dataset = cells[0]["dataset"]
        _matrix(axes, classes[dataset], cells, side)
        places = range(len(names[dataset]))
        axes.set_xticks(places, names[dataset], minor=False, **(slant if slanted[dataset] else {}))
        axes.set_yticks(places, names[dataset])
    return figures


def _matrix(axes: Axes, classes: Sequence[object], cells: Sequence[Record], side: float) -> None:
    position = {name: index for index, name in enumerate(classes)}
    counts = np.zeros((len(classes), len(classes)))
    for cell in cells:
        counts[position[cell["y_true"]], position[cell["y_pred"]]] += cell["count"]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    counts = counts.round().astype(int)  # they may be sums of weights
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    square = side / len(classes)
    axes.tick_params(length=0, labelsize=min(7, 50 * square))
    axes.spines[:].set_visible(False)
    if square >= _COUNTED:
        size = min(8.0, 95 * square / len(str(counts.max())))
        for (true, predicted), count in np.ndenumerate(counts):
            color = "white" if shares[true, predicted] > 0.55 else INK if count else "#aaaaaa"
            axes.text(predicted, true, str(count), ha="center", va="center", color=color, size=size)


def _roc(view: View, canvas: Canvas, points: Sequence[Record]) -> Chart:
    items = list(grouped(points, "dataset").items())
    styles = canvas.line_styles(distinct(points, "model"))
    side = _LARGE if len(items) <= 2 else _MEDIUM if len(items) == 3 else _SMALL
    figures, panels = canvas.pages(
        items, Grid(side, "1 − specificity", "Sensitivity", widest=side), styles
    )
    for axes, rows in panels:
        _unit_square(axes)
        for model, curve in grouped(rows, "model").items():
            axes.plot(*_columns(curve, "fpr", "tpr"), **styles[model])
    caption = "The first seed of each model, at every threshold. The diagonal is chance."
    return Chart("roc", "ROC curves", caption, figures)


def _calibration(view: View, canvas: Canvas, points: Sequence[Record]) -> Chart:
    items, remark = _one_for_each_model(view, points)
    grid = Grid(_SMALL, "Predicted probability", "Observed share", widest=_SMALL)
    figures, panels = canvas.pages(items, grid, {})
    for axes, rows in panels:
        _unit_square(axes)
        x, y, sizes = _columns(rows, "predicted", "observed", "count")
        axes.plot(x, y, color=BLUE, linewidth=0.6, alpha=0.5)
        area = [3 + 60 * size / sum(sizes) for size in sizes]
        axes.scatter(x, y, s=area, color=BLUE, linewidths=0, zorder=3, clip_on=False)
    caption = sentences(
        "Test rows binned by predicted probability, for the first seed; a larger dot holds more "
        "rows. On the diagonal, probabilities can be taken at their word. With more than two "
        "classes, the probability is that of the likeliest.",
        remark,
    )
    return Chart("calibration", "Calibration", caption, figures)


def _unit_square(axes: Axes) -> None:
    axes.plot((0, 1), (0, 1), color="#cccccc", linewidth=0.8)
    axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))


def _columns(rows: Sequence[Record], *names: str) -> list[list[float]]:
    return [[row[name] for row in rows] for name in names]
