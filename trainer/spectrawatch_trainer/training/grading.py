"""The last step of making a bundle: its grade, its detection limits and its stored reference."""

import hashlib
from dataclasses import replace
from typing import Any

import msgspec

from spectrawatch.model.bundle import LIMITS, REFERENCE
from spectrawatch.model.limit_file import Lineage
from spectrawatch.model.signal_faults import FEWEST_POINTS, Signal
from spectrawatch_trainer.data.dataset import Dataset, joined
from spectrawatch_trainer.data.sampling import evenly
from spectrawatch_trainer.export.bundling import encode_limits
from spectrawatch_trainer.export.stored_reference import Origin, StoredRecipe, StoredReference
from spectrawatch_trainer.limits.causes import foreign_classes, signal_limits
from spectrawatch_trainer.limits.detection import PROBES, band_detection, probes
from spectrawatch_trainer.limits.evenness import most_unevenness
from spectrawatch_trainer.preprocessing.chain import Chain
from spectrawatch_trainer.preprocessing.prepared_axis import used_points
from spectrawatch_trainer.preprocessing.raman import Despike
from spectrawatch_trainer.training.conclusion import conclude
from spectrawatch_trainer.training.results import TrainedClass
from spectrawatch_trainer.training.thinning import foreign_sample, most_stored, varied


def graded(
    trained: TrainedClass,
    lineage: Lineage | None = None,
    origin: Origin | None = None,
    good: Dataset | None = None,
    data: Dataset | None = None,
) -> TrainedClass:
    """The class with its bundle complete. A successor gives its `lineage`, `origin` and `good` rows.

    `data` is all that the class was trained from, with the foreign rows that a compliant choice used up.
    """
    file, fitted, run = trained.bundle.file, trained.good, trained.calibration
    if run is None:
        tested = probes(fitted.spectra, trained.bundle.distances, trained.validation.distances)
    else:
        tested = run.spectra[evenly(len(run), PROBES)]
    detection = band_detection(trained.bundle.distances, file.limits.accept, tested, file.axis)
    if good is None:
        good = fitted if run is None else joined([fitted, run])
    foreign = trained.foreign if data is None else data.take(data.classes != trained.reference.classes[0])
    stored_foreign = foreign_sample(foreign)
    stored = StoredReference(
        good.take(varied(good.spectra, good.axis, most_stored(trained.estimator))),
        stored_foreign,
        tested,
        StoredRecipe.of(trained.estimator, file.settings["approach"]),
        origin or Origin.of(good, detection),
    ).encode()
    trained = amended(
        replace(trained, files=trained.files | {REFERENCE: stored}),
        grade=conclude(trained).grade.name.lower(),
        detection=detection,
        lineage=lineage,
        signal=signal_of(trained.estimator.chain_, good),
        foreign=foreign_classes(trained.bundle, good.spectra, stored_foreign),
        sha256=file.sha256 | {REFERENCE: hashlib.sha256(stored).hexdigest()},
    )
    return amended(trained, most_unevenness=most_unevenness(good, trained.bundle.file))


def amended(trained: TrainedClass, **fields: Any) -> TrainedClass:
    """With these fields of its limit file replaced."""
    file = msgspec.structs.replace(trained.bundle.file, **fields)
    return replace(trained, files=trained.files | {LIMITS: encode_limits(file)})


def signal_of(chain: Chain, good: Dataset) -> Signal | None:
    """What the `good` spectra are like where the steps use them; None if they are no spectra."""
    used = used_points(chain, len(good.axis))
    if good.axis.names or used.sum() < FEWEST_POINTS:
        return None
    despiked = any(isinstance(step, Despike) for step in chain.steps)
    return signal_limits(good.spectra, used, spikes=not despiked)
