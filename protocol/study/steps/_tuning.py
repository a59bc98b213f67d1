"""Choose each model's parameters and seed on validation data alone."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from protocol.core._random import Purpose, random_stream
from protocol.core._rows import Index
from protocol.report._progress import say
from protocol.sealing import Folder, digest
from protocol.sealing._events import Choice, Remark, SearchOwner
from protocol.search import (
    MetricScorer,
    Params,
    Proposal,
    Race,
    Search,
    Size,
    Strategy,
    Tpe,
    Trial,
    Workers,
    best,
    enough_folds,
    full,
    inner_trials,
    on_edge,
    takes_weights,
    uses_seed,
)
from protocol.study.identity._versions import versions_of
from protocol.study.plan._cases import Case, proposal_text, seed_selected
from protocol.study.plan._outer_splits import OuterSplit
from protocol.study.record._content import NOT_CONVERGED
from protocol.study.record._trials import usual_choice
from protocol.study.steps._stored_searches import StoredSearch, run_stored

_UNWEIGHTED = (
    "It cannot take sample_weight, so it was fitted without the weights. Its scores are weighted "
    "like the others'."
)
_NO_FOLD = "no validation fold holds enough classes to be scored; use fewer folds or more data"


@dataclass(eq=False)
class SplitSearch:
    """A case's search on one outer split. It ends with `params`, the winner's JSON, or `error`.

    `candidates` are those that it tried, by their JSON.
    """

    case: Case
    split: OuterSplit
    candidates: dict[str, Params] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)
    params: str = ""
    seeds: list[int] = field(default_factory=list)
    validation: float = np.nan  # in the metric's own direction
    error: str | None = _NO_FOLD
    on_parts: bool = False  # whether a race began on a part of the rows

    @cached_property
    def pairs(self) -> list[tuple[Index, Index]]:
        """The folds that its winner is scored on. Folds that run forward in time all differ."""
        data, pairs = self.case.data, self.split.pairs
        is_cut = data.settings.search == "race" and not data.sealed.entry.ordered
        return pairs[: enough_folds(self.split.dev, pairs)] if is_cut else pairs

    def of_params(self, place: int) -> StoredSearch:
        """Return the search among the candidates, with the first seed."""
        case, settings, texts = self.case, self.case.data.settings, list(self.case.candidates)

        def proposed(proposal: Proposal) -> None:
            texts.append(proposal_text(proposal))

        strategy: Strategy = Race(settings.seed) if case.strategy == "race" else full
        if case.strategy == "tpe":
            seed = int(random_stream(settings.seed, Purpose.SAMPLER).randint(2**31))
            strategy = Tpe(settings.budget, seed, proposed, strict=self.split.shuffle is None)
            case.data.sealed.folder.ledger.versions |= versions_of(["optuna"])
        return self._stored(texts, list(case.candidates.values()), self.seeds[:1], strategy, place)

    def of_seeds(self, place: int) -> StoredSearch:
        """Return the search among the winner's seeds."""
        return self._stored([self.params], [self.candidates[self.params]], self.seeds, full, place)

    def _stored(
        self, params: list[str], found: list[Params], seeds: list[int], how: Strategy, place: int
    ) -> StoredSearch:
        case, split, metric = self.case, self.split, self.case.data.settings.tested
        assert case.model
        classes = case.data.classes
        scorer = MetricScorer(
            metric, classes.labels, classes.named, case.data.settings.fixed_threshold
        )
        rows = (case.data.rows, split.dev.y, self.pairs)
        search = Search(*rows, case.model, found, seeds, scorer, given=split.given, strategy=how)
        owner = SearchOwner(
            dataset=case.data.name,
            model=case.entrant.name,
            definition=digest([case.definition, case.data.metric_key])[:32],
            baseline=case.entrant.baseline,
            outer_fold=split.number,
            folds=len(self.pairs),
            sign=metric.sign,
            place=place,
        )
        key = case.search_key(split)
        return StoredSearch(key, search, params, owner if split.shuffle is None else None)

    @property
    def converged(self) -> bool:
        winner = list(self.candidates).index(self.params)
        return all(trial.converged for trial in self.trials if trial.candidate == winner)

    @property
    def dropped(self) -> list[str]:
        """The candidates that did not fail, and were not scored on every fold."""
        scored = Counter(trial.candidate for trial in self.trials)
        failed = {trial.candidate for trial in self.trials if trial.error}
        places = (it for it in enumerate(self.candidates) if it[0] not in failed)
        return [text for place, text in places if scored[place] < len(self.pairs)]

    @property
    def selects_seed(self) -> bool:
        case = self.case
        wanted = not self.error and case.data.settings.select_seed and len(self.seeds) > 1
        return bool(wanted and case.model and uses_seed(case.model, self.candidates[self.params]))


def search_all(
    folder: Folder, work: list[SplitSearch], workers: Workers, retry: bool, to_come: int | None
) -> None:
    """Run each search, and then its seeds if one is to be selected.

    With `to_come`, the number of fits on shuffled labels that follow, the work is announced.
    """
    live = [each for each in work if each.split.pairs]
    for each in live:
        each.seeds = each.case.data.seeds(each.split)
    stored = [each.of_params(at) for at, each in enumerate(live)]

    def announce(left: list[int], kept: int) -> None:
        if (fits := sum(left)) and to_come is not None:
            share = f", {to_come / (fits + to_come):.0%} of them on shuffled labels" * bool(to_come)
            reused = f" {kept:,} finished fits are reused." * bool(kept)
            say(f"Tuning: {fits + to_come:,} fits{share}.{reused}")

    found = run_stored(folder, stored, workers, retry, announce)
    for each, ran, trials in zip(live, stored, found, strict=True):
        each.candidates = dict(zip(ran.params, ran.search.candidates, strict=True))
        if isinstance(race := ran.search.strategy, Race):
            each.on_parts = race.uses_parts(ran.search)
        each.trials, each.error = trials, _commonest_error(trials)
        if winner := best(trials, len(each.pairs)):
            each.params, each.error = ran.params[winner[0]], None
            each.validation = each.case.data.settings.tested.sign * winner[2]
    seeded = [each for each in live if each.selects_seed]
    stored = [each.of_seeds(at) for at, each in enumerate(seeded)]
    for each, trials in zip(seeded, run_stored(folder, stored, workers, retry), strict=True):
        winner = best(trials, len(each.pairs))
        assert winner and winner[1] is not None  # the first seed has won before
        each.seeds, each.validation = [winner[1]], each.case.data.settings.tested.sign * winner[2]


def tune_cases(
    folder: Folder, cases: list[Case], workers: Workers, retry: bool, to_come: int
) -> dict[Case, Choice]:
    """Return a choice for each case."""
    work = {
        case: [SplitSearch(case, split) for split in case.data.splits if case.entrant.searched]
        for case in cases
    }
    search_all(folder, [each for some in work.values() for each in some], workers, retry, to_come)
    return {case: case.entrant.tune(case.data, _choice(folder, case, work[case])) for case in cases}


def _commonest_error(trials: Sequence[Trial]) -> str:
    errors = Counter(trial.error for trial in trials if trial.error)
    return errors.most_common(1)[0][0] if errors else "every candidate scored NaN"


def _choice(folder: Folder, case: Case, searches: list[SplitSearch]) -> Choice:
    error = next((each.error for each in searches if each.error), None)
    usable = [] if error else searches
    validation = float(np.mean([each.validation for each in usable] or np.nan))
    choice = Choice(
        case=case.key,
        constants=case.constants,
        dataset=case.data.name,
        model=case.entrant.name,
        params=[json.loads(each.params) for each in usable],
        seeds=[each.seeds for each in usable],
        thresholds=[],
        validation=validation if np.isfinite(validation) else None,
        error=error and folder.ledger.conceal(error),
        searches=[case.search_key(each.split) for each in searches],
        notes=list(_notes(folder, case, usable)),
    )
    if case.entrant.searched and case.strategy == "race":
        choice = choice.with_(dropped={case.search_key(it.split): it.dropped for it in searches})
    if not (inner := _inner_trials(case, searches)):
        return choice
    message = (
        f"The model runs a search inside each fit, so one of its trials counts as up to "
        f"{max(inner.values()):,}. To stay within the budget, give the study that search's "
        "estimator and space."
    )
    return choice.with_(
        inner=inner, notes=[*choice.notes, Remark(code="inner-search", message=message)]
    )


def _inner_trials(case: Case, searches: list[SplitSearch]) -> dict[str, int]:
    """Return what each candidate that holds a search of its own counts as."""
    tried = {text: params for each in searches for text, params in each.candidates.items()}
    if not tried or case.model is None or case.entrant.baseline:
        return {}
    rows = max(len(train) for each in searches for train, _ in each.pairs)
    size = Size(rows, case.data.sealed.entry.features, len(case.data.classes))
    counts = {text: inner_trials(case.model, params, size) for text, params in tried.items()}
    return {text: count for text, count in counts.items() if count > 1}


def _notes(folder: Folder, case: Case, searches: list[SplitSearch]) -> Iterator[Remark]:
    if not searches or case.model is None:
        return
    if failed := [trial for each in searches for trial in each.trials if trial.error]:
        tried = {text for each in searches for text in each.candidates}
        lost = {list(it.candidates)[t.candidate] for it in searches for t in it.trials if t.error}
        text = (
            f"{len(lost)} of {len(tried)} trials failed on some fold and could not win: "
            f"{_commonest_error(failed)}"
        )
        yield Remark(code="trials-failed", text=folder.ledger.conceal(text))
    usual = usual_choice([json.loads(each.params) for each in searches])
    if case.data.sealed.entry.weighted and not takes_weights(case.model, case.restore(usual)):
        yield Remark(code="weights-not-taken", message=_UNWEIGHTED)
    if edges := on_edge(case.model, case.restore(usual)):
        message = f"The winner lies on the edge of the searched range of {' and '.join(edges)}."
        yield Remark(code="winner-on-edge", message=message)
    settings = case.data.settings
    if not all(each.converged for each in searches):
        yield Remark(code="not-converged", message=NOT_CONVERGED)
    if settings.select_seed and len(searches[0].seeds) < settings.seeds:
        yield Remark(code="seed-selected", message=seed_selected(settings.seeds))
    if any(each.on_parts for each in searches):
        message = "With this many rows the race began on a part of the training rows."
        yield Remark(code="raced-on-parts", message=message)
    if (used := max(len(each.pairs) for each in searches)) < len(searches[0].split.pairs):
        message = (
            f"With this many rows the race needed only {used} of the {settings.folds} validation "
            "folds, and the validation score comes from that part."
        )
        yield Remark(code="folds-not-needed", message=message)
    if any(len(each.split.pairs) < each.split.folds.count for each in searches):
        message = (
            "Some validation folds lack a class that fitting or scoring needs, and were left out."
        )
        yield Remark(code="folds-left-out", message=message)
