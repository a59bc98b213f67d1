"""A quick, seeded part of benchmarks/history.py, and the coincidences that must not count."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from protocol.core._rows import take
from protocol.sealing import LabelledRows, Profile
from protocol.sealing.recognition._chance import surprise_of_hits

CASES = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "history_cases.py"))


def split(count, seed=0):
    rows = np.random.default_rng(seed).permutation(count)
    return np.sort(rows[count // 4 :]), np.sort(rows[: count // 4])


def profile(X, y, seed=0):
    parts = split(len(y), seed)
    return Profile(
        LabelledRows([(take(X, part), y[part]) for part in parts], np.concatenate(parts))
    )


def alike(first, second):
    """Use one seed, so that the test rows stand in the same places."""
    first, second = profile(*first), profile(*second)
    return bool(first.holds([second.sketch]) or second.holds([first.sketch]))


@pytest.mark.parametrize(
    ("name", "unknown"),
    [
        ("breast-w", {"principal components, shuffled"}),
        (
            "wine",  # sorted by class, so the order of its labels says nothing
            {"cut at the median", "rows normalised", "random projection", "noise added"}
            | {"2% of rows dropped, principal components"},
        ),
    ],
)
def test_a_test_set_is_known_after_edits(name, unknown):
    X, y = CASES["bundled"](name)
    sketch, draw = profile(X, y).sketch, np.random.default_rng(0)
    edited = {way: edit(X, y, draw) for way, edit in CASES["REUSES"].items()}
    assert {way for way, data in edited.items() if not profile(*data, 1).holds([sketch])} <= unknown


def test_unrelated_data_is_never_matched():
    draw = np.random.default_rng(0)
    pairs = list(CASES["made_up_pairs"](draw))
    for name in ("iris", "vote", "vowel", "soybean"):
        pairs += CASES["disjoint_pairs"](*CASES["bundled"](name), draw)
    assert [name for name, *pair in pairs if alike(*pair)] == []


@pytest.mark.parametrize("name", ["wdbc", "vote"])
def test_what_counts_is_the_share_of_the_test_rows(name):
    X, y = CASES["bundled"](name)
    sketch, (dev, test) = profile(X, y).sketch, split(len(y))

    def known(rows):
        return bool(profile(X.iloc[np.sort(rows)], y[np.sort(rows)]).holds([sketch]))

    assert known(test)
    assert known(np.append(dev, test[len(test) // 5 :]))
    assert not known(dev)
    assert not known(np.append(dev, test[::3]))
    assert not known(np.arange(len(y) // 3))


def test_windows_of_one_series_are_not_the_same_rows():
    series = np.random.default_rng(0).normal(size=1000).cumsum()
    X = np.lib.stride_tricks.sliding_window_view(series, 8)
    y = X.mean(axis=1) > np.median(series)
    dev, test = split(len(y))
    assert not alike((X[dev], y[dev]), (X[test], y[test]))


def test_two_writers_of_one_form_are_not_the_same_rows():
    X, y = CASES["bundled"]("digits")
    assert y[:60].tolist() == y[256:316].tolist()
    assert not alike((X[:130], y[:130]), (X[256:386], y[256:386]))
    assert alike((X[:130], y[:130]), (X[:130] @ np.ones((64, 1)), y[:130]))


def test_one_grid_with_other_labels_is_other_data():
    grid = np.indices((4, 4, 4, 4)).reshape(4, -1).T
    assert not alike((grid, grid[:, 0] == grid[:, 1]), (grid, grid[:, 2] > 1))
    assert alike((grid, grid[:, 0] == grid[:, 1]), (grid[9:], grid[9:, 0] == grid[9:, 1]))


def test_texts_are_known_by_their_rows_and_by_their_labels():
    draw = np.random.default_rng(0)
    texts, y = [f"review {n}" for n in draw.permutation(300)], draw.integers(2, size=300)
    assert alike((texts, y), (pd.DataFrame({"text": texts[:250]})[::-1], y[:250][::-1]))
    assert alike((texts, y), (draw.normal(size=(300, 5)), y))


def test_even_a_tiny_table_is_known_unchanged():
    X, y = np.array([[0], [1]] * 4), np.arange(8) % 2
    assert alike((X, y), (X[::-1], 1 - y[::-1]))
    assert not alike((X, y), (X, np.arange(8) // 4))


@pytest.mark.parametrize(
    ("hits", "tries", "chance"), [(80, 80, 0.38), (60, 112, 0.1), (9, 10, 0.5)]
)
def test_surprise_is_never_overstated(hits, tries, chance):
    exact = -binom.logsf(hits - 1, tries, chance) / np.log(2)
    assert exact - 4 < surprise_of_hits(hits, tries, chance) <= exact + 1e-9
