"""Random streams, each derived from the study's seed and its purpose.

`RandomState`'s streams are the same under every version of NumPy.
"""

from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    """What a stream is drawn for. Stored studies rest on these numbers."""

    TEST_ROWS = 0
    FOLDS = 1
    OUTER_FOLDS = 2
    MODEL_SEEDS = 3
    SHUFFLED_DEVELOPMENT = 4
    SHUFFLED_TEST = 5
    RERUN_ROWS = 6
    BLOCKS = 7
    REPEATS = 8
    OUTER_SEEDS = 9
    EVAL_SET = 15
    SAMPLER = 20
    RACE_ROWS = 21


def random_stream(seed: int, purpose: Purpose, *key: int) -> np.random.RandomState:
    return np.random.RandomState(np.random.SeedSequence([seed, purpose, *key]).generate_state(4))


def model_seeds(seed: int, count: int) -> list[int]:
    """Return the seeds that every model gets. More seeds extend the same list."""
    states = np.random.SeedSequence([seed, Purpose.MODEL_SEEDS]).generate_state(count)
    return [int(state) >> 1 for state in states]


def outer_seeds(seeds: list[int], part: int) -> list[int]:
    """Return seeds for an outer split or block that no other has. The first keeps the study's."""
    keys = ([seed, Purpose.OUTER_SEEDS, part] for seed in seeds)
    return (
        [int(np.random.SeedSequence(key).generate_state(1)[0]) >> 1 for key in keys]
        if part
        else seeds
    )
