import json
import runpy
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from typer.testing import CliRunner

from protocol import Results
from protocol.cli._app import build
from protocol.study.plan._file import Plan
from protocol.study.steps._order import Steps

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def run(name):
    return runpy.run_path(str(EXAMPLES / name), run_name="__main__")


@pytest.mark.parametrize(
    ("script", "folder", "least"),
    [
        ("wrap_estimator.py", "wrap", 0.75),
        ("text.py", "text", 0.85),
        ("deploy.py", "deploy", 0.6),
        ("challenge.py", "challenge", 0.85),
        ("record.py", "hospital", 0.9),
    ],
)
def test_an_example_ends_in_a_sound_confirmatory_study(script, folder, least):
    run(script)
    results = Results.load(f"runs/{folder}")
    assert (results.status, set(results.scores.status)) == ("confirmatory", {"ok"})
    assert results.scores.estimate[0] > least


def test_the_network_is_tuned_by_optuna_and_gives_its_predictions_again():
    pytest.importorskip("torch", reason="needs PyTorch")
    pytest.importorskip("skorch", reason="needs skorch")
    run("network.py")
    scores = Results.load("runs/network").scores.query("model == 'network'")
    assert len(scores) == 3 and (scores.estimate > 0.7).all() and (scores.trials == 3).all()
    verified = CliRunner().invoke(build(), ["verify", "runs/network", "--rerun", "--jobs", "1"])
    assert verified.exit_code == 0 and "Rerun: 0 of" in verified.output


def test_the_own_loop_replays_although_its_training_differs():
    run("own_loop.py")
    first = Results.load("runs/own-loop")
    again = run("own_loop.py")
    replayed = again["split"].unseal(again["models"])
    assert replayed.scores.estimate.tolist() == first.scores.estimate.tolist()
    assert first.scores[["n", "seeds"]].to_numpy().tolist() == [[597, 10], [597, 1]]


def test_the_clinical_example_comes_near_its_sensitivity():
    scores = run("clinical.py")["results"].scores.query("metric == 'sensitivity'")
    assert scores.estimate.tolist() == pytest.approx([0.9, 0.9], abs=0.1)
    assert "ROC" in Path("clinical.html").read_text(encoding="utf-8")


def test_the_cost_example_is_weighted_and_passes_a_rerun():
    names = run("cost.py")
    results, weights = names["results"], names["loans"].weights
    rows = results.predictions.query("model == 'booster'")
    cost = names["cost"](rows.y_true, rows.y_pred, weights[rows.row])
    assert results.scores.estimate[0] == pytest.approx(cost)
    assert cost < names["cost"](rows.y_true, "good", weights[rows.row]) / 2
    checked = CliRunner().invoke(build(), "verify runs/cost --rerun --jobs 1")
    assert checked.exit_code == 0 and "The stored code of cost" in checked.output


def test_the_revision_shows_what_is_still_confirmatory():
    table = run("revision.py")["results"].comparisons
    exploratory = table[table.status == "exploratory"]
    assert len(table) == 8
    assert (exploratory.dataset + exploratory.versus).tolist() == ["sonarknn", "glassknn"]


def test_the_notebook_survives_restart_and_run_all():
    notebook = nbformat.read(EXAMPLES / "wrap_estimator.ipynb", as_version=4)
    for _ in range(2):
        names = {"__name__": "__main__"}
        for cell in notebook.cells:
            if cell.cell_type == "code":
                exec(cell.source, names)
        assert (names["results"].status, names["results"].family_size) == ("confirmatory", 1)


def test_the_small_plan_runs():
    command = [sys.executable, "-m", "protocol", "run", EXAMPLES / "study.toml", "--jobs", "1"]
    report = json.loads(subprocess.check_output([*command, "--format", "json"]))
    assert (len(report["scores"]), report["family_size"]) == (8, 6)


def test_the_papers_plan_is_valid_and_its_model_learns():
    plan = Plan.read(EXAMPLES / "paper.toml")
    whole = Steps.of(plan, Path("paper"))
    assert (len(whole.datasets), len(whole.entrants)) == (18, 10)
    small = {"study": {"baselines": [], "budget": 2}, "datasets": ["wine"]}
    tuned = Steps.of(Plan(plan.tables | small, plan.base), Path("small")).tune()
    assert tuned.scores.validation[0] > 0.9


def test_the_habits_add_nothing_without_a_choice_and_something_with_one():
    habits = runpy.run_path(str(EXAMPLES / "habits.py"))
    figures = habits["measure"](["sonar", "glass"], seed=0)
    assert figures["points added by the best of 20 seeds"] > 0
    assert figures["tests between equal methods"] == 90
    y = habits["np"].array([0, 1, 0, 1])
    assert habits["added"]([y.clip(0, 0)], y, [[0], [1, 2, 3]]) == pytest.approx(0)
