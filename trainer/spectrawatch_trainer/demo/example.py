"""The demo's data: an on-line ATR-FTIR run of a fermentation, which chemotools ships.

Cabaneros Lopez, Udugama, Thomsen, Roslander, Junicke, Mauricio Iglesias & Gernaey, "Transforming data into
information: A parallel hybrid model for real-time state estimation in lignocellulose ethanol fermentations".
"""

from pathlib import Path

import numpy as np
from chemotools.datasets import load_coffee, load_fermentation_test

from spectrawatch.axis import Axis
from spectrawatch.errors import UserError
from spectrawatch.tables.spectra_table import SpectraTable
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.demo.lots import all_readings, training_data

REFERENCE_SPECTRA = 200
SIGNAL = (900, 1700)
LINE, TOPIC = "fermenter", "plant/fermenter/ftir"
CONFIG_FILE = "monitor.yaml"
CONFIG = """\
name: demo
broker:
  url: mqtt://127.0.0.1:{broker_port}
  protocol: "{protocol}"
http:
  listen: 127.0.0.1:{http_port}
state_dir: state
lines:
  {line}:
    topic: {topic}
    model: model
"""


def fermentation() -> Dataset:
    """The whole run, in the range where the probe has a signal."""
    table = load_fermentation_test()[0]
    table = table.loc[:, (table.columns >= SIGNAL[0]) & (table.columns <= SIGNAL[1])]
    ids = [f"f{row + 1}" for row in range(len(table))]
    return Dataset.of(table, Axis(tuple(table.columns), unit="cm-1"), ids=ids)


def coffee() -> Dataset:
    """Infrared spectra of coffee from three countries, which chemotools also ships: data with classes."""
    table, labels = load_coffee()
    return Dataset.of(table, ids=[f"c{row + 1}" for row in range(len(table))], classes=labels.iloc[:, 0])


def write_config(folder: Path, broker_port: int = 1883, http_port: int = 9464, protocol: str = "5") -> Path:
    """Write the demo's configuration into `folder`, and give its path."""
    path = folder / CONFIG_FILE
    ports = {"broker_port": broker_port, "http_port": http_port}
    path.write_text(CONFIG.format(protocol=protocol, line=LINE, topic=TOPIC, **ports))
    return path


def save(folder: Path) -> list[str]:
    """Write the example's files, replacing none, and give their names."""
    run = fermentation()
    early = np.arange(len(run)) < REFERENCE_SPECTRA
    tables = {
        "broth.csv": training_data(run),
        "lots.csv": all_readings(run),
        "reference.csv": run.take(early),
        "run.csv": run.take(~early),
        "coffee.csv": coffee(),
    }
    for name in (*tables, CONFIG_FILE):
        if (folder / name).exists():
            raise UserError(f"{folder / name} exists already; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in tables.items():
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            columns = {"id": data.ids, "class": data.classes, **data.columns}
            table = SpectraTable(file, data.axis, list(columns))
            for *labels, spectrum in zip(*columns.values(), data.spectra, strict=True):
                table.add(labels, spectrum)
    return [*tables, write_config(folder).name]
