"""The edge half of SpectraWatch: bundles, scoring, alarms and the daemon."""

import os

# onnxruntime reads this once, on import. Every path to it passes through this package first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
