"""Cross a plan's datasets with its entrants: one case for each cell of the table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import sklearn

from protocol._version import __version__
from protocol.core._notes import Note
from protocol.sealing import canonical, digest
from protocol.sealing._events import Json
from protocol.search import (
    Model,
    Params,
    Proposal,
    as_function,
    candidates,
    has_choice,
    most_candidates,
    raced_trials,
    replay,
    space_text,
    token,
)
from protocol.study.identity._identity import Identity, identify
from protocol.study.identity._reader import describe
from protocol.study.plan._entrants import Entrant
from protocol.study.plan._outer_splits import Data, OuterSplit
from protocol.study.record._trials import DRAWS

_TUNING_KEYS = {"seed", "budget", "seeds", "select_seed", "threshold"}


@dataclass(frozen=True, eq=False)
class Case:
    """One entrant on one dataset."""

    data: Data
    entrant: Entrant

    @property
    def names(self) -> tuple[str, str]:
        return self.data.name, self.entrant.name

    @cached_property
    def model(self) -> Model | None:
        return self.entrant.model(self.data)

    @cached_property
    def identity(self) -> Identity | None:
        """That of the `model`."""
        own = self.entrant.identity if self.entrant.searched else None
        return own or (identify(self.model.estimator) if self.model else None)

    @cached_property
    def key(self) -> str:
        """Stands for everything that the tuned model depends on."""
        settings, entrant = self.data.settings, self.entrant
        tuning = [settings.model_dump(include=_TUNING_KEYS), *self._scoring]
        tuning += [] if settings.search == "full" else [settings.search]
        return digest([self.data.sealed.key, entrant.name, entrant.record, tuning, settings.needs])

    @cached_property
    def definition(self) -> str:
        """Stands for the estimator apart from its space, which changes no trial."""
        assert self.model and self.identity
        held = [] if self.model.eval_set is None else [float(self.model.eval_set)]
        return digest([self.identity.record | {"space": None}, self.model.preprocess, *held])

    @property
    def constants(self) -> str | None:
        identity = self.entrant.identity or self.identity
        return identity.constants if identity else None

    @cached_property
    def strategy(self) -> str:
        """The study's, unless the space is a function or leaves `tpe` nothing to choose."""
        assert self.model
        settings = self.data.settings
        if callable(self.model.space):
            return "tpe"
        is_whole = settings.search == "tpe" and not has_choice(self.model, settings.budget)
        return "full" if is_whole else settings.search

    @property
    def most_candidates(self) -> int:
        """A bound on the candidates of one search."""
        assert self.model
        return int(most_candidates(self.model.space, self.data.settings.budget))

    @property
    def expected_trials(self) -> int:
        """About how many trials one search takes, over its folds."""
        assert self.model
        folds = self.data.settings.folds
        if self.strategy == "race":
            return raced_trials(self.model, list(self.candidates.values()), folds)
        return self.most_candidates * folds

    @cached_property
    def candidates(self) -> dict[str, Params]:
        """The candidates within the budget, by their JSON. With `tpe` none is known beforehand."""
        assert self.model and self.identity
        settings = self.data.settings
        if self.strategy == "tpe":
            return {}
        return by_description(candidates(self.model, settings.budget, settings.seed), self.identity)

    def search_key(self, split: OuterSplit) -> str:
        """Return the key that its trials on an outer split are stored by."""
        loaded = digest([self.identity and self.identity.loaded, sklearn.__version__, __version__])
        parts = [split.key, self.entrant.name, self.definition, loaded, self._scoring]
        parts += [] if self.strategy == "full" else [self.strategy, self.data.settings.search]
        return digest(parts)[:32]

    def restore(self, described: Json) -> Params:
        """Return the parameters that a stored description stands for."""
        if self.model and DRAWS in described:
            return replay(as_function(self.model.space), described[DRAWS])
        if (found := self.candidates.get(canonical(described))) is not None:
            return found
        if "#" in described:
            return list(self.candidates.values())[int(described["#"].partition(":")[0])]
        # Another version of SciPy drew other numbers, or an estimator among the values has other
        # defaults. A listed value is found by its description.
        assert self.identity
        same, restored = self.identity.defaults.same, dict(described)
        for candidate in self.candidates.values():
            for key in candidate.keys() & described.keys():
                if same(described[key], describe(candidate[key])):
                    restored[key] = candidate[key]
        return restored

    @property
    def _scoring(self) -> list[object]:
        return [self.data.metric_key, self.data.classes.named]


def cross(datasets: Iterable[Data], entrants: Sequence[Entrant]) -> tuple[list[Case], list[Note]]:
    """Return the cases, and a note for each baseline that cannot scale to a dataset."""
    cases, notes = [], []
    for case in (Case(data, entrant) for data in datasets for entrant in entrants):
        if limit := case.entrant.left_out(case.data):
            notes.append(Note("baseline-left-out", limit, *case.names))
        else:
            cases.append(case)
    return cases, notes


def described(entrant: Entrant, cases: Iterable[Case]) -> Json:
    """Say what a model is, for the methods paragraph. A baseline's space follows the data."""
    found: Json = {"name": entrant.name, "class": None, "space": {}}
    texts: dict[str, dict[str, str]] = {}
    for case in cases:
        if case.entrant is entrant and case.model and case.identity:
            found["class"] = found["class"] or case.identity.record["class"]
            found |= {"search": "tpe"} if callable(case.model.space) else {}
            for key, text in space_text(case.model).items():
                texts.setdefault(key, {}).setdefault(text, case.data.name)
    for key, datasets in texts.items():
        (text, dataset), *others = datasets.items()
        scaled = f" on {dataset}, and scaled to the other data" if others else ""
        found["space"][key] = text + scaled
    return found | dict.fromkeys(("baseline", "preprocess", "outside"), False) | entrant.described()


def by_description(found: Sequence[Params], of: Identity) -> dict[str, Params]:
    """Key candidates by their JSON, telling apart those that read alike, such as two lambdas."""
    texts = [describe(candidate) for candidate in found]
    keys = [canonical(text) for text in texts]
    if len(set(keys)) < len(keys):
        records = (identify(each, first_release=of.first_release).record for each in found)
        keys = [
            canonical(text | {"#": f"{place}:{digest(record)[:8]}"})
            for place, (text, record) in enumerate(zip(texts, records, strict=True))
        ]
    return dict(zip(keys, found, strict=True))


def proposal_text(proposal: Proposal) -> str:
    """Return a candidate's JSON. Unless that holds its very values, it has its draws too."""
    text = describe(proposal.params)
    if token(text) == token(proposal.params):
        return canonical(text)
    nameless = "<" in canonical(text)  # Lambdas and closures read alike, wherever a list has them.
    code = {"#": digest(identify(proposal.params).record)[:8]} if nameless else {}
    return canonical(text | {DRAWS: proposal.draws | code})


def seed_selected(among: int) -> str:
    return (
        f"One seed of {among} was chosen on validation data, so the score is that of one fitted "
        "model and leaves out the spread over seeds."
    )
