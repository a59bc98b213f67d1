"""Set the time that a study says it expects beside the time that it takes.

    python benchmarks/expected_time.py [--rows demo paper large] [--preset NAME]

demo   the plan of `protocol demo`
paper  `examples/paper.toml` (about seven minutes with the preset `efficient`)
large  all baselines on 100,000 x 50 numbers, with one seed (about a quarter of an hour)

Each runs with one job. The study's clocks are set to read CPU time, so that other work on the
machine does not count. The exit status is 1 if the first estimate is off by a factor over 2.
"""

import argparse
import sys
import time
import tomllib
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
from measuring import scratch

import protocol
from protocol.study.plan._file import Plan
from protocol.study.steps import _clock
from protocol.study.steps._order import Steps

ROOT = Path(__file__).resolve().parent.parent


def demo(folder: Path, preset: str) -> Steps:
    return Steps.of(Plan.read(ROOT / "protocol" / "cli" / "demo.toml"), folder)


def paper(folder: Path, preset: str) -> Steps:
    from landmarks import LandmarkClassifier

    plan = tomllib.loads((ROOT / "examples" / "paper.toml").read_text("utf-8"))
    study = protocol.Study(folder, plan["datasets"], preset=preset)
    study.add("landmarks", LandmarkClassifier(), plan["models"]["landmarks"]["space"])
    study.add_baselines()
    return study._steps


def large(folder: Path, preset: str) -> Steps:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 50))
    y = X[:, 0] + X[:, 1] * X[:, 2] > rng.normal(size=len(X)) / 2
    study = protocol.Study(folder, [protocol.Dataset(X, y, name="large")], preset=preset, seeds=1)
    study.add_baselines()
    return study._steps


def measure(steps: Steps) -> tuple[float, float, float]:
    """Return the first estimate, when it was given, and the time to the results."""
    said, text, start = [], _clock.expectation_text, time.process_time()

    def heard(expected, revised):
        said.append((expected.seconds, time.process_time() - start))
        return text(expected, revised=revised)

    cpu = SimpleNamespace(monotonic=time.process_time, perf_counter=time.process_time)
    with (
        mock.patch.multiple(_clock, time=cpu, expectation_text=heard),
        mock.patch("protocol.search.sharing._steps.time", cpu),
    ):
        steps.unseal()
    return *said[0], time.process_time() - start


ROWS = {"demo": demo, "paper": paper, "large": large}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", nargs="+", default=list(ROWS), choices=ROWS)
    parser.add_argument("--preset", default="efficient", help="for paper and large")
    args, missed = parser.parse_args(), False
    sys.path.append(str(ROOT / "examples"))
    for name in args.rows:
        with scratch() as folder:
            expected, when, taken = measure(ROWS[name](folder / name, args.preset))
        missed |= (off := not 0.5 <= expected / taken <= 2)
        print(
            f"{name}: expected {expected:.0f} s after {when:.0f} s, took {taken:.0f} s: "
            f"{expected / taken:.2f} (0.5 to 2{': MISSED' * off})",
            flush=True,
        )
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
