from pathlib import Path

import pytest
from typer.testing import CliRunner

from protocol import Results, Study
from protocol.cli._app import build
from protocol.study.steps._order import Steps

README = Path(__file__).parents[2] / "README.md"


def test_the_demo_is_a_whole_study_that_leaves_the_users_history_alone(protocol, home):
    shown = protocol("demo").stdout
    results = Results.load("runs/demo")
    assert (results.scores.dataset.nunique(), results.scores.model.nunique()) == (5, 5)
    assert (results.status, results.family_size) == ("confirmatory", 20)
    assert (results.randomization.permutations >= 3).sum() == 3
    assert set(results.scores.design) == {"progressive"} and results.scores.seeds.max() == 3
    assert "McNemar p" in shown and "Bonf. p" in shown
    assert list(home.iterdir()) == []
    assert protocol("demo").stdout == shown
    # The README shows this run; only its first two models are the same under every version.
    (row,) = (line for line in README.read_text("utf-8").splitlines() if line.startswith("wdbc  "))
    assert " ".join(row.split()[:9]) in " ".join(shown.split())


@pytest.mark.parametrize(("preset", "design"), [("classic", "holdout"), ("efficient", "auto")])
def test_a_folder_keeps_the_demo_that_it_was_sealed_for(tmp_path, monkeypatch, preset, design):
    def stop(steps, retry):
        steps.seal(required=True)
        raise SystemExit(steps.settings.design)

    Study(tmp_path / "demo", ["wdbc", "vehicle", "credit-g", "vowel", "sonar"], preset=preset)
    monkeypatch.setattr(Steps, "unseal", stop)
    assert design in CliRunner().invoke(build(), ["demo", "--out", str(tmp_path / "demo")]).stdout
