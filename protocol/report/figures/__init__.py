"""The figures of a report. One that the content gives nothing to draw is left out."""

import io
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from matplotlib.figure import Figure

from protocol.core._files import write_file
from protocol.errors import InputError
from protocol.report._view import View
from protocol.report.figures import _checks, _diagnostics, _effects, _search
from protocol.report.figures._canvas import Canvas, Chart, drawing

_DRAWINGS = (
    _effects.differences,
    _effects.seeds,
    _checks.shuffled_labels,
    _search.validation_against_test,
    _search.search,
    _effects.ranks,
    _diagnostics.diagnostics,
    _checks.timeline,
)


def as_svg(view: View) -> list[tuple[Chart, list[bytes]]]:
    """Return the pages of each figure as SVG, whose text the browser sets in any script."""
    with drawing(view, for_browser=True) as canvas, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not")
        return [
            (chart, [_saved(page, "svg") for page in chart.pages])
            for chart in _charts(view, canvas)
        ]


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
            for (number, page), suffix in product(enumerate(chart.pages, 1), ("pdf", "png")):
                stem = chart.name if number == 1 else f"{chart.name}-{number}"
                paths.append(folder / f"{stem}.{suffix}")
                write_file(paths[-1], _saved(page, suffix))
    return paths


def _charts(view: View, canvas: Canvas) -> Iterator[Chart]:
    for draw in _DRAWINGS:
        yield from (chart for chart in draw(view, canvas) if chart.pages)


def _saved(figure: Figure, suffix: str) -> bytes:
    # Without dates, the same results give the same bytes.
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(suffix)
    stream = io.BytesIO()
    figure.savefig(stream, format=suffix, dpi=200, metadata=undated)
    return stream.getvalue()
