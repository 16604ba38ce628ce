"""Which columns of a table are spectra, and what quantity a spectrum holds."""

from collections import Counter

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.readers import column_names as names
from spectrawatch_trainer.readers.axis_shape import varies

# Up to this many columns may be one measurement's signals; more are taken for samples.
FEW = 3
_RATIOS, _SCALES = ("transmittance", "reflectance"), ("as a fraction", "in percent")
QUANTITIES = ("absorbance", *(f"{ratio} {scale}" for ratio in _RATIOS for scale in _SCALES))


def without_support(titles: dict[int, str], values: Array) -> list[int]:
    """The columns that `titles` names, less means and deviations and the dark, lamp and reference."""
    columns = [c for c in titles if names.stem(titles[c]) not in names.SUMMARIES] or list(titles)
    rest = [c for c in columns if names.signal_kind(titles[c]) != "support"]
    support = list({*columns} - {*rest})
    # `Reference` may also be a sample's name: several are left in doubt, and one is judged by its values.
    if not all(names.key(titles[c]).startswith("ref") for c in support):
        return rest or columns
    if len(support) == 1 and rest:
        distance = np.nansum(np.abs(values - np.median(values[:, rest], axis=1, keepdims=True)), axis=0)
        return columns if distance[support[0]] <= 1.5 * distance[rest].max() else rest
    return columns


def finished(titles: dict[int, str], values: Array, axis_kind: str) -> list[int]:
    """Of the columns that `titles` names: every sample, or the most finished signal of each measurement."""
    columns, kinds = list(titles), {c: names.signal_kind(title) for c, title in titles.items()}
    if len(columns) == 3 and not any(titles.values()):
        reference, target, result = values[:, columns].T
        if any(np.isclose(result * reference, scale * target, rtol=0.02).mean() > 0.9 for scale in (1, 100)):
            return columns[2:]
    # Raman software fills the columns of absorbance and ratios too, though they mean nothing there.
    senseless = ("absorbance", "ratio") if axis_kind == "shift" else ()
    live = {kinds[c] for c in columns if kinds[c] and kinds[c] not in senseless and varies(values[:, c])}
    best = next((kind for kind in names.SIGNALS[:-1] if kind in live), None)
    chosen, tally = [c for c in columns if kinds[c] == best], Counter(kinds.values())
    # Absorbances and ratios that do not pair up are different samples, and are refused later as a mix.
    is_mix = best == "absorbance" and tally["ratio"] not in (0, len(chosen), 2 * len(chosen))
    if chosen == columns or is_mix:
        return columns
    # Beside other names, TR1 and TR2 or `Sample` are more likely samples than signals.
    is_alone = len(chosen) == 1 and best != "intensity" and tally[""] <= FEW
    if best not in (None, "raw") and (is_alone or not tally[""]):
        return chosen
    samples = tally[""] + tally["raw"] + (tally["support"] == 1)
    if tally[""] > FEW or (all(titles.values()) and samples == len(columns)):
        return columns
    cause = f"the spectrum could be any of {listing(titles[c] or f'column {c + 1}' for c in columns)}"
    raise UserError(f"{cause}; choose with --y-column NAME or NUMBER, or give --y-column all if each is one")


def quantity(name: str, values: Array) -> str:
    """What values under this name are, such as `reflectance in percent`; "" if the name does not tell."""
    kind = names.signal_kind(name)
    if kind != "ratio":
        return kind if kind == "absorbance" else ""
    is_percent = bool("%" in name or (values > 2).mean() > 0.1)
    return f"{_RATIOS[names.key(name).startswith('r')]} {_SCALES[is_percent]}"
