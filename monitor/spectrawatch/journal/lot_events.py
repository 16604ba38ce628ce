"""The events that tell a plant what became of a lot."""

import os
import sqlite3
from contextlib import suppress

from spectrawatch.base.clock import iso
from spectrawatch.events import Event
from spectrawatch.journal.database import FAULTS
from spectrawatch.journal.lot_parts import lot_tally
from spectrawatch.journal.pending import PendingSegments
from spectrawatch.lots.conclusion import conclude
from spectrawatch.lots.rows import Gap
from spectrawatch.lots.tally import Tally
from spectrawatch.model.bundle import short_digest


def lot_end(
    connection: sqlite3.Connection | None,
    pending: PendingSegments,
    daemon: str,
    line: str,
    lot: str,
    wall: float,
) -> Event:
    """Conclude on all that is known of the lot, its earlier runs included."""
    tally, latest = None, pending.parts(line, lot)
    with suppress(*FAULTS):
        tally = lot_tally(connection, line, lot, latest) if connection else None
    if tally is None:
        tally = Tally.total(latest.values())
        tally.add_gap(Gap("not_stored", wall, wall))
    finding = conclude(tally)
    return Event(
        # The same end, found again after a kill, gets the same id.
        id=short_digest(repr((daemon, line, lot, tally.first, tally.readings, finding)).encode()) * 2,
        time=iso(tally.last if tally.readings else wall),
        recorded=iso(wall),
        daemon=daemon,
        line=line,
        type="lot",
        change="ended",
        message=finding.sentence(f"Lot {lot}"),
        conclusion=finding.conclusion,
        since=iso(tally.first) if tally.readings else None,
        ratio=tally.worst_ratio if tally.judged else None,
        model=tally.models[-1] if tally.models else None,
        lot=lot,
    )


def lot_reopened(daemon: str, line: str, lot: str, wall: float) -> Event:
    """Withdraw the conclusion on a lot that has come back."""
    return Event(
        id=os.urandom(16).hex(),
        time=iso(wall),
        recorded=iso(wall),
        daemon=daemon,
        line=line,
        type="lot",
        change="reopened",
        message=f"Lot {lot} has come back, so its conclusion no longer holds. Another follows at its end.",
        lot=lot,
    )
