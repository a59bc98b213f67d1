"""The commands that take a plan: `run`, its four steps, and `demo`."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from protocol.cli._options import Format, Jobs, Passphrase, Target, ask_passphrase
from protocol.cli._output import show, show_first_screen, show_validation
from protocol.errors import InputError, suggestion

if TYPE_CHECKING:
    from protocol.study.steps._order import Steps

_SIZES = ["dataset", "rows", "features", "dev_rows", "test_rows"]

PlanFile = Annotated[
    Path, typer.Argument(metavar="PLAN", help="A plan, as `protocol init` writes.")
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The study's folder; by default runs/ and the file's stem."),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Fit on the workers of this Dask scheduler.")
]


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The study's folder.")] = Path(
        "runs/demo"
    ),
    jobs: Jobs = -1,
    format: Format = None,
) -> None:
    """Run a whole small study on bundled real data."""
    from tempfile import TemporaryDirectory

    from protocol.report._progress import say
    from protocol.sealing import Folder, Sealed, separate_history
    from protocol.study.plan._file import Plan
    from protocol.study.steps._order import Steps

    plan = Plan.read(Path(__file__).with_name("demo.toml"))
    if {each.design.name for each in Sealed.all_in(Folder(out)).values()} == {"holdout"}:
        say(f"{out} holds the demo without its preset. For today's, give --out a new folder.")
        del plan.tables["study"]["preset"]
    with TemporaryDirectory() as history, separate_history(Path(history)):
        finish(lambda: Steps.of(plan, out), jobs, None, format, comparisons=True)


def run(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="PLAN-or-DATA...", help="A plan, or data files and bundled names."),
    ],
    out: Out = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    target: Target = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE.py:CLASS", help="Your model, for data files; may be repeated."),
    ] = None,
    passphrase: Passphrase = False,
    format: Format = None,
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="For data files: classic, or efficient for more verdicts."
        ),
    ] = None,
    search: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="For data files: full, race to drop losers early, or tpe."
        ),
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(help="For data files: a name or FILE.py:SCORER; the first is tested."),
    ] = None,
) -> None:
    """Seal, tune, open and report; resumes where it stopped.

    With data files in place of a plan, all nine baselines are run beside your models.
    """
    from protocol.data import source_name
    from protocol.study.plan._file import Plan
    from protocol.study.steps._order import Steps

    given = {"preset": preset, "search": search, "metric": metric or None}
    settings = {key: value for key, value in given.items() if value is not None}
    if not any(source.lower().endswith(".toml") for source in sources):
        plan = Plan.of_data(sources, target, model or [], settings)
    elif len(sources) > 1 or target or model or settings:
        raise InputError(
            "A plan stands alone. Put the data, the target, the models and the settings into it."
        )
    else:
        plan = Plan.read(Path(sources[0]))
    folder = out or Path("runs", source_name(sources[0]))
    finish(lambda: Steps.of(plan, folder, _secret(passphrase, folder)), jobs, scheduler, format)


def seal(plan: PlanFile, out: Out = None, passphrase: Passphrase = False) -> None:
    """Split the plan's datasets, and lock their test rows away."""
    import pandas as pd

    from protocol.report import frame_text, notes_text
    from protocol.report._progress import say
    from protocol.study.record._content import dataset_notes, notes_table

    with _working(partial(_from_file, plan, out, passphrase), 1, None) as steps:
        steps.seal(required=True)
    entries = [each.data.sealed.entry for each in steps.datasets if each.data]
    if notes := dataset_notes(entries):
        say(notes_text(notes_table(notes)))
    sizes = pd.DataFrame(map(dict, entries), columns=_SIZES)
    typer.echo(frame_text(sizes).rstrip())


def tune(
    plan: PlanFile,
    out: Out = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    passphrase: Passphrase = False,
) -> None:
    """Search on validation data; repeat and edit freely."""
    with _working(partial(_from_file, plan, out, passphrase), jobs, scheduler) as steps:
        found = steps.tune()
    show_validation(found)
    if (found.scores["status"] == "failed").any():
        raise typer.Exit(3)


def freeze(
    plan: PlanFile,
    out: Out = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    passphrase: Passphrase = False,
) -> None:
    """Fix the models and comparisons, and print the receipt."""
    with _working(partial(_from_file, plan, out, passphrase), jobs, scheduler) as steps:
        receipt = steps.freeze()
    typer.echo(receipt)


def unseal(
    plan: PlanFile,
    out: Out = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    passphrase: Passphrase = False,
    format: Format = None,
) -> None:
    """Open the test sets once, and report."""
    finish(partial(_from_file, plan, out, passphrase), jobs, scheduler, format, retry=False)


def finish(
    make: Callable[[], "Steps"],
    jobs: int,
    scheduler: str | None,
    format: str | None,
    *,
    retry: bool = True,
    comparisons: bool = False,
) -> None:
    """Take a plan to its results. Show their first screen, or with a `format` the report."""
    from protocol.report import FORMATS, Presentation
    from protocol.report._progress import say

    if format is not None and format not in FORMATS:  # found before the one look is spent
        raise InputError(f'Unknown format "{format}". {suggestion(format, FORMATS)}')
    with _working(make, jobs, scheduler) as steps:
        results = steps.unseal(retry=retry)
    say("")
    if format is None:
        show_first_screen(results, comparisons)
    else:
        show(results, format, Presentation())
    say(f"For a paper: protocol report {shlex.quote(steps.folder.name)} --format latex")
    if results._incomplete:
        raise typer.Exit(3)


@contextmanager
def _working(make: Callable[[], "Steps"], jobs: int, scheduler: str | None) -> Iterator["Steps"]:
    with redirect_stdout(sys.stderr):  # what a user's model prints is no result
        steps = make()
        steps.n_jobs, steps.scheduler, steps.isolate = jobs, scheduler, True
        yield steps


def _from_file(path: Path, out: Path | None, passphrase: bool) -> "Steps":
    from protocol.study.plan._file import Plan
    from protocol.study.steps._order import Steps

    out = out or Path("runs", path.stem)
    return Steps.of(Plan.read(path), out, _secret(passphrase, out))


def _secret(wanted: bool, out: Path) -> str | None:
    from protocol.sealing import Folder

    return ask_passphrase(wanted, twice=wanted and not Folder(out).ledger.entries)
