"""What the analysis returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from protocol.core._notes import Note

Row = dict[str, Any]

_COLUMNS = {
    "scores": "dataset model metric estimate low high n method seeds seed_min seed_median "
    "seed_max status among_best design",
    "comparisons": "dataset model versus metric difference low high wins losses mcnemar_p test "
    "why p p_adjusted p_equivalent verdict bayes_factor bayes_factor_wide bayes_factor_narrow "
    "prob_better posterior_odds round status current p_bonferroni",
    "randomization": "dataset model metric chance chance_p chance_method permutations null_mean "
    "null_low null_high null_p corrected validation_optimism",
    "summary": "model versus metric difference low high wins ties losses p p_adjusted "
    "p_equivalent verdict error_ratio sign_p datasets pooled_low pooled_high pooled_p "
    "pooled_p_adjusted pooled_verdict",
    "nulls": "dataset model shuffle score chance validation",
    "ranks": "model mean_rank critical_difference friedman_p datasets",
    "forecast": "dataset model versus disagreement detectable advice",
    "replication": "dataset model versus original_difference original_low original_high "
    "original_verdict difference low high verdict bayes_factor posterior_odds",
    "confusion": "dataset model y_true y_pred count",
    "roc": "dataset model fpr tpr",
    "calibration": "dataset model predicted observed count",
}


@dataclass(frozen=True, eq=False)
class Tables:
    """The results as tidy frames. A value that does not exist is NaN."""

    scores: pd.DataFrame
    comparisons: pd.DataFrame
    randomization: pd.DataFrame
    summary: pd.DataFrame
    nulls: pd.DataFrame
    ranks: pd.DataFrame
    notes: list[Note]
    family_size: int

    @classmethod
    def of(cls, notes: Iterable[Note], family_size: int, **rows: list[Row]) -> "Tables":
        """Make the frames from their rows; one that is not given is empty."""
        names = ("scores", "comparisons", "randomization", "summary", "nulls", "ranks")
        frames = {name: table(name, rows.get(name, [])) for name in names}
        return cls(**frames, notes=list(dict.fromkeys(notes)), family_size=family_size)


def table(name: str, rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Make the named table, with all of its columns even when it has no rows."""
    return pd.DataFrame(list(rows), columns=_COLUMNS[name].split())
