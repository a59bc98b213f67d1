"""The order of a study's steps: seal, tune, freeze, open. Each runs any that is missing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from protocol.core._notes import Note
from protocol.errors import InputError, refuse
from protocol.sealing import Folder, Vault
from protocol.search import Workers
from protocol.study import _reruns
from protocol.study._cases import Case, Entrant, Lineup
from protocol.study._choices import CONSTANTS_CHANGED, Choice, validation_table
from protocol.study._export import exported_rows
from protocol.study._final_fits import predict_cells
from protocol.study._forecast import forecast_power
from protocol.study._freezing import (
    cell_id,
    family,
    family_size,
    freeze_round,
    pair_problems,
    plan_record,
)
from protocol.study._opening import open_round
from protocol.study._predictions import needed
from protocol.study._progress import progress_bar, say
from protocol.study._results import Results
from protocol.study._rounds import (
    PlanRecord,
    Round,
    Shown,
    frozen_choices,
    frozen_round,
    refusal,
    rounds_of,
)
from protocol.study._settings import Settings
from protocol.study._sources import Planned, match_sealed, seal_new
from protocol.study._status import power_notes, power_text
from protocol.study._stored_models import store_models
from protocol.study._tables import frame_json
from protocol.study._tuning import tune_cases


@dataclass(frozen=True)
class Tuned:
    """The plan's cases, with a choice for each by its key, and the reference model's reruns."""

    cases: list[Case]
    choices: dict[str, Choice]
    reference: str
    reruns: dict[str, dict[str, Any]]
    notes: list[Note]


@dataclass
class Steps:
    """A plan at work in a folder. `reached` is the round that the caller has come to."""

    folder: Folder
    vault: Vault
    settings: Settings
    datasets: list[Planned]
    entrants: dict[str, Entrant] = field(default_factory=dict)
    reached: int = 1
    n_jobs: int | None = None
    scheduler: str | None = None
    isolate: bool = False
    _pool: Workers | None = None

    def __post_init__(self) -> None:
        if self.settings.design == "nested-cv" and self.vault.protected:
            raise InputError(
                'The design "nested-cv" trains on every row, so a passphrase could hide none. '
                'Leave the passphrase out, or use "holdout".'
            )
        match_sealed(self.datasets, self.settings, self.folder, self.vault)

    def seal(self, *, required: bool = False) -> None:
        """Seal the new datasets. In a frozen round they wait for `reopen`, or are refused."""
        if all(dataset.sealed for dataset in self.datasets):
            return
        with self.folder.writing():
            if rounds_of(self.folder)[-1].freeze is None:
                seal_new(self.datasets, self.settings, self.folder, self.vault)
            elif required:
                raise refusal(self.folder, self.plan(Lineup(self.entrants)))

    def tune(self) -> pd.DataFrame:
        choices, reveal = [choice for _, choice in self.choices(retry=True)], self.folder.reveal()
        for each in (choice for choice in choices if choice["error"]):
            say(f'Model "{each["model"]}" failed on "{each["dataset"]}": {reveal(each["error"])}')
        return validation_table(choices)

    def choices(self, *, retry: bool = False) -> list[tuple[Case, Choice]]:
        """Return each case with its choice. A frozen study only replays what it tuned before."""
        with self._step() as (lineup, plan):
            if rounds_of(self.folder)[-1].freeze is None:
                tuned = self.tuned(lineup, retry=retry)
                return [(case, tuned.choices[case.key]) for case in tuned.cases]
            cases, known = self.cases(lineup)[0], self._recorded() | frozen_choices(self.folder)
            if all(each.sealed for each in self.datasets) and all(c.key in known for c in cases):
                return [(case, known[case.key]) for case in cases]
            raise refusal(self.folder, plan)

    def freeze(self, *, retry: bool = False, to_open: bool = False) -> Round:
        with self._step() as (lineup, plan):
            found = frozen_round(self.folder, plan, self.reached, to_open=to_open)
            return found or self._freeze(lineup, plan, self.tuned(lineup, retry=retry))

    def unseal(self, *, retry: bool = False) -> Results:
        """Open the plan's round. With `retry`, tuning first tries failed fits again."""
        if replayed := self._replay():
            return replayed
        self.vault.unlock()
        with self._step() as (lineup, _):
            frozen = self.freeze(retry=retry, to_open=True)
            assert frozen.freeze is not None
            if frozen.results is None:
                cases = {(case.dataset, case.name): case for case in self.cases(lineup)[0]}
                self._check_submissions(list(cases.values()))
                cells = [(cases[c["dataset"], c["model"]], c) for c in frozen.frozen["cells"]]
                with self.workers("Opening") as workers:
                    predict = partial(
                        predict_cells, cells, frozen.freeze["reruns"], self.vault, workers
                    )
                    notes = _constant_notes(frozen, lineup)
                    frozen = open_round(self.folder, self.vault, frozen, predict, notes)
            return Results._from_round(self.folder, frozen)

    def cases(self, lineup: Lineup) -> tuple[list[Case], list[Note]]:
        datasets = [each.data for each in self.datasets if each.sealed]
        return lineup.cases(datasets, self.settings)

    def tuned(self, lineup: Lineup, *, retry: bool) -> Tuned:
        """Tune what no earlier round has frozen, and put it on record."""
        cases, notes = self.cases(lineup)
        if not cases:
            raise InputError("\n".join(["No model is left to run.", *map(str, notes)]))
        self._check_submissions(cases)
        datasets = list(dict.fromkeys(case.data for case in cases))
        kept = frozen_choices(self.folder)
        new = [c for c in cases if kept.get(c.key, {}).get("constants", "") != c.constants]
        for note in notes:
            say(f"{note.dataset}: {note}")
        reference = self._reference()
        expected = _reruns.rerun_cases(cases, datasets, reference or cases[-1].name)
        to_come = _reruns.count_rerun_fits([case for case in expected if case in new])
        with self.workers("Tuning") as workers:
            found, files = tune_cases(self.folder, new, workers, retry=retry, to_come=to_come)
        for key in found.keys() & kept.keys():  # it reads other values than the frozen model did
            found[key]["variant"] = len(rounds_of(self.folder))
        known = kept | found
        choices = {case.key: known[case.key] for case in cases}
        reference = reference or _reruns.best_baseline(cases, choices, self.settings)
        rerun = _reruns.rerun_cases(cases, datasets, reference)
        rerun = [case for case in rerun if not choices[case.key]["error"]]
        with self.workers("Shuffled labels") as workers:
            reruns = _reruns.search_reruns(self.folder, rerun, workers, retry=retry)
        notes += _reruns.rerun_notes(rerun, reruns, reference, len(datasets), self.settings)
        mark, recorded = self.folder.ledger.trials_mark(), self._recorded()
        changed = {key: choice for key, choice in found.items() if recorded.get(key) != choice}
        if changed or mark["through"] > mark["after"]:
            self.folder.ledger.append("tuned", choices=changed, trials=mark, private_files=files)
        return Tuned(cases, choices, reference, reruns, notes)

    def plan(self, lineup: Lineup) -> PlanRecord:
        refuse(pair_problems(list(self.entrants), self.settings))
        datasets = {dataset.name: dataset.record for dataset in self.datasets}
        models = {name: lineup.record(name) for name in self.entrants}
        return plan_record(self.settings, datasets, models, self._reference())

    @contextmanager
    def workers(self, title: str) -> Iterator[Workers]:
        with self._pooled() as pool, progress_bar(title) as progress:
            pool.progress = progress
            yield pool

    @contextmanager
    def _pooled(self) -> Iterator[Workers]:
        """Keep one pool of workers for all the steps of one call."""
        if self._pool:
            yield self._pool
            return
        timeout = self.settings.timeout
        try:
            with Workers(
                self.n_jobs, timeout, scheduler=self.scheduler, isolate=self.isolate
            ) as pool:
                self._pool = pool
                yield pool
        finally:
            self._pool = None

    @contextmanager
    def _step(self) -> Iterator[tuple[Lineup, PlanRecord]]:
        refuse(pair_problems(list(self.entrants), self.settings))
        with self._pooled(), self.folder.writing():
            match_sealed(self.datasets, self.settings, self.folder, self.vault)
            self.seal()
            lineup = Lineup(dict(self.entrants))
            yield lineup, self.plan(lineup)

    def _reference(self) -> str | None:
        """Return the reference, or None while it waits for the baselines' validation scores."""
        own = (name for name, entrant in self.entrants.items() if not isinstance(entrant, str))
        return self.settings.reference or next(own, None)

    def _replay(self) -> Results | None:
        """Return the stored results of this plan, for which no lock and no key is needed."""
        self.folder.ledger.refresh()
        match_sealed(self.datasets, self.settings, self.folder, self.vault)
        lineup = Lineup(dict(self.entrants))
        found = frozen_round(self.folder, self.plan(lineup), self.reached, to_open=True)
        if not (found and found.results):
            return None
        say(f"This plan was opened on {found.results['time'][:10]}. These are its stored results.")
        return Results._from_round(self.folder, found, _constant_notes(found, lineup), self.reached)

    def _recorded(self) -> dict[str, Choice]:
        entries = self.folder.ledger.find("tuned")
        return {key: choice for entry in entries for key, choice in entry["choices"].items()}

    def _check_submissions(self, cases: list[Case]) -> None:
        problems = []
        for case in cases:
            if case.submission is None:
                continue
            if len(self.datasets) > 1 and "dataset" not in case.submission.table:
                problems.append(
                    f'Model "{case.name}": the study has several datasets, so '
                    f"{case.submission.path.name} needs a `dataset` column."
                )
                continue
            try:
                rows = exported_rows(self.folder, self.vault, case.data.sealed)
                case.submission.answer(case.data.sealed, rows, needed(self.settings.metric))
            except InputError as error:
                problems.append(str(error))
        refuse(problems)

    def _freeze(self, lineup: Lineup, plan: PlanRecord, tuned: Tuned) -> Round:
        choices = [tuned.choices[case.key] for case in tuned.cases]
        ids = {case.key: cell_id(plan, tuned.choices[case.key]) for case in tuned.cases}
        members = family(plan, choices, list(self.entrants), tuned.reference)
        opened = {m["id"] for r in rounds_of(self.folder) if r.results for m in r.frozen["family"]}
        cells = {ids[case.key]: (case, tuned.choices[case.key]) for case in tuned.cases}
        new = [member for member in members if member["id"] not in opened]
        size = family_size(self.folder, members)
        with self.workers("Forecasting power") as workers:
            power, files = forecast_power(self.folder, cells, new, size, workers)
        frozen = freeze_round(
            self.folder,
            plan,
            choices,
            [lineup.described(name, tuned.cases) for name in self.entrants],
            tuned.reference,
            [*tuned.notes, *power_notes(power, self.settings.metric[0])],
            reruns={ids[key]: runs for key, runs in tuned.reruns.items()},
            forecast=None if power is None else frame_json(power),
            private_files=files | store_models(self.folder, lineup),
        )
        say(f"Frozen, with a family of {size}.")
        if power is not None:
            say(power_text(power, self.settings.metric[0]))
        return frozen


def _constant_notes(frozen: Round, lineup: Lineup) -> Iterator[Note]:
    for cell in frozen.frozen["cells"]:
        now = lineup.constants(cell["model"])
        if now and now != Shown(frozen, cell).details["constants"]:
            yield Note("constants-changed", CONSTANTS_CHANGED, model=cell["model"])
