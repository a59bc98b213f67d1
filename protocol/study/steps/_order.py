"""The order of a study's steps: seal, tune, freeze, open. Each runs any that is missing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import pandas as pd

from protocol.core._notes import Note
from protocol.errors import InputError, refuse
from protocol.report._progress import progress_bar, say
from protocol.report._validation import Validation
from protocol.sealing import Folder, Vault
from protocol.sealing._events import Choice, Digests, PlanRecord, Tuned
from protocol.search import Standby, Workers
from protocol.study._limits import FITS
from protocol.study._results import Results
from protocol.study.plan._cases import Case, cross
from protocol.study.plan._datasets import Planned
from protocol.study.plan._design import small_holdouts
from protocol.study.plan._entrants import Entrant
from protocol.study.plan._file import Plan
from protocol.study.plan._settings import Settings
from protocol.study.record._metrics import metric_records
from protocol.study.record._rounds import (
    Round,
    current_round,
    frozen_choices,
    round_number,
    rounds_of,
)
from protocol.study.record._trials import trials_so_far
from protocol.study.steps._clock import Clock, Stage
from protocol.study.steps._freezing import TunedPlan, freeze_round
from protocol.study.steps._kept_labels import KeptLabels
from protocol.study.steps._opening import describe_round, failed_for_now, open_round
from protocol.study.steps._rehearsal import rehearse, remember, require_as_frozen
from protocol.study.steps._repeats import with_fits_checked
from protocol.study.steps._replay import differences, frozen_round, refusal
from protocol.study.steps._shuffles import rerun_cases, rerun_notes, search_reruns
from protocol.study.steps._thresholds import with_answers_checked, with_thresholds
from protocol.study.steps._tuning import tune_cases
from protocol.study.steps._validation import TunedState, validation


@dataclass
class Steps:
    """A plan at work in a folder. `reached` is the round that the caller has come to.

    `in_use` names the settings that apply, if not all do. A `standby` keeps the workers from one
    step to the next, until the opening.
    """

    folder: Folder
    vault: Vault
    settings: Settings
    datasets: list[Planned]
    entrants: dict[str, Entrant] = field(default_factory=dict)
    reached: int = 1
    in_use: list[str] | None = None
    n_jobs: int | None = None
    scheduler: str | None = None
    isolate: bool = False
    standby: Standby | None = None

    def __post_init__(self) -> None:
        for dataset in self.datasets if self.vault.protected else ():
            dataset.design.require("a passphrase")
        self._refresh()

    @classmethod
    def of(cls, plan: Plan, out: Path, passphrase: str | None = None) -> Self:
        """Check all of a plan, and only then hand it to a folder."""
        parts = plan.checked(folder := Folder(out))
        # A command has no place in a script, so it is at the end.
        return cls(folder, Vault(folder, passphrase), *parts, reached=round_number(folder))

    def seal(self, *, required: bool = False) -> None:
        """Seal the new datasets. In a frozen round they wait for `reopen`, or are refused."""
        if all(dataset.data for dataset in self.datasets):
            return
        # A split, which has settings `in_use`, has no other design to choose.
        new = ((it.design, *it.unsealed) for it in self.datasets if it.unsealed and not self.in_use)
        if self.settings.design == "holdout" and (warning := small_holdouts(new)):
            say(warning)
        with self.folder.writing():
            if current_round(self.folder) is None:
                for dataset in self.datasets:
                    dataset.seal(self.folder, self.vault, self.settings)
            elif required:
                raise refusal(self.folder, self._record())

    def tune(self) -> Validation:
        """Return each model's best mean score on the validation folds."""
        self.seal()
        withheld = all(each.design.withholds for each in self.datasets)
        if current_round(self.folder) is None and not withheld:
            say(
                "Warning: in this design the validation folds hold test rows. If you edit or drop "
                "a model or a comparison after seeing these scores, the study is exploratory."
            )
        choices, reveal = list(self.choices(retry=True).values()), self.folder.reveal()
        for choice in choices:
            if choice.error:
                say(f'Model "{choice.model}" failed on "{choice.dataset}": {reveal(choice.error)}')
        return validation(self.folder, TunedState(self._record(), choices))

    def trials(self) -> pd.DataFrame:
        """Return every trial so far. Those of the plan's models as they are now are `current`."""
        self._refresh()
        known = self._recorded() | frozen_choices(self.folder)
        current: dict[str, str] = {}
        for case in (case for case in self.cases()[0] if case.entrant.searched):
            choice, searches = known.get(case.key), map(case.search_key, case.data.splits)
            tuned = choice and (choice.constants == case.constants or current_round(self.folder))
            keys = choice.searches if choice and tuned else searches
            current |= dict.fromkeys(keys, case.entrant.name)
        return trials_so_far(self.folder, current)

    def choices(self, *, retry: bool = False) -> dict[Case, Choice]:
        """Return each case's choice. A frozen study only replays what it tuned before."""
        self._refresh()
        with self._writing() as workers:
            if current_round(self.folder) is None:
                return dict(self._tuned(workers, retry, "tuning").choices)
            cases, known = self.cases()[0], self._recorded() | frozen_choices(self.folder)
            if all(each.data for each in self.datasets) and all(c.key in known for c in cases):
                return {case: known[case.key] for case in cases}
            frozen = frozen_round(self.folder, self._record(), self.reached, to_open=False)
            assert frozen  # or it has refused the plan
            return {self._frozen_cases(frozen)[each.names]: each.choice for each in frozen.cells}

    def freeze(self) -> str:
        """Return the receipt of the plan's round."""
        self._refresh()
        with self._writing() as workers:
            found = frozen_round(self.folder, self._record(), self.reached, to_open=False)
            frozen = found or self._freeze(workers, False, "shuffles")
            if not frozen.results:
                remember(self.folder, frozen, self.cases()[0], anew=found is None)
            return frozen.freeze.receipt

    def unseal(self, *, retry: bool = False) -> Results:
        """Open the plan's round. With `retry`, tuning first tries failed fits again."""
        self._refresh()
        found = frozen_round(self.folder, self._record(), self.reached, to_open=True)
        if found and found.results:
            return self._replay(found)
        self.vault.unlock()
        with self._writing(to_open=True) as workers:
            found = frozen_round(self.folder, self._record(), self.reached, to_open=True)
            frozen = found or self._freeze(workers, retry, "opening")
            if frozen.results is None:
                cases = self._frozen_cases(frozen)
                if found:
                    require_as_frozen(self.folder, self.vault, frozen, cases, workers)
                    workers.watchers = [Clock(self.folder, [*cases.values()], workers, "opening")]
                with _showing(workers, "Opening", "opening"):
                    notes, metrics = self._drift(frozen), self.settings.metrics
                    open_round(self.folder, self.vault, frozen, cases, workers, notes, metrics)
            return Results._from_round(self.folder, rounds_of(self.folder)[frozen.number - 1])

    def _replay(self, opened: Round) -> Results:
        """Return stored results, which needs no lock and no key unless they are added to."""
        folder, notes, metrics = self.folder, self._drift(opened), self.settings.metrics
        date = (opened.open or opened.freeze).time[:10]
        say(f"This plan was opened on {date}. This is a replay of its stored results.")
        failing = (
            failed_for_now(folder, opened.scored) if opened.number == round_number(folder) else ()
        )
        # A model that has changed may have been fitted to the test rows, which are open by now.
        again = {c.names for c in opened.cells if c.cell.id in failing}
        cases = {
            k: c
            for k, c in self._frozen_cases(opened).items()
            if k in again and k[1] not in {n.model for n in notes}
        }
        if cases and not self.vault.locked:
            with self._writing() as workers, _showing(workers, "Trying again"):
                if folder.ledger.refusal is None:
                    say("Fits that failed for a passing cause are tried again.")
                    opened = rounds_of(folder)[opened.number - 1]
                    open_round(folder, self.vault, opened, cases, workers, notes, metrics)
            opened = rounds_of(folder)[opened.number - 1]
        if metrics not in [opened.options_of(it).metrics for it in (None, *opened.described)]:
            with folder.writing():
                describe_round(folder, opened, metrics)
            opened = rounds_of(folder)[opened.number - 1]
        described = (it for it in opened.described if opened.options_of(it).metrics == metrics)
        asked = replace(opened, described=tuple(described))
        return Results._from_round(folder, asked, notes, self.reached)

    def cases(self) -> tuple[list[Case], list[Note]]:
        return cross((d.data for d in self.datasets if d.data), list(self.entrants.values()))

    def _refresh(self) -> None:
        """See the folder, and the models, as they are now."""
        self.folder.ledger.refresh()
        for dataset in self.datasets:
            dataset.match(self.folder, self.vault, self.settings)
        self.folder.ledger.identities, self.folder.ledger.versions = {}, {}
        targets = [dataset.target for dataset in self.datasets]
        self.settings, problems = self.settings.tried(targets, self.folder)
        refuse(problems)
        for dataset in self.datasets:
            dataset.score_by(self.settings.metrics)
        self.entrants = {k: replace(it, folder=self.folder) for k, it in self.entrants.items()}

    @contextmanager
    def _writing(self, *, to_open: bool = False) -> Iterator[Workers]:
        """Be the folder's writer, with one pool of workers for all the steps of one call."""
        refuse(self.settings.pair_problems(list(self.entrants)))
        timeout = self.settings.timeout
        workers = Workers(self.n_jobs, timeout, scheduler=self.scheduler, isolate=self.isolate)
        with workers, self.folder.writing():
            searched = any(each.searched for each in self.entrants.values())
            if started := searched and (to_open or current_round(self.folder) is None):
                workers.start(self.standby, self.standby and self._code())  # beside the sealing
            self.seal()
            yield workers
            if started and self.standby and not to_open:
                workers.rest(self.standby)

    def _code(self) -> set[tuple[str, str]]:
        """Return what changes with any edit of the code that workers run."""
        known = (each.identity for each in self.entrants.values() if each.searched)
        return {(each.record["source"], each.loaded) for each in known if each}

    def _record(self) -> PlanRecord:
        """Return what a round is known by, without `timeout`, which only limits the waiting."""
        refuse(self.settings.pair_problems(list(self.entrants)))
        metrics = metric_records(self.settings.metrics)
        record = PlanRecord(
            settings=self.settings.record | {"reference": self._reference},
            datasets={dataset.name: dataset.record(self.settings) for dataset in self.datasets},
            models={name: entrant.record for name, entrant in self.entrants.items()},
        )
        return record.with_(metrics=metrics) if metrics else record

    @property
    def _reference(self) -> str | None:
        """The reference, or None while it waits for the baselines' validation scores."""
        own = (name for name, entrant in self.entrants.items() if not entrant.baseline)
        return self.settings.reference or next(own, None)

    def _frozen_cases(self, frozen: Round) -> dict[tuple[str, str], Case]:
        """Return the plan's cases, without any metric that was added after the opening."""
        datasets = [each.data for each in self.datasets if each.data]
        if frozen.results and set(frozen.options.metric) < set(self.settings.metric):
            metric = {"metric": frozen.options.metric}
            datasets = [
                replace(it, settings=it.settings.model_copy(update=metric)) for it in datasets
            ]
        cases = (Case(data, entrant) for data in datasets for entrant in self.entrants.values())
        names = {each.names for each in frozen.cells}
        return {case.names: case for case in cases if case.names in names}

    def _freeze(self, workers: Workers, retry: bool, until: Stage) -> Round:
        tuned = self._tuned(workers, retry, until)
        with _showing(workers, "Forecasting power"):
            forecast = freeze_round(self.folder, self.vault, tuned, workers, self.in_use)
        if forecast and until != "opening":  # else it comes too late to act on
            say(forecast)
        return rounds_of(self.folder)[-1]

    def _tuned(self, workers: Workers, retry: bool, until: Stage) -> TunedPlan:
        """Tune what no earlier round has frozen, and put it on record.

        `until` is how far the caller goes. Shuffled labels wait for a freeze, as edits undo them.
        """
        folder, (cases, notes) = self.folder, self.cases()
        if not cases:
            raise InputError("\n".join(["No model is left to run.", *map(str, notes)]))
        for message in (
            *rehearse(cases, self.vault),
            *(f"{note.model} on {note.dataset}: {note}" for note in notes),
        ):
            say(message)
        kept = frozen_choices(folder)
        new = [c for c in cases if c.key not in kept or kept[c.key].constants != c.constants]
        expected = rerun_cases(cases, self._reference or cases[-1].entrant.name)
        _limit_fits(cases, expected)
        to_freeze, labels = until != "tuning", KeptLabels(new)
        per_rerun = sum(case.expected_trials for case in expected if to_freeze)
        clock = Clock(folder, cases, workers, until)
        by_score = not self._reference and any(c.data.sealed.design.withholds for c in cases)
        possible = list(self.entrants) if by_score else [self._reference or cases[0].entrant.name]
        clock.plan(new, {case for name in possible for case in rerun_cases(cases, name)} & {*new})
        workers.watchers, workers.samples_first = [clock, labels], True
        with _showing(workers, "Tuning"):
            now = 0 if self.settings.permutations == "auto" else self.settings.permutations
            to_come = per_rerun * now
            found = tune_cases(folder, new, workers, retry, to_come)
            workers.watchers.remove(labels)
            stored = labels.store(folder, found)
            found, checked = with_answers_checked(folder, found, workers)
            found, repeated = with_fits_checked(folder, found, workers)
            checked |= repeated
            found, files = with_thresholds(folder, found, workers)
        for case in (case for case in new if case.key in kept):  # it reads other values now
            found[case] = found[case].with_(variant=round_number(folder))
        choices = {case: found.get(case) or kept[case.key] for case in cases}
        reference = self._reference or self._best(choices)
        with _showing(workers, "Shuffled labels", "shuffles"):
            usable = [case for case in rerun_cases(cases, reference) if not choices[case].error]
            reruns = search_reruns(folder, usable if to_freeze else [], workers, retry)
        self._put_on_record(found, cases, stored | checked | files)
        notes += rerun_notes(cases, reruns, reference)
        entrants = list(self.entrants.values())
        return TunedPlan(self._record(), entrants, choices, reference, reruns, notes)

    def _put_on_record(self, found: dict[Case, Choice], cases: list[Case], files: Digests) -> None:
        ledger, recorded = self.folder.ledger, self._recorded()
        mark, plan, keys = ledger.trials_mark(), self._record(), [case.key for case in cases]
        changed = {c.key: choice for c, choice in found.items() if recorded.get(c.key) != choice}
        last = next(reversed(ledger.find(Tuned)), None)
        edited = last and (last.cases != keys or not last.plan or any(differences(last.plan, plan)))
        if changed or edited or mark.through > mark.after:
            ledger.append(
                Tuned(choices=changed, plan=plan, cases=keys, trials=mark, private_files=files)
            )

    def _best(self, choices: dict[Case, Choice]) -> str:
        """Return the model with the best mean validation score, of those that ran on most data."""
        scores: dict[str, list[float]] = {choice.model: [] for choice in choices.values()}
        for case, choice in choices.items():
            # Validation folds that hold test rows must not choose the reference.
            if case.data.sealed.design.withholds and not choice.error:
                found = [] if choice.validation is None else [choice.validation]
                scores[choice.model] += [self.settings.tested.sign * each for each in found]
        return max(scores, key=lambda name: (len(scores[name]), sum(scores[name])))

    def _recorded(self) -> dict[str, Choice]:
        entries = self.folder.ledger.find(Tuned)
        return {key: choice for entry in entries for key, choice in entry.choices.items()}

    def _drift(self, frozen: Round) -> list[Note]:
        cases = self._frozen_cases(frozen)
        pairs = ((each, cases[each.names]) for each in frozen.cells)
        return [note for each, case in pairs for note in case.entrant.drift(each, case.data)]


@contextmanager
def _showing(workers: Workers, title: str, stage: Stage | None = None) -> Iterator[None]:
    """Draw a bar, with the time left if a clock is watching; it may be told of a new `stage`."""
    clock = next((each for each in workers.watchers if isinstance(each, Clock)), None)
    if clock and stage:
        clock.stage = stage
    with progress_bar(title, clock.seconds_left if clock else None) as workers.progress:
        yield


def _limit_fits(cases: list[Case], shuffled: list[Case]) -> None:
    total = 0
    for case in (case for case in cases if case.entrant.searched and case.model):
        settings, splits = case.data.settings, len(case.data.sealed.folds)
        search = settings.folds * case.most_candidates
        total += (search + settings.seeds) * splits + search * settings.most_reruns * (
            case in shuffled
        )
    FITS.check(
        total, f"The study, with {total:,} fits by its budget, folds, seeds and permutations,"
    )
