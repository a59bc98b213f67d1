"""Back up the trace through the user's own estimator with what `fit` and `predict` mean."""

from typing import Any

from protocol.audit._catalogue import PREDICTIONS
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._columns import part_of
from protocol.audit.tracing.engine._lineage import Lineage, summary
from protocol.audit.tracing.engine._lookup import data_of, lineage_of
from protocol.audit.tracing.engine._rows import source_of
from protocol.audit.tracing.engine._tracer import Tracer
from protocol.audit.tracing.engine._values import length_of
from protocol.audit.tracing.libraries._estimators import (
    SampleCounts,
    features_and_labels,
    follow_fit,
    follow_prediction,
)


def prepare_own_estimator(tracer: Tracer, call: Call) -> None:
    call.state = tracer.memory(SampleCounts).total()
    features, labels = features_and_labels(call)
    predicts = hasattr(type(call.receiver), "predict")
    if call.name == "fit" and predicts and length_of(labels) == length_of(features) > 0:
        tracer.own_fit = tracer.own_fit or call
        call.before = "a model"


def follow_own_estimator(tracer: Tracer, call: Call) -> None:
    features, labels = features_and_labels(call)
    if call.name == "fit":
        tracer.table.forget(call.receiver)
        # A library's model that it trained, perhaps on some of the rows, is the better account.
        by_hand = call.state in (None, tracer.memory(SampleCounts).total())
        tracer.own_fit = None if tracer.own_fit is call else tracer.own_fit
        if by_hand and call.before:
            follow_fit(tracer, call)
    elif length_of(call.result) == length_of(features) > 0:
        if call.name in PREDICTIONS and tracer.known(call.receiver):
            tracer.bags.forget(call.result)
            follow_prediction(tracer, call)
        else:
            _restore_rows(tracer, call, features)


def _restore_rows(tracer: Tracer, call: Call, features: Any) -> None:
    """A result that was filled in cell by cell still has the rows of the features."""
    traced = lineage_of(tracer, call.result) or Lineage()
    source = source_of(tracer, traced.rows) if traced.rows else None
    table = data_of(tracer, features, call.place)
    if table and table.rows and (source is None or source.kind == "constant"):
        column = part_of(tracer, summary([table, traced]), call.place)
        tracer.bags.forget(call.result)
        tracer.tag(call.result, Lineage(table.rows, (column,)))
