"""The command's streams, formats, exit status and refusals."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import protocol.audit
from protocol import InputError
from protocol.audit import run
from tests.audit.programs import command, notebook

GIVEN = Path(__file__).parent / "corpus" / "given"
EXAMPLES = Path(__file__).parents[2] / "examples"


def test_run_is_all_that_is_public():
    assert protocol.audit.__all__ == ["run"]


def test_the_report_takes_standard_output_and_the_program_s_moves_aside(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "protocol", "audit", GIVEN / "p33.ipynb", "--format", "json"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    report = json.loads(done.stdout)

    assert done.returncode == 1
    assert "accuracy 0.9" in done.stderr
    assert report["format_version"] == 1
    assert report["findings"][0].keys() >= {"rule", "severity", "file", "message", "fix"}
    assert (report["findings"][0]["cell"], report["findings"][0]["line"]) == (2, 2)


def test_the_help_says_that_the_program_runs():
    assert "The audit runs the program" in command("--help").output


def test_the_text_shows_line_path_rows_reason_and_fix(warm):
    done = command(GIVEN / "p27.py")
    text = " ".join(done.output.split())

    assert done.exit_code == 1
    assert "p27.py:9: error: train-test-overlap reg = RandomForestRegressor(" in text
    assert "on 50 of the 142 rows scored at line 10" in text
    assert "Path: load_diabetes (442 rows, line 6) -> " in text
    assert "sliced (142 rows, line 8)" in text
    assert "Why: A model can remember" in text
    assert "Fix: Split once" in text


def test_a_program_without_a_score_is_not_called_clean(warm, tmp_path):
    (tmp_path / "empty.py").write_text("print('hello')", encoding="utf-8")
    done = command("empty.py")

    assert done.exit_code == 3
    assert "not known to be clean" in done.output


def test_control_codes_in_the_source_do_not_reach_the_terminal(warm, tmp_path):
    source = (GIVEN / "p12.py").read_text(encoding="utf-8")
    source = source.replace("fit(X, y)", "fit(X, y)  # \x1b[2J")
    (tmp_path / "odd.py").write_text(source, encoding="utf-8")
    command("odd.py", "--output", "report.txt")

    assert r"# \x1b[2J" in (tmp_path / "report.txt").read_text(encoding="utf-8")


def test_the_leaky_example_fails_and_its_repair_is_clean(warm):
    leaky, repaired = run(EXAMPLES / "leaky.py"), command(EXAMPLES / "leaky_repaired.py")

    errors = [each["rule"] for each in leaky["findings"] if each["severity"] == "error"]
    assert errors == ["preprocessing-leak", "test-set-selection"]
    assert repaired.exit_code == 0
    assert "0 errors, 0 warnings, 0 notes. No fault was found in the scores" in repaired.output


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("missing.py", None, "Cannot read .*missing.py"),
        ("a.py", b"x = 1\ny = (", "a.py, line 2 is not valid Python"),
        ("a.py", b"\x00\xff", "is not valid Python"),
        ("a.py", b"return 1", "line 1 is not valid Python"),
        ("a.ipynb", b'{"cells": [', "is not a notebook"),
        ("a.ipynb", b"[]", "is not a notebook"),
        ("a.ipynb", b'{"worksheets": []}', "it has no 'cells'"),
        ("a.ipynb", b'{"cells": [{"cell_type": "code", "source": 3}]}', "is not a notebook"),
        ("a.ipynb", b'{"cells": [], "metadata": {"kernelspec": {"language": "R"}}}', "in R"),
        ("a.ipynb", notebook("%time 1", "x = 1\nif x").encode(), "cell 3, line 2 is not valid"),
    ],
)
def test_a_file_that_cannot_run_is_refused_with_the_cause(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        run(tmp_path / name)


def test_bad_options_are_listed_together():
    with pytest.raises(InputError, match="(?s)3 problems.*args.*randomize_labels.*timeout"):
        run(GIVEN / "p01.py", "--fast", randomize_labels=-1, timeout=0)


@pytest.mark.parametrize("output", ["program.py", "no/such/folder.txt", "."])
def test_an_unusable_output_is_refused_before_the_program_runs(tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "program.py").write_text("open('ran', 'w')", encoding="utf-8")
    with pytest.raises(InputError):
        command("program.py", "--output", output)

    assert [path.name for path in tmp_path.iterdir()] == ["program.py"]
