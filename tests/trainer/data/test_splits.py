import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_up import good
from spectrawatch_trainer import Dataset
from spectrawatch_trainer.data.splits import Splitter, thinned


def labelled(classes, groups=None):
    return Dataset.of(good(len(classes), 8), classes=classes, groups=groups)


@given(st.lists(st.integers(4, 9), min_size=3, max_size=12), st.integers(0, 10))
def test_groups_stay_whole_even_across_classes_and_both_sides_have_every_class(sizes, seed):
    groups = np.tile(np.repeat(range(len(sizes)), sizes), 2)
    data = labelled(["a"] * sum(sizes) + ["b"] * sum(sizes), groups)
    held = Splitter(data, "a").masks(seed + 1)[seed]
    assert not set(groups[held]) & set(groups[~held])
    assert set(data.classes[held]) == set(data.classes[~held]) == {"a", "b"}
    assert (data.classes[~held] == "a").sum() >= 8


def test_three_tenths_of_each_class_are_held_and_splits_differ():
    splitter = Splitter(labelled(["a"] * 100 + ["b"] * 20), "a")
    held, second = splitter.masks(2)
    assert (held[:100].sum(), held[100:].sum()) == (30, 6)
    assert (held == splitter.masks(1)[0]).all()
    assert (held != second).any()


def test_a_long_class_is_held_out_in_blocks_and_every_block_equally_often():
    masks = np.array(Splitter(labelled(["a"] * 200 + ["b"] * 100), "a").masks(10))
    assert (masks.sum(axis=0) == 3).all()
    assert set(masks[:, :200].reshape(10, 10, 20).sum(axis=2).flat) == {0, 20}


@pytest.mark.parametrize(
    ("rows", "groups", "words"),
    [
        (40, None, "row by row"),
        (40, range(40), "row by row"),
        (40, np.arange(40) // 4, "groups kept whole"),
        (40, [1] * 40, "in blocks of neighbouring rows"),
        (90, None, "in blocks of neighbouring rows"),
        (90, np.arange(90) // 3, "in blocks of neighbouring groups"),
    ],
)
def test_a_split_speaks_of_groups_only_where_it_keeps_some(rows, groups, words):
    assert Splitter(labelled(["a"] * rows, groups), "a").description == words


def test_identical_rows_stay_together():
    data = Dataset.of(np.tile(good(30, 8), (2, 1)))
    held = Splitter(data, "").masks(1)[0]
    assert held.any()
    assert (held[:30] == held[30:]).all()


def test_a_class_of_one_group_is_cut_into_blocks_and_named():
    data = labelled(["a"] * 40 + ["b"] * 20, [f"g{i // 10}" for i in range(40)] + ["only"] * 20)
    splitter = Splitter(data, "a")
    held = splitter.masks(1)[0][40:]
    assert splitter.cut == ["b"]
    assert held.sum() == 6
    assert (held[::2] == held[1::2]).all()


def test_thinning_caps_each_class_and_keeps_a_small_one_whole():
    data = labelled(["a"] * 100 + ["b"] * 5)
    assert data.classes[thinned(data, np.ones(105, bool), 10)].tolist() == ["a"] * 10 + ["b"] * 5
