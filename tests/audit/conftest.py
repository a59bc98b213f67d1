import os
import textwrap

import pytest

from protocol.audit import run
from protocol.audit.program import _launch
from tests.audit.warm import WarmPython


@pytest.fixture(scope="session")
def warm_python():
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    python = WarmPython()
    yield python
    python.close()


@pytest.fixture
def warm(warm_python, tmp_path, monkeypatch):
    """Run audited programs in warm forks, in a new folder; their output is in `audited.out`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        _launch, "run_child", lambda execution, *_: warm_python.run(execution, tmp_path / "audited")
    )
    return warm_python


PRELUDE = """\
import numpy as np, pandas as pd
from sklearn.datasets import load_iris, load_wine, make_classification
from sklearn.model_selection import *
from sklearn.metrics import *
from sklearn.naive_bayes import GaussianNB as NB
from sklearn.neighbors import KNeighborsClassifier as KNN
from sklearn.preprocessing import *
X, y = load_wine(return_X_y=True)
A, B, a, b = train_test_split(X, y, random_state=0)
"""


@pytest.fixture
def audit(warm, tmp_path):
    """Audit a few lines that follow `PRELUDE`: wine as X and y, split into A, B, a and b."""

    def audit_lines(code, **options):
        path = tmp_path / "program.py"
        path.write_text(PRELUDE + textwrap.dedent(code).strip() + "\n", encoding="utf-8")
        report = run(path, **options)
        assert not report["failed"], (tmp_path / "audited.err").read_text(encoding="utf-8")
        report["faults"] = [
            (finding["rule"], finding["source"])
            for finding in report["findings"]
            if finding["severity"] != "note"
        ]
        report["rules"] = {rule for rule, _ in report["faults"]}
        return report

    return audit_lines
