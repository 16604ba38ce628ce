"""How far back a full history reaches."""

from spectrawatch.journal.blocks import FLOAT32, Stage, decode_tally
from spectrawatch.journal.history import History, Selection
from spectrawatch.journal.pending import segment_bytes
from spectrawatch.journal.retention import RESERVE, SAMPLE, SHARES
from spectrawatch.journal.segment import MOST_ROWS
from spectrawatch.journal.settings import HistorySettings
from spectrawatch.lots.rows import Basis
from spectrawatch.lots.tally import Tally

# A reading's usual size in a log and as a compressed verdict, and a block's as a summary.
LOG_BYTES, VERDICT_BYTES, SUMMARY_BYTES = 500, 35, 1000
# A rate is taken from this many of the latest blocks, if they hold enough readings.
RATE_BLOCKS, FEWEST_READINGS = 50, 20
UNITS = (("years", 365 * 86_400), ("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1))


def measured_rate(history: History, line: str) -> float | None:
    """A line's readings a second of late, by their own times; None if there are too few."""
    keys = history.keys(line, Selection())[-RATE_BLOCKS:]
    tally = Tally.total(decode_tally(packed) for _, packed in history.column(keys, "tally"))
    if tally.readings < FEWEST_READINGS:
        return None
    # The earliest times are left out, since a new line's first readings are often old ones, sent as a test.
    times = sorted(row.time for block in map(history.block, keys[:1]) if block for row in block.unpack()[0])
    left_out = len(times) // 10
    seconds = tally.last - (times[left_out] if times else tally.first)
    return (tally.readings - left_out - 1) / seconds if seconds > 0 else None


def readings_kept(settings: HistorySettings, lines: int, basis: Basis) -> dict[Stage, float]:
    """How many of a line's latest readings are at each stage or an earlier one, if all lines are as busy."""
    room = settings.max_megabytes * 1e6 / lines
    spectrum = basis.points * FLOAT32.itemsize * settings.spectra
    summary = 1 + SUMMARY_BYTES / min(segment_bytes(room) / (spectrum + LOG_BYTES), MOST_ROWS)
    verdict, thinned = summary + VERDICT_BYTES, 1 / SAMPLE + max(basis.alphas.values(), default=0)
    sizes = (verdict + spectrum, verdict + spectrum * thinned, verdict, summary)
    kept, total = {}, 0.0
    for stage, size in zip(Stage, sizes, strict=True):
        total += SHARES[stage] * room * (1 - RESERVE) / size
        if settings.spectra or stage >= Stage.VERDICTS:
            kept[stage] = total
    return kept


def describe(settings: HistorySettings, lines: int, basis: Basis, rate: float | None) -> str:
    """The estimate as a sentence. With no `rate`, one reading a second is assumed."""
    names = "all spectra", "rejected and sampled spectra", "verdicts", "summaries"
    kept = readings_kept(settings, lines, basis)
    reach = ", ".join(f"{names[stage]} for {_span(count / (rate or 1))}" for stage, count in kept.items())
    at = f"its {rate:.3g} readings a second" if rate else "1 reading a second (it has no rate on record yet)"
    return f"history: at {at}, {reach}"


def _span(seconds: float) -> str:
    name, unit = next((pair for pair in UNITS if seconds >= 2 * pair[1]), UNITS[-1])
    return f"{seconds / unit:,.0f} {name}"
