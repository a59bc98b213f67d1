"""The cells of calibration.py for designs with several fits.

The splits are the product's, and so are the scores and tests. They are called directly, since a
`Study` for each run would take a hundred times as long. A test counts as false when it rejects the
true difference of the models that were fitted, which is when its interval at that level misses it.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from calibration_learners import Population, constant, overconfident, stable, unstable
from calibration_lines import ALPHA, Line, covers
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold, StratifiedShuffleSplit

from protocol.analysis import Cell
from protocol.analysis._analyse import Measures
from protocol.analysis._best import best_measures
from protocol.analysis._contrast import contrast
from protocol.analysis._family import judge
from protocol.analysis._scores import score_row
from protocol.analysis._summary import _pooled, summarise
from protocol.core._metrics import METRICS
from protocol.core._options import Options
from protocol.core._rows import Sample
from protocol.sealing._splits import deal

LEVELS = (ALPHA, 0.0025)
MAIN_METRICS = ("accuracy", "f1_macro", "roc_auc", "log_loss")
POOLED = 5  # so many runs also count as the datasets of one pooled verdict
HOLDOUTS = {"10 holdouts": (10, 1 / 3), "30 small holdouts": (30, 0.1)}

WORLDS = {
    "stable": Population(learners=(stable, stable)),
    "unstable": Population(),
    "no signal": Population(signal=0.0, prevalence=0.5),
    "few errors": Population(300, (stable, stable), signal=1.9),
    "overconfident": Population(300, (overconfident, overconfident), signal=1.9),
    "40 groups": Population(240, (stable, unstable), group_size=6),
    "order": Population(400, (stable, unstable), ordered=True),
    "3 seeds": Population(seeds=3),
    "10 seeds": Population(seeds=10),
}


def outer_splits(design, world, y, group, rng):
    """Return the name of the design, its training and test rows, and the folds of a repeat."""
    seed = int(rng.integers(2**31))
    if design == "10 folds":
        return "splits", list(StratifiedKFold(10, shuffle=True, random_state=seed).split(y, y)), 10
    if design == "3 × 20 folds":
        folds = RepeatedStratifiedKFold(n_splits=20, n_repeats=3, random_state=seed)
        return "splits", list(folds.split(y, y)), 20
    if design in HOLDOUTS:
        count, share = HOLDOUTS[design]
        splitter = StratifiedShuffleSplit(count, test_size=share, random_state=seed)
        return "splits", list(splitter.split(y, y)), None
    rows = np.arange(len(y))
    sample = Sample(y, rows, group if world.group_size > 1 else None)
    draw = np.random.RandomState(seed)
    if design == "progressive":
        b = rows * 10 // len(y) if world.ordered else deal(sample, 10, draw, "")
        return design, [(rows[b < k], rows[b == k]) for k in range(3, 10)], None
    bs = [deal(sample, 5, draw, "") for _ in range(3)]
    return design, [(rows[b != k], rows[b == k]) for b in bs for k in range(5)], 5


def run(design, world, rng, dataset="d"):
    """Draw a dataset. Return each learner's cell, and a function from a metric to its truth."""
    y, views, group = world.draw(rng)
    name, splits, folds = outer_splits(design, world, y, group, rng)
    tests = [test for _, test in splits]
    sizes = list(map(len, tests))
    part = np.tile(np.arange(len(tests)).repeat(sizes), world.seeds)
    columns = {"block" if name == "progressive" else "fold": part}
    columns |= {"repeat": part // folds} if folds else {}
    if world.group_size > 1:
        columns["group"] = np.tile(group[np.concatenate(tests)], world.seeds)
    found = []
    for model, (learner, cells) in enumerate(zip(world.learners, views, strict=True)):
        fits = np.array([world.fit(learner, cells[train], y[train], rng) for train, _ in splits])
        table = world.predict(fits, cells, y, tests, rng).assign(**columns)
        cell = Cell(dataset, str(model), table, 1, world.ordered, design=name)
        if name == "splits" and not folds:
            cell = replace(cell, overlap=sizes[0] / len(splits[0][0]))
        found.append((cell, partial(world.truth, fits=fits, sizes=sizes)))
    return found


def rows_of(cells, measures, options, scored=None):
    """Return the rows of the first so many `scores`, and the first model's comparisons."""
    metric = options.tested.name
    first, *others = each = [measures.of(cell, options.tested) for cell in cells]
    scores = [
        score_row(c, metric, m, options.alpha) for c, m in zip(cells[:scored], each, strict=False)
    ]
    names = {"dataset": cells[0].dataset, "model": cells[0].model}
    pairs = [contrast(first, m, options) | names | {"versus": m.fits.cell.model} for m in others]
    return scores, pairs


def held(rows, truths):
    low, high = ([row.get(end, np.nan) for row in rows] for end in ("low", "high"))
    return covers(low, high, np.asarray(truths))


def design_cell(design, case, world, metrics, repetitions, rng):
    """Measure false verdicts at two levels, and the coverage of scores and pooled differences."""
    options = {(m, level): Options(metric=m, alpha=level) for m in metrics for level in LEVELS}
    found, truths = {key: [] for key in options}, {metric: [] for metric in metrics}
    for number in range(repetitions):
        cells, truth_of = zip(*run(design, world, rng, number), strict=True)
        measures = Measures()
        for key, own in options.items():
            found[key].append(rows_of(cells, measures, own, scored=int(own.alpha == ALPHA)))
        for metric in metrics:
            truths[metric].append([truth(metric) for truth in truth_of])
    lines, case = [], f"`{design}`, {case}" if design[0].isalpha() else f"{design}, {case}"
    kind = "" if metrics == MAIN_METRICS else ", other metrics"
    for (metric, level), runs in found.items():
        mine, theirs = np.transpose(truths[metric])
        line = partial(Line, case=case, column=f"`{metric}`")
        false = 1 - held([pairs[0] for _, pairs in runs], mine - theirs)
        lines.append(line(f"False verdicts at {100 * level:g}%{kind}", ours=false, most=level))
        if level == ALPHA:
            covered = held([scores[0] for scores, _ in runs], mine)
            lines.append(line(f"Coverage of scores{kind}", ours=covered, least=0.92, slack=False))
        if level == ALPHA and not kind:
            false = pooled_misses(runs, mine - theirs, options[metric, level])
            lines.append(line("False pooled verdicts at 5%", ours=false, most=ALPHA))
    return lines


def pooled_misses(runs, truths, options):
    rows, means = [], []
    for start in range(0, len(runs) - POOLED + 1, POOLED):
        rows.append(_pooled([pairs[0] for _, pairs in runs[start : start + POOLED]], options))
        means.append(truths[start : start + POOLED].mean())
    return 1 - held(rows, means)


def family_cell(design, repetitions, rng):
    """Compare one of 10 learners with the rest on 18 datasets of noise, where all are equal."""
    options = Options(correction="discrete-holm")
    worlds = [
        Population(n, (stable, unstable) * 5, signal=0.0, prevalence=0.5)
        for n in np.geomspace(60, 400, 18).astype(int)
    ]
    found = []
    for _ in range(repetitions):
        scores, pairs = [], []
        for number, world in enumerate(worlds):
            cells, measures = [cell for cell, _ in run(design, world, rng, number)], Measures()
            own_scores, own_pairs = rows_of(cells, measures, options)
            scores, pairs = scores + own_scores, pairs + own_pairs
        best = best_measures(
            {cell.model: measures.of(cell, options.tested) for cell in cells}, options
        )
        judge(pairs, [options] * len(pairs), len(pairs))
        summary = summarise(scores, pairs, options)[0]
        found.append(
            [
                any(row["verdict"] != "inconclusive" for row in pairs),
                any(row["pooled_verdict"] != "inconclusive" for row in summary),
                "0" not in best,
            ]
        )
    cases = (
        "any of 162, discrete Holm",
        "any of 9 pooled verdicts",
        "a best model not among the best",
    )
    return [
        Line("False verdicts in a family", case, false, most=ALPHA, column=f"`{design}`")
        for case, false in zip(cases, np.transpose(found), strict=True)
    ]


def design_cells(design, cases=WORLDS):
    usable = (case for case in cases if design == "progressive" or not WORLDS[case].ordered)
    return [partial(design_cell, design, case, WORLDS[case], MAIN_METRICS) for case in usable]


def other_metric_cells():
    metrics = tuple(name for name in METRICS if name not in MAIN_METRICS)
    designs, cases = ("progressive", "repeated-cv"), ("stable", "unstable")
    noise = Population(learners=(stable, constant), signal=0.0)
    return [
        *(partial(design_cell, d, case, WORLDS[case], metrics) for d in designs for case in cases),
        *(
            partial(design_cell, design, "noise against a constant", noise, ("average_precision",))
            for design in designs
        ),
    ]
