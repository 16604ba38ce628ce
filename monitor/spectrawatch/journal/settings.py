"""The `journal` and `history` sections of the configuration."""

from typing import Annotated

from msgspec import Meta

from spectrawatch.base.settings import Section

Megabytes = Annotated[float, Meta(ge=1, le=10**6)]


class JournalSettings(Section, frozen=True):
    """How long events are kept, in days on which the daemon ran, and how much room they may take."""

    keep_days: Annotated[float, Meta(ge=1, le=36_500)] = 365
    max_megabytes: Megabytes = 256


class HistorySettings(Section, frozen=True):
    """How much room the readings of all lines may take, and whether their spectra are kept."""

    max_megabytes: Megabytes = 1000
    spectra: bool = True
