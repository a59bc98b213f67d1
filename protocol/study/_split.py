"""`seal` and `SealedSplit`: the lock and the statistics, for models that you fit yourself."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from copy import deepcopy
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from protocol._version import METHODS
from protocol.core._classes import Classes
from protocol.core._metrics import Floats
from protocol.core._options import Options
from protocol.core._rows import Container, Index, like, row_count, take
from protocol.errors import InputError, SealedError, refuse, suggestion
from protocol.report._progress import say
from protocol.sealing import Folder, Folds, Sealed, Source, Split, Vault, digest
from protocol.sealing._events import Seal
from protocol.search import Search, Trial, Workers, run_searches
from protocol.study._classifier import SealedClassifier
from protocol.study._guard import Guard, category_levels, column_names
from protocol.study._recorded_search import OnTrials, RecordedSearch
from protocol.study._results import TEMPORARY, Results
from protocol.study.plan._accidents import HandedOut
from protocol.study.plan._datasets import Planned
from protocol.study.plan._entrants import Entrant
from protocol.study.plan._fitted import Fitted, searches_in
from protocol.study.plan._given_rows import given_source
from protocol.study.plan._outer_splits import Data, probe_rows
from protocol.study.plan._settings import Settings
from protocol.study.record._rounds import reopen, rounds_of
from protocol.study.steps._order import Steps
from protocol.study.wrapping._routing import evaluation_rows
from protocol.study.wrapping._subsets import cut_folds
from protocol.study.wrapping._transforms import Recipe, Step, Transform

_ROWS = (
    "X_dev",
    "y_dev",
    "groups_dev",
    "weights_dev",
    "_probe",
    "_forms",
    "_labels",
    "_index",
    "_transform",
    "_transforms",
    "_beside",
)
_SPLIT_KEYS = ["seed", "test_size", "folds"]
_ANALYSIS_KEYS = [*Options.model_fields, "compare", "reference", "threshold"]


def seal(
    X: Container,
    y: Container,
    *,
    path: str | os.PathLike[str] | None = None,
    test_size: float = 0.25,
    folds: int = 5,
    groups: Any = None,
    order: Any = None,
    test: tuple[Container, Container] | None = None,
    seed: int = 0,
    passphrase: str | None = None,
    weights: ArrayLike | None = None,
    name: str = "data",
) -> "SealedSplit":
    """Split the rows, and lock the test rows away until `unseal`.

    Parameters
    ----------
    X : array, data frame, sparse matrix or list of texts
        The features. `X_dev` and `X_test` are of the same kind.
    y : array-like
        One class label for each row.
    path : path, optional
        The folder that keeps the state, so that the same script replays and never looks twice.
        The default is a temporary folder, which lasts as long as Python runs.
    test_size : float
        The share of rows to seal. The split is stratified.
    folds : int
        The number of validation folds in `cv`.
    groups : array-like or column name, optional
        Rows that belong together, such as a patient's. A group stays on one side of every split.
    order : array-like or column name, optional
        When each row was observed. The test rows are the latest, and validation runs forward.
    test : (X, y), optional
        A benchmark's own test set; all of `X` is then for development.
    seed : int
        Draws the split and the folds.
    passphrase : str, optional
        Encrypts the test rows, so that the folder alone does not open them. The default is
        the environment variable `PROTOCOL_PASSPHRASE`.
    weights : array-like or column name, optional
        What each row counts for in every metric. Fit your models with `weights_dev`. With `test`,
        name a column that both parts have, or give a pair of arrays.
    name : str
        What reports call the dataset.

    Examples
    --------
    >>> import protocol
    >>> iris = protocol.read_dataset("iris")
    >>> split = protocol.seal(iris.X, iris.y)
    >>> split
    <SealedSplit: 112 development rows, 38 sealed>
    """
    settings, problems = Settings.read({"seed": seed, "test_size": test_size, "folds": folds})
    refuse(problems)
    source, given_y = given_source(X, y, groups, order, test, weights, name)
    for note in (each for each in source.notes if each.code == "missing-labels"):
        say(note.message)
    planned = Planned.of(source, settings)
    assert planned.unsealed
    split = planned.unsealed[1]
    if path is None:
        path = tempfile.mkdtemp(prefix=TEMPORARY)
        atexit.register(shutil.rmtree, path, ignore_errors=True)
    folder = Folder(path)
    if others := ", ".join(sorted(set(Sealed.all_in(folder)) - {name})):
        raise InputError(f"{folder.name} holds a study of {others}. Choose another path.")
    steps = Steps(folder, Vault(folder, passphrase), settings, [planned], in_use=_SPLIT_KEYS)
    steps.seal()
    return SealedSplit(Sealed.all_in(folder)[name], steps.vault, source, given_y, split)


class SealedSplit:
    """Development rows to work with, and test rows that open once. `protocol.seal` makes it.

    A copy of it is the split itself, and its pickle holds no test row and no passphrase.

    Attributes
    ----------
    X_dev, y_dev
        The development rows, in the order of the source.
    groups_dev, weights_dev : ndarray or None
        Their groups and their weights.
    cv
        The validation folds, for `cv=` in any scikit-learn search on `X_dev`.

    Examples
    --------
    >>> import protocol
    >>> iris = protocol.read_dataset("iris")
    >>> split = protocol.seal(iris.X, iris.y)
    >>> len(split.X_dev), split.cv.get_n_splits()
    (112, 5)
    """

    _recipe = Recipe()
    _own_columns: Index | None = None  # of the development rows, if the features are a square

    def __init__(
        self, sealed: Sealed, vault: Vault, source: Source, y: Container, split: Split
    ) -> None:
        dev = source.rows.take(split.dev)
        self.X_dev: Container = dev.X
        self.y_dev: Container = take(y, dev.positions)
        self.groups_dev: Any = dev.groups
        self.weights_dev: Floats | None = dev.weights
        self._beside = deepcopy((self.y_dev, dev.groups, dev.weights))  # as they were sealed
        self._guard = Guard(sealed.key, source.hashes[0][split.dev], source.test_hashes(split))
        self.cv = _Folds(self._guard, sealed.folds[0])
        self._probe = take(dev.X, probe_rows(len(dev)))
        self._forms = [take(it, dev.positions[:0]) for it in (source.parts[-1].X, source.given_y)]
        self._path, self._name, self._entry = sealed.folder.path, sealed.folder.name, sealed.entry
        self._reached, self._labels = 1, dev.y.copy()
        self._index = dev.X.index if isinstance(dev.X, pd.DataFrame | pd.Series) else None
        self._transform = Transform()
        self._transforms = [self._transform]  # of all the splits on this seal
        if getattr(dev.X, "shape", ())[1:] == (row_count(y),):
            self._own_columns = dev.positions
        # What a pickle leaves behind.
        self._fingerprint = source.fingerprint
        self._vault: Vault | None = vault
        self._test: tuple[Container, Container] | None = None

    def __repr__(self) -> str:
        state, entry = "opened" if self._test else "sealed", self._entry
        return f"<SealedSplit: {entry.dev_rows} development rows, {entry.test_rows} {state}>"

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self

    def __sklearn_clone__(self) -> Self:
        return self

    def __getstate__(self) -> dict[str, object]:
        state = {k: it for k, it in vars(self).items() if k not in ("_transform", "_transforms")}
        return state | {"_fingerprint": {}, "_vault": None, "_test": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(
            ({"weights_dev": None, "_index": None} if "X_dev" in state else {}) | state
        )
        if isinstance(state["_entry"], dict):  # as the first release pickled it
            self._entry = Seal(**state["_entry"])
            self._forms = [take(each, np.arange(0)) for each in (self.X_dev, self.y_dev)]
            self._probe = take(self.X_dev, probe_rows(self._entry.dev_rows))

    def __getattr__(self, name: str) -> Container:
        """Read from the folder the rows that a classifier's pickle left behind."""
        if name not in _ROWS or "_entry" not in vars(self):
            raise AttributeError(f"A SealedSplit has no attribute {name!r}.")
        if name == "_transforms":
            return []
        if name == "_transform" and not self._recipe.steps:
            return Transform()
        sealed = self._sealed()
        X, dev = sealed.dev_features(), sealed.dev
        forms = [take(each, np.arange(0)) for each in (X, dev.y)]
        probe, (transform, X) = take(X, probe_rows(len(dev))), self._recipe.fit(X, dev.y)
        beside = dev.y, dev.groups, dev.weights
        rows = (X, *deepcopy(beside), probe, forms, dev.y, None, transform, [transform], beside)
        vars(self).update(dict(zip(_ROWS, rows, strict=True)) | vars(self))
        return vars(self)[name]

    def _without_rows(self) -> Self:
        light = object.__new__(type(self))
        vars(light).update({key: value for key, value in vars(self).items() if key not in _ROWS})
        return light

    @property
    def _methods(self) -> int:
        """The version of the methods in the round that the script has come to."""
        rounds = rounds_of(self._sealed().folder) if self._path.is_dir() else []
        return next((it.freeze.methods for it in rounds if it.number == self._reached), METHODS)

    @property
    def X_test(self) -> Container:
        """The test rows. Raises `SealedError` until this object's `unseal` has returned.

        Examples
        --------
        >>> from sklearn.naive_bayes import GaussianNB
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> split = protocol.seal(iris.X, iris.y)
        >>> models = {"bayes": GaussianNB().fit(split.X_dev, split.y_dev)}
        >>> results = split.unseal(models)
        >>> split.X_test.shape
        (38, 4)
        """
        return self._transform(self._opened("X_test")[0])

    @property
    def y_test(self) -> Container:
        """The test labels. Raises `SealedError` until this object's `unseal` has returned.

        Examples
        --------
        >>> from sklearn.naive_bayes import GaussianNB
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> split = protocol.seal(iris.X, iris.y)
        >>> models = {"bayes": GaussianNB().fit(split.X_dev, split.y_dev)}
        >>> results = split.unseal(models)
        >>> len(split.y_test)
        38
        """
        return self._opened("y_test")[1]

    def transform(self, step: Step) -> Self:
        """Return a split on the same seal, whose rows have passed through `step`.

        Its `X_dev`, `cv`, `freeze` and `unseal` work on the transformed rows, and the step is part
        of each model's identity. No test row reaches the step before the opening.

        Parameters
        ----------
        step : function or transformer
            A function from rows to rows, which treats each row by itself; or a scikit-learn
            transformer, of which a copy is fitted on the development rows as they were sealed.

        Examples
        --------
        >>> import protocol
        >>> from sklearn.datasets import load_iris
        >>> split = protocol.seal(*load_iris(return_X_y=True))
        >>> split.transform(lambda rows: rows[:, :2] * rows[:, 2:]).X_dev.shape
        (112, 2)
        """
        sealed, wider = self._sealed(), object.__new__(type(self))
        X = like(sealed.dev_features(), self._probe)
        X = X if self._index is None else X.set_axis(self._index)
        vars(wider).update(vars(self))
        wider.y_dev, wider.groups_dev, wider.weights_dev = deepcopy(self._beside)
        wider._recipe = self._recipe.then(step, sealed.design.seed % 2**32)
        wider._transform, wider.X_dev = wider._recipe.fit(X, wider.y_dev)
        self._transforms.append(wider._transform)
        wider._guard = self._guard.over(wider.X_dev, column_names(X))
        wider.cv = _Folds(wider._guard, sealed.folds[0])
        if getattr(wider.X_dev, "shape", ()) != getattr(X, "shape", ()):
            wider._own_columns = None
        return wider

    def freeze(self, models: Mapping[str, object], **options: object) -> str:
        """Fix the models and the analysis, as `unseal` takes them, and return the receipt.

        Examples
        --------
        >>> from sklearn.naive_bayes import GaussianNB
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> split = protocol.seal(iris.X, iris.y)
        >>> models = {"bayes": GaussianNB().fit(split.X_dev, split.y_dev)}
        >>> len(split.freeze(models))
        64
        """
        with self._guard.opening():
            return self._steps(models, options).freeze()

    def unseal(
        self, models: Mapping[str, object], *, passphrase: str | None = None, **options: object
    ) -> Results:
        """Open the test rows once, and score all the models together.

        The same models and options again are a replay, which returns the stored results.

        Parameters
        ----------
        models : dict
            By name: a fitted object with `predict`, a function from rows to labels or
            probabilities, or a list of these, one for each seed.
        passphrase : str, optional
            Needed if the rows were sealed with one that this object was not given.
        **options
            `metric`, `reference`, `compare`, `alpha`, `correction`, `alternative`, `margin`,
            `prior_odds`, `threshold` and `positive`, as in a plan.

        Examples
        --------
        >>> from sklearn.naive_bayes import GaussianNB
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> split = protocol.seal(iris.X, iris.y)
        >>> models = {"bayes": GaussianNB().fit(split.X_dev, split.y_dev)}
        >>> split.unseal(models).status
        'confirmatory'
        """
        steps = self._steps(models, options, passphrase)
        steps.vault.unlock()
        with self._guard.opening():
            results = steps.unseal()
        sealed = self._sealed()
        X_test, y_test = sealed.test_features(steps.vault), sealed.test_target(steps.vault)
        self._test = like(X_test, self._forms[0]), like(y_test, self._forms[1])
        self._guard.lift()
        return results

    def reopen(self, reason: str) -> None:
        """Start another round. The study is exploratory from then on, and its family grows.

        Examples
        --------
        >>> from sklearn.naive_bayes import GaussianNB
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> split = protocol.seal(iris.X, iris.y)
        >>> models = {"bayes": GaussianNB().fit(split.X_dev, split.y_dev)}
        >>> results = split.unseal(models)
        >>> split.reopen("A reviewer asked for macro F1")
        >>> split.unseal(models, metric="f1_macro").status
        'exploratory'
        """
        self._reached = reopen(self._sealed().folder, reason)

    def _opened(self, name: str) -> tuple[Container, Container]:
        if self._test is None:
            raise SealedError(
                f"{name} is sealed. Finish tuning on X_dev, then score all models together with "
                'split.unseal({"name": model, ...}).'
            )
        return self._test

    def _sealed(self) -> Sealed:
        sealed = Sealed.all_in(Folder(self._path, self._name)).get(self._entry.dataset)
        if sealed is None or sealed.key != self._entry.key:
            raise SealedError(
                f"The folder {self._name} no longer holds this split. Call protocol.seal again, "
                "with the folder's present path."
            )
        return sealed

    def _steps(
        self, models: object, options: Mapping[str, object], passphrase: str | None = None
    ) -> Steps:
        """Return the study of this one dataset, whose entrants are fitted already."""
        if not isinstance(models, Mapping):
            raise InputError('Give the models by name, as in split.unseal({"svm": svm}).')
        sealed, known = self._sealed(), [*_ANALYSIS_KEYS, "positive"]
        keys = {key: sealed.entry.design[key] for key in _SPLIT_KEYS} | {"permutations": 0}
        settings, problems = Settings.read(
            keys | {k: options[k] for k in _ANALYSIS_KEYS if k in options}
        )
        problems += [
            f'"{key}" is no option of the analysis. {suggestion(key, known)}'
            for key, value in options.items()
            if key not in known and (key, value) != ("permutations", 0)
        ]
        problems += settings.class_problems(sealed.name, len(sealed.entry.classes))
        handed_by = cache(SealedSplit._handed)
        handed = {name: handed_by(self._for(model)) for name, model in models.items()}
        searches = [
            key for name, it in models.items() for key in Fitted(name, it, handed[name]).searches
        ]
        fitted = [Fitted(name, model, handed[name], searches) for name, model in models.items()]
        refuse([*problems, *(problem for each in fitted for problem in each.problems())])
        classes = Classes(sealed.entry.classes).with_positive(options.get("positive"), sealed.name)
        data = Data(sealed, classes, settings, self._probe, self._forms[0])
        planned = Planned(sealed.name, classes, sealed.design, self._fingerprint, data=data)
        folder, in_use = sealed.folder, [*_SPLIT_KEYS, *_ANALYSIS_KEYS]
        vault = self._vault if self._vault and passphrase is None else Vault(folder, passphrase)
        entrants: dict[str, Entrant] = {each.name: each for each in fitted}
        return Steps(folder, vault, settings, [planned], entrants, self._reached, in_use)

    def _for(self, model: object) -> "SealedSplit":
        """Return the split whose rows a model takes: a search knows its own, on this same seal."""
        own = next((it.split for it in searches_in(model, direct=True)), None)
        is_other = own is not None and not own._guard.has_rows_of(self._guard)
        return own if own and is_other and own._entry.key == self._entry.key else self

    def _handed(self) -> HandedOut:
        others = [each for each in self._transforms if each is not self._transform]
        sealed = (self._guard, self._index, self._labels)
        return HandedOut(self.X_dev, self.y_dev, *sealed, self._recipe, self._transform, others)

    def _locate(self, X: Container, y: Container, params: Mapping[str, object]) -> Index:
        """Return where a search's rows stand among the development rows, or refuse them."""
        for rows in evaluation_rows(params):
            self._guard.refuse_sealed(rows)
        return self._guard.locate(X, y, self._labels)

    def _kernel_columns(self, X: Container) -> Index | None:
        """Return each development row's own column, if X is a kernel with one for each."""
        count = self._entry.dev_rows
        is_cut = self._own_columns is None and getattr(X, "shape", ())[1:] == (count,)
        return np.arange(count) if is_cut else self._own_columns

    def _refuse_sealed(self, X: Container) -> None:
        self._guard.refuse_sealed(X)

    def _search(
        self,
        classifier: SealedClassifier,
        search: Search,
        positions: Index,
        workers: Workers,
        on_trials: OnTrials,
    ) -> list[Trial]:
        """Run what is missing of a classifier's search, and leave the search's key with it."""
        # A pickled split on another machine has no ledger, and a refit for a threshold is no trial.
        if not self._path.is_dir() or self._guard.is_opening:
            return run_searches([search], workers, on_trials=on_trials)[0]
        changed = [self._guard.digest] if self._recipe.steps else []
        if (levels := category_levels(search.rows.X)) != category_levels(self._probe):
            changed.append(digest(levels))
        recorded = RecordedSearch(self._sealed(), classifier, search, positions, changed)
        trials = recorded.run(workers, on_trials)
        classifier._search_key = recorded.stored.key
        return trials


class _Folds:
    """The split's validation folds, as a scikit-learn splitter that checks its rows."""

    def __init__(self, guard: Guard, folds: Folds) -> None:
        self._guard, self._folds = guard, folds

    @cached_property
    def _pairs(self) -> list[tuple[Index, Index]]:
        return self._folds.pairs()

    def __repr__(self) -> str:
        return f"<{len(self._pairs)} folds of a SealedSplit>"

    def __getstate__(self) -> dict[str, object]:
        return (
            {"_guard": self._guard, "_folds": self._folds}
            if hasattr(self, "_folds")
            else vars(self)
        )

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self

    def within(self, positions: Index, y: Container) -> list[tuple[Index, Index]]:
        """Return the folds over some development rows, which have the labels `y`."""
        used = np.unique(np.concatenate([rows for pair in self._pairs for rows in pair]))
        return (
            self._pairs if np.array_equal(positions, used) else cut_folds(self._pairs, positions, y)
        )

    def get_n_splits(self, X: Container = None, y: Container = None, groups: Any = None) -> int:
        return len(self._pairs)

    def split(
        self, X: Container, y: Container = None, groups: Any = None
    ) -> Iterator[tuple[Index, Index]]:
        self._guard.require_dev(X)
        return iter([(train.copy(), valid.copy()) for train, valid in self._pairs])
