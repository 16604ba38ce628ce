"""The settings that settle a doubt about a data file. A recipe holds them under `read:`."""

from typing import Annotated, Literal

import msgspec

Count = Annotated[int, msgspec.Meta(ge=1)]


class ReadOptions(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What is left out is worked out from each file. Names match in any letter case."""

    id_column: str | None = None
    class_column: str | None = None
    group_column: str | None = None
    ignore_columns: tuple[str, ...] = ()
    labels: str | None = None
    orientation: Literal["rows", "columns"] | None = None
    header_row: Annotated[int, msgspec.Meta(ge=0)] | None = None
    x_column: str | None = None
    y_column: str | None = None
    axis_unit: Literal["nm", "cm-1", "um"] | None = None
    sheet: str | None = None
    block: Count | None = None
    separator: Literal[",", ";", "|", "tab", "space"] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
