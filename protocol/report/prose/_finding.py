"""The result in plain words. A negative result is told as plainly as a positive one."""

from collections import Counter
from itertools import product

from protocol.report._content import Record, distinct, grouped
from protocol.report._view import View
from protocol.report.prose import _wording as wording
from protocol.report.prose._wording import RELATIONS, counted, listed

_MOST_NAMED = 4


def finding(view: View) -> list[str]:
    """Return the headline, then one sentence for each thing that qualifies it."""
    lost = listed(view.failures, _MOST_NAMED)
    lines = [
        _headline(view),
        *(_where(view, verdict) for verdict in RELATIONS),
        _inconclusive(view),
        _across_datasets(view, "verdict", "For other datasets like these"),
        _across_datasets(view, "pooled_verdict", "Pooled over these very datasets")
        if distinct(view.summary, "pooled_p")
        else "",
        _replicated(view),
        _chance(view),
        _bias(view),
        f"The study is incomplete. Failed: {lost}." if lost else "",
    ]
    return [line for line in lines if line]


def _headline(view: View) -> str:
    pairs, metric = view.comparisons, view.scale.name
    data = view.datasets[0] if len(view.datasets) == 1 else counted(len(view.datasets), "dataset")
    if not pairs:
        return (
            f"The {metric} of {counted(len(view.models), 'model')} on {data}, with no comparison."
        )
    if len(pairs) == 1:
        return _only_pair(view, pairs[0])
    tally = Counter(row["verdict"] for row in pairs)
    models = distinct(pairs, "model")
    if len(models) == 1:
        subject = f"{models[0]} was "
        parts = [f"{verdict} in {tally[verdict] or 'none'}" for verdict in ("better", "worse")]
        parts += [f"equivalent in {tally['equivalent']}"] if tally["equivalent"] else []
    else:
        subject = ""
        parts = [f"{tally['better'] + tally['worse'] or 'none'} showed one model to be better"]
        parts += [f"{tally['equivalent']} showed equivalence"] if tally["equivalent"] else []
    undecided = tally["inconclusive"]
    rest = [f"{undecided} {'was' if undecided == 1 else 'were'} inconclusive"] if undecided else []
    rest += [f"{tally['failed']} failed"] if tally["failed"] else []
    planned = "" if view.content.status == "external" else "planned "
    return (
        f"Of {len(pairs)} {planned}comparisons of {metric} {'across' if view.pooled else 'on'} "
        f"{data}, {subject}{listed(parts)}"
        f"{'; ' + listed(rest) if rest else ''}."
    )


def _only_pair(view: View, row: Record) -> str:
    model, versus, scale = row["model"], row["versus"], view.scale
    place = f"Across {len(view.datasets)} datasets" if view.pooled else f"On {row['dataset']}"
    if row["verdict"] == "failed":
        return f"{place}, {model} could not be compared with {versus}."
    claim = f"the comparison of {model} with {versus} was inconclusive"
    if row["verdict"] in RELATIONS:
        claim = f"{model} was {RELATIONS[row['verdict']]} {versus}"
    size = wording.sentences(
        scale.difference(row["difference"]), scale.interval(row["low"], row["high"])
    )
    return f"{place}, {claim}: the difference in {scale.difference_label} is {size}."


def _where(view: View, verdict: str) -> str:
    """Say against whom, and where, the reference got a verdict."""
    if len(view.comparisons) < 2 or view.reference is None:
        return ""
    places: dict[str, list[str]] = {}
    for other, dataset in product(view.models, view.datasets):
        if view.verdict(dataset, view.reference, other) == verdict:
            places.setdefault(other, []).append(dataset)
    if not places:
        return ""

    def where(found: list[str]) -> str:
        return "every dataset" if found == view.datasets else wording.few(found, "dataset", 3)

    parts = [
        other if len(view.datasets) == 1 else f"{other} (on {where(found)})"
        for other, found in sorted(places.items(), key=lambda item: -len(item[1]))
    ]
    return f"{view.reference} was {RELATIONS[verdict]} {listed(parts, _MOST_NAMED)}."


def _inconclusive(view: View) -> str:
    if all(row["verdict"] != "inconclusive" for row in view.comparisons):
        return ""
    if wording.sides(view) == "one-sided":
        return (
            "The tests are one-sided: inconclusive means not shown to be better, and may be worse."
        )
    return "Inconclusive means that the data cannot tell the models apart, not that they are equal."


def _across_datasets(view: View, column: str, place: str) -> str:
    if not view.summary or (view.pooled and len(view.comparisons) == 1):
        return ""
    claims = [
        f"{model} was {relation} {listed(others, _MOST_NAMED)}"
        for model, rows in grouped(view.summary, "model").items()
        for verdict, relation in RELATIONS.items()
        if (others := [row["versus"] for row in rows if row[column] == verdict])
    ]
    if len(claims) > 3:
        decided = sum(row[column] in RELATIONS for row in view.summary)
        claims = [f"{decided} of {counted(len(view.summary), 'pair')} reached a verdict"]
    return f"{place}, {'; '.join(claims) or 'no pair reached a verdict'}."


def _replicated(view: View) -> str:
    if not view.replication:
        return ""
    claims = [row for row in view.replication if row["original_verdict"] in RELATIONS]
    if not claims:
        return "This is a replication of a study that reached no verdict."
    again = sum(row["verdict"] == row["original_verdict"] for row in claims)
    other = sum(row["verdict"] in RELATIONS for row in claims) - again
    return (
        f"This replication repeats {again} of the original's {counted(len(claims), 'verdict')}"
        f"{f' and reaches another verdict in {other}' if other else ''}."
    )


def _chance(view: View) -> str:
    tested = [row for row in view.randomization if row.get("chance_p") is not None]
    weak = [row for row in tested if row["chance_p"] > view.alpha]
    if weak and len(weak) == len(tested):
        return "No model was shown to beat chance."
    places = [row["dataset"] for row in weak if row["model"] == view.reference]
    if not places:
        return ""
    return f"{view.reference} was not shown to beat chance on {listed(places, _MOST_NAMED)}."


def _bias(view: View) -> str:
    alarms = view.noted("biased-procedure")
    if not alarms:
        return ""
    return (
        f"On {listed(distinct(alarms, 'dataset'), _MOST_NAMED)} the procedure beat chance even on "
        "shuffled labels, so the scores may be too good. See the notes."
    )
