"""A bundle's `reference.npz`: what `update`, `transfer` and `challenge` need. The daemon does not load it."""

import hashlib
import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.model.bundle import LIMITS, REFERENCE, BundleError
from spectrawatch.model.limit_file import Detection, LimitFile
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.values import builtin
from spectrawatch_trainer.methods import METHODS, method_class
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.preprocessing.steps import split


class StoredRecipe(msgspec.Struct, frozen=True):
    """How the model was made. `own_parts` names a user's own estimators, which a bundle cannot hold."""

    method: str
    parameters: dict[str, Any]
    approach: str = "rigorous"
    own_parts: list[str] = []
    network: bytes | None = None
    """The contents of the ONNX file that the parameter `network` names."""

    @classmethod
    def of(cls, estimator: OneClassModel[Any], approach: str) -> "StoredRecipe":
        """The estimator's parameters as they were given or selected; automatic ones stay automatic."""
        parameters, own = estimator.get_params(deep=False), []
        if estimator.name not in METHODS or type(estimator) is not method_class(estimator.name):
            parameters, own = {}, [type(parameters.get("detector", estimator)).__name__]
        elif estimator.preprocess is not None:
            steps = split(estimator.preprocess)
            own = [type(step).__name__ for step in steps if not isinstance(step, str)]
            parameters["preprocess"] = None if own else ",".join(steps) or "none"
        parameters |= {"alpha": estimator.alpha, "limits": estimator.limits}
        network = None
        if parameters.get("network"):
            path = Path(str(parameters["network"]))
            parameters["network"], network = path.name, path.read_bytes()
        return cls(estimator.name, {n: builtin(v) for n, v in parameters.items()}, approach, own, network)


class Origin(msgspec.Struct, frozen=True):
    """The first ancestor's reference and detection limits.

    `mean` and `spread` are carried along to each new instrument; `detection` stays on its own `axis`.
    `model` holds the files of the first model on the present instrument, once that has a successor.
    """

    mean: list[float]
    spread: list[float]
    detection: Detection
    axis: Axis
    model: dict[str, bytes] | None = None

    @classmethod
    def of(cls, good: Dataset, detection: Detection) -> "Origin":
        """For a model that has no ancestor."""
        return cls(
            good.spectra.mean(axis=0).tolist(), good.spectra.std(axis=0).tolist(), detection, good.axis
        )


class _Labels(msgspec.Struct):
    ids: list[str]
    classes: list[str]
    groups: list[str]


class _About(msgspec.Struct):
    recipe: StoredRecipe
    origin: Origin
    labels: dict[str, _Labels]


@dataclass(frozen=True)
class StoredReference:
    """Samples of the `good` and `foreign` spectra, and `probes`, which stand for new good ones."""

    good: Dataset
    foreign: Dataset
    probes: Array
    recipe: StoredRecipe
    origin: Origin

    def encode(self) -> bytes:
        """The file's contents. Spectra are float32 offsets from their mean, so small changes survive."""
        parts, mean = {"good": self.good, "foreign": self.foreign}, self.good.spectra.mean(axis=0)
        labels = {n: _Labels(d.ids.tolist(), d.classes.tolist(), d.groups.tolist()) for n, d in parts.items()}
        tables = {name: part.spectra for name, part in parts.items()} | {"probes": self.probes}
        arrays: dict[str, Any] = {name: (rows - mean).astype("<f4") for name, rows in tables.items()}
        about = np.frombuffer(msgspec.json.encode(_About(self.recipe, self.origin, labels)), np.uint8)
        out = io.BytesIO()
        np.savez(out, about=about, mean=mean, **arrays)
        return out.getvalue()

    @classmethod
    def of(cls, files: Mapping[str, bytes], file: LimitFile) -> "StoredReference | None":
        """The reference among a bundle's `files`, checked against its limit file; None if it has none."""
        if REFERENCE not in file.sha256 or REFERENCE not in files:
            return None
        content, axis = files[REFERENCE], file.axis
        if hashlib.sha256(content).hexdigest() != file.sha256[REFERENCE]:
            raise BundleError(
                f"{REFERENCE} does not match its SHA-256 digest in {LIMITS}; copy the bundle again"
            )
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            about = msgspec.json.decode(arrays["about"].tobytes(), type=_About)
            tables = {name: arrays[name] + arrays["mean"] for name in ("good", "foreign", "probes")}
        good, foreign = (
            Dataset.of(tables[name], axis, **msgspec.structs.asdict(about.labels[name]))
            for name in ("good", "foreign")
        )
        return cls(good, foreign, tables["probes"], about.recipe, about.origin)
