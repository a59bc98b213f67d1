"""Follow PyTorch. A network is opaque: it has learned from the rows that a gradient came from."""

import sys
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from protocol.audit._events import Column, Lesson, Origin, Rows, Step, Training, models_in
from protocol.audit._place import Place, Site
from protocol.audit._space import distinct
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._compute import follow_function
from protocol.audit.tracing.engine._lineage import Lineage, View, absorbed, summary, union
from protocol.audit.tracing.engine._lookup import data_of, lineage_of
from protocol.audit.tracing.engine._rows import side_by_side, stacked
from protocol.audit.tracing.engine._scores import emit_score, mark, measured, note_batch, on_rows_of
from protocol.audit.tracing.engine._tracer import Tracer, extended, moved
from protocol.audit.tracing.engine._values import (
    is_a,
    is_array,
    length_of,
    library,
    members,
    shape_of,
)
from protocol.audit.tracing.libraries._estimators import SampleCounts
from protocol.audit.tracing.python._lists import Loops


@dataclass(eq=False)
class Network:
    """What a network was trained on. `lesson` is made anew when it is asked for after new rows."""

    rows: dict[Rows, None] = field(default_factory=dict)
    features: tuple[Column, ...] = ()
    label: Column = Column()
    sites: set[Site] = field(default_factory=set)
    training: Training | None = None
    seen: set[int] = field(default_factory=set)


class Passes(dict[int, tuple[Network, Lineage, Site]]):
    """The latest forward passes that keep a gradient, by the order of their lesson."""


class Loaders(dict[int, Rows]):
    """The rows of each data loader, by the identity of the path that its batches share."""


def is_network(value: Any) -> bool:
    return is_a(value, "torch.nn", "Module")


def has_weights(network: Any) -> bool:
    return next(sys.modules["torch.nn"].Module.parameters(network), None) is not None


def _state(tracer: Tracer, network: Any) -> Network:
    state: Network | None = (tracer.known(network) or Lineage()).base_of("network")
    if state is None:
        tracer.tag(network, Lineage(view=View("network", state := Network())))
    return state


def follow_forward(tracer: Tracer, call: Call) -> None:
    tables = [
        each for value in call.args if (each := data_of(tracer, value, call.place, surely=True))
    ]
    table = next((each for each in tables if each.rows), None)
    if table is None or table.rows is None:
        return
    state, torch = _state(tracer, call.receiver), sys.modules["torch"]
    learning = torch.is_grad_enabled()
    what = type(call.receiver).__name__
    if learning and call.site in state.sites:  # whatever is scored here is a training score
        lesson = tracer.lesson("model", what, call.place, table.rows, _reads(state))
    else:
        training = _trained_so_far(tracer, call, state, table.rows)
        if learning:
            tracer.emit(training := replace(training, order=tracer.tick()))
        lesson = Lesson(training.order, "model", what, training.place, training.rows, _reads(state))
    if learning:
        passes = tracer.memory(Passes)
        passes[lesson.order] = state, table, call.site
        if len(passes) > 64:
            del passes[next(iter(passes))]
    learned = absorbed(
        union(column.lessons for each in (table.columns, state.features) for column in each)
    )
    column = Column(
        tracer.origin(call.place), lessons=learned | summary(tables[1:]).lessons | {lesson}
    )
    single = table.axis is None
    if single and not learning and (running := tracer.memory(Loops).get(call.site.loop)):
        running.model = column.lessons  # a class such as 1 cannot carry a lineage itself
    for result in call.result if isinstance(call.result, tuple | list) else [call.result]:
        if single or length_of(result) == len(table.rows):
            tracer.tag(
                result, Lineage(table.rows, (column,), None if single else 0, lost=table.lost)
            )


def _reads(state: Network) -> frozenset[Origin]:
    return frozenset([state.label.origin] if state.label.origin else [])


def _trained_so_far(tracer: Tracer, call: Call, state: Network, given: Rows) -> Training:
    """An untrained network counts as a baseline."""
    if state.training is None:
        pieces = list(state.rows) or [Rows(given.ids[:0])]
        rows = pieces[0]
        if len(pieces) > 1:
            rows = replace(rows, ids=distinct(np.concatenate([each.ids for each in pieces])))
        place = min(
            (site.place for site in state.sites), key=lambda each: each.line, default=call.place
        )
        state.training = Training(
            tracer.tick(), place, rows, state.features, state.label, True, None, not state.rows
        )
        tracer.emit(state.training)
    return state.training


def follow_loss(tracer: Tracer, call: Call) -> None:
    """A loss that keeps its gradient serves training; any other is a score."""
    guess, target = (
        data_of(tracer, each, call.place, surely=True)
        for each in (call.argument(0, "input"), call.argument(1, "target"))
    )
    if not (guess and guess.rows and target and target.rows and models_in(guess.lessons)):
        follow_function(tracer, call)
        return
    guess = on_rows_of(tracer, guess, target)
    if not getattr(call.result, "requires_grad", False):
        details = measured(tracer, "", call.result, None)
        label = target.columns[0].origin
        score = emit_score(tracer, call.place, "loss", guess, label, kind="by-hand", **details)
        note_batch(tracer, score, guess)
        mark(tracer, call.result, score)
        return
    for lesson in guess.lessons:
        if found := tracer.memory(Passes).get(lesson.order):
            found[0].label = target.columns[0] if target.ancestry != found[1].ancestry else Column()
    tracer.tag(call.result, summary([guess]))


def follow_backward(tracer: Tracer, call: Call) -> None:
    loss = lineage_of(tracer, call.receiver) or Lineage()
    for lesson in loss.lessons:
        if not (found := tracer.memory(Passes).get(lesson.order)):
            continue
        state, table, site = found
        assert table.rows is not None
        tracer.memory(SampleCounts)[call.place] += 1
        tracer.descents += 1
        state.sites.add(site)
        state.features = table.columns
        if state.label.origin is None:
            state.label = Column(next((score.label for score in loss.scores), None))
        tracer.labels |= _reads(state)
        rows = tracer.memory(Loaders).get(id(table.rows.path), table.rows)
        if rows not in state.rows and not state.seen.issuperset(ids := rows.ids.tolist()):
            state.seen.update(ids)
            state.rows[rows], state.training = None, None
            tracer.novelties += 1


def follow_weights(tracer: Tracer, call: Call) -> None:
    """`state_dict` and `load_state_dict` carry what a network has learned."""
    if call.name == "state_dict":
        tracer.tag(call.result, Lineage(view=View("network", _state(tracer, call.receiver))))
    elif state := (tracer.known(call.argument(0, "state_dict")) or Lineage()).base_of("network"):
        own = replace(state, rows=dict(state.rows), sites=set(state.sites), seen=set(state.seen))
        tracer.tag(call.receiver, Lineage(view=View("network", own)))
    elif not _state(tracer, call.receiver).rows:
        tracer.untraced(call.place, "What these weights were trained on is not known.")


def follow_data_loader(tracer: Tracer, call: Call) -> None:
    """A loader goes through its rows in each pass, so its batches get them in turn.

    Which rows a shuffled batch really holds does not matter to any rule.
    """
    loader = call.result
    if not (found := _fields(tracer, call.place, loader.dataset)):
        return
    rows, fields = found
    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    if is_a(sampler, "torch.utils.data", "SubsetRandomSampler"):
        rows = moved(rows, rows.ids[np.asarray(sampler.indices)], call.place, "sampled")
    elif library(sampler) != "torch":
        tracer.untraced(call.place, "The rows that this sampler takes are not known.")
        return
    whole = Rows(rows.ids, extended(rows.path, Step(call.place, "DataLoader", len(rows))))
    tracer.memory(Loaders)[id(whole.path)] = whole
    size = loader.batch_size

    def give(position: int, batch: Any) -> None:
        parts = [each for each in members(batch) if is_array(each)] or [batch]
        count = length_of(parts[0])
        at = (position * (size or count) + np.arange(count)) % len(whole)
        own = Rows(whole.ids[at], whole.path)
        for index, part in enumerate(parts):
            if length_of(part) == count > 0:
                tracer.tag(part, Lineage(own, _columns_of(fields, index, part)))

    tracer.tag(loader, Lineage(view=View("batches", give)))


Field = tuple[int, tuple[Column, ...]]


def _columns_of(fields: list[Field], index: int, part: Any) -> tuple[Column, ...]:
    """Find a batch's part among the dataset's tables, by its place or else by its width."""
    width = int(np.prod(shape_of(part)[1:]))
    ordered = [*fields[index : index + 1], *fields]
    fitting = (columns for size, columns in ordered if size in (width, 0))
    return next(fitting, (Column(lessons=union(c.lessons for _, own in fields for c in own)),))


def _fields(tracer: Tracer, place: Place, dataset: Any) -> tuple[Rows, list[Field]] | None:
    """Return a dataset's rows, and the width and the columns of each table in it."""
    if is_a(dataset, "torch.utils.data", "Subset"):
        if not (found := _fields(tracer, place, dataset.dataset)):
            return None
        ids = found[0].ids[np.asarray(dataset.indices)]
        return moved(found[0], ids, place, "Subset", may_repeat=True), found[1]
    if is_a(dataset, "torch.utils.data", "ConcatDataset"):
        parts = [found for each in dataset.datasets if (found := _fields(tracer, place, each))]
        whole = stacked(tracer, [Lineage(rows) for rows, _ in parts], place, "joined").rows
        return (whole, parts[0][1]) if whole and len(parts) == len(dataset.datasets) else None
    if not hasattr(type(dataset), "__len__") or not len(dataset):
        return None
    state = (
        vars(dataset) if hasattr(dataset, "__dict__") and not is_array(dataset) else {"": dataset}
    )
    given = state.get("tensors") or state.values()
    held = [lineage for value in given if (lineage := lineage_of(tracer, value))]
    tables = [
        (value, lineage)
        for value in given
        if length_of(value) == len(dataset)
        if (lineage := data_of(tracer, value, place, surely=True)) and lineage.rows
    ]
    learned = union(lineage.lessons for lineage in held if not lineage.rows)
    if any(lineage.is_table and len(lineage.rows or ()) > len(dataset) for lineage in held):
        tracer.untraced(place, "Which of its rows this dataset gives is not known.")
        return None
    if not tables or library(dataset) not in ("torch", "builtins", "numpy", *_own(tracer, dataset)):
        return _loaded(tracer, place, dataset)
    rows, aligned = side_by_side(tracer, [lineage for _, lineage in tables], place)
    return rows, [
        (int(np.prod(shape_of(value)[1:])), lineage.taught(learned).columns)
        for (value, _), lineage in zip(tables, aligned, strict=True)
    ]


def _own(tracer: Tracer, dataset: Any) -> list[str]:
    return [library(dataset)] if tracer.is_own(type(dataset).__module__) else []


def _loaded(tracer: Tracer, place: Place, dataset: Any) -> tuple[Rows, list[Field]]:
    """A dataset that reads its own files is a source of rows."""
    known = (tracer.known(dataset) or Lineage()).base_of("dataset")
    if known is None:
        rows = tracer.new_rows(len(dataset), "loaded", place, type(dataset).__name__)
        known = rows, [(0, (Column(tracer.origin(place, "loaded")),)) for _ in "Xy"]
        tracer.tag(dataset, Lineage(view=View("dataset", known)))
    return known[0], known[1]
