"""Graphs that were not made by tracing, as parts of ours: skl2onnx's own, and a user's network."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto
from skl2onnx import get_model_alias, to_onnx

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.model.runtime import Graph
from spectrawatch_trainer.tracing.traced import IR_VERSION, OPSETS, TENSOR_TYPES, Traced


def embed(model: ModelProto, x: Traced, example: Array) -> Traced:
    """The last output of `model`, which has one input, for `x`. `example` is an array of its shape."""
    recorder, container = x.recorder, x.recorder.container
    graph, prefix = model.graph, recorder.scope.get_unique_variable_name("part")
    # Numbered afresh: skl2onnx's names hold counters of the process, which would change the model's id.
    names: dict[str, str] = defaultdict(lambda: f"{prefix}_{len(names)}", {"": ""})
    _rename(graph, names)
    (source,) = graph.input
    theirs = source.type.tensor_type.elem_type
    container.add_node("Cast", [x.name], [source.name], name=source.name, to=theirs)
    container.nodes.extend(graph.node)
    container.initializers.extend(graph.initializer)
    container.node_domain_version_pair_sets |= {(used.domain, used.version) for used in model.opset_import}
    own = TENSOR_TYPES[np.dtype(recorder.dtype).name]
    return recorder.node("Cast", [graph.output[-1].name], example, to=own)


def _rename(graph: GraphProto, names: Mapping[str, str]) -> None:
    for value in (*graph.input, *graph.output, *graph.initializer, *graph.value_info):
        value.name = names[value.name]
    for node in graph.node:
        node.input[:], node.output[:] = [names[n] for n in node.input], [names[n] for n in node.output]
        node.name = max(node.output)
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _rename(attribute.g, names)


def converted(estimator: Any, x: Traced) -> Traced:
    """skl2onnx's graph of a fitted transformer, or of a detector's decision function, as [n, k]."""

    def convert(dtype: type[np.floating[Any]]) -> Traced:
        example = x.example.astype(dtype)
        model = to_onnx(estimator, example, target_opset=OPSETS)
        model.ir_version = IR_VERSION
        return embed(model, x, Graph(model.SerializeToString())(example)[-1])

    # Some converters and operators exist in float32 alone, and only trying tells which. Neither library
    # has one class for its errors.
    if x.recorder.dtype is np.float64:
        with suppress(Exception):
            return convert(np.float64)
    try:
        return convert(np.float32)
    except Exception as error:
        raise UserError(f"skl2onnx cannot convert {estimator!r}: {error}") from error


def require_converter(estimator: Any, role: str) -> None:
    """Refuse what could not be exported, before any time is spent on fitting."""
    name = type(estimator).__name__
    try:
        get_model_alias(type(estimator))
    except RuntimeError:
        raise UserError(f"the {role} {name} has no ONNX converter, here or in skl2onnx") from None
    if callable(getattr(estimator, "func", None)):
        raise UserError(f"the {role} {name} has no ONNX converter for the Python function that it calls")
