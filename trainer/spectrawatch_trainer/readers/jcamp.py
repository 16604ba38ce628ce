"""JCAMP-DX 4.24 and 5: plain, packed, squeezed, difference and duplicate forms, and compound files."""

import math
import re
from collections.abc import Iterable, Iterator

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError, as_user_error
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.readers import column_names, size_caps
from spectrawatch_trainer.readers.spectra import on_axis

Block = dict[str, list[str]]

_DAMAGED = "its data are damaged: "
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_PLAIN = re.compile(rf"{_NUMBER}(?:[Ee][-+]?\d+)?|\?")
_ABSCISSA = re.compile(rf"\s*{_NUMBER}(?:[Ee][-+]\d+)?")
_TOKEN = re.compile(rf"[@%A-Za-s][\d.]*|{_NUMBER}|\?")
_NOT_PLAIN = re.compile(r"[@%A-DF-Za-df-s]")
_FOREIGN = re.compile(r"[^-+\d.,;?@%A-Za-s\s]")
_SQUEEZED = {letter: str(i) for i, letter in enumerate("ihgfedcba@ABCDEFGHI", -9)}
_DIFFERENCE = {letter: str(i) for i, letter in enumerate("rqponmlkj%JKLMNOPQR", -9)}
_DUPLICATE = {letter: str(i) for i, letter in enumerate("STUVWXYZs", 1)}


def read(lines: Iterable[str], wanted: int | None) -> Iterator[Dataset]:
    """The block numbered `wanted`, or else every block of results."""
    blocks = [block for block in _blocks(lines) if "XYDATA" in block or "XYPOINTS" in block]
    if not blocks:
        raise UserError("it has no ##XYDATA or ##XYPOINTS; peak tables and NTUPLES are not read")
    chosen = _choose(blocks, wanted)
    notes = [f"Read {len(chosen)} of {len(blocks)} JCAMP-DX blocks."] * (len(chosen) < len(blocks))
    total = 0
    for block in chosen:
        with as_user_error(ValueError, _DAMAGED), as_user_error(OverflowError, _DAMAGED):
            x, y = _points(block)
            y = y if wanted else _finished(y, block, blocks, notes)
        total += len(y)
        size_caps.refuse_above(size_caps.FILE_VALUES, total, "values")
        yield on_axis(x, y, column_names.unit_in(_said(block, "XUNITS")), _said(block, "YUNITS"), notes)


def _said(block: Block, name: str) -> str:
    return block.get(name, [""])[0]


def _choose(blocks: list[Block], wanted: int | None) -> list[Block]:
    if wanted:
        chosen = blocks[wanted - 1 : wanted]
    else:
        # Ocean's software stores the dark and the reference beside the result.
        chosen = [block for block in blocks if "PROCESSED SPECTRUM" in _said(block, "TITLE")] or blocks
    if len({column_names.key(_said(block, "YUNITS")) for block in chosen}) != 1:
        choices = [f"{i} {_said(b, 'TITLE')} ({_said(b, 'YUNITS')})" for i, b in enumerate(blocks, 1)]
        raise UserError(f"choose one of its blocks with --block N: {listing(choices)}")
    return chosen


def _finished(y: Array, block: Block, blocks: list[Block], notes: list[str]) -> Array:
    """Ocean's "processed" block may hold the sample's raw counts, under the unit of the result."""
    kind = column_names.signal_kind(_said(block, "YUNITS"))
    others = [b for name in ("DARK", "REFERENCE") for b in blocks if f"{name} SPECTRUM" in _said(b, "TITLE")]
    if len(others) != 2 or "PROCESSED" not in _said(block, "TITLE") or kind not in ("absorbance", "ratio"):
        return y
    dark, reference = (_points(other)[1] for other in others)
    if np.median(y) < 150 and np.median(abs(y - dark)) >= np.median(abs(y)):
        return y
    notes.append("The spectrum was computed from the counts of the sample, the dark and the reference.")
    # Like Ocean's software, give 0 where no light reaches the detector.
    share = np.divide(y - dark, reference - dark, out=np.zeros(len(y)), where=reference != dark)
    return 100 * share if kind == "ratio" else -np.log10(np.where(share > 0, share, 1))


def _blocks(lines: Iterable[str]) -> Iterator[Block]:
    """Each block's records: the lines that follow a label, without comments."""
    block: Block = {}
    record: list[str] = []
    raw, titles, stated = "", 0, 0.0
    for raw in lines:
        line = raw.partition("$$")[0].strip().rstrip("\x1a")
        if line.startswith("##"):
            name, _, value = line[2:].partition("=")
            name = re.sub(r"[-\s_/]", "", name).upper()
            if name in ("TITLE", "END"):
                titles += name == "TITLE"
                stated = max(stated, _value(block, "BLOCKS", 0))
                yield block
                block = {}
            record = block[name] = [value.strip()]
        elif line:
            record.append(line)
    # Some writers leave out the last ##END; the count of points then shows whether all is there.
    is_whole = block.keys() <= {"END"} or ("NPOINTS" in block and raw.endswith(("\n", "\r")))
    if not is_whole or titles < stated:
        raise UserError("it is cut short: it does not reach its last ##END")
    yield block


def _value(block: Block, name: str, default: float | None = None) -> float:
    found = _PLAIN.match(_said(block, name).replace(",", "."))
    if found and found[0] != "?":
        return float(found[0])
    if default is None:
        raise UserError(f"##{name} is missing or is not a number")
    return default


def _points(block: Block) -> tuple[Array, Array]:
    form, *lines = block.get("XYDATA") or block["XYPOINTS"]
    stated = int(_value(block, "NPOINTS", 0))
    size_caps.refuse_above(size_caps.POINTS, stated, "points in a spectrum")
    if foreign := _FOREIGN.search("".join(lines)):
        raise UserError(f"its data hold {foreign[0]!r}, which is no part of a JCAMP-DX number")
    if any("," in _said(block, name) for name in ("FIRSTX", "LASTX", "YFACTOR", "FIRSTY")):
        # Written under a locale with a decimal comma.
        lines = [re.sub(r"(?<=\d),(?=\d)", ".", line) if "." not in line else line for line in lines]
    if "++" in form:
        y = np.array(_ordinates(lines, stated))
        x = np.linspace(_value(block, "FIRSTX"), _value(block, "LASTX"), len(y))
    elif form.replace(" ", "").upper() == "(XY..XY)":
        numbers = np.array(_plain(" ".join(lines)))
        x, y = numbers[::2] * _value(block, "XFACTOR", 1), numbers[1::2]
    else:
        raise UserError(f"data of the form {form[:40]!r} are not read")
    if stated and len(y) != stated:
        raise UserError(f"it holds {len(y)} points, but ##NPOINTS is {stated}; it is cut short or damaged")
    return x, y * _value(block, "YFACTOR", 1)


def _plain(line: str) -> list[float]:
    return [math.nan if token == "?" else float(token) for token in _PLAIN.findall(line)]


def _ordinates(lines: list[str], stated: int) -> list[float]:
    everything = "".join(lines)
    if not _NOT_PLAIN.search(everything):
        values = [value for line in lines for value in _plain(line)[1:]]
        # An E is an exponent or a squeezed 5; the count tells which.
        if not stated or len(values) == stated or "e" not in everything.lower():
            return values
    values = []
    repeats_last = False
    for line in lines:
        abscissa = _ABSCISSA.match(line)
        decoded, ends_in_difference = _expand(line[abscissa.end() :] if abscissa else "")
        if not decoded:
            continue
        # After a difference, the next line repeats the last value as a check. Some writers end on a bare 0.
        is_checked = repeats_last and not (line is lines[-1] and decoded == [0])
        if is_checked and not math.isclose(decoded[0], values[-1], abs_tol=1e-6):
            raise UserError(f"the check value fails in the line that starts {line[:20]!r}; it is damaged")
        values += decoded[repeats_last:]
        repeats_last = ends_in_difference
        size_caps.refuse_above(size_caps.POINTS, len(values), "points in a spectrum")
    return values


def _expand(line: str) -> tuple[list[float], bool]:
    """A compressed line's values, and whether the last came from a difference."""
    values: list[float] = []
    step: float | None = None
    for token in _TOKEN.findall(line):
        letter, digits = token[0], token[1:]
        if not values and (letter in _DIFFERENCE or letter in _DUPLICATE):
            raise ValueError(f"a line starts with {token[:20]!r}, not with a value")
        if letter in _DIFFERENCE:
            step = float(_DIFFERENCE[letter] + digits)
            values.append(values[-1] + step)
        elif letter in _DUPLICATE:
            count, last = int(_DUPLICATE[letter] + digits), values[-1]
            size_caps.refuse_above(size_caps.POINTS, len(values) + count, "points in a spectrum")
            values += [last + (step or 0) * i for i in range(1, count)]
        else:
            step = None
            values.append(math.nan if letter == "?" else float(_SQUEEZED.get(letter, letter) + digits))
    return values, step is not None
