"""What the names in a header mean."""

import re
import unicodedata
from collections.abc import Sequence

from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import READING_COLUMNS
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
LABEL_NAMES = frozenset(name for names in LABELS.values() for name in names)
# Numbers that say which or when, and so are no process variables.
BOOKKEEPING = LABEL_NAMES | {
    *("time", "times", "date", "datetime", "index", "row", "no", "nr", "number", "unnamed0"),
    *(*READING_COLUMNS, "split", "replicate"),
}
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
    "shift": r"ramanshift|shift|relwavenumber",
    "wavenumber": r"wavenumbers?|wellenzahl|nombredonde|n.merodeonda|波数|wn|cm1|1cm",
    "wavelength": r"wavelengths?|wellenl.nge|longueurdonde|longituddeonda|波[長长]|lambda|λ|wave|wvl|wl"
    r"|nm|nanomet(?:er|re)s?|[u\u03bc]m",
    "pixel": r"pixels?|pixeln(?:o|umber)|channel|x|xaxis|xvalues?",
    "other": r"energy|ev|freq(?:uency)?|2theta",
}
# What an export's columns hold, the most finished first. The last is never the spectrum.
_SIGNALS = {
    "processed": r"processed",
    "absorbance": r"absorbance|absorption|extin[ck]tion|abs|logr",
    "ratio": r"reflect(?:ance|ion)?|transmi(?:ttance|ssion)|tr|%[tr]|[tr]%",
    "corrected": r"darksubtracted|(?:dark|scope)?corrected(?:fordark)?",
    "intensity": r"(?:raman)?intensity|counts|spectrum|signal|scope|y",
    "raw": r"raw(?:data)?|sample(?:signal|intensity|counts)?|(?:norm)?(?:rad|dn)target",
    "support": r"(?:dark|ref|reference|white|background)(?:signal|intensity|counts|current|data|spectrum)?"
    r"|(?:norm)?(?:rad|dn)ref|irradiance|(?:std|sd|error|stdev|stddev)",
}
SIGNALS = tuple(_SIGNALS)
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")


def _fold(cell: Cell) -> str:
    return unicodedata.normalize("NFKC", text(cell)[:200]).casefold()


def key(cell: Cell) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", _fold(cell))


def stem(cell: Cell) -> str:
    """The key of a name without the unit in brackets."""
    return key(_BRACKETS.sub("", _fold(cell))) or key(cell)


def is_word(cell: Cell) -> bool:
    """Whether the cell holds text other than a number or a mark for a missing one."""
    return not is_number(cell) and key(cell) not in MISSING


def unit_in(cell: Cell) -> str:
    words = _fold(cell)
    return next((u for u, form in _UNITS.items() if re.search(f"(?<![a-z])(?:{form})(?![a-z])", words)), "")


def axis_kind(cell: Cell) -> str:
    """`shift`, `wavenumber`, `wavelength`, `pixel`, `other`, or "" if the name is not that of an axis."""
    name = stem(cell)
    for kind, form in _AXES.items():
        if re.fullmatch(f"(?:{form})(?:in)?(?:nm|cm1|1cm|[u\u03bc]m)?", name):
            return kind
    return ""


def signal_kind(cell: Cell) -> str:
    """One of SIGNALS, or "" if the name could be a sample's."""
    name = re.sub(r"[^\w%]|[\d_]", "", _BRACKETS.sub("", _fold(cell)))
    found = (kind for kind, form in _SIGNALS.items() if re.fullmatch(f"%?(?:{form})(?:%|au)?", name))
    return next(found, "")


def find(names: Sequence[Cell], wanted: str, option: str) -> int:
    """The place of the column that an option gives by its name, or else by its number."""
    for same in (text, key):
        places = [i for i, name in enumerate(names) if same(name) == same(wanted)]
        if places:
            return places[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise UserError(
        f"{option} names {wanted!r}, which is not among {listing([text(name) for name in names])}"
    )


def label_places(names: Sequence[Cell], options: ReadOptions) -> dict[str, int]:
    """Where `id`, `class`, `group` and the columns of a reading are. With no group, the lot is the group."""
    chosen = {"id": options.id_column, "class": options.class_column, "group": options.group_column}
    places = {
        role: find(names, wanted, f"--{role}-column")
        for role, wanted in chosen.items()
        if wanted not in (None, NONE)
    }
    ignored = set(map(key, options.ignore_columns))
    keys = ["" if i in places.values() or key(name) in ignored else key(name) for i, name in enumerate(names)]
    for role, usual in LABELS.items():
        found = next((name for name in usual if name in keys), None)
        if found and chosen[role] is None:
            if keys.count(found) > 1:
                raise UserError(
                    f"two columns are named {found}; give the right one's number with --{role}-column"
                )
            places[role] = keys.index(found)
    for place, name in enumerate(map(key, names)):
        if name in READING_COLUMNS and name not in ignored:
            places.setdefault(name, place)
    if "lot" in places and options.group_column is None:
        places.setdefault("group", places["lot"])
    return places
