"""Set `search = "race"` beside `"full"`, scikit-learn's halving and Optuna's pruner.

    python benchmarks/search_strategies.py [--rows large bundled splits] [--budget N]

large    the CPU time of tuning the baselines on 100,000 x 50; the budget is 2 unless given
bundled  CPU time and test accuracy on one split of each bundled dataset, with a budget of 20
splits   `full` and `race` on further splits of the small datasets, where one split is mostly noise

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
from functools import cache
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
from protocol.search import BASELINES, baseline, fitted_model, uses_seed

ENSEMBLES, FEW = ["forest", "boosting"], ["sonar", "vote", "wdbc"]
SMALL = 1000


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


def winners(name: str, data, names, outside, **settings) -> Iterator[tuple]:
    """Yield each baseline's case, with each search's winner and time. Those `outside` get four."""
    X, y, test = data
    dataset = protocol.Dataset(X, y, test=test, name=name)
    with scratch() as folder, redirect_stderr(StringIO()):
        ours = [
            tuned(folder / it, dataset, names, search=it, **settings) for it in ("full", "race")
        ]
        for (case, *full), (_, *race) in zip(*ours, strict=True):
            found, sealed = {"full": full, "race": race}, case.data
            if case.model.name in outside:
                majority = baseline("majority", sealed.rows, y)
                prepared = fitted_model(sealed.rows, y, majority, {}, 0)[:-1].transform(X)
                estimator, split = clone(case.model.estimator), sealed.splits[0]
                if "random_state" in estimator.get_params():
                    estimator.set_params(random_state=sealed.seeds(split)[0])
                for search in (halving, pruner):
                    start, given = time.process_time(), list(case.candidates.values())
                    params = search(estimator, given, prepared, np.asarray(y), split.pairs)
                    found[search.__name__] = params, time.process_time() - start
            yield case, found


def compared(name: str, X, y, names, outside=(), seeds=3, **settings) -> Iterator[dict]:
    """Yield each search's time, and the points of test accuracy that it gains over `full`."""
    X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=settings["seed"])
    for case, found in winners(name, (X, y, (X_test, y_test)), names, outside, **settings):

        @cache
        def accuracy(items: tuple, case=case) -> float:
            each = range(seeds if uses_seed(case.model, params := dict(items), len(y)) else 1)
            fits = (fitted_model(case.data.rows, y, case.model, params, seed) for seed in each)
            return 100 * np.mean([fit.score(X_test, y_test) for fit in fits])

        full = tuple(sorted(found["full"][0].items()))
        for search, (params, seconds) in found.items():
            own = tuple(sorted(params.items()))
            yield {
                **{"dataset": name, "seed": settings["seed"], "model": case.model.name},
                **{"search": search, "seconds": seconds},
                "points": 0.0 if own == full else accuracy(own) - accuracy(full),
            }


def by_model(table: pd.DataFrame) -> pd.DataFrame:
    """Set `race` against `full`. The error of a mean is that over datasets and splits."""
    table = pd.concat([table, table.assign(model="all")])
    seconds = table.pivot_table("seconds", "model", "search", "sum", sort=False)[["full", "race"]]
    cells = table.query("search == 'race'").groupby(["model", "dataset", "seed"]).points.mean()
    points = cells.groupby("model").agg(points="mean", error="sem")
    print((found := seconds.assign(ratio=seconds.full / seconds.race).join(points)).round(2))
    return found


def keeps_accuracy(table: pd.DataFrame) -> bool:
    points = by_model(table).points
    return points["all"] >= -0.2 and points.min() >= -0.5


def large(args: argparse.Namespace) -> bool:
    X, y = make_classification(100_000, 50, n_informative=20, flip_y=0.05, random_state=0)
    rows = compared("large", X, y, args.baselines, seeds=1, budget=args.budget or 2, seed=0)
    return by_model(pd.DataFrame(rows)).ratio["all"] >= 3


def bundled(args: argparse.Namespace) -> bool:
    rows = []
    for name in args.datasets:
        data = protocol.read_dataset(name)
        outside = [each for each in BASELINES if args.all or name in FEW or each not in ENSEMBLES]
        rows += compared(
            name, data.X, data.y, args.baselines, outside, budget=args.budget or 20, seed=0
        )
    return side_by_side(pd.DataFrame(rows))


def side_by_side(table: pd.DataFrame) -> bool:
    met, is_ensemble = keeps_accuracy(table), table.model.isin(ENSEMBLES)
    all_four = table.groupby(["dataset", "model"]).search.transform("size") == 4
    for title, cells in {"the others": ~is_ensemble, "the ensembles": is_ensemble}.items():
        some = table[cells & all_four]
        points = some.groupby(["search", "dataset"]).points.mean().groupby("search")
        seconds = some.groupby("search", sort=False)[["seconds"]].sum()
        print(f"\n{title}, on {some.dataset.nunique()} datasets")
        print(seconds.join(points.agg(points="mean", error="sem")).round(2))
    return met


def splits(args: argparse.Namespace) -> bool:
    rows, names = [], [each for each in args.baselines if args.all or each not in ENSEMBLES]
    for name in args.datasets:
        data = protocol.read_dataset(name)
        for seed in range(1, 1 + args.splits) if len(data.y) <= SMALL else ():
            rows += compared(name, data.X, data.y, names, budget=args.budget or 20, seed=seed)
    return keeps_accuracy(pd.DataFrame(rows))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    rows = {"large": large, "bundled": bundled, "splits": splits}
    parser.add_argument("--rows", nargs="+", choices=rows, default=list(rows))
    parser.add_argument("--datasets", nargs="+", default=[each["name"] for each in catalog()])
    parser.add_argument("--budget", type=int)
    parser.add_argument("--baselines", nargs="+", default=BASELINES[1:])  # not `majority`
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--all", action="store_true")
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        with scratch() as folder, redirect_stderr(StringIO()):  # pays for the imports
            list(tuned(folder, "iris", ["tree"], budget=1))
        met = [rows[name](args) for name in args.rows]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
