"""Whether anybody could have adapted to a study's test rows, and how."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Status:
    """`watched` names the datasets whose test rows were in validation scores that led to edits."""

    reopened: int
    earlier_openings: int
    watched: Sequence[str]

    @property
    def name(self) -> str:
        return "exploratory" if self.reasons else "confirmatory"

    @property
    def reasons(self) -> list[str]:
        """Each way in which the results are not confirmatory, as a clause."""
        times = "once" if self.reopened == 1 else f"{self.reopened} times"
        openings = f"{self.earlier_openings:,} earlier opening{'s' * (self.earlier_openings > 1)}"
        reasons = {
            f"the study was reopened {times}": self.reopened,
            f"the same data had {openings} outside this study": self.earlier_openings,
            "the plan was edited after validation scores that held test rows": self.watched,
        }
        return [reason for reason, holds in reasons.items() if holds]
