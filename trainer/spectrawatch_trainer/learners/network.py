"""A user's pretrained ONNX network, cut at a tensor, as a frozen feature extractor."""

import hashlib
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import inliner, shape_inference, version_converter
from onnx.utils import Extractor

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.model.runtime import Graph
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.learners.convolution import pool
from spectrawatch_trainer.tracing.embedding import embed
from spectrawatch_trainer.tracing.traced import IR_VERSION, OPSET, OPSETS, Traced

MOST_FEATURES = 8192


@dataclass(frozen=True)
class Network:
    """`content` is the part of the network up to the tensor; `shape` is its input's, -1 for the batch."""

    content: bytes = field(repr=False)
    shape: tuple[int, ...]

    @classmethod
    def load(cls, path: Path, tensor: str | None, rows: Array) -> "Network":
        """Cut at `tensor`, or at the first output, and try it on `rows`."""
        try:
            model = _cut(onnx.load(path, "protobuf"), tensor)
            network = cls(model.SerializeToString(), _input_shape(model, rows.shape[1]))
            network._try(rows[:3])
        except UserError as error:
            raise UserError(f"network {path}: {error}") from None
        except Exception as error:  # onnx, protobuf and onnxruntime share no class of error
            raise UserError(f"network {path} cannot be used as an ONNX model: {error}") from error
        return network

    @property
    def digest(self) -> str:
        """The SHA-256 of the part of the network that is used."""
        return hashlib.sha256(self.content).hexdigest()

    def __call__(self, rows: Any) -> Array:
        """The features [n, k]. A tensor [n, channels, places] is pooled in segments. Traceable."""
        x, graph = rows.reshape(*self.shape), _graph(self.content)
        if isinstance(x, Traced):
            out: Any = embed(onnx.load_from_string(self.content), x, graph(x.example)[0])
        else:
            out = graph(x)[0].astype(float)
        return pool(out.transpose(0, 2, 1)) if out.ndim == 3 else out.reshape(-1, int(np.prod(out.shape[1:])))

    def _try(self, rows: Array) -> None:
        together, alone = self(rows), self(rows[:1])
        if len(together) != len(rows) or not np.allclose(together[:1], alone, 0, 1e-4 * abs(alone).max()):
            raise UserError(
                "it must give each spectrum of a batch its own finite features, whatever the others are; "
                "export it for inference, with a batch axis of any length"
            )
        if together.shape[1] > MOST_FEATURES:
            raise UserError(
                f"it gives {together.shape[1]} features; cut it where it has {MOST_FEATURES} at most"
            )


_graph = lru_cache(maxsize=1)(Graph)


def _cut(model: onnx.ModelProto, tensor: str | None) -> onnx.ModelProto:
    constants = {constant.name for constant in model.graph.initializer}
    inputs = [source for source in model.graph.input if source.name not in constants]
    if len(inputs) != 1:
        raise UserError(f"it has {len(inputs)} inputs, and must have one: the spectra")
    tensors = [name for node in model.graph.node for name in node.output if name]
    tensor = tensor or model.graph.output[0].name
    if tensor not in tensors:
        raise UserError(f"it has no tensor {tensor!r}; it has, last first, {listing(tensors[::-1], 30)}")
    # Networks are often exported for a batch of one, with that size written on every tensor.
    inputs[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    model = shape_inference.infer_shapes(inliner.inline_local_functions(model))
    model = version_converter.convert_version(
        Extractor(model).extract_model([inputs[0].name], [tensor]), OPSET
    )
    if foreign := sorted({node.op_type for node in model.graph.node if node.domain not in OPSETS}):
        raise UserError(f"a bundle holds standard ONNX operators only, and it uses {listing(foreign)}")
    used = [entry for entry in model.opset_import if entry.domain in OPSETS]
    return onnx.helper.make_model(model.graph, opset_imports=used, ir_version=IR_VERSION)


def _input_shape(model: onnx.ModelProto, points: int) -> tuple[int, ...]:
    sizes = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim[1:]]
    shape = [*[1] * (len(sizes) - 1), points]
    if len(sizes) not in (1, 2) or any(size not in (0, due) for size, due in zip(sizes, shape, strict=True)):
        raise UserError(
            f"its input is [batch, {', '.join(str(size or 'any') for size in sizes)}], but after "
            f"preprocessing the spectra need [batch, {points}] or [batch, 1, {points}]"
        )
    return (-1, *shape)
