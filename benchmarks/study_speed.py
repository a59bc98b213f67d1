"""Time whole studies, each beside what it is compared with.

    python benchmarks/study_speed.py [--rows script overhead workers commands]

script    a default study against `plain_study.py`, in CPU time on one core (about six minutes)
overhead  the share of a study of three small datasets that is not fitting and scoring
workers   that study's wall time with one worker over that with two; it needs two idle cores
commands  `protocol --help` and `protocol report` against importing scikit-learn

The exit status is 1 if a row misses its target.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import plain_study
from measuring import scratch, timed
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_limits

import protocol

Row = tuple[str, float, str, float]  # what, the measured value, "at least" or "at most", target

MINUTE_DATASETS = ["sonar", "vote", "wdbc"]


def default_study(path: Path, datasets: list[str], reference: str, n_jobs: int = 1):
    study = protocol.Study(path, datasets, reference=reference)
    study.add_baselines()
    return study.run(n_jobs=n_jobs)


def warm_up(folder: Path) -> None:
    """Pay for the imports."""
    study = protocol.Study(folder / "warm", ["iris"], permutations=1, budget=1, seeds=2)
    study.add_baselines("tree", "knn")
    study.run()


def script(folder: Path, args: argparse.Namespace) -> list[Row]:
    with timed() as ours:
        default_study(folder / "script", args.datasets, args.reference)
    with timed() as plain, threadpool_limits(1):
        plain_study.run(args.datasets, args.reference, n_jobs=1)
    what = f"plain script ({plain.total:.0f} s) over a study ({ours.total:.0f} s)"
    return [(what, plain.total / ours.total, "at least", 1.8)]


def overhead(folder: Path, args: argparse.Namespace) -> list[Row]:
    # In wall time waiting for the disk counts, and so does other work on the machine.
    with timed(time.process_time if args.cpu else time.perf_counter) as times:
        default_study(folder / "overhead", MINUTE_DATASETS, "tree")
    what = f"percent of {times.total:.0f} s outside fitting and scoring"
    return [(what, 100 * times.own / times.total, "at most", 5)]


def workers(folder: Path, args: argparse.Namespace) -> list[Row]:
    seconds, predictions = [], []
    for n_jobs in (1, 2):
        start = time.perf_counter()
        results = default_study(folder / f"jobs-{n_jobs}", MINUTE_DATASETS, "tree", n_jobs)
        seconds.append(time.perf_counter() - start)
        predictions.append(results.predictions)
    if not predictions[0].equals(predictions[1]):
        raise SystemExit("One worker and two predict differently.")
    what = f"one worker ({seconds[0]:.0f} s) over two ({seconds[1]:.0f} s)"
    return [(what, seconds[0] / seconds[1], "at least", 1.7)]


def large_study(path: Path) -> None:
    rng = np.random.default_rng(0)
    datasets = []
    for number in range(30):
        X = rng.normal(size=(400, 5))
        datasets.append(protocol.Dataset(X, X[:, 0] > rng.normal(size=400), name=f"data {number}"))
    study = protocol.Study(path, datasets, permutations=2)
    for number in range(15):
        study.add(f"model {number}", GaussianNB(var_smoothing=number + 1e-9))
    study.run()


def commands(folder: Path, args: argparse.Namespace) -> list[Row]:
    large_study(folder / "large")
    calls = {
        "import": ["-c", "import sklearn"],
        "help": ["-m", "protocol", "--help"],
        "report": ["-m", "protocol", "report", folder / "large"],
    }
    fastest = dict.fromkeys(calls, float("inf"))
    for _ in range(7):
        for name, call in calls.items():
            start = time.perf_counter()
            subprocess.run([sys.executable, *call], check=True, capture_output=True)
            fastest[name] = min(fastest[name], time.perf_counter() - start)
    unit = fastest["import"]
    return [
        (
            f"--help over importing scikit-learn ({unit:.2f} s)",
            fastest["help"] / unit,
            "at most",
            0.25,
        ),
        ("report of 30 x 15 over that import", fastest["report"] / unit, "at most", 3),
    ]


ROWS = {"script": script, "overhead": overhead, "workers": workers, "commands": commands}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", nargs="+", default=list(ROWS), choices=ROWS)
    parser.add_argument("--datasets", nargs="+", default=["sonar", "credit-g"], help="for script")
    parser.add_argument("--reference", default="svm", help="for script: the model to shuffle for")
    parser.add_argument("--cpu", action="store_true", help="for overhead: CPU time, not wall time")
    args = parser.parse_args()
    missed = False
    with scratch() as folder:
        warm_up(folder)
        for name in args.rows:
            for what, value, side, target in ROWS[name](folder, args):
                met = value >= target if side == "at least" else value <= target
                missed |= not met
                print(f"{what}: {value:.2f} ({side} {target}{'' if met else ': MISSED'})")
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
