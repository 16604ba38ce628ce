"""Evidence from names: what the words and units in a header say."""

import math
import re
import unicodedata
from collections.abc import Sequence

from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import KNOWN_COLUMNS, READING_COLUMNS
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.readers.notation import Cell, is_number
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.readers.rows import text

NONE = "none"
# In order of preference.
LABELS = {
    "id": (
        *("id", "sampleid", "name", "samplename", "sample", "samples", "spectrumid", "samplenumber"),
        *("sampleno", "samplecode", "filename", "file"),
    ),
    "class": ("class", "classname", "classlabel", "classes", "label", "labels", "category"),
    "group": ("group", "groupid", "batch", "batchid", "batchno", "batchnumber"),
}
ROLES = {name: role for role, names in LABELS.items() for name in names}
CLOCKS = {"time", "times", "timestamp", "date", "datetime", "elapsed"}
# Numbers that say which or when, and so are no process variables.
BOOKKEEPING = {*ROLES, *READING_COLUMNS, *CLOCKS, "index", "row", "no", "nr", "number", "unnamed0", "split"}
BOOKKEEPING |= {"replicate"}
NUMBERINGS = {"lot", "sequence", "no", "nr", "number", "replicate", "run", "scan"}
# What Orange and others write in further header rows.
TYPES = {"c", "continuous", "d", "discrete", "s", "string", "str", "float", "double", "int", "numeric"}
FLAGS = {"", "class", "c", "meta", "m", "ignore", "i", "weight", "w"}
SUMMARIES = {
    *("total", "totals", "sum", "mean", "average", "avg", "mittelwert", "moyenne", "median", "min", "max"),
    *("sd", "std", "stdev", "stddev", "standarddeviation"),
}
MISSING = frozenset({"", "na", "nan", "null", "none", "inf", "infinity", "div0", "value", "num", "ref"})

_UNITS = {
    "cm-1": r"cm\s*\^?\s*[-\u2212]\s*1|1\s*/\s*cm|cm[._]1|wave\s*_?numbers?|raman[\s_]*shift",
    "nm": r"nm|nanomet(?:er|re)s?",
    "um": r"[u\u03bc]m|micromet(?:er|re)s?|microns?",
}
_AXES = {
    "shift": r"ramanshift|shift|rel(?:wavenumber|1cm|cm1)",
    "wavenumber": r"wavenumbers?|wellenzahl|nombredonde|n.merodeonda|波数|wn|cm1|1cm",
    "wavelength": r"wavelengths?|wellenl.nge|longueurdonde|longituddeonda|波[長长]|lambda|λ|wave|wvl|wl"
    r"|nm|nanomet(?:er|re)s?|[u\u03bc]m",
    "pixel": r"pixels?|pixel(?:no|number|index)|chan(?:nel)?|x|xaxis|xvalues?",
    "other": r"energy|ev|freq(?:uency)?|2theta",
}
# What an export's columns hold, the most finished first. The last is never the spectrum.
_SIGNALS = {
    "processed": r"processed",
    "absorbance": r"absorbance|absorption|extin[ck]tion|abs|logr",
    "ratio": r"reflect(?:ance|ion)?|transmi(?:ttance|ssion)|tr|%[tr]|[tr]%|tgtref",
    "corrected": r"darksubtracted|(?:dark|scope)?corrected(?:fordark)?",
    "intensity": r"(?:raman)?intensity|(?:ccd)?(?:counts|cts)|spectrum|signal|scope|y",
    "raw": r"raw(?:data)?|sample(?:signal|intensity|counts|raw)?|(?:norm|rad|irr|irrad|dn)*target",
    "support": r"(?:dark|ref|reference|white|wr|lamp|baseline|background|bkg)"
    r"(?:signal|intensity|counts|current|data|spectrum|scan|raw|ref|reference|%[tr])?"
    r"|(?:norm|rad|irr|irrad|dn)+ref|irradiance|std|sd|error|stdev|stddev",
}
SIGNALS = tuple(_SIGNALS)
_SIGNAL = re.compile("|".join(f"%?(?P<{kind}>{form})(?:%|au)?" for kind, form in _SIGNALS.items()))
_POINT_PREFIX = re.compile(r"v|var|variable|band|ch|col|px|spc|spec|spectra|nir|mir|ir")
_PLANT_TAG = re.compile(r"[tfpla][icte]{1,2}")
_PUNCTUATION = re.compile(r"[\W_]")
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")


def _fold(cell: Cell) -> str:
    return unicodedata.normalize("NFKC", text(cell)[:200]).casefold()


def key(cell: Cell) -> str:
    """A name without its case, spaces and punctuation."""
    return _PUNCTUATION.sub("", _fold(cell))


def stem(cell: Cell) -> str:
    """The key of a name without the unit in brackets."""
    return key(_BRACKETS.sub("", _fold(cell))) or key(cell)


def is_word(cell: Cell) -> bool:
    """Whether the cell holds text other than a number or a mark for a missing one."""
    return not is_number(cell) and key(cell) not in MISSING


def has_label(cells: Sequence[Cell]) -> bool:
    """Whether a cell near either end is a usual name for ids, classes or groups."""
    return any(key(cell) in ROLES for cell in (*cells[:50], *cells[50:][-50:]))


def unit_in(cell: Cell) -> str:
    """The unit of an axis that the cell mentions, or ""."""
    words = _fold(cell)
    return next((u for u, form in _UNITS.items() if re.search(f"(?<![a-z])(?:{form})(?![a-z])", words)), "")


def axis_kind(cell: Cell) -> str:
    """`shift`, `wavenumber`, `wavelength`, `pixel`, `other`, or "" if the name is not that of an axis."""
    name = stem(cell)
    unit = "(?:in)?(?:nm|cm1|1cm|[u\u03bc]m)?"
    return next((kind for kind, form in _AXES.items() if re.fullmatch(f"(?:{form}){unit}", name)), "")


def names_axis(cell: Cell, surely: bool) -> bool:
    """Whether this is an axis's name. `surely` leaves out those that a variable may have, such as `shift`."""
    kind = axis_kind(cell)
    return bool(kind) and (not surely or kind in ("wavelength", "wavenumber") or bool(unit_in(cell)))


def fewest_points(prefix: str, suffix: str, from_one: bool, in_ones: bool) -> float:
    """How many headers with these affixes make an axis. Fewer, such as T101, T102, are process variables."""
    if not prefix + suffix or unit_in(f"{prefix} {suffix}"):
        return 2
    if axis_kind(prefix):
        return 20 if from_one else 2
    if _PLANT_TAG.fullmatch(key(prefix)):
        return math.inf
    return 64 if in_ones and not _POINT_PREFIX.fullmatch(key(prefix)) else 20


def signal_kind(cell: Cell) -> str:
    """One of SIGNALS, or "" if the name could be a sample's."""
    for words in (_fold(cell), _BRACKETS.sub("", _fold(cell))):
        if found := _SIGNAL.fullmatch(re.sub(r"[^\w%]|[\d_]", "", words)):
            return found.lastgroup or ""
    return ""


def is_calibration(name: Cell) -> bool:
    """Whether a spectrum's id is such as `Dark` or `White reference`. `ref 3` and `Std` may be samples."""
    return key(name).isalpha() and signal_kind(name) == "support" and key(name) not in {*SUMMARIES, "error"}


def find(names: Sequence[Cell], wanted: str, role: str) -> int:
    """The place of the column that the option for `role` gives by its name, or else by its number."""
    for same in (text, key):
        if places := [i for i, name in enumerate(names) if same(name) == same(wanted)]:
            return places[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise UserError(f"--{role}-column names {wanted!r}, which is not among {listing(map(text, names))}")


def ignored(names: Sequence[Cell], options: ReadOptions) -> set[int]:
    """The places of the columns that the user leaves out."""
    keys = set(map(key, options.ignore_columns))
    return {place for place, name in enumerate(names) if keys and key(name) in keys}


def label_places(names: Sequence[Cell], options: ReadOptions) -> dict[str, int]:
    """Where `id`, `class`, `group` and the columns of a reading are. With no group, the lot is the group."""
    chosen = {"id": options.id_column, "class": options.class_column, "group": options.group_column}
    places = {role: find(names, name, role) for role, name in chosen.items() if name not in (None, NONE)}
    left_out = ignored(names, options)
    keys = ["" if place in left_out else key(name) for place, name in enumerate(names)]
    for role, usual in LABELS.items():
        found = next((n for n in usual if n in keys and keys.index(n) not in places.values()), None)
        if found and chosen[role] is None:
            if keys.count(found) > 1:
                raise UserError(f"two columns are named {found}; give one's number with --{role}-column")
            places[role] = keys.index(found)
    places |= {name: keys.index(key(name)) for name in KNOWN_COLUMNS if key(name) in keys}
    return {"group": places["lot"], **places} if "lot" in places and chosen["group"] is None else places
