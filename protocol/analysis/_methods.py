"""Which corrections of the first release's methods apply. A study keeps those of its freezing."""

from dataclasses import dataclass, fields
from typing import Self

_FIRST_CORRECTED = 3


@dataclass(frozen=True)
class Methods:
    """Each field is one correction; without it, the first release's numbers come out."""

    seeds: bool = True  # Banerjee's bound for few seeds, and the floor for many
    stretches: bool = True  # with an order, stretches of time are the units
    lone_classes: bool = True  # a class in one unit leaves a metric its interval
    mixed_groups: bool = True  # the test against chance also shuffles between such groups
    ties: bool = True  # ranks across datasets allow for rounding and for ties
    shared_rows: bool = True  # datasets that share rows give no Wilcoxon verdict

    @classmethod
    def numbered(cls, number: int) -> Self:
        return cls(*(number >= _FIRST_CORRECTED for _ in fields(cls)))


CURRENT = Methods()
