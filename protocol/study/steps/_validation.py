"""What tuning has found so far, from the ledger alone, and what the last edit changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from protocol.report._validation import COLUMNS, Validation
from protocol.sealing import Folder, Sealed, canonical
from protocol.sealing._events import Choice, MetricRecord, PlanRecord, Tuned
from protocol.study.record._rounds import current_round, frozen_choices
from protocol.study.record._trials import recorded_searches, usual_params
from protocol.study.steps._replay import differences

_DECIMALS = 12  # Means of the same scores in another order are ties.


@dataclass(frozen=True)
class TunedState:
    """A plan, and the choice for each of its cells. The first release did not record the plan."""

    plan: PlanRecord | None
    choices: Sequence[Choice]

    @property
    def metric(self) -> tuple[str, MetricRecord | None]:
        """The name of the tuned metric, and what it stands for if the name does not say."""
        name = str(self.plan.settings["metric"][0]) if self.plan else "score"
        return name, self.plan.metrics.get(name) if self.plan else None

    @property
    def keys(self) -> list[tuple[str | None, str | None]]:
        return [(choice.case, choice.constants) for choice in self.choices]


def tunings(folder: Folder) -> list[TunedState]:
    """Return how each tuning on record ended."""
    known, found = frozen_choices(folder), []
    for entry in folder.ledger.find(Tuned):
        known |= entry.choices
        latest = {(choice.dataset, choice.model): choice for choice in known.values()}
        shown = [known[key] for key in entry.cases] if entry.plan else list(latest.values())
        found.append(TunedState(entry.plan, shown))
    return found


def validation(folder: Folder, now: TunedState) -> Validation:
    """Set a tuning beside the last one before it that differs."""
    earlier, edit, before = tunings(folder), [], {}
    if not earlier or earlier[-1].keys != now.keys:  # a replay, in which nothing is edited
        earlier = []
    for other in reversed(earlier):
        if edit := list(_edits(other, now)):
            comparable = other.choices if _same_metric(other, now) else ()
            before = {(each.dataset, each.model): each for each in comparable}
            break
    spreads, rows = _spreads(folder, now.choices), []
    for choice, spread in zip(now.choices, spreads, strict=True):
        change = _score(choice) - _score(before.get((choice.dataset, choice.model)))
        rows.append(
            (
                *(choice.dataset, choice.model, _score(choice), spread, np.nan),
                *(round(change, _DECIMALS), usual_params(choice.params)),
                "failed" if choice.error else "ok",
            )
        )
    scores, owners = pd.DataFrame(rows, columns=COLUMNS), recorded_searches(folder)
    losses = any(owners[key].sign < 0 for it in now.choices for key in it.searches if key in owners)
    rounded = scores["validation"].round(_DECIMALS)
    scores["rank"] = rounded.groupby(scores["dataset"]).rank(ascending=losses)
    sealed = Sealed.all_in(folder)
    withheld = all(sealed[name].design.withholds for name in set(scores["dataset"]))
    (metric, own), watched = now.metric, not (withheld or current_round(folder))
    kind, rule = own.builtin or "" if own else None, now.plan and now.plan.settings.get("threshold")
    return Validation(scores, metric, kind, losses, edit, watched, isinstance(rule, str | dict))


def _score(choice: Choice | None) -> float:
    return np.nan if not choice or choice.error or choice.validation is None else choice.validation


def _same_metric(before: TunedState, now: TunedState) -> bool:
    """An own metric's `probes` are by dataset, and grow with the plan."""
    (old_name, old), (name, new) = before.metric, now.metric
    if not (old and new):
        return (old_name, old) == (name, new)
    alike = all(old.probes[key] == new.probes[key] for key in old.probes.keys() & new.probes)
    return alike and old.with_(probes={}) == new.with_(probes={})


def _edits(before: TunedState, now: TunedState) -> Iterator[str]:
    if before.plan and now.plan:
        yield from differences(before.plan, now.plan)
    constants = dict(before.keys)
    changed = (
        it.model for it in now.choices if constants.get(it.case, it.constants) != it.constants
    )
    for model in dict.fromkeys(changed):
        yield f'model "{model}" reads other values'


def _spreads(folder: Folder, choices: Sequence[Choice]) -> Iterator[float]:
    """Yield the standard deviation of each winner's scores, over the folds of all outer splits."""
    folds: dict[tuple[str, str, int | None], dict[int, float]] = defaultdict(dict)
    for trial in folder.ledger.trials():
        if trial.fold >= 0 and trial.score is not None:
            folds[trial.search, trial.params, trial.seed][trial.fold] = trial.score
    for choice in choices:
        winners = zip(choice.searches, choice.params, choice.seeds, strict=False)
        found = (folds[search, canonical(params), seeds[0]] for search, params, seeds in winners)
        scores = [score for each in found for _, score in sorted(each.items())]
        yield float(np.std(scores, ddof=1)) if len(scores) > 1 else np.nan
