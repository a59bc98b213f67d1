"""SARIF as GitHub's code scanning reads it."""

import json
from pathlib import Path

import pytest

from tests.audit.programs import LEAK, SCORE, START, command, notebook

pytestmark = pytest.mark.usefixtures("warm")


def sarif(name, text, *options):
    Path(name).write_text(text, encoding="utf-8")
    log = json.loads(command(name, "--format", "sarif", *options).output)
    assert log["version"] == "2.1.0"
    (only,) = log["runs"]
    return only


def test_a_result_has_its_rule_place_and_path():
    only = sarif("my script.py", START + LEAK + SCORE)
    (leak,) = [each for each in only["results"] if each["level"] != "note"]

    assert only["invocations"][0]["executionSuccessful"] is True
    assert only["tool"]["driver"]["rules"][leak["ruleIndex"]]["id"] == leak["ruleId"]
    assert (leak["ruleId"], leak["level"]) == ("preprocessing-leak", "warning")
    assert leak["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20script.py"},
        "region": {"startLine": 5},
    }
    steps = leak["codeFlows"][0]["threadFlows"][0]["locations"]
    assert steps[-1]["location"]["message"]["text"] == "scored: 38 rows"


def test_a_silenced_finding_is_left_out():
    silenced = LEAK.replace("\n", "  # protocol: ignore[preprocessing-leak]\n")

    assert sarif("a.py", START + silenced + SCORE, "--static")["results"] == []


@pytest.mark.parametrize("as_one_text", [False, True])
def test_a_notebook_s_region_is_the_line_of_its_json_that_holds_the_code(as_one_text):
    source = 'x = "\\n{["\n' + LEAK
    cell = {
        "cell_type": "code",
        "outputs": [{"source": ["a decoy\n"], "data": {"cells": [{}]}}],
        "source": source if as_one_text else source.splitlines(True),
    }
    text = notebook(START, cell, SCORE)
    location = sarif("n.ipynb", text, "--static")["results"][0]["locations"][0]

    assert ".max()" in text.splitlines()[location["physicalLocation"]["region"]["startLine"] - 1]
    assert location["properties"] == {"cell": 3, "line": 2}


def test_a_fingerprint_survives_new_lines_and_tells_equal_lines_apart():
    def prints(text):
        return [each["partialFingerprints"] for each in sarif("a.py", text, "--static")["results"]]

    first, second = prints(START + LEAK * 2 + SCORE)

    assert first != second
    assert prints(START + "\n# moved\n" + LEAK * 2 + SCORE) == [first, second]
