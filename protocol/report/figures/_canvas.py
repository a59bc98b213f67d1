"""The look that all figures share: colours, labels, legends and pages of panels."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any, TypeVar

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.textpath import TextToPath
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox
from rich.cells import cell_len

from protocol.report._escape import code_points, one_line
from protocol.report._view import View
from protocol.report.figures._sheet import EDGE, Grid, Sheet
from protocol.report.prose._wording import still_confirmatory

Item = TypeVar("Item")
Style = dict[str, Any]

# Okabe and Ito's colours. Shapes and dashes repeat what they say, for print in grey.
BLUE, VERMILION, GREEN, GREY, INK = "#0072b2", "#d55e00", "#009e73", "#777777", "#1a1a1a"
_COLORS = (BLUE, VERMILION, GREEN, "#e69f00", "#cc79a7", "#56b4e9", GREY)
_DASHES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))

_FONT_SIZE = 8
_BOLD_WIDTH = 1.14

_LOOK = {
    "font.size": _FONT_SIZE,
    "axes.titlesize": _FONT_SIZE,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.6,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.4,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.45,
    "legend.borderaxespad": 0.2,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "protocol",
}


class Page(Figure):
    """A figure that a notebook shows although pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return saved(self, "png", dpi=110)


def saved(figure: Figure, suffix: str, dpi: int = 200) -> bytes:
    # Without dates, the same results give the same bytes.
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(suffix)
    stream = io.BytesIO()
    figure.savefig(stream, format=suffix, dpi=dpi, metadata=undated)
    return stream.getvalue()


@dataclass(frozen=True)
class Chart:
    """A figure, on as many pages as it needs, with its file's stem and the words for it."""

    name: str
    title: str
    caption: str
    pages: Sequence[Figure]


class Canvas:
    """Makes labels that can be drawn, and pages of panels."""

    def __init__(self, view: View, glyphs: set[int] | None) -> None:
        self._view = view
        self._glyphs = glyphs
        self._widths: dict[str, float] = {}

    def label(self, name: object, inches: float = 1.7) -> str:
        """Return a name as one line that the fonts can show, shortened in the middle to fit."""
        text = one_line(name)
        if self._glyphs is not None:
            runs = groupby(text, key=lambda letter: ord(letter) in (self._glyphs or ()))
            text = "".join("".join(r) if ok else f"[{code_points(''.join(r))}]" for ok, r in runs)
        short, keep = text, min(len(text) // 2, int(inches * 15))
        while keep and self._inches(short) > inches:
            short, keep = f"{text[:keep]}…{text[len(text) - keep + 1 :]}", keep - 1
        return short

    def width(self, labels: Sequence[str]) -> float:
        """Return the inches that the widest label takes, with a space beside it."""
        return max(map(self._inches, labels), default=0) + 0.1

    def _inches(self, text: str) -> float:
        if text not in self._widths:
            font = FontProperties(size=_FONT_SIZE)
            points = TextToPath().get_text_width_height_descent(text, font, ismath=False)[0]
            # A browser sets the wide characters that the font lacks, each a full square.
            self._widths[text] = (points + _FONT_SIZE / 2 * max(cell_len(text) - len(text), 0)) / 72
        return self._widths[text]

    def line_styles(self, models: Sequence[str]) -> dict[str, Style]:
        """Give each model the same look in every figure, and the reference the strongest."""
        others = [model for model in self._view.models if model != self._view.reference]
        styles = {
            model: {"color": _COLORS[i % len(_COLORS)], "linestyle": _DASHES[i % len(_DASHES)]}
            for i, model in enumerate(others)
        }
        strong = {"color": INK, "linewidth": 1.8, "zorder": 3}
        return {model: styles.get(model, strong) for model in models}

    def pages(
        self, items: Sequence[tuple[str, Item]], grid: Grid, legend: Mapping[str, Style]
    ) -> tuple[list[Figure], list[tuple[Axes, Item]]]:
        """Return figures no larger than a page, and one titled panel for each item."""
        if not items:
            return [], []
        labels = [self.label(name, 2.0) for name in legend]
        sheet = Sheet(grid, [title for title, _ in items], len(labels), self.width(labels))
        figures: list[Figure] = []
        panels = []
        for first in range(0, len(items), sheet.panels):
            chunk = items[first : first + sheet.panels]
            figure = Page(figsize=(sheet.width, sheet.height(len(chunk))))
            for index, (title, item) in enumerate(chunk):
                axes = figure.add_axes(sheet.box(index, len(chunk)))
                axes.set_title(self.label(title, (sheet.panel_width + 0.18) / _BOLD_WIDTH))
                axes.xaxis.set_major_locator(ticks(round(sheet.panel_width * 2) + 3))
                axes.yaxis.set_major_locator(ticks(round(grid.height * 2) + 2))
                panels.append((axes, item))
            self._annotate(figure, grid)
            if legend:
                _legend(figure, list(legend.values()), labels, sheet.legend_columns)
            figures.append(figure)
        return figures, panels

    def _annotate(self, figure: Figure, grid: Grid) -> None:
        """Label both axes once for all panels, and say what status the study has."""
        inches, content = figure.dpi_scale_trans, self._view.content
        box = Bbox.union([axes.get_position() for axes in figure.axes])
        x, y = box.get_points().mean(axis=0) * figure.get_size_inches()
        x_label = self.label(grid.x_label, figure.get_figwidth() - 2 * EDGE)
        y_label = self.label(grid.y_label, figure.get_figheight() - 2 * EDGE)
        half = self.width([x_label]) / 2
        x = max(half, min(x, figure.get_figwidth() - half))
        figure.text(x, 0.28, x_label, ha="center", transform=inches)
        figure.text(EDGE, y, y_label, rotation=90, va="center", transform=inches)
        parts = (still_confirmatory(self._view), f"Status: {content.status}", *content.reasons)
        status = "; ".join(filter(None, parts))
        status = self.label(status, figure.get_figwidth() - 2 * EDGE)
        figure.text(EDGE, 0.06, status, size=6.5, color=GREY, transform=inches)


def _legend(figure: Figure, styles: Sequence[Style], labels: Sequence[str], columns: int) -> None:
    handles = [Line2D([], [], **style) for style in styles]
    legend = figure.legend(handles, ["-"] * len(labels), loc="upper center", ncols=columns)
    # Set afterwards, because a legend drops labels that start with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


@contextmanager
def drawing(view: View, for_browser: bool) -> Iterator[Canvas]:
    """Set the look for as long as figures are made. Of the user's settings, only fonts count."""
    fonts = {key: matplotlib.rcParams[key] for key in ("font.serif", "font.sans-serif")}
    fonts["font.family"] = [*matplotlib.rcParams["font.family"], "DejaVu Sans"]
    with matplotlib.style.context(["default", _LOOK, {} if for_browser else fonts]):
        files = [findfont(FontProperties(family=[name])) for name in fonts["font.family"]]
        glyphs = {code for file in files for code in get_font(file).get_charmap()}
        yield Canvas(view, None if for_browser else glyphs)


def ticks(most: int, integer: bool = False) -> MaxNLocator:
    return MaxNLocator(most, integer=integer, steps=[1, 2, 5, 10])


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label the lines of a panel that has a row for each name."""
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(axis="y", length=0, labelsize=8)
    axes.spines["left"].set_visible(False)
