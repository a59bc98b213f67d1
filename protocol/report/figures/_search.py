"""Figures of the search: validation against test, the best score by trial, and fit times."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.ticker import FuncFormatter, NullLocator

from protocol.report._content import Record, distinct, finite, grouped, records
from protocol.report._view import View
from protocol.report.figures._canvas import BLUE, GREY, INK, Canvas, Chart, Style, ticks
from protocol.report.figures._sheet import Grid
from protocol.report.prose._wording import default_threshold, sentences


def validation_against_test(view: View, canvas: Canvas) -> Iterator[Chart]:
    scale = view.scale
    rows = [row for row in view.tested_scores if finite(row.get("validation"), row["estimate"])]
    dot: Style = {"linestyle": "none", "marker": "o"}
    styles = {
        False: {**dot, "color": GREY, "markerfacecolor": "none", "markeredgewidth": 0.7},
        True: {**dot, "color": BLUE, "markersize": 4},
    }
    legend = {view.reference: styles[True], "other models": styles[False]} if view.reference else {}
    grid = Grid(3.0, f"Validation {scale.label}", f"Test {scale.label}", widest=3.0)
    figures, panels = canvas.pages([("", None)] if rows else [], grid, legend)
    for axes, _ in panels:
        for is_reference, style in styles.items():
            chosen = [row for row in rows if (row["model"] == view.reference) == is_reference]
            x, y = (
                [row[key] * scale.factor for row in chosen] for key in ("validation", "estimate")
            )
            axes.plot(x, y, **style)
        ends = (*axes.get_xlim(), *axes.get_ylim())
        span = (min(ends), max(ends))
        axes.plot(span, span, color=INK, linewidth=0.7, zorder=1)
        axes.set(xlim=span, ylim=span)
    caption = (
        "One point for each model on each dataset. Points "
        f"{'above' if scale.lower_is_better else 'below'} the diagonal did worse on the test set "
        "than their best validation score promised."
    )
    caption = sentences(caption, default_threshold(view))
    yield Chart("validation", "Validation against test score", caption, figures)


def search(view: View, canvas: Canvas) -> Iterator[Chart]:
    trials = [
        row
        for row in records(view.content.trials())
        if row.get("current", True) and (row["dataset"], row["model"]) in view.cells
    ]
    yield from _best_by_trial(view, canvas, trials)
    yield from _fit_times(canvas, trials)


def running_best(trials: Sequence[Record], lower_is_better: bool) -> list[float]:
    """Return the best score after each trial; in nested validation, the mean over outer folds."""
    better = np.fmin if lower_is_better else np.fmax
    curves = []
    for rows in grouped(trials, "outer_fold").values():
        by_trial = grouped(sorted(rows, key=lambda row: row["trial"]), "trial").values()
        scores = [better.reduce(np.array([r["score"] for r in same], float)) for same in by_trial]
        curves.append(better.accumulate(scores))
    longest = max(map(len, curves))
    padded = [np.pad(curve, (0, longest - len(curve)), mode="edge") for curve in curves]
    return [float(value) for value in np.mean(padded, axis=0)]


def _best_by_trial(view: View, canvas: Canvas, trials: Sequence[Record]) -> Iterator[Chart]:
    scale, items = view.scale, []
    for dataset, rows in grouped(trials, "dataset").items():
        curves = {
            m: running_best(r, scale.lower_is_better) for m, r in grouped(rows, "model").items()
        }
        if searched := {m: c for m, c in curves.items() if len(c) > 1 and finite(c[-1])}:
            items.append((dataset, searched))
    styles = canvas.line_styles([m for m in view.models if any(m in found for _, found in items)])
    grid = Grid(1.3 if len(items) > 1 else 2.2, "Trials", f"Best validation {scale.label}")
    figures, panels = canvas.pages(items, grid, styles)
    for axes, curves in panels:
        for model, curve in curves.items():
            steps = range(1, len(curve) + 1)
            scores = np.multiply(curve, scale.factor)
            axes.step(steps, scores, marker=".", where="post", markevery=[-1], **styles[model])
        axes.xaxis.set_major_locator(ticks(4, integer=True))
    caption = (
        "The best validation score so far, for the models with more than one trial. A line that "
        "still improves at its end suggests that a larger budget would help that model."
    )
    yield Chart("trials", "Best score by trial", caption, figures)


def _fit_times(canvas: Canvas, trials: Sequence[Record]) -> Iterator[Chart]:
    timed = [row for row in trials if finite(row["seconds"]) and row["seconds"] > 0]
    timed = [row for row in timed if _folds(row)]
    styles = canvas.line_styles(distinct(timed, "model"))
    grid = Grid(2.2, "Seconds for one fit", "Share of fits", widest=4.6)
    figures, panels = canvas.pages([("", None)] if timed else [], grid, styles)
    for axes, _ in panels:
        for model, rows in grouped(timed, "model").items():
            axes.ecdf([row["seconds"] / _folds(row) for row in rows], **styles[model])
        axes.set_xscale("log")
        low, high = np.log10(axes.get_xlim())
        axes.set(xlim=(10 ** np.floor(low), 10 ** np.ceil(high)), ylim=(0, 1.02))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.grid()
    caption = (
        "The share of each model's search fits that took at most a given time, over all datasets. "
        "Trials that share work divide its time among them."
    )
    yield Chart("fit-times", "Fit times", caption, figures)


def _folds(trial: Record) -> int:
    scores = trial.get("fold_scores")
    if scores is not None and trial.get("dropped"):
        return sum(map(finite, scores))
    return 1 if scores is None else max(len(scores), 1)
