"""The array type of the whole project, how a caller's spectra become one, and quantiles."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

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


def quantile(values: ArrayLike, share: float, axis: int = 0) -> Array:
    """As `np.quantile`, which like `np.median` loads NumPy's masked arrays and so takes 1.5 MB."""
    ordered = np.moveaxis(np.sort(values, axis), axis, 0)
    below, weight = divmod(share * (len(ordered) - 1), 1)
    found = ordered[int(below)]
    if weight:
        found = (1 - weight) * found + weight * ordered[int(below) + 1]
    return np.where(np.isnan(ordered[-1]), np.nan, found)


def median(values: ArrayLike) -> Array:
    """Along the first axis."""
    return quantile(values, 0.5)
