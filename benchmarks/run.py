"""Times SpectraWatch beside its peers, on made-up spectra. Run nothing else meanwhile."""

import argparse
import importlib
import os
import sys
import tempfile
import time
from pathlib import Path

# One thread for us and for every peer, here and in the processes that are started.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}
sys.path.append(str(Path(__file__).parents[1] / "tests"))

USUAL, LONG = (
    ["live", "waking", "lines", "outage", "pca", "commands", "history", "page", "watch", "library"],
    ["wide", "soak", "filling"],
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {USUAL + LONG}; by default {USUAL}")
    parts = parser.parse_args().parts or USUAL
    if unknown := set(parts) - {*USUAL, *LONG}:
        parser.error(f"there is no part {unknown.pop()}")
    for part in parts:
        module, began = importlib.import_module(part), time.monotonic()
        print(f"\n{module.__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            module.run(Path(folder))
        print(f"\n({part} took {time.monotonic() - began:.0f} s)", flush=True)
