"""Every pipeline of the corpus gets its label, and prints what it prints without the audit."""

import ast
import itertools
import json
import re
from pathlib import Path

import pytest

from protocol.audit import run
from tests.audit.programs import notebook

CORPUS = Path(__file__).parent / "corpus"
CASES = [
    pytest.param(labels.parent / name, label, id=f"{labels.parent.name}/{name}")
    for labels in sorted(CORPUS.glob("*/labels.json"))
    for name, label in json.loads(labels.read_bytes()).items()
]


def printed(path):
    """Return the output without the timings of `%time`."""
    return re.sub(r"(?m)^(CPU times|Wall time): .*", "", path.read_text(encoding="utf-8"))


def in_cells(path, folder):
    """Audit a script as a notebook with one cell for each statement; return its faults."""
    source = path.read_text(encoding="utf-8")
    lines, starts = source.splitlines(), [0]
    starts += sorted({node.end_lineno for node in ast.parse(source).body})
    cells = ["\n".join(lines[start:end]) for start, end in itertools.pairwise(starts)]
    here = f"import sys; sys.path.insert(0, {str(path.parent)!r}); __file__ = {str(path)!r}"
    (folder / "cells.ipynb").write_text(notebook(here, *cells), encoding="utf-8")
    findings = run(folder / "cells.ipynb")["findings"]
    return {(each["rule"], each["source"]) for each in findings if each["severity"] != "note"}


@pytest.mark.parametrize(("path", "label"), CASES)
def test_a_pipeline_gets_its_label_in_cells_too_and_keeps_its_output(path, label, warm, tmp_path):
    assert warm.run(path, tmp_path / "plain") == 0
    report = run(path)

    assert printed(tmp_path / "audited.out") == printed(tmp_path / "plain.out")
    assert printed(tmp_path / "plain.out").strip()
    faults = [each for each in report["findings"] if each["severity"] != "note"]
    if path.suffix == ".py":
        assert in_cells(path, tmp_path) == {(each["rule"], each["source"]) for each in faults}
    if not label["rules"]:
        assert faults == []
        assert report["status"] in ("clean", "partly-traced")
        return
    lines = [label["line"], *label.get("also", ())]
    assert any(
        each["rule"] in label["rules"]
        and each["line"] in lines
        and each["cell"] == label.get("cell")
        for each in faults
    ), faults
    assert not [each for each in report["untraced"] if "could not be followed (" in each["message"]]


def test_the_text_alone_shows_most_faults_of_its_rules_and_blames_no_sound_pipeline():
    rules = {"preprocessing-leak", "train-test-overlap", "test-set-selection"}
    found = []
    for path, label in (case.values for case in CASES):
        findings = run(path, static=True)["findings"]
        assert label["rules"] or not findings, path
        if rules & set(label["rules"]):
            lines = [label["line"], *label.get("also", ())]
            found.append(any(f["rule"] in label["rules"] and f["line"] in lines for f in findings))

    assert sum(found) >= 0.75 * len(found) > 0
