"""The bundle of a trajectory model: that of its method, with graphs that take raw spectra and ages."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from spectrawatch.base.arrays import Array
from spectrawatch.model.bundle import LIMITS
from spectrawatch.model.limit_file import SelfTest
from spectrawatch.model.trajectory import PROGRESS, Trajectory
from spectrawatch_trainer.data.ages import require_ages
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.export.bundling import reference_band
from spectrawatch_trainer.export.converters import ByAge
from spectrawatch_trainer.export.graphs import export_age_graphs
from spectrawatch_trainer.learners.batch_path import Curve, knots_for
from spectrawatch_trainer.limits.causes import foreign_classes
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.preprocessing.chain import Chain
from spectrawatch_trainer.training.conclusion import conclude
from spectrawatch_trainer.training.grading import amended, graded, signal_of
from spectrawatch_trainer.training.results import TrainedClass
from spectrawatch_trainer.training.thinning import foreign_sample
from spectrawatch_trainer.training.trajectory.age_correction import AgeCorrection

# A reading is judged up to this many times the oldest good one's age, as a slow good batch may be.
LATEST = 1.15
MOST_TUNNEL_KNOTS, ROWS_A_TUNNEL_KNOT = 30, 25


@dataclass(frozen=True)
class TrajectoryModel:
    """The `chain` of these `steps`, the correction for age, and the method. Both methods are traceable."""

    chain: Chain
    steps: str
    correction: AgeCorrection
    estimator: OneClassModel[Any]

    def results(self, x: Array, ages: Array) -> list[Array]:
        """The method's outputs, and then the progress along the path."""
        rows = self.chain(x)
        return [*self.estimator.results(self.correction(rows, ages)), self.correction.path.progress(rows)]

    def contributions(self, x: Array, ages: Array) -> list[Array]:
        """The method's contributions, on the raw axis."""
        inner = self.estimator.contributions(self.correction(self.chain(x), ages))
        return [
            self.chain.contributions([np.sign(inner) * np.sqrt(abs(inner))]) if self.chain.steps else inner
        ]


def export_trajectory(
    model: TrajectoryModel, inner: TrainedClass, data: Dataset, own: Array, excluded: list[str]
) -> TrainedClass:
    """`inner` with the complete bundle of the trajectory. `own` marks the good rows of the raw `data`."""
    good, estimator, file = data.take(own), model.estimator, inner.bundle.file
    ages = require_ages(good)
    scoring = ByAge(model.results, ["distance", *estimator.outputs, PROGRESS])
    explanation = ByAge(model.contributions, ["contributions"])
    graphs, agreement = export_age_graphs(scoring, explanation, estimator, good.spectra, ages)
    middle, age = _in_mid_batch(good, ages)
    distances = model.results(middle.spectra, np.full(len(middle), age))[0]
    typical = int(np.argsort(distances)[len(middle) // 4])
    wrapped = amended(
        inner,
        axis=good.axis,
        band=reference_band(good.spectra),
        self_test=SelfTest(middle.spectra[typical].tolist(), float(distances[typical]), age),
        sha256={name: hashlib.sha256(graph).hexdigest() for name, graph in graphs.items()},
        trajectory=_tunnel(model, good, ages),
        settings=file.settings
        | {
            "export": agreement,
            "excluded": excluded + file.settings["excluded"],
            "preprocess_before_path": model.steps,
            "pace_tolerance": round(model.correction.path.tolerance, 3),
        },
    )
    nothing = np.zeros(0, int)
    # Detection limits, and what `challenge` needs, are those of mid-batch.
    wrapped = graded(
        replace(
            wrapped,
            files=graphs | {LIMITS: wrapped.files[LIMITS]},
            reference=middle,
            foreign=data.take(nothing),
            suspect_rows=nothing,
            calibration=None,
        )
    )
    foreign = foreign_sample(data.take(~own))
    return amended(
        wrapped,
        grade=conclude(inner).grade.name.lower(),
        signal=signal_of(model.chain, good),
        most_unevenness=None,
        foreign=foreign_classes(wrapped.bundle, good.spectra, foreign, require_ages(foreign)),
    )


def _in_mid_batch(good: Dataset, ages: Array) -> tuple[Dataset, float]:
    """The third of the rows nearest to the median age, moved along the mean path to that age."""
    age = float(np.median(ages))
    near = np.sort(np.argsort(np.abs(ages - age), kind="stable")[: max(len(ages) // 3, 16)])
    path = Curve.fitted(knots_for(ages, min(len(ages) // 10, MOST_TUNNEL_KNOTS)), ages, good.spectra)
    moved = good.spectra[near] - path(ages[near]) + path(np.array([age]))
    return replace(good.take(near), spectra=moved), age


def _tunnel(model: TrajectoryModel, good: Dataset, ages: Array) -> Trajectory:
    """At each age, the interval that holds the progress of 99 in 100 new good batches."""
    progress = model.correction.path.progress(model.chain(good.spectra))[:, None]
    knots = knots_for(ages, min(len(ages) // ROWS_A_TUNNEL_KNOT + 2, MOST_TUNNEL_KNOTS))
    centre, batches = Curve.fitted(knots, ages, progress), len(set(good.groups))
    variance = Curve.averaged(knots, ages, (progress - centre(ages)) ** 2).values
    width = stdtrit(batches - 1, 0.995) * np.sqrt(variance * (batches + 1) / (batches - 1))
    low, high = ((centre.values + side * width)[:, 0].round(4).tolist() for side in (-1, 1))
    oldest = float(ages.max())
    return Trajectory(oldest, LATEST * oldest + model.correction.path.step / 2, knots.tolist(), low, high)
