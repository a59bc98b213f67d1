import importlib
import json
import linecache
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from protocol import SealedError
from protocol.study.identity._identity import identify
from tests.study.toys import codes, rows

CELL = """
from sklearn.base import BaseEstimator, ClassifierMixin
LIMIT = 3
OPTIONS = {"scale": 2}
CALLS = []
def helper(X):
    return X * OPTIONS["scale"] in {"a", "b", "c"}
class Mine(ClassifierMixin, BaseEstimator):
    fits = 0
    def fit(self, X, y):
        CALLS.append(1)
        Mine.fits += 1
        return self
    def predict(self, X):
        return helper(X) > LIMIT
"""


def record(model, space=None, **keys):
    return identify(model, space, **keys).record


def in_cell(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["Mine"]()


def test_fitted_state_and_ways_of_running_are_no_part_of_a_model():
    forest = RandomForestClassifier(3)
    fitted = RandomForestClassifier(3, n_jobs=1).fit(*rows())
    assert record(forest, fitted=True) == record(fitted, fitted=True)
    assert record(forest)["class"] == "sklearn.ensemble.RandomForestClassifier"


def test_every_parameter_and_space_is_part_of_a_model():
    def scaled(factor):
        return make_pipeline(FunctionTransformer(lambda X: X * factor), SVC())

    models = [
        (SVC(), None),
        (SVC(C=2), None),
        (SVC(), {"C": [1, 2]}),
        (SVC(), {"C": loguniform(1, 2)}),
        (SVC(), {"C": loguniform(1, 3)}),
        (RandomForestClassifier(max_features=1), None),
        (RandomForestClassifier(max_features=1.0), None),
        (make_pipeline(StandardScaler(), SVC()), None),
        (make_pipeline(StandardScaler(with_std=False), SVC()), None),
        (SVC(class_weight={0: np.arange(2000)}), None),
        (SVC(class_weight={0: np.arange(2000) + 1}), None),
        (scaled(1), None),
        (scaled(2), None),
    ]
    assert len({json.dumps(record(*each), sort_keys=True) for each in models}) == len(models)


def test_a_notebook_class_is_steady_through_comments_and_its_own_logging():
    model = in_cell(CELL)
    before = identify(model)
    model.fit(None, None)
    assert identify(model) == before == identify(in_cell("# a remark\n\n" + CELL + "other = 1"))


@pytest.mark.parametrize(
    "edit", [("> LIMIT", "< LIMIT"), ("X * OPT", "X + OPT"), ("= 3", "= 4"), (": 2}", ": 5}")]
)
def test_an_edit_to_a_notebook_class_or_to_what_it_uses_changes_it(edit):
    assert record(in_cell(CELL.replace(*edit))) != record(in_cell(CELL))


def test_identity_is_steady_across_processes_and_follows_the_local_imports(tmp_path):
    def identities(place, inner, blank_lines):
        for name, text in {
            "lab/__init__.py": "",
            "lab/model.py": "class Local:\n    def fit(self):\n        import neighbour\n",
            "lab/deep/unused.py": "x = 1\n",
            "neighbour.py": "y = 1\n",
            **inner,
        }.items():
            (tmp_path / place / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / place / name).write_text(text)
        script = CELL + textwrap.dedent("""
            import pathlib
            from lab.model import Local
            from protocol.study.identity._identity import identify
            print(identify(Mine()).record["source"], identify(Local()).record["source"])
            for edited in ("lab/deep/unused.py", "neighbour.py"):
                pathlib.Path(edited).write_text("z = 2")
                print(identify(Local()).record["source"])
        """)
        (tmp_path / place / "run.py").write_text("\n" * blank_lines + script)
        command = [sys.executable, "run.py"]
        return subprocess.check_output(command, cwd=tmp_path / place, text=True).split()

    first = identities("here", {}, 0)
    assert first == identities("there", {"neighbour.py": "y = 1\r\n"}, 3)
    script_class, local, after_unused, after_imported = first
    assert script_class != local == after_unused != after_imported


SCRIPT = """
import sys
from sklearn.naive_bayes import GaussianNB
from tests.study.toys import study_of
SHIFT = float(sys.argv[1])
SCALE = 1
class Mine(GaussianNB):
    def predict(self, X):
        return super().predict(SCALE * X + SHIFT)
study = study_of(sys.argv[2], {"mine": Mine()})
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    def run(shift, text=SCRIPT):
        (tmp_path / "train.py").write_text(text)
        linecache.clearcache()
        monkeypatch.setattr(sys, "argv", ["train.py", str(shift), str(tmp_path / "study")])
        names = {"__name__": "__main__", "__file__": str(tmp_path / "train.py")}
        exec(compile(text, names["__file__"], "exec"), names)
        return names["study"]

    return run


def test_a_constant_from_a_scripts_arguments_is_never_silently_stale(script):
    assert script(0).tune().estimate[0] > script(9).tune().estimate[0]
    first = script(0).run()
    assert codes(script(9).run()) - codes(first) == {"constants-changed"}
    with pytest.raises(SealedError, match="source"):
        script(0, SCRIPT.replace("SCALE = 1", "SCALE = 2")).run()
    study = script(9)
    study.reopen("shifted")
    assert study.run().scores.estimate[0] < first.scores.estimate[0]


@pytest.mark.parametrize(
    ("outer", "body"),
    [
        ("PARAMS = {'k': 1}", "self.fits_.append(dict(**PARAMS))"),
        ("PARAMS = [1]", "self.fits_[0] = PARAMS[0]"),
        ("from dataclasses import make_dataclass\ncfg = make_dataclass('C', ['k'])(1)", "cfg.k"),
        ("from types import SimpleNamespace\ncfg = SimpleNamespace(k=1)", "cfg.k"),
        ("class CFG:\n    k = 1", "self.k = CFG.k"),
    ],
)
def test_a_setting_counts_wherever_a_notebook_keeps_it(outer, body):
    cell = f"{outer}\nclass Mine:\n    def fit(self):\n        {body}\n"
    assert record(in_cell(cell)) == record(in_cell(cell)) != record(in_cell(cell.replace("1", "2")))


def test_a_parameter_counts_whatever_it_is_called():
    cell = (
        "from sklearn.base import BaseEstimator\nclass Mine(BaseEstimator):\n"
        "    def __init__(self, split=1, memory=1):\n"
        "        self.split, self.memory = split, memory"
    )
    models = [in_cell(cell).set_params(**keys) for keys in ({}, {"split": 2}, {"memory": 2})]
    assert len({str(record(each)) for each in models}) == 3


@pytest.mark.parametrize("edit", [("x + K", "x - K"), ("K = 1", "K = 22")])
def test_a_file_edited_after_its_import_does_not_pass_for_the_new_code(tmp_path, monkeypatch, edit):
    source = "K = 1\ndef helper(x):\n    return x + K\nclass Mine:\n    pass\n"
    (tmp_path / "edited_model.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    module = importlib.import_module("edited_model")
    try:
        before = record(module.Mine())
        (tmp_path / "edited_model.py").write_text(source.replace(*edit))
        with pytest.warns(UserWarning, match="Restart or reload"):
            stale = record(module.Mine())
        assert before != stale != record(importlib.reload(module).Mine()) != before
    finally:
        del sys.modules["edited_model"]


def test_editing_a_running_script_does_not_change_its_model(script, tmp_path):
    study = script(0)
    receipt = study.freeze()
    (tmp_path / "train.py").write_text("\n\n" + SCRIPT.replace("SCALE * X", "X / SCALE"))
    assert study.freeze() == receipt
