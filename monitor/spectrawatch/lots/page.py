"""A record as one self-contained page, which prints on A4."""

from collections.abc import Iterator
from importlib.resources import files
from itertools import zip_longest
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from spectrawatch.errors import UserError
from spectrawatch.lots import charts
from spectrawatch.lots.markup import tag
from spectrawatch.lots.record import Record, Table

POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def check_page_name(file: Path | str) -> None:
    """Raise UserError for a name that is not a page's, so that a slip cannot replace a data file."""
    if Path(file).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"the record is a web page, so its name must end in .html, unlike {file}")


def save_page(record: Record, file: Path | str) -> None:
    """Write the page to a file whose name ends in `.html`."""
    check_page_name(file)
    Path(file).write_text(as_html(record), encoding="utf-8")


def as_html(record: Record) -> str:
    """The page. It has no script, and loads nothing."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", record.subject),
        tag("style", (files("spectrawatch.lots") / "page.css").read_text()),
    )
    page = tag("html", head, tag("body", *_parts(record)), lang="en")
    return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"


def _parts(record: Record) -> Iterator[Element]:
    facts, *tables = record.tables()
    yield tag("p", f"SpectraWatch {'lot ' * bool(record.lot)}record", class_="brand")
    yield tag("h1", record.subject)
    yield tag("p", record.sentence, class_=f"conclusion {record.conclusion}")
    yield from (tag("p", note, class_="soft") for note in record.notes)
    yield _table(facts)
    if len(record.chart):
        keys = {"accept": "accepted", "reject": "rejected", "invalid": "invalid"}
        keys |= {"alarm": "quality alarm", "gap": "unwatched"}
        against = "time (UTC)" if record.dated else "row"
        remark = f"Each reading's distance over its limit, against {against}. Up to 1 is accepted."
        yield _figure("Control chart", [charts.control_chart(record)], keys, remark)
    if record.tunnel:
        keys = {"accept": "accepted", "reject": "rejected", "band": "tunnel of good batches"}
        remark = "Progress along the path of good batches, against the batch's age."
        yield _figure("Trajectory", [charts.tunnel_chart(record.tunnel)], keys, remark)
    yield from map(_table, tables)
    if record.worst and (reference := record.reference):
        keys = {f"rank{n}": f"{row.id} ({row.ratio:.3g})" for n, (row, _) in enumerate(record.worst)}
        remark = (
            f"The readings with the highest ratios, on {reference.axis.span()}. "
            "Above, as measured; below, less the middle of the reference."
        )
        drawn = charts.spectra_charts(record, reference)
        yield _figure("Worst spectra", drawn, keys | {"band": "reference"}, remark)


def _figure(title: str, drawings: list[Element], keys: dict[str, str], remark: str) -> Element:
    legend = tag("ul", *(tag("li", text, class_=kind) for kind, text in keys.items()), class_="legend")
    return tag("figure", tag("h2", title), *drawings, legend, tag("figcaption", remark, class_="soft"))


def _table(table: Table) -> Element:
    head = [tag("thead", tag("tr", *(tag("th", name) for name in table.columns)))] if table.columns else []
    body = tag("tbody", *(_row(row, table.columns) for row in table.rows))
    remark = [tag("p", table.remark, class_="soft")] if table.remark else []
    kind = table.title.split()[0].lower()
    return tag("section", tag("h2", table.title), tag("table", *head, body, class_=kind), *remark)


def _row(cells: tuple[str, ...], columns: tuple[str, ...]) -> Element:
    """Each cell holds its column's heading, which a phone shows beside it."""
    named = zip_longest(cells, columns, fillvalue="")
    return tag("tr", *(tag("td", cell, data_heading=heading) for cell, heading in named))
