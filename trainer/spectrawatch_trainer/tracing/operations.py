"""Operations that numpy lacks, for arrays and traced tensors alike."""

from typing import Any

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.tracing.traced import Traced


def rows_of(table: Array, numbers: Array | Traced) -> Any:
    """`table[numbers]`, which numpy would not hand over to a `Traced`."""
    if isinstance(numbers, Traced):
        return numbers.recorder.node("Gather", [table, numbers], table[numbers.example], axis=0)
    return table[numbers]


def through(estimator: Any, x: Any) -> Any:
    """Apply a fitted transformer or detector to a `Traced`, by skl2onnx's own graph of it."""
    from spectrawatch_trainer.tracing.embedding import converted  # skl2onnx is slow to import

    return converted(estimator, x)


def log_sum_exp(x: Array) -> Array:
    """Of each row of `x` [n, m], without overflow; many times as fast as numpy's `logaddexp.reduce`."""
    top = x.max(axis=1, keepdims=True)
    # Far smaller terms add nothing, and their subnormal exponentials are slow.
    total: Array = np.log(np.exp(np.maximum(x - top, -60)).sum(axis=1)) + top[:, 0]
    return total


def squared_lengths(x: Array | Traced) -> Any:
    """Of each row of `x` [n, m], as [n, 1]. In a graph it is one node, where indexing would add a second."""
    if not isinstance(x, Traced):
        return np.vecdot(x, x)[:, None]
    return x.recorder.node("ReduceSumSquare", [x, x.recorder.integers([1])], x.example[:, :1], keepdims=1)


def smallest(x: Array | Traced, count: int) -> Any:
    """The `count` smallest values of each row of `x` [n, m], in any order."""
    if not isinstance(x, Traced):
        return np.partition(x, count - 1, axis=1)[:, :count]
    scope = x.recorder.scope
    outputs = [scope.get_unique_variable_name(name) for name in ("smallest", "positions")]
    inputs, name = [x.name, x.recorder.integers([count])], scope.get_unique_operator_name("TopK")
    x.recorder.container.add_node("TopK", inputs, outputs, name=name, largest=0, sorted=1)
    return Traced(x.recorder, outputs[0], x.example[:, :count])
