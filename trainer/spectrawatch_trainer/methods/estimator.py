"""What scikit-learn expects of an outlier detector: checked parameters and input, and its signs."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, ClassVar, get_type_hints

import msgspec
import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from spectrawatch.axis import axis_of, on_axis
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError, as_user_error
from spectrawatch_trainer.data.copies import require_rows
from spectrawatch_trainer.limits.tails import Limit


class Estimator(OutlierMixin, BaseEstimator, ABC):
    """A `distance` and its `limit_`, as a scikit-learn outlier detector."""

    name: ClassVar[str]
    limit_: Limit

    @abstractmethod
    def distance(self, X: Any) -> Array:
        """How far each spectrum of `X` [n, points] lies from the class."""

    def score_samples(self, X: Any) -> Array:
        """Minus the distance: to scikit-learn, lower is more abnormal."""
        return -self.distance(X)

    @property
    def offset_(self) -> float:
        """scikit-learn's threshold on `score_samples`."""
        return -self.limit_.accept

    def decision_function(self, X: Any) -> Array:
        """Negative for a rejected spectrum."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        """1 for an accepted spectrum, -1 for a rejected one."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def check_parameters(self) -> None:
        """Raise UserError for a parameter that does not match its annotation."""
        hints = get_type_hints(type(self), include_extras=True)
        for name, value in self.get_params(deep=False).items():
            try:
                msgspec.convert(value.item() if isinstance(value, np.generic) else value, hints[name])
            except msgspec.ValidationError as error:
                raise UserError(f"{self.name}: {name} cannot be {value!r}: {error}") from error

    def _checked_reference(self, X: Any, y: object, groups: Any, axis: Any) -> tuple[Array, Array | None]:
        """The spectra and groups given to `fit`, as arrays. Sets `axis_`."""
        if y is not None and groups is None:
            warnings.warn(
                "fit ignores y; to hold out groups together, write fit(X, groups=...)", stacklevel=3
            )
        self.check_parameters()
        labels = getattr(X, "columns", None) if axis is None else axis
        with as_user_error(ValueError):
            X = validate_data(
                self, X, dtype=np.float64, order="C", ensure_min_samples=2, ensure_min_features=2
            )
        self.labelled_ = labels is not None
        self.axis_ = axis_of(range(1, X.shape[1] + 1) if labels is None else labels, X.shape[1])
        groups = group_labels(groups, len(X))
        require_rows(X)
        return X, groups

    def _checked(self, X: Any) -> Array:
        """As an array on the model's axis, which may still hold values that are not finite."""
        check_is_fitted(self)
        # scikit-learn checks a DataFrame's labels only if they are text, and wavelengths are often numbers.
        if self.labelled_ and hasattr(X, "columns") and not hasattr(self, "feature_names_in_"):
            X = on_axis(X, self.axis_)
        with as_user_error(ValueError):
            rows: Array = validate_data(self, X, dtype=np.float64, reset=False, ensure_all_finite=False)
        return rows


def group_labels(groups: Any, rows: int) -> Array | None:
    """`groups` as an array. Raises UserError unless there is a label for each row."""
    if groups is not None and len(groups) != rows:
        raise UserError(f"there are {len(groups)} group labels for {rows} spectra")
    return None if groups is None else np.asarray(groups, object)
