"""Sizes, far above real use, past which a file is refused rather than left to fill the memory."""

from spectrawatch.errors import UserError

LINE_CHARACTERS = 32_000_000
POINTS = 1_000_000
# For what must be held whole: instrument files, workbooks, and tables with spectra in columns.
FILE_BYTES = 1_000_000_000
FILE_VALUES = 100_000_000
# For all the files that are read as one set. `score` streams, and has no such limit.
SET_BYTES = 4_000_000_000


def refuse_above(limit: int, amount: int, what: str) -> None:
    """Raise `UserError` if `amount` is past the limit."""
    if amount > limit:
        raise UserError(f"it has more than {limit:,} {what}, which is the limit; split it into smaller files")
