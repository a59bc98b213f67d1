"""Adjust the p-values of a family, and give each member its verdict."""

from collections.abc import Iterator, Sequence

import numpy as np

from protocol import stats
from protocol.analysis._tables import Row
from protocol.core._notes import Note
from protocol.core._options import Options
from protocol.stats._multiplicity import discrete_holm
from protocol.stats._power import fewest_disagreements
from protocol.stats._proportions import reachable_p


def judge(rows: Sequence[Row], options: Sequence[Options], family_size: int) -> None:
    """Fill in each row's `p_adjusted`, `p_bonferroni` and `verdict`; adjust its `p_equivalent`.

    A member with no p-value counts as p = 1. Its direction is that of its `lead`, if it has one,
    else of its `difference`.
    """
    methods = {"bonferroni", *(each.correction for each in options)}
    adjusted = {
        (column, method): stats.adjust([row.get(column, 1.0) for row in rows], method, family_size)
        for column in ("p", "p_equivalent")
        for method in methods
    }
    if "discrete-holm" in methods:
        reachable = [
            reachable_p(row["disagreements"], own.alternative) if "disagreements" in row else None
            for row, own in zip(rows, options, strict=True)
        ]
        pvalues = np.array([row.get("p", 1.0) for row in rows])
        adjusted["p", "discrete-holm"] = discrete_holm(pvalues, reachable, family_size)
    for index, (row, own) in enumerate(zip(rows, options, strict=True)):
        if "p" not in row:
            continue
        row["p_adjusted"] = float(adjusted["p", own.correction][index])
        row["p_bonferroni"] = float(adjusted["p", "bonferroni"][index])
        if "p_equivalent" in row:
            row["p_equivalent"] = float(adjusted["p_equivalent", own.correction][index])
        if row["p_adjusted"] <= own.alpha:
            lead = row["lead" if "lead" in row else "difference"]
            ahead = (lead > 0) == own.tested.greater_is_better
            row["verdict"] = "better" if ahead or own.alternative == "greater" else "worse"
        elif row.get("p_equivalent", 1.0) <= own.alpha:
            row["verdict"] = "equivalent"
        else:
            row["verdict"] = "inconclusive"


def level(options: Options, family_size: int) -> float:
    """Return the p-value that a member must reach when the others show nothing."""
    levels = stats.multiplicity(options.alpha, max(family_size, 1))
    return levels.sidak_alpha if options.correction == "sidak" else levels.bonferroni_alpha


def fewest_for_verdict(options: Options, family_size: int) -> int:
    """Return how many disagreeing rows exact McNemar needs, when the others show nothing.

    Discrete Holm may pay nothing for the others.
    """
    alone = options.correction == "discrete-holm"
    return fewest_disagreements(level(options, 1 if alone else family_size), options.alternative)


def family_notes(rows: Sequence[Row], options: Options, family_size: int) -> Iterator[Note]:
    """Say what the verdicts of judged comparisons do not show."""
    needed = fewest_for_verdict(options, family_size)
    starved = sum(
        row.get("test") == "exact McNemar"
        and row["verdict"] == "inconclusive"
        and row["wins"] + row["losses"] < needed
        for row in rows
    )
    if starved:
        stepwise = options.correction in ("holm", "bh")
        unless = " unless others reach one first" if stepwise else ""
        yield Note(
            "few-disagreements",
            f"In {starved} of {len(rows)} comparisons the models disagree on fewer than {needed} "
            f"test rows, the least that can give a verdict in a family of {family_size}{unless}. "
            "Inconclusive does not mean equal.",
        )
    if options.correction == "bh" and family_size > 1:
        yield Note(
            "false-discovery-rate",
            "The bh correction bounds the expected share of false verdicts, not the chance that "
            "there is one.",
        )
    for row in rows:
        if row["verdict"] in ("better", "worse") and row.get("p_equivalent", 1.0) <= options.alpha:
            message = (
                f'On "{row["dataset"]}", "{row["model"]}" is {row["verdict"]} than '
                f'"{row["versus"]}", but by less than the margin.'
            )
            yield Note("within-margin", message, row["dataset"], row["model"])
