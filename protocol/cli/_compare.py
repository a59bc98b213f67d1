"""`protocol compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from protocol.errors import InputError

_FILE = "Reading the file"


def compare(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Predictions or scores, in one file or several."),
    ],
    reference: Annotated[
        str | None, typer.Option(help="Compare the others with this model; else with the first.")
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(help="A name or FILE.py:SCORER. Repeat for more; the first is tested."),
    ] = None,
    plan: Annotated[
        str | None, typer.Option("--compare", help="reference (the default), all-pairs or none.")
    ] = None,
    pair: Annotated[
        list[str] | None, typer.Option(metavar="MODEL,VERSUS", help="A named pair; repeatable.")
    ] = None,
    alpha: Annotated[float, typer.Option(help="The error rate of the whole family.")] = 0.05,
    correction: Annotated[
        str, typer.Option(help="bonferroni, holm, discrete-holm, sidak or bh.")
    ] = "bonferroni",
    alternative: Annotated[str, typer.Option(help="two-sided or greater.")] = "two-sided",
    margin: Annotated[
        float | None, typer.Option(help="Differences within it count as equivalent.")
    ] = None,
    prior_odds: Annotated[float, typer.Option(help="The odds that a pair differs.")] = 1.0,
    family_size: Annotated[
        int | None, typer.Option(help="All comparisons: these and those made elsewhere.")
    ] = None,
    positive: Annotated[str | None, typer.Option(help="The positive class.")] = None,
    test_size: Annotated[
        float | None, typer.Option(help="For scores: the share of the rows that one split tests.")
    ] = None,
    format: Annotated[
        str | None, typer.Option(help="text, markdown, latex, html, csv or json.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="Write to this file.")] = None,
    table: Annotated[str | None, typer.Option(help="Show one table, such as summary.")] = None,
    style: Annotated[str, typer.Option(help="interval or plus-minus.")] = "interval",
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=NAME", help="Such as model=framework.", rich_help_panel=_FILE),
    ] = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A column to leave out.", rich_help_panel=_FILE),
    ] = None,
    header: Annotated[
        bool | None, typer.Option(help="Whether the first line has names.", rich_help_panel=_FILE)
    ] = None,
    separator: Annotated[
        str | None, typer.Option(help="Between the cells.", rich_help_panel=_FILE)
    ] = None,
    decimal: Annotated[
        str | None, typer.Option(help="A point or a comma.", rich_help_panel=_FILE)
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="Such as utf-8.", rich_help_panel=_FILE)
    ] = None,
    missing: Annotated[
        list[str] | None, typer.Option(help="A word for a missing value.", rich_help_panel=_FILE)
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="Of a workbook.", rich_help_panel=_FILE)] = None,
) -> None:
    """Analyse predictions or scores that were made anywhere.

    Predictions have the columns model, row, y_true and y_pred, or y_true and one column for each
    model. Scores have model and score, or one column for each model, with fold, seed or dataset.
    Their usual other names are known too; --column and --drop settle the rest.
    """
    import protocol
    from protocol.cli._output import show
    from protocol.report import Presentation

    if pair and plan:
        raise InputError("--pair and --compare both say what to compare. Give only one of them.")
    sides: Any = alternative  # checked, with all other options, by the analysis
    results = protocol.compare(
        files,
        reference,
        metric=metric or None,
        compare=[names.split(",") for names in pair] if pair else plan or "reference",
        alpha=alpha,
        correction=correction,
        alternative=sides,
        margin=margin,
        prior_odds=prior_odds,
        family_size=family_size,
        positive=positive,
        test_size=test_size,
        header=header,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        missing=missing,
        sheet=sheet,
        columns=_columns(column or []),
        drop=drop,
    )
    show(results, format, Presentation(style), output, table)
    if "failed" in {*results.scores["status"], *results.comparisons["verdict"]}:
        raise typer.Exit(3)


def _columns(given: list[str]) -> dict[str, str]:
    columns = {}
    for each in given:
        role, equals, name = each.partition("=")
        if not equals or role in columns:
            raise InputError(
                f'Cannot follow --column "{each}". Give each role once, as in model=framework.'
            )
        columns[role] = name
    return columns
