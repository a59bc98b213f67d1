"""Tell from a study's first fits how long all of it will take, and what would cut that."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from joblib import cpu_count

from protocol.report._progress import Expectation, expectation_text, say
from protocol.sealing import Folder
from protocol.search import Job, Result, Workers, shared_fits, uses_seed
from protocol.study.plan._cases import Case

Stage = Literal["tuning", "shuffles", "opening"]
STAGES: tuple[Stage, ...] = ("tuning", "shuffles", "opening")

_RACED = 0.5  # the share of a full search's fits that a race makes
_USUAL_RERUNS = 4  # with `permutations = "auto"`
_ON_NOISE = 1.3  # Most learners work longer on shuffled labels.
_FEW_SEEDS = 3
_LEADERS = 3
_REVISED_FROM = 1.8  # times what was said
_OWN_SHARE, _OWN_CELL_SECONDS = 0.05, 0.1  # for preprocessing, storing and the statistics
_WORTH_SAYING_SECONDS = 10  # if nothing is tuned
_STALE_SECONDS = 0.5


def _size(rows: float) -> float:
    """Return the work of one trial on so many rows. A fit costs something even on none."""
    return 3000 + rows * math.log2(rows + 2)


@dataclass
class _Pace:
    seconds: float = 0.0
    work: float = 0.0


@dataclass
class _Account:
    """One case's work. That of a final fit counts as `alone` trials, which share their fits."""

    case: Case
    alone: float
    size: float  # of one trial
    planned: dict[Stage, float] = field(default_factory=dict)
    queued: float = 0.0
    in_heat: int = 0  # trials still to run on a part of the rows
    best: float = -math.inf
    spent: dict[Stage, float] = field(default_factory=lambda: defaultdict(float))
    trials: _Pace = field(default_factory=_Pace)
    finals: _Pace = field(default_factory=_Pace)
    leader: _Pace = field(default_factory=_Pace)  # of the best trial on a part of the rows

    def rate(self, *, final: bool) -> float:
        paces = (self.finals, self.leader) if final else (self.leader,)
        pace = next((each for each in paces if each.work), self.trials)
        return pace.seconds / pace.work if pace.work else 0.0


class Clock:
    """Watches the workers, and says what is to be expected once each case has had a fit.

    The caller goes as far as the stage `until`. Each case's first fits are taken to be like its
    others, and the time of a fit to grow as n log n.
    """

    def __init__(
        self, folder: Folder, cases: Sequence[Case], workers: Workers, until: Stage
    ) -> None:
        self._workers, self._stages = workers, STAGES[: STAGES.index(until) + 1]
        self._accounts = {
            (case.data.sealed.key, case.entrant.name): _Account(
                case, _alone(case), _size(_training_rows(case))
            )
            for case in cases
            if case.entrant.searched and case.data.splits[0].pairs
        }
        self.stage: Stage = "tuning"
        self._is_final, self._said = False, 0.0
        self._leaders: list[str] = []
        self._began, self._judged, self._end = time.monotonic(), -math.inf, 0.0
        self._recall(folder)

    def plan(self, fitted: Collection[Case], shuffled: Collection[Case]) -> None:
        """Expect the final fits of some cases, and the reruns of others.

        If several models may be `shuffled`, the reference is still to be chosen by its score.
        """
        for account in self._accounts.values():
            if account.case in fitted:
                account.planned["opening"] = account.alone * _final_work(account.case)
            if account.case in shuffled:
                account.planned["shuffles"] = _rerun_work(account.case)

    def queued(self, jobs: Sequence[Job]) -> None:
        self._is_final = jobs[0].scorer is None
        for account in self._accounts.values():
            account.queued, account.in_heat = 0.0, 0
            account.planned.pop(self._kind, None)
        for job in jobs:
            if own := self._account(job):
                own.queued += self._work(job, own, sum(map(len, job.groups)))
                own.in_heat += sum(map(len, job.groups)) * _is_on_a_part(job)
                own.queued += job.later.trials * _size(job.later.rows)
        self._judge()

    def finished(self, job: Job, results: Mapping[int, Result]) -> None:
        if account := self._account(job):
            seconds = sum(each.seconds for each in results.values())
            work, pace = self._work(job, account, len(results)), account.trials
            pace = account.finals if self._is_final else pace
            pace.seconds, pace.work = pace.seconds + seconds, pace.work + work
            account.queued = max(0.0, account.queued - work)
            account.spent[self._kind] += seconds
            if self.stage == "tuning" and not self._is_final:
                self._follow_leader(account, job, results)
        if not self._said or time.monotonic() - self._judged > _STALE_SECONDS:
            self._judge()

    def _follow_leader(self, account: _Account, job: Job, results: Mapping[int, Result]) -> None:
        """After a race's heats on a part of the rows, nearly all the work is the leader's."""
        account.in_heat -= len(results) * _is_on_a_part(job)
        for result in results.values():
            if not result.error and result.value > account.best:
                account.best = result.value
                if _is_on_a_part(job):
                    account.leader = _Pace(result.seconds, _size(len(job.fold.train)))

    def seconds_left(self) -> float | None:
        """Return the time to the end of the caller's last stage, if it can be told yet."""
        return max(0.0, self._end - time.monotonic()) if self._said else None

    @property
    def _kind(self) -> Stage:
        """What the jobs at hand are for. Reruns that stop early are made at the opening."""
        if self._is_final:
            return "opening" if self.stage == "opening" else "tuning"
        return "tuning" if self.stage == "tuning" else "shuffles"

    def _account(self, job: Job) -> _Account | None:
        # The rows of an opening have a suffix to their key.
        return self._accounts.get((job.rows.key.partition("-")[0], job.model.name))

    def _work(self, job: Job, account: _Account, units: int) -> float:
        return units * _size(len(job.fold.train)) * (account.alone if self._is_final else 1)

    def _recall(self, folder: Folder) -> None:
        """Take the pace of the cases that were tuned before from their stored trials."""
        stored = folder.ledger.trials()
        accounts = self._accounts.values() if stored else ()
        by_search = {it.case.search_key(it.case.data.splits[0]): it for it in accounts}
        for trial in stored:
            if trial.fold >= 0 and not trial.error and (account := by_search.get(trial.search)):
                account.best = max(account.best, trial.score or 0.0)
                account.trials.seconds += trial.seconds
                account.trials.work += account.size

    def _left(self, account: _Account) -> Iterator[tuple[Stage, float]]:
        yield self._kind, account.queued * account.rate(final=self._is_final)
        yield "opening", account.planned.get("opening", 0) * account.rate(final=True)
        is_late = account.case.data.settings.permutations == "auto"
        if account.case.entrant.name in self._leaders and (is_late or self.stage != "opening"):
            work = account.planned.get("shuffles", 0) / len(self._leaders)
            yield "shuffles", work * account.rate(final=False)

    def _find_leaders(self) -> list[str]:
        """Return the models that may well become the reference, by their best scores so far."""
        scores: dict[str, float] = defaultdict(float)
        rerun = {it.case.entrant.name for it in self._accounts.values() if "shuffles" in it.planned}
        for (_, model), account in self._accounts.items():
            scores[model] += account.best
        return sorted(rerun, key=lambda model: (-scores[model], model))[:_LEADERS]

    def _seconds_by_stage(self) -> dict[Stage, float]:
        """Spread the work that is left over the workers, which cannot shorten a single fit."""
        total, longest = dict.fromkeys(STAGES, 0.0), dict.fromkeys(STAGES, 0.0)
        for account in self._accounts.values():
            one_fit = account.alone**2 * account.size * account.rate(final=False)
            for stage, seconds in self._left(account):
                total[stage] += seconds * (1 + _OWN_SHARE)
                longest[stage] = max(longest[stage], min(seconds, one_fit))
        left = {stage: max(total[stage] / self._workers.width, longest[stage]) for stage in STAGES}
        return left | {"opening": left["opening"] + _OWN_CELL_SECONDS * len(self._accounts)}

    def _judge(self) -> None:
        accounts, self._judged = list(self._accounts.values()), time.monotonic()
        if not accounts or any(it.queued and not it.rate(final=self._is_final) for it in accounts):
            return
        if not self._said and any(it.in_heat > 0 for it in accounts):
            return
        self._leaders = self._find_leaders()
        left = self._seconds_by_stage()
        if accounts[0].case.data.settings.permutations == "auto":
            left |= {"shuffles": 0.0, "opening": left["opening"] + left["shuffles"]}
        self._end = self._judged + sum(left[stage] for stage in self._stages)
        seconds, is_first = max(self._end - self._began, 1e-3), not self._said
        later = sum(left[stage] for stage in STAGES if stage not in self._stages)
        if is_first:
            is_tuning = self.stage == "tuning" and not self._is_final
            is_news = is_tuning or seconds >= _WORTH_SAYING_SECONDS
        else:
            is_off = not 1 / _REVISED_FROM < seconds / self._said < _REVISED_FROM
            is_news = is_off and self._end - self._judged > 6 * _WORTH_SAYING_SECONDS
        if is_first or is_news:
            self._said = seconds
        if is_news:
            say(expectation_text(self._expectation(seconds, later), revised=not is_first))

    def _expectation(self, seconds: float, later: float) -> Expectation:
        by_model: dict[str, float] = defaultdict(float)
        by_stage: dict[Stage, float] = defaultdict(float)
        for account in self._accounts.values():
            for stage, each in (*account.spent.items(), *self._left(account)):
                by_model[account.case.entrant.name] += each
                by_stage[stage] += each
        total, model = sum(by_model.values()) or 1.0, max(by_model, key=by_model.__getitem__)
        shares = {stage: by_stage[stage] / total for stage in STAGES}
        slowest = next(it.case for it in self._accounts.values() if it.case.entrant.name == model)
        share = by_model[model] / total
        cuts = self._cuts(slowest, share, shares) if self.stage == "tuning" else ()
        return Expectation(seconds, later, model, share, dict(cuts))

    def _cuts(
        self, slowest: Case, share: float, shares: Mapping[Stage, float]
    ) -> Iterator[tuple[str, float]]:
        """Yield each way to cut the time, with the share that it would save."""
        settings, searching = slowest.data.settings, shares["tuning"] + shares["shuffles"]
        if self._workers.width == 1 and (cores := cpu_count()) > 1:
            yield f"all {cores} cores (n_jobs=-1, or --jobs -1)", 1 - 1 / cores
        if slowest.strategy == "full" and _shared_fits(slowest) > 1:
            yield 'search = "race"', searching * (1 - _RACED)
        if settings.permutations != "auto" and settings.permutations > _USUAL_RERUNS:
            saved = 1 - _USUAL_RERUNS / settings.permutations
            yield 'permutations = "auto"', shares["shuffles"] * saved
        if slowest.most_candidates > 1:
            yield f"budget = {slowest.most_candidates // 2}", searching / 2
        if settings.seeds > _FEW_SEEDS and _is_random(slowest):
            yield f"seeds = {_FEW_SEEDS}", shares["opening"] * (1 - _FEW_SEEDS / settings.seeds)
        if slowest.entrant.baseline and share < 1:
            yield f'leaving out "{slowest.entrant.name}"', share


def _is_on_a_part(job: Job) -> bool:
    return job.later.rows > 1.2 * len(job.fold.train)


def _training_rows(case: Case) -> int:
    pairs = case.data.splits[0].pairs
    return sum(len(train) for train, _ in pairs) // len(pairs)


def _shared_fits(case: Case) -> int:
    assert case.model
    return len(shared_fits(case.model, list(case.candidates.values())))


def _alone(case: Case) -> float:
    """Guess a winner's own fit in trials: more than its share of a shared fit, less than all."""
    return math.sqrt(len(case.candidates) / _shared_fits(case)) if case.candidates else 1.0


def _is_random(case: Case) -> bool:
    assert case.model
    return uses_seed(
        case.model, next(iter(case.candidates.values()), {}), case.data.sealed.entry.rows
    )


def _final_work(case: Case) -> float:
    data = case.data
    blocks, seeds = data.sealed.design.blocks, data.settings.seeds if _is_random(case) else 1
    earlier = [block * data.sealed.entry.test_rows / blocks for block in range(blocks)]
    rows = (len(split.folds.train) + more for split in data.splits for more in earlier)
    return (1 if data.settings.select_seed else seeds) * sum(map(_size, rows))


def _rerun_work(case: Case) -> float:
    data, reruns = case.data, case.data.settings.permutations
    trials = (len(case.candidates) or case.most_candidates) * len(data.splits[0].pairs)
    share = _RACED if case.strategy == "race" and _shared_fits(case) > 1 else 1
    size = _size(_training_rows(case) * data.rerun_share)
    return (
        (_USUAL_RERUNS if reruns == "auto" else reruns)
        * (share * trials + _alone(case))
        * size
        * _ON_NOISE
    )
