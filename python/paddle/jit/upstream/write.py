"""Writes a model as PaddlePaddle 3's `.json` and `.pdiparams`."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from paddle import _C
from paddle.framework.dtype import dtype_name
from paddle.jit import _model_files
from paddle.jit._program_file import Model
from paddle.jit.upstream import write_layers as layers
from paddle.jit.upstream import write_tensors as tensors
from paddle.jit.upstream.write_elementwise import elementwise
from paddle.jit.upstream.write_graph import (
    ANYWHERE,
    Block,
    Call,
    Graph,
    Inexpressible,
    Sizes,
    Source,
    Value,
    data_type,
    int_array,
    long,
)
from paddle.onnx._lowering import uncertain_broadcasts, with_regions
from paddle.onnx._sizes import Size, is_empty

# Each takes the call and its operands. Results that only gradients read are left off the end.
_RULES: dict[str, Callable[..., Value | Sequence[Value]]] = {
    "elementwise": elementwise,
    "full": tensors.full,
    "iota": lambda call: tensors.count_to(call.sizes, call.shape[0]).cast(call.dtype),
    "size": lambda call: call.sizes.vector(call["values"]),
    "transfer": lambda call, x: x,
    "random_key": lambda call: call.sizes.full(call.shape, 0, call.dtype),  # No operator reads it.
    "randint": tensors.randint,
    "uniform": tensors.uniform,
    "normal": tensors.normal,
    "dropout": tensors.dropout,
    # Shapes and indexing
    "reshape": lambda call, x: call.sizes.reshape(x, call.shape),
    "broadcast": lambda call, x: call.sizes.expand(x, call.shape),
    "transpose": lambda call, x: x.transpose(call["permutation"]),
    "slice": tensors.slice_,
    "slice_update": tensors.slice_update,
    "unslice": tensors.unslice,
    "split": tensors.split,
    "concat": tensors.concat,
    "take": tensors.take,
    "put": tensors.put,
    "nonzero": lambda call, x: call.op("nonzero", x),
    # Reductions
    **{name: partial(tensors.reduce, name) for name in ("sum", "mean", "prod", "max", "min")},
    "sum_to": tensors.sum_to,
    "cumsum": tensors.cumsum,
    "argsort": tensors.argsort,
    # Layers
    "matmul": layers.matmul,
    "det": lambda call, x: call.op("det", x),
    "conv": layers.conv,
    "conv_input_grad": layers.conv_transpose,
    "layer_norm": layers.layer_norm,
    "softmax": layers.softmax,
    "max_pool": layers.max_pool,
    "avg_pool": layers.avg_pool,
    "lstm": layers.lstm,
    "recurrence": layers.recurrence,
}


class _Region:
    """One program on its way into the graph's current block."""

    def __init__(self, graph: Graph, program: _C.Program) -> None:
        self.graph, self.program, self.sizes = graph, program, Sizes(graph)
        self._types = [(dtype_name(dtype), list(shape)) for shape, dtype in program.types]
        self._values: dict[int | None, Any] = {None: None}

    def input_types(self) -> list[tuple[str, list[Size]]]:
        return [self._types[value] for value in self.program.inputs]

    def run(self, inputs: Sequence[Value]) -> list[Value]:
        program = self.program
        for value, x in zip(program.inputs, inputs, strict=True):
            self._define(value, x)
        for value, tensor in program.constants.items():
            dtype, shape = self._types[value]
            if shape or dtype.startswith("complex"):
                self._define(value, self.graph.stored(tensor, dtype))
            else:
                self._define(value, self.graph.number(tensor._item(), dtype))
        for node in program.nodes:
            self._lower(node)
        for chosen, other, _ in uncertain_broadcasts(program):
            a, b = self.sizes.scalar(chosen), self.sizes.scalar(other)
            self._check(
                b.binary("equal", a, "bool").binary("logical_or", b.binary("equal", 1, "bool"))
            )
        return [self._values[value] for value in program.outputs]

    def _define(self, value: int, x: Value) -> None:
        self._values[value] = x
        self.sizes.read_from(x, self._types[value][1])

    def _lower(self, node: _C.Node) -> None:
        attributes = node.attributes
        name = attributes["name"] if node.op == "elementwise" else node.op
        label = f"{name} at {node.location}" if node.location else name
        call = Call(self.sizes, attributes, [self._types[value] for value in node.outputs], label)
        operands = [self._values[value] for value in node.inputs]
        try:
            results = list(self._results(node.op, call, operands))
        except Inexpressible as reason:
            results = [call.missing(i, str(reason), operands) for i in range(len(node.outputs))]
        gradient = "PaddlePaddle's operator does not give what its gradient reads"
        results += [call.missing(i, gradient) for i in range(len(results), len(node.outputs))]
        for value, x in zip(node.outputs, results, strict=True):
            x.source = x.source or Source(name, operands, attributes)
            self._define(value, x)

    def _results(self, op: str, call: Call, operands: list[Any]) -> Sequence[Value]:
        dtypes = [*(x.dtype for x in operands if x), *(dtype for dtype, _ in call.results)]
        if any(dtype.startswith("complex") for dtype in dtypes):
            raise Inexpressible("complex numbers are not written")
        match op:
            case "cond":
                return self._cond(call, *operands)
            case "while":
                return self._while(call, *operands)
            case "read_size":
                self.sizes.bind(call["symbol"], self.sizes.reshape(operands[0].cast("int64"), []))
            case "require":
                self._check(operands[0])
            case "assume":
                self._check(self.sizes.scalar(call["slack"]) > -1)
            case _ if op not in _RULES:
                raise Inexpressible("there is no rule to write it")
            case _ if all(is_empty(shape) for _, shape in call.results):
                return [self.sizes.full(shape, 0, dtype) for dtype, shape in call.results]
            case _:
                results = _RULES[op](call, *operands)
                return [results] if isinstance(results, Value) else results
        return []

    def _truth(self, condition: Value) -> Value:
        return self.sizes.reshape(condition, []).cast("bool")

    def _check(self, holds: Value) -> None:
        holds = self._truth(holds)
        self.graph.add("assert", [holds, self.graph.combine([holds])], [], summarize=long(1))

    def _inner(self, program: _C.Program, call: Call) -> _Region:
        region = _Region(self.graph, program)
        for own, given in zip(program.sizes, call["sizes"], strict=True):
            region.sizes.bind(own, self.sizes.scalar(given))
        return region

    def _seen_from(self, region: _Region, inputs: Sequence[Value], first: int = 0) -> list[Value]:
        """The inputs with the shapes that the region gives them, which has its own symbols."""
        types = region.input_types()[first:]
        return [x.seen_as(shape) for x, (_, shape) in zip(inputs, types, strict=True)]

    def _yield(self, leading: list[Value], values: list[Value], like: Sequence[Value]) -> None:
        # The reader hands on the memory of what a block yields, so each is a copy.
        copies = [x.to(y.shape, "assign") for x, y in zip(values, like, strict=True)]
        self.graph.add("2.yield", leading + copies, [])

    def _cond(self, call: Call, condition: Value, *inputs: Value) -> Sequence[Value]:
        results = [self.graph.value(*each) for each in call.results[:-1]]

        def branch(region: _Region) -> Block:
            with self.graph.block() as block:
                self._yield([], region.run(self._seen_from(region, inputs)), results)
            return block

        blocks = [branch(self._inner(call[name], call)) for name in ("body", "other")]
        return self.graph.add("if", [self._truth(condition)], results, blocks)

    def _while(self, call: Call, condition: Value, *inputs: Value) -> Sequence[Value]:
        graph, region, count = self.graph, self._inner(call["body"], call), call["carried"]
        carried = [graph.value(*each) for each in region.input_types()[:count]]
        initial = [x.to(y.shape, "assign") for x, y in zip(inputs, carried, strict=False)]
        with graph.block(carried) as body:
            again, *values = region.run(carried + self._seen_from(region, inputs[count:], count))
            self._yield([region._truth(again).op("assign")], values, carried)
        results = [graph.value(*each) for each in call.results[:count]]
        return graph.add("while", [self._truth(condition).op("assign"), *initial], results, [body])


def _expanded(program: _C.Program) -> _C.Program:
    """Primitives that have no rule give way to their definitions, where they have one."""
    names = {node.op for each in with_regions(program) for node in each.nodes}
    return program.simplified(sorted(names - _RULES.keys()))


def write_model(model: Model, values: _model_files.Values, path: str, weights_path: str) -> None:
    """Writes the two files that PaddlePaddle 3.3 loads.

    Raises one NotImplementedError that lists all that cannot be written, and then writes nothing.
    """
    names = [*model.input_names, *(weight.name for weight in model.weights)]
    graph = Graph(names)
    region = _Region(graph, _expanded(model.program))
    types = region.input_types()
    arguments = []
    for name, (dtype, shape) in zip(model.input_names, types, strict=False):
        described = {"shape": int_array(shape), "dtype": data_type(dtype), "place": ANYWHERE}
        arguments.append(graph.op("data", [], dtype, shape, name=name, **described))
    for weight, (dtype, _) in zip(model.weights, types[len(arguments) :], strict=True):
        arguments.append(graph.parameter(weight, values[weight.name], dtype))

    # Each output needs a value of its own. The reader would merge two copies of one value.
    named = {x: x for x in arguments}
    outputs = zip(model.output_names, region.run(arguments), strict=False)
    for column, (name, x) in enumerate(outputs):
        named[x] = named[x].op("assign") if x in named else x
        named[x].op("fetch", name=name, col=column)
    document, weights, obstacles = graph.finish()
    obstacles += [f"an in-place write: the file cannot change {names[i]!r}" for i in model.written]
    if obstacles:
        listed = "".join(f"\n  {obstacle}" for obstacle in obstacles)
        raise NotImplementedError(f"(Unimplemented) {path} cannot hold these ops:{listed}")
    text = json.dumps(document, separators=(",", ":"), allow_nan=False)
    _model_files.write_files(
        {
            weights_path: _model_files.record_writer(weights),
            path: lambda file: file.write(text.encode()),
        }
    )
