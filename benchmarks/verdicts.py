"""How many more verdicts `preset = "efficient"` gives than "classic", and how much narrower.

    python benchmarks/verdicts.py

Each study runs the nine baselines on the 12 smallest bundled datasets, without reruns on shuffled
labels, which change no verdict. Its predictions are analysed once for each reference.
"""

import argparse
import os
import tempfile
from pathlib import Path

import pandas as pd

import protocol
from protocol.analysis import Cell, Pair, analyse
from protocol.core._options import Options
from protocol.data import catalog

REFERENCES = ("forest", "svm", "logistic")
CORRECTIONS = {"classic": "bonferroni", "efficient": "discrete-holm"}


def comparisons(results: protocol.Results, reference: str, options: Options) -> pd.DataFrame:
    designs = dict(zip(results.scores.dataset, results.scores.design, strict=True))
    cells = {
        (data, model): Cell(data, model, rows.dropna(axis=1, how="all"), design=designs[data])
        for (data, model), rows in results.predictions.groupby(["dataset", "model"], sort=False)
    }
    pairs = [
        Pair(cells[data, reference], cell, options)
        for (data, model), cell in cells.items()
        if model != reference
    ]
    return analyse([], pairs, options).comparisons


def measure(folder: Path, preset: str, seed: int, budget: int, jobs: int) -> list[dict]:
    smallest = [each["name"] for each in sorted(catalog(), key=lambda each: each["rows"])[:12]]
    keys = {"preset": preset, "seed": seed, "budget": budget, "permutations": 0}
    study = protocol.Study(folder / f"{preset}-{seed}", smallest, compare="none", **keys)
    study.add_baselines()
    results, found = study.run(n_jobs=jobs), []
    for reference in REFERENCES:
        pairs = comparisons(results, reference, Options(correction=CORRECTIONS[preset]))
        verdicts, width = pairs.verdict.isin(["better", "worse"]), pairs.high - pairs.low
        row = {"pairs": len(pairs), "verdicts": verdicts.sum(), "width": width.median()}
        found.append({"preset": preset, "seed": seed, "reference": reference} | row)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--budget", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--out", type=Path, help="keep the studies here, so that a run resumes")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = given.out or Path(name)
        os.environ["PROTOCOL_HOME"] = str(folder / "history")
        runs = [(preset, seed) for seed in range(3) for preset in CORRECTIONS]
        rows = [row for run in runs for row in measure(folder, *run, given.budget, given.jobs)]
    table = pd.DataFrame(rows)
    means = table.groupby("preset")[["pairs", "verdicts", "width"]].mean()
    print(table.to_string(index=False), means, sep="\n\n")
    ratios = means.loc["efficient"] / means.loc["classic"]
    print(f"\nEfficient over classic: {ratios.verdicts:.2f} verdicts, {ratios.width:.2f} width.")
