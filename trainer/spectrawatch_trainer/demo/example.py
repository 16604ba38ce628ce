"""The demo's data: an on-line ATR-FTIR run of a fermentation, which chemotools ships.

Cabaneros Lopez, Udugama, Thomsen, Roslander, Junicke, Mauricio Iglesias & Gernaey, "Transforming data into
information: A parallel hybrid model for real-time state estimation in lignocellulose ethanol fermentations".
"""

from pathlib import Path

import numpy as np
from chemotools.datasets import load_fermentation_test

from spectrawatch.axis import Axis
from spectrawatch.errors import UserError
from spectrawatch.spectra_table import SpectraTable
from spectrawatch_trainer.dataset import Dataset

REFERENCE_SPECTRA = 200
SIGNAL = (900, 1700)
LINE, TOPIC = "fermenter", "plant/fermenter/ftir"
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


def fermentation() -> tuple[Dataset, Dataset]:
    """The reference spectra from the start of the run, and the rest of it."""
    table = load_fermentation_test()[0]
    table = table.loc[:, (table.columns >= SIGNAL[0]) & (table.columns <= SIGNAL[1])]
    rows = np.arange(len(table))
    run = Dataset.of(table, Axis(tuple(table.columns), unit="cm-1"), ids=[f"f{row + 1}" for row in rows])
    return run.take(rows < REFERENCE_SPECTRA), run.take(rows >= REFERENCE_SPECTRA)


def write_config(folder: Path, broker_port: int = 1883, http_port: int = 9464, protocol: str = "5") -> Path:
    path = folder / "monitor.yaml"
    ports = {"broker_port": broker_port, "http_port": http_port}
    path.write_text(CONFIG.format(protocol=protocol, line=LINE, topic=TOPIC, **ports))
    return path


def save(folder: Path) -> None:
    """Write reference.csv, run.csv and monitor.yaml, and replace no file."""
    for name in ("reference.csv", "run.csv", "monitor.yaml"):
        if (folder / name).exists():
            raise UserError(f"{folder / name} exists already; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in zip(("reference.csv", "run.csv"), fermentation(), strict=True):
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            table = SpectraTable(file, data.axis)
            for label, spectrum in zip(data.ids, data.spectra, strict=True):
                table.add([label, "", "", ""], spectrum)
    write_config(folder)
