"""The contract of every one-class method, and all that they share: preprocessing, folds and limits."""

import copy
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Annotated, Any, ClassVar, Generic, Self, TypeAlias, TypeVar

import msgspec
import numpy as np
from sklearn.utils.validation import assert_all_finite

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError, as_user_error
from spectrawatch_trainer.data.folds import Folds, make_folds
from spectrawatch_trainer.data.sampling import FEWEST_POINTS, by_chunks, evenly
from spectrawatch_trainer.learners.points import Points
from spectrawatch_trainer.limits.slow_lines import batches, widened
from spectrawatch_trainer.limits.tails import (
    Kind,
    Limit,
    Tail,
    covering,
    held_out_tail,
    percentile_tail,
    require_reach,
    thin_data_warnings,
)
from spectrawatch_trainer.methods.diagnostics import Diagnostics
from spectrawatch_trainer.methods.estimator import Estimator, group_labels
from spectrawatch_trainer.methods.known_faults import Discriminants, KnownFaults
from spectrawatch_trainer.methods.reference_rows import Reference, in_row_order, splits
from spectrawatch_trainer.methods.suspects import find_suspects
from spectrawatch_trainer.preprocessing.chain import Chain
from spectrawatch_trainer.preprocessing.formulas import FORMULAS
from spectrawatch_trainer.preprocessing.steps import describe, make_steps
from spectrawatch_trainer.tracing.operations import rows_of

Fit = TypeVar("Fit")
Count: TypeAlias = Annotated[int, msgspec.Meta(ge=1)]
Positive: TypeAlias = Annotated[float, msgspec.Meta(gt=0)]
Seed: TypeAlias = Annotated[int, msgspec.Meta(ge=0, le=2**32 - 1)]

MOST_EXAMPLES = 100
SMALLEST_DISTANCE = 1e-30


@dataclass(kw_only=True, eq=False, repr=False)
class OneClassModel(Estimator, Generic[Fit]):
    """A scikit-learn outlier detector whose limit keeps the false-reject rate `alpha`.

    A method is a dataclass like this one; its fields are its parameters, checked against their annotations.
    It writes `_fit` and `_measure`, and overrides the other hooks as it needs. Hooks marked *traceable*
    are also run on a `tracing.Traced` to make the ONNX graphs, so they keep to the numpy that it knows.

    Parameters: `limits` is "held-out", "percentile" or "training". `preprocess` is step names or
    transformers; they are part of the model, and are fitted again in every fold. None means the default.

    Fitted: `limit_`, `held_out_` (each reference row's held-out distance), `training_` (its distance
    from the final model), `kept_` (the mask of the rows that are no suspects, on which it was fitted),
    `kind_` (the number of each row's kind), `chosen_` (automatic settings), `notes_` and `warnings_`
    (for the user).
    """

    default_steps: ClassVar[str] = "derivative"
    outputs: ClassVar[tuple[str, ...]] = ()
    """The names of the graph's further outputs: the columns of `_outputs`."""
    search_space: ClassVar[Mapping[str, Sequence[object]]] = {}
    """The values that compliant selection tries for each parameter, the simplest model first."""
    learns_faults: ClassVar[bool] = False
    """Whether the compliant approach adds discriminants of the foreign classes, in place of that search."""
    has_published_limit: ClassVar[bool] = True
    """Whether `limits="training"` is a published rule, which is fitted on every row."""
    weighs_on_the_line: ClassVar[bool] = False
    """Whether a calibration run also sets how the statistics are weighed."""
    smooth: ClassVar[bool] = True
    """Whether a rounding error in a spectrum can only move its distance a little."""

    alpha: Annotated[float, msgspec.Meta(ge=1e-6, le=0.5)] = 0.05
    limits: Kind = "held-out"
    preprocess: Any = None

    # What a method writes

    @abstractmethod
    def _fit(self, rows: Array) -> Fit:
        """Fit to preprocessed rows: all of them, or those of one fold."""

    @abstractmethod
    def _measure(self, fit: Fit, rows: Array) -> Array:
        """The raw statistics [n, k] of preprocessed rows, such as h and q. Traceable."""

    def _choose(self, reference: Reference) -> None:
        """Put automatic settings in `chosen_`, and the reasons in `notes_`, from reference rows alone."""

    def _fit_and_hold_out(self, reference: Reference) -> tuple[Fit, Array]:
        """The final fit, and every row's held-out statistics. Override it where folds can share work."""
        parts = [self._measure_all(self._fit(rows[~held]), rows[held]) for held, rows in splits(reference)]
        return self._fit(reference.prepared), in_row_order(reference, parts)

    def _scale(self, statistics: Array) -> None:
        """Learn how to weigh the statistics, from held-out ones (or training ones for that kind of limit)."""

    def _combine(self, statistics: Array) -> Array:
        """The distance [n]: positive, without an upper bound, and about log-normal. Traceable."""
        return statistics[:, 0]

    def _published_tail(self) -> Tail:
        """The distribution behind `limits="training"`; by default, the training distances' own."""
        return percentile_tail(self.training_, self.folds_.unit)

    def _outputs(self, statistics: Array, distance: Array) -> list[Array]:
        """One [n] array for each name in `outputs`. Traceable."""
        return [statistics[:, i] for i in range(len(self.outputs))]

    def _deviations(self, rows: Array) -> list[Array]:
        """Signed vectors [n, preprocessed points] whose squares are the contributions. Traceable.

        By default, the residual from the nearest of some reference rows.
        """
        return self._nearest_residual(rows)

    def _nearest_residual(self, rows: Array) -> list[Array]:
        examples = Points.of(self.examples_)
        return [examples.residuals(rows) / examples.offsets.std()]

    def suspects(self, X: Array) -> Array:
        """The numbers of the rows of `X`, as given to `fit`, that look like gross outliers."""
        return np.flatnonzero(self.held_out_ > self.limit_.outlier if self._published else ~self.kept_)

    def diagnostics(self) -> Diagnostics:
        """What the report and the summary can show of the fitted model's inside."""
        return Diagnostics()

    # What users call

    def fit(
        self, X: Any, y: object = None, *, groups: Any = None, axis: Any = None, keep_all: bool = False
    ) -> Self:
        """Learn good product from reference spectra `X` [n, points].

        Rows with the same label in `groups` (replicates, a batch) are held out together.
        `axis` is by default a DataFrame's column labels, or else counts the points from 1.
        With `keep_all`, every row is known to be good, and neither fit nor limit takes one for an outlier.
        `y` is ignored, as scikit-learn requires of an outlier detector.
        """
        X, groups = self._checked_reference(X, y, groups, axis)
        self.all_good_ = keep_all
        require_reach(self.limits, self.alpha, len(X))
        steps = self.steps_for(self.axis_)
        self.preprocess_ = describe(steps)
        reference = Reference(
            X,
            groups,
            make_steps(steps, self.axis_),
            keep_all,
            is_spectral(self.axis_),
            self.preprocess is None,
        )
        low, high = reference.prepared.min(axis=0), reference.prepared.max(axis=0)
        if (high - low).max() <= 1e-10 * np.abs([low, high]).max():
            raise UserError(
                f"the reference spectra are all the same after preprocessing ({self.preprocess_})"
            )
        if self.limits != "training":
            reference.separate_kinds()
            reference.allow_for_drift()
        self.kept_ = np.ones(len(X), bool) if keep_all or self._published else ~find_suspects(reference)
        trusted = reference.take(self.kept_)
        self.folds_, self.chain_ = reference.folds, trusted.chain
        self.kinds_, self.kind_, self.kinds_by_raw_ = reference.kinds, reference.kind, reference.by_raw
        self.faults_: KnownFaults | None = None
        self.chosen_: dict[str, Any] = {}
        self.notes_ = reference.notes
        self.warnings_ = thin_data_warnings(self.alpha, self.folds_.unit)
        self.examples_: Array = self._on_axis()(
            X[np.flatnonzero(self.kept_)[evenly(len(trusted), MOST_EXAMPLES)]]
        )
        self._choose(trusted)
        self.fit_, held_out = self._fit_and_hold_out(trusted)
        training = self._measure_all(self.fit_, trusted.prepared)
        self.held_out_statistics_, self.training_statistics_ = self._with_suspects(
            reference, held_out, training
        )
        self._scale(training if self._published else held_out)
        self._set_distances()
        self.limit_ = Limit.from_tail(self._tail(), self.alpha, len(X))
        return self

    def recalibrated(self, X: Any, groups: Any = None) -> Self:
        """A copy with the same fit, whose limit is set on other good spectra `X` [n, points]."""
        if self.limits == "training":
            raise UserError(
                "a training limit comes from the reference spectra; it cannot be used with --calibrate"
            )
        rows, model = self._checked(X), copy.copy(self)
        with as_user_error(ValueError):
            assert_all_finite(rows, input_name="X")
        require_reach(self.limits, self.alpha, len(rows))
        units = make_folds(rows, group_labels(groups, len(rows))).unit
        if self.weighs_on_the_line:
            model._scale(by_chunks(self.statistics, rows))
            model._set_distances()
        distances = model.distance(X)
        model.limit_ = Limit.from_tail(held_out_tail(self.limits, distances, units), self.alpha, len(units))
        model.warnings_ = thin_data_warnings(self.alpha, units)
        return model

    def discriminants(self, good: Array, folds: Folds) -> Discriminants:
        """What tells foreign classes from these raw good spectra, at this model's limit."""
        wider = widened(good, batches(good, folds.unit))
        rows = self.chain_(good if wider is None else wider)
        return Discriminants(rows, folds, self.chosen_.get("views", False), self.limit_, self.alpha)

    def with_faults(self, faults: KnownFaults) -> Self:
        """A copy with the same limit, whose distance is at least `faults` of the preprocessed rows."""
        model = copy.copy(self)
        model.faults_ = faults
        return model

    def distance(self, X: Any) -> Array:
        """How far each spectrum of `X` [n, points] lies from the class; accepted up to `limit_.accept`."""
        X = self._checked(X)
        with np.errstate(invalid="ignore"):
            distances = by_chunks(lambda chunk: self._judge(chunk)[1], X)
        # A bad value shows in its row's distance, which spares a pass over all the spectra.
        with as_user_error(ValueError):
            assert_all_finite(X[~np.isfinite(distances)], input_name="X")
        return distances

    def statistics(self, x: Array) -> Array:
        """The raw statistics [n, k] of raw spectra. Traceable."""
        return self._measure(self.fit_, self.chain_(x))

    def results(self, x: Array) -> list[Array]:
        """The outputs of `model.onnx` for raw spectra: the distance, then `outputs`. Traceable."""
        statistics, distance = self._judge(x)
        return [distance, *self._outputs(statistics, distance)]

    def contributions(self, x: Array) -> Array:
        """The output of `explain.onnx` [n, points]: positive where higher than expected. Traceable."""
        chain = self._on_axis()
        deviations = self._deviations if chain.steps == self.chain_.steps else self._nearest_residual
        return chain.contributions(deviations(chain(x)))

    def steps_for(self, axis: Axis) -> Any:
        """The preprocessing that applies to data on this axis."""
        if self.preprocess is not None:
            return self.preprocess
        if self.limits == "training":
            return "none"
        return self.default_steps if is_spectral(axis) else "autoscale"

    @property
    def _published(self) -> bool:
        return self.limits == "training" and self.has_published_limit

    def _with_suspects(self, reference: Reference, *statistics: Array) -> list[Array]:
        """The statistics of the kept rows, with those of the suspects in their places.

        The final fit never saw a suspect, so that is its held-out distance. It counts in the limit and
        in the false rejects, since it may be the tail of good product.
        """
        if self.kept_.all():
            return list(statistics)
        suspects = self._measure_all(self.fit_, self.chain_(reference.raw[~self.kept_]))
        places = np.argsort(np.argsort(~self.kept_, kind="stable"))
        return [np.vstack([kept, suspects])[places] for kept in statistics]

    def _on_axis(self) -> Chain:
        """The steps up to the first without a formula: that one, such as a PCA, may leave the axis behind."""
        return Chain(list(takewhile(lambda step: type(step) in FORMULAS, self.chain_.steps)))

    def _set_distances(self) -> None:
        """Those of the reference rows, from their statistics."""
        held_out, kind = self._distance(self.held_out_statistics_), self.kind_
        # A smaller kind lies farther from the centre, and would otherwise bear most of the false rejects.
        levels = np.array([np.median(held_out[kind == each]) for each in range(kind.max() + 1)])
        self.kind_factors_ = levels.min() / levels
        self.held_out_ = held_out * self.kind_factors_[kind]
        self.training_ = self._distance(self.training_statistics_) * self.kind_factors_[kind]

    def _tail(self) -> Tail:
        if self.limits == "training":
            return self._published_tail()
        tail = held_out_tail(self.limits, self.held_out_, self.folds_.unit)
        return covering(tail, self.held_out_, self.alpha) if self.all_good_ else tail

    def _judge(self, x: Array) -> tuple[Array, Array]:
        """The statistics and the distance of raw spectra. Traceable."""
        rows = self.chain_(x)
        statistics = self._measure(self.fit_, rows)
        distance = self._distance(statistics)
        if self.kinds_:
            distance = distance * rows_of(self.kind_factors_, self.kinds_(x if self.kinds_by_raw_ else rows))
        return statistics, np.maximum(distance, self.faults_(rows)) if self.faults_ else distance

    def _distance(self, statistics: Array) -> Array:
        distance: Array = self._combine(statistics) + SMALLEST_DISTANCE
        return distance

    def _measure_all(self, fit: Fit, rows: Array) -> Array:
        return by_chunks(lambda chunk: self._measure(fit, chunk), rows)


def is_spectral(axis: Axis) -> bool:
    """Whether the columns are a spectrum, rather than a few unrelated variables."""
    return not axis.names and len(axis) >= FEWEST_POINTS
