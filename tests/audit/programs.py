"""What the audit's tests build their programs from."""

import json

import typer
from typer.testing import CliRunner

from protocol.cli._audit import audit

START = """from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
iris = load_iris(as_frame=True).frame.set_axis(list("pqrsy"), axis=1)
"""
LEAK = 'iris["p"] = iris["p"] / iris["p"].max()\n'
SCORE = """A, B, a, b = train_test_split(iris.drop(columns="y"), iris["y"], random_state=0)
print(GaussianNB().fit(A, a).score(B, b))
"""


def command(*args):
    app = typer.Typer()
    app.command()(audit)
    return CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)


def notebook(*cells):
    """Return a notebook as Jupyter saves it. Its first cell is a title, so code starts at 2."""
    code = [
        {"cell_type": "code", "source": each.splitlines(True)} if isinstance(each, str) else each
        for each in cells
    ]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "# Title"}, *code]}, indent=1)


def faults(report, *keys):
    found = [each for each in report["findings"] if each["severity"] != "note"]
    return [tuple(each[key] for key in ("rule", *keys)) for each in found]
