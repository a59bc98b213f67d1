"""Read the stored trials back as a table, and count what each model was given."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pandas as pd

from protocol.sealing import Folder, Sealed, StoredTrial, canonical
from protocol.sealing._events import Json, SearchOwner, Tune, Tuned

TRIAL_COLUMNS = (
    *("dataset", "model", "outer_fold", "trial", "seed", "params"),
    *("fold_scores", "score", "seconds", "error", "current", "version", "dropped"),
)


# In a candidate's JSON: what Optuna drew, from which values that are no JSON are made again.
DRAWS = "#draws"


@dataclass
class Effort:
    """The distinct candidates that were tried on each outer split, and the time of all fits.

    Each counts as one trial, or as those of the search that it holds.
    """

    tried: dict[int | None, dict[tuple[str, str], int]] = field(default_factory=dict)
    seconds: float = 0.0

    @property
    def trials(self) -> int:
        """The most on any outer split. Each has the whole budget, and `tpe` spends it otherwise."""
        return max(sum(each.values()) for each in self.tried.values())


def trial_table(
    folder: Folder, through: int, current: Mapping[str, str], only: Container[str] | None = None
) -> pd.DataFrame:
    """Return one row for each candidate and seed; `current` names the searches still in use."""
    reveal, searches = folder.reveal(), recorded_searches(folder)
    folds: dict[tuple[str, str, int | None], dict[int, StoredTrial]] = defaultdict(dict)
    places: dict[tuple[str, str], int] = {}  # the order of completion must not show
    for trial in folder.ledger.trials(through=through):
        if trial.search in searches and (only is None or trial.search in only):
            places.setdefault((trial.search, trial.params), trial.candidate)
            folds[trial.search, trial.params, trial.seed][trial.fold] = trial
    versions, races = versions_by_search(searches), _dropped(folder, through)
    order = {key: place for place, key in enumerate(searches)}
    numbers: dict[tuple[str, str, int | None], dict[tuple[str, str], int]] = defaultdict(dict)
    rows = []
    for key, params, seed in sorted(
        folds, key=lambda k: (order[k[0]], places[k[:2]], k[1], k[2] or 0)
    ):
        owner, done = searches[key], folds[key, params, seed]
        raw = [done[fold].score if fold in done else None for fold in range(owner.folds)]
        scores = owner.sign * np.array(raw, float)
        cell = owner.dataset, current.get(key, owner.model)
        seen = numbers[*cell, owner.outer_fold]
        whole = [done[fold] for fold in range(owner.folds) if fold in done]
        error = next((trial.error for trial in whole if trial.error), None)
        # Under another budget or space, an earlier race may have gone otherwise.
        dropped = (key, params) in races and (races[key, params] or len(whole) < owner.folds)
        rows.append(
            (
                *(*cell, owner.outer_fold),
                seen.setdefault((owner.definition, params), len(seen) + 1),
                *(seed, _shown(json.loads(params)), scores.tolist()),
                np.nan if dropped else scores.mean(),
                sum(trial.seconds for trial in done.values()),
                *(error and reveal(error), key in current, versions[key], dropped),
            )
        )
    return pd.DataFrame(rows, columns=TRIAL_COLUMNS)


def _dropped(folder: Folder, through: int) -> dict[tuple[str, str], bool]:
    """Return the candidates that a race ever dropped, and whether the search's last race did."""
    found: dict[str, list[list[str]]] = defaultdict(list)
    for entry in folder.ledger.find(Tuned):
        for choice in (
            entry.choices.values() if entry.trials and entry.trials.through <= through else ()
        ):
            for key, texts in choice.dropped.items():
                found[key].append(texts)
    return {
        (key, text): text in races[-1] for key, races in found.items() for text in chain(*races)
    }


def trials_so_far(folder: Folder, current: Mapping[str, str]) -> pd.DataFrame:
    """Return the `trial_table` at any stage of a study.

    Scores that hold test rows are shown only once their tuning is on record, since that record is
    what makes a later edit exploratory.
    """
    mark, sealed = folder.ledger.trials_mark(), Sealed.all_in(folder)
    if all(each.design.withholds for each in sealed.values()):
        return trial_table(folder, mark.through, current)
    choices = (it for entry in folder.ledger.find(Tuned) for it in entry.choices.values())
    return trial_table(folder, mark.after, current, {key for it in choices for key in it.searches})


def versions_by_search(searches: Mapping[str, SearchOwner]) -> dict[str, int]:
    """Number each model's versions from 1, in the order in which they were first tuned.

    A new search for one definition has other code, libraries or `search`. A baseline's
    definition follows the data, so its versions are counted for each dataset.
    """
    made: Counter[tuple[object, ...]] = Counter()
    numbers: dict[tuple[str, str | None], dict[tuple[str, int], int]] = defaultdict(dict)
    versions = {}
    for key, owner in searches.items():
        place = (owner.dataset, owner.model, owner.outer_fold, owner.definition)
        made[place] += 1
        seen = numbers[owner.model, owner.dataset if owner.baseline else None]
        versions[key] = seen.setdefault((owner.definition, made[place]), len(seen) + 1)
    return versions


def efforts(
    folder: Folder, counted: Callable[[str, SearchOwner], bool] = lambda key, owner: True
) -> dict[tuple[str, str], Effort]:
    """Return what was ever spent under each dataset and model name, on the `counted` searches."""
    searches = {k: owner for k, owner in recorded_searches(folder).items() if counted(k, owner)}
    spent: dict[tuple[str, str], Effort] = defaultdict(Effort)
    inner = {
        (search, params): count
        for entry in folder.ledger.find(Tuned)
        for choice in entry.choices.values()
        for search in choice.searches
        for params, count in choice.inner.items()
    }
    for trial in folder.ledger.trials():
        if owner := searches.get(trial.search):
            effort = spent[owner.dataset, owner.model]
            tried, key = (
                effort.tried.setdefault(owner.outer_fold, {}),
                (owner.definition, trial.params),
            )
            tried[key] = max(tried.get(key, 1), inner.get((trial.search, trial.params), 1))
            effort.seconds += trial.seconds
    return dict(spent)


def recorded_searches(folder: Folder) -> dict[str, SearchOwner]:
    found: dict[str, SearchOwner] = {}
    for entry in folder.ledger.find(Tune):
        found |= dict(sorted(entry.searches.items(), key=lambda item: item[1].place))
    return found


def usual_params(params: Sequence[Json]) -> Json:
    """Return the parameters that most outer splits chose, as the tables show them."""
    return _shown(usual_choice(params))


def _shown(params: Json) -> Json:
    return {key: value for key, value in params.items() if key != DRAWS}


def usual_choice(params: Sequence[Json]) -> Json:
    """Return the whole description of the candidate that most outer splits chose."""
    counts = Counter(map(canonical, params))
    return dict(json.loads(counts.most_common(1)[0][0])) if counts else {}
