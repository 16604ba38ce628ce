"""The rows of a text table, whatever separates its cells."""

import csv
import re
from collections.abc import Iterator
from itertools import chain

from spectrawatch.errors import UserError
from spectrawatch_trainer.readers import size_caps
from spectrawatch_trainer.readers.notation import is_number
from spectrawatch_trainer.readers.rows import Line, Row

# A unit in brackets stays with the name before it.
_SPACES = re.compile(r"\s+(?![\s(\[])")
_GLUED = re.compile(r"[-+\d.,eE]+(?:[ \t]+[-+\d.,eE]+)+")
_DIGIT = re.compile(r"\d")


def split(lines: Iterator[str], separator: str | None) -> tuple[Iterator[Row], str]:
    """The rows that are not empty, and the separator."""
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if len(head) >= 1000 or (size > 500_000 and len(head) >= 50) or size > size_caps.LINE_CHARACTERS:
            break
    # NumPy writes a header as a comment.
    head[:1] = [re.sub(r"^# (?=\d)", "", line) for line in head[:1]]
    mark = {"tab": "\t", "space": " "}.get(separator, separator) if separator else _find_separator(head)
    # A quote that a line of settings opens, and nothing closes, is plain text.
    odd = [place for place, line in enumerate(head) if line.count('"') % 2]
    if len(odd) == 1 and odd[0] < len(head) - 1 and sum(map(is_number, head[odd[0]].split(mark))) < 2:
        head[odd[0]] = head[odd[0]].replace('"', "")
    return (row for row in _rows(chain(head, lines), mark) if row.width), mark


def _find_separator(head: list[str]) -> str:
    """The mark that cuts the most numbers out of the lines richest in digits."""
    lines = [line[:1000].strip() for line in head[:: len(head) // 100 + 1] if line.strip()]
    lines = sorted(lines, key=lambda line: len(_DIGIT.findall(line[:200])))[-12:]
    cells = {mark: [cell for line in lines for cell in _quoted(line, mark)] for mark in "\t;,| "}
    numbers = {mark: sum(map(is_number, cells[mark])) for mark in cells}
    best = max("\t;,|", key=lambda mark: (numbers[mark], len(cells[mark]) > len(lines)))
    # Names hold spaces too, so spaces count only where the best other mark leaves numbers stuck together.
    stuck = not numbers[best] or any(_GLUED.fullmatch(cell) for cell in cells[best])
    return " " if stuck and numbers[" "] >= max(numbers[best] + (best != ","), 1) else best


def _quoted(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _rows(lines: Iterator[str], separator: str) -> Iterator[Row]:
    number = 0
    for line in lines:
        number += 1
        if separator == " ":
            line = line.lstrip()
        if '"' in line:
            # Only an odd quote can open a cell that goes on in the next line.
            is_open = line.count('"') % 2 == 1
            lead, quote, rest = line.rpartition(f'"{separator}')
            # Quoted labels before plain numbers, as R writes them, keep the fast way.
            if quote and not is_open and separator != " " and '"' not in rest and _DIGIT.search(rest):
                yield Line(number, rest, separator, _quoted(f'{lead}"', separator))
                continue
            source = chain([line], lines) if is_open else [line]
            reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=is_open)
            try:
                yield Row(number, list(next(reader)))
            except csv.Error as error:
                raise UserError(f"row {number} opens a quote that is not closed ({error})") from error
            number += reader.line_num - 1
        elif separator == " ":
            cells = _SPACES.split(line) if "(" in line or "[" in line else line.split()
            yield Line(number, "\t".join(cells), "\t")
        else:
            yield Line(number, line, separator)
