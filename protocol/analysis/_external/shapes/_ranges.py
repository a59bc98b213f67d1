"""Settle which metric each score is of, and refuse values that it cannot take."""

from collections.abc import Sequence

import pandas as pd

from protocol.analysis._external.shapes import _names as names
from protocol.analysis._external.shapes._names import ERROR
from protocol.analysis._external.shapes._table import ResultTable, drop_option
from protocol.core._metrics import METRICS
from protocol.core._notes import Note
from protocol.errors import InputError, suggestion

_SLACK = 1e-6


def with_metric(lines: pd.DataFrame, table: ResultTable, asked: Sequence[str]) -> pd.DataFrame:
    """Fill in `metric`: as the table names it, as asked for, or as the file is called."""
    if "metric" in lines:
        written = lines["metric"].dropna().astype(str)
        named = written.map(
            {each: names.metric_named(each, True) or each for each in written.unique()}
        )
        if written.groupby(named).nunique().max() > 1:  # such as train and test accuracy
            tested = written.map(lambda each: each in METRICS or "test" in names.words(each))
            named = named.where(tested | ~tested.groupby(named).transform("any"), written)
        negated = written.map(lambda each: "neg" in names.words(each)).reindex(lines.index)
        score = lines["score"].mask(negated.eq(True), -lines["score"])
        return lines.assign(metric=named, score=score)
    if len(asked) > 1:
        raise table.error("These scores are of one metric. Name only that one.")
    if asked:
        return lines.assign(metric=asked[0])
    low = lines["score"].median() < (50 if lines["score"].max() > 1 else 0.5)
    captions = {"the table's corner": table.headings.get("dataset"), "the file's name": table.name}
    for place, caption in captions.items():
        metric = names.split_heading(caption or "")[1] or names.metric_named(caption or "")
        if metric in METRICS and (metric != ERROR or low):
            table.readings.append(f"the scores as {metric}, which {place} says")
            return lines.assign(metric=metric)
        if caption and (metric == ERROR or names.says_loss(caption)):
            raise _unknown_metric(f"By {place}, less is better in {caption}")
    if all(map(names.says_loss, lines["column"].unique())):
        raise _unknown_metric(f'By its heading, less is better in "{lines["column"].iloc[0]}"')
    if low and any(note.code == "lines-skipped" for note in table.notes):
        raise _unknown_metric(
            "The scores are as low as error rates, and a line such as a title went unread"
        )
    message = "The scores are taken as accuracy, where higher is better. If not, set metric."
    table.notes.append(Note("metric-assumed", message))
    return lines.assign(metric="accuracy", assumed=True)


def _unknown_metric(cause: str) -> InputError:
    return InputError(
        f"{cause}, but scores count as accuracy unless metric names another. Say which they are, "
        "as with --metric accuracy, --metric error_rate or --metric log_loss."
    )


def with_stand_ins(lines: pd.DataFrame, table: ResultTable, wanted: Sequence[str]) -> pd.DataFrame:
    """Add the wanted metrics that the table has only in another form, as accuracy in errors."""
    parts, present = [lines], set(lines["metric"])
    for metric in wanted:
        if metric in present or (other := names.STAND_INS.get(metric)) not in present:
            continue
        parts.append(own := lines[lines["metric"] == other].assign(metric=metric))
        if other == ERROR:
            whole = 100 if own["score"].max() > 1 else 1
            own["score"], metric = whole - own["score"], f"an accuracy of {whole} minus each"
        table.readings.append(f"the scores of {other} as {metric}")
    return pd.concat(parts, ignore_index=True)


def chosen_metrics(lines: pd.DataFrame, asked: Sequence[str]) -> list[str]:
    """Return the metrics to analyse, with the tested one first: accuracy, unless asked for."""
    present = [str(each) for each in lines["metric"].dropna().unique()]
    known = [each for each in present if each in METRICS]
    known.sort(key=lambda each: (each != "accuracy", each != ERROR))
    for metric in asked or known or present[:1] or ["accuracy"]:
        if metric not in known:
            raise InputError(
                f'No score has the metric "{metric}". {suggestion(metric, known)}'
                if known
                else f'The table names no metric that is known, but "{metric}". To take its '
                f"scores as they are, give metric and {drop_option(['metric'])}."
            )
    return list(asked or (it for it in known if it != ERROR or "accuracy" not in known))


def check_range(lines: pd.DataFrame, metric: str) -> None:
    """Refuse a score that the metric cannot take. All of a table may be in percent."""
    lines = lines[lines["score"].notna()]
    if lines.empty:
        raise InputError(f"The table holds no {metric} score. Fill in the models' scores.")
    scores, (low, high) = lines["score"], METRICS[metric].bounds(n_classes=3)
    if low == 0 and not METRICS[metric].greater_is_better and (scores < 0).any():
        raise InputError(
            f'The column "{lines["column"][scores < 0].iloc[0]}" has a negative {metric}. If these '
            "are scikit-learn's neg_ scores, flip their sign: a smaller loss is better."
        )
    # Many columns of times or counts must not outvote those of fractions.
    tops = scores.groupby(lines["column"]).median()
    percent = bool(
        (scores > high).mean() > 0.5 and (tops > high).mean() > 0.5 or (tops > high).all()
    )
    scale = 100 if percent else 1
    if len(bad := lines[~scores.between(scale * low - _SLACK, scale * high + _SLACK)]):
        first, columns = bad.iloc[0], bad["column"].unique().tolist()
        raise InputError(
            f'The column "{first["column"]}" has {first["score"]:g} among its scores, but '
            f"{metric} lies between {scale * low:g} and {scale * high:g}. Mend it, or set metric; "
            f"if it holds no scores, give {drop_option(columns)}."
        )
    if not percent:
        return
    for key in ("model", "dataset"):
        if (
            len(small := (largest := scores.groupby(lines[key]).max())[largest <= high])
            and small.max() > 0
        ):
            raise InputError(
                f'The scores of "{small.idxmax()}" are at most {high:g}, and the others seem to be '
                "in percent. Give all as fractions; if it holds no scores, give "
                f"{drop_option([str(small.idxmax())])}."
            )
    best = scores.groupby(lines["dataset"]).transform("max")
    bad = lines[(scores < 1) & (best > 50) & ((100 * scores - best).abs() < 20)]
    if len(bad) and METRICS[metric].greater_is_better:
        raise InputError(
            f'The column "{bad["column"].iloc[0]}" has {bad["score"].iloc[0]:g} among scores in '
            "percent, which seems to be a fraction. Mend it; if it is right, give all as fractions."
        )
    if "assumed" in lines and scores.max() <= max(lines["model"].nunique(), 10):
        raise InputError(
            f'The scores in "{lines["column"].iloc[0]}" and the others go up to {scores.max():g}, '
            "like ranks or losses and unlike accuracy. Say what they are, as with --metric "
            "log_loss or --metric accuracy."
        )
