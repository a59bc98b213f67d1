"""A model that was fitted on a `SealedSplit`: an object, a function, or a list of them by seed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline, make_pipeline

from protocol.core._asking import ask
from protocol.core._classes import AnswerError
from protocol.core._notes import Note
from protocol.core._predictions import Predictions
from protocol.core._rows import Container
from protocol.errors import InputError, SealedError
from protocol.sealing import Vault, digest
from protocol.sealing._events import Choice, Json, Remark, SearchOwner
from protocol.search import Model, cloned, space_text
from protocol.study._classifier import SealedClassifier
from protocol.study.identity._identity import Identity, identify, recognise
from protocol.study.identity._reader import describe
from protocol.study.plan._accidents import HandedOut, recombined
from protocol.study.plan._cases import seed_selected
from protocol.study.plan._entrants import Entrant, name_problems
from protocol.study.plan._other_coding import refuse_other_coding
from protocol.study.plan._other_scoring import scoring_notes, tuned_for
from protocol.study.plan._outer_splits import Data, TestSet
from protocol.study.plan._test_fits import refuse_test_fits
from protocol.study.record._rounds import RoundCell
from protocol.study.record._trials import efforts, recorded_searches

_MOST_PARTS = 1000


def searches_in(model: object, direct: bool = False, depth: int = 6) -> Iterator[SealedClassifier]:
    """Yield the searches on a split that a model is, or that scikit-learn's wrappers hold.

    The `direct` ones get the model's rows as they are, and not from a pipeline's earlier steps.
    """
    if direct and isinstance(model, Pipeline) and len(model) > 1:
        return
    if isinstance(model, SealedClassifier):
        yield from [model] if model.split is not None else []
    elif depth and isinstance(model, list | tuple):
        for each in model[:_MOST_PARTS]:
            yield from searches_in(each, direct, depth - 1)
    elif depth and type(model).__module__.startswith(("sklearn.", "imblearn.")):
        for each in getattr(model, "__dict__", {}).values():
            yield from searches_in(each, direct, depth - 1)


@dataclass(frozen=True, eq=False)
class Fitted(Entrant):
    """`in_use` holds the keys of the recorded searches of all the models that it is opened with."""

    searched = False

    given: Any
    handed: HandedOut
    in_use: list[str] = field(default_factory=list)
    _behaviour: dict[Data, str | Exception] = field(default_factory=dict, init=False)

    @property
    def replicates(self) -> list[Any]:
        return list(self.given) if isinstance(self.given, list | tuple) else [self.given]

    @property
    def searches(self) -> list[str]:
        return [it._search_key for it in searches_in(self.given) if hasattr(it, "_search_key")]

    @property
    def record(self) -> Json:
        if not (steps := list(self.handed.recipe.steps)):
            return self.identity.record
        known = recognise(self.folder, f"transform {self.name}", steps).record
        return self.identity.record | {"transform": digest(known)}

    @cached_property
    def identity(self) -> Identity:
        return recognise(self.folder, self.name, self.given, fitted=True)

    def problems(self) -> Iterator[str]:
        yield from name_problems(self.name)
        if not self.replicates:
            yield f'Model "{self.name}" is an empty list. Give one fitted model for each seed.'
        for each in self.replicates:
            if isinstance(each, type):
                yield f'Model "{self.name}" is the class {each.__name__}. Give a fitted instance.'
            elif not (hasattr(each, "predict") or callable(each)):
                yield (
                    f'Model "{self.name}" is a {type(each).__name__}. Give a fitted object with '
                    "`predict`, a function from rows to labels or probabilities, or a list of "
                    "these for seeds."
                )

    def model(self, data: Data) -> Model | None:
        """Return the copy that is fitted on the folds, to choose a threshold from."""
        first = self.replicates[0]
        if not data.settings.chooses_threshold:
            return None
        if not hasattr(first, "get_params"):
            raise InputError(
                f'`threshold` is chosen by refitting on split.cv, and model "{self.name}" is no '
                "scikit-learn estimator. Choose its threshold on split.cv yourself, let it return "
                "labels, and leave the option out."
            )
        estimator = cloned(getattr(first, "best_estimator_", first))
        if getattr(first, "_columns", None) is not None:  # only the search can cut its kernel
            chosen = {key: [value] for key, value in first.best_params_.items()}
            estimator = cloned(first).set_params(
                space=chosen, param_grid=None, search_seeds=None, cv=2
            )
        if before := self.handed.recipe.transformers():
            estimator = make_pipeline(*before, estimator)
        return Model(self.name, estimator, preprocess=False)

    def described(self) -> Json:
        first = self.replicates[0]
        searched = isinstance(first, SealedClassifier)
        estimator = first.estimator if searched else first
        return {
            "class": identify(estimator, fitted=True).record["class"],
            "space": space_text(Model(self.name, estimator, first._space)) if searched else {},
        }

    def rehearse(self, data: Data, vault: Vault) -> str | None:
        self.handed.transform.require_unchanged(self.name)
        # A function may make the same edit itself.
        if any(hasattr(each, "predict") for each in self.replicates):
            self.handed.refuse_edits(self.name, partial(self._answer, data), data)
        for each in self.replicates:
            refuse_test_fits(self.name, each, self.handed, data)
        if isinstance(found := self._acts(data), str):
            refuse_other_coding(self.name, self.replicates[0], self.handed, data)
            further = (self._digest(data, rows) for rows in data.further_probes)
            found = next((each for each in further if not isinstance(each, str)), found)
        if isinstance(found, AnswerError):
            raise InputError(f'Model "{self.name}" cannot be scored: {found}.')
        return None if isinstance(found, str) else f"{type(found).__name__}: {found}"

    def tune(self, data: Data, blank: Choice) -> Choice:
        first, metric = self.replicates[0], data.settings.tested
        # RidgeClassifierCV, which is no search, has a `best_score_` that is a loss.
        search = first if hasattr(first, "best_params_") else None
        same_metric = (
            metric.name == tuned_for(search) == (getattr(search, "scoring", 0) or "accuracy")
        )
        score = float(getattr(search, "best_score_", np.nan)) if same_metric else np.nan
        seeds = getattr(search, "search_seeds", None) or 1
        chose_seed = seeds > 1 and any(key.endswith("random_state") for key in first.best_params_)
        trials, seconds = self._effort(data)
        behaviour = self._acts(data)
        return blank.with_(
            case=None,  # it is no choice that a later round could keep
            params=[self._params()],
            seeds=[list(range(len(self.replicates)))],
            validation=score * metric.sign if np.isfinite(score) else None,
            searches=self.searches,
            notes=[Remark(code="seed-selected", message=seed_selected(seeds))] * chose_seed
            + scoring_notes(first, data),
            behaviour=behaviour if isinstance(behaviour, str) else None,
            trials=trials or len(getattr(search, "cv_results_", {}).get("params", ())) or None,
            seconds=seconds,
        )

    def predict(self, data: Data, test: TestSet) -> Predictions:
        return self._ask(data, test.features())

    def answers(self, data: Data) -> str | None:
        if (behaviour := self._acts(data)) != self._digest(data, data.probe):
            return None  # it fails, or answers at random
        return digest([behaviour, str(self._digest(data, recombined(data.probe), strict=False))])

    def require_frozen(self, frozen: RoundCell, data: Data) -> None:
        if not self.identity.defaults.same(frozen.cell.params, [self._params()]):
            raise SealedError(
                f'Model "{self.name}" was frozen with {frozen.cell.params[0]}, and has since '
                f"chosen {self._params()}. Give the frozen fit, or go on as exploratory work with "
                'reopen("...").'
            )

    def drift(self, frozen: RoundCell, data: Data) -> Iterator[Note]:
        yield from super().drift(frozen, data)
        now = self._acts(data)
        if frozen.tuning.behaviour != (now if isinstance(now, str) else None):
            message = (
                "The model now predicts the development rows otherwise than when it was frozen. "
                "The results are those of the one opening."
            )
            yield Note("predicts-otherwise", message, *frozen.names)

    def _params(self) -> Json:
        return dict(describe(getattr(self.replicates[0], "best_params_", {})))

    def _ask(self, data: Data, X: Container) -> Predictions:
        """Ask about rows in the form in which they were sealed."""
        return self._answer(data, self.handed.transform(X))

    def _answer(self, data: Data, X: Container) -> Predictions:
        needs = data.settings.needs
        needs = "scores" if data.settings.threshold and needs == "labels" else needs
        try:
            each = [ask(one, X, data.classes, needs).require(needs) for one in self.replicates]
        except NotFittedError:
            raise AnswerError("it is not fitted; fit it on split.X_dev and split.y_dev") from None
        return Predictions.stack(each, range(len(each)))

    def _acts(self, data: Data) -> str | Exception:
        """Return a digest of its answers for some development rows, or what goes wrong."""
        if data not in self._behaviour:
            self._behaviour[data] = self._digest(data, data.probe)
        return self._behaviour[data]

    def _digest(self, data: Data, X: Container, strict: bool = True) -> str | Exception:
        try:
            answer = self._ask(data, X)
            # Beside known labels, others here mean that the model was fitted on another coding.
            for labels in (answer.labels, *(getattr(m, "classes_", ()) for m in self.replicates)):
                data.classes.match(labels, strict=strict)
        except Exception as error:
            return error
        scores = None if answer.scores is None else (answer.scores.round(3) + 0).tolist()
        return digest([answer.labels.tolist(), scores])

    def _effort(self, data: Data) -> tuple[int, float]:
        """Count its own trials, and those of abandoned searches over the same kind of model."""
        folder, own = data.sealed.folder, self.searches
        kinds = {owner.model for key, owner in recorded_searches(folder).items() if key in own}

        def counted(key: str, owner: SearchOwner) -> bool:
            return key in own or (owner.model in kinds and key not in self.in_use)

        spent = efforts(folder, counted).values()
        return sum(each.trials for each in spent), sum(each.seconds for each in spent)
