"""The one-class support vector machine.

Schoelkopf et al., Neural Comput. 13 (2001) 1443.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import msgspec
import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.learners.svm import USUAL_NU, Kernel, ProductMachine, RbfMachine
from spectrawatch_trainer.limits.tails import Tail
from spectrawatch_trainer.methods.base import Positive
from spectrawatch_trainer.methods.fence import FencedModel, with_radius
from spectrawatch_trainer.methods.reference_rows import Reference


@dataclass(frozen=True)
class Machine:
    """A fitted one-class SVM, and the mean of its rows."""

    svm: RbfMachine | ProductMachine
    mean: Array


@dataclass(kw_only=True, eq=False, repr=False)
class OcSvm(FencedModel[Machine]):
    """`gamma` is a number, "variance" for 1 / (points * variance), or "features" for 1 / points.

    `nu` is the least share of rows that become support vectors: 0.1, or alpha with `limits="training"`,
    where the limit is the machine's own boundary. Only the "rbf" kernel encloses a class. The others
    cut it off from the origin, and a fence on the distance from the class mean closes the far side.

    >>> from chemotools.datasets import load_coffee
    >>> spectra = load_coffee()[0].to_numpy()
    >>> OcSvm().fit(spectra[:20]).predict(spectra[20:23])
    array([-1, -1, -1])
    """

    name: ClassVar[str] = "ocsvm"
    search_space: ClassVar = {"nu": (0.05, 0.1, 0.25, 0.5)}

    kernel: Kernel = "rbf"
    gamma: Literal["variance", "features"] | Positive = "variance"
    nu: Annotated[float, msgspec.Meta(gt=0, lt=1)] | None = None
    degree: Annotated[int, msgspec.Meta(ge=1, le=6)] = 3

    def _choose(self, reference: Reference) -> None:
        """gamma is fixed once, so that the folds' scores are on one scale."""
        rows = reference.prepared
        spread, mean = rows.var(axis=0).sum(), rows.mean(axis=0)
        if self.kernel != "rbf" and 4 * mean @ mean < spread:
            raise UserError(
                f"the {self.kernel} kernel separates a class from the origin, but after preprocessing "
                f"({self.preprocess_}) the reference spectra lie around it; use the rbf kernel, or "
                "preprocessing that does not centre them"
            )
        # For distances, the shape of the mean spectrum is no variance.
        variance = spread if self.kernel == "rbf" else rows.shape[1] * rows.var()
        gamma = {"variance": 1 / variance, "features": 1 / rows.shape[1]}.get(str(self.gamma), self.gamma)
        self.chosen_["gamma"] = 1.0 if self.kernel == "linear" else float(gamma)
        self.chosen_["nu"] = self.nu or (self.alpha if self.limits == "training" else USUAL_NU)

    def _fit(self, rows: Array) -> Machine:
        rows, gamma, nu = self._sample(rows), self.chosen_["gamma"], self.chosen_["nu"]
        if self.kernel == "rbf":
            return Machine(RbfMachine.fit(rows, gamma, nu), rows.mean(axis=0))
        return Machine(ProductMachine.fit(rows, gamma, nu, self.kernel, self.degree), rows.mean(axis=0))

    def _measure(self, fit: Machine, rows: Array) -> Array:
        scores = fit.svm.score(rows)
        return scores[:, None] if self.kernel == "rbf" else with_radius(scores, rows, fit.mean)

    def _published_tail(self) -> Tail:
        tail = super()._published_tail()
        factor = self._positive(np.array(self.fit_.svm.boundary)) / tail(np.array([self.alpha]))[0]
        return lambda p: factor * tail(p)
