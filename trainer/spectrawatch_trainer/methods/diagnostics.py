"""What a fitted method can show of its inside, in terms that do not depend on the method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from spectrawatch.base.arrays import Array


@dataclass(frozen=True)
class Choice:
    """The `values` of the figure that the choice of components rested on, for 1, 2, ... components."""

    figure: Literal["sensitivity", "press"]
    values: Array


@dataclass(frozen=True)
class Projection:
    """Components of the preprocessed rows. Their scores are `(rows - mean) @ rotation`."""

    kind: Literal["PC", "LV"]
    mean: Array
    rotation: Array
    loadings: Array


@dataclass(frozen=True)
class Acceptance:
    """The plane of a method's first two outputs: the distances within and from its components."""

    usual: Array
    """The size of each in good product."""
    distance: Callable[[Array], Array]
    """The model's distance [n] at points [n, 2] of the plane."""
    score_box: bool = False
    """Whether scores outside the reference range add to that distance."""


@dataclass(frozen=True)
class MapFigures:
    """A self-organising map: the mean nearest distance in each epoch, and two tables [grid, grid]."""

    training_curve: Array
    hits: Array
    u_matrix: Array


@dataclass(frozen=True)
class Diagnostics:
    """Each part is left out by a method that has no such thing."""

    choice: Choice | None = None
    projection: Projection | None = None
    acceptance: Acceptance | None = None
    members: tuple[str, ...] = ()
    """The names of the columns of `statistics`, where the distance joins several."""
    map: MapFigures | None = None
    pca_components: int | None = None
    type_two_error: Callable[[Array], float] | None = None
    """The fitted chance of accepting the foreign class that the spectra are a sample of."""
