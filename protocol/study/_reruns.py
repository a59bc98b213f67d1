"""Rerun the reference model's whole search on shuffled labels, to see if the procedure is fair."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from protocol.core._notes import Note
from protocol.sealing import Folder, digest
from protocol.search import Workers
from protocol.study._cases import Case, Data
from protocol.study._choices import Choice
from protocol.study._jobs import RERUN_ROWS, Job, metric_sign, rerun_datasets, shuffled_grounds
from protocol.study._settings import Settings
from protocol.study._tuning import search_jobs


def best_baseline(cases: Sequence[Case], choices: Mapping[str, Choice], settings: Settings) -> str:
    """Return the model with the best mean validation score, among those that ran on most data."""
    if settings.design == "nested-cv":  # its inner folds hold outer test rows
        return cases[0].name
    scores: dict[str, list[float]] = {case.name: [] for case in cases}
    for case in cases:
        choice = choices[case.key]
        if not choice["error"] and choice["validation"] is not None:
            scores[case.name].append(metric_sign(settings.metric[0]) * choice["validation"])
    return max(scores, key=lambda name: (len(scores[name]), sum(scores[name])))


def rerun_cases(cases: Sequence[Case], datasets: list[Data], reference: str) -> list[Case]:
    chosen = rerun_datasets(datasets, cases[0].settings)
    return [case for case in cases if case.name == reference and case.model and case.data in chosen]


def count_rerun_fits(cases: Sequence[Case]) -> int:
    return sum(
        len(case.candidates) * case.settings.folds * case.settings.permutations for case in cases
    )


def search_reruns(
    folder: Folder, cases: Sequence[Case], workers: Workers, *, retry: bool
) -> dict[str, dict[str, Any]]:
    """Return, by the key of each case, what its search chose on each shuffle of the labels."""
    jobs = [Job(c, ground) for c in cases for ground in shuffled_grounds(c.data, c.settings)]
    found: dict[str, dict[str, Any]] = {}
    for outcome in search_jobs(folder, jobs, workers, retry=retry):
        case = outcome.job.case
        if outcome.params and outcome.validation is not None and np.isfinite(outcome.validation):
            rerun = found.setdefault(case.key, {"key": rerun_key(case), "runs": []})
            rerun["runs"].append(
                {
                    "shuffle": outcome.job.ground.shuffle,
                    "params": json.loads(outcome.params),
                    "seed": outcome.seeds[0],
                    "validation": metric_sign(case.settings.metric[0]) * outcome.validation,
                }
            )
    return found


def rerun_key(case: Case) -> str:
    return digest([case.key, case.settings.permutations, case.settings.permute_all])


def rerun_notes(
    cases: Sequence[Case],
    found: Mapping[str, Any],
    reference: str,
    datasets: int,
    settings: Settings,
) -> Iterator[Note]:
    """Say on how little data the check was made, and where it could not be."""
    if not settings.permutations:
        return
    done = [case for case in cases if case.key in found]
    if not done:
        message = (
            "The reference model could not be rerun on shuffled labels, so that check is missing."
        )
        yield Note("reruns-missing", message, model=reference)
        return
    limits = []
    if len(done) < datasets:
        limits.append(f"on {', '.join(case.dataset for case in done)} only")
    if not settings.permute_all and any(c.data.sealed.entry["rows"] > RERUN_ROWS for c in done):
        limits.append(f"on at most {RERUN_ROWS:,} rows of a dataset")
    way = " Set permute_all = true for all the data." if limits and not settings.permute_all else ""
    if settings.design == "nested-cv":
        limits.append("on the first outer fold")
    if settings.threshold:
        limits.append("at the model's default threshold")
    if limits:
        message = f"The search was rerun on shuffled labels {' and '.join(limits)}.{way}"
        yield Note("reruns-limited", message, model=reference)
