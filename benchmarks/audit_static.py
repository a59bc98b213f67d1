"""What a static audit costs: `python benchmarks/audit_static.py`.

Reads notebooks of growing length, made of the test corpus's scripts, in a new process each. The
CPU time is set beside that of importing scikit-learn.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CORPUS = Path(__file__).parents[1] / "tests" / "audit" / "corpus"


def cpu_time(*arguments: str) -> float:
    """Return the least of three runs."""
    times = []
    for _ in range(3):
        before = os.times()
        done = subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL)
        if done.returncode not in (0, 1):
            raise SystemExit(f"{arguments} ended with status {done.returncode}")
        after = os.times()
        times.append(sum(after[2:4]) - sum(before[2:4]))
    return min(times)


def notebook(length: int) -> str:
    cells: list[list[str]] = []
    for script in itertools.cycle(sorted(CORPUS.glob("*/*.py"))):
        if sum(map(len, cells)) >= length:
            break
        cells.append(script.read_text(encoding="utf-8").splitlines(keepends=True))
    return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})


def main() -> None:
    importing = cpu_time("-c", "import sklearn")
    print(f"import sklearn: {importing:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "long.ipynb"
        for length in (1, 2_000, 4_000, 8_000, 16_000):
            path.write_text(notebook(length), encoding="utf-8")
            time = cpu_time("-m", "protocol", "audit", "--static", str(path))
            print(f"{length:>6,} lines: {time:.2f} s, {time / importing:.2f}x")


if __name__ == "__main__":
    main()
