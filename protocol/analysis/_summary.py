"""Compare models across datasets, each of which counts once."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from protocol import stats
from protocol.analysis._contrast import side
from protocol.analysis._family import judge, level
from protocol.analysis._methods import CURRENT, Methods
from protocol.analysis._tables import Row
from protocol.core._metrics import Floats
from protocol.core._notes import Note
from protocol.core._options import Options
from protocol.stats._means import Estimate
from protocol.stats._power import fewest_disagreements
from protocol.stats._ranks import signed_rank, with_ties
from protocol.stats._results import Alternative, TestResult

Scored = Mapping[tuple[str, str], Row]

# Differences that agree to this many decimals are ties; beyond them is only rounding.
_DECIMALS = 12
_SINGLE = float(np.finfo(np.float32).eps)  # scores from outside were often kept in float32
_TESTS = ("low", "high", "p", "p_equivalent", "sign_p", "critical_difference", "friedman_p")


def summarise(
    scores: Sequence[Row],
    pairs: Sequence[Row],
    options: Options,
    family_size: int = 0,
    methods: Methods = CURRENT,
    sharing: Collection[str] = (),
) -> tuple[list[Row], list[Row], list[Note]]:
    """Return the rows of `summary` and `ranks`, and their notes. One dataset gives none.

    Two datasets of `sharing` may share rows, and then no test across them holds.
    """
    tested = [row for row in scores if row["metric"] == options.tested.name]
    datasets = list(dict.fromkeys(row["dataset"] for row in tested))
    if len(datasets) < 2:
        return [], [], []
    scored = {(row["dataset"], row["model"]): row for row in tested if row["status"] == "ok"}
    planned: dict[tuple[str, str], list[Row]] = {}
    for pair in pairs:
        own = planned.setdefault((pair["model"], pair["versus"]), [])
        if all((pair["dataset"], pair[each]) in scored for each in ("model", "versus")):
            own.append(pair)
    rows, pooled = [], []
    for names, own in planned.items():
        row = _pair_row(scored, *names, [pair["dataset"] for pair in own], options, methods)
        dependent = sum(pair["dataset"] in sharing for pair in own) > 1
        pooled.append({"verdict": "inconclusive"} if dependent else _pooled(own, options))
        if dependent and methods.shared_rows:
            row = {key: row[key] for key in row if key not in _TESTS} | pooled[-1]
        rows.append(row)
    family_size = max(family_size, len(rows))
    for family in (rows, pooled):
        judge(family, [options] * len(rows), family_size)
    for row, own_pooled in zip(rows, pooled, strict=True):
        row |= {f"pooled_{key}": value for key, value in own_pooled.items()}
    models = list(dict.fromkeys(row["model"] for row in tested))
    ranks = _rank_rows(scored, datasets, models, options, methods)
    notes = list(_notes(rows, len(datasets), options, family_size)) if rows else []
    if len(shared := [name for name in datasets if name in sharing]) > 1 and methods.shared_rows:
        ranks = [{key: row[key] for key in row if key not in _TESTS} for row in ranks]
        notes.append(_sharing_note(shared))
    return rows, ranks, notes


def _pooled(pairs: list[Row], options: Options) -> Row:
    """Test the mean difference on these very datasets, whose errors are independent."""
    if not pairs:
        return {"verdict": "failed"}
    if not all("variance" in pair for pair in pairs):
        return {}
    differences, variances, dfs = (
        np.array([pair[key] for pair in pairs]) for key in ("difference", "variance", "df")
    )
    total = float(variances.sum())
    df = total**2 / (variances**2 / dfs).sum() if total else dfs.min()
    mean = Estimate(float(differences.mean()), math.sqrt(total) / len(pairs), df, len(pairs))
    both = mean.test(alpha=options.alpha)
    row = {"difference": mean.value, "low": both.low, "high": both.high}
    return row | {"p": mean.test(side(options)).pvalue}


def _sharing_note(datasets: list[str]) -> Note:
    names = ", ".join(f'"{name}"' for name in datasets[:4]) + (", ..." * (len(datasets) > 4))
    return Note(
        "shared-rows",
        f"{len(datasets)} datasets share rows with another ({names}), so they are not independent, "
        "and no test is made across datasets. If they are splits of one dataset, give that dataset "
        "once, with its splits.",
    )


def _pair_row(
    scored: Scored, model: str, versus: str, where: list[str], options: Options, methods: Methods
) -> Row:
    both = [(scored[dataset, model], scored[dataset, versus]) for dataset in where]
    row: Row = {"model": model, "versus": versus, "metric": options.tested.name}
    row["datasets"] = len(both)
    if not both:
        return row | {"wins": 0, "ties": 0, "losses": 0, "verdict": "failed"}
    mine, theirs = (np.array([pair[index]["estimate"] for pair in both]) for index in (0, 1))
    sizes = np.maximum(np.abs(mine), np.abs(theirs))

    def wilcoxon(alternative: Alternative, against: float = 0.0) -> TestResult:
        shifted = _rounded(differences - against, sizes, methods)
        return signed_rank(shifted, alternative, exact_ties=methods.ties)

    differences = (mine - theirs).round(_DECIMALS)
    gains = options.tested.sign * _rounded(differences, sizes, methods)
    wins, losses = int((gains > 0).sum()), int((gains < 0).sum())
    row |= {"wins": wins, "ties": len(both) - wins - losses, "losses": losses}
    row["difference"] = float((mine - theirs).mean())
    if len(both) > 1:
        mean = stats.paired_t(mine, theirs, alpha=options.alpha)
        row |= {"difference": mean.estimate, "low": mean.low, "high": mean.high}
    ranked = wilcoxon(side(options))
    both_sides = ranked if options.alternative == "two-sided" else wilcoxon("two-sided")
    row |= {"p": ranked.pvalue, "lead": ranked.statistic, "tail": both_sides.pvalue / 2}
    row["sign_p"] = stats.sign_test(wins, losses, options.alternative).pvalue
    if options.margin is not None:
        row["p_equivalent"] = max(
            wilcoxon("greater", -options.margin).pvalue,
            wilcoxon("less", options.margin).pvalue,
        )
    ratios = [_error(first, options) / _error(second, options) for first, second in both]
    return row | {"error_ratio": float(np.exp(np.log(ratios).mean()))}


def _rounded(values: Floats, sizes: Floats, methods: Methods) -> Floats:
    """Tie the values that differ only as scores of these sizes do when they are rounded."""
    values = values.round(_DECIMALS)
    return with_ties(values, _SINGLE * sizes) if methods.ties else values


def _error(score: Row, options: Options) -> float:
    """Return the distance from a perfect score. With known rows, none counts as half a row."""
    value = score["estimate"]
    perfect = score.get("perfect", options.tested.bounds(2)[options.tested.greater_is_better])
    error = options.tested.sign * (perfect - value)
    if error == 0 and "rows" in score:
        return float(0.5 / score["rows"])
    return error if 0 < error < math.inf else math.nan


def _rank_rows(
    scored: Scored, datasets: list[str], models: list[str], options: Options, methods: Methods
) -> list[Row]:
    models = [name for name in models if any((dataset, name) in scored for dataset in datasets)]
    complete = [each for each in datasets if all((each, name) in scored for name in models)]
    if len(models) < 2 or len(complete) < 2:
        return []
    sign = 1 if options.tested.greater_is_better else -1
    table = [[sign * scored[each, name]["estimate"] for name in models] for each in complete]
    ranking = stats.friedman(
        [_rounded(row, np.abs(row), methods) for row in np.array(table)], options.alpha
    )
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
