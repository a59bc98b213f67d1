"""Set `search = "race"` beside `"full"`, scikit-learn's halving and Optuna's pruner.

    python benchmarks/search_strategies.py [--rows large bundled] [--budget N] [--seed N]

large    the CPU time of tuning the baselines on 100,000 x 50; the budget is 2 unless given
bundled  CPU time and test accuracy on the bundled datasets; the budget is 20 unless given

All four get the same candidates and folds, and each winner is refitted on the development rows with
three seeds. The two outside searches get rows that are preprocessed already, at no cost. They share
no fits, so by default they search the two ensembles on three datasets only; `--all` lifts that.
The exit status is 1 if a target is missed.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import redirect_stderr
from io import StringIO

import numpy as np
import optuna
import pandas as pd
from measuring import scratch
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import HalvingGridSearchCV, train_test_split
from threadpoolctl import threadpool_limits

import protocol
from protocol.data import catalog
from protocol.search import BASELINES, fitted_model, uses_seed

ENSEMBLES, FEW = ["forest", "boosting"], ["sonar", "vote", "wdbc"]
SEARCHES = ["full", "race", "halving", "pruner"]


def halving(estimator, candidates, X, y, folds) -> dict:
    grids = [{key: [value] for key, value in each.items()} for each in candidates]
    search = HalvingGridSearchCV(estimator, grids, cv=folds, refit=False, random_state=0)
    return search.set_params(return_train_score=False).fit(X, y).best_params_


def pruner(estimator, candidates, X, y, folds) -> dict:
    """Try the candidates in turn, and let Optuna's default pruner judge each after every fold."""

    def objective(trial) -> float:
        model, scores = clone(estimator).set_params(**candidates[trial.number]), []
        for step, (train, valid) in enumerate(folds):
            scores.append(model.fit(X[train], y[train]).score(X[valid], y[valid]))
            trial.report(np.mean(scores), step)
            if step + 1 < len(folds) and trial.should_prune():
                raise optuna.TrialPruned
        return np.mean(scores)

    study = optuna.create_study(direction="maximize", pruner=optuna.pruners.MedianPruner())
    study.optimize(objective, n_trials=len(candidates), catch=ValueError)
    return candidates[study.best_trial.number]


def tuned(path, dataset, names, **settings) -> Iterator[tuple]:
    """Yield each baseline's case, its winner and the CPU time of the `tune` that added it."""
    study = protocol.Study(path, [dataset], permutations=0, **settings)
    for name in names:
        study.add_baselines(name)
        start = time.process_time()
        table = study.tune().set_index("model")
        seconds = time.process_time() - start
        if name in table.index:  # svm is left out on large data
            yield study._steps.cases()[0][-1], table.params[name], seconds


def compared(name: str, X, y, budget: int, seed: int, outside: list[str], seeds: int) -> list[dict]:
    """Return a row for each baseline and search. The `outside` baselines get all four."""
    X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=seed)
    dataset, winners = protocol.Dataset(X, y, test=(X_test, y_test), name=name), []
    with scratch() as folder, redirect_stderr(StringIO()):
        ours = [
            tuned(folder / search, dataset, BASELINES, budget=budget, seed=seed, search=search)
            for search in SEARCHES[:2]
        ]
        for pair in zip(*ours, strict=True):
            case = pair[0][0]
            winners += [(search, *each) for search, each in zip(SEARCHES, pair, strict=False)]
            data, model = case.data, case.model
            if model.name == "majority":
                prepared = fitted_model(data.rows, y, model, {}, 0)[:-1].transform(X)
            estimator = clone(model.estimator)
            if "random_state" in estimator.get_params():
                estimator.set_params(random_state=data.seeds(data.splits[0])[0])
            for search in (halving, pruner) if model.name in outside else ():
                start, given = time.process_time(), list(case.candidates.values())
                params = search(estimator, given, prepared, np.asarray(y), data.splits[0].pairs)
                winners.append((search.__name__, case, params, time.process_time() - start))
        rows, accuracies = [], {}
        for search, case, params, seconds in winners:
            if (key := (case.model.name, repr(sorted(params.items())))) not in accuracies:
                each = range(seeds if uses_seed(case.model, params, len(y)) else min(seeds, 1))
                fits = (fitted_model(case.data.rows, y, case.model, params, at) for at in each)
                accuracies[key] = 100 * pd.Series([it.score(X_test, y_test) for it in fits]).mean()
            row = {"dataset": name, "model": key[0], "search": search, "params": key[1]}
            rows.append(row | {"seconds": seconds, "accuracy": accuracies[key]})
    return rows


def large(args: argparse.Namespace) -> bool:
    X, y = make_classification(100_000, 50, n_informative=20, flip_y=0.05, random_state=args.seed)
    table = pd.DataFrame(compared("large", X, y, args.budget or 2, args.seed, [], seeds=0))
    seconds = table.pivot_table("seconds", "model", "search", "sum", sort=False)
    seconds.loc["all"] = seconds.sum()
    winners = table.groupby("model").params.nunique() == 1
    print(seconds.assign(ratio=seconds.full / seconds.race, same_winner=winners).round(1))
    return seconds.full["all"] / seconds.race["all"] >= 3


def bundled(args: argparse.Namespace) -> bool:
    rows = []
    for name in args.datasets:
        data = protocol.read_dataset(name)
        outside = [each for each in BASELINES if args.all or name in FEW or each not in ENSEMBLES]
        rows += compared(name, data.X, data.y, args.budget or 20, args.seed, outside, seeds=3)
        if args.save:
            pd.DataFrame(rows).to_csv(args.save, index=False)
    table = pd.DataFrame(rows).query("model != 'majority'").set_index(["model", "dataset"])
    seconds, accuracy = (table.pivot(columns="search")[key] for key in ("seconds", "accuracy"))
    change = accuracy.sub(accuracy.full, axis=0)
    by_model = change.race.groupby("model").agg(["mean", "sem"])
    totals = seconds.groupby("model").sum()
    print("race against full, in points and as a ratio of CPU time")
    print(by_model.assign(ratio=totals.full / totals.race).round(2))
    is_ensemble, all_four = seconds.index.isin(ENSEMBLES, level="model"), seconds.halving.notna()
    for title, cells in {
        "all baselines": seconds.full.notna(),
        "without the ensembles": ~is_ensemble,
        "the ensembles, where all four ran": is_ensemble & all_four,
    }.items():
        by_dataset = change[cells].dropna(axis=1).groupby("dataset").mean()
        columns = {"seconds": seconds[cells].sum(), "points": by_dataset.mean()}
        print(f"\n{title}: {len(by_dataset)} datasets")
        print(pd.DataFrame(columns | {"sem": by_dataset.sem()}).dropna(thresh=2).round(2))
    return change.race.mean() >= -0.2 and by_model["mean"].min() >= -0.5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    rows = {"large": large, "bundled": bundled}
    parser.add_argument("--rows", nargs="+", choices=rows, default=list(rows))
    parser.add_argument("--datasets", nargs="+", default=[each["name"] for each in catalog()])
    parser.add_argument("--budget", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--save", help="a CSV file for every cell of `bundled`")
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        with scratch() as folder, redirect_stderr(StringIO()):  # pays for the imports
            list(tuned(folder, "iris", ["tree"], budget=1))
        met = [rows[name](args) for name in args.rows]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
