"""The loop over a forest's trees gives every bit of the forest's answers, or steps aside."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from protocol.search import Fit, FitParams, Model, Rows, Workers
from protocol.search.sharing import _trees
from tests.search.samples import blobs, results_of, run, scores, search_of
from tests.search.test_shortcuts import SCORERS, count_fits_of

X, Y = blobs(120, 3)
TRAIN, NEW = np.arange(80), np.arange(80, 120)


def final_probabilities(forest, weights=None):
    model, given = Model("m", forest, preprocess=False), FitParams(weights)
    fit = Fit(Rows("rows", X), Y, TRAIN, model, {}, [3, 4], NEW, given=given)
    with Workers() as workers:
        return results_of([fit], workers)[0].value.scores


def plain_probabilities(forest, weights=None):
    weights = None if weights is None else weights[TRAIN]
    fits = (clone(forest).set_params(random_state=seed) for seed in (3, 4))
    return np.array([it.fit(X[TRAIN], Y[TRAIN], weights).predict_proba(X[NEW]) for it in fits])


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 2, 120)], ids=["plain", "weighted"])
def test_final_seeds_are_the_forests_own_without_its_fit(kind, weights, monkeypatch):
    forest = kind(12, min_samples_leaf=2)
    expected, applies = (
        plain_probabilities(forest, weights),
        _trees._agrees(kind, weights is not None),
    )
    calls = count_fits_of(kind, monkeypatch)
    assert np.array_equal(final_probabilities(forest, weights), expected)
    assert applies or weights is not None  # Older forests weigh their rows in another way.
    assert {each.n_estimators for each in calls} == ({1} if applies else {1, 12})


@pytest.mark.parametrize("state", [None, np.random.RandomState(5)], ids=["global", "own"])
def test_a_forest_without_a_seed_draws_from_the_same_generator(state):
    forest, space = RandomForestClassifier(random_state=state), {"n_estimators": [3, 10]}
    search = search_of(forest, space, seeds=[None], folds=2, metric=SCORERS[2])
    assert scores(run(search)) == scores(run(search, share_work=False))


def test_the_loop_steps_aside_for_a_library_that_seeds_later_trees_otherwise(monkeypatch):
    seeds = _trees._seeds
    monkeypatch.setattr(
        _trees, "_seeds", lambda first: (it + at for at, it in enumerate(seeds(first)))
    )
    monkeypatch.setattr(_trees, "_agrees", _trees._agrees.__wrapped__)
    forest = RandomForestClassifier(10)
    assert np.array_equal(final_probabilities(forest), plain_probabilities(forest))


def test_the_loop_steps_aside_for_a_forest_whose_first_tree_it_does_not_meet():
    first = RandomForestClassifier(1, random_state=0).fit(X, Y, np.linspace(0.1, 2, 120))
    assert _trees.tree_answers(first, X, Y, None, X) is None
