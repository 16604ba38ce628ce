"""The training half of SpectraWatch: from reference spectra to a bundle.

The names below are imported on first use, so that the command line starts without scikit-learn.
"""

import importlib
from typing import Any

import spectrawatch  # noqa: F401  (turns onnxruntime's telemetry off)

_MODULES = {
    "ClassStatistics": "training.class_statistics",
    "Dataset": "data.dataset",
    "Recipe": "training.recipe",
    "compare": "api.comparing",
    "read": "readers",
    "train": "api.training",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    from spectrawatch_trainer.methods import METHODS, method_class

    if name in _MODULES:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    for method, class_name in METHODS.items():
        if name == class_name:
            return method_class(method)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
