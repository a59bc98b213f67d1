"""Refit the frozen models of an opened study, and count the predictions that come out otherwise."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from protocol.core._classes import Classes
from protocol.core._metrics import Metric
from protocol.data.columns._table import listed
from protocol.errors import InputError
from protocol.report._progress import progress_bar
from protocol.sealing import Folder, Sealed, Vault, read_table
from protocol.sealing._events import Chosen
from protocol.search import Workers
from protocol.study.identity._versions import version_changes
from protocol.study.plan._cases import Case
from protocol.study.plan._entrants import Entrant
from protocol.study.plan._outer_splits import Data
from protocol.study.plan._settings import Settings
from protocol.study.record._rounds import Round, rounds_of
from protocol.study.record._verify import NOT_RUN, Findings, own_metrics, statistics
from protocol.study.steps._final_fits import predict_cells
from protocol.study.steps._stored_models import stored_metric, stored_models


class Supply(Protocol):
    """Where a round's models and own metrics come from."""

    def models(self, frozen: Round, findings: Findings) -> dict[str, Entrant]:
        """Return those that can be fitted again, and name the others in `findings`."""

    def metric(self, frozen: Round, metric: Metric) -> Metric:
        """Return the metric with its scorer, or raise an `InputError`."""


@dataclass(frozen=True)
class Stored:
    """The pickles in a study's own folder."""

    folder: Folder

    def models(self, frozen: Round, findings: Findings) -> dict[str, Entrant]:
        entrants, others, problems = stored_models(self.folder, frozen)
        findings.problems += problems
        findings.fitted_elsewhere(others)
        return entrants

    def metric(self, frozen: Round, metric: Metric) -> Metric:
        return stored_metric(self.folder, metric)


def opened_rounds(folder: Folder) -> list[Round]:
    if not (opened := [each for each in rounds_of(folder) if each.results]):
        raise InputError("The study is not opened, so there are no predictions to rerun.")
    return opened


def refit(
    folder: Folder,
    sealed: Mapping[str, Sealed],
    vault: Vault,
    supply: Supply,
    n_jobs: int | None,
    findings: Findings,
) -> int:
    """Fit each opened round's cells on the `sealed` data, and hold them against the folder's.

    Return the number of cells that could not be fitted.
    """
    opened, before = opened_rounds(folder), len(findings.problems)
    vault.unlock()
    cells: dict[str, tuple[str, Case, Chosen]] = {}  # by the file of their predictions
    ranked: set[str] = set()  # the files whose scores some metric reads
    findings.skipped = [line for line in findings.skipped if not line.startswith(NOT_RUN)]
    for each in opened:
        _rescore(folder, each, supply, findings)
        plan, entrants = each.frozen.plan, supply.models(each, findings)
        settings = Settings(**plan.settings).defining(each.options.metrics)
        data = {
            name: Data(it, Classes(it.entry.classes, plan.datasets[name].positive), settings)
            for name, it in sealed.items()
            if name in plan.datasets
        }
        needs = {each.options_of(it).needs for it in (None, *each.described)}
        for it in (
            it for it in each.cells if it.cell.model in entrants and it.cell.dataset in data
        ):
            case = Case(data[it.cell.dataset], entrants[it.cell.model])
            if not (it.scored and it.scored.holds):
                findings.skipped.append(f"{_where(it.cell)} is not rerun: it failed in the study.")
                continue
            cells.setdefault(it.scored.file, (it.scored.file, case, it.cell))
            ranked |= set() if needs == {"labels"} else {it.scored.file}
    findings.not_rerun = _left_out(opened, cells)
    counts: list[tuple[int, int]] = []

    def compare(file: str, table: pd.DataFrame | str, converged: bool) -> None:
        where = _where(cells[file][2])
        if isinstance(table, str):
            findings.problems.append(f"{where} could not be fitted again: {table}")
            return
        differs = _differing(read_table(folder.checked(file)), table, scores=file in ranked)
        counts.append((len(differs), differing := int(differs.sum())))
        if differing:
            findings.problems.append(
                f"{where}: {differing:,} of {len(differs):,} predictions differ."
            )

    known = len(findings.problems)
    with progress_bar("Refitting") as progress, Workers(n_jobs, progress=progress) as workers:
        predict_cells(cells.values(), (), vault, workers, compare)
    findings.problems[known:] = sorted(findings.problems[known:])
    total, differing = (sum(each[side] for each in counts) for side in (0, 1))
    outcome = f"Rerun: {differing:,} of {total:,} predictions differ."
    if total:
        (findings.problems if differing else findings.passed).append(outcome)
    elif not findings.problems:
        findings.skipped.append("No prediction was rerun.")
    steps = (step for each in opened for step in (each.freeze, each.results) if step)
    changes = dict.fromkeys(version_changes(step.versions) for step in steps)
    if findings.problems[before:] and (text := "; ".join(filter(None, changes))):
        findings.problems.append(f"The likely cause is that the study had other versions: {text}.")
    return len(cells) - len(counts)


def _left_out(opened: list[Round], rerun: Collection[str]) -> list[str]:
    """Name the models, with their datasets, whose stored predictions are not in these files."""
    datasets: dict[str, dict[str, None]] = {}
    for it in (it for each in opened for it in each.cells):
        if it.scored and it.scored.holds and it.scored.file not in rerun:
            datasets.setdefault(it.cell.model, {})[it.cell.dataset] = None
    return [f'"{model}" on {listed(list(names), 3)}' for model, names in datasets.items()]


def _where(cell: Chosen) -> str:
    return f'"{cell.model}" on "{cell.dataset}"'


def _rescore(folder: Folder, opened: Round, supply: Supply, findings: Findings) -> None:
    """Compute the round's tables again with the code of the user's own metrics."""
    metrics = []
    for each in own_metrics(opened):
        try:
            metrics.append(supply.metric(opened, each))
        except InputError as error:
            findings.skipped.append(str(error))
    if names := ", ".join(dict.fromkeys(each.name for each in metrics)):
        whose = "stored" if isinstance(supply, Stored) else "given"
        what = f"The {whose} code of {names} gives the statistics of round {opened.number}."
        findings.check(what, statistics(folder, opened, metrics))


def _differing(before: pd.DataFrame, now: pd.DataFrame, scores: bool) -> pd.Series:
    """Tell for each prediction that either table has whether the other has it otherwise."""
    seeds = pd.concat([before["seed"], now["seed"]]).drop_duplicates().to_frame()
    # A model that draws nothing at random is fitted once, and answers for every seed.
    before, now = (
        each.drop(columns="seed").merge(seeds, how="cross")
        if each["seed"].nunique() == 1 and len(seeds) > 1
        else each
        for each in (before, now)
    )
    keys = [key for key in ("seed", "fold", "row") if key in before and key in now]
    both = before.merge(now, on=keys, how="outer", suffixes=("", " now"))
    differs = both["y_pred"] != both["y_pred now"]
    for name in before.filter(regex="^(proba|score)_").columns if scores else ():
        differs |= ~np.isclose(both[name], both.get(f"{name} now", np.nan), rtol=1e-4, atol=1e-6)
    return differs
