"""What a successor inherits from its parent, after `update` or `transfer`."""

import msgspec
import numpy as np

from spectrawatch.model.limit_file import AlarmDesign, Lineage
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.export.bundling import held_out_facts
from spectrawatch_trainer.export.stored_reference import Origin
from spectrawatch_trainer.training.grading import amended, graded
from spectrawatch_trainer.training.maintenance.parents import Parent
from spectrawatch_trainer.training.results import TrainedClass


def lineage_after(parent: Parent, made_by: str) -> Lineage:
    """That of the parent's successor."""
    before, name = parent.bundle.file.lineage, parent.bundle.id
    return Lineage(made_by, name, before.first if before else name, before.steps + 1 if before else 1)


def completed(
    trained: TrainedClass, parent: Parent, lineage: Lineage, origin: Origin, good: Dataset, foreign: Dataset
) -> TrainedClass:
    """The successor with what it inherits, its grade, and `good` and `foreign` as its stored spectra."""
    file, before = trained.bundle.file, parent.bundle.file
    inherited = {
        name: value for name, value in before.settings.items() if name in ("each_class", "all_classes")
    }
    trained = amended(
        trained,
        settings=file.settings | inherited | {"calibrated_on": trained.validation.source},
        held_out=held_out_facts(trained.validation.folds.description, trained.false_rejects),
        alarm=_with_autocorrelation(file.alarm, before.alarm),
    )
    trained = graded(trained, lineage, origin, good, foreign)
    detection = trained.bundle.file.detection
    if lineage.made_by != "update" or detection is None:
        return trained
    # On the same instrument, a stronger signal must not hide that the limits rose.
    signal = (before.detection or parent.stored.origin.detection).signal
    return amended(trained, detection=msgspec.structs.replace(detection, signal=signal))


def _with_autocorrelation(new: AlarmDesign, old: AlarmDesign) -> AlarmDesign:
    """A sample of a run shows less autocorrelation than the run did, so the parent's allowance stays."""
    if old.correlation <= new.correlation:
        return new
    return msgspec.structs.replace(
        new,
        correlation=old.correlation,
        allowance=max(new.allowance, old.allowance),
        cap=old.cap,
        threshold=np.interp(np.log(new.budget), np.log(old.budget), old.threshold).round(3).tolist(),
    )
