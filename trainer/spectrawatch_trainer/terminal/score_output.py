"""The three forms in which `score` prints its rows, and its closing summary."""

import csv
from collections.abc import Iterable, Iterator
from typing import TextIO

import msgspec

from spectrawatch.lots.conclusion import conclude
from spectrawatch.model.verdict import ACCEPT, INVALID, REJECT
from spectrawatch.tables.cells import as_text
from spectrawatch_trainer.data.dataset import READING_COLUMNS
from spectrawatch_trainer.data.reading_labels import reading_labels
from spectrawatch_trainer.data.text import printable
from spectrawatch_trainer.streams.backtest import Backtest, Row

MOST_ALARMS_LISTED = 50


def write_csv(rows: Iterable[Row], test: Backtest, out: TextIO) -> None:
    """A line for each row, with the table's own timestamp, lot, product, sequence and elapsed."""
    outputs = list(dict.fromkeys(name for b in test.model.bundles.values() for name in b.graph.outputs[1:]))
    texts = ["class", "model", "reason", "detail"]
    texts += ["product", "classes"] * test.model.several + ["regions", "cause"] * test.explain
    texts += [name for name in READING_COLUMNS if name not in texts]
    texts += ["end_point"] * bool(test.end_point_seconds)
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["id", "verdict", "ratio", "p_value", "alarm", "outlier", *outputs, *texts])
    flags = {True: "true", False: "false", None: ""}
    for row in rows:
        v = row.verdict
        cells = [as_text(v.id or ""), v.verdict, v.ratio, v.p_value, flags[row.alarm], flags[v.outlier]]
        cells += map((v.outputs or {}).get, outputs)
        words = (
            {"elapsed": None if v.elapsed is None else str(v.elapsed)}
            | row.columns
            | {
                "class": row.label,
                "model": v.model,
                "reason": v.reason,
                "detail": v.detail or (row.cause.words if row.cause else None),
                "end_point": flags[v.end_point],
                "product": v.product or row.columns.get("product"),
                "classes": ";".join(v.classes or ()),
                "regions": _words(row.regions),
                "cause": row.cause.name if row.cause else None,
            }
        )
        writer.writerow(cells + [as_text(word) if (word := words.get(name)) else "" for name in texts])


def write_jsonl(rows: Iterable[Row], test: Backtest, out: TextIO) -> None:
    """A JSON object for each row, like a live verdict."""
    for row in rows:
        more = {"alarm": row.alarm, "class": row.label or None, "regions": row.regions or None}
        more["cause"] = row.cause.name if row.cause else None
        fields = msgspec.to_builtins(row.verdict) | {name: v for name, v in more.items() if v is not None}
        labels = {"id": row.verdict.id} | reading_labels(row.columns)
        out.write(msgspec.json.encode(labels | fields).decode() + "\n")


def write_table(rows: Iterable[Row], test: Backtest, out: TextIO) -> None:
    """Aligned columns, for a person."""

    def line(name: str, verdict: str, ratio: str, p: str, alarm: str, remark: str) -> None:
        print(printable(f"{name:<24} {verdict:<8}{ratio:>9}{p:>10}  {alarm:<7}{remark}").rstrip(), file=out)

    line("id", "verdict", "ratio", "p_value", "alarm", "remarks")
    for row in rows:
        v = row.verdict
        figures = ("", "") if v.ratio is None else (f"{v.ratio:.4g}", f"{v.p_value:.2g}")
        classes = v.classes is not None and f"classes: {', '.join(v.classes) or 'none'}"
        remarks = [v.detail, v.outlier and "gross outlier", classes, row.cause and row.cause.words]
        remarks += [_words(row.regions), v.end_point is False and "blending"]
        line(v.id or "", v.verdict, *figures, "ALARM" * row.alarm, "; ".join(str(r) for r in remarks if r))


WRITERS = {"table": write_table, "csv": write_csv, "jsonl": write_jsonl}


def closing_summary(test: Backtest) -> Iterator[str]:
    """The counts of the verdicts, the alarms that would have risen, and the conclusion on each lot."""
    counts = test.counts
    yield (
        f"{counts.total()} spectra: {counts[ACCEPT]} accepted, {counts[REJECT]} rejected, "
        f"{counts[INVALID]} invalid."
    )
    for lot, row in list(test.end_points.items())[:MOST_ALARMS_LISTED]:
        yield printable(
            f"End point{f' of lot {lot}' if lot else ''}: {f'row {row}' if row else 'not reached'}."
        )
    yield f"Quality alarms that would have risen: {len(test.episodes) or 'none'}."
    for episode in test.episodes[:MOST_ALARMS_LISTED]:
        end = f"cleared at row {episode.cleared}" if episode.cleared else "still active at the end"
        why = _words(filter(None, [episode.cause.words, *episode.regions]))
        yield printable(f"  Row {episode.row} ({episode.id}), {end}: {why}")
    if len(test.episodes) > MOST_ALARMS_LISTED:
        yield f"  and {len(test.episodes) - MOST_ALARMS_LISTED} more; the alarm column has them all."
    for lot, tally in test.run.record("The run").lots.items() if test.recording else ():
        yield printable(conclude(tally).sentence(f"Lot {lot}"))


def _words(regions: Iterable[object]) -> str:
    return "; ".join(map(str, regions))
