"""What the static pass takes, and that nothing it is given makes it fail."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from protocol import InputError
from protocol.audit import run
from tests.audit.programs import LEAK, SCORE, START, command, faults, notebook

ROOT = Path(__file__).parents[3]


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def test_nothing_is_run_or_imported():
    written("steps.py", "open('imported', 'w')\ndef scaled(t):\n    return t / t.std()\n")
    written("a.py", f"open('ran', 'w')\nimport steps\n{START}iris = steps.scaled(iris)\n{SCORE}")
    check = (
        "import protocol, sys; r = protocol.audit.run('a.py', static=True); f = r['findings'][0]"
    )
    check += (
        "; print(f['file'], f['line'], f['evidence'], {'sklearn', 'pandas'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True)

    assert done.stdout == "steps.py 3 static set()\n"
    assert sorted(path.name for path in Path().iterdir()) == ["a.py", "steps.py"]


def test_without_a_finding_it_passes_but_is_never_called_clean():
    done = command("--static", written("a.py", START + SCORE))

    assert (done.exit_code, run("a.py", static=True)["status"]) == (0, "not-run")
    assert "not known to be clean" in done.output


def test_files_and_folders_are_read_together_as_the_hook_passes_them():
    for name in ("one.py", "work/two.py", "work/.ipynb_checkpoints/two.py", "work/env/lib.py"):
        written(name, START + LEAK + SCORE)
    written("work/env/pyvenv.cfg", "")
    written("work/deep/three.ipynb", notebook(START, LEAK, SCORE))
    hook = (ROOT / ".pre-commit-hooks.yaml").read_text(encoding="utf-8")
    entry = next(line for line in hook.splitlines() if "entry:" in line).split()
    done = command(*entry[3:], "one.py", "work", "--format", "json")

    assert (entry[1:3], done.exit_code) == (["protocol", "audit"], 1)
    files = [Path(file).name for _, file in faults(json.loads(done.output), "file")]
    assert files == ["one.py", "three.ipynb", "two.py"]


@pytest.mark.parametrize(
    "cell",
    [
        f"%%time\n{LEAK}",
        f"!pip install a \\\n  b\n%matplotlib inline\nfiles = !ls\niris.head?\n%time {LEAK}",
        f"for n in 'ab':\n    !echo $n\n{LEAK}",
        f"print 'rows: %d' % len(iris)\n{LEAK}",
        f">>> x = 1\n>>> {LEAK}",
    ],
)
def test_a_finding_keeps_its_line_among_magics_and_prompts(cell):
    report = run(written("n.ipynb", notebook(START, cell, SCORE)), static=True)

    assert faults(report, "cell", "line") == [("preprocessing-leak", 3, cell.count("\n"))]
    assert report["untraced"] == []


def test_a_cell_that_does_not_parse_is_listed_and_what_it_sets_is_forgotten():
    listed = run(written("n.ipynb", notebook(START, LEAK, "x = 1\nif x", SCORE)), static=True)
    forgot = run(written("n.ipynb", notebook(START, LEAK, "iris = load(", SCORE)), static=True)

    assert [(each["cell"], each["line"]) for each in listed["untraced"]] == [(4, 2)]
    assert (faults(listed), faults(forgot)) == ([("preprocessing-leak",)], [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.py", b"\x00\xff"),
        ("a.py", b"x = " + b"(" * 500 + b")" * 500),
        ("a.py", b"x = 1" + b" + y" * 2000),
        ("a.ipynb", b""),
        ("a.ipynb", b'{"cells": [3]}'),
        ("a.ipynb", b'{"cells": [], "metadata": {"kernelspec": {"language": "R"}}}'),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_is_listed_and_fails_no_commit(name, content):
    done = command("--static", written(name, content))

    assert done.exit_code == 0
    assert f"Not traced:\n  {name}:1" in done.output


def test_a_script_loses_only_the_statement_that_does_not_parse():
    broken = "def show(t):\n    print(t)\n      print(t)\n"
    report = run(written("a.py", START + broken + LEAK + SCORE), static=True)

    assert faults(report, "line") == [("preprocessing-leak", 8)]
    assert [each["line"] for each in report["untraced"]] == [7]


def test_calls_that_multiply_are_cut_short():
    levels = "".join(f"def f{n}(t):\n" + f"    f{n + 1}(t)\n" * 9 for n in range(12))
    report = run(written("a.py", f"{START}{LEAK}{levels}f0(iris)\n{SCORE}"), static=True)

    assert faults(report) == [("preprocessing-leak",)]


@pytest.mark.parametrize("step", ["a.extend(a)", "a = [*a, *a]", "a, b = [a, b], [b, a]"])
def test_lists_that_multiply_are_cut_short(step):
    growth = "a, b = [1, 2], [3, 4]\n" + f"{step}\n" * 60 + "c = a if input() else b\n"
    report = run(written("program.py", growth + START + LEAK + SCORE), static=True)

    assert (faults(report), report["untraced"]) == ([("preprocessing-leak",)], [])


def test_what_a_static_audit_cannot_do_is_refused():
    with pytest.raises(InputError, match="(?s)randomize_labels needs a run.*missing.py"):
        run("missing.py", static=True, randomize_labels=3)
    with pytest.raises(InputError, match="No script or notebook"):
        run(".", static=True)
    with pytest.raises(InputError, match="Only a static audit takes a folder"):
        run(".")
