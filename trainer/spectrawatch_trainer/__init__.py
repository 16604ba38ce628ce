"""The training half of SpectraWatch: from reference spectra to a bundle.

The names below are imported on first use, so that the command line starts without scikit-learn.
"""

import importlib
from typing import TYPE_CHECKING, Any

import spectrawatch  # noqa: F401  (turns onnxruntime's telemetry off)

if TYPE_CHECKING:
    from spectrawatch_trainer.api.comparing import compare as compare
    from spectrawatch_trainer.api.maintaining import challenge as challenge
    from spectrawatch_trainer.api.maintaining import transfer as transfer
    from spectrawatch_trainer.api.maintaining import update as update
    from spectrawatch_trainer.api.training import train as train
    from spectrawatch_trainer.data.dataset import Dataset as Dataset
    from spectrawatch_trainer.methods.consensus import Consensus as Consensus
    from spectrawatch_trainer.methods.dd_simca import DDSimca as DDSimca
    from spectrawatch_trainer.methods.oc_cnn import OcCnn as OcCnn
    from spectrawatch_trainer.methods.ocsvm import OcSvm as OcSvm
    from spectrawatch_trainer.methods.pls_dm import PlsDm as PlsDm
    from spectrawatch_trainer.methods.simca import Simca as Simca
    from spectrawatch_trainer.methods.som import Som as Som
    from spectrawatch_trainer.methods.uneq import Uneq as Uneq
    from spectrawatch_trainer.readers import ReadOptions as ReadOptions
    from spectrawatch_trainer.readers import read as read
    from spectrawatch_trainer.streams.watcher import watch as watch
    from spectrawatch_trainer.training.class_statistics import ClassStatistics as ClassStatistics
    from spectrawatch_trainer.training.recipe import Recipe as Recipe

_MODULES = {
    "ClassStatistics": "training.class_statistics",
    "Consensus": "methods.consensus",
    "DDSimca": "methods.dd_simca",
    "Dataset": "data.dataset",
    "OcCnn": "methods.oc_cnn",
    "OcSvm": "methods.ocsvm",
    "PlsDm": "methods.pls_dm",
    "ReadOptions": "readers",
    "Recipe": "training.recipe",
    "Simca": "methods.simca",
    "Som": "methods.som",
    "Uneq": "methods.uneq",
    "challenge": "api.maintaining",
    "compare": "api.comparing",
    "read": "readers",
    "train": "api.training",
    "transfer": "api.maintaining",
    "update": "api.maintaining",
    "watch": "streams.watcher",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
