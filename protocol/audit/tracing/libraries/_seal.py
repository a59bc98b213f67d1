"""Follow this package's own seal, which guards all but what came before it."""

from dataclasses import replace
from typing import Any

import numpy as np

from protocol.audit._events import Column, Rows
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._keys import declare_groups
from protocol.audit.tracing.engine._lineage import Lineage, View, absorbed, summary
from protocol.audit.tracing.engine._lookup import data_of
from protocol.audit.tracing.engine._matching import locate
from protocol.audit.tracing.engine._rows import pair
from protocol.audit.tracing.engine._scores import score_result
from protocol.audit.tracing.engine._tracer import Tracer, moved
from protocol.audit.tracing.engine._values import length_of, members
from protocol.audit.tracing.libraries._anatomy import is_estimator
from protocol.audit.tracing.libraries._estimators import state_of


def follow_seal(tracer: Tracer, call: Call) -> None:
    features, labels = call.argument(0, "X"), call.argument(1, "y")
    table, target = (data_of(tracer, each, call.place, surely=True) for each in (features, labels))
    if not (table and table.rows and target and target.rows):
        return
    rows = table.rows
    pair(tracer, rows, target.rows)
    declare_groups(tracer, call.place, call.kwargs.get("groups"), rows)
    found = locate(features, call.result.X_dev, labelled=False)
    if (found < 0).any():
        tracer.untraced(call.place, "The development rows could not be found among the data.")
        return
    sides = {"dev": moved(rows, rows.ids[found], call.place, "seal")}
    sides["test"] = moved(rows, np.delete(rows.ids, found), call.place, "seal")
    official = call.kwargs.get("test")
    if official is not None and (own := data_of(tracer, official[0], call.place, surely=True)):
        sides["test"] = own.rows or sides["test"]
    tracer.tag(call.result, Lineage(view=View("seal", (table, target, sides))))


def follow_sealed_attribute(tracer: Tracer, call: Call) -> None:
    split, name = call.args
    features, labels, sides = _contents(tracer, split)
    letter, _, side = name.partition("_")
    if side in sides and length_of(call.result) == len(sides[side]):
        tracer.tag(call.result, replace(features if letter == "X" else labels, rows=sides[side]))


def _contents(tracer: Tracer, split: Any) -> tuple[Lineage, Lineage, dict[str, Rows]]:
    """Return the lineage of a sealed split's features and labels, and its rows by side."""
    return (tracer.known(split) or Lineage()).base_of("seal") or (Lineage(), Lineage(), {})


def follow_opening(tracer: Tracer, call: Call) -> None:
    """Score the models on the sealed rows. A study holds its own rows, which nothing else saw."""
    features, labels, sides = _contents(tracer, call.receiver)
    if not sides:
        guess = Lineage(tracer.new_rows(1, "loaded", call.place, call.name))
        score_result(tracer, call, "score", guess, None, kind="sealed")
        return
    label = labels.columns[0].origin
    for model in _models(call.argument(0, "models")) or [None]:
        state = summary([state_of(tracer, model)], absorbed(features.lessons))
        guess = Lineage(sides["test"], (Column(lessons=state.lessons),))
        score_result(tracer, call, "score", guess, label, kind="sealed")


def _models(given: Any) -> list[Any]:
    return [given] if is_estimator(given) else [m for each in members(given) for m in _models(each)]
