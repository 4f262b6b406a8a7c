"""Writes a graph as an ONNX file. Only this module imports `onnx`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from typing import IO, Any

import numpy as np
import onnx
from onnx import helper

from paddle import Tensor
from paddle.framework.io import _replacing
from paddle.onnx._graph import DType, Graph, Operator, Scope, Value
from paddle.onnx._sizes import Size, symbol_of

# A Protobuf message holds less than 2 GiB. Past this, tensors go to a file beside the model.
EMBEDDED_BYTES_LIMIT = 2**31 - 2**24
_ALWAYS_EMBEDDED_BYTES = 1024  # Shape inference reads small tensors.
_PAGE = 2**16  # Runtimes can map a large tensor that starts on a page.

_ELEMENT_TYPES = {
    "float32": onnx.TensorProto.FLOAT,
    "float64": onnx.TensorProto.DOUBLE,
    **{
        name: getattr(onnx.TensorProto, name.upper())
        for name in ("bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16")
    },
}


def newest_known_opset() -> int:
    return onnx.defs.onnx_opset_version()


def check(path: str) -> None:
    onnx.checker.check_model(path, full_check=True)


def write(graph: Graph, path: str) -> None:
    """Nothing is replaced until the model, and its `<path>.data` if it needs one, are whole."""
    opsets = [helper.make_opsetid("", graph.opset)]
    model = onnx.ModelProto(
        ir_version=helper.find_min_ir_version_for(opsets),
        opset_import=opsets,
        producer_name="paddlewheel",
    )
    writer = _Writer(graph)
    writer.fill(model.graph, graph.main, "main")
    total = model.ByteSize() + sum(_byte_count(tensor) for _, tensor in writer.tensors)

    with contextlib.ExitStack() as files:
        file = files.enter_context(_replacing(path))
        data_path = f"{path}.data"
        data = files.enter_context(_replacing(data_path)) if total > EMBEDDED_BYTES_LIMIT else None
        for proto, tensor in writer.tensors:
            array = np.ascontiguousarray(tensor.numpy() if isinstance(tensor, Tensor) else tensor)
            if data and array.nbytes > _ALWAYS_EMBEDDED_BYTES:
                _store_beside(proto, array, data, os.path.basename(data_path))
            else:
                proto.raw_data = array.tobytes()
        file.write(model.SerializeToString())
        file.flush()


def _byte_count(tensor: Tensor | np.ndarray) -> int:
    return tensor.size * (tensor.element_size() if isinstance(tensor, Tensor) else tensor.itemsize)


def _store_beside(proto: onnx.TensorProto, array: np.ndarray, data: IO[bytes], name: str) -> None:
    if array.nbytes >= 16 * _PAGE:
        data.write(bytes(-data.tell() % _PAGE))
    proto.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": name, "offset": data.tell(), "length": array.nbytes}.items():
        proto.external_data.add(key=key, value=str(value))
    data.write(array.data)


class _Writer:
    """Fills in the messages, apart from the contents of `tensors`."""

    def __init__(self, graph: Graph) -> None:
        self.tensors: list[tuple[onnx.TensorProto, Tensor | np.ndarray]] = []
        self._main = graph.main
        self._needed: set[str] = set()
        self._kept: dict[Scope, list[Operator]] = {}
        self._renamed: dict[str, str] = {}
        self._symbols: dict[int, str] = {}
        for x in graph.main.inputs:
            for axis, size in enumerate(x.shape):
                if (symbol := symbol_of(size)) is not None:
                    self._symbols.setdefault(symbol, f"{x.name}_dim{axis}")
        self._prune(graph.main)

    def _prune(self, scope: Scope) -> None:
        """Keeps what the outputs need, and has operators give the outputs directly."""
        outputs = {x.name for x in scope.outputs}
        self._needed |= outputs
        computed = {name for operator in scope.operators for name in operator.outputs}
        kept = []
        for operator in reversed(scope.operators):
            if self._needed.isdisjoint(operator.outputs):
                continue
            self._needed.update(operator.inputs)
            if operator.outputs[0] in outputs and operator.inputs[0] in computed:
                computed.remove(operator.inputs[0])
                self._renamed[operator.inputs[0]] = operator.outputs[0]
                continue
            kept.append(operator)
            for attribute in operator.attributes.values():
                if isinstance(attribute, Scope):
                    self._prune(attribute)
        self._kept[scope] = kept[::-1]

    def fill(self, proto: onnx.GraphProto, scope: Scope, name: str) -> None:
        proto.name = name
        size_name = self._size_name if scope is self._main else lambda size: None
        proto.input.extend(_description(x, size_name) for x in scope.inputs)
        proto.output.extend(_description(x, size_name) for x in scope.outputs)
        for x in scope.declared:
            if x.name in self._needed and x.name not in self._renamed:
                proto.value_info.append(_description(x, size_name))
        for key, tensor in scope.initializers.items():
            if key in self._needed:
                dtype = str(tensor.dtype).removeprefix("paddle.")
                entry = proto.initializer.add(
                    name=key, dims=tensor.shape, data_type=_ELEMENT_TYPES[dtype]
                )
                self.tensors.append((entry, tensor))
        for operator in self._kept[scope]:
            self._fill_node(proto.node.add(op_type=operator.kind), operator)

    def _fill_node(self, node: onnx.NodeProto, operator: Operator) -> None:
        stem = operator.outputs[0]
        node.name = f"{stem}: {operator.label}" if operator.label else stem
        node.input.extend(self._renamed.get(name, name) for name in operator.inputs)
        node.output.extend(self._renamed.get(name, name) for name in operator.outputs)
        for key, value in operator.attributes.items():
            if isinstance(value, Scope):
                attribute = node.attribute.add(name=key, type=onnx.AttributeProto.GRAPH)
                self.fill(attribute.g, value, f"{stem}_{key}")
            else:
                plain = _ELEMENT_TYPES[value] if isinstance(value, DType) else value
                node.attribute.append(helper.make_attribute(key, plain))

    def _size_name(self, size: Size) -> str:
        """An input's size is named after its axis, and another size is spelled out in those."""
        if isinstance(size, int):
            return str(size)
        kind, *operands = size.expression()
        if kind == "symbol":
            return self._symbols.setdefault(operands[0], f"size{len(self._symbols)}")
        return _SPELLINGS[kind].format(*map(self._size_name, operands))


_SPELLINGS = {"add": "({}+{})", "mul": "{}*{}", "floordiv": "floor({}/({}))", "min": "Min({},{})"}


def _description(x: Value, size_name: Callable[[Size], Any]) -> onnx.ValueInfoProto:
    shape = x.known_shape
    if shape is not None:
        shape = [size if isinstance(size, int) else size_name(size) for size in shape]
    return helper.make_tensor_value_info(x.name, _ELEMENT_TYPES[x.dtype], shape)
