"""Time whole studies beside the first release, which is taken from git by its commit.

    python benchmarks/first_release.py [--rows small svm paper]

small  a default study of `sonar` with `forest` as the reference: the first release over today's
       code with the same scores, and over `preset = "efficient"` (about five CPU minutes)
svm    that study with `svm` alone, whose fits are so quick that any overhead shows
paper  the study of `examples/paper.toml`: the first release over `efficient` (about 20 CPU minutes)

Each study runs in a process of its own with one job, and the figure is its CPU time without the
imports. The exit status is 1 if a row misses its target, or if scores differ that should not.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

from measuring import scratch

ROOT = Path(__file__).resolve().parent.parent
COMMIT = "a8bad4c"

Row = tuple[str, float, float]  # what, the ratio, its target


@dataclass
class Run:
    seconds: float
    scores: list[list[object]]


def run_here(folder: str, plan: str) -> None:
    """Run a plan by the names that both releases have, and print its time and scores."""
    from landmarks import LandmarkClassifier

    import protocol

    keys = json.loads(plan)
    datasets, space, baselines = (keys.pop(key, ()) for key in ("datasets", "space", "baselines"))
    study_class = protocol.Study  # The first use imports it.
    start = time.process_time()
    study = study_class(folder, datasets, **keys)
    if space:
        study.add("landmarks", LandmarkClassifier(), space)
    study.add_baselines(*baselines)
    results = study.run(n_jobs=1)
    seconds = time.process_time() - start
    scores = results.scores[["dataset", "model", "estimate", "validation"]].to_numpy().tolist()
    print(json.dumps({"seconds": seconds, "scores": scores}))


def timed_study(package: Path, **plan: object) -> Run:
    path = os.pathsep.join(map(str, (package, ROOT / "examples", ROOT / "benchmarks")))
    program = "import sys, first_release; first_release.run_here(*sys.argv[1:])"
    with scratch() as folder:
        done = subprocess.run(
            [sys.executable, "-c", program, "study", json.dumps(plan)],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise SystemExit(done.stderr)
    run = Run(**json.loads(done.stdout))
    which = "today's code" if package == ROOT else "the first release"
    print(f"  {which}, {plan.get('preset', 'classic')}: {run.seconds:.0f} s", flush=True)
    return run


def small(first: Path) -> list[Row]:
    plan = {"datasets": ["sonar"], "reference": "forest"}
    old, same = timed_study(first, **plan), timed_study(ROOT, **plan)
    if old.scores != same.scores:
        raise SystemExit(f"The scores differ:\n{old.scores}\n{same.scores}")
    efficient = timed_study(ROOT, **plan, preset="efficient")
    return [
        ("small study, the same scores", old.seconds / same.seconds, 1.5),
        ("small study, efficient", old.seconds / efficient.seconds, 5),
    ]


def svm(first: Path) -> list[Row]:
    plan = {"datasets": ["sonar"], "baselines": ["svm"]}
    pairs = [[timed_study(each, **plan).seconds for each in (first, ROOT)] for _ in range(2)]
    old, new = map(min, zip(*pairs, strict=True))
    return [("svm alone", old / new, 1)]


def paper(first: Path) -> list[Row]:
    written = tomllib.loads((ROOT / "examples" / "paper.toml").read_text("utf-8"))
    plan = {
        "datasets": [each["source"] for each in written["datasets"]],
        "space": written["models"]["landmarks"]["space"],
    }
    old, efficient = timed_study(first, **plan), timed_study(ROOT, **plan, preset="efficient")
    return [("paper-sized study, efficient", old.seconds / efficient.seconds, 2.5)]


ROWS = {"small": small, "svm": svm, "paper": paper}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", nargs="+", default=list(ROWS), choices=ROWS)
    names, missed = parser.parse_args().rows, False
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True, check=True)
    with scratch() as first:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(first, filter="data")
        for what, ratio, target in (row for name in names for row in ROWS[name](first)):
            missed |= ratio < target
            print(f"{what}: {ratio:.2f} (at least {target}{': MISSED' * (ratio < target)})")
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
