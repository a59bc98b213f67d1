"""A scorer in a file, in a plan and on the command line."""

import json
from pathlib import Path

import pytest

from protocol import Results

SCORER = """
from pathlib import Path
from sklearn.metrics import make_scorer

def price(truth, said):
    Path(__file__).with_name("ran").touch()
    return (5 * (truth > said) + (truth < said)).mean()

loss = make_scorer(price, greater_is_better=False)
"""


def test_a_plans_scorer_is_run_only_by_rerun_and_its_code_is_frozen(protocol):
    Path("priced.py").write_text(SCORER)
    plan = Path("plan.toml").read_text()
    Path("plan.toml").write_text(
        plan.replace("folds =", 'metric = ["priced.py:loss", "jaccard"]\nfolds =')
    )
    protocol("run plan.toml --out s")
    results = Results.load("s")
    results.predictions.to_csv("said.csv", index=False)
    again = json.loads(protocol("compare said.csv --metric priced.py:loss --format json").stdout)
    assert [row["p"] for row in again["comparisons"]] == pytest.approx(list(results.comparisons.p))
    Path("priced.py").write_text(SCORER.replace(".mean()", ".sum() / len(said)"))
    assert (
        'code of metric "loss" differs in: priced.py' in protocol("run plan.toml --out s", 1).output
    )

    Path("priced.py").unlink()
    Path("ran").unlink()
    protocol("export s --record public")
    for folder in ("s", "public"):
        assert "--rerun" in protocol(f"verify {folder}").output
        report = json.loads(protocol(f"report {folder} --format json").stdout)
        assert report["about"]["lower_is_better"] == ["loss"]
    assert not Path("ran").exists()
    assert "skipped" not in protocol("verify s --rerun").output
    assert Path("ran").exists()
