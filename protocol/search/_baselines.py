"""The baselines. A new one is a function and an entry in `_BUILDERS`.

Each list of values starts with the library's default and goes on by importance, and the last
parameter is the one whose values share a fit: see `_spaces.candidates`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from protocol.errors import InputError, suggestion
from protocol.search._model import Model, Rows

Built = tuple[Any, dict[str, list[Any]]]

_SIZES = [100, 50, 200, 150, 25]  # Trees in a forest, and rounds of a booster.


@dataclass(frozen=True)
class _Shape:
    """All that a baseline may know of the data: no value, and no label."""

    rows: int
    columns: int
    kinds: frozenset[str]
    sparse: bool

    @classmethod
    def of(cls, rows: Rows) -> "_Shape":
        is_sparse = sparse.issparse(rows.X) or "text" in rows.kinds
        return cls(rows.X.shape[0], rows.X.shape[1], frozenset(rows.kinds), is_sparse)


def _powers_of_ten(default: int, low: int, high: int) -> list[float]:
    """List the whole powers outward from the default, then the halves, then the quarters."""
    quarters = sorted(
        range(4 * low, 4 * high + 1),
        key=lambda quarter: (quarter % 2, quarter % 4 != 0, abs(quarter - 4 * default)),
    )
    return [float(f"{10 ** (quarter / 4):.2g}") for quarter in quarters]


def _majority(shape: _Shape) -> Built:
    return DummyClassifier(strategy="prior"), {}


def _stump(shape: _Shape) -> Built:
    return DecisionTreeClassifier(max_depth=1), {"criterion": ["gini", "entropy"]}


def _naive_bayes(shape: _Shape) -> Built:
    if shape.kinds and "numeric" not in shape.kinds and "text" in shape.kinds:
        return MultinomialNB(), {"alpha": _powers_of_ten(0, -3, 2)}
    if shape.sparse or shape.kinds == {"categorical"}:
        return BernoulliNB(), {"alpha": _powers_of_ten(0, -3, 2)}
    return GaussianNB(), {"var_smoothing": _powers_of_ten(-9, -10, 1)}


def _logistic(shape: _Shape) -> Built:
    return LogisticRegression(max_iter=2000), {"C": _powers_of_ten(0, -4, 4)}


def _knn(shape: _Shape) -> Built:
    # With few folds a search trains on little more than a third of the rows.
    sizes = [k for k in (5, 1, 15, 3, 9, 31, 7, 21, 11, 51) if k <= max(1, shape.rows // 3)]
    space: dict[str, list[Any]] = {"p": [2] if shape.sparse else [2, 1]}
    # Which of two equally near rows a brute-force search takes depends on the number of threads,
    # so an exported model could predict otherwise. A tree is steady, but slow on much data.
    is_wide = shape.columns > 15 or "categorical" in shape.kinds
    steady = is_wide and not shape.sparse and shape.rows <= 10_000
    return KNeighborsClassifier(algorithm="ball_tree" if steady else "auto"), space | {
        "weights": ["uniform", "distance"],
        "n_neighbors": sizes,
    }


def _tree(shape: _Shape) -> Built:
    return DecisionTreeClassifier(), {
        "min_samples_leaf": [1, 5, 20, 2, 10, 50],
        "criterion": ["gini", "entropy"],
        "ccp_alpha": [0.0, 0.003, 0.01, 0.001, 0.03],
    }


def _svm(shape: _Shape) -> Built:
    if shape.sparse:
        return LinearSVC(max_iter=5000), {"C": _powers_of_ten(0, -3, 2)}
    # "scale" is about one over the number of columns, once these are standardised.
    widths = [float(f"{times / shape.columns:.2g}") for times in (0.25, 4, 1 / 16, 16, 1 / 64)]
    return SVC(), {"gamma": ["scale", *widths], "C": [1.0, 10.0, 100.0, 0.1, 1000.0]}


def _forest(shape: _Shape) -> Built:
    others: list[Any] = ["log2", 0.02 if shape.sparse else 0.3]
    if shape.columns < 32 and not shape.sparse:
        others = [0.1, 0.75]  # With so few columns, "log2" and 0.3 are much the same as "sqrt".
    return RandomForestClassifier(), {
        "min_samples_leaf": [1, 3, 10],
        "max_features": ["sqrt", *others],
        "n_estimators": _SIZES,
    }


def _boosting(shape: _Shape) -> Built:
    return HistGradientBoostingClassifier(), {
        "learning_rate": [0.1, 0.3, 0.03],
        "min_samples_leaf": [20, 5],
        "max_leaf_nodes": [31, 6, 3, 63],
        "max_iter": _SIZES,
    }


def _xgboost(shape: _Shape) -> Built:
    return import_module("xgboost").XGBClassifier(n_jobs=1), {
        "learning_rate": [0.3, 0.1, 0.03],
        "colsample_bytree": [1.0, 0.5],
        "max_depth": [6, 3, 10, 1],
        "n_estimators": _SIZES,
    }


def _lightgbm(shape: _Shape) -> Built:
    # Left to itself, LightGBM chooses between two ways of summing by timing them.
    steady = {"n_jobs": 1, "verbose": -1, "deterministic": True, "force_col_wise": True}
    return import_module("lightgbm").LGBMClassifier(**steady), {
        "learning_rate": [0.1, 0.3, 0.03],
        "min_child_samples": [20, 5],
        "num_leaves": [31, 6, 3, 63],
        "n_estimators": _SIZES,
    }


def _catboost(shape: _Shape) -> Built:
    # Its default of 1,000 rounds would take far longer than all the other baselines together.
    return import_module("catboost").CatBoostClassifier(), {
        "learning_rate": [0.1, 0.3, 0.03],
        "depth": [6, 4, 2],
        "iterations": [100, 200, 50],
    }


def _mlp(shape: _Shape) -> Built:
    # An epoch of many rows is many steps, so a smaller gain from it is worth less waiting.
    return MLPClassifier(max_iter=500, tol=1e-3 if shape.rows > 10_000 else 1e-4), {
        "hidden_layer_sizes": [(100,), (30,), (100, 100)],
        "learning_rate_init": [0.001, 0.01],
        "alpha": [0.0001, 0.1, 1.0, 0.01, 10.0],
    }


_BUILDERS: dict[str, Callable[[_Shape], Built]] = {
    "majority": _majority,
    "stump": _stump,
    "naive_bayes": _naive_bayes,
    "logistic": _logistic,
    "knn": _knn,
    "tree": _tree,
    "svm": _svm,
    "forest": _forest,
    "boosting": _boosting,
    "xgboost": _xgboost,
    "lightgbm": _lightgbm,
    "catboost": _catboost,
    "mlp": _mlp,
}
_OPTIONAL = ("xgboost", "lightgbm", "catboost")
BASELINES = tuple(name for name in _BUILDERS if name not in (*_OPTIONAL, "mlp"))

# The most rows for the baselines whose time grows with the square of the rows.
_MOST_ROWS = {"svm": 20_000, "knn": 200_000}


def check_baseline(name: str) -> None:
    """Refuse a baseline that is unknown, or whose library cannot be imported."""
    if name not in _BUILDERS:
        raise InputError(f'There is no baseline "{name}". {suggestion(name, _BUILDERS)}')
    if name in _OPTIONAL:
        try:
            import_module(name)
        except Exception as error:  # A missing OpenMP library is no ImportError.
            raise InputError(
                f'The baseline "{name}" needs its library ({error}). Run: pip install {name}'
            ) from error


def baseline(name: str, rows: Rows, y: Any, probabilities: bool = False) -> Model:
    """Make a baseline that suits the data's shape, and that gives probabilities if asked to."""
    check_baseline(name)
    estimator, space = _BUILDERS[name](_Shape.of(rows))
    if probabilities and not hasattr(estimator, "predict_proba"):
        # Unlike cv=3, this splitter is not refused when a class has fewer than three rows.
        folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=0)
        estimator = CalibratedClassifierCV(estimator, cv=folds, ensemble=True)
        space = {f"estimator__{key}": values for key, values in space.items()}
    return Model(name, estimator, space or None, baseline=True)


def baseline_limit(name: str, rows: Rows, y: Any) -> str | None:
    """Say why a baseline cannot scale to the data, or return None if it can."""
    shape = _Shape.of(rows)
    if name not in _MOST_ROWS or shape.rows <= _MOST_ROWS[name] or (name == "svm" and shape.sparse):
        return None
    return (
        f"This baseline was left out: its time grows with the square of the rows, and "
        f"{shape.rows:,} rows are more than its limit of {_MOST_ROWS[name]:,}. To run it anyway, "
        "add its estimator as a model of your own."
    )
