"""A model's settings in a user's words, the same in the terminal and in the report."""

from collections.abc import Mapping
from typing import Any

from spectrawatch_trainer.data.text import counted
from spectrawatch_trainer.methods.base import OneClassModel

STEPS = {
    "snv": "SNV",
    "msc": "MSC",
    "emsc": "EMSC",
    "smooth": "smoothing",
    "derivative": "first derivative",
    "derivative2": "second derivative",
    "detrend": "detrending",
    "normalise": "normalising",
    "autoscale": "autoscaling",
}
LIMITS = {
    "held-out": "fitted to the distances of {}",
    "percentile": "a percentile of the distances of {}",
    "training": "the published one, from the training spectra",
}


def steps_words(steps: str) -> str:
    """`snv,derivative:7` is "SNV, then first derivative (7)"."""
    parts = (step.split(":") for step in steps.split(","))
    return ", then ".join(
        STEPS.get(name, name) + (f" ({', '.join(numbers)})" if numbers else "") for name, *numbers in parts
    )


def preprocessing_words(estimator: OneClassModel[Any]) -> str:
    """A fitted estimator's preprocessing."""
    if estimator.preprocess is None and estimator.preprocess_ == estimator.default_steps == "none":
        return "only what is built into the method"
    return steps_words(estimator.preprocess_)


def value_words(value: object) -> str:
    """A setting's value."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def settings_words(settings: Mapping[str, Any]) -> str:
    """Such as "3 components, rule combined, after SNV". Switches are left to the report's table."""
    return ", ".join(_setting(name, value) for name, value in settings.items() if not isinstance(value, bool))


def _setting(name: str, value: Any) -> str:
    match name, value:
        case "components" | "neighbours", int():
            return counted(value, name.removesuffix("s"))
        case "grid", _:
            return f"a map of {value} by {value} units"
        case "preprocess", None:
            return "default preprocessing"
        case "preprocess", "none":
            return "no preprocessing"
        case "preprocess", _:
            return f"after {steps_words(value)}"
    return f"{name.replace('_', ' ')} {value_words(value)}"


def limit_words(estimator: OneClassModel[Any], source: str) -> str:
    """What the limit promises, and how it was set on `source`."""
    return f"set for {100 * estimator.alpha:g}% false rejects; {LIMITS[estimator.limits].format(source)}"
