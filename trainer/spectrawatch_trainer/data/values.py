"""Numbers as they are written to a bundle or a recipe."""

from typing import Any

import numpy as np


def builtin(value: Any) -> Any:
    """A numpy number or array as Python's own; anything else as it is."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def rounded(value: Any, digits: int) -> float:
    """To this many significant digits."""
    return float(f"{value:.{digits}g}")
