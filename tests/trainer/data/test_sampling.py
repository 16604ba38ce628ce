import numpy as np
import pytest

from spectrawatch_trainer.data.sampling import by_chunks


@pytest.mark.parametrize("rows", [0, 1, 32, 33, 100])
def test_working_by_chunks_gives_what_the_whole_table_would(rows):
    table = np.random.default_rng(0).normal(size=(rows, 5000))
    assert np.array_equal(by_chunks(lambda part: part[:, :3] > 0, table), table[:, :3] > 0)
