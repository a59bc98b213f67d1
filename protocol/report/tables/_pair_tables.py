"""Tables about pairs of models: comparisons, evidence, summary, ablation and replication."""

from collections.abc import Callable, Sequence
from itertools import chain, cycle
from string import ascii_lowercase

from protocol.report import _numbers as numbers
from protocol.report._content import Record, distinct, grouped
from protocol.report._numbers import MISSING, Scale
from protocol.report._view import View
from protocol.report.prose import _wording as wording
from protocol.report.tables._score_tables import DATASET, MODEL
from protocol.report.tables._table import Cell, Column, Fields, Table, listing, shown

_VERDICT: Fields = {Column("Verdict", "word"): shown(str, "verdict")}
_ODDS: Fields = {"Posterior odds": shown(numbers.ratio, "posterior_odds")}


def comparisons(view: View) -> list[Table]:
    """Return the whole family; after a revision, one table for each standing."""
    parts = {("comparisons", "Comparisons"): view.comparisons}
    if view.revised:
        parts = {
            (f"{status}-comparisons", f"{status.capitalize()} comparisons"): rows
            for status, rows in sorted(grouped(view.comparisons, "status").items())
        }
    earlier = [row for row in view.family if not row.get("current", True)]
    for number, rows in grouped(earlier, "round").items():
        for status, alike in grouped(rows, "status").items():
            title = f"Superseded {status} comparisons of round {numbers.count(number)}"
            parts[f"round-{numbers.count(number)}-{status}", title] = alike
    return [_comparisons(view, name, title, rows) for (name, title), rows in parts.items() if rows]


def _comparisons(view: View, name: str, title: str, pairs: Sequence[Record]) -> Table:
    scale = view.scale_of(pairs[0].get("metric") or view.scale.metric)
    tests = list(dict.fromkeys(_test(row) for row in pairs if row["p"] is not None))
    letters = dict(zip(tests, cycle(ascii_lowercase))) if len(tests) > 1 else {}
    fields: Fields = {
        "Difference": lambda row: _difference(scale, row),
        "Wins, losses": lambda row: _tally(row, "wins", "losses") if _tallied(row) else MISSING,
        "McNemar p": _p(view, "mcnemar_p"),
        "p": lambda row: Cell(_p(view, "p")(row), footnote=letters.get(_test(row), "")),
        **_bonferroni(view),
        **_decision(view),
    }
    rule = (
        f"Tests are {wording.sides(view)}. The verdict follows from the adjusted p, with "
        f"{wording.family(view)}. {_margin_meaning(view)}"
    )
    if not pairs[0].get("current", True):
        rule = (
            "The plan has changed since. These keep their round's rules, and count in the family."
        )
    caption = wording.sentences(
        _difference_meaning(view, scale, pairs),
        _mcnemar_meaning(view, pairs),
        rule.strip(),
        "Bonferroni's p is for comparison."
        if _bonferroni(view) and distinct(pairs, "p_bonferroni")
        else "",
        *(f"({letters[test]}) {test}" if letters else f"Test: {test}" for test in tests),
    )
    return _pair_table(name, title, caption, pairs, fields)


def evidence(view: View) -> Table:
    """Return the Bayesian reading of each comparison."""
    pairs = [row for row in view.comparisons if row.get("bayes_factor") is not None]
    fields: Fields = {
        "Bayes factor": shown(numbers.ratio, "bayes_factor"),
        "Wide prior": shown(numbers.ratio, "bayes_factor_wide"),
        "Narrow prior": shown(numbers.ratio, "bayes_factor_narrow"),
        **_ODDS,
        "P(better)": shown(numbers.probability, "prob_better"),
    }
    caption = (
        "A Bayes factor above 1 favours a difference, in either direction, and one below 1 speaks "
        "against it. A wide prior expects large differences, and a narrow one small ones. The "
        f"posterior odds start from prior odds of {view.settings.get('prior_odds', 1):g}. The "
        "last column is the probability that the model is the better one, if the two differ. "
        "Nothing here is adjusted for the family."
    )
    if _beyond_mcnemar(pairs):
        caption += " Where the test is not McNemar's, these are approximations from its p."
    return _pair_table("evidence", "Evidence", caption, pairs, fields)


def summary(view: View) -> Table:
    fields: Fields = {
        "Difference": lambda row: _difference(view.scale, row),
        "Wins, ties, losses": lambda row: _tally(row, "wins", "ties", "losses"),
        "Error ratio": shown(numbers.ratio, "error_ratio"),
        "Sign p": _p(view, "sign_p"),
        "p": _p(view, "p"),
        **_decision(view),
    }
    size = view.content.family_size if view.pooled else len(view.whole.summary)
    family = wording.counted(size, "pair")
    caption = wording.sentences(
        _difference_meaning(view, view.scale, view.summary),
        "It is the mean over datasets; wins, ties and losses count datasets.",
        "An error ratio below 1 means fewer errors, as a geometric mean."
        if distinct(view.summary, "error_ratio")
        else "",
        f"The p-value is by Wilcoxon's signed-rank test, {wording.sides(view)}, adjusted with "
        f"{wording.correction(view)} over a family of {family}.",
        _margin_meaning(view),
        "The sign test's p is not adjusted." if distinct(view.summary, "sign_p") else "",
        "The test asks about datasets like these, and they are no random sample.",
        "Datasets that share rows get no test." if view.noted("shared-rows") else "",
    )
    return _pair_table("summary", "Across datasets", caption, view.summary, fields)


def pooled(view: View) -> Table:
    """Return each pair's mean difference again, tested on the rows of all its datasets."""
    rows = view.summary if distinct(view.summary, "pooled_p") else []
    fields: Fields = {
        "Difference": lambda row: Cell(
            view.scale.difference(row["difference"]),
            view.scale.interval(row["pooled_low"], row["pooled_high"]),
        ),
        "p": _p(view, "pooled_p"),
        "Adj. p": _p(view, "pooled_p_adjusted"),
        Column("Verdict", "word"): lambda row: row["pooled_verdict"] or MISSING,
    }
    caption = wording.sentences(
        _difference_meaning(view, view.scale, rows),
        "It is the mean over datasets, with the variances of their own tests pooled in a "
        f"{wording.sides(view)} t-test, adjusted with {wording.correction(view)} over a family of "
        f"{wording.counted(len(view.whole.summary), 'pair')}. The verdict speaks for the mean on "
        "these very datasets, which one of them can carry, and not for others.",
    )
    return _pair_table("pooled", "Pooled over these datasets", caption, rows, fields)


def ablation(view: View) -> Table:
    """Return each step from `versus` to `model`, with both scores."""
    fields: Fields = {
        Column("Step", "name"): shown(str, "step"),
        DATASET: shown(str, "dataset"),
        "Before": lambda row: view.scale.score(view.estimate(row["dataset"], row["versus"])),
        "After": lambda row: view.scale.score(view.estimate(row["dataset"], row["model"])),
        "Change": lambda row: _difference(view.scale, row),
        "Adj. p": _p(view, "p_adjusted"),
        **_VERDICT,
    }
    caption = wording.sentences(
        f"What each step changes, with its unadjusted {view.level} confidence interval.",
        "Lower is better." if view.scale.lower_is_better else "",
        wording.testing(view),
        _margin_meaning(view),
    )
    title = f"Ablation steps, {view.scale.label}"
    steps = grouped(
        (it | {"step": f"{it['versus']} to {it['model']}"} for it in view.steps), "step"
    )
    return listing("ablation", title, caption, [*chain(*steps.values())], fields)


def replication(view: View) -> Table:
    fields: Fields = {
        "Original": lambda row: _difference(view.scale, row, "original_"),
        Column("Original verdict", "word"): lambda row: row["original_verdict"] or MISSING,
        "Replication": lambda row: _difference(view.scale, row),
        Column("Replication verdict", "word"): lambda row: row["verdict"] or MISSING,
        "Bayes factor": shown(numbers.ratio, "bayes_factor"),
        **_ODDS,
    }
    caption = wording.sentences(
        _difference_meaning(view, view.scale, view.replication),
        "The replication ran the original's frozen plan on new rows. The Bayes factor and the "
        "posterior odds hold the evidence of both studies that the models differ.",
    )
    return _pair_table("replication", "Replication", caption, view.replication, fields)


def _pair_table(name: str, title: str, caption: str, pairs: Sequence[Record], own: Fields) -> Table:
    """Name the model once, in the title, when it is the same in every row."""
    names = {DATASET: "dataset", MODEL: "model", Column("Versus", "name"): "versus"}
    if len(models := distinct(pairs, "model")) == 1:
        title += f": {models[0]} against each model"
        del names[MODEL]
    if name in ("summary", "pooled"):
        del names[DATASET]
    fields: Fields = {**{column: shown(str, key) for column, key in names.items()}, **own}
    return listing(name, title, caption, _by_dataset(pairs), fields).without_empty_columns()


def _by_dataset(pairs: Sequence[Record]) -> list[Record]:
    return [row for rows in grouped(pairs, "dataset").values() for row in rows]


def _test(row: Record) -> str:
    """Name a comparison's test, and say why it was chosen."""
    names = distinct([row], "test")
    return wording.sentences(*(f"{name}." for name in names), row.get("why") or "")


def _p(view: View, key: str) -> Callable[[Record], str]:
    return shown(lambda p: numbers.p_value(p, view.alpha), key)


def _bonferroni(view: View) -> Fields:
    other = view.settings.get("correction", "bonferroni") != "bonferroni"
    return {"Bonf. p": _p(view, "p_bonferroni")} if other else {}


def _tallied(row: Record) -> bool:
    """Tell whether wins and losses back the verdict; else they can even point the other way."""
    return row.get("mcnemar_p") is None or "McNemar" in (row.get("test") or "")


def _decision(view: View) -> Fields:
    return {"Adj. p": _p(view, "p_adjusted"), "Equiv. p": _p(view, "p_equivalent"), **_VERDICT}


def _difference(scale: Scale, row: Record, prefix: str = "") -> Cell:
    # Always an interval: a symmetric range could cross 0 where the true interval does not.
    interval = scale.interval(row[f"{prefix}low"], row[f"{prefix}high"])
    return Cell(scale.difference(row[f"{prefix}difference"]), interval)


def _tally(row: Record, *names: str) -> str:
    counts = [row.get(name) for name in names]
    return MISSING if None in counts else "/".join(map(numbers.count, counts))


def _difference_meaning(view: View, scale: Scale, pairs: Sequence[Record]) -> str:
    models = distinct(pairs, "model")
    first = models[0] if len(models) == 1 else "the model"
    direction = f"; a negative one favours {first}" if scale.lower_is_better else ""
    level = view.level if all(row.get("current", True) for row in pairs) else "round's"
    return (
        f"The difference in {scale.difference_label} is {first} minus the other, with its "
        f"{level} confidence interval, which is not adjusted{direction}."
    )


def _mcnemar_meaning(view: View, pairs: Sequence[Record]) -> str:
    if not distinct(pairs, "mcnemar_p"):
        return "Wins and losses count the pairs of scores." if distinct(pairs, "wins") else ""
    return wording.sentences(
        "Wins and losses count the rows that only one of the two got right"
        f"{', where the test rests on them' if _beyond_mcnemar(pairs) else ''}."
        if any(_tallied(row) and row.get("wins") is not None for row in pairs)
        else "",
        "McNemar's p compares the fits of the first seed." if view.seeded else "",
        "McNemar's p is a two-sided test of accuracy alone. It is optimistic over seeds, groups or "
        "folds, and the verdict does not rest on that column."
        if _beyond_mcnemar(pairs)
        else "McNemar's p is two-sided."
        if wording.sides(view) == "one-sided"
        else "",
    )


def _beyond_mcnemar(pairs: Sequence[Record]) -> bool:
    return any("McNemar" not in test for test in distinct(pairs, "test"))


def _margin_meaning(view: View) -> str:
    margin = wording.margin(view)
    return margin and f"Equivalent means within {margin}, by two one-sided tests, adjusted alike."
