"""From a fitted estimator to the three files of its bundle."""

import hashlib
from importlib.metadata import version
from typing import Any

import msgspec
import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.model.bundle import LIMITS
from spectrawatch.model.limit_file import AlarmDesign, Band, LimitFile, Limits, NormalScores, SelfTest
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.sampling import evenly
from spectrawatch_trainer.data.values import rounded
from spectrawatch_trainer.export.graphs import export_graphs
from spectrawatch_trainer.limits.rates import Rate
from spectrawatch_trainer.methods.base import OneClassModel

LIBRARIES = (
    "spectrawatch",
    "numpy",
    "scipy",
    "scikit-learn",
    "chemotools",
    "skl2onnx",
    "onnx",
    "onnxruntime",
)


def bundle_files(
    class_name: str,
    estimator: OneClassModel[Any],
    reference: Dataset,
    alarm: AlarmDesign,
    false_rejects: Rate,
    settings: dict[str, Any],
) -> dict[str, bytes]:
    """No date and no path goes in, so that the same data and recipe give the same model id."""
    graphs, agreement = export_graphs(estimator, reference.spectra)
    limit, spectra = estimator.limit_, reference.spectra
    typical = spectra[np.argsort(estimator.training_)[len(spectra) // 2 :][:2]].mean(axis=0)
    file = LimitFile(
        class_name=class_name,
        limits=Limits(estimator.limits, float(estimator.alpha), limit.accept, limit.outlier),
        settings={"method": estimator.name, **_parameters(estimator), **settings, "export": agreement},
        training={
            "spectra": len(reference),
            "groups": len(set(reference.groups) - {""}),
            "sha256": spectra_digest(spectra),
        },
        held_out=held_out_facts(estimator.folds_.description, false_rejects),
        libraries={name: version(name) for name in LIBRARIES},
        sha256={name: hashlib.sha256(graph).hexdigest() for name, graph in graphs.items()},
        alarm=alarm,
        normal_scores=NormalScores(limit.distance.tolist(), limit.z.round(10).tolist()),
        axis=reference.axis,
        band=reference_band(spectra),
        self_test=SelfTest(typical.tolist(), float(estimator.distance(typical[None])[0])),
    )
    return graphs | {LIMITS: encode_limits(file)}


def reference_band(spectra: Array) -> Band:
    """The 1st and 99th percentile at each point."""
    edges = np.quantile(spectra[evenly(len(spectra), 1000)], [0.01, 0.99], axis=0)
    return Band(*([rounded(value, 6) for value in edge] for edge in edges.tolist()))


def spectra_digest(spectra: Array) -> str:
    """The SHA-256 by which a bundle names its training spectra."""
    return hashlib.sha256(np.ascontiguousarray(spectra, "<f8").data).hexdigest()


def held_out_facts(folds: str, false_rejects: Rate) -> dict[str, Any]:
    """The entry `held_out` of the limit file."""
    return {
        "folds": folds,
        "spectra": false_rejects.total,
        "rejected": false_rejects.count,
        "false_reject_rate": round(false_rejects.value, 4),
        "interval_95": [round(end, 4) for end in false_rejects.interval],
    }


def encode_limits(file: LimitFile) -> bytes:
    """The contents of `limits.json`."""
    return (_readable(msgspec.to_builtins(file, enc_hook=_plain)) + "\n").encode()


def _parameters(estimator: OneClassModel[Any]) -> dict[str, Any]:
    used = estimator.get_params(deep=False) | estimator.chosen_ | {"preprocess": estimator.preprocess_}
    del used["alpha"], used["limits"]
    return dict(used)


def _plain(value: object) -> object:
    """numpy's numbers as Python's; anything else that JSON lacks, such as a user's detector, in words."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _readable(value: object, indent: str = "") -> str:
    """JSON with a line a key, but each list on one line: thousands of numbers would bury the limits."""
    if not isinstance(value, dict) or not value:
        return msgspec.json.format(msgspec.json.encode(value).decode(), indent=0)
    inner = indent + "  "
    entries = (f"{inner}{_readable(key)}: {_readable(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(entries) + f"\n{indent}}}"
