"""Which lot a quality alarm counts against, when several gave the evidence for it."""

from spectrawatch.alarms.quality_rule import ChartState

# An earlier lot is blamed if it gave more than this many times as much as the one in which the alarm rose.
TIMES_AS_MUCH = 2
SMALLEST_SHARE = 0.01

Shares = dict[str, dict[str, float]]
"""By product and then by lot, the parts of the chart's level. An empty name stands for none."""


def blamed_lot(
    shares: Shares, chart: ChartState, was_active: bool, product: str | None, lot: str | None
) -> str | None:
    """Follow the reading that the chart has just taken. It may be left out while level and shares are nil.

    If it raised the alarm mostly on another lot's evidence, gives that lot; "" for readings of no lot.
    """
    if not chart.level:
        shares.clear()
        return None
    own_sum = None if chart.recent else chart.sums.get(product or "")
    level, parts, lot = own_sum.level if own_sum else chart.level, shares.get(product or "", {}), lot or ""
    if level < (total := sum(parts.values())):
        parts = {name: part * level / total for name, part in parts.items() if part >= SMALLEST_SHARE * total}
    else:
        parts[lot] = parts.get(lot, 0) + level - total
    shares[product or ""] = parts
    # A grossly wrong unit is evidence enough against its own lot.
    if was_active or not chart.active or chart.recurring:
        return None
    most = max(parts, key=parts.__getitem__, default=lot)
    return most if parts.get(most, 0) > TIMES_AS_MUCH * parts.get(lot, 0) else None
