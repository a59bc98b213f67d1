"""Cross a plan's datasets with its models: one case for each cell of the table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import sklearn

from protocol._version import __version__
from protocol.core._notes import Note
from protocol.sealing import Sealed, canonical, digest
from protocol.search import Model, Rows, baseline, baseline_limit, candidates, parked, space_text
from protocol.study._identity import Identity, describe, identify
from protocol.study._predictions import needed
from protocol.study._settings import Settings
from protocol.study._submissions import Submission

# What a plan calls a model: an estimator with its space, outside predictions, or a baseline's name.
Entrant = Model | Submission | str

_TUNING_KEYS = {"seed", "budget", "seeds", "select_seed", "threshold"}


@dataclass(frozen=True, eq=False)
class Data:
    """A sealed dataset as the search sees it."""

    sealed: Sealed
    positive: Any = None

    @cached_property
    def rows(self) -> Rows:
        kinds = tuple(self.sealed.details.get("kinds", ()))
        return parked(Rows(self.sealed.key, self.sealed.dev_features(), kinds))


@dataclass(frozen=True, eq=False)
class Case:
    """One model on one dataset. An outside model has a `submission` and no `model`."""

    data: Data
    name: str
    settings: Settings
    record: dict[str, Any]
    model: Model | None = None
    identity: Identity | None = None
    submission: Submission | None = None

    @property
    def dataset(self) -> str:
        return self.data.sealed.name

    @cached_property
    def key(self) -> str:
        """Stands for everything that the tuned model depends on."""
        settings = self.settings
        tuning = [settings.model_dump(include=_TUNING_KEYS), settings.metric[0], self.data.positive]
        return digest(
            [self.data.sealed.key, self.name, self.record, tuning, needed(settings.metric)]
        )

    @cached_property
    def definition(self) -> str:
        """Stands for the estimator apart from its space, which changes no trial."""
        if self.model is None or self.identity is None:
            return digest(self.record)
        return digest([self.identity.record | {"space": None}, self.model.preprocess])

    @property
    def constants(self) -> str | None:
        return self.identity.constants if self.identity else None

    @property
    def loaded(self) -> str:
        return digest([self.identity and self.identity.loaded, sklearn.__version__, __version__])

    @cached_property
    def candidates(self) -> dict[str, dict[str, Any]]:
        """The candidates within the budget, by the JSON of their parameters."""
        assert self.model is not None
        return by_description(candidates(self.model, self.settings.budget, self.settings.seed))

    def restore(self, described: dict[str, Any]) -> dict[str, Any]:
        """Return the parameters that a stored description stands for."""
        if (found := self.candidates.get(canonical(described))) is not None:
            return found
        if "#" in described:
            return list(self.candidates.values())[int(described["#"].partition(":")[0])]
        # Another version of SciPy drew other numbers; a listed value is found by its description.
        listed = {
            (key, canonical(describe(value))): value
            for candidate in self.candidates.values()
            for key, value in candidate.items()
        }
        return {key: listed.get((key, canonical(text)), text) for key, text in described.items()}


@dataclass(frozen=True)
class Lineup:
    """The models of a plan as they are now; a notebook can change one between two steps."""

    entrants: Mapping[str, Entrant]
    _identities: dict[str, Identity] = field(default_factory=dict)

    def record(self, name: str) -> dict[str, Any]:
        entrant = self.entrants[name]
        if isinstance(entrant, str):
            return {"baseline": entrant}
        if isinstance(entrant, Submission):
            return {"predictions": entrant.content}
        return self._identity(entrant).record | {"preprocess": entrant.preprocess}

    def constants(self, name: str) -> str | None:
        entrant = self.entrants[name]
        return self._identity(entrant).constants if isinstance(entrant, Model) else None

    def cases(self, datasets: list[Data], settings: Settings) -> tuple[list[Case], list[Note]]:
        """Return the cases, and a note for each baseline that cannot scale to a dataset."""
        cases, notes = [], []
        probabilities = needed(settings.metric) == "probabilities"
        for data in datasets:
            for name, entrant in self.entrants.items():
                shared = (data, name, settings, self.record(name))
                if isinstance(entrant, Submission):
                    cases.append(Case(*shared, submission=entrant))
                elif isinstance(entrant, Model):
                    cases.append(Case(*shared, entrant, self._identity(entrant)))
                elif limit := baseline_limit(entrant, data.rows, data.sealed.labels):
                    notes.append(Note("baseline-left-out", limit, data.sealed.name, name))
                else:
                    labels = data.sealed.labels
                    model = baseline(entrant, data.rows, labels, probabilities=probabilities)
                    cases.append(Case(*shared, model, identify(model.estimator)))
        return cases, notes

    def described(self, name: str, cases: list[Case]) -> dict[str, Any]:
        """Say what a model is, for the methods paragraph. A baseline's space follows the data."""
        entrant, own = self.entrants[name], [case for case in cases if case.name == name]
        space: dict[str, dict[str, str]] = {}
        for case in own:
            for key, text in (space_text(case.model) if case.model else {}).items():
                space.setdefault(key, {}).setdefault(text, case.dataset)
        is_baseline = isinstance(entrant, str)
        return {
            "name": name,
            "class": next((case.identity.record["class"] for case in own if case.identity), None),
            "baseline": is_baseline,
            "preprocess": entrant.preprocess if isinstance(entrant, Model) else is_baseline,
            "outside": isinstance(entrant, Submission),
            "space": {key: _one_text(texts) for key, texts in space.items()},
        }

    def _identity(self, model: Model) -> Identity:
        if model.name not in self._identities:
            self._identities[model.name] = identify(model.estimator, model.space)
        return self._identities[model.name]


def _one_text(datasets_by_text: dict[str, str]) -> str:
    (text, dataset), *others = datasets_by_text.items()
    return f"{text} on {dataset}, and scaled to the other data" if others else text


def by_description(found: Any) -> dict[str, dict[str, Any]]:
    """Key candidates by their JSON, telling apart those that read alike, such as two lambdas."""
    texts = [describe(candidate) for candidate in found]
    keys = [canonical(text) for text in texts]
    if len(set(keys)) < len(keys):
        keys = [
            canonical(text | {"#": f"{place}:{digest(identify(candidate).record)[:8]}"})
            for place, (text, candidate) in enumerate(zip(texts, found, strict=True))
        ]
    return dict(zip(keys, found, strict=True))
