from hypothesis import given
from hypothesis import strategies as st

from spectrawatch_trainer.report.labels import shortened, text_width

PARTS = st.lists(st.sampled_from(["Paracetamol 500 mg ", "A", "B", "W" * 12, "-", "咖啡", "i"]), min_size=1)


@given(st.lists(PARTS.map("".join), unique=True, max_size=20))
def test_different_names_stay_different_and_fit(names):
    short = shortened(names, 10)
    assert len(set(short)) == len(names)
    assert all(text_width(name) <= 10 for name in short)


def test_names_that_start_alike_keep_the_word_in_which_they_differ():
    names = ["Paracetamol tablets, maker North", "Paracetamol tablets, maker South", "wet"]
    assert shortened(names, 10) == ["…maker North", "…maker South", "wet"]
