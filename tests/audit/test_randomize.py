"""Reruns on shuffled labels."""

# ruff: noqa: E501

import pytest

from protocol.audit.tracing.engine._chance import chance_level

RULE = "skill-on-shuffled-labels"


@pytest.mark.parametrize(
    "loading",
    [
        "",
        "data = load_wine(as_frame=True); X, y = data.frame.iloc[:, :-1].values, data.target",
        "pd.DataFrame(X).assign(y=y).to_csv('w.csv'); t = pd.read_csv('w.csv'); y = t.y.map(str)",
        "r = np.random.default_rng(0); y = r.integers(0, 2, 178); X = r.normal(2 * y, 1, (4, 178)).T",
    ],
    ids=["loader", "frame", "file", "simulated"],
)
def test_an_honest_score_falls_to_chance(audit, loading):
    code = f"{loading}\nA, B, a, b = train_test_split(X, y, random_state=1)\nprint(NB().fit(A, a).score(B, b))"
    report = audit(code, randomize_labels=3)
    summary = report["randomization"]

    assert (report["faults"], summary["problem"]) == ([], None)
    assert summary["score"] > 0.9
    assert len(set(summary["shuffled"])) > 1
    assert summary["mean"] == pytest.approx(summary["chance"], abs=0.17)


def test_a_leak_that_no_rule_sees_stays_above_chance(audit):
    report = audit(
        """
        import json
        hint = np.array(json.loads(json.dumps(y.tolist()))) + np.sin(np.arange(178)) / 2
        print(cross_val_score(NB(), np.c_[X, hint], y).mean())
        """,
        randomize_labels=3,
    )

    assert [rule for rule, _ in report["faults"]] == [RULE]
    assert report["randomization"]["chance"] == 71 / 178


def test_reruns_leave_the_files_of_the_real_run(audit, tmp_path):
    audit(
        """
        from pathlib import Path
        score = NB().fit(A, a).score(B, b)
        Path("score.txt").write_text(str(score))
        Path(f"model-{score:.2f}").touch()
        """,
        randomize_labels=2,
    )

    assert float((tmp_path / "score.txt").read_text(encoding="utf-8")) == 42 / 45
    assert [path.name for path in tmp_path.glob("model-*")] == ["model-0.93"]


def test_a_failing_rerun_is_reported(audit):
    report = audit("s = NB().fit(A, a).score(B, b)\nassert s > 0.9", randomize_labels=1)

    assert report["status"] == "incomplete"
    assert "AssertionError" in report["randomization"]["problem"]


@pytest.mark.parametrize(
    ("metric", "strategy"),
    [
        ("accuracy", "prior"),
        ("balanced_accuracy", "prior"),
        ("roc_auc", "prior"),
        ("average_precision", "prior"),
        ("neg_log_loss", "prior"),
        ("neg_brier_score", "prior"),
        ("neg_mean_squared_error", "mean"),
        ("neg_root_mean_squared_error", "mean"),
        ("neg_mean_absolute_error", "median"),
        ("r2", "mean"),
    ],
)
def test_chance_is_the_score_of_scikit_learn_s_dummy(metric, strategy):
    from sklearn.dummy import DummyClassifier, DummyRegressor
    from sklearn.metrics import get_scorer

    X, y = [[0]] * 10, [0] * 7 + [1] * 3
    dummy = (DummyClassifier if strategy == "prior" else DummyRegressor)(strategy=strategy)

    assert chance_level(metric, y) == pytest.approx(get_scorer(metric)(dummy.fit(X, y), X, y))
