"""Plain numpy code, recorded as ONNX nodes, so that a formula is written once for Python and the edge.

A `Traced` stands in for an array whose first axis is the batch. It takes the operators, the functions in
`OPERATORS` and `FUNCTIONS`, and the methods below; anything else raises TypeError.
"""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from spectrawatch.base.arrays import Array

OPSET, IR_VERSION = 18, 8
OPSETS = {"": OPSET, "ai.onnx.ml": 3}
# As in onnx.TensorProto; fitting a model should not wait for onnx to import.
TENSOR_TYPES = {"float32": 1, "int64": 7, "float64": 11}
OPERATORS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "matmul": "MatMul",
    "negative": "Neg",
    "absolute": "Abs",
    "sign": "Sign",
    "sqrt": "Sqrt",
    "exp": "Exp",
    "log": "Log",
    "tanh": "Tanh",
    "maximum": "Max",
    "minimum": "Min",
    "less": "Less",
    "greater": "Greater",
}


class Recorder:
    """Writes nodes and constants into the graph that skl2onnx is building."""

    def __init__(self, scope: Any, container: Any, dtype: type[np.floating[Any]]) -> None:
        self.scope, self.container = scope, container
        self.dtype = dtype
        self._constants: dict[tuple[object, ...], str] = {}

    def constant(self, value: object, dtype: type[np.int64] | None = None) -> str:
        """The name of a constant tensor. Equal constants are stored once."""
        from onnx.numpy_helper import from_array

        array = np.asarray(value).astype(dtype or self.dtype)
        key = (array.dtype.str, array.shape, array.tobytes())
        if key not in self._constants:
            name = self._constants[key] = self.scope.get_unique_variable_name("constant")
            tensor = from_array(array)  # from an array, skl2onnx would copy the values one by one
            self.container.add_initializer(name, tensor.data_type, array.shape, tensor)
        return self._constants[key]

    def integers(self, values: object) -> str:
        """The name of a constant tensor of int64."""
        return self.constant(values, np.int64)

    def node(self, operator: str, inputs: Sequence[object], example: Array, **attributes: object) -> "Traced":
        """Add a node. An input is a `Traced`, the name of a tensor, or a floating-point constant."""
        names = [
            x.name if isinstance(x, Traced) else x if isinstance(x, str) else self.constant(x) for x in inputs
        ]
        output = self.scope.get_unique_variable_name(operator.lower())
        name = self.scope.get_unique_operator_name(operator)
        self.container.add_node(operator, names, [output], name=name, **attributes)
        return Traced(self, output, example)


class Traced(NDArrayOperatorsMixin):
    """A tensor in the graph. `example` is a small array of its shape, which numpy keeps up to date."""

    def __init__(self, recorder: Recorder, name: str, example: Array) -> None:
        self.recorder, self.name, self.example = recorder, name, example
        self.shape, self.ndim = example.shape, example.ndim

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> Any:
        if ufunc is np.logaddexp and method == "reduce" and options.keys() == {"axis"}:
            return self._reduce("ReduceLogSumExp", cast(int, options["axis"]), False)
        if method != "__call__" or options:
            return NotImplemented
        with np.errstate(all="ignore"):
            example = ufunc(*map(_example, inputs))
        if ufunc is np.vecdot and inputs[0] is inputs[1]:
            return self._reduce("ReduceSumSquare", -1, False)
        if ufunc is np.square or (ufunc is np.power and np.array_equal(_example(inputs[1]), 2)):
            return self * self
        if ufunc.__name__ not in OPERATORS:
            return NotImplemented
        return self.recorder.node(OPERATORS[ufunc.__name__], inputs, example)

    def __array_function__(
        self, function: Callable[..., Any], _: object, args: Sequence[Any], options: dict[str, Any]
    ) -> Any:
        if function not in FUNCTIONS:
            return NotImplemented
        return FUNCTIONS[function](self.recorder, *args, **options)

    def __getitem__(self, key: tuple[Any, ...]) -> "Traced":
        """Slices, numbers, `None` and one list of positions, after a leading `:` for the batch."""
        result, axis, numbers = self, 0, self.recorder.integers
        for part in key:
            example = result.example[(*[slice(None)] * axis, part)]
            if part is None:
                result = self.recorder.node("Unsqueeze", [result, numbers([axis])], example)
            elif not isinstance(part, slice):
                result = self.recorder.node("Gather", [result, numbers(part)], example, axis=axis)
                axis += np.ndim(part) - 1
            elif part != slice(None):
                start, stop, step = part.indices(result.shape[axis])
                bounds = [numbers([n]) for n in (start, stop, axis, step)]
                result = self.recorder.node("Slice", [result, *bounds], example)
            axis += 1
        return result

    def reshape(self, *shape: int) -> "Traced":
        """Write -1 for the axis that holds the batch."""
        inputs = [self, self.recorder.integers(shape)]
        return self.recorder.node("Reshape", inputs, self.example.reshape(shape))

    def transpose(self, *axes: int) -> "Traced":
        """As numpy's `transpose`."""
        return self.recorder.node("Transpose", [self], self.example.transpose(axes), perm=list(axes))

    def sum(self, axis: int, keepdims: bool = False) -> "Traced":
        """As numpy's `sum`, along one axis."""
        return self._reduce("ReduceSum", axis, keepdims)

    def mean(self, axis: int, keepdims: bool = False) -> "Traced":
        """As numpy's `mean`, along one axis."""
        return self._reduce("ReduceMean", axis, keepdims)

    def min(self, axis: int, keepdims: bool = False) -> "Traced":
        """As numpy's `min`, along one axis."""
        return self._reduce("ReduceMin", axis, keepdims)

    def max(self, axis: int, keepdims: bool = False) -> "Traced":
        """As numpy's `max`, along one axis."""
        return self._reduce("ReduceMax", axis, keepdims)

    def argmin(self, axis: int) -> "Traced":
        """As numpy's `argmin`, along one axis."""
        return self.recorder.node("ArgMin", [self], self.example.argmin(axis), axis=axis, keepdims=0)

    def cumsum(self, axis: int) -> "Traced":
        """As numpy's `cumsum`, along one axis."""
        return self.recorder.node("CumSum", [self, self.recorder.integers(axis)], self.example)

    def _reduce(self, operator: str, axis: int, keepdims: bool) -> "Traced":
        inputs = [self, self.recorder.integers([axis % self.ndim])]
        example = self.example.max(axis=axis, keepdims=keepdims)
        return self.recorder.node(operator, inputs, example, keepdims=int(keepdims))


def _example(value: Any) -> Any:
    return value.example if isinstance(value, Traced) else value


def _concatenate(recorder: Recorder, parts: Sequence[Traced], axis: int) -> Traced:
    return recorder.node("Concat", parts, np.concatenate([p.example for p in parts], axis), axis=axis)


def _stack(recorder: Recorder, parts: Sequence[Traced], axis: int) -> Traced:
    return _concatenate(recorder, [part[(*[slice(None)] * axis, None)] for part in parts], axis)


def _where(recorder: Recorder, *inputs: object) -> Traced:
    return recorder.node("Where", inputs, np.where(*map(_example, inputs)))


def _pad(recorder: Recorder, x: Traced, widths: Sequence[tuple[int, int]]) -> Traced:
    """With zeros."""
    return recorder.node(
        "Pad", [x, recorder.integers(np.transpose(widths).ravel())], np.pad(x.example, widths)
    )


FUNCTIONS: dict[Callable[..., Any], Callable[..., Traced]] = {
    np.concatenate: _concatenate,
    np.stack: _stack,
    np.where: _where,
    np.pad: _pad,
}
