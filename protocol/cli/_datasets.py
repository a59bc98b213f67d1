"""`protocol datasets`: list the bundled data, or show how a source is read."""

import json
from enum import StrEnum
from typing import Annotated, Any

import typer

_MOST_COLUMNS = 1000


class Format(StrEnum):
    text = "text"
    json = "json"


def datasets(
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help="A data file, a bundled name or openml:ID."),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of labels; the last by default.")
    ] = None,
    format: Annotated[Format, typer.Option(help="For people or for programs.")] = Format.text,
    header: Annotated[
        bool | None, typer.Option(help="Whether the first row names the columns.")
    ] = None,
    separator: Annotated[str | None, typer.Option(help='A character, "tab" or "spaces".')] = None,
    decimal: Annotated[str | None, typer.Option(help='The decimal mark, "." or ",".')] = None,
    encoding: Annotated[str | None, typer.Option(help="Such as utf-8 or cp1250.")] = None,
    sheet: Annotated[str | None, typer.Option(help="A workbook's sheet, or an array.")] = None,
    missing: Annotated[
        list[str] | None, typer.Option(help="A mark of a missing value; may be repeated.")
    ] = None,
    categorical: Annotated[
        list[str] | None, typer.Option(help="A column to read as categories; may be repeated.")
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(help="A column to leave out; may be repeated.")
    ] = None,
) -> None:
    """List the bundled datasets, or show how a source is read."""
    from protocol.data import catalog, describe, read_dataset
    from protocol.report import terminal_safe

    if source is None:
        entries = catalog()
        as_json = format is Format.json
        columns = ["name", "rows", "features", "classes", "title"]
        typer.echo(json.dumps(entries, indent=2) if as_json else _table(entries, columns))
        return
    dataset = read_dataset(
        source,
        target=target,
        header=header,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        missing=missing or None,
        categorical=categorical,
        drop=drop,
    )
    about = describe(dataset)
    typer.echo(json.dumps(about, indent=2) if format is Format.json else _text(about))
    if format is Format.text:
        for note in about["notes"]:
            typer.echo(terminal_safe(f"Note [{note['code']}]: {note['message']}"), err=True)


def _text(about: dict[str, Any]) -> str:
    from protocol.report import terminal_safe

    sizes = {key: about[key] for key in ("rows", "features", "groups") if about[key]}
    shape = ", ".join(
        f"{count:,} {key[:-1] if count == 1 else key}" for key, count in sizes.items()
    )
    more = len(about["columns"]) - _MOST_COLUMNS
    classes = [{"class": label, "rows": count} for label, count in about["classes"].items()]
    return "\n\n".join(
        [
            terminal_safe(f"{about['name']}: {shape}"),
            terminal_safe(f"Target: {about['target']}, with {len(classes):,} classes"),
            _table(classes, ["class", "rows"]),
            _table(about["columns"][:_MOST_COLUMNS], ["name", "kind", "missing"]),
            *([f"And {more:,} more columns; --format json lists them."] * (more > 0)),
        ]
    )


def _table(rows: list[dict[str, Any]], columns: list[str]) -> str:
    import pandas as pd

    from protocol.report import frame_text

    return frame_text(pd.DataFrame(rows, columns=columns)).rstrip("\n")
