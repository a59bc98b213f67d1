import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol import InputError
from protocol.core._rows import Sample
from protocol.sealing import Design
from protocol.sealing._designs import Layout
from protocol.sealing._splits import shuffled

HOLDOUT = Design(seed=0, test_size=0.25, folds=5)
NESTED = Design.of(seed=0, test_size=0.25, folds=3, outer_folds=4)


def make_split(y, design, groups=None, order=None, own_test=False):
    return design.split(Sample(y, np.arange(len(y)), groups), Layout(order, own_test))


@given(st.lists(st.integers(8, 60), min_size=2, max_size=6), st.integers(0, 2**40))
def test_every_class_gives_its_share_to_the_test_set_and_to_each_fold(sizes, seed):
    y = np.repeat(np.arange(len(sizes)), sizes)
    split = make_split(y, Design(seed, 0.25, 5))
    assert sorted([*split.dev, *split.test]) == list(range(len(y)))
    assert len(split.test) == -(-len(y) // 4)
    assert np.abs(np.bincount(y[split.test]) - np.array(sizes) / 4).max() < 2
    pairs = split.folds[0].pairs()
    assert sorted(np.concatenate([valid for _, valid in pairs])) == list(range(len(split.dev)))
    counts = [np.bincount(y[split.dev][valid], minlength=len(sizes)) for _, valid in pairs]
    assert np.ptp(counts, axis=0).max() <= 1


def test_every_row_is_as_likely_to_be_tested():
    y = np.repeat([0, 1], 20)
    picks = np.concatenate([make_split(y, Design(seed, 0.25, 2)).test for seed in range(400)])
    assert np.abs(np.bincount(picks) / 400 - 0.25).max() < 0.08


def test_the_names_of_labels_change_no_split():
    y = np.random.default_rng(0).integers(0, 3, 90)
    named = np.array(["z", "m", "a"])[y]
    assert make_split(y, HOLDOUT).test.tolist() == make_split(named, HOLDOUT).test.tolist()


def test_a_class_with_one_row_goes_to_development():
    y = np.array([0] * 20 + [1] * 20 + [2])
    assert all(40 in make_split(y, Design(seed, 0.5, 2)).dev for seed in range(30))


@given(st.integers(0, 1000), st.booleans(), st.sampled_from([HOLDOUT, NESTED]))
def test_no_group_is_on_both_sides_of_any_split(seed, one_label_a_group, design):
    draw = np.random.default_rng(seed)
    groups = np.repeat(np.arange(24), draw.integers(1, 9, 24))
    y = groups % 2 if one_label_a_group else draw.integers(0, 2, len(groups))
    split = make_split(y, design, groups=groups)
    assert not set(groups[split.dev]) & set(groups[split.test])
    dev = groups[split.dev]
    for folds in split.folds:
        assert not set(dev[folds.train]) & set(dev[folds.held_out])
        assert len(folds.pairs()) == design.folds
        for train, valid in folds.pairs():
            assert len(valid) and not set(dev[train]) & set(dev[valid])


def test_ordered_splits_look_forward_and_keep_equal_times_together():
    draw = np.random.default_rng(0)
    times, y = draw.integers(0, 30, 200), draw.integers(0, 2, 200)
    split = make_split(y, HOLDOUT, order=times)
    assert times[split.dev].max() < times[split.test].min()
    assert 40 <= len(split.test) <= 60
    dev = times[split.dev]
    assert len(split.folds[0].pairs()) == 5
    assert all(dev[train].max() < dev[valid].min() for train, valid in split.folds[0].pairs())


def test_nested_folds_test_each_row_once_and_never_tune_on_it():
    split = make_split(np.arange(60) % 2, NESTED)
    assert sorted(np.concatenate([folds.held_out for folds in split.folds])) == list(range(60))
    for folds in split.folds:
        for train, valid in folds.pairs():
            assert sorted([*train, *valid, *folds.held_out]) == list(range(60))


@pytest.mark.parametrize(
    ("y", "design", "keys", "cause"),
    [
        (np.arange(8) % 2, HOLDOUT, {}, "too few rows"),
        (np.arange(40) % 2, HOLDOUT, {"groups": np.arange(40) // 10}, "too few groups"),
        (np.arange(40) % 2, HOLDOUT, {"order": np.zeros(40)}, "too few different times"),
        (np.arange(40) % 2, HOLDOUT, {"order": np.arange(40), "groups": np.arange(40)}, "together"),
        (np.arange(40) % 2, NESTED, {"order": np.arange(40)}, "`order`"),
        (np.arange(40) % 2, NESTED, {"own_test": True}, "`test`"),
        (np.arange(40) >= 35, HOLDOUT, {"order": np.arange(40)}, "one class only"),
    ],
)
def test_a_split_that_cannot_be_made_names_the_cause(y, design, keys, cause):
    with pytest.raises(InputError, match=cause):
        make_split(y, design, **keys)


def test_labels_are_shuffled_by_whole_groups_or_inside_them_and_inside_folds():
    groups = np.arange(48) // 4
    blocks, constant, mixed = groups // 6, groups % 2, np.arange(48) % 2
    whole = shuffled(
        Sample(constant, np.arange(48), groups), blocks, np.random.RandomState(1)
    ).reshape(12, 4)
    assert (whole == whole[:, :1]).all()
    assert whole[:, 0].tolist() != constant[::4].tolist()
    assert whole[:6].sum() == whole[6:].sum() == 12
    inside = shuffled(Sample(mixed, np.arange(48), groups), blocks, np.random.RandomState(1))
    assert inside.reshape(12, 4).sum(axis=1).tolist() == [2] * 12
    assert inside.tolist() != mixed.tolist()
