"""Compare descriptions of parameters that leave out the defaults of different library versions."""

from collections.abc import Mapping
from dataclasses import dataclass

from protocol.sealing import canonical
from protocol.sealing._events import Json

_LOGISTIC = {"penalty": ("l2", 8), "solver": ("lbfgs", 10), "dual": (False, 10)}
# The first release stored no defaults. These are the values that scikit-learn's classifiers and
# transformers have since given up, each with the minor version that did so.
_FORMER: dict[str, dict[str, tuple[object, int]]] = {
    "BaggingClassifier": {"max_samples": (1.0, 8)},
    "ColumnTransformer": {"force_int_remainder_cols": (True, 7)},
    "GradientBoostingClassifier": {"criterion": ("friedman_mse", 9)},
    "LogisticRegression": _LOGISTIC
    | {"l1_ratio": (None, 8), "C": (1.0, 10), "intercept_scaling": (1, 10)},
    "LogisticRegressionCV": _LOGISTIC
    | {
        "l1_ratios": (None, 8),
        "scoring": (None, 9),
        "Cs": (10, 10),
        "intercept_scaling": (1.0, 10),
    },
    "NuSVC": {"probability": (False, 9)},
    "RidgeClassifierCV": {"store_cv_results": (None, 7)},
    "SGDClassifier": {"eta0": (0.0, 8)},
    "SVC": {"probability": (False, 9)},
    "TargetEncoder": {"shuffle": (True, 9), "random_state": (None, 9)},
}


def former_defaults(owner: type, version: str) -> Json:
    """Return the defaults that a class had in a `version` of scikit-learn, and no longer has."""
    minor = int(version.split(".")[1])
    return {
        key: value
        for base in owner.__mro__
        if base.__module__.startswith("sklearn.")
        for key, (value, until) in _FORMER.get(base.__name__, {}).items()
        if minor < until
    }


@dataclass(frozen=True)
class Defaults:
    """The libraries' defaults by class and parameter, as they were `before` and are `now`."""

    before: Mapping[str, Json]
    now: Mapping[str, Json]

    def same(self, old: object, new: object) -> bool:
        """Tell whether each parameter has the value that it had, or is at its default as then."""
        if isinstance(old, list) and isinstance(new, list):
            return len(old) == len(new) and all(map(self.same, old, new))
        if not (isinstance(old, dict) and isinstance(new, dict)) or old.keys() != new.keys():
            return canonical(old) == canonical(new)
        if old.keys() == {"code"}:  # NumPy's functions did not always name their module
            return old == new or new["code"] == f"numpy{old['code']}"
        keys = set(old)
        if "class" in old and all(isinstance(each.get("params"), dict) for each in (old, new)):
            keys.remove("params")
            if not self._same_parameters(str(old["class"]), old["params"], new["params"]):
                return False
        return all(self.same(old[key], new[key]) for key in keys)

    def _same_parameters(self, name: str, old: Json, new: Json) -> bool:
        before, now, unknown = self.before.get(name, {}), self.now.get(name, {}), {"unknown": None}

        def is_default(key: str, given: Json, defaults: Json) -> bool:
            return key not in given or self.same(given[key], defaults.get(key, unknown))

        return all(
            (is_default(key, old, before) and is_default(key, new, now))
            or self.same((before | old).get(key, unknown), (now | new).get(key, unknown))
            for key in old | new
        )
