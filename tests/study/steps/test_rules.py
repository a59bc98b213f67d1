"""The rules of the seal under restarts and ordinary habits."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from protocol import Dataset, InputError, Results, SealedError, Study
from protocol.sealing._codec import decode
from protocol.sealing._events import Open
from protocol.study.steps import _opening
from tests.study.toys import QUICK, Cut, assert_same_results, codes, fits, frame, study_of, toy

MODELS = {"cut": (Cut(), {"cut": [0.3, 0.6]}), "bayes": GaussianNB()}
CHANGED = MODELS | {"cut": (Cut(), {"cut": [0.9]})}


@pytest.fixture
def data(tmp_path):
    frame().to_csv(tmp_path / "clinic.csv", index=False)
    return tmp_path / "clinic.csv"


def test_running_a_script_twice_is_a_replay_of_every_round(tmp_path):
    def script():
        study = study_of(tmp_path, {"cut": Cut(0)})
        drafts = study.tune()
        for name, model in (("cut", Cut(1)), ("bayes", GaussianNB())):
            study.add(name, model, preprocess=False)
        first = study.run()
        study.reopen("a reviewer asked")
        study.add("more", Cut(2), preprocess=False)
        return drafts, first, study.run()

    before = script()
    ledger = (tmp_path / "ledger-head.json").read_text()
    fits()
    after = script()
    assert fits() == 0
    assert (tmp_path / "ledger-head.json").read_text() == ledger
    pd.testing.assert_frame_equal(before[0], after[0])
    assert_same_results(before[1], after[1])
    assert_same_results(before[2], after[2])
    assert [each.status for each in after[1:]] == ["confirmatory", "exploratory"]
    assert "later-round" in codes(after[1])


@pytest.mark.parametrize(
    ("models", "keys", "change"),
    [
        (CHANGED, {}, r'"cut" has changed \(space\)'),
        (MODELS | {"new": Cut(0)}, {}, '"new" is new'),
        ({"cut": MODELS["cut"]}, {}, '"bayes" is gone'),
        (MODELS, {"alpha": 0.1}, "alpha was 0.05"),
        (MODELS, {"datasets": [toy(), toy("more", 1)]}, '"more" is new'),
        (MODELS, {"seed": 1}, "seed was 0"),
    ],
)
@pytest.mark.parametrize("step", ["freeze", "unseal"])
def test_anything_new_is_refused_and_names_reopen(tmp_path, models, keys, change, step):
    getattr(study_of(tmp_path, MODELS), step)()
    fits()
    with pytest.raises(SealedError, match=f"(?s){change}.*reopen"):
        study_of(tmp_path, models, **keys).run()
    assert fits() == 0


def test_new_tuning_after_opening_is_refused(tmp_path):
    study_of(tmp_path, MODELS).run()
    with pytest.raises(SealedError, match="reopen"):
        study_of(tmp_path, CHANGED).tune()


def test_deleting_the_folder_shows_only_if_the_plan_changed(tmp_path):
    study_of(tmp_path / "s", MODELS).run()
    shutil.rmtree(tmp_path / "s")
    same = study_of(tmp_path / "s", MODELS).run()
    assert (same.status, same.earlier_openings) == ("confirmatory", 0)
    shutil.rmtree(tmp_path / "s")
    other = study_of(tmp_path / "s", CHANGED).run()
    assert (other.status, other.earlier_openings) == ("exploratory", 1)
    assert other.comparisons.status.tolist() == ["exploratory"]
    assert other.comparisons.p_adjusted.tolist() == other.comparisons.p.tolist()


def test_a_folder_copied_before_opening_shows(tmp_path):
    study_of(tmp_path / "s", MODELS).tune()
    shutil.copytree(tmp_path / "s", tmp_path / "copy")
    assert study_of(tmp_path / "copy", CHANGED).run().status == "confirmatory"
    assert study_of(tmp_path / "s", MODELS).run().earlier_openings == 1


def test_each_new_split_seed_shows(tmp_path):
    runs = [study_of(tmp_path / str(seed), MODELS, seed=seed).run() for seed in range(3)]
    assert [each.earlier_openings for each in runs] == [0, 1, 2]
    assert study_of(tmp_path / "other", MODELS, [toy(seed=9)]).run().earlier_openings == 0


def test_a_renamed_and_shuffled_file_is_known_in_a_new_study_and_in_the_old(tmp_path, data):
    study_of(tmp_path / "old", MODELS, [data]).run()
    disguised = frame().sample(frac=1, random_state=0)[["c", "a", "b", "y"]]
    disguised.set_axis(list("pqrs"), axis=1).to_csv(tmp_path / "fresh.csv", index=False)
    old = study_of(tmp_path / "old", MODELS, [tmp_path / "fresh.csv"])
    with pytest.raises(SealedError):
        old.run()
    old.reopen("new data, honestly")
    results = old.run()
    assert results.comparisons.status.tolist() == ["confirmatory", "exploratory"]
    assert "same-data-twice" in codes(results)
    assert study_of(tmp_path / "new", MODELS, [tmp_path / "fresh.csv"]).run().earlier_openings == 2


def test_dropping_a_column_does_not_hide_the_data(tmp_path, data):
    study_of(tmp_path / "all", MODELS, [data]).run()
    fewer = study_of(tmp_path / "fewer", MODELS, [{"source": data, "drop": ["a"]}])
    assert fewer.run().earlier_openings == 1


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table.sample(frac=1, random_state=0),
        lambda table: table[["b", "a", "c", "y"]],
        lambda table: table.assign(y=["no" if table.y[0] == "yes" else "yes", *table.y[1:]]),
        lambda table: table.assign(a=table.a.mask(table.index == 5, 0)),
    ],
)
def test_changed_data_is_never_served_from_the_cache(tmp_path, data, edit):
    study_of(tmp_path / "s", MODELS, [data]).tune()
    edit(frame()).to_csv(data, index=False)
    with pytest.raises(SealedError, match="the data differs"):
        study_of(tmp_path / "s", MODELS, [data])


def test_the_file_format_and_int_against_float_do_not_matter(tmp_path):
    table = frame().assign(a=np.arange(120) % 7)
    table.to_csv(tmp_path / "d.csv", index=False)
    table.astype({"a": float}).to_parquet(tmp_path / "d.parquet")
    receipts = {
        study_of(tmp_path / name, MODELS, [{"source": tmp_path / f"d.{name}"}]).freeze()
        for name in ("csv", "parquet")
    }
    assert len(receipts) == 1


def test_a_revision_refits_only_what_is_new_and_keeps_old_comparisons_confirmatory(tmp_path):
    study_of(tmp_path, MODELS, permutations=2).run()
    revised = study_of(tmp_path, MODELS, [toy(), toy("new", 1)], permutations=2)
    revised.add_baselines("stump")
    revised.reopen("asked for more")
    fits()
    results = revised.run()
    # On the new dataset alone: search, the forecast's second seed and final fits, then 2 shuffles.
    assert fits() == (2 * 3 + 3 + 2 + 2) + 2 * (2 * 3 + 1)
    table = results.comparisons.set_index(["dataset", "versus"])
    assert table.status.to_dict() == {
        ("toy", "bayes"): "confirmatory",
        ("toy", "stump"): "exploratory",
        ("new", "bayes"): "confirmatory",
        ("new", "stump"): "confirmatory",
    }
    assert table["round"].tolist() == [1, 2, 2, 2]
    assert (results.status, results.family_size) == ("exploratory", 4)


def test_a_hidden_dataset_stays_in_the_family_and_in_the_table(tmp_path):
    study_of(tmp_path, MODELS, [toy(), toy("lost", 1)]).run()
    study = study_of(tmp_path, CHANGED)
    study.reopen("tidying")
    assert Results.load(tmp_path).status == "exploratory"
    results = study.run()
    assert results.family_size == len(results.comparisons) == 3
    assert set(results.scores.dataset) == {"toy", "lost"}
    assert "dropped-from-plan" in codes(results)


def test_a_supervisor_seals_and_a_student_tunes_without_the_file(tmp_path, data, monkeypatch):
    expected = study_of(tmp_path / "plain", MODELS, [data]).run()
    Study(tmp_path / "s", [data], passphrase="correct horse", **QUICK)
    data.unlink()
    student = study_of(tmp_path / "s", MODELS, [data])
    student.tune()
    head = (tmp_path / "s" / "ledger-head.json").read_text()
    for attempt in ({}, {"passphrase": "wrong"}):
        with pytest.raises(SealedError, match="passphrase"):
            student.unseal(**attempt)
    assert (tmp_path / "s" / "ledger-head.json").read_text() == head
    monkeypatch.setenv("PROTOCOL_PASSPHRASE", "correct horse")
    opened = study_of(tmp_path / "s", MODELS, [data]).unseal()
    pd.testing.assert_frame_equal(opened.predictions, expected.predictions)


def test_with_a_passphrase_nothing_readable_can_confirm_a_guess_at_the_labels(tmp_path):
    def seal_with(name, passphrase):
        study = Study(tmp_path / name, [toy()], passphrase=passphrase)
        return study._steps.datasets[0].data.sealed.entry.fingerprint["labels"]

    assert len({seal_with("a", None), seal_with("b", "one"), seal_with("c", "two")}) == 3
    (labels,) = (tmp_path / "b").glob("sealed/*/dev-labels.parquet")
    assert list(pd.read_parquet(labels)) == ["label", "fold_0"]
    frame().to_csv(tmp_path / "rows.csv", index=False)
    Study(tmp_path / "d", [tmp_path / "rows.csv"], passphrase="one")
    (features,) = (tmp_path / "d").glob("sealed/*/dev-features.parquet")
    assert decode(features).index.tolist() == list(range(90))


def test_labels_changed_behind_a_passphrase_are_found_at_opening(tmp_path):
    data = toy()
    Study(tmp_path, [data], passphrase="secret", **QUICK)
    study = study_of(tmp_path, MODELS, [Dataset(data.X, 1 - data.y, name="toy")])
    with pytest.raises(SealedError, match="labels"):
        study.unseal(passphrase="secret")


def test_a_passphrase_cannot_seem_to_protect_a_study_that_has_none(tmp_path):
    Study(tmp_path, [toy()])
    with pytest.raises(InputError, match="without a passphrase"):
        Study(tmp_path, [toy()], passphrase="late")


def test_a_crash_during_opening_resumes_the_same_opening(tmp_path, monkeypatch):
    expected = study_of(tmp_path / "calm", MODELS).run()

    def crash(*arguments, **keys):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(_opening, "compute_tables", crash)
        study_of(tmp_path / "s", MODELS).run()
    with pytest.raises(SealedError, match="was opened"):
        study_of(tmp_path / "s", CHANGED).run()
    fits()
    study = study_of(tmp_path / "s", MODELS)
    assert_same_results(study.run(), expected)
    assert fits() == 0
    assert len(study._steps.folder.ledger.find(Open)) == 1


def test_a_full_disk_at_any_write_is_a_clear_error_and_loses_nothing(tmp_path, monkeypatch):
    expected = study_of(tmp_path / "calm", MODELS).run()
    results, room, errors = None, [0], 0

    def fsync(descriptor):
        room[0] -= 1
        if room[0] < 0:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("protocol.core._files.os.fsync", fsync)
    while results is None:
        room[0] = errors
        try:
            results = study_of(tmp_path / "s", MODELS).run()
        except InputError as error:
            assert "No space left" in str(error)
            errors += 1
    assert errors > 5
    assert_same_results(results, expected)
    assert not list((tmp_path / "s").rglob("*.partial"))


def test_an_unwritable_history_gives_a_note_and_the_run_goes_on(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PROTOCOL_HOME", str(tmp_path / "file" / "home"))
    assert "history-not-recorded" in codes(study_of(tmp_path / "s", MODELS).run())


def test_a_zipped_study_goes_on_elsewhere(tmp_path):
    receipt = study_of(tmp_path / "s", MODELS).freeze()
    archive = shutil.make_archive(tmp_path / "s", "zip", tmp_path / "s")
    shutil.rmtree(tmp_path / "s")
    shutil.unpack_archive(archive, tmp_path / "elsewhere")
    study = study_of(tmp_path / "elsewhere", MODELS)
    assert study.freeze() == receipt
    assert study.unseal().status == "confirmatory"
