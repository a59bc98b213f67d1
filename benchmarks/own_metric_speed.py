"""Time the analysis of two models by scorers, as a multiple of its time by accuracy.

    python benchmarks/own_metric_speed.py [--rows 200000]

Each time is the least CPU time of three calls of `protocol.compare`. Exits with 1 above ten times.
"""

import argparse
import sys
import time

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.metrics import make_scorer

import protocol

LIMIT = 10


def cost(y_true, y_pred, sample_weight=None):
    return np.average(20 * (y_true > y_pred) + (y_true < y_pred), weights=sample_weight)


def squared_error(y_true, given, sample_weight=None):
    return np.average((y_true - given) ** 2, weights=sample_weight)


def of_probabilities(function, **keywords):
    return make_scorer(function, response_method="predict_proba", **keywords)


SCORERS = {
    "a cost of labels": make_scorer(cost, greater_is_better=False),
    "`fbeta_score`": make_scorer(metrics.fbeta_score, beta=2),
    "a function that calls `f1_score`": lambda model, X, y: metrics.f1_score(y, model.predict(X)),
    "a squared error of probabilities": of_probabilities(squared_error, greater_is_better=False),
    "`log_loss`": of_probabilities(metrics.log_loss, greater_is_better=False),
    "`roc_auc_score`": of_probabilities(metrics.roc_auc_score),
}


def predictions(rows):
    rng = np.random.default_rng(0)
    y = (rng.random(rows) < 0.2).astype(int)
    shared = {"row": np.arange(rows), "y_true": y, "group": np.arange(rows) // 5}
    shared["w"] = rng.choice([1.0, 20.0], rows)
    each = {name: 1 / (1 + np.exp(2 - 2.5 * y - rng.normal(size=rows))) for name in "ab"}
    return pd.concat(
        pd.DataFrame({"model": name, **shared, "y_pred": (p > 0.5).astype(int), "proba_1": p})
        for name, p in each.items()
    )


def seconds(table, metric, **keywords):
    times = []
    for _ in range(3):
        start = time.process_time()
        protocol.compare(table, metric=metric, **keywords)
        times.append(time.process_time() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=200_000)
    table = predictions(parser.parse_args().rows)
    designs = {
        "Rows": {"drop": ["group", "w"]},
        "Groups of 5": {"drop": ["w"]},
        "Weights": {"drop": ["group"], "columns": {"weight": "w"}},
    }
    usual = {name: seconds(table, "accuracy", **keys) for name, keys in designs.items()}
    print(f"| Scorer | {' | '.join(designs)} |\n|{'---|' * (1 + len(designs))}")
    print(f"| Accuracy, in seconds | {' | '.join(f'{each:.2f}' for each in usual.values())} |")
    worst = 0
    for title, scorer in SCORERS.items():
        cells = []
        for name, keys in designs.items():
            try:
                ratio = seconds(table, {"own": scorer}, **keys) / usual[name]
            except protocol.InputError:  # it takes no weights
                cells.append("")
            else:
                cells.append(f"{ratio:.1f} ×")
                worst = max(worst, ratio)
        print(f"| {title} | {' | '.join(cells)} |", flush=True)
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
