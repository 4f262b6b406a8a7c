"""Reads the JSON form of a PIR program, which Paddle 3 saves."""

from __future__ import annotations

import json
from typing import Any

from paddle.framework.io_unpickle import CheckpointError
from paddle.jit.upstream.formats import PIR_TENSOR, PIR_TYPES
from paddle.jit.upstream.graph import (
    Block,
    Declared,
    Graph,
    Operator,
    Slot,
    Variable,
    check,
    check_depth,
)

_DTYPES = {tag: name for name, tag in PIR_TYPES.items()}
# A name that ends in "_" writes its first result into its first operand. These differ.
_TARGETS = {"assign_out_": 1, "array_pop": 0}
_NO_TARGET = ("batch_norm_", "sync_batch_norm_", "rnn_", "share_data_")


def _value(tagged: dict[str, Any]) -> Any:
    if "VD" in tagged:
        return float(tagged["VD"])
    kind, data = tagged["#"], tagged.get("D")
    if kind == "0.a_array":
        return [_value(item) for item in data]  # type: ignore[union-attr]
    return data[1] if kind == "1.a_scalar" else data  # type: ignore[index]


def _declared(result: dict[str, Any], name: Any, *flags: bool) -> Declared:
    check(result["TT"]["#"] == PIR_TENSOR, f"{name!r} is not a dense tensor")
    element, shape = result["TT"]["D"][:2]
    if element["#"] not in _DTYPES:
        raise CheckpointError(f"its {name!r} has the unsupported element type {element['#']!r}")
    return Declared(result["%"], name, shape, _DTYPES[element["#"]], *flags)


class _Reader:
    def __init__(self) -> None:
        self.inputs: list[Declared] = []
        self.weights: dict[str, Declared] = {}
        self.fetches: list[tuple[int, str, Any]] = []
        # The result of an in-place operator is the variable that it writes. 0 is no value.
        self._aliases: dict[Variable, Any] = {0: None}

    def _parameter(self, op: dict[str, Any]) -> None:
        _, is_parameter, _, name = op["A"]
        # A program that was not saved as trainable has no flags.
        flags = op.get("OA") or (not name.endswith("__non_persistable"), False, True)
        persistable, stop_gradient, trainable = flags
        if name in self.weights:
            self._aliases[op["O"]["%"]] = self.weights[name].variable
        elif persistable:
            trainable = is_parameter and trainable and not stop_gradient
            self.weights[name] = _declared(op["O"], name, bool(is_parameter), bool(trainable))

    def _operator(self, op: dict[str, Any], operands: list[Slot], depth: int) -> Operator:
        dialect, _, name = op["#"].partition(".")
        spelling = name if dialect in ("1", "2") else op["#"]
        outputs = [result["%"] or None for result in op["O"]]
        attributes = {item["N"]: _value(item["AT"]) for item in op.get("A", ())}
        blocks = []
        if dialect == "0":
            spelling = name = f"builtin.{name}"
            if name == "builtin.combine":
                operands = [operands]  # type: ignore[list-item]
            elif name == "builtin.split":
                outputs = [outputs]
        elif dialect != "1":
            name = op["#"]
        elif name in ("if", "while"):
            for region in op["regions"]:
                blocks += [self.block(block, depth + 1) for block in region["blocks"]]
        elif name.endswith("_") or name in _TARGETS:
            if name not in _NO_TARGET:
                self._aliases[op["O"][0]["%"]] = outputs[0] = operands[_TARGETS.get(name, 0)]
            name = name.removesuffix("_")
        if name == "if":
            blocks += [Block()] * (len(blocks) == 1)
            check(len(blocks) == 2, "an `if` lacks its two branches")
        return Operator(name, spelling, dict(enumerate(operands)), outputs, attributes, blocks)

    def block(self, entry: dict[str, Any], depth: int) -> Block:
        check_depth(depth)
        block, aliases = Block(arguments=[item["#"] for item in entry["args"]]), self._aliases
        for op in entry["ops"]:
            if op["#"] == "p":
                self._parameter(op)
                continue
            operands = [aliases.get(number := item["%"], number) for item in op["I"]]
            if op["#"] == "2.yield":
                block.results = operands
                continue
            operator = self._operator(op, operands, depth)
            if operator.name in ("data", "feed"):
                self.inputs.append(_declared(op["O"][0], operator.attributes["name"]))
            elif operator.name == "fetch":
                column, name = operator.attributes["col"], operator.attributes["name"]
                self.fetches.append((column, name, operands[0]))
            else:
                block.operators.append(operator)
        return block


def read(data: bytes) -> Graph:
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        raise CheckpointError(f"it is truncated or damaged JSON ({error})") from None
    check(document["base_code"]["magic"] == "pir", "it is not a PIR program")
    reader = _Reader()
    body = reader.block(document["program"]["regions"][0]["blocks"][0], 0)
    fetches = sorted(reader.fetches)
    body.results = [variable for _, _, variable in fetches]
    return Graph(body, reader.inputs, [*reader.weights.values()], [name for _, name, _ in fetches])
