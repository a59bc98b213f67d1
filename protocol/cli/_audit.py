"""`protocol audit`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from protocol.errors import InputError

_EXIT_STATUS = {"faults": 1, "incomplete": 3}


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"


def audit(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A Python script or a notebook. With --static, also a folder."
        ),
    ],
    args: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- ARGS]",
            help="The program's own arguments, after --. With --static, more files.",
        ),
    ] = None,
    format: Annotated[Format, typer.Option(help="The report's format.")] = Format.TEXT,
    output: Annotated[
        Path | None,
        typer.Option(help="Write the report here, and leave the program's streams untouched."),
    ] = None,
    groups: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The column that says which rows are one entity's."),
    ] = None,
    randomize_labels: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="Rerun the program N times on shuffled labels."),
    ] = 0,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop a run after this long.")
    ] = None,
    static: Annotated[
        bool, typer.Option("--static", help="Only read the code: run nothing, and need no data.")
    ] = False,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Go on after a cell or a statement that fails.")
    ] = False,
    data: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Look here, by name, for files that are not found."),
    ] = None,
) -> None:
    """Run a script or notebook, and report leaks and other faults of protocol.

    The audit runs the program, with your rights: audit only code that you would run anyway,
    or pass --static. Without --output, the program's standard output moves to standard error.
    """
    from protocol.audit._run import audit as audit_program
    from protocol.audit._run import audit_statically, checked_program
    from protocol.core._files import write_file

    if output is not None:
        _check_output(output, [file, *(args or ())] if static else [file])
    if static:
        report = audit_statically([file, *(args or ())], (), groups, randomize_labels)
    else:
        program = checked_program(
            file, args or (), timeout, groups, keep_going, data, randomize_labels
        )
        report = audit_program(program, randomize_labels, "untouched" if output else "to-stderr")
    text = _rendered(report, format)
    if output:
        write_file(output, text)
    else:
        typer.echo(text, nl=False)
    raise typer.Exit(_EXIT_STATUS.get(report["status"], 0))


def _rendered(report: dict[str, Any], format: Format) -> str:
    from protocol.audit.report._sarif import report_sarif
    from protocol.audit.report._text import report_text

    if format is Format.TEXT:
        return report_text(report)
    return json.dumps(report_sarif(report) if format is Format.SARIF else report, indent=2) + "\n"


def _check_output(output: Path, programs: list[str]) -> None:
    """Refuse before the program runs, which may take long."""
    if output.exists() and any(Path(each).exists() and output.samefile(each) for each in programs):
        raise InputError(f"--output {output} is the program itself. Name another file.")
    if output.is_dir() or not output.absolute().parent.is_dir():
        raise InputError(f"Cannot write {output}: name a file in a folder that exists.")
