"""`protocol.compare`: the statistics of a study, for results that were made anywhere."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from protocol.analysis import Request, analyse_external, long_results
from protocol.core._classes import Classes
from protocol.core._metrics import METRICS, Metric
from protocol.core._options import Options
from protocol.errors import refuse
from protocol.study._result_files import result_tables
from protocol.study._results import Results
from protocol.study.plan._metrics import Target, named_metrics, tried
from protocol.study.record._metrics import scorer_of

_NEGATED = {"neg_log_loss": "log_loss", "neg_brier_score": "brier"}


def compare(
    predictions: Any,
    reference: str | None = None,
    *,
    metric: str | Sequence[str] | Mapping[str, object] | None = None,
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
    columns: Mapping[str, str] | None = None,
    drop: Sequence[str] | str | None = None,
) -> Results:
    """Compare models from their predictions or scores, with the test that fits the design.

    Parameters
    ----------
    predictions
        A data frame, a dict of columns or a file. Predictions have `model row y_true y_pred`, or
        `y_true` and one column for each model; `dataset`, `seed`, `group`, `fold` and
        `proba_<label>` are optional. Scores have `model score`, or one column for each model,
        with `fold`, `seed` or `dataset`. The usual other names and shapes are read too, and so
        is a fitted search. Several tables, such as one for each model, go in a list or in a dict
        by name.
    reference
        The model that the others are compared with; by default the first.
    metric
        As in a plan; the first is tested. By default accuracy, or what a table of scores names.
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
    columns
        The column of each role, as in `{"model": "framework", "score": "acc"}`. The roles are
        `model dataset row seed fold repeat group y_true y_pred score weight`.
    drop
        Columns to leave out.

    Returns
    -------
    Results
        With the status "external", since no seal vouches for them.

    Examples
    --------
    >>> import protocol
    >>> results = protocol.compare({"y_true": [0, 1] * 20, "a": [0, 1] * 20, "b": [0] * 40})
    >>> results.comparisons[["model", "versus", "difference", "verdict"]]
      model versus  difference verdict
    0     a      b         0.5  better
    """
    keys = {"alpha": alpha, "correction": correction, "alternative": alternative, "margin": margin}
    keys |= {"metric": "accuracy" if metric is None else metric, "prior_odds": prior_odds}
    named, problems = named_metrics(keys)
    options, more = Options.read(named, shares=False)
    refuse(problems + more)
    request = Request.checked(
        columns, drop, [] if metric is None else list(map(_in_tables, options.metrics))
    )
    written = {"header": header, "separator": separator, "decimal": decimal, "encoding": encoding}
    given = result_tables(predictions, request, missing=missing, sheet=sheet, **written)
    results = long_results(given, request)
    in_points = "score" in results.lines and results.lines["score"].max() > 1
    named |= {} if "y_true" in results.lines else {"metric": results.metrics}
    options, problems = Options.read(named, shares=not in_points)
    refuse(problems)
    reference = None if reference is None else str(reference)
    tables, long, options = analyse_external(
        results,
        reference,
        options=options,
        tried=_tried,
        compare=compare,
        family_size=family_size,
        positive=positive,
        test_size=test_size,
    )
    settings = options.model_dump() | {
        "compare": compare if isinstance(compare, str) else [list(pair) for pair in compare],
        "reference": tables.scores["model"].iloc[0] if reference is None else reference,
        "positive": None if positive is None else str(positive),
    }
    return Results._from_tables(tables, long, settings, options.metrics)


def _in_tables(metric: Metric) -> str:
    """Name a metric as a table of scores would hold it."""
    if metric == METRICS.get(metric.name):
        return metric.name
    scorer = scorer_of(metric)
    return metric.kind or _NEGATED.get(str(scorer), f"the scorer of {metric.name}")


def _tried(options: Options, datasets: Mapping[str, tuple[Classes, bool]]) -> Options:
    options, problems = tried(options, [Target(name, *it) for name, it in datasets.items()])
    refuse(problems)
    return options
