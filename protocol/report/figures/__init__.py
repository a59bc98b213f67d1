"""The figures of a report. One that the content gives nothing to draw is left out."""

import re
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from matplotlib.figure import Figure

from protocol.core._files import write_file
from protocol.errors import InputError, suggestion
from protocol.report._progress import say
from protocol.report._view import View
from protocol.report.figures import _checks, _diagnostics, _effects, _search
from protocol.report.figures._canvas import Canvas, Chart, drawing, saved

# Each drawing, under the names of the figures that it makes.
_DRAWINGS = {
    ("differences",): _effects.differences,
    ("seeds",): _effects.seeds,
    ("shuffled-labels",): _checks.shuffled_labels,
    ("validation",): _search.validation_against_test,
    ("trials", "fit-times"): _search.search,
    ("ranks",): _effects.ranks,
    ("confusion", "roc", "calibration"): _diagnostics.diagnostics,
    ("timeline",): _checks.timeline,
}


def as_svg(view: View, only: str | None) -> list[tuple[Chart, list[bytes]]]:
    """Return the pages of each figure as SVG, whose text the browser sets in any script."""
    with drawing(view, for_browser=True) as canvas, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not")
        return [
            (chart, [saved(page, "svg") for page in chart.pages])
            for chart in _charts(view, canvas, only)
        ]


def one(view: View, name: str) -> Figure:
    """Return a figure, or with a name such as "differences-2" a later page of it."""
    known, stem = [each for names in _DRAWINGS for each in names], re.sub(r"-\d+$", "", str(name))
    if stem not in known:
        raise InputError(f'There is no figure "{name}". {suggestion(stem, known)}')
    with drawing(view, for_browser=False) as canvas:
        pages = {it: page for chart in _charts(view, canvas, stem) for it, page in _pages(chart)}
        if name not in pages:
            there = f"It has the pages {', '.join(pages)}." if pages else "Choose another."
            raise InputError(f'These results give nothing to draw for "{name}". {there}')
        if len(pages) > 1 and name == stem:
            say(f"This figure goes on in {', '.join(list(pages)[1:])}.")
        pages[name].draw_without_rendering()  # ticks are made late, and must get this look too
        return pages[name]


def write_all(view: View, folder: Path) -> list[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {folder}: {error.strerror or error}. Name another one."
        ) from error
    paths = []
    with drawing(view, for_browser=False) as canvas:
        for chart in _charts(view, canvas):
            for (stem, page), suffix in product(_pages(chart), ("pdf", "png")):
                paths.append(folder / f"{stem}.{suffix}")
                write_file(paths[-1], saved(page, suffix))
    return paths


def _charts(view: View, canvas: Canvas, only: str | None = None) -> Iterator[Chart]:
    for names, draw in _DRAWINGS.items():
        for chart in draw(view, canvas) if only in (None, *names) else ():
            if chart.pages and only in (None, chart.name):
                yield chart


def _pages(chart: Chart) -> Iterator[tuple[str, Figure]]:
    for number, page in enumerate(chart.pages, 1):
        yield chart.name if number == 1 else f"{chart.name}-{number}", page
