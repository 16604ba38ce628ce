import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from made_up import good
from spectrawatch_trainer import Dataset
from spectrawatch_trainer.data.splits import Splitter, thinned


def labelled(classes, groups=None):
    return Dataset.of(good(len(classes), 8), classes=classes, groups=groups)


@given(st.lists(st.integers(4, 9), min_size=3, max_size=12), st.integers(0, 100))
def test_groups_stay_whole_even_across_classes_and_both_sides_have_every_class(sizes, seed):
    groups = np.tile(np.repeat(range(len(sizes)), sizes), 2)
    data = labelled(["a"] * sum(sizes) + ["b"] * sum(sizes), groups)
    held = Splitter(data, "a").held(seed)
    assert not set(groups[held]) & set(groups[~held])
    assert set(data.classes[held]) == set(data.classes[~held]) == {"a", "b"}
    assert (data.classes[~held] == "a").sum() >= 8


def test_three_tenths_of_each_class_are_held_and_seeds_differ():
    splitter = Splitter(labelled(["a"] * 100 + ["b"] * 20), "a")
    held = splitter.held(0)
    assert (held[:100].sum(), held[100:].sum()) == (30, 6)
    assert (held == splitter.held(0)).all()
    assert (held != splitter.held(1)).any()


def test_identical_rows_stay_together():
    data = Dataset.of(np.tile(good(30, 8), (2, 1)))
    held = Splitter(data, "").held(0)
    assert held.any()
    assert (held[:30] == held[30:]).all()


def test_a_class_of_one_group_is_cut_into_blocks_and_named():
    data = labelled(["a"] * 40 + ["b"] * 20, [f"g{i // 10}" for i in range(40)] + ["only"] * 20)
    splitter = Splitter(data, "a")
    held = splitter.held(0)[40:]
    assert splitter.cut == ["b"]
    assert held.sum() == 6
    assert (held[::2] == held[1::2]).all()


def test_thinning_caps_each_class_and_keeps_a_small_one_whole():
    data = labelled(["a"] * 100 + ["b"] * 5)
    assert data.classes[thinned(data, np.ones(105, bool), 10)].tolist() == ["a"] * 10 + ["b"] * 5
