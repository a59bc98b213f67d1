"""How surprising a coincidence is, in bits, and where two sets of tokens coincide."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from protocol.sealing._fingerprint import Hashes

Tokens = NDArray[np.uint32]
Index = NDArray[np.intp]

# Evidence counts when chance gives it about once in a thousand million tries.
ENOUGH = 30.0
# However common a value is, a fresh sample holds it just as often as an earlier sample did with a
# probability of at most 1/e, the peak of Poisson's distribution at 1. Small samples add a little.
SAME_COUNT = 0.38


def as_tokens(hashes: Hashes) -> Tokens:
    """Keep the upper half of each hash."""
    return (hashes >> np.uint64(32)).astype(np.uint32)


def surprise_of_hits(hits: int, tries: int, chance: float) -> float:
    """Return the bits in at least `hits` of `tries`, by Chernoff's bound on the binomial tail."""
    if hits <= chance * tries:
        return 0.0
    bits = hits * math.log2(hits / tries / chance)
    if misses := tries - hits:
        bits += misses * math.log2(misses / tries / (1 - chance))
    return bits


def surprise_of_finds(bits: Sequence[float], tries: int) -> float:
    """Add up the bits of the best finds, less those that it takes to say which tries they were."""
    best = enumerate(sorted(bits, reverse=True))
    return max(accumulate(b - math.log2((tries - k) / (k + 1)) for k, b in best), default=0.0)


def count_bits(variance: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the bits in hitting a count exactly: the height of a normal curve at its peak."""
    return np.asarray(np.log2(np.maximum(2 * np.pi * variance, 1)) / 2)


def equal_pairs(first: Tokens, second: Tokens) -> tuple[Index, Index]:
    """Return every `i` and `j` for which `first[i] == second[j]`, in the order of `i`."""
    i = _perhaps_among(first, second)
    j = _perhaps_among(second, first[i])
    j = j[np.argsort(second[j])]
    low, high = (np.searchsorted(second[j], first[i], side) for side in ("left", "right"))
    counts = high - low
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.repeat(i, counts), j[np.repeat(low, counts) + within]


def _perhaps_among(tokens: Tokens, others: Tokens) -> Index:
    """Sift by a table of the last bits, which is many times faster than sorting."""
    if not len(tokens) or not len(others):
        return np.zeros(0, np.intp)
    mask = np.uint32((1 << min(len(others).bit_length() + 5, 22)) - 1)
    seen = np.zeros(int(mask) + 1, bool)
    seen[others & mask] = True
    return np.flatnonzero(seen.take(tokens & mask))
