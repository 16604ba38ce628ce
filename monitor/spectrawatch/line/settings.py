"""One entry of the `lines` section of the configuration."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, field

from spectrawatch.alarms.data_rule import DataSettings
from spectrawatch.alarms.quality_rule import QualitySettings
from spectrawatch.base.settings import Text
from spectrawatch.batches.end_point import DEFAULT_SECONDS
from spectrawatch.readings.settings import Source


class LineSettings(Source, frozen=True, kw_only=True):
    """A line's source of readings, its models and the rules of its alarms."""

    model: Path
    pin: Text | None = None
    shadow: Path | None = None
    product: Text | None = None
    identify: bool = False
    quality: QualitySettings = field(default_factory=QualitySettings)
    data: DataSettings = field(default_factory=DataSettings)
    silence_seconds: Annotated[float, Meta(ge=0.1, le=10**8)] = 60
    end_point: bool = False
    end_point_seconds: Annotated[float, Meta(gt=0, le=10**8)] = DEFAULT_SECONDS
