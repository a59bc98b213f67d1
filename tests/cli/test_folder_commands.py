import hashlib
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from protocol import Results, read_dataset
from protocol.study.steps import _opening
from tests.cli.test_plan_commands import MINE, edit
from tests.study.toys import codes, frame

STUDY = Path("runs/plan")


def execute(statement, *arguments):
    with closing(sqlite3.connect(STUDY / "ledger.sqlite")) as database, database:
        return database.execute(statement, arguments).fetchall()


def test_verify_knows_the_receipt_and_a_rerun_finds_the_same_predictions(protocol):
    receipt = protocol("freeze plan.toml").stdout.strip()
    protocol(f"verify {STUDY} --receipt {receipt}")
    protocol("unseal plan.toml")
    assert "0 of 90 predictions differ" in protocol(f"verify {STUDY} --rerun").stdout
    assert "not this study's" in protocol(f"verify {STUDY} --receipt {'0' * 64}", 1).stdout


def test_a_rerun_counts_the_predictions_that_differ(protocol, monkeypatch):
    Path("mine.py").write_text(
        "import os\nfrom sklearn.dummy import DummyClassifier\nclass Mine(DummyClassifier):\n"
        "    def predict(self, X):\n"
        "        return [os.environ['ANSWER']] * 2 + ['no'] * (len(X) - 2)\n"
    )
    edit("sklearn.linear_model:LogisticRegression", "mine.py:Mine")
    edit("space =", "#")
    monkeypatch.setenv("ANSWER", "no")
    protocol("run plan.toml")
    Path("mine.py").unlink()
    monkeypatch.setenv("ANSWER", "yes")
    assert "2 of 90 predictions differ" in protocol(f"verify {STUDY} --rerun", 1).stdout


def test_every_changed_or_missing_file_of_the_record_is_named(protocol):
    protocol("run plan.toml")
    files = [path for path in STUDY.rglob("*") if path.is_file() and path.name != ".lock"]
    assert len(files) > 12
    for path in files:
        content = path.read_bytes()
        path.write_bytes(b"x" + content[1:])
        assert path.name in protocol(f"verify {STUDY}", 1).output
        path.unlink()
        assert path.name in protocol(f"verify {STUDY}", 1).output
        path.write_bytes(content)
    protocol(f"verify {STUDY}")


def test_an_edited_prediction_is_found_and_never_served(protocol):
    protocol("run plan.toml")
    path = next(STUDY.glob("opened/1/*.parquet"))
    table = pq.read_table(path)
    place = table.column_names.index("y_pred")
    pq.write_table(table.set_column(place, table.field(place), table["y_true"]), path)
    assert f"{path.name} was changed" in protocol(f"verify {STUDY}", 1).stdout
    assert "was changed" in protocol(f"report {STUDY}", 1).stderr


def test_a_statistic_that_does_not_follow_from_the_predictions_is_found(protocol, monkeypatch):
    honest = _opening.compute_tables

    def flattering(*arguments, **keys):
        tables = honest(*arguments, **keys)
        pairs = tables["frames"]["comparisons"]
        pairs["data"][0][pairs["columns"].index("p_adjusted")] /= 2
        return tables

    monkeypatch.setattr(_opening, "compute_tables", flattering)
    protocol("run plan.toml")
    assert "p_adjusted differ" in protocol(f"verify {STUDY}", 1).stdout


def test_cutting_off_the_ledgers_end_is_found_even_with_its_count_mended(protocol):
    protocol("freeze plan.toml")
    head = (STUDY / "ledger-head.json").read_text()
    protocol("unseal plan.toml")
    execute("DELETE FROM entries WHERE position > ?", json.loads(head)["length"])
    assert "cut off" in protocol(f"verify {STUDY}", 1).stderr
    assert "cut off" in protocol("run plan.toml", 1).stderr
    (STUDY / "ledger-head.json").write_text(head)
    assert "cut off" in protocol(f"verify {STUDY}", 1).stdout


@pytest.mark.parametrize(
    "change", ["UPDATE trials SET score = 1", "DELETE FROM trials WHERE id = 2"]
)
def test_an_edited_trial_is_found(protocol, change):
    protocol("run plan.toml")
    execute(change)
    assert "trials do not match" in protocol(f"verify {STUDY}", 1).stdout


def test_the_chain_can_be_checked_without_protocol(protocol):
    protocol("run plan.toml")
    previous = ""
    for body, digest in execute("SELECT body, digest FROM entries ORDER BY position"):
        entry = json.loads(body)
        assert (entry["previous"], entry["format_version"]) == (previous, 2)
        assert {"python", "scikit-learn"} <= set(entry["versions"])
        assert hashlib.sha256(body.encode()).hexdigest() == (previous := digest)
        if entry["event"] == "freeze":
            frozen = json.dumps(entry["frozen"], sort_keys=True, separators=(",", ":"))
            assert hashlib.sha256(frozen.encode()).hexdigest() == entry["receipt"]
    assert entry["event"] == "results"


def test_a_reviewer_runs_no_code_of_the_study(protocol):
    Path("mine.py").write_text(MINE)
    edit("sklearn.linear_model:LogisticRegression", "mine.py:Mine")
    edit("space =", "#")
    protocol("run plan.toml")
    program = (
        "import sys\nfrom protocol.cli._app import build\n"
        "sys.addaudithook(lambda event, _: event == 'pickle.find_class' and print('UNPICKLED'))\n"
        "for name in ('report', 'status', 'verify'):\n"
        "    build()([name, 'runs/plan'], standalone_mode=False)\n"
        "print(sorted({'mine', 'sklearn'} & set(sys.modules)))"
    )
    said = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert said.endswith("Verified.\n[]\n")
    assert "UNPICKLED" not in said


def test_a_report_never_replaces_the_record_or_a_file_that_it_cannot_fill(protocol):
    protocol("run plan.toml")
    protocol(f"report {STUDY} --output {STUDY}/ledger-head.json", 2)
    Path("table.tex").write_text("mine")
    protocol(f"report {STUDY} --output table.tex --table nothing", 2)
    assert Path("table.tex").read_text() == "mine"
    protocol(f"report {STUDY} --output table.tex")
    assert r"\begin{tabular}" in Path("table.tex").read_text()
    protocol(f"verify {STUDY}")


def test_a_replication_scores_the_frozen_models_on_all_new_rows(protocol):
    protocol("run plan.toml")
    frame(80, seed=7)[["c", "y", "a", "b"]].to_csv("later.csv", index=False)
    shown = protocol(f"replicate {STUDY} --data later.csv --out again --format json").stdout
    original, again = Results.load(STUDY), Results.load("again")
    assert again.scores.n.tolist() == [80] * 3
    assert again.scores.params.tolist() == original.scores.params.tolist()
    assert again.status == "confirmatory"
    product = original.comparisons.bayes_factor * again.comparisons.bayes_factor
    assert [row["bayes_factor"] for row in json.loads(shown)["replication"]] == pytest.approx(
        product
    )
    protocol("verify again --rerun")
    assert protocol(f"replicate {STUDY} --data later.csv --out again --format json").stdout == shown


def test_a_replication_is_judged_by_its_new_rows_although_all_old_ones_were_tested(protocol):
    edit("[study]", '[study]\ndesign = "nested-cv"\nouter_folds = 2')
    frame(seed=5).to_csv("later.csv", index=False)
    protocol("run plan.toml")
    protocol(f"replicate {STUDY} --data later.csv --out again")
    assert Results.load("again").status == "confirmatory"


def test_old_rows_are_no_replication_but_natural_duplicates_only_get_a_note(protocol):
    data = read_dataset("breast-w")
    table = data.X.assign(y=data.y).sample(frac=1, random_state=0)
    table[:350].to_csv("clinic.csv", index=False)
    table[350:].to_csv("new.csv", index=False)
    table[100:450].sample(frac=1, random_state=1).to_csv("mostly-old.csv", index=False)
    protocol("run plan.toml")
    refused = protocol(f"replicate {STUDY} --data mostly-old.csv --out no", 1)
    assert "no replication" in refused.stderr
    assert not Path("no").exists()
    table[:350].assign(**{table.columns[0]: 0.5}).to_csv("retouched.csv", index=False)
    assert "most columns" in protocol(f"replicate {STUDY} --data retouched.csv --out no", 1).stderr
    protocol(f"replicate {STUDY} --data new.csv --out yes")
    assert "replication-duplicates" in codes(Results.load("yes"))


def test_outside_predictions_are_checked_by_name_and_frozen_by_content(protocol):
    protocol("seal plan.toml --passphrase", input="secret\n")
    protocol(
        f"export {STUDY} --dev dev.csv --test-features test.csv --passphrase", input="secret\n"
    )
    dev, test = pd.read_csv("dev.csv"), pd.read_csv("test.csv")
    assert (list(dev), len(dev), list(test)) == (["a", "b", "c", "y"], 90, ["row", "a", "b", "c"])
    good = pd.DataFrame({"row": test.row, "y_pred": np.where(test.a > 0.6, "yes", "no")})
    with Path("plan.toml").open("a") as plan:
        plan.write('[models.team_1]\npredictions = "team.csv"\n')
    for bad, cause in (
        (good[1:], f"missing ({good.row[0]})"),
        (pd.concat([good, good[:1]]), "repeated"),
        (good.assign(row=good.row + 1000), "unknown"),
        (good.assign(y_pred=["maybe", *good.y_pred[1:]]), "'maybe'"),
        (good.rename(columns={"y_pred": "guess"}), "y_pred"),
    ):
        bad.to_csv("team.csv", index=False)
        said = protocol("freeze plan.toml", 2).stderr
        assert "team_1" in said and cause in said
    good.to_csv("team.csv", index=False)
    protocol("freeze plan.toml")
    good.assign(y_pred="no").to_csv("team.csv", index=False)
    protocol("unseal plan.toml --passphrase", 1, input="secret\n")
    good[::-1].to_csv("team.csv", index=False)
    protocol("unseal plan.toml --passphrase", input="secret\n")
    results = Results.load(STUDY)
    score = results.scores.set_index("model").estimate["team_1"]
    assert score == pytest.approx(np.mean(good.y_pred.to_numpy() == frame().y[test.row].to_numpy()))
    assert "rows-exported" in codes(results)


def test_exporting_the_rows_of_a_sorted_file_warns(protocol):
    frame().sort_values("y").to_csv("clinic.csv", index=False)
    protocol("seal plan.toml")
    assert "sorted by class" in protocol(f"export {STUDY} --test-features test.csv").stderr


def test_an_exported_record_holds_no_feature_value_and_no_group_id(protocol):
    table = frame().assign(patient=[f"PATIENT-{row // 3}" for row in range(120)], town="TOWN-1")
    table.loc[::2, "town"] = "TOWN-2"
    table.assign(c=["STRAYWORD", *table.c[1:]]).to_csv("clinic.csv", index=False)
    edit('target = "y"', 'target = "y"\ngroups = "patient"')
    with Path("plan.toml").open("a") as plan:  # its error message quotes a cell
        plan.write('[models.raw]\nestimator = "sklearn.svm:SVC"\npreprocess = false\n')
    said = protocol("run plan.toml", 3).stderr
    assert "TOWN-" in said and "stray-words" in said
    protocol(f"export {STUDY} --record record")
    protocol(f"verify {STUDY}")
    original = Results.load(STUDY)
    groups = original.predictions.group
    shutil.rmtree(STUDY)
    secrets = [b"PATIENT-", b"TOWN-", b"STRAYWORD"]
    secrets += [
        form for value in table.a for form in (np.float64(value).tobytes(), b"%.8f" % value)
    ]
    files = [path for path in Path("record").rglob("*") if path.is_file()]
    for path in files:
        content = path.read_bytes()
        if path.suffix == ".parquet":
            sink, stored = pa.BufferOutputStream(), pq.read_table(path)
            pq.write_table(stored, sink, compression="none")
            content += sink.getvalue().to_pybytes()
        assert not [secret for secret in secrets if secret in content], path
    assert {path.suffix for path in files} == {".json", ".parquet", ".sqlite"}
    assert not Path("record/vault-key.json").exists()
    protocol("verify record")
    protocol("report record --format html")
    record = Results.load("record")
    pd.testing.assert_frame_equal(record.comparisons, original.comparisons)
    assert pd.factorize(record.predictions.group)[0].tolist() == pd.factorize(groups)[0].tolist()
    assert len(record.trials) == 2 + 1 + 1 + 2
    assert "exported record" in protocol("reopen record --reason why", 2).stderr


def test_opening_shows_a_first_screen_and_report_shapes_a_table(protocol):
    first = protocol("run plan.toml")
    assert "Better than chance" not in first.output and "four times" not in first.output
    assert f"protocol report {STUDY}\n" in first.stderr
    assert "Better than chance" in protocol("run plan.toml --format text").stdout
    assert str(Results.load(STUDY)).startswith(first.stdout)
    options = f"report {STUDY} --format latex --width page --caption Ours --label stump=depth=1"
    table = protocol(f"{options} --models stump,mine").stdout
    assert r"Dataset & depth=1 & mine \\" in table and "majority" not in table
    assert protocol(f"{options} --models stump mine").stdout == table
    assert protocol(f"{options} --models stump --models mine").stdout == table
    assert "OLD=NEW" in protocol(f"report {STUDY} --label stump", 2).stderr
