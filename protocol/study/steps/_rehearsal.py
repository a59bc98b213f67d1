"""Before a look is recorded, let every model answer for development rows."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from protocol.errors import InputError, ProtocolError, SealedError, refuse
from protocol.sealing import Folder, Vault
from protocol.search import Workers
from protocol.study.plan._cases import Case
from protocol.study.record._rounds import Round
from protocol.study.steps._final_fits import predict_tables
from protocol.study.steps._thresholds import OutOfFold

# What the models answered when this process froze them, by folder and receipt.
_FROZEN_HERE: dict[tuple[Path, str], dict[tuple[str, str], str | None]] = {}


def rehearse(cases: Sequence[Case], vault: Vault) -> list[str]:
    """Refuse a slip before it costs the look. Return the failures of models' own code."""
    problems, failures = [], []
    for case in cases:
        try:
            if error := case.entrant.rehearse(case.data, vault):
                failures.append(
                    f'Model "{case.entrant.name}" fails on the development rows: {error}.'
                )
        except InputError as fault:
            problems.append(str(fault))
    problems += failures if len(failures) == len(cases) else []
    refuse(f"{problem} Nothing was opened." for problem in problems)
    return failures


def remember(folder: Folder, frozen: Round, cases: Sequence[Case], anew: bool) -> None:
    """Keep what the models answer as this process freezes them, or first finds them frozen."""
    if anew or (folder.path, frozen.freeze.receipt) not in _FROZEN_HERE:
        answers = {case.names: case.entrant.answers(case.data) for case in cases}
        _FROZEN_HERE[folder.path, frozen.freeze.receipt] = answers


def require_as_frozen(
    folder: Folder,
    vault: Vault,
    frozen: Round,
    cases: Mapping[tuple[str, str], Case],
    workers: Workers,
) -> None:
    """Refuse to open a round whose models have changed, or stopped working, since its freezing."""
    answers = _FROZEN_HERE.get((folder.path, frozen.freeze.receipt), {})
    for each in frozen.cells:
        case = cases[each.names]
        case.entrant.require_frozen(each, case.data)
        if answers.get(each.names) not in (None, case.entrant.answers(case.data)):
            raise SealedError(
                f'Model "{each.cell.model}" answers otherwise than when it was frozen, so it was '
                "fitted or changed since. Give the frozen fit, or go on as exploratory work with "
                'reopen("..."). Nothing was opened.'
            )
    rehearse(list(cases.values()), vault)
    if not answers and frozen.open is None:
        _fit_once(frozen, cases, workers)


def _fit_once(frozen: Round, cases: Mapping[tuple[str, str], Case], workers: Workers) -> None:
    """Fit each of the user's estimators on one fold: another process or machine has tuned them."""
    work = {}
    for each in sorted(frozen.cells, key=lambda it: -cases[it.names].data.sealed.entry.dev_rows):
        case = cases[each.names]
        if case.entrant.searched and not (case.entrant.baseline or each.cell.failed):
            work[each.cell.model] = OutOfFold(case, each.choice)

    def check(model: str, table: object, converged: bool) -> None:
        if isinstance(table, str):
            raise ProtocolError(
                f'Model "{model}" worked when it was frozen, and now fails on development rows: '
                f"{table}. Nothing was opened. Mend the cause, and run the same command again."
            )

    predict_tables({model: each.pieces()[:1] for model, each in work.items()}, workers, check)
