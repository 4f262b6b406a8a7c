"""Rewrites a finished float32 program, gradients included, to compute partly in a half type."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import DataType, dtype_name, float32

# Ops whose float operands and results all have one dtype. No other op is touched.
_UNIFORM = {
    "matmul", "conv", "softmax", "cross_entropy", "max_pool", "avg_pool", "dropout", "take",
    "concat", "sum", "mean", "prod", "cumsum", "reshape", "transpose", "broadcast",
    "slice", "split",
}  # fmt: skip


def _forward_name(name: str) -> str:
    """A gradient has the precision of its op."""
    return re.sub("(_input|_weight)?(_grad)+$", "", name)


@dataclass(frozen=True)
class Precision:
    """Ops named in `low` run in `dtype`. Others but those in `high` do if their operands did."""

    dtype: DataType
    low: Sequence[str]
    high: Sequence[str]
    # Whether the weights count as having `dtype`. Their storage is float32 all the same.
    narrows_weights: bool

    def call(self, function: _C.Function, arguments: list[Tensor]) -> list[Tensor]:
        """`function(arguments)`, under a capture. Results and writes keep their dtypes."""
        program = function.program.simplified()
        weights = [
            value
            for i, (value, argument) in enumerate(zip(program.inputs, arguments, strict=True))
            if self.narrows_weights and not argument.stop_gradient and i not in function.written
        ]
        values = _C.Function(_Rewrite(self, program, weights).result())(arguments)
        for position, value in zip(function.written, values[function.results :], strict=True):
            _C.assign_(arguments[position], value)
        return values[: function.results]


class _Rewrite:
    """Each float32 value keeps its number and may gain a half twin. Unused casts die later."""

    def __init__(self, precision: Precision, program: _C.Program, weights: list[int]) -> None:
        self._precision, self._program = precision, program
        self._types = program.types
        self._nodes: list[_C.Node] = []
        self._twins: dict[int, int] = {}
        # The values that lose nothing by being read as their twins.
        self._rounded = set(weights)

    def result(self) -> _C.Program:
        old = self._program
        for node in old.nodes:
            if self._is_low(node):
                self._add_low(node)
            else:
                self._nodes.append(node)
        parts = self._types, old.sizes, old.inputs, old.constants, self._nodes, old.outputs
        return _C.Program(*parts).simplified()

    def _wide(self, values: Sequence[int | None]) -> list[int]:
        return [v for v in values if v is not None and self._types[v][1] is float32]

    def _is_low(self, node: _C.Node) -> bool:
        if node.op == "elementwise":
            attributes = node.attributes
            name = _forward_name(attributes["name"])
            is_uniform = attributes["compute"] == attributes["result"] == "float32"
        else:
            name = _forward_name(node.op)
            is_uniform = name in _UNIFORM
        # Scalars, such as the loss and its scale, cost nothing and may be too large for float16.
        operands = [value for value in self._wide(node.inputs) if self._types[value][0]]
        if not is_uniform or not operands or name in self._precision.high:
            return False
        return name in self._precision.low or self._rounded.issuperset(operands)

    def _new_twin(self, value: int) -> int:
        self._twins[value] = len(self._types)
        self._types.append((self._types[value][0], self._precision.dtype))
        return self._twins[value]

    def _cast(self, source: int, target: int) -> None:
        code = {"arity": 1, "opcodes": "input", "operands": [0, 0, 0], "constants": [0.0]}
        compute, result = (dtype_name(self._types[value][1]) for value in (source, target))
        attributes = {"name": "copy", **code, "compute": compute, "result": result}
        self._nodes.append(_C.Node("elementwise", [source], [target], attributes))

    def _add_low(self, node: _C.Node) -> None:
        operands, results = self._wide(node.inputs), self._wide(node.outputs)
        for value in operands:
            if value not in self._twins:
                self._cast(value, self._new_twin(value))
        for value in results:
            self._new_twin(value)
        attributes = node.attributes
        if node.op == "elementwise":
            attributes["compute"] = attributes["result"] = dtype_name(self._precision.dtype)
        twin: Any = self._twins.get
        inputs, outputs = ([twin(v, v) for v in values] for values in (node.inputs, node.outputs))
        self._nodes.append(_C.Node(node.op, inputs, outputs, attributes))
        for value in results:
            self._cast(self._twins[value], value)
        self._rounded.update(results)
