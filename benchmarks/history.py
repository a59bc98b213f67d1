"""How many reuses of a test set the history knows, whether it errs, and what it costs.

python benchmarks/history.py [reuses] [unrelated] [cost] [--seed N]
"""

import argparse
import io
import sys
import time
import warnings
from contextlib import redirect_stderr
from functools import partial
from itertools import count, islice

import numpy as np
from history_cases import REUSES, bundled, disjoint_pairs, made_up_pairs
from measuring import scratch

import protocol
from protocol.core._rows import Sample, take
from protocol.sealing import Design, LabelledRows, record_opening
from protocol.sealing._designs import Layout

DATASETS = ["breast-w", "credit-g", "digits", "dna", "glass", "ionosphere", "iris", "satimage"]
DATASETS += ["segment", "sonar", "soybean", "spambase", "vehicle", "vote", "vowel", "wdbc"]
DATASETS += ["wine", "zoo"]
TARGET_KNOWN, TARGET_COST, PAIRS, OPENINGS = 0.9, 0.1, 1000, 1000


def earlier_openings(X, y, receipt: str, seed: int = 0) -> set[str]:
    """Split as `seal` does, and tell the history as `unseal` does."""
    split = Design(seed, 0.25, 2).split(Sample(y, np.arange(len(y))), Layout())
    parts = [(take(X, rows), y[rows]) for rows in (split.dev, split.test)]
    rows = LabelledRows(parts, np.append(split.dev, split.test))
    return record_opening({"data": lambda: rows}, ["data"], receipt, ()).receipts["data"]


def known(first, second, seed: int) -> bool:
    with scratch():
        earlier_openings(*first, "first")
        return bool(earlier_openings(*second, "second", seed))


def reuses(draw) -> bool:
    data, missed = {name: bundled(name) for name in DATASETS}, 0
    for way, edit in REUSES.items():
        unknown = [name for name, it in data.items() if not known(it, edit(*it, draw), seed=1)]
        missed += len(unknown)
        print(f"{way:<42}{len(data) - len(unknown):>3} of {len(data)}  {' '.join(unknown)}")
    share = 1 - missed / len(REUSES) / len(data)
    print(f"Known: {share:.1%} of {len(REUSES)} ways on {len(data)} datasets (target: 90%)")
    return share >= TARGET_KNOWN


def unrelated_pairs(draw):
    while True:
        yield from made_up_pairs(draw)
        for name in DATASETS:
            for way, *pair in disjoint_pairs(*bundled(name), draw):
                yield f"{name}, {way}", *pair


def unrelated(draw) -> bool:
    """Both sides have one seed, so that their test rows stand in the same places."""
    pairs = zip(count(), islice(unrelated_pairs(draw), PAIRS))
    matched = [name for at, (name, *pair) in pairs if known(*pair[:: (-1) ** at], seed=0)]
    print(f"Matched: {len(matched)} of {PAIRS:,} unrelated pairs (target: 0)", *matched, sep="\n")
    return not matched


def seconds(work, repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        began = time.process_time()
        with redirect_stderr(io.StringIO()):
            work()
        times.append(time.process_time() - began)
    return min(times)


def small_study() -> None:
    with scratch() as folder:
        study = protocol.Study(folder / "s", ["wdbc"], budget=2, seeds=1, permutations=0)
        study.add_baselines("logistic", "stump")
        study.run(n_jobs=1)


def look(X, y) -> None:
    with scratch():
        protocol.seal(X, y).unseal({"first class": lambda rows: np.zeros(len(rows), int)})


def cost(draw) -> bool:
    with scratch():
        opening = partial(earlier_openings, *bundled("wdbc"), "mine")
        alone = seconds(opening, 20)
        made_up = (each for _ in count() for _, *pair in made_up_pairs(draw) for each in pair)
        for number, data in enumerate(islice(made_up, OPENINGS)):
            earlier_openings(*data, str(number))
        added = (seconds(opening, 20) - alone) / seconds(small_study)
    print(f"{OPENINGS:,} earlier openings add {added:.1%} to a small study (target: 10%)")
    for shape in ((1_000_000, 20), (200, 20_000)):
        X, y = draw.normal(size=shape), draw.integers(2, size=shape[0])
        rows = LabelledRows(
            [(X[len(y) // 4 :], y[len(y) // 4 :]), (X[: len(y) // 4], y[: len(y) // 4])]
        )
        with scratch():
            own = seconds(partial(record_opening, {"data": lambda: rows}, ["data"], "r", ()), 2)  # noqa: B023
        whole = seconds(partial(look, X, y), 2)
        print(
            f"On {shape[0]:,} x {shape[1]:,}, the history is {own / whole:.0%} of seal and unseal"
        )
    return added <= TARGET_COST


def main() -> int:
    parts = {"reuses": reuses, "unrelated": unrelated, "cost": cost}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    met = [parts[name](np.random.default_rng(arguments.seed)) for name in arguments.parts]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
