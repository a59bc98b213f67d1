"""`verify --code`: the code is read and not run, and a rerun builds the models from it."""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
from traitlets.config import Config

from protocol.study.identity._identity import identify
from protocol.study.review._building import build
from protocol.study.review._code import Match
from tests.study.toys import frame, rows

PLAN = """
[study]
folds = 2
budget = 2
seeds = 1
permutations = 0
baselines = ["majority"]
metric = "costs.py:scorer"
[[datasets]]
source = "../clinic.csv"
[models.mine]
estimator = "src/lab/_net.py:make"
params = { shift = 0.5 }
space = { net__var_smoothing = { low = 0.01, high = 1.0, log = true } }
"""
NET = '''
from pathlib import Path
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from lab.tools import squash

Path("imported").touch()

class Net(GaussianNB):
    """A network."""
    def predict(self, X):
        return super().predict(squash(X))

def make(shift):
    return Pipeline([("move", FunctionTransformer(lambda X: X + shift)), ("net", Net())])
'''
COSTS = """
from sklearn.metrics import make_scorer
def cost(y, said):
    return ((y != said) * (1 + 4 * (y == "yes"))).mean()
scorer = make_scorer(cost, greater_is_better=False)
"""
HEAD = """
import numpy as np
import protocol
from sklearn.naive_bayes import GaussianNB as Base
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
"""
MODEL = """
UNIT = 2
LIMIT = UNIT / 4
X = "the script's own"

class Net(Base):
    margin = 0.1
    def predict(self, X):
        return super().predict(np.clip(X, -LIMIT, LIMIT + self.margin))
"""
STUDY = """
study = protocol.Study("study", ["clinic.csv"], folds=2, budget=2, seeds=1, permutations=0)
steps = [FunctionTransformer(lambda X: X * UNIT), FunctionTransformer(lambda X: X - 1)]
study.add("net", make_pipeline(*steps, MinMaxScaler((-1, 1)), Net(priors=np.array([0.4, 0.6]))))
"""
RUN = 'open("ran", "w").close()\nstudy.run()\n'
FULL = "verify record --data clinic.csv --code code"


@pytest.fixture(autouse=True)
def _data(_own_folder):
    frame().to_csv("clinic.csv", index=False)


def write(files):
    for name, text in files.items():
        Path("code", name).parent.mkdir(parents=True, exist_ok=True)
        Path("code", name).write_text(text)


def contents(*folders):
    return {it: it.read_bytes() for each in folders for it in Path(each).rglob("*") if it.is_file()}


def test_a_package_is_checked_without_being_run_and_then_rebuilt(protocol, home):
    tools = "LIMIT = 1.5\ndef squash(X):\n    return X.clip(-LIMIT, LIMIT)\n"
    files = {"plan.toml": PLAN, "costs.py": COSTS, "src/lab/__init__.py": ""}
    write(files := files | {"src/lab/_net.py": NET, "src/lab/tools.py": tools})
    protocol("run code/plan.toml --out study")
    protocol("export study --record record")
    Path("imported").unlink()
    write({"src/lab/_net.py": "# Tidied.\n" + NET.replace("A network", "Ours"), "extra.py": "?"})
    said = protocol(FULL)
    assert 'model "mine" is that in code/src/lab (3 files)' in said
    assert 'metric "scorer" is that in code/costs.py' in said
    assert not Path("imported").exists()

    before = contents("record", "code", home)
    said = protocol(f"{FULL} --rerun")
    assert "Rerun: 0 of 60 " in said and "given code of scorer gives the statistics" in said
    assert said.endswith("\nVerified.\n") and contents("record", "code", home) == before
    said = protocol("verify record --data clinic.csv --rerun")
    assert "Rerun: 0 of 30 " in said and 'model "mine" is not rerun: give its code' in said

    edits = [
        ("src/lab/tools.py", "1.5", "2.5", "in code/src/lab/tools.py, LIMIT differs."),
        ("src/lab/_net.py", "squash(X))", "X)", "_net.py, Net.predict differs."),
        ("src/lab/_net.py", "class Net", "class Web", "Net is missing, Web is new."),
        ("plan.toml", "shift = 0.5", "shift = 1", "in code/plan.toml, its `params` differs."),
        ("costs.py", "4 *", "9 *", "in code/costs.py, cost differs."),
        ("costs.py", "def", "de", "costs.py is not valid Python"),
    ]
    for name, old, new, words in edits:
        write(files | {name: files[name].replace(old, new)})
        assert words in protocol(FULL, 1)
    write(files)
    Path("code/src/lab/tools.py").unlink()
    Path("imported").unlink()
    assert "tools.py is missing" in protocol("verify study --code code --rerun", 1)
    assert not Path("imported").exists()


def test_a_factory_of_installed_estimators_is_compared_but_not_needed(protocol):
    made = "from sklearn.svm import SVC\ndef make():\n    return SVC(C=2)\n"
    plan = PLAN[: PLAN.index("estimator")].replace("metric", "# ") + 'estimator = "svm.py:make"'
    write({"svm.py": made, "plan.toml": plan})
    protocol("run code/plan.toml --out study")
    protocol("export study --record record")
    said = protocol("verify record --data clinic.csv --rerun")
    assert "is installed, in sklearn" in said and "Rerun: 0 of 60 " in said
    write({"svm.py": made.replace("2", "3")})
    assert "in code/svm.py, make differs" in protocol(FULL, 1)


def test_a_script_is_checked_and_rebuilt_without_its_own_study(protocol, script):
    script(text := HEAD + MODEL + STUDY + RUN)
    Path("ran").unlink()
    shutil.rmtree("study")
    harmless = text.replace("the script's own", "other").replace("Scaler\n", "Scaler, Binarizer\n")
    write({"run.py": f"# Tidied.\n{harmless}print(lambda: 0)\n"})
    assert protocol(f"{FULL} --rerun").endswith("0 of 30 predictions differ.\n\nVerified.\n")
    assert not Path("ran").exists() and not Path("study").exists()
    edits = [
        ("UNIT = 2", "UNIT = 3", "UNIT differs"),
        ("UNIT / 4", "UNIT / 4\nif UNIT:\n    LIMIT += 1", "LIMIT differs"),
        ("margin = 0.1", "margin = 0.2", "Net differs"),
        ("GaussianNB as", "BernoulliNB as", "Base differs"),
        ("-LIMIT,", "0,", "Net.predict differs"),
        ("X - 1", "X - 2", "a lambda differs"),
        ("0.4, 0.6", "0.5, 0.5", "the call that adds it differs"),
    ]
    for old, new, words in edits:
        write({"run.py": text.replace(old, new)})
        assert f"in code/run.py, {words}." in protocol(FULL, 1)
    Path("code/run.py").unlink()
    assert "run.py is missing" in protocol(FULL, 1)
    write({"paper/final.py": text})
    assert "is that in code/paper/final.py" in protocol(FULL)


INSIDE = """
def main(power):
    class Net(Base):
        def predict(self, X):
            return super().predict(X**power)

    study = protocol.Study("study", ["clinic.csv"], folds=2, budget=2, seeds=1, permutations=0)
    study.add("net", Net(), lambda trial: {"var_smoothing": trial.suggest_float("v", 0.1, 1)})
    holding = FunctionTransformer(inv_kw_args={"table": np.ones(2000)})
    study.add("big", make_pipeline(holding, Base()))
    study.add("plain", Base(), {"var_smoothing": (0.1, 1)})
    study.run()

if __name__ == "__main__":
    main(3)
"""


def test_code_inside_a_function_is_rebuilt_and_what_cannot_be_is_named(protocol, script):
    script(HEAD + INSIDE)
    said = protocol(f"{FULL} --rerun")
    assert "Rerun: 0 of 60 " in said
    assert 'skipped The model "big" is not rerun: it holds an array' in said
    assert said.splitlines()[-1].startswith('Verified only in part. NOT rerun: "big" on')


def test_a_value_from_outside_the_script_is_named_as_a_cause(protocol, script, monkeypatch):
    monkeypatch.setenv("UNIT", "2")
    model = MODEL.replace("UNIT = 2", "import os\nUNIT = int(os.environ['UNIT'])")
    script(HEAD + model + STUDY + RUN)
    monkeypatch.setenv("UNIT", "0")
    said = protocol(f"{FULL} --rerun", 1)
    assert 'Model "net" reads a value that was another' in said and "predictions differ" in said


def test_a_model_that_reads_from_its_study_is_not_rebuilt(protocol, script):
    study = STUDY.replace("X - 1", "X - bool(study)")
    script(HEAD + MODEL + study + RUN)
    shutil.rmtree("study")
    assert "comes from the study in code/run.py" in protocol(f"{FULL} --rerun")
    assert not Path("code/study").exists()


def test_each_round_is_held_against_its_own_code(protocol, script):
    first = HEAD + MODEL + STUDY + RUN
    script(first)
    protocol("reopen study --reason again")
    shutil.rmtree("record")
    script(first.replace("margin = 0.1", "margin = 0.9"))
    said = protocol(f"{FULL} --rerun")
    assert 'ok      The code of model "net" in round 2' in said and "Rerun: 0 of 30 " in said
    assert 'skipped The code of model "net" in round 1 is not the given code' in said
    write({"run.py": first})
    assert 'ok      The code of model "net" in round 1' in protocol(FULL, 1)


def test_a_notebook_counts_as_its_cells_last_ran(protocol, monkeypatch, tmp_path):
    def save(*cells):
        cells = [{"cell_type": "code", "source": [each]} for each in cells]
        write({"paper.ipynb": json.dumps({"cells": cells})})

    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell(config=config, ipython_dir=str(tmp_path))
    for cell in (HEAD, MODEL.replace("UNIT = 2", "UNIT = 7"), MODEL, STUDY, RUN + "None"):
        shell.run_cell(cell, store_history=True).raise_error()
    shell.cleanup()
    shell.restore_sys_module_state()
    protocol("export study --record record")
    save("%matplotlib inline\n" + HEAD, MODEL, STUDY, RUN)
    assert protocol(f"{FULL} --rerun").endswith("0 of 30 predictions differ.\n\nVerified.\n")
    save(HEAD, MODEL.replace("UNIT = 2", "UNIT = 7"), STUDY, RUN)
    assert "in code/paper.ipynb, UNIT differs" in protocol(FULL, 1)


def test_a_study_of_the_first_release_is_rebuilt_from_its_code(protocol, first_release):
    write(files := {name: (first_release / name).read_text() for name in ("lab.py", "studies.py")})
    assert protocol("verify runs/local_code --code code --rerun").count("Rerun: 0 of 90 ") == 1
    said = protocol("verify runs/selected_seed --code code --rerun")
    assert "Rerun: 0 of 120 " in said and "is not rerun" not in said
    write({name: text.replace("argm", "argsort or argm") for name, text in files.items()})
    assert "lab.py, or local code" in protocol("verify runs/local_code --code code", 1)
    assert "not the frozen code" in protocol("verify runs/selected_seed --code code --rerun", 1)


def test_a_description_without_a_blueprint_gets_its_tuples_and_numbers_back():
    columns = ColumnTransformer([("some", MinMaxScaler((-1, 1)), slice(0, 2))])
    steps = columns, FunctionTransformer(partial(np.round, decimals=1))
    model = make_pipeline(*steps, HistGradientBoostingClassifier(class_weight={0: 1, 1: 2}))
    space = {"columntransformer__some__feature_range": [(0, 2), (0, 3)]}
    built, values = build(identify(model, space).record, None, Match(), exact=False)
    X, y = rows()
    assert (built.fit(X, y).predict_proba(X) == model.fit(X, y).predict_proba(X)).all()
    assert values == space and built[-1].class_weight == {0: 1, 1: 2}
