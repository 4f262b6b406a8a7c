"""An ONNX graph under construction.

It hides how opsets differ, widens the dtypes that runtimes cannot compute in, and adds no operator
twice. Operators that nothing needs are dropped when the graph is written, so adding one is free.
"""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from paddle import Tensor
from paddle.framework.dtype import dtype_name

Shape = Sequence[Any]  # of ints and Dims

HALVES = ("float16", "bfloat16")
FLOATS = (*HALVES, "float32", "float64")

# For arithmetic on the dtypes that ONNX or onnxruntime lacks it for. Each holds all their values.
WIDER = {"bfloat16": "float32", **dict.fromkeys(("bool", "int8", "uint8", "int16"), "int32")}
_TAKES_ANY_DTYPE = frozenset({
    "And", "Cast", "Compress", "Concat", "Expand", "Flatten", "Gather", "GatherElements",
    "GatherND", "Identity", "NonZero", "Not", "Or", "Reshape", "ScatterElements", "Shape", "Slice",
    "Split", "Squeeze", "Transpose", "Unsqueeze", "Xor",
})  # fmt: skip

# The opset from which an operator takes its axes as an input, and not as an attribute.
_AXES_INPUT_SINCE = {
    **dict.fromkeys(("Squeeze", "Unsqueeze", "ReduceSum"), 13),
    **dict.fromkeys(("ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd"), 18),
}

# Constants up to this many elements are read here, and sit in the subgraph that needs them.
_SMALL = 1024


class Inexpressible(Exception):
    """Says why ONNX has no form for an op."""


class Source(NamedTuple):
    """The node of a program that gave a value. An elementwise op goes by its own name."""

    op: str
    inputs: Sequence[Any]
    attributes: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in the graph. Python's operators add ONNX's, and take numbers too."""

    graph: Graph
    name: str
    dtype: str
    array: np.ndarray | None = None  # of a small constant
    # The values of a program have these too. Those in between do not.
    known_shape: Shape | None = None
    source: Source | None = None

    @property
    def shape(self) -> Shape:
        assert self.known_shape is not None
        return self.known_shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def number(self) -> Any:
        """The value of a 0-D constant, and otherwise None."""
        return self.array.item() if self.array is not None and self.array.ndim == 0 else None

    def shaped(self, shape: Shape) -> Value:
        return replace(self, known_shape=shape)

    def described(self, source: Source) -> Value:
        return replace(self, source=source)

    def made_by(self, op: str) -> Sequence[Any]:
        """The operands of the `op` that gave this value, or nothing if another did."""
        return self.source.inputs if self.source and self.source.op == op else ()

    @property
    def attributes(self) -> dict[str, Any]:
        """Those of the op that gave this value."""
        assert self.source
        return self.source.attributes

    def before(self, op: str) -> Value:
        """The operand of the `op` that gave this value, or the value itself if another did."""
        return (self.made_by(op) or [self])[0]

    def origin(self) -> Value:
        """The earliest value that this one only rearranges, or takes a part of."""
        is_view = self.source and self.source.op in ("reshape", "broadcast", "transpose", "slice")
        return self.source.inputs[0].origin() if self.source and is_view else self

    def op(self, kind: str, *others: Any, **attributes: Any) -> Value:
        return self.graph.op(kind, self, *others, **attributes)

    def cast(self, dtype: str) -> Value:
        if dtype == self.dtype:
            return self
        if self.array is not None:
            result = self.graph.constant(self.array, dtype)
        elif dtype == "bool" and self.dtype in HALVES:
            result = self.cast("float32").cast(dtype)
        else:
            result = self.op("Cast", dtype=dtype, to=DType(dtype))
        return replace(result, known_shape=self.known_shape)

    def widened(self) -> Value:
        """With half types as float32."""
        return self.cast("float32") if self.dtype in HALVES else self

    def along(self, kind: str, axes: Iterable[int], **attributes: Any) -> Value:
        """Applies an operator that takes axes. With none, it does nothing."""
        axes = list(axes)
        if not axes:
            return self
        if self.graph.opset >= _AXES_INPUT_SINCE[kind]:
            return self.op(kind, axes, **attributes)
        return self.op(kind, axes=axes, **attributes)

    def unsqueeze(self, *axes: int) -> Value:
        return self.along("Unsqueeze", axes)

    def squeeze(self, *axes: int) -> Value:
        return self.along("Squeeze", axes)

    def transpose(self, *order: int) -> Value:
        return self.op("Transpose", perm=list(order))

    def split(self, sizes: Sequence[int], axis: int) -> list[Value]:
        dtypes = [self.dtype] * len(sizes)
        if self.graph.opset >= 13:
            return self.graph.add("Split", [self, self.graph.constant(sizes)], dtypes, axis=axis)
        return self.graph.add("Split", [self], dtypes, axis=axis, split=list(sizes))

    def where(self, chosen: Any, other: Any) -> Value:
        """`chosen` where this is true. One of the two may be a number."""
        dtype = (chosen if isinstance(chosen, Value) else other).dtype
        pair = [self.graph.operand(x, dtype).cast(WIDER.get(dtype, dtype)) for x in (chosen, other)]
        return self.graph.add("Where", [self, *pair], [pair[0].dtype])[0].cast(dtype)

    def equals(self, other: Any) -> Value:
        return self.op("Equal", other, dtype="bool")

    def is_nan(self) -> Value:
        return self.op("IsNaN", dtype="bool")

    def __lt__(self, other: Any) -> Value:
        return self.op("Less", other, dtype="bool")

    def __gt__(self, other: Any) -> Value:
        return self.op("Greater", other, dtype="bool")

    def __le__(self, other: Any) -> Value:
        if self.graph.opset >= 12:
            return self.op("LessOrEqual", other, dtype="bool")
        return (self < other) | self.equals(other)

    def __add__(self, other: Any) -> Value:
        return self.op("Add", other)

    def __sub__(self, other: Any) -> Value:
        return self.op("Sub", other)

    def __rsub__(self, other: Any) -> Value:
        return self.graph.constant(other, self.dtype) - self

    def __mul__(self, other: Any) -> Value:
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> Value:
        """Integers round towards zero."""
        return self.op("Div", other)

    def __rtruediv__(self, other: Any) -> Value:
        return self.graph.constant(other, self.dtype) / self

    def __mod__(self, other: Any) -> Value:
        """For integers. The result has the sign of the divisor."""
        return self.op("Mod", other)

    def __matmul__(self, other: Value) -> Value:
        return self.op("MatMul", other)

    def __neg__(self) -> Value:
        return self.op("Neg")

    def __abs__(self) -> Value:
        return self.op("Abs")

    def __and__(self, other: Value) -> Value:
        return self.op("And", other)

    def __or__(self, other: Value) -> Value:
        return self.op("Or", other)

    def __xor__(self, other: Value) -> Value:
        return self.op("Xor", other)

    def __invert__(self) -> Value:
        return self.op("Not")

    def maximum(self, other: Any) -> Value:
        if self.dtype in FLOATS or self.graph.opset >= 12:
            return self.op("Max", other)
        return (self < other).where(other, self)

    def minimum(self, other: Any) -> Value:
        if self.dtype in FLOATS or self.graph.opset >= 12:
            return self.op("Min", other)
        return (self > other).where(other, self)


class DType(str):
    """An attribute that names a dtype."""


class Operator(NamedTuple):
    kind: str
    inputs: list[str]  # "" is an absent one
    outputs: list[str]
    attributes: dict[str, Any]
    label: str = ""


def _names(inputs: Sequence[Value | None]) -> list[str]:
    names = [x.name if x else "" for x in inputs]
    while names and not names[-1]:
        names.pop()
    return names


@dataclass(eq=False)
class Scope:
    """The main graph or a subgraph, which sees the values of those around it."""

    inputs: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    operators: list[Operator] = field(default_factory=list)
    initializers: dict[str, Tensor | np.ndarray] = field(default_factory=dict)
    # Values whose shapes ONNX's inference would not find.
    declared: list[Value] = field(default_factory=list)
    computed: dict[Hashable, Any] = field(default_factory=dict)


class Graph:
    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.main = Scope()
        self._open = [self.main]
        self._taken: set[str] = set()
        self._counters: dict[str, itertools.count[int]] = {}

    @property
    def scope(self) -> Scope:
        return self._open[-1]

    def claim(self, name: str) -> str:
        """`name`, or if that is taken, one like it."""
        if not name or name in self._taken:
            return self._numbered(name)
        self._taken.add(name)
        return name

    def _numbered(self, stem: str) -> str:
        numbers = self._counters.setdefault(stem, itertools.count())
        return self.claim(next(n for i in numbers if (n := f"{stem}_{i}") not in self._taken))

    def once(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """What `make` gave for this key, here or in an enclosing scope."""
        for scope in self._open:
            if key in scope.computed:
                return scope.computed[key]
        result = self.scope.computed[key] = make()
        return result

    def value(self, name: str, dtype: str, shape: Shape | None = None) -> Value:
        return Value(self, self.claim(name), dtype, known_shape=shape)

    def weight(self, name: str, tensor: Tensor) -> Value:
        value = self.value(name, dtype_name(tensor.dtype), tensor.shape)
        self.main.initializers[value.name] = tensor
        return value

    def tensor(self, tensor: Tensor) -> Value:
        """A constant of a program."""
        array, dtype = tensor.numpy(), dtype_name(tensor.dtype)
        if tensor.size <= _SMALL and dtype != "bfloat16":
            return self.constant(array, dtype)
        key = dtype, array.shape, hashlib.blake2b(array.tobytes()).hexdigest()
        return self.once(key, lambda: self.weight("constant", tensor))

    def constant(self, values: Any, dtype: str = "int64") -> Value:
        if dtype == "bfloat16":  # NumPy lacks it.
            return self.constant(values, "float32").op("Cast", dtype=dtype, to=DType(dtype))
        with np.errstate(all="ignore"):
            array = np.asarray(values).astype(dtype)

        def make() -> Value:
            name = self._numbered("constant")
            self.scope.initializers[name] = array
            return Value(self, name, dtype, array, array.shape)

        return self.once((dtype, array.shape, array.tobytes()), make)

    def operand(self, x: Any, dtype: str) -> Any:
        """A number becomes a constant of `dtype`, and a list one of int64."""
        if x is None or isinstance(x, Value):
            return x
        return self.constant(x, "int64" if isinstance(x, list) else dtype)

    def op(self, kind: str, x: Value, *others: Any, dtype: str = "", **attributes: Any) -> Value:
        """An operator with one result, which has the dtype of `x` unless `dtype` is given."""
        lacks = kind not in _TAKES_ANY_DTYPE or (kind, x.dtype) == ("Expand", "bfloat16")
        wide = WIDER.get(x.dtype, x.dtype) if lacks else x.dtype
        inputs = [self.operand(each, wide) for each in (x, *others)]
        inputs = [each.cast(wide) if each and each.dtype == x.dtype else each for each in inputs]
        (result,) = self.add(kind, inputs, [dtype or wide], **attributes)
        return result.cast(dtype or x.dtype)

    def add(
        self,
        kind: str,
        inputs: Sequence[Value | None],
        dtypes: Sequence[str],
        label: str = "",
        **attributes: Any,
    ) -> list[Value]:
        """An operator exactly as given. Runtimes quote its `label` when it fails, and operators
        with different labels are never merged."""
        names = _names(inputs)

        def make() -> list[Value]:
            results = [Value(self, self._numbered(kind), dtype) for dtype in dtypes]
            outputs = [result.name for result in results]
            self.scope.operators.append(Operator(kind, names, outputs, attributes, label))
            return results

        settings = [(k, tuple(v) if isinstance(v, list) else v) for k, v in attributes.items()]
        return self.once((kind, label, tuple(names), tuple(dtypes), *settings), make)

    def substitute(
        self, x: Value, kind: str, inputs: Sequence[Value | None], attributes: dict[str, Any]
    ) -> None:
        """Has another operator give `x`, if an operator of this scope gives it now."""
        operators = self.scope.operators
        places = (i for i in reversed(range(len(operators))) if operators[i].outputs == [x.name])
        if (place := next(places, None)) is None:
            return
        # Its inputs may have been added after the old one, and so may readers of `x`.
        earlier: list[Operator] = []
        later, waiting = [Operator(kind, _names(inputs), [x.name], attributes)], {x.name}
        for operator in operators[place + 1 :]:
            if waiting.isdisjoint(operator.inputs) and operator.kind not in ("If", "Loop", "Scan"):
                earlier.append(operator)
            else:
                later.append(operator)
                waiting.update(operator.outputs)
        operators[place:] = earlier + later

    def concat(self, pieces: Sequence[Value], axis: int) -> Value:
        return pieces[0].op("Concat", *pieces[1:], axis=axis) if len(pieces) > 1 else pieces[0]

    def subgraph(
        self, parameters: Sequence[tuple[str, Shape | None]], body: Callable[..., Sequence[Value]]
    ) -> Scope:
        """Calls `body` with a value for each dtype and shape, and collects what it adds."""
        scope = Scope([self.value("parameter", *parameter) for parameter in parameters])
        self._open.append(scope)
        try:
            scope.outputs = [self.output(x, "result") for x in body(*scope.inputs)]
        finally:
            self._open.pop()
        return scope

    def output(self, x: Value, name: str) -> Value:
        """`x` under a name of its own, as each output of a graph needs."""
        result = self.value(name, x.dtype, x.known_shape)
        self.scope.operators.append(Operator("Identity", [x.name], [result.name], {}))
        return result

    def loop(
        self, condition: Value, initial: Sequence[Value], body: Callable[..., Sequence[Value]]
    ) -> list[Value]:
        """While the 0-D condition holds, `condition, *values = body(*values)`."""
        parameters = [("int64", ()), ("bool", ()), *((x.dtype, x.known_shape) for x in initial)]
        scope = self.subgraph(parameters, lambda _turn, _condition, *values: body(*values))
        return self.add("Loop", [None, condition, *initial], [x.dtype for x in initial], body=scope)
