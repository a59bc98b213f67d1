"""Evidence from the labels in the order of the source, or of a column's ranks.

The first survives anything that is done to the features, and the second shuffled rows and any
rising or falling function of the column. A sequence is read as runs of one class, and known by
stretches of runs, so that an edited row spoils only the stretches around it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.sealing._fingerprint import mix
from protocol.sealing.recognition._chance import ENOUGH, Index, Tokens, as_tokens, equal_pairs
from protocol.sealing.recognition._table import Columns

# A stretch covers the rows from `start` to `stop`, and the test rows from the share `before` of
# them to the share `after`. `scale` is the token of the features' scale, or 0.
STRETCH = np.dtype(
    [
        ("view", "u1"),
        ("token", "<u4"),
        ("start", "<u4"),
        ("stop", "<u4"),
        ("before", "<f2"),
        ("after", "<f2"),
        ("bits", "u1"),
        ("scale", "<u4"),
    ]
)
Stretches = NDArray[np.void]

_SHORT, _LONG = 12, 24  # runs in a stretch; a long sequence needs long stretches to tell apart
_SHORT_UP_TO = 1 << 14  # runs in the sequence
_KEPT = {"source": 192, "ranks": 64}
_RANKED_KEPT, _RANKED_CELLS, _MOST_RANKED = 4, 1 << 18, 32
_RECALL = 8  # how many runs back a class is looked for
_MOST_BITS = 4.0  # for one run: a rare length may be common in the next sample of this source


@dataclass(frozen=True)
class Sequence:
    """Rows in some order, cut into runs: the class of each, and the edges between them."""

    kind: str
    rows: Index
    classes: Index
    edges: Index

    @classmethod
    def of(cls, kind: str, rows: Index, classes: Index) -> Self:
        starts = np.flatnonzero(np.append(True, classes[1:] != classes[:-1]))
        return cls(kind, rows, classes[starts], np.append(starts, len(rows)))

    def backwards(self) -> "Sequence":
        edges = len(self.rows) - self.edges[::-1]
        return Sequence(self.kind, self.rows[::-1], self.classes[::-1], edges)

    @cached_property
    def symbols(self) -> Index:
        """Describe each run by its length and by how far back its class last ran, not by name."""
        back = np.zeros(len(self.classes), np.intp)
        for distance in range(_RECALL, 1, -1):
            back[distance:][self.classes[distance:] == self.classes[:-distance]] = distance
        return np.asarray(np.diff(self.edges) * (_RECALL + 1) + back)

    @cached_property
    def tokens(self) -> dict[int, Tokens]:
        """The hash of the short and of the long stretch that begins with each run."""
        hashes, found = mix(self.symbols.astype(np.uint64)), {}
        for length, step in ((2, 1), (3, 1), (6, 3), (_SHORT, 6), (_LONG, _SHORT)):
            hashes = hashes[:-step] * np.uint64(0x9E3779B97F4A7C15 + 2 * length) + hashes[step:]
            if length >= _SHORT:
                found[length] = as_tokens(hashes)
        return found if len(self.classes) <= _SHORT_UP_TO else found | {_SHORT: found[_SHORT][:0]}

    def bits(self) -> NDArray[np.float64]:
        """Return how hard each run is to guess from the one before, in this very sequence."""
        before = np.roll(self.symbols, 1)
        pairs = pd.factorize((before << 32) + self.symbols)[0]
        bits = np.log2(np.bincount(before)[before] / np.bincount(pairs)[pairs])
        # The first run of a class says nothing: sorted labels only give the counts.
        return np.asarray(bits.clip(max=_MOST_BITS) * pd.Index(self.classes).duplicated())


class LabelRuns:
    """All sequences of one dataset, whose rows are in the order of their source."""

    def __init__(
        self, columns: Columns, labels: Index, tested: NDArray[np.bool_], scale: int
    ) -> None:
        self._tested, self._scale = tested, scale
        forwards = [Sequence.of("source", np.arange(len(labels)), labels)]
        ranked = np.flatnonzero(columns.starts.sum(axis=1) >= _LONG)
        for column in ranked[: min(_MOST_RANKED, _RANKED_CELLS // len(labels))]:
            rows = columns.order[column]
            forwards.append(Sequence.of("ranks", rows, _tied(labels[rows], columns.starts[column])))
        self._forwards = [each for each in forwards if len(each.classes) >= _LONG]
        self._sequences = self._forwards + [each.backwards() for each in self._forwards]

    def sketch(self) -> Stretches:
        """Return stretches that hold test rows, from the sequences with the most runs."""
        ranks = [each for each in self._forwards if each.kind == "ranks"]
        ranks = sorted(ranks, key=lambda each: -len(each.classes))[:_RANKED_KEPT]
        kept = [each for each in self._forwards if each.kind != "ranks"] + ranks
        parts = [self._stretches(each) for each in kept]
        for number, part in enumerate(parts):
            part["view"], part["scale"] = number, self._scale
        return np.concatenate([np.zeros(0, STRETCH), *parts])

    def candidates(self, probes: Tokens, owners: Index) -> Iterator[tuple[int, int]]:
        """Yield each owner of `probes` with each sequence that holds several of its tokens."""
        tokens = [np.append(*sequence.tokens.values()) for sequence in self._sequences]
        probe, found = equal_pairs(probes, np.concatenate([probes[:0], *tokens]))
        sequences = np.searchsorted(np.cumsum([len(each) for each in tokens]), found, "right")
        pairs, hits = np.unique(owners[probe] * len(tokens) + sequences, return_counts=True)
        # The more short stretches a sequence has, the more of them are found by chance.
        needed = np.array([2 + len(each.tokens[_SHORT]) // 1500 for each in self._sequences])
        likely = pairs[hits >= needed[pairs % max(1, len(tokens))]]
        return (divmod(pair, len(tokens)) for pair in likely.tolist())

    def holds(self, stretches: Stretches, number: int) -> bool:
        """Tell whether a sequence holds most of the test rows behind some view of a sketch."""
        sequence = self._sequences[number]
        # Features on the very same scale were not transformed, so the rows' keys decide. Two
        # people who fill in one form give other rows under the same labels.
        if self._scale and self._scale in stretches["scale"]:
            return False
        short, long = sequence.tokens.values()
        which, run = equal_pairs(stretches["token"], np.append(short, long))
        once = np.bincount(which, minlength=1)[which] == 1
        which, run = which[once], np.where(run < len(short), run, run - len(short))[once]
        views, places = stretches["view"], len(long) * len(self._sequences)
        for view in np.unique(views[which]):
            found, first = views[which] == view, np.argmax(views == view)
            now = sequence.edges[run[found]]
            steps = list(_chain(stretches[views == view], which[found] - first, now, places))
            if sum(step.bits for step in steps) >= ENOUGH and _share(steps) > 0.5:
                return True
        return False

    def _stretches(self, sequence: Sequence) -> Stretches:
        bits = np.append(0, np.cumsum(sequence.bits()))
        tests = np.append(0, np.cumsum(self._tested[sequence.rows]))[sequence.edges]
        needed = np.log2(len(bits)) + 8
        telling = np.median(bits[_SHORT:] - bits[:-_SHORT]) >= needed
        length = _SHORT if telling and 4 * len(bits) <= _SHORT_UP_TO else _LONG
        tokens, bits = sequence.tokens[length], bits[length:] - bits[:-length]
        runs = np.flatnonzero((bits >= needed) & (tests[length:] > tests[:-length]))
        if len(runs) > (kept := _KEPT[sequence.kind]):
            runs = runs[np.linspace(0, len(runs) - 1, kept).astype(int)]
        # What recurs in this sequence is a pattern, and may recur in another.
        runs = runs[np.bincount(equal_pairs(tokens[runs], tokens)[0], minlength=len(runs)) == 1]
        found = np.zeros(len(runs), STRETCH)
        found["token"], found["bits"] = tokens[runs], bits[runs]
        found["start"], found["stop"] = sequence.edges[runs], sequence.edges[runs + length]
        found["before"], found["after"] = tests[runs] / tests[-1], tests[runs + length] / tests[-1]
        return found


def _tied(labels: Index, starts: NDArray[np.bool_]) -> Index:
    """Give the rows of one value a class of their own if they differ, since they have no order."""
    value = np.cumsum(starts) - 1
    mixed = np.zeros(len(labels), bool)
    mixed[value[1:][~starts[1:] & (labels[1:] != labels[:-1])]] = True
    return np.where(mixed[value], -1, labels)


@dataclass(frozen=True)
class _Step:
    """A stretch that was found: its evidence, and the test rows in it and on the way to it."""

    bits: float
    inside: float
    between: float


def _chain(stretches: Stretches, found: Index, now: Index, places: int) -> Iterator[_Step]:
    """Go through the found stretches that do not overlap.

    The first pays for all the places where it might have been found. One that follows another
    pays only for how far it is from where that one led us to expect it.
    """
    anywhere = np.log2(places * len(stretches))
    starts, last = stretches["start"].tolist(), None
    for at, start_now in zip(found.tolist(), now.tolist(), strict=True):
        _, _, start, stop, before, after, bits, _ = stretches[at].item()
        cost, between = anywhere, 0.0
        if last is not None:
            last_start, last_stop, last_after, last_now = last
            if start < last_stop:
                continue
            then, later = start - last_start, start_now - last_now
            if then / 2 <= later <= 2 * then:
                missed = at - int(np.searchsorted(starts, last_stop))
                cost = min(cost, 2 + 2 * np.log2((1 + missed) * (1 + abs(later - then))))
                between = (before - last_after) * min(1, later / then)
        if bits > cost:
            yield _Step(bits - cost, after - before, between)
            last = start, stop, after, start_now


def _share(steps: list[_Step]) -> float:
    """Return the share of test rows from the first step to the last, and a usual gap each side."""
    gaps = [step.between for step in steps[1:]] or [0]
    return sum(step.inside + step.between for step in steps) + 2 * float(np.median(gaps))
