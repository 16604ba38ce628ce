"""The reference and recipe that a bundle of format 1 does not hold, rebuilt from its training data."""

import numpy as np

from spectrawatch.errors import UserError
from spectrawatch.model.bundle import Bundle
from spectrawatch.model.limit_file import LimitFile
from spectrawatch_trainer.data.classes import class_counts, on_axis, usable
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.sampling import FEWEST_ROWS
from spectrawatch_trainer.export.bundling import spectra_digest
from spectrawatch_trainer.export.stored_reference import Origin, StoredRecipe, StoredReference
from spectrawatch_trainer.limits.detection import band_detection, probes
from spectrawatch_trainer.methods import METHODS, method_class
from spectrawatch_trainer.preprocessing.steps import STEPS
from spectrawatch_trainer.training.thinning import foreign_sample

# A model accepts at least this share of what it was trained on, beyond its alpha.
LEAST_ACCEPTED = 0.7


def rebuilt_reference(bundle: Bundle, data: Dataset) -> StoredReference:
    """Raises UserError if `data` is not what the bundle was trained on."""
    file = bundle.file
    data = on_axis(data, file.axis, "the training data")
    data = data.take(usable(data) & ~np.isin(data.ids, file.settings.get("excluded", [])))
    own = data.classes == file.class_name
    if not own.any() and (len(set(data.classes)) > 1 or file.settings.get("each_class")):
        raise UserError(f"the training data has no class {file.class_name!r}; it has {class_counts(data)}")
    good = data.take(own) if own.any() else data
    foreign = data.take(~own & (data.classes != "") & own.any())
    same = spectra_digest(good.spectra) == file.training.get("sha256")
    accepted = 0.0
    if len(good) >= FEWEST_ROWS:
        accepted = (bundle.distances(good.spectra) <= file.limits.accept).mean()
    if not same and accepted < LEAST_ACCEPTED - file.limits.alpha:
        raise UserError(
            f"this is not the training data of class {file.class_name}, which had "
            f"{file.training.get('spectra')} spectra: of these {len(good)}, the model accepts {accepted:.0%}"
        )
    good = good.take(bundle.distances(good.spectra) <= file.limits.outlier)
    typical = np.exp(np.interp([0], file.normal_scores.z, np.log(file.normal_scores.distance)))
    tested = probes(good.spectra, bundle.distances, typical)
    detection = file.detection or band_detection(bundle.distances, file.limits.accept, tested, file.axis)
    return StoredReference(good, foreign_sample(foreign), tested, _recipe(file), Origin.of(good, detection))


def _recipe(file: LimitFile) -> StoredRecipe:
    """From the settings, which do not tell a chosen value from a given one: the components are kept."""
    settings, limits = file.settings, {"alpha": file.limits.alpha, "limits": file.limits.kind}
    method, steps = settings["method"], settings["preprocess"]
    own = [step for step in steps.split(",") if step.split(":")[0] not in (*STEPS, "none")]
    own += ["detector"] * (method not in METHODS) + ["network"] * bool(settings.get("network"))
    if own:
        return StoredRecipe(method, limits, own_parts=own)
    default = method_class(method)(limits=limits["limits"])  # type: ignore[arg-type]
    parameters = {
        name: settings[name]
        for name, usual in default.get_params().items()
        if name in settings and (name == "components" or _given(settings[name], usual))
    }
    parameters["preprocess"] = None if steps == default.steps_for(file.axis) else steps
    return StoredRecipe(method, parameters | limits, settings.get("approach", "rigorous"))


def _given(value: object, default: object) -> bool:
    """False where the default is None or the name of a rule, and the value is the number that it chose."""
    return default is not None and isinstance(value, str) == isinstance(default, str)
