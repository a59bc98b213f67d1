"""The cells of calibration.py for hard cases: few seeds, far tails, runs and rare classes."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from calibration_designs import held, rows_of
from calibration_lines import ALPHA, Line
from calibration_worlds import World

from protocol.analysis import Cell, analyse, null_rows, reruns_are_clear
from protocol.analysis._analyse import Measures
from protocol.analysis._methods import Methods
from protocol.analysis._randomization import chance_row
from protocol.core._options import Options

SOYBEAN = np.array([92, 91, 91, 88, 44, 44, *[20] * 9, 16, 15, 14, 8]) / 683


def cell(y, said, model="a", **columns):
    said = np.atleast_2d(said)
    seed, row = np.indices(said.shape).reshape(2, -1)
    table = {"seed": seed, "row": row, "y_true": y[row], "y_pred": said.ravel().astype(int)}
    return Cell("d", model, pd.DataFrame(table | {k: each[row] for k, each in columns.items()}))


def seeded(world, rng):
    y, _, each = world.draw(rng)
    return [cell(y, p > 0.5, model) for model, p in zip("ab", each, strict=True)]


def in_runs(rng, n=300):
    """Two equal models, each of which is right or wrong for 5 rows at a time on average."""
    y, rows = rng.integers(2, size=n), np.arange(n)
    spells = np.maximum.accumulate(np.where(rng.random((2, n)) < 0.2, rows, 0), axis=1)
    wrong = np.take_along_axis(rng.random((2, n)) < 0.2, spells, axis=1)
    return [
        replace(cell(y, y ^ each, m), ordered=True) for m, each in zip("ab", wrong, strict=True)
    ]


def rare_classes(rng, n=170):
    y = rng.choice(len(SOYBEAN), n, p=SOYBEAN)
    said = np.where(rng.random((2, n)) < 0.85, y, rng.choice(len(SOYBEAN), (2, n), p=SOYBEAN))
    return [cell(y, each, model) for model, each in zip("ab", said, strict=True)]


def rare_classes_truth():
    return np.mean(0.85 + 0.15 * SOYBEAN)  # each class's precision and recall alike


def pair_cell(case, draw, metric, truth, levels, repetitions, rng):
    """Test two models by today's methods and, beside them, by the first release's."""
    options, found = Options(metric=metric), {1: [], 3: []}
    for _ in range(repetitions):
        cells = draw(rng)
        for number, runs in found.items():
            scores, pairs = rows_of(cells, Measures(Methods.numbered(number)), options)
            runs.append((scores[0], pairs[0]["p"]))
    (first_scores, first_p), (scores, p) = (zip(*runs, strict=True) for runs in found.values())
    line = partial(Line, "Hard cases", beside="First release")
    if truth is None:
        return [
            line(
                f"{case}: power at {level:g}",
                np.less_equal(p, level),
                np.less_equal(first_p, level),
            )
            for level in levels
        ]
    covered = (np.nan_to_num(held(each, truth)) for each in (scores, first_scores))
    return [
        *(
            line(
                f"{case}: false at {level:g}",
                np.less_equal(p, level),
                np.less_equal(first_p, level),
                most=level,
            )
            for level in levels
        ),
        line(f"{case}: an interval that covers the score", *covered, least=0.92),
    ]


def pair_cells():
    def with_seeds(case, seeds, levels=(ALPHA, 0.0025), **changes):
        world = World(seeds=seeds, **changes)
        truth = world.accuracies[0] if len(set(world.accuracies)) == 1 else None
        return partial(pair_cell, case, partial(seeded, world), "accuracy", truth, levels)

    return [
        with_seeds("3 seeds each", (3, 3)),
        with_seeds("3 seeds that matter, against one fit", (3, 1), seed_spread=0.3),
        with_seeds("3 seeds, 0.9 against 0.75", (3, 1), accuracies=(0.9, 0.75)),
        partial(pair_cell, "errors in runs", in_runs, "accuracy", 0.8, (ALPHA, 0.0025)),
        partial(
            pair_cell,
            "`f1_macro`, 19 classes",
            rare_classes,
            "f1_macro",
            rare_classes_truth(),
            (ALPHA,),
        ),
    ]


def far_tail_cell(repetitions, rng):
    world = World(800, (0.95, 0.95), (10, 1), shared=0.0, by_seed=1.0, seed_spread=0.0)
    case, draw = "10 seeds against one fit, 800 rows", partial(seeded, world)
    return pair_cell(case, draw, "accuracy", 0.95, (0.0025, 0.00031), repetitions, rng)[:2]


def mixed_groups_cell(repetitions, rng):
    """Test answers that follow the groups, but not their labels, against chance."""
    found = []
    for _ in range(repetitions):
        group = np.arange(30).repeat(rng.integers(2, 15, size=30))
        y, said = (rng.random(len(group)) < rng.beta(0.3, 0.3, 30)[group] for _ in range(2))
        found.append(chance_row(Measures().of(cell(y * 1, said, group=group), Options().tested)))
    false = np.array([row["chance_p"] <= ALPHA for row in found])
    return [Line("Label checks", "`chance_p` ≤ 0.05, 30 groups of mixed labels", false, most=ALPHA)]


def stopping_cell(leak, repetitions, rng, n=60):
    """Add reruns, which see a share of their shuffled test labels, until the answer is clear."""
    labels, options, counts, alarms = np.arange(n) % 2, Options(), [], []
    for _ in range(repetitions):
        reruns, so_far = [], replace(cell(labels, labels), sequential=True)
        while not reruns_are_clear(null_rows(so_far, options.tested)):
            y = rng.permutation(labels)
            said = np.where(rng.random(n) < leak, y, rng.integers(2, size=n))
            reruns.append(cell(y, said).predictions.assign(shuffle=len(reruns), validation=0.5))
            so_far = replace(so_far, null=pd.concat(reruns))
        counts.append(len(reruns))
        alarms.append(
            any(n.code == "biased-procedure" for n in analyse([so_far], [], options).notes)
        )
    case = f"the alarm under `auto`, {leak:.0%} of labels leak; {np.mean(counts):.1f} reruns"
    return [Line("Label checks", case, np.array(alarms), most=1.0 if leak else 0.01)]
