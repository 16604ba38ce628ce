"""skl2onnx converters for every method and preprocessing step, made by tracing their numpy code.

After `register`, `skl2onnx.to_onnx` converts them too, alone or inside a `Pipeline`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import ModelProto, numpy_helper
from skl2onnx import convert_sklearn, get_model_alias, update_registered_converter
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType

from spectrawatch_trainer.methods import METHODS, method_class
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.preprocessing.formulas import FORMULAS
from spectrawatch_trainer.tracing.traced import IR_VERSION, OPSETS, Recorder, Traced

INPUT, AGE = "spectra", "age"


@dataclass(eq=False)
class Explanation:
    """A fitted model, to be converted to its contributions instead of its distance."""

    model: OneClassModel[Any]


@dataclass(eq=False)
class ByAge:
    """A traceable `formula` of spectra [n, points] and ages [n], and the `names` of its results."""

    formula: Callable[[Any, Any], Sequence[Any]]
    names: Sequence[str]


def register(*extra: type[OneClassModel[Any]]) -> None:
    """Tell skl2onnx of the steps and of these methods, or of all the built-in ones."""
    for step in FORMULAS:
        if not step.__module__.startswith("sklearn."):
            _register(step, lambda step, x: [FORMULAS[type(step)](step, x)], lambda _: ["preprocessed"])
    for method in extra or map(method_class, METHODS):
        _register(method, lambda model, x: model.results(x), lambda model: ["distance", *model.outputs])
    _register(Explanation, lambda wrapper, x: [wrapper.model.contributions(x)], lambda _: ["contributions"])
    _register(ByAge, lambda wrapper, x, ages: wrapper.formula(x, ages), lambda wrapper: wrapper.names)


def to_graph(subject: object, points: int, dtype: type[np.floating[Any]]) -> bytes:
    """The ONNX file of a registered, fitted estimator. The same estimator gives the same bytes."""
    tensor = FloatTensorType if dtype is np.float32 else DoubleTensorType
    inputs = [(INPUT, tensor([None, points]))] + [(AGE, tensor([None]))] * isinstance(subject, ByAge)
    graph: ModelProto = convert_sklearn(subject, "spectrawatch", inputs, target_opset=OPSETS)
    graph.ir_version = IR_VERSION
    # skl2onnx lowers the opset to the least that the nodes need, and lists the domains in no fixed order.
    domains = sorted({node.domain for node in graph.graph.node})
    del graph.opset_import[:]
    for domain in domains:
        graph.opset_import.add(domain=domain, version=OPSETS[domain])
    for constant in graph.graph.initializer:  # as raw bytes they load several times as fast
        constant.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(constant), constant.name))
    return bytes(graph.SerializeToString())


def _register(
    kind: type, formula: Callable[..., Sequence[Any]], names: Callable[[Any], Sequence[str]]
) -> None:
    def example(source: Any) -> Any:
        return np.random.default_rng(0).uniform(1, 2, (2, *source.type.shape[1:]))

    def parse(scope: Any, model: Any, inputs: Any, custom_parsers: object = None) -> Any:
        operator = scope.declare_local_operator(get_model_alias(kind), model)
        operator.inputs = inputs
        for name in names(model):
            operator.outputs.append(scope.declare_local_variable(name, type(inputs[0].type)()))
        return list(operator.outputs)

    def shapes(operator: Any) -> None:
        with np.errstate(all="ignore"):
            results = formula(operator.raw_operator, *map(example, operator.inputs))
        for output, result in zip(operator.outputs, results, strict=True):
            output.type.shape = [None, *result.shape[1:]]

    def convert(scope: Any, operator: Any, container: Any) -> None:
        dtype = np.float32 if isinstance(operator.inputs[0].type, FloatTensorType) else np.float64
        recorder = Recorder(scope, container, dtype)
        inputs = [Traced(recorder, source.full_name, example(source)) for source in operator.inputs]
        for output, result in zip(operator.outputs, formula(operator.raw_operator, *inputs), strict=True):
            name = scope.get_unique_operator_name("Identity")
            container.add_node("Identity", [result.name], [output.full_name], name=name)

    update_registered_converter(kind, f"SpectraWatch{kind.__name__}", shapes, convert, parser=parse)
