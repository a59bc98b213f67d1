"""Progressive validation, repeated cross-validation, a benchmark's own splits, and the preset."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import (
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import ExtraTreeClassifier

from protocol import Dataset, InputError, Results, SealedError, Study
from protocol.sealing import Folder
from protocol.sealing._events import Freeze
from tests.study.steps.test_accidents import command
from tests.study.toys import SEEN, Cut, assert_same_results, codes, frame, rows, study_of

X, y = rows()  # the first column is the row's position
FOLDS = list(RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0).split(X, y))
DESIGNS = {
    "progressive": ({"design": "progressive"}, {}),
    "repeated-cv": ({"design": "repeated-cv", "repeats": 2, "outer_folds": 3}, {}),
    "splits": ({}, {"splits": FOLDS}),
}


def plain(path, datasets, **settings):
    """A study whose design decides the number of seeds."""
    return Study(path, datasets, **{"folds": 3, "budget": 2, "permutations": 0} | settings)


@pytest.mark.parametrize("keys", [{}, {"groups": np.arange(120) // 3}, {"order": -np.arange(120)}])
def test_each_block_is_predicted_by_a_fit_on_all_before_it(tmp_path, keys):
    study = study_of(
        tmp_path,
        {"bayes": GaussianNB(), "cut": Cut()},
        [Dataset(X, y, **keys)],
        design="progressive",
    )
    SEEN.clear()
    study.freeze()
    tuned = {row for _, _, seen, _ in SEEN for row in seen}
    table = study.unseal().predictions.query("model == 'bayes'")
    assert len(table) == 84 and tuned == set(range(120)) - set(table.row)
    assert table.block.value_counts().tolist() == [12] * 7
    for block, part in table.groupby("block"):
        train = sorted(set(range(120)) - set(table.row[table.block >= block]))
        expected = GaussianNB().fit(X[train], y[train]).predict_proba(X[part.row])[:, 1]
        np.testing.assert_allclose(part.proba_1, expected)
        if "groups" in keys:
            assert set(keys["groups"][train]).isdisjoint(keys["groups"][part.row])
        if "order" in keys:
            assert keys["order"][train].max() < keys["order"][part.row].min()


class Dice(GaussianNB):
    drawn = []

    def __init__(self, random_state=None):
        super().__init__()
        self.random_state = random_state

    def fit(self, X, y):
        Dice.drawn.append(self.random_state)
        return super().fit(X, y)

    def predict(self, X):
        return np.random.RandomState(self.random_state).choice(self.classes_, len(X))


@pytest.mark.parametrize(
    ("design", "seeds", "outer"), [("progressive", 3, 7), ("repeated-cv", 1, 15)]
)
def test_every_outer_fit_has_a_seed_of_its_own(tmp_path, design, seeds, outer):
    study = plain(tmp_path, [Dataset(X, y)], design=design)
    study.add("dice", Dice())
    study.freeze()
    Dice.drawn.clear()
    results = study.unseal()
    assert len(Dice.drawn) == len(set(Dice.drawn)) == seeds * outer
    assert results.predictions.seed.nunique() == seeds


def test_a_written_test_size_moves_the_line_and_a_rare_class_is_in_development(tmp_path):
    rare = np.where(np.arange(120) < 2, 2 + np.arange(120), y)
    results = study_of(
        tmp_path,
        {"m": GaussianNB(var_smoothing=0.1)},
        [Dataset(X, rare)],
        design="progressive",
        test_size=0.5,
    ).run()
    assert results.predictions.block.nunique() == 5
    assert set(results.predictions.y_true) == {0, 1}


def test_repeated_cv_tests_every_row_once_in_each_repeat(tmp_path):
    study = plain(tmp_path, [Dataset(X, y)], design="repeated-cv")
    study.add("m", GaussianNB(), preprocess=False)
    results = study.run()
    table = results.predictions
    assert table.groupby("repeat").row.apply(sorted).tolist() == [list(range(120))] * 3
    assert table.groupby("fold").row.apply(frozenset).nunique() == 15
    for _, part in table.groupby("fold"):
        train = np.setdiff1d(np.arange(120), part.row)
        assert (
            part.y_pred.tolist()
            == GaussianNB().fit(X[train], y[train]).predict(X[part.row]).tolist()
        )
    assert results.scores.estimate[0] == pytest.approx((table.y_true == table.y_pred).mean())


def score_of(path, dataset):
    return study_of(path, {"m": GaussianNB()}, [dataset]).run()


def test_own_folds_give_the_benchmarks_score_however_they_are_written(tmp_path):
    table = frame()
    cv = StratifiedKFold(4, shuffle=True, random_state=0)
    pairs = list(cv.split(table, table.y))
    said = cross_val_predict(GaussianNB(), table[list("abc")], table.y, cv=pairs)
    lines = [
        (side, row, 0, fold)
        for fold, pair in enumerate(pairs)
        for side, some in zip(("TRAIN", "TEST"), pair, strict=True)
        for row in some
    ]
    layout = pd.DataFrame(lines, columns=["type", "rowid", "repeat", "fold"])
    numbers = layout.query("type == 'TEST'").sort_values("rowid").fold.to_numpy()
    header = "@relation s\n@attribute type {TRAIN,TEST}\n"
    header += "".join(f"@attribute {name} numeric\n" for name in ("rowid", "repeat", "fold"))
    (tmp_path / "s.arff").write_text(f"{header}@data\n{layout.to_csv(header=False, index=False)}")
    table.to_csv(tmp_path / "d.csv", index=False)
    table.assign(part=numbers + 1).to_csv(tmp_path / "with.csv", index=False)
    ways = [
        Dataset(table[list("abc")], table.y, splits=cv.split(table, table.y)),
        Dataset(table[list("abc")], table.y, splits=numbers),
        {"source": tmp_path / "with.csv", "splits": "part"},
        {"source": tmp_path / "d.csv", "splits": str(tmp_path / "s.arff")},
    ]
    for number, way in enumerate(ways):
        results = score_of(tmp_path / str(number), way)
        assert results.predictions.y_pred.tolist() == said.tolist()
        assert results.scores.design[0] == "splits"
    (tmp_path / "with.csv").unlink()
    assert score_of(tmp_path / "2", ways[2]).scores.estimate[0] == np.mean(said == table.y)
    with pytest.raises(SealedError, match="splits was"):
        score_of(tmp_path / "0", Dataset(table[list("abc")], table.y, splits=pairs[::-1]))


def test_own_splits_keep_their_rows_when_unlabelled_ones_are_dropped(tmp_path):
    labels = pd.Series(y, dtype=float).mask(np.arange(120) < 7)
    pairs = list(ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0).split(X))
    table = score_of(tmp_path, Dataset(X, labels, splits=pairs)).predictions
    for (train, test), (_, part) in zip(pairs, table.groupby("fold"), strict=True):
        train, test = train[train >= 7], np.sort(test[test >= 7])
        assert part.row.tolist() == test.tolist()
        assert (
            part.y_pred.tolist() == GaussianNB().fit(X[train], y[train]).predict(X[test]).tolist()
        )


def test_many_small_splits_say_no_more_than_their_rows(tmp_path):
    splitter = ShuffleSplit(24, test_size=0.1, random_state=0)
    noise = np.random.default_rng(0).normal(size=(120, 2))
    results = score_of(tmp_path, Dataset(noise, y, splits=list(splitter.split(noise, y))))
    score, table = results.scores.iloc[0], results.predictions
    right = (table.y_true == table.y_pred).groupby(table.row).mean()
    doubled = np.sqrt(2 * right.var() / len(right))
    assert (score.high - score.low) / 2 > 0.93 * 1.96 * doubled  # Wilson's form is a bit narrower


def test_one_own_split_is_a_holdout_with_a_real_seal(tmp_path):
    data = Dataset(X, y, splits=[(range(40, 120), range(40))])
    study = study_of(tmp_path, {"m": Cut()}, [data], design="nested-cv", passphrase="secret")
    SEEN.clear()
    study.freeze()
    assert min(row for _, _, seen, _ in SEEN for row in seen) == 40
    assert study.unseal().predictions.row.tolist() == list(range(40))


@pytest.mark.parametrize(
    ("splits", "cause"),
    [
        (StratifiedKFold(), "list.cv.split"),
        ([(range(100), range(90, 120))], "trains and tests on row 90"),
        ([(range(100), range(100, 121))], "from 0 to 119"),
        ([([0, 0, 1], [2])], "twice"),
        ([(range(120), [])], "labelled rows"),
        ([0, 1], "a fold for each"),
        (FOLDS[:3] * 2, "same splits"),
    ],
)
def test_splits_that_would_mislead_are_refused(splits, cause):
    with pytest.raises(InputError, match=cause):
        Dataset(X, y, splits=splits)


def test_own_splits_that_cut_through_groups_get_a_note(tmp_path):
    assert "groups-on-both-sides" in codes(
        score_of(tmp_path, Dataset(X, y, groups=np.arange(120) // 4, splits=FOLDS))
    )


@pytest.mark.parametrize("design", DESIGNS)
def test_a_design_works_with_every_part_of_a_study(tmp_path, design):
    settings, keys = DESIGNS[design]
    keys = keys or {"groups": np.arange(120) // 2}

    def script(path, more=()):
        options = {"metric": ["roc_auc", "f1_macro"], "threshold": "youden", "permutations": 2}
        models = {"bayes": GaussianNB(), "tree": ExtraTreeClassifier(max_depth=3), **dict(more)}
        return study_of(path, models, [Dataset(X[:, 1:], y, **keys)], **settings | options)

    results = script(tmp_path).run()
    assert results.status == "confirmatory" and set(results.scores.design) == {design}
    assert results.comparisons.p.between(0, 1).all() and results.scores.low.notna().all()
    assert results.randomization.permutations[0] == 2
    assert_same_results(script(tmp_path).run(), results)
    assert "Rerun: 0 of" in command("verify", tmp_path, "--rerun", "--jobs", 1).stdout
    for suffix in ("tex", "md", "html", "csv", "json", "txt"):
        results.save(tmp_path / f"report.{suffix}")
    assert script(tmp_path).model("bayes", rows="all").predict(X[:, 1:]).shape == (120,)
    revised = script(tmp_path, {"wide": GaussianNB(var_smoothing=1.0)})
    revised.reopen("one more")
    assert revised.run().comparisons.status.tolist() == ["confirmatory", "exploratory"]
    assert command("verify", tmp_path).exit_code == 0


def test_the_forecast_allows_for_the_design(tmp_path, capsys):
    detectable = {}
    for design in ("holdout", "progressive", "repeated-cv", "nested-cv"):
        models = {"bayes": GaussianNB(), "tree": ExtraTreeClassifier()}
        data = [Dataset(X[:, 1:], y)]
        study_of(tmp_path / design, models, data, design=design, metric="roc_auc").freeze()
        assert ('"progressive" would' in capsys.readouterr().err) == (design == "holdout")
        (frozen,) = Folder(tmp_path / design).ledger.find(Freeze)
        detectable[design] = pd.DataFrame(**frozen.forecast).detectable[0]
    assert detectable["repeated-cv"] < detectable["nested-cv"] < detectable["holdout"]
    assert detectable["progressive"] < 0.7 * detectable["holdout"]


def test_the_deployed_progressive_model_is_the_one_of_the_first_block(tmp_path):
    study = study_of(
        tmp_path,
        {"m": ExtraTreeClassifier()},
        [Dataset(X, y)],
        design="progressive",
        passphrase="secret",
    )
    table = study.run().predictions
    first = table[(table.block == 0) & (table.seed == table.seed[0])]
    assert study.model("m").predict(X[first.row]).tolist() == first.y_pred.tolist()


@pytest.mark.parametrize(
    ("design", "keys", "options"),
    [
        ("progressive", {"test": (X, y)}, {}),
        ("repeated-cv", {"order": np.arange(120)}, {}),
        ("repeated-cv", {}, {"passphrase": "secret"}),
        ("holdout", {"splits": FOLDS}, {"passphrase": "secret"}),
    ],
)
def test_what_a_design_cannot_have_is_refused_before_sealing(tmp_path, design, keys, options):
    with pytest.raises(InputError, match="cannot be used with"):
        Study(tmp_path / "s", [Dataset(X, y, **keys)], design=design, **options)
    assert not (tmp_path / "s").exists()


def test_auto_chooses_for_each_dataset_and_seeds_follow(tmp_path):
    big = rows(5000)
    datasets = [
        Dataset(X, y, "small"),
        Dataset(*big, "large"),
        Dataset(*big, "few groups", groups=np.arange(5000) // 100),
        Dataset(X, y, "tiny", groups=np.arange(120) // 15),
        Dataset(X, y, "official", test=rows(30, 1)),
    ]
    study = plain(tmp_path, datasets, design="auto")
    study.add("dice", Dice())
    scores = study.run().scores
    assert scores.design.tolist() == ["progressive", "holdout", "progressive", "holdout", "holdout"]
    assert scores.seeds.tolist() == [3, 10, 3, 10, 10]
    changed = plain(tmp_path, datasets, design="auto", seeds=10)
    changed.add("dice", Dice())
    with pytest.raises(SealedError, match=r'"small" has changed \(seeds\)'):
        changed.run()


def test_the_preset_is_its_resolved_values_and_a_written_key_wins(tmp_path):
    def receipt(name, **settings):
        study = Study(tmp_path / name, [Dataset(X, y)], **settings)
        study.add("m", GaussianNB())
        return study.freeze()

    written = {"design": "auto", "correction": "discrete-holm", "permutations": "auto"}
    assert receipt("a", preset="efficient") == receipt("b", search="race", **written)
    classic = {"design": "holdout", "correction": "bonferroni", "permutations": 0, "search": "full"}
    assert receipt("c", preset="efficient", **classic) == receipt("d", permutations=0)


def test_automatic_reruns_stop_early_and_are_never_run_twice(tmp_path):
    study = study_of(tmp_path, {"m": GaussianNB(), "cut": Cut()}, permutations="auto")
    results = study.run()
    assert 3 <= results.randomization.permutations[0] < 20
    assert "biased-procedure" not in codes(results)
    assert command("verify", tmp_path).exit_code == 0
    study.reopen("again")
    assert_same_results(study.run(), Results.load(tmp_path))
    assert Results.load(tmp_path).randomization.equals(results.randomization)


def test_a_small_holdout_is_warned_of_before_it_is_sealed(tmp_path, capsys, monkeypatch):
    said = []
    monkeypatch.setattr(
        "protocol.study.steps._order.say",
        lambda text: said.append((text, (tmp_path / "s").exists())),
    )
    Study(tmp_path / "s", ["iris", "spambase"])
    ((text, sealed),) = said
    assert "iris (38 test rows)" in text and 'preset = "efficient"' in text
    assert "spambase" not in text and not sealed
    Study(tmp_path / "s", ["iris", "spambase"])
    Study(tmp_path / "e", ["iris"], preset="efficient")
    assert len(said) == 1


def test_outside_models_keep_auto_a_holdout_and_are_refused_by_progressive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("team.csv").write_text("row,y_pred\n0,a\n")
    plan = '[study]\npreset = "efficient"\n[[datasets]]\nsource = "iris"\n'
    Path("own.toml").write_text(plan)
    Path("class.toml").write_text(plan + '[models.team]\npredictions = "team.csv"\n')
    assert " 105" in command("seal", "own.toml").stdout
    assert " 38" in command("seal", "class.toml").stdout
    assert 'design = "holdout"' in command("export", "runs/own", "--dev", "dev.csv").stderr
