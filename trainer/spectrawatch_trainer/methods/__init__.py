"""The one-class methods, one a module. Only the one that is asked for is imported."""

import importlib
from typing import TYPE_CHECKING, Any

from spectrawatch.errors import UserError

if TYPE_CHECKING:
    from spectrawatch_trainer.methods.base import OneClassModel

DEFAULT_METHOD = "consensus"
# The name that users give, and the class in the module of that name.
METHODS = {
    "consensus": "Consensus",
    "dd-simca": "DDSimca",
    "simca": "Simca",
    "uneq": "Uneq",
    "pls-dm": "PlsDm",
    "som": "Som",
    "ocsvm": "OcSvm",
    "oc-cnn": "OcCnn",
}


def method_class(name: str) -> "type[OneClassModel[Any]]":
    """The estimator class of a method's name. Raises UserError for an unknown one."""
    if name not in METHODS:
        raise UserError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
    found: type[OneClassModel[Any]] = getattr(module, METHODS[name])
    return found
