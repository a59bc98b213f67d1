"""What the report says beside a rule's name: counts, intervals, notes and gaps."""

# ruff: noqa: E501

import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from statsmodels.stats.proportion import proportion_confint

from tests.audit.programs import command


def notes(report):
    return {each["rule"] for each in report["findings"] if each["severity"] == "note"}


@pytest.mark.parametrize(
    "score", ["m.score(B, b)", "accuracy_score(b, m.predict(B))", "(m.predict(B) == b).mean()"]
)
def test_an_accuracy_gets_its_wilson_interval_and_majority_baseline(audit, score):
    A, B, a, b = train_test_split(*load_wine(return_X_y=True), random_state=0)
    right = (GaussianNB().fit(A, a).predict(B) == b).sum()
    (found,) = audit(f"m = NB().fit(A, a)\nprint({score})")["scores"]

    assert (found["value"], found["rows"]) == (right / 45, 45)
    assert (found["low"], found["high"]) == pytest.approx(
        proportion_confint(right, 45, method="wilson")
    )
    assert found["majority"] == max(list(b).count(label) for label in b) / 45


def test_notes_name_what_is_missing_and_go_when_it_is_there(audit):
    bare = audit(
        "A, B, a, b = train_test_split(X[:, :2], y, test_size=0.6)\nprint(NB().fit(A, a).score(B, b))"
    )
    full = audit("""
        from sklearn.dummy import DummyClassifier
        scores = cross_val_score(NB(), X, y)
        print(scores.mean(), scores.std(), cross_val_score(DummyClassifier(), X, y).mean())
    """)

    assert (notes(bare), bare["status"]) == (
        {"no-interval", "no-baseline", "unseeded-split"},
        "clean",
    )
    assert notes(full) == set()


@pytest.mark.parametrize(
    ("step", "severity"),
    [
        ("StandardScaler().fit_transform(X, y)", "warning"),
        ("SelectKBest(k=3).fit_transform(X, y)", "error"),
    ],
)
def test_learning_from_labels_is_an_error_and_scaling_a_warning(audit, step, severity):
    report = audit(f"""
        from sklearn.feature_selection import SelectKBest
        print(cross_val_score(NB(), {step}, y).mean())
    """)

    assert report["findings"][0]["severity"] == severity


def test_a_comment_silences_its_rule_only_and_is_counted(audit):
    report = audit("""
        Z = StandardScaler().fit_transform(
            X,
        )  # protocol: ignore[group-leak, preprocessing-leak]
        Z = MinMaxScaler().fit_transform(Z)  # protocol: ignore[group-leak]
        Z = scale(Z); text = "# protocol: ignore[preprocessing-leak]"
        print(cross_val_score(NB(), Z, y).mean())
    """)

    assert [source[:8] for _, source in report["faults"]] == ["Z = MinM", "Z = scal"]
    assert [each["source"] for each in report["ignored"]] == ["Z = StandardScaler().fit_transform("]


PATIENTS = """
    table = pd.DataFrame(X).assign(ward=np.arange(178) % 40)
    print(cross_val_score(NB(), table.drop(columns="ward"), y).mean())
"""


def test_a_named_groups_column_is_an_error_even_without_likeness(audit):
    assert audit(PATIENTS)["faults"] == []
    finding = audit(PATIENTS, groups="ward")["findings"][0]
    assert (finding["rule"], finding["severity"]) == ("group-leak", "error")


def test_a_groups_column_that_no_table_has_leaves_the_audit_incomplete(audit):
    report = audit(PATIENTS, groups="Ward")

    assert report["status"] == "incomplete"
    assert '"Ward"' in report["untraced"][0]["message"]


@pytest.mark.parametrize(
    "code",
    [
        "import pickle; m = pickle.loads(pickle.dumps(NB().fit(X, y))); print(m.score(B, b))",
        "import json; B = np.array(json.loads(json.dumps(A.tolist())))\nprint(NB().fit(A, a).score(B, json.loads(json.dumps(a.tolist()))))",
    ],
)
def test_lost_lineage_is_listed_and_never_called_clean(audit, code):
    report = audit(code)

    assert (report["status"] == "incomplete") != bool(report["faults"])
    assert all(
        each["evidence"] == "static" for each in report["findings"] if each["severity"] != "note"
    )
    assert len(report["untraced"]) > 1


def test_worker_processes_are_listed_as_not_traced(audit):
    report = audit("""
        from multiprocessing import get_context
        with get_context("fork").Pool(1) as pool:
            print(pool.map(abs, [1]), NB().fit(A, a).score(B, b))
    """)

    assert report["status"] == "partly-traced"


def test_a_leak_before_the_seal_is_found(audit):
    report = audit("""
        import protocol
        split = protocol.seal(scale(X), y)
        split.unseal({"nb": NB().fit(split.X_dev, split.y_dev)})
    """)

    assert [rule for rule, _ in report["faults"]] == ["preprocessing-leak"]


def test_the_audit_of_a_sealed_script_that_already_ran_is_a_replay(audit, warm, tmp_path):
    code = """
        import protocol
        class Mine(NB):
            def predict(self, rows):
                self.calls = [len(rows)]
                return super().predict(rows[:, :])
        split = protocol.seal(X, y, path="study")
        model = Mine().fit(split.X_dev, split.y_dev)
        results = split.unseal({"mine": model, "function": lambda rows: model.predict(rows)})
        print(results.status, model.score(split.X_test, split.y_test))
    """
    assert audit(code)["status"] == "clean"
    assert warm.run(tmp_path / "program.py", tmp_path / "plain") == 0
    assert audit(code)["status"] == "clean"
    assert (tmp_path / "audited.out").read_text(encoding="utf-8").startswith("confirmatory")


def test_a_perfect_score_and_one_that_the_majority_gets_have_notes(audit):
    assert "perfect-score" in notes(audit("print(NB().fit(A, a == 9).score(B, b == 9))"))
    assert "no-better-than-majority" in notes(audit("print(KNN(133).fit(A, a).score(B, b))"))


def test_the_missing_interval_and_baseline_are_one_closing_line(audit):
    audit("print(NB().fit(A, a).score(B, b))")
    text = command("program.py").output

    assert "no interval and no baseline" in text.splitlines()[-1]
    assert "no-interval" not in text
