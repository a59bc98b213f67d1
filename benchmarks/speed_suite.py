"""Time `protocol.SealedClassifier` beside `GridSearchCV` on the same grids and folds.

    python benchmarks/speed_suite.py [--datasets NAME ...] [--models NAME ...] [--json FILE]

Both run in this process on one thread, and the figure is the ratio of their CPU times. The exit
status is 1 when any fold score, chosen candidate or refitted prediction differs. A full run takes
about five minutes; `--datasets vehicle` takes half a minute.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import protocol

DATASETS = ["wdbc", "credit-g", "vehicle", "sonar", "soybean", "digits"]
FOLDS = 5
TARGETS = {"knn": 10, "tree": 8, "svm": 3, "forest": 2.8, "suite": 3}
LEAST = 1.5
MODELS = {
    "naive_bayes": (GaussianNB(), {"var_smoothing": [1e-9, 1e-7, 1e-5, 1e-3, 1e-1]}),
    "logistic": (LogisticRegression(max_iter=1000), {"C": [1e-3, 1e-2, 0.1, 1, 10, 100]}),
    "knn": (
        KNeighborsClassifier(),
        {"n_neighbors": [1, 3, 5, 7, 11, 15, 21, 31], "weights": ["uniform", "distance"]},
    ),
    "tree": (
        DecisionTreeClassifier(random_state=0),
        {
            "ccp_alpha": [0, 0.001, 0.003, 0.01, 0.03],
            "max_depth": [4, 8, None],
            "min_samples_leaf": [1, 5],
        },
    ),
    "svm": (SVC(), {"C": [0.1, 1, 10, 100], "gamma": [1e-3, 1e-2, 0.1, 1]}),
    "forest": (
        RandomForestClassifier(random_state=0),
        {"n_estimators": [10, 25, 50, 100], "max_features": ["sqrt", "log2"]},
    ),
    "boosting": (
        HistGradientBoostingClassifier(random_state=0),
        {"max_iter": [10, 20, 40], "learning_rate": [0.1, 0.3]},
    ),
}


def with_preprocessing(model: BaseEstimator, X: pd.DataFrame) -> Pipeline:
    numeric = list(X.select_dtypes("number").columns)
    categorical = [name for name in X.columns if name not in numeric]
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = ColumnTransformer(
        [
            ("numeric", make_pipeline(SimpleImputer(), StandardScaler()), numeric),
            ("other", make_pipeline(SimpleImputer(strategy="most_frequent"), encoder), categorical),
        ]
    )
    return Pipeline([("columns", columns), ("model", model)])


def cpu_seconds(search: BaseEstimator, X: pd.DataFrame, y: np.ndarray) -> float:
    start = time.process_time()
    search.fit(X, y)
    return time.process_time() - start


def fold_scores(search: BaseEstimator) -> np.ndarray:
    return np.array([search.cv_results_[f"split{fold}_test_score"] for fold in range(FOLDS)])


def measure(dataset: str, name: str) -> dict:
    data = protocol.read_dataset(dataset)
    X, y = data.X, pd.factorize(data.y, sort=True)[0]  # text labels would slow the peer
    model, space = MODELS[name]
    pipeline = with_preprocessing(model, X)
    grid = {f"model__{key}": values for key, values in space.items()}
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    peer = GridSearchCV(pipeline, grid, cv=folds, n_jobs=1)
    ours = protocol.SealedClassifier(pipeline, grid, cv=folds, n_jobs=1)
    times = {"ours": cpu_seconds(ours, X, y), "peer": cpu_seconds(peer, X, y)}
    same = (
        np.array_equal(fold_scores(peer), fold_scores(ours), equal_nan=True)
        and peer.best_params_ == ours.best_params_
        and np.array_equal(peer.best_estimator_.predict(X), ours.best_estimator_.predict(X))
    )
    return {"dataset": dataset, "model": name, **times, "same": same}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--datasets", nargs="+", default=DATASETS)
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=MODELS)
    parser.add_argument("--json", type=Path)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        measure("iris", "naive_bayes")  # pays for lazy imports
        rows = [measure(dataset, name) for dataset in args.datasets for name in args.models]
    if args.json:
        args.json.write_text(json.dumps(rows, indent=1), encoding="utf-8")
    table = pd.DataFrame(rows).groupby("model", sort=False)[["peer", "ours"]].sum()
    table.loc["suite"] = table.sum()
    table["ratio"] = table.peer / table.ours
    table["target"] = [TARGETS.get(name, LEAST) for name in table.index]
    print(table.round(2))
    different = [f"{row['dataset']}/{row['model']}" for row in rows if not row["same"]]
    print("different results:", ", ".join(different) or "none")
    return 1 if different else 0


if __name__ == "__main__":
    raise SystemExit(main())
