"""A record for the terminal."""

from collections.abc import Iterator

from spectrawatch.lots.record import Record


def as_text(record: Record) -> str:
    """The conclusion, then each table in aligned columns."""
    return "\n".join(map(_printable, _lines(record)))


def _lines(record: Record) -> Iterator[str]:
    yield record.sentence
    yield from record.notes
    for table in record.tables():
        yield from ("", table.title)
        rows = [table.columns, *table.rows] if table.columns else table.rows
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            yield "".join(
                f"  {cell:{width}}" for cell, width in zip(row, widths, strict=True) if width
            ).rstrip()
        if table.remark:
            yield f"  {table.remark}"


def _printable(line: str) -> str:
    """A lot's name or a reason must not hold an escape sequence for the terminal, or start a line."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)
