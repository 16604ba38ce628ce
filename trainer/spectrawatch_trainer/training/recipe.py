"""The settings of a training run: the same in a recipe file, on the command line and in Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from spectrawatch.base.yaml_file import convert, yaml_settings
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.values import builtin
from spectrawatch_trainer.methods import DEFAULT_METHOD
from spectrawatch_trainer.readers.options import ReadOptions


class Recipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """None leaves a setting to the method."""

    reference: str | int | None = None
    each_class: bool = False
    trajectory: bool = False
    method: str = DEFAULT_METHOD
    alpha: Annotated[float, msgspec.Meta(ge=1e-6, le=0.5)] | None = None
    components: Annotated[int, msgspec.Meta(ge=1)] | None = None
    preprocess: str | list[str] | None = None
    limits: Literal["held-out", "percentile", "training"] | None = None
    approach: Literal["rigorous", "compliant"] = "rigorous"
    exclude: list[str | int] = []
    drop_outliers: bool = False
    keep_all: bool = False
    calibrate: list[str] = []
    parameters: dict[str, Any] = {}
    report: bool = True
    read: ReadOptions = msgspec.field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        if self.each_class and self.reference is not None:
            raise ValueError("`reference` and `each_class` exclude each other")
        if self.keep_all and self.drop_outliers:
            raise ValueError("`keep_all` and `drop_outliers` exclude each other")

    @classmethod
    def load(cls, path: Path | str) -> "Recipe":
        """Read a YAML file. Paths in it start at its folder. Raises UserError, which names the key."""
        folder = Path(path).parent
        with yaml_settings(Path(path)) as settings:
            recipe = convert(settings, cls, folder, "")
        parameters = {name: parameter_value(value) for name, value in recipe.parameters.items()}
        if network := recipe.parameters.get("network"):
            parameters["network"] = str(folder / str(network))
        labels = recipe.read.labels and str(folder / recipe.read.labels)
        return msgspec.structs.replace(
            recipe,
            parameters=parameters,
            calibrate=[str(folder / name) for name in recipe.calibrate],
            read=msgspec.structs.replace(recipe.read, labels=labels),
        )

    def updated(self, settings: Mapping[str, object]) -> "Recipe":
        """A copy with these settings in place of its own."""
        plain = {name: builtin(value) for name, value in settings.items()}
        try:
            return msgspec.convert(msgspec.structs.asdict(self) | plain, Recipe)
        except msgspec.ValidationError as error:
            reason, _, name = str(error).rstrip("`").partition(" - at `$.")
            if name in plain:
                raise UserError(f"{name} cannot be {plain[name]!r}: {reason}") from error
            raise UserError(f"wrong setting: {error}") from error

    def method_parameters(self) -> dict[str, Any]:
        """All that the recipe sets of the method's parameters."""
        common = {name: getattr(self, name) for name in ("alpha", "components", "preprocess", "limits")}
        return self.parameters | {name: value for name, value in common.items() if value is not None}


def parameter_value(given: object) -> object:
    """A method's parameter as `--set` or a recipe spells it: a JSON value, or else text."""
    if isinstance(given, list):
        return [parameter_value(item) for item in given]
    if not isinstance(given, str):
        return given
    try:
        return msgspec.json.decode(given.lower() if given.lower() in ("true", "false") else given)
    except msgspec.DecodeError:
        return given
