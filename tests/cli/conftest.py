import sys

import pytest
from joblib import parallel_config
from typer.testing import CliRunner

from protocol.cli._app import build
from protocol.search import Workers
from tests.study.toys import frame

PLAN = """
[study]
folds = 3
budget = 2
seeds = 2
permutations = 0
baselines = ["majority", "stump"]

[[datasets]]
source = "clinic.csv"
target = "y"

[models.mine]
estimator = "sklearn.linear_model:LogisticRegression"
space = { C = { low = 0.1, high = 10, log = true } }
"""


@pytest.fixture
def protocol(tmp_path, monkeypatch):
    """Run a command in a folder that holds plan.toml and clinic.csv, and check its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    frame().to_csv("clinic.csv", index=False)
    (tmp_path / "plan.toml").write_text(PLAN)

    # Starting worker processes would take most of the time; test_interruptions.py has real ones.
    monkeypatch.setattr("protocol.study.steps._order.Workers", lambda *_, **__: Workers())

    def run(line, status=0, input=None):
        with parallel_config(backend="sequential"):
            result = CliRunner().invoke(build(), line, input=input, catch_exceptions=False)
        for name in {path.stem for path in tmp_path.glob("*.py")}:  # as a new process would
            sys.modules.pop(name, None)
        assert result.exit_code == status, result.output
        return result

    return run
