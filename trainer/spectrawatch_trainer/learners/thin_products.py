"""A large table times a few vectors.

OpenBLAS first copies the table into a layout of its own, which takes longer than the arithmetic.
onnxruntime reads it where it lies, and is more than twice as fast.
"""

from functools import cache
from typing import Any

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.tracing.traced import IR_VERSION, OPSET, TENSOR_TYPES


def row_products(vectors: Array, table: Array) -> Array:
    """`vectors @ table.T`, for a float32 table. For several vectors it should be contiguous."""
    columns = np.ascontiguousarray(vectors.T, np.float32)
    (products,) = [table @ columns] if len(vectors) == 1 else _session().run(None, {"a": table, "b": columns})
    return np.transpose(products)


@cache
def _session() -> Any:
    import onnxruntime  # these are slow to import, and only a large table needs them
    from onnx import helper

    a, b, c = (helper.make_tensor_value_info(name, TENSOR_TYPES["float32"], None) for name in "abc")
    graph = helper.make_graph([helper.make_node("MatMul", ["a", "b"], ["c"])], "product", [a, b], [c])
    model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # its own threads would spin against those of numpy
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
