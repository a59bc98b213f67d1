"""Time a frame of many columns against the array of the same numbers, in CPU seconds.

python benchmarks/wide_frames.py [--rows N] [--columns N]
"""

import argparse
import sys
from functools import partial

import numpy as np
import pandas as pd
from history import look, seconds
from measuring import scratch

import protocol

TARGET_RATIO = 2


def study(X, y) -> None:
    with scratch() as folder:
        settings = {"budget": 1, "seeds": 1, "permutations": 0, "folds": 3}
        made = protocol.Study(folder / "s", [protocol.Dataset(X, y)], **settings)
        made.add_baselines("logistic")
        made.run(n_jobs=1)


STEPS = {"Dataset": protocol.Dataset, "seal": protocol.seal, "seal, unseal": look, "Study": study}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--columns", type=int, default=20_000)
    arguments = parser.parse_args()
    array = np.random.default_rng(0).normal(size=(arguments.rows, arguments.columns))
    frame, y = pd.DataFrame(array).add_prefix("gene "), np.arange(arguments.rows) % 2
    worst = 0.0
    print(f"{'':<14}{'array':>7}{'frame':>7}{'ratio':>7}")
    for name, step in STEPS.items():
        of_array, of_frame = (seconds(partial(step, X, y), 2) for X in (array, frame))
        worst = max(worst, of_frame / of_array)
        print(f"{name:<14}{of_array:>7.2f}{of_frame:>7.2f}{of_frame / of_array:>7.2f}")
    print(f"Largest ratio: {worst:.2f} (target: at most {TARGET_RATIO})")
    return int(worst > TARGET_RATIO)


if __name__ == "__main__":
    sys.exit(main())
