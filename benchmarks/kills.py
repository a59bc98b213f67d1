"""Kill `protocol run` at random moments, and check that it always ends as an undisturbed run does.

    python benchmarks/kills.py [--kills 50] [--seed 0]

A study is killed and resumed until it finishes; then the next one starts. After every kill the
folder must pass `verify`, and no worker may be left.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from protocol.sealing import Folder
from protocol.sealing._events import Open, Tune
from protocol.study.record._rounds import state_of
from protocol.study.record._verify import verify

PLAN = """
[study]
budget = 4
seeds = 5
permutations = 4
baselines = ["majority", "knn", "tree"]

[[datasets]]
source = "iris"

[[datasets]]
source = "wine"

[models.mine]
estimator = "sklearn.tree:ExtraTreeClassifier"
space = { max_depth = [2, 4, "None"] }
"""


def start(work: Path, name: str) -> subprocess.Popen:
    command = [sys.executable, "-m", "protocol", "run", "plan.toml", "--jobs", "1"]
    return subprocess.Popen(
        [*command, "--out", name, "--format", "json"],
        cwd=work,
        env=os.environ | {"PROTOCOL_HOME": str(work / "history")},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def stamp(folder: Path) -> list[int]:
    return [path.stat().st_mtime_ns for path in (folder, folder / "ledger.sqlite") if path.exists()]


def wait_for_writes(process: subprocess.Popen, folder: Path, count: int) -> None:
    """Return after about `count` writes, so that kills fall on the work and not on the imports."""
    last = stamp(folder)
    while count and process.poll() is None:
        time.sleep(0.002)
        if (now := stamp(folder)) != last:
            count, last = count - 1, now


def kill(process: subprocess.Popen) -> None:
    workers = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.wait()
    deadline = time.monotonic() + 30
    while any(is_alive(worker) for worker in workers):
        if time.monotonic() > deadline:
            raise AssertionError("A worker outlived the command.")
        time.sleep(0.05)


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def check(folder: Path) -> str:
    """Verify the folder, and return the step that it has reached."""
    study = Folder(folder)
    problems = verify(study).problems
    assert not problems, problems
    assert len(study.ledger.find(Open)) <= 1, "The test sets were opened twice."
    trials = [(t.search, t.params, t.seed, t.fold) for t in study.ledger.trials()]
    assert len(trials) == len(set(trials)), "A finished trial was run again."
    state = state_of(study)
    return ("tuning" if study.ledger.find(Tune) else "sealing") if state == "sealed" else state


def run(kills: int, seed: int) -> Counter:
    """Return how many kills fell on each step, and how many studies were finished."""
    draw, seen = random.Random(seed), Counter()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "plan.toml").write_text(PLAN, encoding="utf-8")
        expected = start(work, "calm").communicate()[0]
        assert expected, "The undisturbed run printed nothing."
        left = kills
        while True:
            folder = work / f"study-{seen['finished']}"
            process = start(work, folder.name)
            if left:
                wait_for_writes(process, folder, draw.choice([1, 2, 3, 5, 8, 30, 80]))
                time.sleep(draw.uniform(0, 0.25))
                if process.poll() is None:
                    kill(process)
                    left -= 1
                    seen[check(folder)] += 1
                    continue
            assert process.communicate()[0] == expected, "The results differ."
            assert check(folder) == "opened"
            seen["finished"] += 1
            if not left:
                return seen


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    counts = run(arguments.kills, arguments.seed)
    print(f"{counts.pop('finished')} studies ended as the undisturbed one. Kills by step: {counts}")
