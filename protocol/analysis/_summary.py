"""Compare models across datasets, each of which counts once."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from protocol import stats
from protocol.analysis._contrast import side
from protocol.analysis._family import judge, level
from protocol.analysis._tables import Row
from protocol.core._notes import Note
from protocol.core._options import Options
from protocol.stats._power import fewest_disagreements

Scored = Mapping[tuple[str, str], Row]

# Differences that agree to this many decimals are ties; beyond them is only rounding.
_DECIMALS = 12


def summarise(
    scores: Sequence[Row], pairs: Sequence[Row], options: Options, family_size: int = 0
) -> tuple[list[Row], list[Row], list[Note]]:
    """Return the rows of `summary` and `ranks`, and their notes. One dataset gives none."""
    tested = [row for row in scores if row["metric"] == options.tested.name]
    datasets = list(dict.fromkeys(row["dataset"] for row in tested))
    if len(datasets) < 2:
        return [], [], []
    scored = {(row["dataset"], row["model"]): row for row in tested if row["status"] == "ok"}
    planned: dict[tuple[str, str], list[str]] = {}
    for pair in pairs:
        planned.setdefault((pair["model"], pair["versus"]), []).append(pair["dataset"])
    rows = [_pair_row(scored, *names, where, options) for names, where in planned.items()]
    family_size = max(family_size, len(rows))
    judge(rows, [options] * len(rows), family_size)
    models = list(dict.fromkeys(row["model"] for row in tested))
    notes = list(_notes(rows, len(datasets), options, family_size)) if rows else []
    return rows, _rank_rows(scored, datasets, models, options), notes


def _pair_row(scored: Scored, model: str, versus: str, where: list[str], options: Options) -> Row:
    both = [
        (scored[dataset, model], scored[dataset, versus])
        for dataset in where
        if (dataset, model) in scored and (dataset, versus) in scored
    ]
    mine, theirs = (np.array([pair[index]["estimate"] for pair in both]) for index in (0, 1))
    differences = (mine - theirs).round(_DECIMALS)
    gains = differences if options.tested.greater_is_better else -differences
    wins, losses = int((gains > 0).sum()), int((gains < 0).sum())
    row: Row = {"model": model, "versus": versus, "metric": options.tested.name}
    row |= {"wins": wins, "ties": len(both) - wins - losses, "losses": losses}
    row["datasets"] = len(both)
    if not both:
        return row | {"verdict": "failed"}
    row["difference"] = float((mine - theirs).mean())
    if len(both) > 1:
        mean = stats.paired_t(mine, theirs, alpha=options.alpha)
        row |= {"difference": mean.estimate, "low": mean.low, "high": mean.high}
    ranked = stats.wilcoxon(differences, side(options))
    both_sides = ranked if options.alternative == "two-sided" else stats.wilcoxon(differences)
    row |= {"p": ranked.pvalue, "lead": ranked.statistic, "tail": both_sides.pvalue / 2}
    row["sign_p"] = stats.sign_test(wins, losses, options.alternative).pvalue
    if options.margin is not None:
        row["p_equivalent"] = max(
            stats.wilcoxon((differences + options.margin).round(_DECIMALS), "greater").pvalue,
            stats.wilcoxon((differences - options.margin).round(_DECIMALS), "less").pvalue,
        )
    ratios = [_error(first, options) / _error(second, options) for first, second in both]
    return row | {"error_ratio": float(np.exp(np.log(ratios).mean()))}


def _error(score: Row, options: Options) -> float:
    """Return the distance from a perfect score. With known rows, none counts as half a row."""
    value = score["estimate"]
    error = 1 - value if options.tested.greater_is_better else value
    if error == 0 and "rows" in score:
        return float(0.5 / score["rows"])
    return error if error > 0 else math.nan


def _rank_rows(
    scored: Scored, datasets: list[str], models: list[str], options: Options
) -> list[Row]:
    models = [name for name in models if any((dataset, name) in scored for dataset in datasets)]
    complete = [each for each in datasets if all((each, name) in scored for name in models)]
    if len(models) < 2 or len(complete) < 2:
        return []
    sign = 1 if options.tested.greater_is_better else -1
    table = [[sign * scored[each, name]["estimate"] for name in models] for each in complete]
    ranking = stats.friedman(np.round(table, _DECIMALS), options.alpha)
    shared = {"critical_difference": ranking.critical_difference, "friedman_p": ranking.pvalue}
    return [
        {"model": name, "mean_rank": rank, "datasets": len(complete)} | shared
        for name, rank in zip(models, ranking.mean_ranks, strict=True)
    ]


def _notes(rows: list[Row], datasets: int, options: Options, family_size: int) -> Iterator[Note]:
    yield Note(
        "these-datasets-only",
        f"The summary speaks for these {datasets} datasets only. They are no random sample of the "
        "problems that the models may meet.",
    )
    needed = fewest_disagreements(level(options, family_size), options.alternative)
    if datasets < needed:
        least = 0.5**datasets * (2 if options.alternative == "two-sided" else 1)
        yield Note(
            "few-datasets",
            f"With {datasets} datasets the summary's p cannot go below {least:.3g}. One pair alone "
            f"needs {needed} datasets for a verdict in a family of {family_size}.",
        )
    for row in rows:
        names = f'"{row["model"]}" against "{row["versus"]}"'
        if 0 < row["datasets"] < datasets:
            message = (
                f"The summary of {names} rests on {row['datasets']} of {datasets} datasets; the "
                "others lack a score."
            )
            yield Note("partial-summary", message, model=row["model"])
        if row["verdict"] in ("better", "worse") and row["lead"] * row["difference"] < 0:
            message = (
                f"In the summary of {names}, the verdict follows the ranks, and a few datasets "
                "pull the mean difference the other way."
            )
            yield Note("mean-against-ranks", message, model=row["model"])
