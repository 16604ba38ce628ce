import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectrawatch_trainer.readers import read


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("spc") / "made.spc"


@given(st.booleans(), st.sampled_from([16, 32]), st.integers(1, 3), st.integers(2, 20), st.integers(-9, 20))
def test_both_layouts_scale_their_integers(path, old, bits, n, points, exponent):
    y = np.random.default_rng(points).integers(-(2 ** (bits - 1)), 2 ** (bits - 1), (n, points))
    flags = (bits == 16) | 4 * (n > 1)
    if old:
        content = struct.pack("<BBhfffB", flags, 0x4D, exponent, points, 400, 800, 3).ljust(224, b"\0")
    else:
        content = struct.pack("<BBBbIddIB", flags, 0x4B, 0, exponent, points, 400, 800, n, 3).ljust(
            512, b"\0"
        )
    for i, row in enumerate(y):
        words = row.astype(f"<i{bits // 8}").view("<u2")
        words = words.reshape(-1, 2)[:, ::-1] if old and bits == 32 else words
        # Each of several spectra has its own exponent; that of a lone one is not used.
        content += struct.pack("<BbH28x", 0, exponent + i if n > 1 else 0, i) + words.tobytes()
    path.write_bytes(content)
    data = read([path])
    assert np.array_equal(data.spectra, y * 2.0 ** (exponent + np.arange(n)[:, None] - bits))
    assert data.axis.span() == "400 to 800 nm"
