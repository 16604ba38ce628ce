"""A bundle's `reference.npz`: what `update`, `transfer` and `challenge` need. The daemon does not load it."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.model.bundle import LIMITS, REFERENCE, Bundle, BundleError
from spectrawatch.model.limit_file import Detection
from spectrawatch_trainer.data.dataset import Dataset


class StoredRecipe(msgspec.Struct, frozen=True):
    """How the model was made. `own_parts` names a user's own estimators, which a bundle cannot hold."""

    method: str
    parameters: dict[str, Any]
    approach: str = "rigorous"
    own_parts: list[str] = []
    network: bytes | None = None
    """The contents of the ONNX file that the parameter `network` names."""


class Origin(msgspec.Struct, frozen=True):
    """The first ancestor's mean spectrum and detection limits, carried along to each new instrument."""

    mean: list[float]
    detection: Detection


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
    def decode(cls, content: bytes, axis: Axis) -> "StoredReference":
        """From the file's contents, whose spectra lie on `axis`."""
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            about = msgspec.json.decode(arrays["about"].tobytes(), type=_About)
            tables = {name: arrays[name] + arrays["mean"] for name in ("good", "foreign", "probes")}
        good, foreign = (
            Dataset.of(tables[name], axis, **msgspec.structs.asdict(about.labels[name]))
            for name in ("good", "foreign")
        )
        return cls(good, foreign, tables["probes"], about.recipe, about.origin)

    @classmethod
    def open(cls, folder: Path, bundle: Bundle) -> "StoredReference | None":
        """The reference of the `bundle` that was opened from `folder`, or None if it has none."""
        if REFERENCE not in bundle.file.sha256 or not (folder / REFERENCE).exists():
            return None
        content = (folder / REFERENCE).read_bytes()
        if hashlib.sha256(content).hexdigest() != bundle.file.sha256[REFERENCE]:
            raise BundleError(
                f"{folder}: {REFERENCE} does not match its SHA-256 digest in {LIMITS}; copy the bundle again"
            )
        return cls.decode(content, bundle.file.axis)
