"""Follow the resamplers of imbalanced-learn."""

from dataclasses import replace

import numpy as np

from protocol.audit._events import Descent
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._lookup import data_of
from protocol.audit.tracing.engine._matching import locate
from protocol.audit.tracing.engine._rows import pair
from protocol.audit.tracing.engine._tracer import Tracer, moved
from protocol.audit.tracing.engine._values import length_of
from protocol.audit.tracing.libraries._estimators import features_and_labels


def follow_resampling(tracer: Tracer, call: Call) -> None:
    """A row that is not among the input's is made from its class."""
    features, labels = features_and_labels(call)
    table, target = (data_of(tracer, each, call.place, surely=True) for each in (features, labels))
    if not (table and table.rows and target and target.rows):
        return
    pair(tracer, table.rows, target.rows)
    new_features, new_labels = call.result[:2]
    what = type(call.receiver).__name__
    found = getattr(call.receiver, "sample_indices_", None)
    if found is None or len(found) != length_of(new_features):
        found = locate(features, new_features, labelled=False)
    ids, made = table.rows.ids[found], np.asarray(found) < 0
    for label in np.unique(np.asarray(new_labels)[made]) if np.ndim(labels) == 1 else ():
        own = made & (np.asarray(new_labels) == label)
        children = tracer.new_rows(int(own.sum()), "derived", call.place, what)
        parents = replace(table.rows, ids=table.rows.ids[np.asarray(labels) == label])
        tracer.emit(Descent(call.place, what, children, parents, paired=False))
        ids[own] = children.ids
    rows = moved(table.rows, ids, call.place, what, may_repeat=True)
    tracer.tag(new_features, replace(table, rows=rows))
    tracer.tag(new_labels, replace(target, rows=rows))
