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


class Sheet:
    """Where the panels of a page stand. Matplotlib's own layout takes several times as long."""

    def __init__(self, grid: Grid, titles: Sequence[str], keys: int, key_width: float) -> None:
        self.grid = grid
        self.left = left = EDGE + (_AXIS_LABEL if grid.y_label else 0) + grid.left
        self.gap = gap = 0.25 if grid.shares_left else grid.left
        room = _PAGE_WIDTH - left - 2 * EDGE + gap
        self.columns = _even(len(titles), min(grid.columns, room // (gap + grid.narrowest)))
        self.panel_width = min(grid.widest, room / self.columns - gap)
        used = left + self.columns * (gap + self.panel_width) - gap + 2 * EDGE
        self.width = max(used, _NARROWEST_PAGE)
        self.legend_columns = _even(max(keys, 1), self.width // (key_width + 0.45))
        self.top = _LEGEND_ROW * math.ceil(keys / self.legend_columns) + EDGE
        self.title = _TITLE if any(titles) else 0.05
        self.step = self.title + grid.height + _TICKS + grid.below
        most = (_PAGE_HEIGHT - self.top - _FOOT) // self.step
        self.panels = self.columns * _even(math.ceil(len(titles) / self.columns), most)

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
