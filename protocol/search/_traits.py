"""What is known about the libraries' estimators. A subclass is not its parent: it is unknown."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from sklearn.utils import get_tags

from protocol.core._notes import Note
from protocol.search._fit_params import weight_parameter
from protocol.search._model import Model, Params, configured, is_passthrough, library, with_params
from protocol.search.libraries._parts import final_step, library_of, parts

_CONTAINERS = {"ColumnTransformer", "FeatureUnion", "Pipeline"}
_REPEATING = {"catboost", "imblearn", "lightgbm", "numpy", "sklearn", "xgboost"}
_DEVICES = {"device", "device_type", "task_type"}

# Steps that use neither the labels nor a seed.
_FIXED_STEPS = {
    *("Binarizer", "CountVectorizer", "DictVectorizer", "HashingVectorizer", "KNNImputer"),
    *("MaxAbsScaler", "MinMaxScaler", "MissingIndicator", "Normalizer", "OneHotEncoder"),
    *("OrdinalEncoder", "PolynomialFeatures", "PowerTransformer", "RobustScaler"),
    *("SimpleImputer", "SplineTransformer", "StandardScaler", "TfidfTransformer"),
    *("TfidfVectorizer", "VarianceThreshold"),
}
_UNSUPERVISED_STEPS = _FIXED_STEPS | {
    *("FastICA", "FunctionTransformer", "KBinsDiscretizer", "KernelPCA", "NMF", "Nystroem"),
    *("PCA", "QuantileTransformer", "RBFSampler", "TruncatedSVD"),
}
_FIXED_CLASSIFIERS = {
    *("BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "KNeighborsClassifier"),
    *("LinearDiscriminantAnalysis", "MultinomialNB", "NearestCentroid"),
    "QuadraticDiscriminantAnalysis",
}
_BINNED_IN_FULL = 200_000  # Histogram boosting finds its bins on a sample of more rows than this.

_PLAIN_BOOSTER = {
    "booster": (None, "gbtree"),
    "boosting_type": ("gbdt",),
    "callbacks": (None,),
    "early_stopping_rounds": (None,),
    "num_parallel_tree": (None, 1),
    "objective": (None, "binary:logistic"),
}
# Both libraries take any further keyword, under many aliases; these few are known to be harmless.
_HARMLESS = {"deterministic", "force_col_wise", "force_row_wise", "verbose", "verbosity"}


def is_plain_booster(estimator: Any, apart_from: str = "") -> bool:
    """Tell whether XGBoost or LightGBM just adds a tree a round, under its default objective."""
    params = {key: value for key, value in estimator.get_params().items() if key != apart_from}
    further = params.keys() - type(estimator)().get_params().keys() - _HARMLESS
    return not further and all(
        params[key] in values for key, values in _PLAIN_BOOSTER.items() if key in params
    )


def _booster_is_fixed(estimator: Any, n_rows: float) -> bool:
    params = estimator.get_params()
    shares = [params[key] for key in params if key == "subsample" or key.startswith("colsample_")]
    samples = n_rows > params.get("subsample_for_bin", math.inf) or set(shares) - {None, 1}
    return is_plain_booster(estimator, apart_from="early_stopping_rounds") and not samples


def _histogram_boosting_is_fixed(estimator: Any, n_rows: float) -> bool:
    stops_early = estimator.early_stopping
    if stops_early == "auto":
        stops_early = n_rows > 10_000
    return not stops_early and estimator.max_features == 1 and n_rows <= _BINNED_IN_FULL


# When a classifier that has a `random_state`, or a part with one, draws nothing.
_FIXED_WHEN: dict[str, Callable[[Any, float], bool]] = {
    "CalibratedClassifierCV": lambda each, _: (
        each.estimator is not None and isinstance(getattr(each.cv, "random_state", 0), int)
    ),
    "DummyClassifier": lambda each, _: each.strategy in ("most_frequent", "prior", "constant"),
    "HistGradientBoostingClassifier": _histogram_boosting_is_fixed,
    "LGBMClassifier": _booster_is_fixed,
    "XGBClassifier": _booster_is_fixed,
    "LogisticRegression": lambda each, _: each.solver not in ("liblinear", "sag", "saga"),
    "RidgeClassifier": lambda each, _: each.solver not in ("auto", "sag", "saga"),
    "SVC": lambda each, _: getattr(each, "probability", False) in (False, "deprecated"),
}
_READ_ONLY_CLASSIFIERS = {
    *("DecisionTreeClassifier", "DummyClassifier", "ExtraTreesClassifier", "GaussianNB"),
    *("GradientBoostingClassifier", "HistGradientBoostingClassifier", "KNeighborsClassifier"),
    *("LGBMClassifier", "LogisticRegression", "RandomForestClassifier", "SVC", "XGBClassifier"),
}


def known_name(estimator: Any) -> str | None:
    """Return the name of the estimator's class if one of the known libraries defines it."""
    known = library(estimator) in ("sklearn", "lightgbm", "xgboost")
    return type(estimator).__name__ if known else None


def _parts(estimator: Any) -> Iterator[Any]:
    """Yield the estimator and every estimator inside it, but not the mere containers."""
    for each in (estimator, *estimator.get_params(deep=True).values()):
        is_estimator = not is_passthrough(each) and hasattr(each, "fit")
        if is_estimator and known_name(each) not in _CONTAINERS:
            yield each


def draws_nothing(estimator: Any, n_rows: float = math.inf) -> bool:
    """Tell whether a fit on `n_rows` rows is known to be the same under every seed."""

    def is_fixed(part: Any) -> bool:
        name = known_name(part)
        if name in _FIXED_WHEN:
            return _FIXED_WHEN[name](part, n_rows)
        return name in _FIXED_STEPS or name in _FIXED_CLASSIFIERS

    return all(map(is_fixed, _parts(estimator)))


def uses_seed(model: Model, params: Params, n_rows: float = math.inf) -> bool:
    """Return False if the candidate is known to use no randomness, on at most `n_rows` rows."""
    try:
        return not draws_nothing(configured(model.estimator, params, None), n_rows)
    except Exception:
        return True  # Its fit will fail too, and say why.


def takes_weights(model: Model, params: Params) -> bool:
    """Tell whether a dataset's weights reach the candidate's classifier."""
    return weight_parameter(configured(model.estimator, params, None)) is not None


def is_known_to_repeat(model: Model, params: Params) -> bool:
    """Tell whether one seed is known to give one fit: on the processor, by known libraries only."""
    estimator = with_params(model.estimator, params)
    for key, value in {"": estimator, **estimator.get_params(deep=True)}.items():
        if key.rpartition("__")[2] in _DEVICES and str(value).lower() not in ("none", "cpu"):
            return False
        if callable(value) or hasattr(value, "fit") or hasattr(value, "get_n_splits"):
            package = str(getattr(value, "__module__", "numpy")).partition(".")[0]
            if package not in _REPEATING:
                return False
    return True


def library_notes(model: Model, params: Params) -> Iterator[Note]:
    """Tell where a candidate is not fitted as its user will think."""
    estimator = with_params(model.estimator, params)
    causes = (library_of(part).unseeded(part) for _, part in parts(estimator))
    if cause := next(filter(None, causes), None):
        message = f"Its seed cannot be set, so its score may lack the spread over seeds: {cause}"
        yield Note("seed-not-set", message)
    last = final_step(estimator)
    if model.eval_set is not None and not library_of(last).stops_early(last):
        yield Note(
            "eval-set-unused",
            "It has no rule for stopping early, so `eval_set` only takes rows from its training. "
            "Set early_stopping_rounds, or for a network add the callback EarlyStopping.",
        )


def ignores_labels(step: Any) -> bool:
    """Tell whether a transformer is known to learn from the features alone."""
    return all(known_name(part) in _UNSUPERVISED_STEPS for part in _parts(step))


def only_reads(estimator: Any) -> bool:
    """Tell whether a classifier is known never to write into a dense array that it is given."""
    return known_name(estimator) in _READ_ONLY_CLASSIFIERS


def is_pairwise(estimator: Any) -> bool:
    """Tell whether an estimator takes a precomputed kernel, or distances, in place of features."""
    try:
        return bool(get_tags(estimator).input_tags.pairwise)
    except Exception:  # An estimator need not inherit from scikit-learn, and then has no tags.
        return False
