"""The array type of the whole project, and how a caller's spectra become one."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spectrawatch.errors import UserError

Array: TypeAlias = NDArray[Any]


def as_table(spectra: Any) -> Array:
    """`spectra` as floating-point numbers [n, points]. An array of floats is not copied."""
    try:
        values = np.asarray(spectra)
        if values.dtype.kind != "f":
            values = values.astype(float, casting="unsafe" if values.dtype.kind in "OSU" else "same_kind")
    except (TypeError, ValueError) as error:
        raise UserError(f"spectra must be a table of numbers only ({error}); `read` opens files") from error
    if values.ndim != 2:
        raise UserError(f"spectra must be a table [n, points], not of shape {values.shape}")
    return values
