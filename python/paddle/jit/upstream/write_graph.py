"""A program of PaddlePaddle 3's operators while it is being built, and its JSON."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle.jit._program_file import Weight
from paddle.jit.upstream.formats import PIR_TENSOR, PIR_TYPES, PIR_VERSION
from paddle.onnx._sizes import Size, broadcast_shape, is_static, same_shape, unit_axes

Shape = Sequence[Size]
Json = dict[str, Any]

FLOATS = ("float16", "bfloat16", "float32", "float64")
_PARAMETER, _MISSING = "p", "missing"
_ALWAYS_KEPT = ("1.data", "1.fetch", "1.assert", "2.yield")


class Inexpressible(Exception):
    """Why a node cannot be written."""


# Attributes. A plain int is 32 bits wide, and so is a plain float.


def _tagged(tag: str, data: Any) -> Json:
    if isinstance(data, float) and math.isinf(data):
        return {"#": tag, "VD": "INF" if data > 0 else "-INF"}
    return {"#": tag, "D": data}


def _attribute(value: Any) -> Json:
    if isinstance(value, dict):
        return value
    if isinstance(value, (list, tuple)):
        return _tagged("0.a_array", [_attribute(item) for item in value])
    kind = {bool: "bool", int: "i32", float: "f32", str: "str"}[type(value)]
    return _tagged(f"0.a_{kind}", value)


def longs(values: Sequence[int]) -> Json:
    return _attribute([long(value) for value in values])


def long(value: int) -> Json:
    return _tagged("0.a_i64", value)


def double(value: float) -> Json:
    return _tagged("0.a_f64", float(value))


def data_type(dtype: str) -> Json:
    return _tagged("1.a_dtype", dtype)


def int_array(shape: Shape) -> Json:
    return _tagged("1.a_intarray", _known(shape))


ANYWHERE, HOST = (_tagged("1.a_place", [kind, 0, ""]) for kind in (0, 1))


def _known(shape: Shape) -> list[int]:
    return [size if isinstance(size, int) else -1 for size in shape]


class Source(NamedTuple):
    """The node of our program that a value stands for."""

    op: str
    operands: Sequence[Any]
    attributes: dict[str, Any]


@dataclass(eq=False)
class Value:
    graph: Graph
    dtype: str
    shape: list[Size]
    # If it is a 0-D constant.
    number: Any = None
    # If it is a list of tensors.
    items: Sequence[Value] | None = None
    source: Source | None = None
    # The value that this one is, if it only describes it with another region's symbols.
    original: Value | None = None

    @property
    def rank(self) -> int:
        return len(self.shape)

    def seen_as(self, shape: Shape) -> Value:
        return Value(self.graph, self.dtype, list(shape), self.number, original=_itself(self))

    def made_by(self, op: str) -> Sequence[Any]:
        """The operands of its source, if that is `op`."""
        return self.source.operands if self.source and self.source.op == op else ()

    def op(self, name: str, /, *others: Value | None, **attributes: Any) -> Value:
        """An operator whose result is like this value."""
        return self.graph.op(name, [self, *others], self.dtype, self.shape, **attributes)

    def to(self, shape: Shape, name: str, /, *others: Value | None, **attributes: Any) -> Value:
        """An operator whose result has this dtype and another shape."""
        return self.graph.op(name, [self, *others], self.dtype, shape, **attributes)

    def binary(self, name: str, other: Any, dtype: str | None = None, **attributes: Any) -> Value:
        if not isinstance(other, Value):
            other = self.graph.number(other, self.dtype)
        shape = broadcast_shape([self, other])
        return self.graph.op(name, [self, other], dtype or self.dtype, shape, **attributes)

    def __add__(self, other: Any) -> Value:
        return self.binary("add", other)

    def __sub__(self, other: Any) -> Value:
        return self.binary("subtract", other)

    def __mul__(self, other: Any) -> Value:
        return self.binary("multiply", other)

    def __gt__(self, other: Any) -> Value:
        return self.binary("greater_than", other, "bool")

    def cast(self, dtype: str) -> Value:
        if dtype == self.dtype:
            return self
        if self.number is not None and dtype in ("float32", "float64"):
            with np.errstate(over="ignore"):
                return self.graph.number(np.array(self.number).astype(dtype).item(), dtype)
        return self.graph.op("cast", [self], dtype, self.shape, dtype=data_type(dtype))

    def transpose(self, order: Sequence[int]) -> Value:
        if list(order) == list(range(self.rank)):
            return self
        return self.to([self.shape[axis] for axis in order], "transpose", perm=list(order))

    def unsqueeze(self, axis: int) -> Value:
        shape = [*self.shape[:axis], 1, *self.shape[axis:]]
        return self.to(shape, "unsqueeze", self.graph.ints([axis]))

    def squeeze(self, axis: int) -> Value:
        shape = [*self.shape[:axis], *self.shape[axis + 1 :]]
        return self.to(shape, "squeeze", self.graph.ints([axis]))


def _itself(value: Value | None) -> Value | None:
    return value and (value.original or value)


@dataclass
class Operator:
    name: str
    inputs: Sequence[Value | None]
    outputs: Sequence[Value]
    attributes: dict[str, Any]
    blocks: Sequence[Block] = ()


@dataclass
class Block:
    arguments: Sequence[Value] = ()
    operators: list[Operator] = field(default_factory=list)

    def walk(self) -> Iterator[Operator]:
        for operator in self.operators:
            yield operator
            for block in operator.blocks:
                yield from block.walk()

    def prune(self, needed: set[Value | None]) -> None:
        """Drops what no output and no check depends on."""
        kept = []
        for operator in reversed(self.operators):
            has_checks = any(o.name == "1.assert" for b in operator.blocks for o in b.walk())
            if has_checks or operator.name in _ALWAYS_KEPT or needed.intersection(operator.outputs):
                kept.append(operator)
                needed.update(operator.inputs)
                for block in operator.blocks:
                    block.prune(needed)
        self.operators = kept[::-1]


class Graph:
    """Rules add operators freely, as `finish` drops those that nothing reads."""

    def __init__(self, taken_names: Sequence[str]) -> None:
        self._main = self._block = Block()
        self._parameters: list[Operator] = []
        taken = set(taken_names)
        names = (f"constant_{i}" for i in itertools.count())
        self._free_names = (name for name in names if name not in taken)

    def value(self, dtype: str, shape: Shape) -> Value:
        return Value(self, dtype, list(shape))

    def add(
        self,
        name: str,
        inputs: Sequence[Value | None],
        outputs: Sequence[Value],
        blocks: Sequence[Block] = (),
        /,
        **attributes: Any,
    ) -> Sequence[Value]:
        name = name if "." in name or name == _MISSING else f"1.{name}"
        operator = Operator(name, [_itself(x) for x in inputs], outputs, attributes, blocks)
        self._block.operators.append(operator)
        return outputs

    def op(
        self, name: str, inputs: Sequence[Any], dtype: str, shape: Shape, /, **attributes: Any
    ) -> Value:
        return self.add(name, inputs, [self.value(dtype, shape)], **attributes)[0]

    @contextlib.contextmanager
    def block(self, arguments: Sequence[Value] = ()) -> Iterator[Block]:
        outer, self._block = self._block, Block(arguments)
        try:
            yield self._block
        finally:
            self._block = outer

    def missing(self, obstacle: str, dtype: str, shape: Shape, operands: Sequence[Any]) -> Value:
        """A value that cannot be written, which matters only if something reads it."""
        return self.op(_MISSING, operands, dtype, shape, obstacle=obstacle)

    def parameter(self, weight: Weight, tensor: Tensor, dtype: str) -> Value:
        value = self.value(dtype, tensor.shape)
        contents = {"weight": weight, "tensor": tensor}
        self._parameters.append(Operator(_PARAMETER, [], [value], contents))
        return value

    def stored(self, tensor: Tensor, dtype: str) -> Value:
        """A constant, which goes into the file of weights."""
        return self.parameter(Weight(next(self._free_names), False, False), tensor, dtype)

    def number(self, number: float, dtype: str, shape: Sequence[int] = ()) -> Value:
        if float(number) != number:  # A double cannot hold it; or NaN, which the reader refuses.
            return self.stored(_C.full(shape, number, dtype, "cpu"), dtype)
        settings = {"value": double(number), "dtype": data_type(dtype), "place": ANYWHERE}
        value = self.op("full", [], dtype, shape, shape=int_array(shape), **settings)
        value.number = None if shape else number
        return value

    def ints(self, values: Sequence[int]) -> Value:
        settings = {"value": longs(values), "dtype": data_type("int64"), "place": HOST}
        return self.op("full_int_array", [], "int64", [len(values)], **settings)

    def axis(self, axis: int) -> Value:
        return self.number(axis, "int32", [1])

    def list_of(self, items: Sequence[Value]) -> Value:
        return Value(self, "list", [], items=items)

    def combine(self, items: Sequence[Value]) -> Value:
        return self.add("0.combine", items, [self.list_of(items)])[0]

    def stack(self, items: Sequence[Value]) -> Value:
        """Along a new last axis."""
        shape, axis = [*items[0].shape, len(items)], items[0].rank
        return self.op("stack", [self.combine(items)], items[0].dtype, shape, axis=axis)

    def finish(self) -> tuple[Json, dict[str, Tensor], list[str]]:
        """The program, its weights by name, and what stands in the way of writing it."""
        main = self._main
        needed: set[Value | None] = set()
        main.prune(needed)
        # PaddlePaddle's predictor refuses a model without weights.
        spare = self.stored(_C.full([1], 0, "float32", "cpu"), "float32")
        if not any(operator.outputs[0] in needed for operator in self._parameters):
            needed.add(spare)
        main.operators[:0] = [each for each in self._parameters if each.outputs[0] in needed]
        obstacles = [o.attributes["obstacle"] for o in main.walk() if o.name == _MISSING]
        stored = [o.attributes for o in main.operators if o.name == _PARAMETER]
        document = {
            "base_code": {"magic": "pir", "trainable": True, "version": PIR_VERSION},
            "program": {"regions": [_Encoder().region(main)]},
        }
        weights = {each["weight"].name: each["tensor"] for each in stored}
        return document, weights, list(dict.fromkeys(obstacles))


def _type(value: Value) -> Json:
    if value.items is not None:
        return _tagged("0.t_vec", [_type(item) for item in value.items])
    return _tagged(PIR_TENSOR, [{"#": PIR_TYPES[value.dtype]}, _known(value.shape), "NCHW", [], 0])


def _named(attributes: dict[str, Any]) -> list[Json]:
    return [{"AT": _attribute(value), "N": name} for name, value in attributes.items()]


class _Encoder:
    """Results count up from 1 through the file, and the arguments of blocks down from -1."""

    def __init__(self) -> None:
        self._ids: dict[Value | None, int] = {None: 0}
        self._results, self._arguments = itertools.count(1), itertools.count(-1, -1)
        self._regions = itertools.count()

    def region(self, block: Block) -> Json:
        number = next(self._regions)
        self._ids |= {value: next(self._arguments) for value in block.arguments}
        contents = {
            "#": f"block_{number}",
            "args": [{"#": self._ids[value], "TT": _type(value)} for value in block.arguments],
            "ops": [self._operator(operator) for operator in block.operators],
        }
        return {"#": f"region_{number}", "blocks": [contents]}

    def _operator(self, operator: Operator) -> Json:
        self._ids |= {value: next(self._results) for value in operator.outputs}
        results = [{"%": self._ids[value], "TT": _type(value)} for value in operator.outputs]
        if operator.name == _PARAMETER:
            weight = operator.attributes["weight"]
            flags = [1, int(not weight.trainable), int(weight.trainable)]
            described = {"A": [0, 1, 1, weight.name], "DA": [], "O": results[0], "OA": flags}
            return {"#": _PARAMETER, **described, "QA": []}
        is_frozen = operator.name in ("1.full", "1.full_int_array")
        of_results = {"persistable": [True]} if operator.name == "1.fetch" else {}
        if results:
            of_results["stop_gradient"] = [
                is_frozen or (value.items or [value])[0].dtype not in FLOATS
                for value in operator.outputs
            ]
        regions = [self.region(block) for block in operator.blocks]
        return {
            "#": operator.name,
            "A": _named(operator.attributes),
            "I": [{"%": self._ids[value]} for value in operator.inputs],
            "O": results,
            "OA": _named(of_results),
            **({"regions": regions} if regions else {}),
        }


class Sizes:
    """The symbols of one program or region. In the graph, a size is a 0-D int64 tensor."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._values: dict[str, Value] = {}

    def bind(self, symbol: Size, value: Value) -> None:
        self._values.setdefault(symbol.formula(), value)

    def read_from(self, x: Value, shape: Shape) -> None:
        """Binds the new symbols that stand alone in the shape of `x`."""
        graph = self.graph
        for axis, size in enumerate(shape):
            is_symbol = not isinstance(size, int) and size.expression()[0] == "symbol"
            if is_symbol and size.formula() not in self._values:
                sizes = graph.op("shape64", [x], "int64", [x.rank])
                bounds = graph.ints([axis]), graph.ints([axis + 1])
                axes = {"axes": longs([0]), "infer_flags": longs([1]), "decrease_axis": longs([0])}
                self.bind(size, sizes.to([], "slice", *bounds, **axes))

    def scalar(self, size: Size) -> Value:
        if isinstance(size, int):
            return self.graph.number(size, "int64")
        if size.formula() not in self._values:
            kind, *operands = size.expression()
            if kind == "symbol":
                raise Inexpressible("no input gives one of its sizes")
            name = {"add": "add", "mul": "multiply", "min": "minimum"}.get(kind, "floor_divide")
            self.bind(size, self.scalar(operands[0]).binary(name, self.scalar(operands[1])))
        return self._values[size.formula()]

    def vector(self, sizes: Shape) -> Value:
        if is_static(sizes):
            return self.graph.ints(sizes)
        return self.graph.stack([self.scalar(size) for size in sizes])

    def expand(self, x: Value, shape: Shape) -> Value:
        return x if same_shape(x.shape, shape) else x.to(shape, "expand", self.vector(shape))

    def full(self, shape: Shape, number: float, dtype: str) -> Value:
        if is_static(shape):
            return self.graph.number(number, dtype, shape)
        return self.expand(self.graph.number(number, dtype), shape)

    def reshape(self, x: Value, shape: Shape) -> Value:
        """In a form that needs no size at run time, where there is one."""
        if same_shape(x.shape, shape):
            return x
        if axes := unit_axes(shape, x.shape):
            return x.to(shape, "unsqueeze", self.graph.ints(axes))
        if axes := unit_axes(x.shape, shape):
            return x.to(shape, "squeeze", self.graph.ints(axes))
        has_one_unknown = sum(not isinstance(size, int) for size in shape) == 1
        return x.to(shape, "reshape", self.vector(_known(shape) if has_one_unknown else shape))


@dataclass(frozen=True)
class Call:
    """A node, apart from its operands. `call["axis"]` is an attribute."""

    sizes: Sizes
    attributes: dict[str, Any]
    results: Sequence[tuple[str, list[Size]]]  # the dtype and shape of each
    label: str  # its name, and the user's line if that is known

    def __getitem__(self, name: str) -> Any:
        return self.attributes[name]

    @property
    def graph(self) -> Graph:
        return self.sizes.graph

    @property
    def dtype(self) -> str:
        return self.results[0][0]

    @property
    def shape(self) -> list[Size]:
        return self.results[0][1]

    def op(self, name: str, /, *inputs: Value | None, **attributes: Any) -> Value:
        """An operator that gives the node's first result."""
        return self.graph.op(name, inputs, self.dtype, self.shape, **attributes)

    def missing(self, position: int, reason: str, operands: Sequence[Any] = ()) -> Value:
        return self.graph.missing(f"{self.label}: {reason}", *self.results[position], operands)
