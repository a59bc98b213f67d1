"""The program behaves as it does without the audit. These run in real new interpreters."""

import json
import subprocess
import sys
import textwrap

import pytest

from protocol.audit import run

LANGUAGE = '''
"""A docstring."""
import os
os.environ["OMP_NUM_THREADS"] = "1"
import asyncio, collections, dataclasses, enum, pickle, random, sys, typing, warnings
print("numpy" in sys.modules, __doc__, __name__, __file__, sys.argv, os.getcwd(), sys.path[0])
print(sorted(globals()), __spec__, __package__)
import numpy as np
import helper

class Base:
    __secret = 1
    def who(self): return self.__secret
class Child(Base):
    squares = [n * n for n in range(3)]
    def who(self): return super().who() + 1
print(Child().who(), Child.squares)

@dataclasses.dataclass
class Point:
    x: typing.Optional[int] = None
    tags: list[str] = dataclasses.field(default_factory=list)
class Colour(enum.Enum):
    RED = 1 + len("a")
Pair = collections.namedtuple("Pair", "a b")
print(Point.__annotations__, Pair.__module__, pickle.dumps([Point(1), Pair(1, 2), helper.twice]))

def scopes(n):
    total = 0
    for i in range(n):
        total += (last := i * 2)
    match Colour.RED, total:
        case Colour.RED, -1 | 6: kind = "six"
        case _: kind = "other"
    return sorted(locals()), eval("total + last"), kind
print(scopes(3))

def talk():
    heard = [(yield 1), (yield 2)]
    return heard
talker = talk()
try:
    print(next(talker), talker.send("a"), talker.send("b"))
except StopIteration as stop:
    print(stop.value)
async def later(n):
    return [await asyncio.sleep(0, i) + 1 for i in range(n)]
print(asyncio.run(later(2)))

class Loud(list):
    def __len__(self): print("len"); return super().__len__()
    def __iter__(self): print("iter"); return super().__iter__()
    def __getattr__(self, name): print("getattr", name); raise AttributeError(name)
    def __call__(self, value): return value
    def __del__(self): print("gone")
    @property
    def cells(self): print("cells"); return self
def say(value): print("say", value); return value
loud = Loud(range(5))
say(loud).cells[say(0)] += say(5)
loud[say(1)], loud[say(2)] = say(7), say(8)
print(loud(3), repr(loud), say(1) < say(2) < say(0) < say(9))
del loud
print("after")

for faulty in (lambda: None(), lambda: [][0], lambda: 1 + "a", lambda: np.zeros(20).nope):
    try: faulty()
    except Exception as error: print(repr(error))
try: first, second = np.arange(30)
except ValueError as error: print(error)

data = np.arange(40.0)
data += 1
view = data[5:]
view[0] = -1
print(data.sum(), [*data[:2]], f"{data.mean():>{4 + 4}.2f} {data[0]=}")
grown = np.ones(12)
grown.resize(14)
print(grown.size, np.ones(12)[0] / np.zeros(12)[0])
warnings.warn("careful", stacklevel=1)

def deep(n): return n and deep(n - 1) + 1
print(deep(800), sum(helper.twice(i) % 7 for i in range(30_000)))
random.seed(1); np.random.seed(1)
rows = list(range(50)); random.shuffle(rows); np.random.shuffle(data)
print(rows, data[:3], random.random(), np.random.rand())
print(input(), [name for name in sys.modules if name.startswith(("pandas", "sklearn"))])
(data
    .reshape(2, 20)
    .reshape(7))
'''

LIBRARIES = """
import pickle, subprocess, sys
import cloudpickle, numpy as np, pandas as pd
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sklearn.utils import resample, shuffle

np.random.seed(0)
frame = load_iris(as_frame=True).frame
least = 1
print(len(frame.query("target >= @least")), type(shuffle(frame)), len(resample(frame, frame)))
X, y = frame.iloc[:, :4], frame.target
parts = train_test_split(X, y)
forest = RandomForestClassifier(3).fit(parts[0], parts[2])
print(type(parts), len(parts), forest.score(parts[1], parts[3]))
for cv in (KFold(3, shuffle=True), KFold(3, shuffle=True, random_state=np.random.RandomState(1))):
    print(cross_val_score(forest, X, y, cv=cv), cross_val_score(forest, X, y, cv=cv.split(X)))
print(np.random.rand(), pickle.dumps(parts[1].to_numpy()).hex()[-99:], sorted(vars(forest)))

def shipped(values):
    out = {}
    for key in values:
        out[key] = f"{[each * 2 for each in values][0]}"
    return out
loader = "import pickle, sys; print(pickle.load(sys.stdin.buffer)([4]), 'protocol' in sys.modules)"
sys.stdout.flush()
subprocess.run([sys.executable, "-c", loader], input=cloudpickle.dumps(shipped), check=True)
"""


def both_ways(folder, source, *args):
    (folder / "program.py").write_text(textwrap.dedent(source), encoding="utf-8")
    audit = ["-m", "protocol", "audit", "program.py", "--format=json", "--output=report.json", "--"]
    options = {"cwd": folder, "capture_output": True, "text": True, "input": "typed\n"}
    plain = subprocess.run([sys.executable, "program.py", *args], **options)
    audited = subprocess.run([sys.executable, *audit, *args], **options)
    return plain, audited, json.loads((folder / "report.json").read_bytes())


def test_the_language_means_the_same_down_to_warnings_and_the_traceback(tmp_path):
    (tmp_path / "helper.py").write_text("def twice(n):\n    return 2 * n\n", encoding="utf-8")
    plain, audited, report = both_ways(tmp_path, LANGUAGE, "--format", "two words", "--")

    assert "cannot reshape" in plain.stderr
    assert audited.stdout == plain.stdout
    assert audited.stderr == plain.stderr
    assert audited.returncode == 3
    assert report["failed"]


def test_random_streams_splits_and_pickles_are_the_same(tmp_path):
    plain, audited, report = both_ways(tmp_path, LIBRARIES)

    assert "{4: '8'} False" in plain.stdout
    assert (audited.stdout, audited.stderr) == (plain.stdout, plain.stderr)
    assert (audited.returncode, report["status"]) == (0, "clean")


def test_no_file_of_the_user_is_changed_or_added(tmp_path):
    files = {"program.py": "import helper\nhelper.go()\n", "helper.py": "def go():\n    print(1)\n"}
    for name, source in files.items():
        (tmp_path / name).write_text(source, encoding="utf-8")
    run(tmp_path / "program.py")

    assert {path.name: path.read_text(encoding="utf-8") for path in tmp_path.iterdir()} == files


LEAK_THEN = """
import os, time
import numpy as np
rows = np.random.default_rng(0).normal(size=(40, 3))
rows = rows - rows.mean(axis=0)
X, y = rows[:, :2], rows[:, 2]
weights = np.linalg.lstsq(X[:30], y[:30])[0]
print(np.mean((X[30:] @ weights - y[30:]) ** 2))
"""


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("raise KeyError('late')", "KeyError: 'late'"),
        ("raise SystemExit(4)", "status 4"),
        ("os._exit(9)", "status 9"),
        ("time.sleep(600)", "stopped after 6 seconds"),
    ],
)
def test_a_program_that_dies_or_hangs_keeps_its_findings(tmp_path, ending, cause):
    path = tmp_path / "program.py"
    path.write_text(LEAK_THEN + ending, encoding="utf-8")
    report = run(path, timeout=6 if "sleep" in ending else None)

    assert (report["findings"][0]["rule"], report["findings"][0]["line"]) == (
        "preprocessing-leak",
        5,
    )
    assert report["failed"]
    assert cause in report["untraced"][0]["message"]
