"""Freeze and open a round of models that the user fitted on a `SealedSplit`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from protocol.core._notes import Note
from protocol.errors import InputError, SealedError, refuse, suggestion
from protocol.sealing import Folder, Sealed, Vault, canonical, digest, like, read_table, take
from protocol.search import Fit, Model, Rows, Workers, run_fits
from protocol.stats._power import fewest_disagreements
from protocol.study._choices import CONSTANTS_CHANGED, Choice
from protocol.study._entrants import name_problems
from protocol.study._fitted import ModelRaised, ask, fitted_problems, replicates
from protocol.study._freezing import (
    cell_id,
    family,
    family_size,
    freeze_round,
    pair_problems,
    plan_record,
)
from protocol.study._identity import Identity, identify
from protocol.study._labels import as_labels
from protocol.study._opening import Store, open_round
from protocol.study._predictions import Answer, answer_of, needed, prediction_table, truth_table
from protocol.study._progress import say
from protocol.study._rounds import PlanRecord, Round, Shown, rounds_of
from protocol.study._settings import ANALYSIS_KEYS, read_settings
from protocol.study._sources import class_problems, find_positive
from protocol.study._split_search import chosen_params, described, tuning_of
from protocol.study._validation import threshold_of

_PROBE_ROWS = 500


@dataclass(frozen=True)
class Dev:
    """A split's development rows, with the training and validation rows of each fold."""

    X: Any
    labels: Any
    pairs: list[Any]


class FittedPlan:
    """Fitted models and the options of their analysis, checked before anything is frozen."""

    def __init__(
        self, folder: Folder, sealed: Sealed, dev: Dev, models: Any, options: Mapping[str, Any]
    ) -> None:
        self._folder, self._sealed, self._dev = folder, sealed, dev
        if not isinstance(models, Mapping):
            raise InputError('Give the models by name, as in split.unseal({"svm": svm}).')
        self._models = dict(models)
        known = [*ANALYSIS_KEYS, "positive"]
        problems = [
            f'"{key}" is no option of the analysis. {suggestion(key, known)}'
            for key, value in options.items()
            if key not in known and (key, value) != ("permutations", 0)
        ]
        design = {key: sealed.entry["design"][key] for key in ("seed", "test_size", "folds")}
        given = {key: value for key, value in options.items() if key in ANALYSIS_KEYS}
        self._settings, more = read_settings(design | given | {"permutations": 0})
        problems += [*more, *class_problems(sealed.name, len(sealed.classes), self._settings)]
        for name, model in self._models.items():
            problems += [*name_problems(name), *fitted_problems(name, model)]
        refuse(problems)
        refuse(pair_problems(list(self._models), self._settings))
        self._positive = find_positive(sealed.name, options.get("positive"), sealed.classes)
        self._needs = needed(
            [*self._settings.metric, *(["roc_auc"] if self._settings.threshold else [])]
        )
        self._reference = self._settings.reference or next(iter(self._models))

    @cached_property
    def record(self) -> PlanRecord:
        data = {self._sealed.name: {"data": self._sealed.key, "positive": self._positive}}
        models = {name: identity.record for name, identity in self._identities.items()}
        return plan_record(self._settings, data, models, self._reference)

    def freeze(self, vault: Vault) -> Round:
        """Freeze these models as the next round. The caller is the folder's writer."""
        raised = {
            name: each for name, each in self._behaviour.items() if isinstance(each, ModelRaised)
        }
        refuse(
            f'Model "{name}" cannot be scored: {each}. Nothing was frozen or opened.'
            for name, each in self._behaviour.items()
            if isinstance(each, InputError) or len(raised) == len(self._models)
        )
        for name, error in raised.items():
            say(f'Model "{name}" fails on the development rows: {error}')
        choices = [self._choice(name, vault) for name in self._models]
        members = family(self.record, choices, list(self._models), self._reference)
        self._say_power(family_size(self._folder, members))
        return freeze_round(
            self._folder,
            self.record,
            choices,
            [described(name, model) for name, model in self._models.items()],
            self._reference,
            notes=(),
            in_use=["seed", "test_size", "folds", *ANALYSIS_KEYS],
        )

    def open(self, vault: Vault, frozen: Round) -> Round:
        sealed = self._sealed
        for cell in frozen.frozen["cells"]:
            now = chosen_params(self._models[cell["model"]])
            if canonical(cell["params"]) != canonical([now]):
                raise SealedError(
                    f'Model "{cell["model"]}" was frozen with {cell["params"][0]}, and has since '
                    f"chosen {now}. Give the frozen fit, or go on as exploratory work with "
                    'reopen("...").'
                )

        def predict(wanted: set[str], store: Store) -> None:
            index, X = sealed.index(vault), like(sealed.test_features(vault), self._dev.X)
            truth = truth_table(index["row"], index["label"], index.get("group"))
            for cell in (cell for cell in frozen.frozen["cells"] if cell["id"] in wanted):
                try:
                    table = self._table(cell["model"], X, truth, cell["thresholds"])
                except (InputError, ModelRaised) as error:
                    table = InputError(str(error))
                store(cell["id"], table, True)

        return open_round(self._folder, vault, frozen, predict, self.drift_notes(frozen))

    def drift_notes(self, frozen: Round) -> Iterator[Note]:
        """Tell of each model that is the frozen one by its identity, and yet predicts otherwise."""
        for cell in frozen.frozen["cells"]:
            details = Shown(frozen, cell).details
            if details["constants"] != self._identities[cell["model"]].constants:
                yield Note("constants-changed", CONSTANTS_CHANGED, model=cell["model"])
            if details["behaviour"] != self._acts(cell["model"]):
                message = (
                    "The model now predicts the development rows otherwise than when it was "
                    "frozen. The results are those of the one opening."
                )
                yield Note("predicts-otherwise", message, self._sealed.name, cell["model"])

    @cached_property
    def _identities(self) -> dict[str, Identity]:
        return {name: identify(model, fitted=True) for name, model in self._models.items()}

    def _ask(self, name: str, X: Any, count: int) -> Answer:
        return ask(self._models[name], X, count, self._sealed.classes, self._positive, self._needs)

    @cached_property
    def _behaviour(self) -> dict[str, str | Exception]:
        """Try each model on development rows, so that a slip does not cost the one look."""
        total = len(self._dev.labels)
        rows = np.unique(np.linspace(0, total - 1, min(total, _PROBE_ROWS)).astype(np.intp))
        X = take(self._dev.X, rows)
        found: dict[str, str | Exception] = {}
        for name in self._models:
            try:
                answer = self._ask(name, X, len(rows))
                # Beside known labels, others here mean that the model was fitted on another coding.
                learned = (getattr(m, "classes_", ()) for m in replicates(self._models[name]))
                for labels in (answer.labels, *learned):
                    as_labels(labels, self._sealed.classes, strict=True)
                scores = None if answer.scores is None else (answer.scores.round(3) + 0).tolist()
                found[name] = digest([answer.labels.tolist(), scores])
            except (InputError, ModelRaised) as error:
                found[name] = error
        return found

    def _acts(self, name: str) -> str | None:
        behaviour = self._behaviour[name]
        return behaviour if isinstance(behaviour, str) else None

    def _choice(self, name: str, vault: Vault) -> Choice:
        choice = {
            "dataset": self._sealed.name,
            "model": name,
            "seeds": [list(range(len(replicates(self._models[name]))))],
            "thresholds": [self._threshold(name)] if self._settings.threshold else [],
            "error": None,
            "behaviour": self._acts(name),
            "constants": self._identities[name].constants,
            **tuning_of(self._folder, name, self._models, self._settings.metric[0]),
        }
        # A model that was trained anew for this round must not pass as the one that was scored.
        for earlier in rounds_of(self._folder):
            stored = earlier.results and earlier.results["cells"].get(cell_id(self.record, choice))
            if stored and not self._predicts_as_stored(name, choice, stored, vault):
                choice["variant"] = earlier.number
        return choice

    def _predicts_as_stored(
        self, name: str, choice: Choice, stored: Mapping[str, Any], vault: Vault
    ) -> bool:
        """Ask on the test rows, which are open already: on training rows most fits agree."""
        if vault.locked or "error" in stored:
            return False
        before = read_table(self._folder.checked(stored["file"]))
        truth = before[before["seed"] == 0].filter(["row", "y_true", "group"])
        try:
            X = like(self._sealed.test_features(vault), self._dev.X)
            now = self._table(name, X, truth, choice["thresholds"])
        except (InputError, ModelRaised):
            return False
        scores = before.filter(regex="^(proba|score)_").columns
        return (
            now.columns.equals(before.columns)
            and now["y_pred"].tolist() == before["y_pred"].tolist()
            and np.allclose(now[scores].to_numpy(float), before[scores].to_numpy(float))
        )

    def _table(
        self, name: str, X: Any, truth: pd.DataFrame, thresholds: list[float]
    ) -> pd.DataFrame:
        classes, threshold = self._sealed.classes, next(iter(thresholds), None)
        answer = self._ask(name, X, len(truth)).at_threshold(threshold, classes, self._positive)
        return prediction_table([(answer, truth)], classes)

    def _threshold(self, name: str) -> float:
        """Refit copies of the model on the split's folds, and choose from their predictions."""
        first, dev, classes = replicates(self._models[name])[0], self._dev, self._sealed.classes
        if not hasattr(first, "get_params"):
            raise InputError(
                f'`threshold` is chosen by refitting on split.cv, and model "{name}" is no '
                "scikit-learn estimator. Choose its threshold on split.cv yourself, let it return "
                "labels, and leave the option out."
            )
        model = Model(name, clone(getattr(first, "best_estimator_", first)), preprocess=False)
        rows = Rows(self._sealed.key, dev.X.tocsr() if hasattr(dev.X, "tocsr") else dev.X)
        fits = [
            Fit(rows, dev.labels, train, model, {}, [None], valid) for train, valid in dev.pairs
        ]
        with Workers() as workers:
            predictions = run_fits(fits, workers)
        try:
            parts = [
                (answer_of(prediction, classes), truth_table(valid, dev.labels[valid]))
                for prediction, (_, valid) in zip(predictions, dev.pairs, strict=True)
            ]
            table = prediction_table(parts, classes)
            return threshold_of(table, classes, self._positive, self._settings.threshold)
        except InputError as error:
            raise InputError(f'No threshold can be chosen for model "{name}": {error}') from None

    def _say_power(self, size: int) -> None:
        """Give the floor of what can be detected: a model fitted elsewhere has no folds."""
        if size:
            settings, rows = self._settings, self._sealed.entry["test_rows"]
            fewest = fewest_disagreements(settings.alpha / size, settings.alternative)
            say(
                f"Frozen, with a family of {size}. A verdict needs at least {fewest} "
                f"of the {rows} test rows won by one model, so no difference in accuracy under "
                f"{fewest / rows:.3f} can show."
            )
