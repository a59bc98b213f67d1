"""How a score, a p-value, a count and a duration are written."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from protocol.report._content import Record, finite, grouped

MISSING = "n/a"

_RATES = {"accuracy", "balanced_accuracy", "f1_macro", "sensitivity", "specificity", "precision"}
_RATES |= {"f1", "recall", "f1_weighted", "error_rate"}
_METRIC_NAMES = {"f1_macro": "macro F1", "mcc": "MCC", "roc_auc": "ROC AUC", "brier": "Brier score"}
_METRIC_NAMES |= {"f1": "F1", "f1_weighted": "weighted F1", "kappa": "Cohen's kappa"}
_METRIC_NAMES |= {
    name: name.replace("_", " ")
    for name in ("balanced_accuracy", "log_loss", "average_precision", "error_rate")
}


@dataclass(frozen=True)
class Scale:
    """The unit and the number of decimals in which one metric is shown."""

    metric: str
    percent: bool
    decimals: int
    lower_is_better: bool
    named: bool = False  # by the user, whose name then stays as it is

    @classmethod
    def fitting(
        cls, metric: str, scores: Sequence[Record], lower_is_better: bool, kind: str | None = None
    ) -> "Scale":
        """Choose enough decimals that rounding does not swallow any dataset's intervals.

        `kind` is the built-in metric that another name stands for, or "" for a scorer.
        """
        rate = (metric if kind is None else kind) in _RATES
        percent = rate and all(
            0 <= row["estimate"] <= 1 for row in scores if finite(row["estimate"])
        )
        bounded = [row for row in scores if finite(row.get("low"), row.get("high"))]
        widths = [
            median(row["high"] - row["low"] for row in rows) * (100 if percent else 1)
            for rows in grouped(bounded, "dataset").values()
        ]
        usual = 1 if rate else 3
        if kind == "" and (
            size := max((abs(r["estimate"]) for r in scores if finite(r["estimate"])), default=0)
        ):
            usual = max(0, 2 - math.floor(math.log10(size)))  # a cost comes in any unit
        needed = [math.ceil(math.log10(4 / width)) for width in widths if width > 0]
        decimals = min(max([usual, *needed]), usual + 3)
        return cls(metric, percent, decimals, lower_is_better, kind is not None)

    @property
    def factor(self) -> int:
        return 100 if self.percent else 1

    @property
    def name(self) -> str:
        return self.metric if self.named else _METRIC_NAMES.get(self.metric, self.metric)

    @property
    def label(self) -> str:
        return f"{self.name} (%)" if self.percent else self.name

    @property
    def difference_label(self) -> str:
        return f"{self.name} (percentage points)" if self.percent else self.name

    def score(self, value: float | None) -> str:
        return MISSING if value is None else f"{value * self.factor:z.{self.decimals}f}"

    def difference(self, value: float | None) -> str:
        """Write a difference with its sign, which even a value that rounds to 0 keeps."""
        if not value:
            return self.score(value)
        return f"{value * self.factor:+.{self.decimals}f}"

    def interval(self, low: float | None, high: float | None) -> str:
        if low is None or high is None:
            return ""
        return f"[{', '.join(self.difference(end).lstrip('+') for end in (low, high))}]"

    def plus_minus(self, estimate: float, low: float | None, high: float | None) -> str:
        """Write the interval's longer arm, so that the range never claims too much."""
        if low is None or high is None:
            return ""
        return f"± {self.score(max(high - estimate, estimate - low))}"

    def amount(self, value: float) -> str:
        """Write a declared distance, such as a margin, unrounded and with its unit."""
        number = f"{value * self.factor:.6g}"
        if not self.percent:
            return number
        return f"{number} percentage point{'' if number == '1' else 's'}"


def p_value(p: float | None, alpha: float | None = None) -> str:
    """Write p as a number that is never 0, and that rounding does not carry onto or over alpha."""
    if p is None:
        return MISSING
    if p < 1e-300:
        return "<1e-300"
    decimals = 3 if p >= 0.01 else 4
    for extra in range(15):
        text = _exponent(p, 1 + extra) if p < 0.001 else f"{p:.{decimals + extra}f}"
        if alpha is None or (float(text) < alpha, float(text) > alpha) == (p < alpha, p > alpha):
            break
    return text


def rough(value: float) -> str:
    """Write a forecast: a rate to three decimals, and a cost of any size to two or three digits."""
    power = math.floor(math.log10(value)) if value > 0 else 0
    return f"{value:.{max(0, 2 - power) if power > 0 else max(3, 1 - power)}f}"


def ratio(value: float | None) -> str:
    """Write odds or a Bayes factor, which span many orders of magnitude."""
    if value is None:
        return MISSING
    if value > 1e300:
        return ">1e300"
    if value < 1e-300:
        return "<1e-300"
    if not 0.001 <= value < 10_000:
        return _exponent(value, 1)
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def probability(value: float | None) -> str:
    """Write a probability without rounding it to a certainty."""
    if value is None:
        return MISSING
    return ">0.999" if value > 0.999 else "<0.001" if value < 0.001 else f"{value:.3f}"


def count(value: float | None) -> str:
    """Write a count; a mean over seeds keeps one decimal."""
    if value is None:
        return MISSING
    return f"{value:.0f}" if float(value).is_integer() else f"{value:.1f}"


def seconds(value: float | None) -> str:
    if value is None:
        return MISSING
    return "<0.1" if value < 0.1 else f"{value:.1f}"


def plain(value: object) -> str:
    """Write any value briefly, such as a parameter or a set of them."""
    if isinstance(value, dict):
        return ", ".join(f"{key}={plain(each)}" for key, each in value.items())
    if isinstance(value, float):
        return f"{value:.1f}" if value.is_integer() and abs(value) < 1e6 else f"{value:.4g}"
    return str(value)


def _exponent(value: float, decimals: int) -> str:
    mantissa, exponent = f"{value:.{decimals}e}".split("e")
    return f"{mantissa}e{int(exponent)}"
