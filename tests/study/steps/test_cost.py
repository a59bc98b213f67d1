"""What a study says of its cost beforehand, and the fits that it spares."""

import io
import re
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from protocol import Dataset
from protocol.report._progress import duration, progress_bar
from protocol.search.execution import _runner
from protocol.search.sharing import _steps
from protocol.study.record._status import status_of
from protocol.study.steps import _clock, _kept_labels
from tests.search.test_shortcuts import count_fits_of
from tests.study.toys import Cut, frame, study_of, toy

NOW = SimpleNamespace(seconds=0.0)


class Slow(Cut):
    """Each fit takes as many pretended seconds as its `cost` for each hundred rows."""

    def __init__(self, cost=1.0, cut=0.6, random_state=None):
        self.cost, self.cut, self.random_state = cost, cut, random_state

    def fit(self, X, y):
        NOW.seconds += self.cost * (2 + len(y) / 100)
        self.column = 0
        return super().fit(X, y)


@pytest.fixture
def pretended_time(monkeypatch):
    NOW.seconds, now = 0.0, lambda: NOW.seconds
    monkeypatch.setattr(_clock, "time", SimpleNamespace(monotonic=now))
    monkeypatch.setattr(_steps, "time", SimpleNamespace(perf_counter=now))
    monkeypatch.setattr(_runner, "time", SimpleNamespace(perf_counter=now))
    monkeypatch.setattr(_clock, "say", lambda text: print(f"{NOW.seconds}: {text}"))


def slow_study(path, **settings):
    space = {"cut": [0.1 * step for step in range(8)]}
    models = {"quick": (Slow(1), space), "slow": (Slow(9), space)}
    return study_of(path, models, [toy("a"), toy("b", 1)], budget=8, folds=5, **settings)


@pytest.mark.parametrize(
    "settings",
    [{"permutations": 3}, {"preset": "efficient"}, {"design": "nested-cv", "outer_folds": 2}],
    ids=str,
)
def test_the_time_is_told_early_and_about_right(tmp_path, pretended_time, capsys, settings):
    slow_study(tmp_path, **settings).run()
    (said,) = re.findall(
        r'([\d.]+): Expected time: about (\d+) min. "slow"', capsys.readouterr().out
    )
    assert float(said[0]) < NOW.seconds / 2.5
    assert 60 * int(said[1]) == pytest.approx(NOW.seconds, rel=0.35)


def test_tuning_tells_what_is_still_to_come_and_what_would_cut_it(tmp_path, pretended_time, capsys):
    study = slow_study(tmp_path, permutations=8, reference="slow")
    study.tune()
    text, tuning = capsys.readouterr().out, NOW.seconds
    assert 'permutations = "auto" would save' in text and 'search = "race" would save' in text
    study.unseal()
    now, later = re.findall(r"about (\d+) min, and ([\d.]+) h more", text)[0]
    expected = pytest.approx([tuning, NOW.seconds - tuning], rel=0.35)
    assert [60 * float(now), 3600 * float(later)] == expected
    assert capsys.readouterr().out.startswith(f"{tuning}: Expected time")  # from the stored trials


def test_a_bar_on_a_terminal_shows_the_time_left(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal)
    with progress_bar("Tuning", lambda: 610.0) as show:
        show(1, 2)
    assert "about 10 min left" in terminal.getvalue()


def test_a_duration_is_no_finer_than_an_estimate():
    seconds = [0.2, 12, 43, 100, 2000, 5500, 80_000, 400_000]
    texts = ["1 s", "12 s", "45 s", "2 min", "35 min", "1.5 h", "20 h", "5 days"]
    assert list(map(duration, seconds)) == texts


class Abstaining(Cut):
    def predict(self, X):
        return np.where(np.asarray(X)[:, 1] > 1, "unsure", super().predict(X))


def test_the_forecast_is_the_same_from_kept_labels_as_from_new_fits(tmp_path, monkeypatch):
    table, calls = frame(), count_fits_of(GaussianNB, monkeypatch)
    models = {
        "bayes": (GaussianNB(), {"var_smoothing": [10, 1e-9]}),
        "tree": (DecisionTreeClassifier(max_features=1), {"ccp_alpha": [0.0, 0.02]}),
        "abstains": Abstaining(),
    }

    def frozen(name):
        data = [Dataset(table.drop(columns="y"), table.y, name="words")]
        study_of(tmp_path / name, models, data).tune()
        calls.clear()
        study_of(tmp_path / name, models, data).freeze()
        return pd.DataFrame(status_of(tmp_path / name)["forecast"]), len(calls)

    kept, refits = frozen("kept")
    monkeypatch.setattr(_kept_labels, "_MOST_BYTES", 0)
    fitted, plain_refits = frozen("fitted")
    assert (refits, plain_refits) == (0, 3)
    pd.testing.assert_frame_equal(kept, fitted)


def test_kept_labels_do_not_stand_in_for_probabilities_that_are_wanted_later(tmp_path):
    study_of(tmp_path, {"m": GaussianNB()}).tune()
    later = study_of(tmp_path, {"m": GaussianNB()}, metric=["accuracy", "brier"])
    assert later.tune().status.tolist() == ["ok"]


def test_an_estimate_that_turns_out_wrong_is_revised(tmp_path, pretended_time, capsys):
    study_of(tmp_path, {"m": (Slow(), {"cost": [1, 30, 40]})}, folds=5).run()
    first, *_, last = re.findall(
        r"Expected time(, revised)?: about (\d+) ", capsys.readouterr().out
    )
    assert not first[0] and last[0]
    assert 0.5 < 60 * int(last[1]) / NOW.seconds < 2
