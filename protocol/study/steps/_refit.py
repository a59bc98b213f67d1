"""Refit the frozen models of an opened study, and count the predictions that come out otherwise."""

import pandas as pd

from protocol.core._classes import Classes
from protocol.errors import InputError
from protocol.report._progress import progress_bar
from protocol.sealing import Folder, Sealed, Vault, read_table
from protocol.sealing._events import Chosen
from protocol.search import Workers
from protocol.study.identity._versions import version_changes
from protocol.study.plan._cases import Case
from protocol.study.plan._outer_splits import Data
from protocol.study.plan._settings import Settings
from protocol.study.record._rounds import Round, rounds_of
from protocol.study.record._verify import NOT_RUN, Findings, own_metrics, statistics
from protocol.study.steps._final_fits import predict_cells
from protocol.study.steps._stored_metrics import stored_metric
from protocol.study.steps._stored_models import stored_models


def refit(folder: Folder, vault: Vault, n_jobs: int | None, findings: Findings) -> None:
    """Add the outcome of each opened round to `findings`. This runs the study's stored code."""
    if not (opened := [each for each in rounds_of(folder) if each.results]):
        raise InputError("The study is not opened, so there are no predictions to rerun.")
    vault.unlock()
    cells: dict[str, tuple[str, Case, Chosen]] = {}  # by the file of their predictions
    findings.skipped = [line for line in findings.skipped if not line.startswith(NOT_RUN)]
    for each in opened:
        _rescore(folder, each, findings)
        plan, (entrants, others, problems) = each.frozen.plan, stored_models(folder, each)
        findings.problems += [problem for problem in problems if problem not in findings.problems]
        if others:
            names = ", ".join(others)
            findings.skipped.append(f"Not rerun, as they were fitted elsewhere: {names}.")
        data = {
            name: Data(
                it,
                Classes(it.entry.classes, plan.datasets[name].positive),
                Settings(**plan.settings).defining(each.options.metrics),
            )
            for name, it in Sealed.all_in(folder).items()
            if name in plan.datasets
        }
        for it in each.cells:
            if it.cell.model in entrants and it.scored and it.scored.holds:
                case = Case(data[it.cell.dataset], entrants[it.cell.model])
                cells.setdefault(it.scored.file, (it.scored.file, case, it.cell))
    counts: list[tuple[int, int]] = []

    def compare(file: str, table: pd.DataFrame | str, converged: bool) -> None:
        before, cell = read_table(folder.checked(file)), cells[file][2]
        where = f'"{cell.model}" on "{cell.dataset}"'
        if isinstance(table, str):
            findings.problems.append(f"{where} could not be fitted again: {table}")
            return
        counts.append((len(before), differing := _differing(before, table)))
        if differing:
            findings.problems.append(
                f"{where}: {differing:,} of {len(before):,} predictions differ."
            )

    known = len(findings.problems)
    with progress_bar("Refitting") as progress, Workers(n_jobs, progress=progress) as workers:
        predict_cells(cells.values(), (), vault, workers, compare)
    findings.problems[known:] = sorted(findings.problems[known:])
    total, differing = (sum(each[side] for each in counts) for side in (0, 1))
    outcome = f"Rerun: {differing:,} of {total:,} predictions differ."
    if total or not findings.problems:
        (findings.problems if differing else findings.passed).append(outcome)
    steps = (step for each in opened for step in (each.freeze, each.results) if step)
    changes = dict.fromkeys(version_changes(step.versions) for step in steps)
    if findings.problems and (text := "; ".join(filter(None, changes))):
        findings.problems.append(f"The likely cause is that the study had other versions: {text}.")


def _rescore(folder: Folder, opened: Round, findings: Findings) -> None:
    """Compute the round's tables again with the stored code of the user's own metrics."""
    metrics = []
    for each in own_metrics(opened):
        try:
            metrics.append(stored_metric(folder, each))
        except InputError as error:
            findings.skipped.append(str(error))
    if names := ", ".join(dict.fromkeys(each.name for each in metrics)):
        what = f"The stored code of {names} gives the statistics of round {opened.number}."
        findings.check(what, statistics(folder, opened, metrics))


def _differing(before: pd.DataFrame, now: pd.DataFrame) -> int:
    seeds = before["seed"].where(before["seed"].isin(now["seed"]), now["seed"].iloc[0])
    keys = before.assign(seed=seeds).filter(["seed", "fold", "row"])
    aligned = keys.merge(now, how="left")["y_pred"].to_numpy()
    return int((aligned != before["y_pred"].to_numpy()).sum())
