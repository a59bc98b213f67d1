"""The audit from start to end."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from protocol.audit._execution import Program
from protocol.audit.program._launch import Output, launch
from protocol.audit.program._source import check_program
from protocol.errors import refuse


def run(
    path: str | os.PathLike[str],
    args: Sequence[str] = (),
    *,
    groups: str | None = None,
    randomize_labels: int = 0,
    timeout: float | None = None,
) -> dict[str, Any]:
    """Run a script or notebook in a child process, and report its faults of protocol.

    The program really runs, with your rights, and writes to this process's output streams.

    Parameters
    ----------
    path
        A Python script, or a notebook that ends in ``.ipynb``.
    args
        The program's command-line arguments.
    groups
        The name of a column that says which rows belong to one entity.
    randomize_labels
        How often to rerun the program with its labels shuffled.
    timeout
        Seconds after which a run is stopped. The findings so far are still reported.

    Returns
    -------
    dict
        What ``protocol audit --format json`` prints: `findings`, `untraced`, `status` and more.

    Raises
    ------
    InputError
        If the file is missing, is not valid Python or is no notebook, or an option is unusable.
    """
    return audit(path, args, groups, randomize_labels, timeout, "untouched")


def audit(
    path: str | os.PathLike[str],
    args: Sequence[str],
    groups: str | None,
    randomize_labels: int,
    timeout: float | None,
    output: Output,
) -> dict[str, Any]:
    _check_options(args, randomize_labels, timeout)
    check_program(Path(path))
    program = Program(os.fspath(path), tuple(map(str, args)), timeout, groups)
    outcome = launch(program, output)

    # These load NumPy, and the child imports this package before the program has set NumPy up.
    from protocol.audit._randomize import randomize
    from protocol.audit.report._build import build_report
    from protocol.audit.rules import Trace

    trace = Trace(outcome.events, finished=outcome.failure is None)
    rerun = randomize_labels and not outcome.failure
    randomization = randomize(program, trace, randomize_labels) if rerun else None
    return build_report(program, trace, outcome.failure, randomization)


def _check_options(args: object, runs: object, timeout: object) -> None:
    problems = []
    if isinstance(args, str):
        problems.append(f"args is the text {args!r}. Give a list with one text for each argument.")
    if not isinstance(runs, int) or runs < 0:
        problems.append(f"randomize_labels is {runs!r}. Give a whole number of reruns, such as 10.")
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        problems.append(f"timeout is {timeout!r}. Give a number of seconds above 0.")
    refuse(problems)
