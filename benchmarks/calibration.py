"""Measure the error rates of the statistics by simulation.

    python benchmarks/calibration.py [SECTION ...] [--scale 0.1] [--seed 0]

Prints Markdown tables, and exits with 1 if a target is missed. Every cell has a fixed number of
repetitions, and is run once.
"""

import argparse
import io
import os
import sys
import tempfile
import time
import zlib
from contextlib import redirect_stderr
from functools import partial

import calibration_compare as direct
import calibration_corrections as hard
import calibration_designs as designs
import calibration_metrics as own
import calibration_study as refitted
import numpy as np
from calibration_lines import Line

# Each section's cells, and their repetitions. A cell maps repetitions and a generator to lines.
SECTIONS = {
    "size": (direct.size_cells(), 1000),
    "coverage": (direct.coverage_cells(), 1000),
    "equivalence": (direct.equivalence_cells(), 1000),
    "power": ([direct.power_cell], 1000),
    "family": ([partial(direct.family_cell, "accuracy")], 1000),
    "family-mcc": ([partial(direct.family_cell, "mcc")], 200),
    "nested": ([refitted.nested_cell], 200),
    "shuffles": ([partial(refitted.shuffle_cell, size) for size in (1, 4)], 200),
    "forecast": ([refitted.forecast_cell], 200),
    "progressive": (designs.design_cells("progressive"), 500),
    "repeated-cv": (designs.design_cells("repeated-cv"), 250),
    "10-folds": (designs.design_cells("10 folds", ("stable", "unstable", "no signal")), 250),
    "10-holdouts": (designs.design_cells("10 holdouts", ("unstable", "no signal")), 250),
    "20-folds": (designs.design_cells("3 × 20 folds", ("unstable", "no signal")), 250),
    "30-holdouts": (designs.design_cells("30 small holdouts", ("unstable", "no signal")), 250),
    "other-metrics": (designs.other_metric_cells(), 150),
    "family-162": (
        [partial(designs.family_cell, name) for name in ("progressive", "repeated-cv")],
        100,
    ),
    "hard": ([*hard.pair_cells(), hard.mixed_groups_cell], 500),
    "far-tail": ([hard.far_tail_cell], 4000),
    "metrics": (own.cells(scorers=False), 800),
    "scorers": (own.cells(scorers=True), 400),
    "weighted-designs": (
        [partial(own.design_cell, it) for it in ("progressive", "repeated-cv")],
        400,
    ),
    "weighted-chance": (
        [partial(own.chance_cell, *it) for it in ((True, False), (False, True), (True, True))],
        1000,
    ),
    "stopping": ([partial(hard.stopping_cell, leak) for leak in (0, 0.2)], 100),
}


def run_section(name, scale=1.0, seed=0):
    cells, repetitions = SECTIONS[name]
    for index, cell in enumerate(cells):
        rng = np.random.default_rng([seed, zlib.crc32(name.encode()), index, 0])
        yield from cell(max(round(repetitions * scale), 2), rng)


def with_averages(lines):
    """Add to each table of intervals its mean, in which every case counts once."""
    for table in ("Score intervals", "Difference intervals"):
        if rates := [line.rate for line in lines if line.table == table]:
            case = "mean of these cases (± over cases)"
            mean = Line(table, case, np.array(rates), width=np.array([]), least=0.94, slack=False)
            lines = [*lines, mean]
    for kind, table in (
        ("scores", "Coverage of scores"),
        ("differences", "False verdicts at 5%"),
    ):
        if rates := [line.rate for line in lines if line.table.startswith(table)]:
            covered = np.array(rates) if kind == "scores" else 1 - np.array(rates)
            limits = {"least": 0.94, "most": 0.98, "slack": False, "column": "Mean, %"}
            lines = [*lines, Line("Coverage over all these cells", kind, covered, **limits)]
    return lines


def markdown(lines):
    parts = []
    for table in dict.fromkeys(line.table for line in lines):
        rows = {}
        for line in (line for line in lines if line.table == table):
            rows.setdefault(line.case, {}).update(line.cells())
        columns = list(dict.fromkeys(name for row in rows.values() for name in row))
        body = [columns, ["---"] * len(columns)]
        body += [[row.get(name, "") for name in columns] for row in rows.values()]
        parts.append(f"### {table}\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in body))
    return "\n\n".join(parts)


def main():
    known = [*SECTIONS, "breast-w"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(known))
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the repetitions")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(known):
        parser.error(f"unknown section {unknown.pop()}; choose from {', '.join(known)}")
    lines, sentences = [], []
    with tempfile.TemporaryDirectory() as home:
        os.environ["PROTOCOL_HOME"] = home
        for name in arguments.sections or known:
            start = time.process_time()
            with redirect_stderr(io.StringIO()):  # the progress of hundreds of studies
                if name == "breast-w":
                    sentences.append(refitted.breast_w())
                else:
                    lines += run_section(name, arguments.scale, arguments.seed)
            print(f"{name}: {time.process_time() - start:.0f} CPU seconds", file=sys.stderr)
    lines = with_averages(lines)
    print("\n\n".join(filter(None, [markdown(lines), *sentences])))
    return 0 if all(line.holds for line in lines) else 1


if __name__ == "__main__":
    sys.exit(main())
