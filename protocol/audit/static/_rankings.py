"""Maxima, sorts and optimisers, where what they rank are scores."""

from protocol.audit._catalogue import EXTREMES, PICKS, SORTS
from protocol.audit._place import Place
from protocol.audit.static._containers import looping, passes
from protocol.audit.static._indexing import note_collected
from protocol.audit.static._record import Call, Record
from protocol.audit.static._values import UNKNOWN, Value, element, sequence, summary


def follow_ranking(record: Record, call: Call) -> Value | None:
    name = call.name
    if not call.inputs or name not in EXTREMES | PICKS | SORTS | {"head", "tail"}:
        return None
    whole, ranked = call.inputs[0], _ranked(record, call)
    scores = summary(ranked).scores
    if not scores or any(each.constant is not UNKNOWN for each in ranked):  # as in max(score, 0)
        return None
    only_one = call.option(0, "n") == 1
    if name in ("head", "tail") and not (only_one and whole.role == "ranked"):
        return whole.like()
    if name in ("head", "tail") or (name in ("nlargest", "nsmallest") and only_one):
        record.rank(call.place, "pick", scores)
    elif name in SORTS:
        result = summary([whole]).like(role="ranked", scores=scores)
        if (name == "sort" and call.receiver) or call.option(None, "inplace"):
            vars(whole).update(vars(result))
        return result
    elif name in PICKS or "key" in call.kwargs:
        worst = "min" in name
        record.rank(call.place, "pick", (s for s in scores if s.greater_is_better is not worst))
    else:  # the peak of a curve, or the best fold of a candidate, is a measure like any other
        own = ("curve", "folds") if record.loops and len(ranked) == 1 else ("curve",)
        rivals = (each for each in scores if each.kind not in own)
        record.rank(call.place, "max" if "max" in name else "min", rivals)
    return element(whole) if "key" in call.kwargs and whole.role == "list" else Value(scores=scores)


def _ranked(record: Record, call: Call) -> list[Value]:
    """Return the values that decide the order."""
    whole = call.inputs[0]
    if key := call.kwargs.get("key"):
        with looping(record):
            keys = [
                record.invoke(key, [each], call.place) for each in passes(whole) or [element(whole)]
            ]
            note_collected(record, sequence(keys))
        return keys
    by = call.argument(0, "by") if call.name == "sort_values" else call.argument(1, "columns")
    if by and (column := whole.fields.get((by.items or [by])[0].constant)):
        return [column]
    if call.receiver or call.path not in ("max", "min"):
        return [whole]
    if len(call.args) == 2 and any(each.role == "candidate" for each in call.args):
        note_collected(record, sequence(call.args))  # best = max(best, score)
    return call.args


def keep_best(record: Record, place: Place, challenger: Value) -> None:
    """A score is held against the best of a loop's earlier passes."""
    for score in challenger.scores:
        score.many = score.many or score.repeated or score.rows.cut == "fold"
    record.rank(place, "running", challenger.scores)


def optimise(record: Record, call: Call) -> Value:
    objective = call.argument(0, "func", "fun", "fn") or Value()
    with looping(record):
        outcome = summary([record.invoke(objective, [Value("object")], call.place)])
        note_collected(record, outcome)
    record.rank(call.place, "optimizer", outcome.scores)
    return Value()
