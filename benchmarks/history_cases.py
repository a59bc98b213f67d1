"""Ways to use a test set again, and pairs of datasets that have no test rows in common."""

import io

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.feature_selection import f_classif
from sklearn.preprocessing import minmax_scale, normalize, robust_scale, scale

import protocol


def bundled(name):
    data = protocol.read_dataset(name)
    return data.X, np.asarray(data.y)


def numbers(X):
    """One-hot encode text and fill in missing values, as a user must before most steps."""
    X = pd.get_dummies(pd.DataFrame(X), dtype=float).astype(float)
    return X.fillna(X.median()).to_numpy()


def features(step):
    return lambda X, y, draw: (step(X), y)


def rows(choose):
    def edit(X, y, draw):
        chosen = choose(y, draw)
        return pd.DataFrame(X).iloc[chosen].reset_index(drop=True), y[chosen]

    return edit


def without(share):
    return rows(lambda y, draw: np.flatnonzero(draw.random(len(y)) >= share))


def both(*edits):
    def edit(X, y, draw):
        for each in edits:
            X, y = each(X, y, draw)
        return X, y

    return edit


def saved_again(X):
    return pd.read_csv(io.StringIO(X.to_csv(index=False, float_format="%.10g")))


def ordinal(X):
    return X.apply(lambda column: pd.factorize(column)[0] if column.dtype == object else column)


def logarithm(X):
    return np.log1p(numbers(X) - numbers(X).min(axis=0))


def best_columns(X, y, draw):
    varying = numbers(X)[:, numbers(X).std(axis=0) > 0]
    return varying[:, np.argsort(-f_classif(varying, y)[0])[: varying.shape[1] // 2]], y


def with_column(X, y, draw):
    return pd.concat([pd.Series(draw.normal(size=len(y)), name="new"), X], axis=1), y


def mended(share):
    def edit(X, y, draw):
        X = X.copy()
        for row in draw.choice(len(y), max(1, int(share * len(y))), replace=False):
            X.iloc[row] = [X.iat[draw.integers(len(y)), column] for column in range(X.shape[1])]
        return X, y

    return edit


def relabelled(share):
    def edit(X, y, draw):
        y = y.copy()
        for row in draw.choice(len(y), max(1, int(share * len(y))), replace=False):
            y[row] = draw.choice(y[y != y[row]])
        return X, y

    return edit


def with_rows(share):
    def edit(X, y, draw):
        count = int(share * len(y))
        new = X.apply(lambda column: draw.choice(column.to_numpy(), count))
        return pd.concat([X, new], ignore_index=True), np.append(y, draw.choice(y, count))

    return edit


def deduplicated(X, y, draw):
    return X[~X.duplicated()], y[~X.duplicated()]


def oversampled(y, draw):
    rare = np.flatnonzero(y != pd.Series(y).mode()[0])
    return np.append(np.arange(len(y)), draw.choice(rare, len(rare) // 2))


def noisy(X, y, draw):
    return scale(numbers(X)) + draw.normal(0, 0.1, numbers(X).shape), y


def projected(X, y, draw):
    return numbers(X) @ draw.normal(size=(numbers(X).shape[1], 3)), y


scaled = features(lambda X: scale(numbers(X)))
shuffled = rows(lambda y, draw: draw.permutation(len(y)))
components = features(lambda X: PCA(3, svd_solver="full").fit_transform(scale(numbers(X))))
fewer_columns = features(lambda X: X.iloc[:, 1:])

REUSES = {
    "unchanged": features(lambda X: X),
    "saved again as text": features(saved_again),
    "float32": features(lambda X: numbers(X).astype(np.float32)),
    "sparse": features(lambda X: sparse.csr_matrix(numbers(X))),
    "standardised": scaled,
    "scaled to 0-1": features(lambda X: minmax_scale(numbers(X))),
    "robustly scaled": features(lambda X: robust_scale(numbers(X))),
    "negated": features(lambda X: -numbers(X)),
    "logarithm": features(logarithm),
    "ranks": features(lambda X: pd.DataFrame(numbers(X)).rank()),
    "rounded": features(lambda X: scale(numbers(X)).round(2)),
    "cut at the median": features(lambda X: numbers(X) > np.median(numbers(X), axis=0)),
    "rows normalised": features(lambda X: normalize(numbers(X))),
    "one-hot encoded": features(numbers),
    "ordinally encoded": features(ordinal),
    "principal components": components,
    "random projection": projected,
    "noise added": noisy,
    "squares added": features(lambda X: np.c_[numbers(X), numbers(X) ** 2]),
    "a column added": with_column,
    "a column dropped": fewer_columns,
    "the best columns": best_columns,
    "columns reversed and renamed": features(lambda X: X.iloc[:, ::-1].add_prefix("x")),
    "labels renamed": lambda X, y, draw: (X, -pd.factorize(y)[0]),
    "classes merged": lambda X, y, draw: (X, y == pd.Series(y).mode()[0]),
    "shuffled": shuffled,
    "sorted by class": rows(lambda y, draw: np.argsort(y, kind="stable")),
    "one row mended": mended(0),
    "5% of rows mended": mended(0.05),
    "one label mended": relabelled(0),
    "5% of labels mended": relabelled(0.05),
    "the first 7 rows dropped": rows(lambda y, draw: np.arange(7, len(y))),
    "25% of rows dropped": without(0.25),
    "duplicates dropped": deduplicated,
    "10% more rows": with_rows(0.1),
    "four times the rows": with_rows(3),
    "oversampled": rows(oversampled),
    "standardised, shuffled": both(scaled, shuffled),
    "logarithm, shuffled": both(features(logarithm), shuffled),
    "one-hot encoded, shuffled": both(features(numbers), shuffled),
    "principal components, shuffled": both(shuffled, components),
    "a column dropped, shuffled": both(fewer_columns, shuffled),
    "a label mended, standardised": both(relabelled(0), scaled),
    "2% of rows dropped, principal components": both(without(0.02), components),
    "10% of rows dropped, standardised": both(without(0.1), scaled),
    "10% of rows dropped, a column added": both(without(0.1), with_column),
    "10% more rows, standardised, shuffled": both(with_rows(0.1), scaled, shuffled),
}

LABELS = {
    "sorted": lambda count, draw: np.arange(count) * 2 // count,
    "alternating": lambda count, draw: np.arange(count) % 2,
    "cyclic": lambda count, draw: np.arange(count) % 7 // 3,
    "balanced": lambda count, draw: draw.permutation(count) % 2,
    "rare": lambda count, draw: draw.permutation(count) < count // 10,
}


def on_a_calendar(y, draw):
    days = pd.date_range("2020-01-01", periods=len(y), freq="B")
    known = [np.arange(len(y)), days.year, days.month, days.day]
    return np.column_stack([*known, draw.normal(y)])


FEATURES = {
    "normal": lambda y, draw: draw.normal(y[:, None], size=(len(y), 6)),
    "one column": lambda y, draw: draw.normal(2 * y[:, None]).round(1),
    "ranks": lambda y, draw: pd.DataFrame(draw.normal(4 * y[:, None], size=(len(y), 3))).rank(),
    "100 binary": lambda y, draw: draw.integers(2, size=(len(y), 100)),
    "8 binary": lambda y, draw: draw.random((len(y), 8)) < 0.2 + 0.3 * y[:, None],
    "3 ratings": lambda y, draw: draw.integers(5, size=(len(y), 3)) + 2 * y[:, None],
    "counts": lambda y, draw: draw.poisson(0.3 + y[:, None], (len(y), 10)),
    "sparse": lambda y, draw: sparse.csr_matrix(draw.poisson(0.01, (len(y), 500))),
    "categories": lambda y, draw: pd.DataFrame(draw.choice(list("abc"), (len(y), 5))),
    "calendar": on_a_calendar,
}


def made_up_pairs(draw):
    """Yield two independent samples for each kind of features and labels."""
    for kind, make in FEATURES.items():
        for order, label in LABELS.items():
            count = draw.choice([60, 200, 600])
            pair = [label(count, draw) for _ in range(2)]
            yield f"{kind}, {order} labels", *((make(y, draw), y) for y in pair)
    seeds = draw.integers(2**31, size=2)
    pair = (make_classification(300, 8, shuffle=False, random_state=seed) for seed in seeds)
    yield "make_classification", *pair


def disjoint_pairs(X, y, draw):
    """Yield samples of one source that have no row in common."""
    order = draw.permutation(len(y))
    by_class = order[np.argsort(y[order], kind="stable")]
    size, start = len(y) // 5, draw.integers(len(y) // 2)
    cuts = {
        "random halves": np.array_split(order, 2),
        "halves in the source's order": [np.sort(half) for half in np.array_split(order, 2)],
        "sorted, stratified halves": [by_class[::2], by_class[1::2]],
        "a fifth and the rest": np.split(order, [size]),
        "neighbouring stretches": np.split(np.arange(start, start + 2 * size), 2),
    }
    for way, cut in cuts.items():
        if all(pd.Series(y[part]).value_counts().ge(8).sum() > 1 for part in cut):
            yield way, *((X.iloc[part], y[part]) for part in cut)
