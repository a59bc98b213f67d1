"""A measured rate with its target, for calibration.py."""

from dataclasses import dataclass

import numpy as np

ALPHA = 0.05


@dataclass(frozen=True)
class Line:
    """One value for each repetition, whose mean must lie from `least` to `most`.

    `ours` and `textbook` are hits; a repetition without an answer is NaN. With `slack` the target
    is widened by two standard errors of a rate that lies on it. Lines with a `column` share their
    row with the others of their case.
    """

    table: str
    case: str
    ours: np.ndarray
    textbook: np.ndarray | None = None
    width: np.ndarray | None = None
    textbook_width: np.ndarray | None = None
    least: float = 0.0
    most: float = 1.0
    slack: bool = True
    column: str = ""
    beside: str = "Textbook"

    @property
    def repetitions(self):
        return int(np.isfinite(np.asarray(self.ours, dtype=float)).sum())

    @property
    def rate(self):
        return float(np.nanmean(self.ours))

    @property
    def holds(self):
        least, most = (
            limit + sign * 2 * self.slack * np.sqrt(limit * (1 - limit) / self.repetitions)
            for limit, sign in ((self.least, -1), (self.most, 1))
        )
        return bool(least <= self.rate <= most)

    def cells(self):
        """Return the line's cells by column."""
        cells = {"Case": self.case, "Runs": f"{self.repetitions:,}"}
        if self.column:
            return cells | {self.column: f"{100 * self.rate:.1f}{'' if self.holds else ' MISSED'}"}
        cells["Ours, %"] = _rate(self.ours)
        if self.width is not None:
            cells["Width"] = _mean(self.width)
        cells[f"{self.beside}, %"] = _rate(self.textbook)
        if self.width is not None:
            cells["Its width"] = _mean(self.textbook_width)
        judged = (self.least, self.most) != (0, 1)
        return cells | {"Target": ("met" if self.holds else "MISSED") if judged else "none"}


def covers(low, high, truth):
    """Return 1 where an interval holds the truth, 0 where not, and NaN where there is none."""
    low, high = np.asarray(low, dtype=float), np.asarray(high, dtype=float)
    return np.where(np.isnan(low), np.nan, (low <= truth) & (truth <= high))


def _answers(values):
    values = np.asarray([] if values is None else values, dtype=float)
    return values[np.isfinite(values)]


def _rate(hits):
    if len(hits := _answers(hits)) == 0:
        return ""
    digits = 1 if len(hits) < 4000 else 2
    return f"{100 * hits.mean():.{digits}f} ± {100 * hits.std() / np.sqrt(len(hits)):.{digits}f}"


def _mean(values):
    return f"{values.mean():.3f}" if len(values := _answers(values)) else ""
