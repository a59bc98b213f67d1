"""What the functions return."""

import math
import sys
from dataclasses import dataclass
from typing import Literal

Alternative = Literal["two-sided", "greater", "less"]

SMALLEST_P = sys.float_info.min


@dataclass(frozen=True)
class Interval:
    """An estimate with the limits of its confidence interval."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class TestResult:
    """A statistic and its p-value, which is never 0: it stops at the smallest normal float."""

    __test__ = False  # pytest would collect it by its name

    statistic: float
    pvalue: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "statistic", float(self.statistic))
        object.__setattr__(self, "pvalue", min(max(float(self.pvalue), SMALLEST_P), 1.0))


@dataclass(frozen=True)
class Difference(TestResult):
    """A difference with its interval and its test. `df` is infinite for a normal statistic."""

    estimate: float
    low: float
    high: float
    se: float
    df: float = math.inf


def narrowest(intervals: list[Interval]) -> Interval:
    """Return the values that all these intervals of one estimate hold."""
    low, high = max(each.low for each in intervals), min(each.high for each in intervals)
    return Interval(intervals[0].estimate, low, high)


def sided(greater: float, less: float, alternative: Alternative) -> float:
    """Return the p-value for an alternative, given those of the two one-sided tests."""
    if alternative == "two-sided":
        return min(1.0, 2 * float(min(greater, less)))
    return float(greater if alternative == "greater" else less)
