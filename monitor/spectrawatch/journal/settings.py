"""The `journal` section of the configuration."""

from typing import Annotated

from msgspec import Meta

from spectrawatch.base.settings import Section


class JournalSettings(Section, frozen=True):
    keep_days: Annotated[float, Meta(ge=1, le=36_500)] = 365
    max_megabytes: Annotated[float, Meta(ge=1, le=10**6)] = 256
