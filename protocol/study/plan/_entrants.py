"""What a plan calls a model. The study searches estimators and baselines; others bring answers."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from protocol.core._notes import Note
from protocol.core._predictions import Predictions
from protocol.errors import InputError, refuse
from protocol.sealing import Folder, Vault
from protocol.sealing._events import Choice, Json, Making
from protocol.search import (
    Model,
    baseline,
    baseline_limit,
    check_baseline,
    kernel_problems,
    model_problems,
)
from protocol.study._classifier import SealedClassifier
from protocol.study.identity._identity import Identity, recognise
from protocol.study.identity._versions import versions_of
from protocol.study.plan._other_scoring import scoring_notes
from protocol.study.plan._outer_splits import Data, TestSet
from protocol.study.plan._settings import Settings
from protocol.study.plan._test_fits import refuse_frozen_fits
from protocol.study.record._rounds import RoundCell


@dataclass(frozen=True, eq=False)
class Entrant:
    """A step works on a `replace`d copy, as a notebook can change a model between two steps."""

    searched: ClassVar[bool] = True
    baseline: ClassVar[bool] = False

    name: str
    folder: Folder | None = field(default=None, kw_only=True)  # of the study that it is in

    @property
    def record(self) -> Json:
        """What a frozen plan knows it by."""
        raise NotImplementedError

    @property
    def identity(self) -> Identity | None:
        """That of the user's own code, if it has any."""
        return None

    def left_out(self, data: Data) -> str | None:
        """Say why it does not run on a dataset."""
        return None

    def model(self, data: Data) -> Model | None:
        """Return what the study fits for it on a dataset."""
        return None

    def described(self) -> Json:
        """Return what the methods paragraph says of it, beyond its model's class and space."""
        return {}

    def rehearse(self, data: Data, vault: Vault) -> str | None:
        """Raise for a slip that would cost the look; return the error of code that fails."""
        return None

    def tune(self, data: Data, blank: Choice) -> Choice:
        """Add what the entrant knows of its own tuning to what the study's search found."""
        return blank if self.searched else blank.with_(trials=None)

    def predict(self, data: Data, test: TestSet) -> Predictions:
        """Answer for the test rows, if it is not searched."""
        raise NotImplementedError

    def answers(self, data: Data) -> str | None:
        """Return a digest that changes when a fitted model is fitted anew."""
        return None

    def require_frozen(self, frozen: RoundCell, data: Data) -> None:
        """Refuse to open it if it is the frozen model by its record alone."""

    def drift(self, frozen: RoundCell, data: Data) -> Iterator[Note]:
        """Tell how it differs from the frozen model, in ways that make it no other model."""
        if self.identity and self.identity.constants != frozen.tuning.constants:
            message = (
                "A value that the model's code reads is not as it was at freezing. If that makes "
                "it another model, reopen the study."
            )
            yield Note("constants-changed", message, model=self.name)


@dataclass(frozen=True, eq=False)
class Estimator(Entrant):
    """The user's own estimator with its space."""

    own: Model
    making: Making | None = None

    @property
    def record(self) -> Json:
        return self.identity.record | self.described()

    @cached_property
    def identity(self) -> Identity:
        own = self.own
        return recognise(self.folder, self.name, own.estimator, own.space, making=self.making)

    def model(self, data: Data) -> Model:
        return self.own

    def described(self) -> Json:
        held = {} if self.own.eval_set is None else {"eval_set": float(self.own.eval_set)}
        return {"preprocess": self.own.preprocess} | held

    def rehearse(self, data: Data, vault: Vault) -> None:
        refuse(kernel_problems(self.own, data.rows.X))
        refuse_frozen_fits(self.name, self.own.estimator, data)

    def tune(self, data: Data, blank: Choice) -> Choice:
        return blank.with_(notes=[*blank.notes, *scoring_notes(self.own.estimator, data)])


@dataclass(frozen=True, eq=False)
class Baseline(Entrant):
    """A baseline by its name. Its estimator and space follow the data."""

    baseline = True

    @property
    def record(self) -> Json:
        return {"baseline": self.name}

    def left_out(self, data: Data) -> str | None:
        return baseline_limit(self.name, data.rows, data.sealed.dev.y)

    def model(self, data: Data) -> Model:
        probabilities = data.settings.needs == "probabilities"
        model = baseline(self.name, data.rows, data.sealed.dev.y, probabilities=probabilities)
        data.sealed.folder.ledger.versions |= versions_of([type(model.estimator).__module__])
        return model

    def described(self) -> Json:
        return {"baseline": True, "preprocess": True}


def name_problems(name: object) -> list[str]:
    if isinstance(name, str) and name.strip():
        return []
    return [f'A model needs a name that is some text, such as "mine", not {name!r}.']


def own_model_problems(
    model: Model, settings: Settings, entrants: Mapping[str, Entrant]
) -> list[str]:
    if problems := name_problems(model.name):
        return problems
    problems = model_problems(model, settings.metrics)
    if settings.fixed_threshold and not problems and model_problems(model, ["brier"]):
        problems.append(
            f'Model "{model.name}": a number as `threshold` is a probability, and it lacks '
            'predict_proba. Wrap it in CalibratedClassifierCV, or give a rule such as "best".'
        )
    if settings.threshold and not problems and model_problems(model, ["roc_auc"]):
        problems.append(
            f'Model "{model.name}": `threshold` needs predict_proba or decision_function, which it '
            "lacks. Give it one, or leave the threshold out."
        )
    if isinstance(model.estimator, SealedClassifier) and model.estimator.split is not None:
        problems.append(
            f'Model "{model.name}" has a split of its own. Add its estimator and space.'
        )
    if model.name in entrants and entrants[model.name].baseline:
        problems.append(_clash(model.name))
    return problems


def baseline_problems(names: Iterable[str], entrants: Mapping[str, Entrant]) -> Iterator[str]:
    for name in names:
        try:
            check_baseline(str(name))
        except InputError as error:
            yield str(error)
        else:
            if name in entrants and not entrants[name].baseline:
                yield _clash(name)


def _clash(name: str) -> str:
    return f'"{name}" names both a baseline and your own model. Give your model another name.'
