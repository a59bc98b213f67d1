"""The audit from start to end."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from protocol.audit._execution import Program
from protocol.audit.program._launch import Output, launch
from protocol.audit.program._source import check_runnable, check_syntax
from protocol.core._programs import programs_in
from protocol.errors import InputError, refuse

PathName = str | os.PathLike[str]


def run(
    path: PathName | Sequence[PathName],
    args: Sequence[str] = (),
    *,
    groups: str | None = None,
    randomize_labels: int = 0,
    timeout: float | None = None,
    static: bool = False,
    keep_going: bool = False,
    data: PathName | None = None,
) -> dict[str, Any]:
    """Run a script or notebook in a child process, and report its faults of protocol.

    Unless the audit is `static`, the program really runs, with your rights, and writes to this
    process's output streams.

    Parameters
    ----------
    path
        A Python script, or a notebook that ends in ``.ipynb``. A static audit also takes a
        folder, or a list of files and folders.
    args
        The program's command-line arguments.
    groups
        The name of a column that says which rows belong to one entity.
    randomize_labels
        How often to rerun the program with its labels shuffled.
    timeout
        Seconds after which a run is stopped. The findings so far are still reported.
    static
        Only read the code. This needs no data and none of the program's packages.
    keep_going
        Go on after a cell, or a script's top-level statement, that fails.
    data
        A folder in which a file that the program does not find is looked up by its name.

    Returns
    -------
    dict
        What ``protocol audit --format json`` prints: `findings`, `untraced`, `status` and more.

    Raises
    ------
    InputError
        If the file is missing, is not valid Python or is no notebook, or an option is unusable.

    Examples
    --------
    >>> from pathlib import Path
    >>> from protocol import audit
    >>> code = '''
    ... import pandas as pd
    ... from sklearn import linear_model, model_selection, preprocessing
    ... rows = pd.read_csv("clinic.csv")
    ... X = preprocessing.StandardScaler().fit_transform(rows.drop(columns="y"))
    ... X1, X2, y1, y2 = model_selection.train_test_split(X, rows["y"])
    ... print(linear_model.LogisticRegression().fit(X1, y1).score(X2, y2))
    ... '''
    >>> _ = Path("train.py").write_text(code)
    >>> first = audit.run("train.py", static=True)["findings"][0]
    >>> first["rule"], first["line"]
    ('preprocessing-leak', 5)
    """
    if static:
        return audit_statically(path, args, groups, randomize_labels)
    program = checked_program(path, args, timeout, groups, keep_going, data, randomize_labels)
    return audit(program, randomize_labels, "untouched")


def audit(program: Program, randomize_labels: int, output: Output) -> dict[str, Any]:
    # These load NumPy, and the child imports this package before the program has set NumPy up.
    from protocol.audit._randomize import randomize
    from protocol.audit.report._build import build_report
    from protocol.audit.rules import Trace
    from protocol.audit.static._reading import read

    path = Path(program.path)
    check_runnable(path)
    reading = read(path)
    if not (reading.evidence.scores or program.keep_going):  # else the rest is worth a report
        check_syntax(path)
    outcome = launch(program, output)
    trace = Trace(outcome.events, finished=not outcome.failures)
    rerun = randomize_labels and not outcome.failures
    randomization = randomize(program, trace, randomize_labels) if rerun else None
    return build_report(program, trace, reading, outcome.failures, randomization)


def audit_statically(
    path: PathName | Sequence[PathName], args: Sequence[str], groups: str | None, reruns: int
) -> dict[str, Any]:
    from protocol.audit.report._build import build_static_report
    from protocol.audit.static._reading import read

    names = (
        [os.fspath(path)]
        if isinstance(path, str | os.PathLike)
        else [os.fspath(each) for each in path]
    )
    unused = {"args": args, "groups": groups, "randomize_labels": reruns}
    problems = [
        f"{option} needs a run, and a static audit runs nothing. Leave out one of the two."
        for option, value in unused.items()
        if value
    ]
    problems += [
        f"Cannot read {name}: there is no such file. Name a script, a notebook or a folder."
        for name in names
        if not Path(name).exists()
    ]
    refuse(problems)
    files = dict.fromkeys(file for name in names for file in programs_in(Path(name)))
    if not files:
        raise InputError(
            f"No script or notebook is in {', '.join(names)}. Name a .py or .ipynb file."
        )
    return build_static_report(", ".join(names), map(read, files))


def checked_program(
    path: PathName | Sequence[PathName],
    args: Sequence[str],
    timeout: float | None,
    groups: str | None,
    keep_going: bool,
    data: PathName | None,
    runs: int,
) -> Program:
    if not isinstance(path, str | os.PathLike) or Path(path).is_dir():
        raise InputError("Only a static audit takes a folder or several files. Name one program.")
    problems = []
    if isinstance(args, str):
        problems.append(f"args is the text {args!r}. Give a list with one text for each argument.")
    if not isinstance(runs, int) or runs < 0:
        problems.append(f"randomize_labels is {runs!r}. Give a whole number of reruns, such as 10.")
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        problems.append(f"timeout is {timeout!r}. Give a number of seconds above 0.")
    if data is not None and not Path(data).is_dir():
        problems.append(
            f"data is {os.fspath(data)}, which is no folder. Name the one with the files."
        )
    refuse(problems)
    folder = None if data is None else Path(data).absolute()
    return Program(
        os.fspath(path), tuple(map(str, args)), timeout, groups, bool(keep_going), folder
    )
