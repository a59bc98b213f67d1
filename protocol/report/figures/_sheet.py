"""Fit a grid of panels to a page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

# In inches.
_PAGE_WIDTH, _PAGE_HEIGHT = 7.0, 9.0
_TITLE, _TICKS, _AXIS_LABEL, _LEGEND_ROW, EDGE = 0.26, 0.26, 0.22, 0.18, 0.1
_NARROWEST_PAGE, _FOOT = 4.0, 0.4


@dataclass(frozen=True)
class Grid:
    """How to lay out panels. Sizes are in inches; `left` is the room for labels beside a panel."""

    height: float
    x_label: str
    y_label: str = ""
    left: float = 0.38
    below: float = 0.0
    shares_left: bool = False
    columns: int = 4
    narrowest: float = 1.15
    widest: float = 3.6


@dataclass(frozen=True)
class Sheet:
    """Where the panels of a page stand. Matplotlib's own layout takes several times as long."""

    grid: Grid
    columns: int
    panels: int
    legend_columns: int
    width: float
    panel_width: float
    left: float
    gap: float
    top: float
    title: float

    @classmethod
    def of(cls, grid: Grid, titles: Sequence[str], keys: int, key_width: float) -> "Sheet":
        left = EDGE + (_AXIS_LABEL if grid.y_label else 0) + grid.left
        gap = 0.25 if grid.shares_left else grid.left
        room = _PAGE_WIDTH - left - 2 * EDGE + gap
        columns = _even(len(titles), min(grid.columns, room // (gap + grid.narrowest)))
        panel_width = min(grid.widest, room / columns - gap)
        width = max(left + columns * (gap + panel_width) - gap + 2 * EDGE, _NARROWEST_PAGE)
        legend_columns = _even(max(keys, 1), width // (key_width + 0.45))
        top = _LEGEND_ROW * math.ceil(keys / legend_columns) + EDGE
        title = _TITLE if any(titles) else 0.05
        step = title + grid.height + _TICKS + grid.below
        rows = _even(math.ceil(len(titles) / columns), (_PAGE_HEIGHT - top - _FOOT) // step)
        return cls(
            grid, columns, columns * rows, legend_columns, width, panel_width, left, gap, top, title
        )

    @property
    def step(self) -> float:
        return self.title + self.grid.height + _TICKS + self.grid.below

    def height(self, panels: int) -> float:
        return self.top + math.ceil(panels / self.columns) * self.step + _FOOT

    def box(self, index: int, panels: int) -> tuple[float, float, float, float]:
        """Return a panel's left, bottom, width and height, as shares of the page."""
        (row, column), height = divmod(index, self.columns), self.height(panels)
        x = self.left + column * (self.gap + self.panel_width)
        y = height - self.top - row * self.step - self.title - self.grid.height
        return x / self.width, y / height, self.panel_width / self.width, self.grid.height / height


def _even(count: int, most: float) -> int:
    """Return the size of the fewest, most even parts of `count` that hold at most `most`."""
    return math.ceil(count / math.ceil(count / max(most, 1)))
