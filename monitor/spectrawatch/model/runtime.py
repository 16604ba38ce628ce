"""One ONNX graph in onnxruntime."""

from typing import Any

import numpy as np
import onnxruntime

from spectrawatch.base.arrays import Array


class Graph:
    """A graph, run on one thread: onnxruntime's own pool spins a core between calls."""

    def __init__(self, content: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        # An arena would keep each model's largest batch for ever, which adds up over many lines.
        options.enable_cpu_mem_arena = False
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        source, *further = self._session.get_inputs()
        self._input: str = source.name
        self.age_input: str | None = further[0].name if further else None
        self.dtype: type[np.floating[Any]] = np.float64 if source.type == "tensor(double)" else np.float32
        self.outputs: list[str] = [output.name for output in self._session.get_outputs()]

    def __call__(self, spectra: Array, ages: Array | float | None = None) -> list[Array]:
        """All outputs. `ages` is one for each spectrum or one for all, if the graph takes them."""
        feed = {self._input: np.ascontiguousarray(spectra, self.dtype)}
        if self.age_input:
            feed[self.age_input] = np.full(len(spectra), ages, self.dtype)
        results: list[Array] = self._session.run(self.outputs, feed)
        return results
