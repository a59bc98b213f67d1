"""Tables about pairs of models: comparisons, evidence, summary, ablation and replication."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from string import ascii_lowercase

from protocol.report import _numbers as numbers
from protocol.report._content import Record, distinct, grouped
from protocol.report._numbers import MISSING, Scale
from protocol.report._view import View
from protocol.report.prose import _wording as wording
from protocol.report.tables._score_tables import DATASET, MODEL
from protocol.report.tables._table import Cell, Column, Table

_VERSUS = Column("Versus", "name")
_VERDICT = Column("Verdict", "word")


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
    rows = [
        [
            *_pair(row),
            _difference(scale, row),
            _tally(row, "wins", "losses"),
            _p(view, row, "mcnemar_p"),
            replace(_p(view, row, "p"), footnote=letters.get(_test(row), "")),
            _p(view, row, "p_adjusted"),
            _p(view, row, "p_equivalent"),
            Cell(row["verdict"]),
        ]
        for row in _by_dataset(pairs)
    ]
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
        *(f"({letters[test]}) {test}" if letters else f"Test: {test}" for test in tests),
    )
    titles = ("Difference", "Wins, losses", "McNemar p", "p", "Adj. p", "Equiv. p")
    columns = [DATASET, MODEL, _VERSUS, *map(Column, titles), _VERDICT]
    table = Table(name, title, caption, columns, rows, keys=3)
    return _with_model_in_title(table, pairs).without_empty_columns(MISSING)


def evidence(view: View) -> Table:
    """Return the Bayesian reading of each comparison."""
    pairs = [row for row in _by_dataset(view.comparisons) if row.get("bayes_factor") is not None]
    ratios = {
        "bayes_factor": "Bayes factor",
        "bayes_factor_wide": "Wide prior",
        "bayes_factor_narrow": "Narrow prior",
        "posterior_odds": "Posterior odds",
    }
    rows = [
        [
            *_pair(row),
            *(Cell(numbers.ratio(row.get(name))) for name in ratios),
            Cell(numbers.probability(row.get("prob_better"))),
        ]
        for row in pairs
    ]
    caption = (
        "A Bayes factor above 1 favours a difference, in either direction, and one below 1 speaks "
        "against it. A wide prior expects large differences, and a narrow one small ones. The "
        f"posterior odds start from prior odds of {view.settings.get('prior_odds', 1):g}. The "
        "last column is the probability that the model is the better one, if the two differ. "
        "Nothing here is adjusted for the family."
    )
    if _beyond_mcnemar(pairs):
        caption += " Where the test is not McNemar's, these are approximations from its p."
    columns = [DATASET, MODEL, _VERSUS, *map(Column, ratios.values()), Column("P(better)")]
    table = Table("evidence", "Evidence", caption, columns, rows, keys=3)
    return _with_model_in_title(table, pairs).without_empty_columns(MISSING)


def summary(view: View) -> Table:
    rows = [
        [
            Cell(row["model"]),
            Cell(row["versus"]),
            _difference(view.scale, row),
            _tally(row, "wins", "ties", "losses"),
            Cell(numbers.ratio(row.get("error_ratio"))),
            _p(view, row, "sign_p"),
            _p(view, row, "p"),
            _p(view, row, "p_adjusted"),
            _p(view, row, "p_equivalent"),
            Cell(row["verdict"]),
        ]
        for row in view.summary
    ]
    family = wording.counted(view.content.family_size if view.pooled else len(rows), "pair")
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
        "The table speaks for these datasets only.",
    )
    titles = (
        "Difference",
        "Wins, ties, losses",
        "Error ratio",
        "Sign p",
        "p",
        "Adj. p",
        "Equiv. p",
    )
    columns = [MODEL, _VERSUS, *map(Column, titles), _VERDICT]
    table = Table("summary", "Across datasets", caption, columns, rows, keys=2)
    return _with_model_in_title(table, view.summary).without_empty_columns(MISSING)


def ablation(view: View) -> Table:
    """Return each planned pair as a step from `versus` to `model`, with both scores."""

    def score(row: Record, side: str) -> Cell:
        return Cell(
            view.scale.score(view.cells.get((row["dataset"], row[side]), {}).get("estimate"))
        )

    rows = [
        [
            Cell(row["dataset"]),
            Cell(f"{row['versus']} to {row['model']}"),
            score(row, "versus"),
            score(row, "model"),
            _difference(view.scale, row),
            _p(view, row, "p_adjusted"),
            Cell(row["verdict"]),
        ]
        for row in _by_dataset(view.comparisons)
    ]
    caption = wording.sentences(
        f"What each step changes, with its unadjusted {view.level} confidence interval.",
        "Lower is better." if view.scale.lower_is_better else "",
        wording.testing(view),
        _margin_meaning(view),
    )
    titles = ("Before", "After", "Change", "Adj. p")
    columns = [DATASET, Column("Step", "name"), *map(Column, titles), _VERDICT]
    return Table("ablation", f"Ablation steps, {view.scale.label}", caption, columns, rows, keys=2)


def replication(view: View) -> Table:
    rows = [
        [
            *_pair(row),
            _difference(view.scale, row, "original_"),
            Cell(row["original_verdict"] or MISSING),
            _difference(view.scale, row),
            Cell(row["verdict"] or MISSING),
            Cell(numbers.ratio(row.get("bayes_factor"))),
            Cell(numbers.ratio(row.get("posterior_odds"))),
        ]
        for row in _by_dataset(view.replication)
    ]
    caption = wording.sentences(
        _difference_meaning(view, view.scale, view.replication),
        "The replication ran the original's frozen plan on new rows. The Bayes factor and the "
        "posterior odds hold the evidence of both studies that the models differ.",
    )
    columns = [
        *(DATASET, MODEL, _VERSUS),
        *(Column("Original"), Column("Original verdict", "word")),
        *(Column("Replication"), Column("Replication verdict", "word")),
        *(Column("Bayes factor"), Column("Posterior odds")),
    ]
    table = Table("replication", "Replication", caption, columns, rows, keys=3)
    return _with_model_in_title(table, view.replication).without_empty_columns(MISSING)


def _by_dataset(pairs: Sequence[Record]) -> list[Record]:
    return [row for rows in grouped(pairs, "dataset").values() for row in rows]


def _pair(row: Record) -> list[Cell]:
    return [Cell(row["dataset"]), Cell(row["model"]), Cell(row["versus"])]


def _test(row: Record) -> str:
    """Name a comparison's test, and say why it was chosen."""
    names = distinct([row], "test")
    return wording.sentences(*(f"{name}." for name in names), row.get("why") or "")


def _p(view: View, row: Record, column: str) -> Cell:
    return Cell(numbers.p_value(row.get(column), view.alpha))


def _difference(scale: Scale, row: Record, prefix: str = "") -> Cell:
    # Always an interval: a symmetric range could cross 0 where the true interval does not.
    interval = scale.interval(row[f"{prefix}low"], row[f"{prefix}high"])
    return Cell(scale.difference(row[f"{prefix}difference"]), interval)


def _tally(row: Record, *names: str) -> Cell:
    if any(row.get(name) is None for name in names):
        return Cell(MISSING)
    return Cell("/".join(numbers.count(row[name]) for name in names))


def _with_model_in_title(table: Table, pairs: Sequence[Record]) -> Table:
    """Name the model once, in the title, when it is the same in every row."""
    models = distinct(pairs, "model")
    if len(models) != 1:
        return table
    kept = [position for position, column in enumerate(table.columns) if column != MODEL]
    return replace(table.select(kept), title=f"{table.title}: {models[0]} against each model")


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
    seeded = any((row.get("seeds") or 1) > 1 for row in view.tested_scores)
    return wording.sentences(
        "Wins and losses count the rows that only one of the two got right.",
        "They and McNemar's p compare the fits of the first seed." if seeded else "",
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
