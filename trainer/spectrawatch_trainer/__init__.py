"""The training half of SpectraWatch: from reference spectra to a bundle."""

import spectrawatch  # noqa: F401  (turns onnxruntime's telemetry off)
