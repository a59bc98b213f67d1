"""Tables about single models: scores, seeds, randomization, effort, parameters and data."""

from dataclasses import replace

from protocol.report import _numbers as numbers
from protocol.report._content import Record, distinct, finite, grouped, records
from protocol.report._numbers import MISSING, Scale
from protocol.report._view import View, failed
from protocol.report.prose import _wording as wording
from protocol.report.tables._table import Cell, Column, Fields, Table, listing, shown

DATASET = Column("Dataset", "name")
MODEL = Column("Model", "name")
_NAMES: Fields = {DATASET: shown(str, "dataset"), MODEL: shown(str, "model")}
_NOT_RUN = "not run"


def scores(view: View, style: str, ranks: bool) -> list[Table]:
    """Return the tested metric, datasets by models, and a table of any further metrics."""
    columns = [Column(model) for model in view.models]
    rows = [
        [Cell(dataset), *(_marked(view, dataset, model, style) for model in view.models)]
        for dataset in view.datasets
    ]
    cells = [cell for row in rows for cell in row[1:]]
    foot, foot_meaning = _mean_ranks(view) if ranks else ([], "")
    scored = wording.sentences(
        _cell_meaning(view, style),
        "Lower is better." if view.scale.lower_is_better else "",
        wording.seeding(view, "The score of {} random model is its mean over seeds."),
        foot_meaning,
    )
    marks = wording.sentences(
        _unmarked_meaning(view),
        "A mark in parentheses is not confirmatory." * any(cell.exploratory for cell in cells),
    )
    tests = wording.testing(view)
    caption = wording.sentences(scored, wording.scope(view), tests, marks, wording.status(view))
    within = wording.margin(view) and f" within {wording.margin(view)}"
    meanings = {
        mark: f"{relation} {view.reference}{within if mark == 'equivalent' else ''}"
        for mark, relation in wording.RELATIONS.items()
    }
    used = {cell.mark for cell in cells}
    table = Table(
        "scores",
        f"Test {view.scale.label}",
        caption,
        [DATASET, *columns],
        [*rows, *foot],
        legend={mark: meaning for mark, meaning in meanings.items() if mark in used},
        bold=_bold_meaning(view) if any(cell.bold for cell in cells) else "",
        states_status=True,
        matrix=True,
        brief=wording.sentences(scored, tests, marks),
        foot=len(foot),
    )
    return [table, _further_metrics(view, style)]


def _mean_ranks(view: View) -> tuple[list[list[Cell]], str]:
    ranks = records(view.content.ranks)
    texts = {row["model"]: f"{row['mean_rank']:.2f}" for row in ranks}
    over = wording.counted(ranks[0]["datasets"], "dataset")
    complete = "" if ranks[0]["datasets"] == len(view.datasets) else " on which all have a score"
    return (
        [[Cell("Mean rank"), *(Cell(texts.get(model, MISSING)) for model in view.models)]],
        f"Ranks are among all {len(ranks)} models, over the {over}{complete}; 1 is best.",
    )


def _further_metrics(view: View, style: str) -> Table:
    further = [scale for scale in view.scales.values() if scale != view.scale]
    found = {(row["dataset"], row["model"], row["metric"]): row for row in view.scores}
    rows = [
        [
            Cell(dataset),
            Cell(scale.label),
            *(_score(found.get((dataset, m, scale.metric)), scale, style) for m in view.models),
        ]
        for dataset in view.datasets
        for scale in further
    ]
    losses = wording.listed(scale.name for scale in further if scale.lower_is_better)
    caption = wording.sentences(
        _cell_meaning(view, style),
        losses and f"Lower is better for {losses}.",
        f"Only {view.scale.name} is tested, so these scores carry no marks.",
    )
    columns = [DATASET, Column("Metric", "name"), *(Column(model) for model in view.models)]
    return Table("metrics", "Further metrics", caption, columns, rows, keys=2, matrix=True)


def _score(row: Record | None, scale: Scale, style: str) -> Cell:
    if row is None:
        return Cell(_NOT_RUN)
    if failed(row):
        return Cell("failed")
    estimate, low, high = row["estimate"], row.get("low"), row.get("high")
    if estimate is None:
        return Cell(MISSING)
    if style == "plus-minus":
        return Cell(scale.score(estimate), scale.plus_minus(estimate, low, high))
    return Cell(scale.score(estimate), scale.interval(low, high))


def _marked(view: View, dataset: str, model: str, style: str) -> Cell:
    cell = _score(view.cells.get((dataset, model)), view.scale, style)
    verdict = view.verdict(dataset, model, view.reference)
    mark = verdict if verdict in wording.RELATIONS else ""
    pair = view.comparison(dataset, model, view.reference) or {}
    rivals = [it for it in view.whole.models if it != model and (dataset, it) in view.cells]
    wins_all = all(view.verdict(dataset, model, each) == "better" for each in rivals)
    best = bool(rivals and view.cells.get((dataset, model), {}).get("among_best", wins_all))
    return replace(cell, mark=mark, exploratory=bool(mark) and view.is_exploratory(pair), bold=best)


def _bold_meaning(view: View) -> str:
    where = "on its dataset, shown or not" if view.left_out else "in its row"
    if "among_best" not in view.content.scores:  # tables that the first release stored
        return f"Bold: shown to be better than every other model {where}."
    return (
        f"Bold: among the best {where}, a set that holds the best model with {view.level} "
        "confidence. It is outside the family, and no verdict."
    )


def _cell_meaning(view: View, style: str) -> str:
    if not distinct(view.scores, "low"):
        return "Each cell is one score, for which no interval can be given."
    if style == "plus-minus":
        return (
            f"Each cell is the estimate ± the longer arm of its {view.level} confidence interval; "
            "the other arm can be shorter."
        )
    return f"Each cell is the estimate and its {view.level} confidence interval."


def _unmarked_meaning(view: View) -> str:
    if not view.comparisons:
        return ""
    if not any(view.comparison(*key, view.reference) for key in view.cells):
        return "The verdicts are in the table of comparisons."
    everywhere = all(
        view.verdict(dataset, model, view.reference) not in (None, "failed")
        for (dataset, model), row in view.cells.items()
        if model in view.models and model != view.reference and not failed(row)
    )
    return (
        f"Marks come from the adjusted p; an unmarked score is inconclusive against "
        f"{view.reference}{'' if everywhere else ', or was not compared with it'}."
    )


def seeds(view: View) -> Table:
    keys = ("estimate", "seed_min", "seed_median", "seed_max")
    fields = {**_NAMES, "Seeds": shown(numbers.count, "seeds")}
    for title, key in zip(("Mean", "Minimum", "Median", "Maximum"), keys, strict=True):
        fields[title] = shown(view.scale.score, key)
    title = f"Spread over seeds, {view.scale.label}"
    caption = "Test scores of the models whose seeds predict differently."
    return listing("seeds", title, caption, view.spread_over_seeds, fields)


def chance(view: View) -> Table:
    """Return the first check by randomization: each model against shuffled test labels."""
    fields: Fields = {
        **_NAMES,
        "Score": lambda row: view.scale.score(view.estimate(row["dataset"], row["model"])),
        "Chance": shown(view.scale.score, "chance"),
        "p": lambda row: numbers.p_value(row.get("chance_p"), view.alpha),
    }
    within = distinct(
        (row for row in view.randomization if row.get("chance_method") == "shuffled within groups"),
        "dataset",
    )
    caption = wording.sentences(
        "Chance is what the same predictions score when the test labels are shuffled. The p-value "
        "tests the first seed's predictions against such shuffles, and is not adjusted.",
        f"On {wording.listed(within)} it shuffles within groups, so skill at telling whole groups "
        "apart does not count."
        if within
        else "",
    )
    title = f"Better than chance? {wording.capitalized(view.scale.label)}"
    return listing("chance", title, caption, view.randomization, fields)


def reruns(view: View) -> Table:
    """Return the second check by randomization: the whole procedure on shuffled labels."""
    scale = view.scale
    rows = [row for row in view.randomization if row.get("permutations")]
    fields: Fields = {
        **_NAMES,
        "Reruns": shown(numbers.count, "permutations"),
        "Shuffled score": lambda row: Cell(
            scale.score(row.get("null_mean")), scale.interval(row["null_low"], row["null_high"])
        ),
        "Bias p": shown(numbers.p_value, "null_p"),
        "Corrected score": shown(scale.score, "corrected"),
        "Validation optimism": shown(scale.difference, "validation_optimism"),
    }
    caption = wording.sentences(
        "The whole search and refit, rerun on shuffled labels: the mean test score with its "
        "interval. A small p says that the reruns beat chance, which points to a leak. The "
        "corrected score is the real one less that bias. Validation optimism is how much better "
        "than chance the best validation score looks on pure noise.",
        wording.RERUN_SCOPE,
        wording.rerun_limits(view),
    )
    title = f"Is the procedure biased? {wording.capitalized(scale.label)}"
    return listing("reruns", title, caption, rows, fields).without_empty_columns()


def effort(view: View) -> Table:
    """Return what each model was given to search with, summed over the datasets."""
    rows = []
    for model, cells in grouped(view.tested_scores, "model").items():
        trials = [row["trials"] for row in cells if row.get("trials")]
        times = [
            row["seconds"] for row in cells if row.get("trials") and finite(row.get("seconds"))
        ]
        counts = [numbers.count(each) for each in (max(trials, default=None), sum(trials) or None)]
        seconds = numbers.seconds(sum(times) if times else None)
        rows.append([Cell(text) for text in (model, *counts, seconds)])
    return Table(
        "effort",
        "Search effort",
        "The trials on record for each model, and the time that its fits took.",
        [MODEL, *map(Column, ("Most trials on a dataset", "Trials in all", "Seconds in all"))],
        rows if any(row.get("trials") for row in view.tested_scores) else [],
    ).without_empty_columns()


def parameters(view: View) -> Table:
    fields: Fields = {
        **_NAMES,
        "Trials": lambda row: numbers.count(row.get("trials") or None),
        "Seconds": lambda row: numbers.seconds(row.get("seconds") if row.get("trials") else None),
        "Validation": shown(view.scale.score, "validation"),
        "Threshold": shown(lambda cut: MISSING if cut is None else numbers.plain(cut), "threshold"),
        Column("Parameters", "prose"): lambda row: (
            "failed" if failed(row) else numbers.plain(row.get("params") or MISSING)
        ),
    }
    known = any(row.get("trials") or row.get("params") for row in view.tested_scores)
    caption = wording.sentences(
        f"What each search chose on validation data. Its validation {view.scale.label} is the "
        "best of the trials, and so tends to flatter.",
        wording.default_threshold(view),
        "Each outer fold chooses anew; the commonest choice is shown."
        if {"nested-cv", "repeated-cv", "splits"}
        & {*distinct(records(view.content.datasets), "design")}
        else "",
    )
    rows = view.tested_scores if known else []
    return listing("parameters", "Chosen parameters", caption, rows, fields).without_empty_columns()


def datasets(view: View) -> Table:
    fields: Fields = {
        DATASET: shown(str, "dataset"),
        **{k.title(): shown(numbers.count, k) for k in ("rows", "features", "classes", "groups")},
        "Development rows": shown(numbers.count, "dev_rows"),
        "Test rows": shown(numbers.count, "test_rows"),
        Column("Design", "word"): lambda row: row.get("design") or MISSING,
    }
    caption = "The size of each dataset, and how it was split."
    rows = records(view.content.datasets)
    return listing("datasets", "Datasets", caption, rows, fields).without_empty_columns()
