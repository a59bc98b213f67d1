"""`protocol.compare`: the statistics of a study, for results that were made anywhere."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import pandas as pd

from protocol.analysis import analyse_external, metric_of
from protocol.core._notes import Note
from protocol.core._options import Options
from protocol.data import read_table
from protocol.errors import InputError, refuse
from protocol.study._results import Results


def compare(
    predictions: pd.DataFrame | Mapping[str, Any] | str | os.PathLike[str],
    reference: str | None = None,
    *,
    metric: str | Sequence[str] | None = None,
    compare: str | Sequence[Sequence[str]] = "reference",
    alpha: float = 0.05,
    correction: str = "bonferroni",
    alternative: Literal["two-sided", "greater"] = "two-sided",
    margin: float | None = None,
    prior_odds: float = 1.0,
    family_size: int | None = None,
    positive: Any = None,
    test_size: float | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Sequence[str] | None = None,
    sheet: str | int | None = None,
) -> Results:
    """Compare models from their predictions or scores, with the test that fits the design.

    Parameters
    ----------
    predictions
        A data frame, a dict of columns or a file. Predictions have `model row y_true y_pred`, or
        `y_true` and one column for each model; `dataset`, `seed`, `group`, `fold` and
        `proba_<label>` are optional. Scores have `model score`, or one column for each model,
        with `fold`, `seed` or `dataset`.
    reference
        The model that the others are compared with; by default the first.
    metric
        A name or a list; the first is tested. By default accuracy, or what a table of scores names.
    compare, alpha, correction, alternative, margin, prior_odds
        As in a plan. Choose them before looking at the results.
    family_size
        The number of all comparisons: these, and those that were made elsewhere.
    positive
        The positive class; by default the one that sorts last.
    test_size
        For scores by fold or by split: the share of the rows that one split tests.
    header, separator, decimal, encoding, missing, sheet
        As in `read_dataset`, for a file that is ambiguous.

    Returns
    -------
    Results
        With the status "external", since no seal vouches for them.
    """
    notes: list[Note] = []
    if isinstance(predictions, str | os.PathLike):
        frame = read_table(
            predictions,
            header=header,
            separator=separator,
            decimal=decimal,
            encoding=encoding,
            missing=missing,
            sheet=sheet,
            notes=notes,
        )
    else:
        frame = _as_frame(predictions)
    named = metric_of(frame) if metric is None else metric
    assumed = metric is None and not named
    keys = {"alpha": alpha, "correction": correction, "alternative": alternative, "margin": margin}
    keys |= {"metric": "accuracy" if assumed else named, "prior_odds": prior_odds}
    options, problems = Options.read(keys, shares="y_true" in frame)
    refuse(problems)
    reference = None if reference is None else str(reference)
    tables, long = analyse_external(
        frame,
        reference,
        options=options,
        compare=compare,
        family_size=family_size,
        positive=positive,
        test_size=test_size,
    )
    if assumed and long.empty:
        message = "The scores are taken as accuracy, where higher is better. If not, set metric."
        notes.append(Note("metric-assumed", message))
    if tables.scores["estimate"].max() <= 1:  # or else they are in points
        refuse(Options.read(keys)[1])
    settings = options.model_dump() | {
        "compare": compare if isinstance(compare, str) else [list(pair) for pair in compare],
        "reference": tables.scores["model"].iloc[0] if reference is None else reference,
        "positive": None if positive is None else str(positive),
    }
    return Results._from_tables(replace(tables, notes=notes + tables.notes), long, settings)


def _as_frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    try:
        if hasattr(table, "columns"):  # another library's frame, such as Polars'
            table = {name: table[name].to_numpy() for name in table.columns}
        table = list(table) if isinstance(table, Iterator) else table
        if isinstance(table, Mapping) or all(isinstance(line, Mapping) for line in table):
            return pd.DataFrame(table)
        cause = f"{type(table).__name__} has no named columns"
    except (TypeError, ValueError, AttributeError) as error:
        cause = str(error)
    raise InputError(
        f"Cannot read the predictions as a table: {cause}. Give a data frame, a dict of columns of "
        "one length, or the path of a file."
    )
