"""A score that stays above chance when the labels are shuffled."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from protocol.audit._events import Score
from protocol.audit.rules._finding import Finding, Rule

_ALPHA = 0.01


RULE = Rule(
    "skill-on-shuffled-labels",
    "The final score beats chance even when the labels are shuffled.",
    "Shuffled labels cannot be predicted, so this much of the score comes from the procedure.",
    lambda trace: (),
)


@dataclass(frozen=True)
class Randomization:
    """The final score, that of each rerun that gave one, and why any did not."""

    final: Score | None
    runs: int
    scores: tuple[Score, ...] = ()
    problem: str | None = None

    def summary(self) -> dict[str, Any]:
        values = [score.value for score in self.scores if score.value is not None]
        chances = [score.chance for score in self.scores if score.chance is not None]
        greater = self.final.greater_is_better if self.final else None
        summary = {
            "metric": self.final.metric if self.final else None,
            "score": self.final.value if self.final else None,
            "runs": self.runs,
            "shuffled": values,
            "mean": fmean(values) if values else None,
            "chance": fmean(chances) if chances else None,
            "p": None,
            "problem": self.problem,
        }
        if greater is not None and len(values) == len(chances) > 1:
            summary["p"] = _p_above_chance(values, chances, greater)
        return summary

    def finding(self) -> Finding | None:
        summary = self.summary()
        if self.final is None or summary["p"] is None or summary["p"] >= _ALPHA:
            return None
        message = (
            f"With shuffled labels, this {summary['metric']} is still {summary['mean']:.3f} on "
            f"average over {len(self.scores)} reruns, where chance gives {summary['chance']:.3f} "
            f"(one-sided p = {summary['p']:.2g})."
        )
        fix = (
            "Look for a step that uses the labels of the scored rows, and move it after the split."
        )
        return Finding("error", self.final.place, message, fix, len(self.final.rows))


def _p_above_chance(values: list[float], chances: list[float], greater: bool) -> float:
    from scipy import stats

    gains = [
        (value - chance) * (1 if greater else -1)
        for value, chance in zip(values, chances, strict=True)
    ]
    if max(gains) - min(gains) < 1e-12:  # the same gain every time, as a perfect leak gives
        return 0.0 if gains[0] > 1e-9 else 1.0
    return float(stats.ttest_1samp(gains, 0, alternative="greater").pvalue)
