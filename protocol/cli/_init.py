"""`protocol init`: write a commented plan."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from protocol.cli._options import Target
from protocol.core._files import write_file
from protocol.errors import InputError


def init(
    data: Annotated[
        list[str] | None, typer.Argument(metavar="[DATA...]", help="Data files or bundled names.")
    ] = None,
    target: Target = None,
    output: Annotated[Path, typer.Option(metavar="FILE", help="The plan's file.")] = Path(
        "plan.toml"
    ),
) -> None:
    """Write a commented plan, and show it."""
    from protocol.report._progress import say

    if output.is_file() and output.stat().st_size:
        raise InputError(f"{output} exists already. Edit it, or name another file with --output.")
    tables = [_dataset_table(source, target, output) for source in data or ["sonar"]]
    template = Path(__file__).with_name("plan.toml").read_text(encoding="utf-8")
    plan = template.replace('[[datasets]]\nsource = "sonar"\n', "\n".join(tables))
    write_file(output, plan)
    typer.echo(plan, nl=False)
    say(f"\nWrote {output}. Edit it, then: protocol run {output}")


def _dataset_table(source: str, target: str | None, plan: Path) -> str:
    from protocol.data import is_file_source, read_dataset

    is_file = is_file_source(source)
    dataset = read_dataset(source, target=target if is_file else None)
    keys = {"source": source}
    if is_file:
        path = Path(source).expanduser().absolute()
        if path.drive == plan.absolute().drive:
            path = Path(os.path.relpath(path, plan.absolute().parent))
        keys = {"source": path.as_posix(), "target": dataset.y.name}
    # A JSON string is a TOML string, once the one control character that it allows is escaped.
    texts = {
        key: json.dumps(each, ensure_ascii=False).replace("\x7f", "\\u007f")
        for key, each in keys.items()
    }
    return "[[datasets]]\n" + "".join(f"{key} = {text}\n" for key, text in texts.items())
