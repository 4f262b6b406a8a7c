"""Reads a `ProgramDesc`, the Protobuf message that Paddle 1 and 2 save."""

from __future__ import annotations

import functools
from typing import Any

from paddle._protobuf import messages
from paddle.framework.io_unpickle import CheckpointError
from paddle.jit.upstream.formats import DESC_TYPES
from paddle.jit.upstream.graph import (
    Block,
    Declared,
    Graph,
    Operator,
    Variable,
    check,
    check_depth,
    variables,
    written_by,
)
from paddle.jit.upstream.old_names import modernized

# By `AttrType`: the field that holds the value.
_ATTRIBUTE_FIELDS: list[Any] = [
    ("optional", "int32", "i", 3),
    ("optional", "float", "f", 4),
    ("optional", "string", "s", 5),
    ("repeated", "int32", "ints", 6),
    ("repeated", "float", "floats", 7),
    ("repeated", "string", "strings", 8),
    ("optional", "bool", "b", 10),
    ("repeated", "bool", "bools", 11),
    ("optional", "int32", "block", 12),
    ("optional", "int64", "l", 13),
    ("repeated", "int32", "blocks", 14),
    ("repeated", "int64", "longs", 15),
    ("repeated", "double", "doubles", 16),
    ("optional", "string", "variable", 17),
    ("repeated", "string", "variables", 18),
    ("optional", "double", "double", 19),
    ("optional", "Scalar", "scalar", 20),
    ("repeated", "Scalar", "scalars", 21),
]
_BOOKKEEPING = frozenset(("op_callstack", "op_device", "op_namescope", "op_role", "op_role_var"))
_DENSE_TENSOR, _TENSOR_ARRAY = 7, 13
# Feed and fetch lists, readers and raw variables are persistable, and yet not stored.
_NOT_STORED = (9, 10, 15, 17)
# Before Paddle 2.5 these gave one element where they now give a 0-D tensor.
_MAY_DROP_ALL_AXES = {"slice", "strided_slice", "squeeze", "argmax", "argmin", "numel", "p_norm"}
_MAY_DROP_ALL_AXES |= {"sum", "mean", "max", "min", "prod", "all", "any", "logsumexp", "dot"}
_MAY_DROP_ALL_AXES |= {"frobenius_norm", "trace", "equal_all", "is_empty", "matmul", "dist"}
_MAY_DROP_ALL_AXES |= {"allclose"}


@functools.cache
def _schema() -> Any:
    """Only the fields that are read."""
    return messages(
        "paddlewheel.upstream",
        {
            "Scalar": [
                ("optional", "int32", "type", 1),
                ("optional", "bool", "b", 2),
                ("optional", "int64", "i", 3),
                ("optional", "double", "r", 4),
            ],
            "Attribute": [
                ("optional", "string", "name", 1),
                ("optional", "int32", "type", 2),
                *_ATTRIBUTE_FIELDS,
            ],
            "Slot": [("optional", "string", "name", 1), ("repeated", "string", "variables", 2)],
            "Op": [
                ("repeated", "Slot", "inputs", 1),
                ("repeated", "Slot", "outputs", 2),
                ("optional", "string", "type", 3),
                ("repeated", "Attribute", "attributes", 4),
            ],
            "Tensor": [("optional", "int32", "dtype", 1), ("repeated", "int64", "shape", 2)],
            "Dense": [("optional", "Tensor", "tensor", 1), ("optional", "int32", "lod_level", 2)],
            "Type": [("optional", "int32", "kind", 1), ("optional", "Dense", "dense", 3)],
            "Var": [
                ("optional", "string", "name", 1),
                ("optional", "Type", "type", 2),
                ("optional", "bool", "persistable", 3),
            ],
            "Block": [("repeated", "Var", "vars", 3), ("repeated", "Op", "ops", 4)],
            "Version": [("optional", "int64", "release", 1)],
            "Program": [("repeated", "Block", "blocks", 1), ("optional", "Version", "version", 4)],
        },
    )


def _scalar(entry: Any) -> Any:
    return getattr(entry, {1: "b", 2: "i", 3: "r"}[entry.type])


def _slots(entries: Any) -> dict[str, list[Variable]]:
    return {entry.name: names for entry in entries if (names := entry.variables[:])}


def _attributes(op: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that are constants, and those that name variables."""
    constants, references = {}, {}
    for entry in op.attributes:
        if (name := entry.name) in _BOOKKEEPING:
            continue
        label, kind, field, _ = _ATTRIBUTE_FIELDS[entry.type]
        value = getattr(entry, field)
        if kind == "Scalar":
            value = [*map(_scalar, value)] if label == "repeated" else _scalar(value)
        elif label == "repeated":
            value = value[:]
        if field in ("variable", "variables"):
            references[name] = value
        else:
            constants[name] = value
    return constants, references


def _declared(var: Any) -> Declared:
    tensor = var.type.dense.tensor
    if var.type.kind != _DENSE_TENSOR or tensor.dtype not in DESC_TYPES:
        raise CheckpointError(f"its {var.name!r} is not a dense tensor of a supported type")
    dtype = DESC_TYPES[tensor.dtype]
    # Saving erases the marks of parameters.
    return Declared(var.name, var.name, tensor.shape[:], dtype, "float" in dtype, "float" in dtype)


def _is_negation(operator: Operator, of: Any, result: Variable) -> bool:
    return (operator.name, operator.inputs.get(0), operator.outputs) == (
        "logical_not",
        of,
        [result],
    )


def _add_branch(operators: list[Operator], condition: Variable, body: Block) -> None:
    """An `else` is saved as a second `conditional_block`, under the negated condition."""
    if len(operators) >= 2 and (first := operators[-2]).name == "if":
        earlier, (if_true, if_false) = first.inputs[0], first.blocks
        if (
            not (if_false.operators or first.outputs)
            and _is_negation(operators[-1], earlier, condition)
            and earlier not in written_by([if_true])
        ):
            first.blocks = [if_true, body]
            operators[-2:] = operators[-1], first
            return
    operators.append(Operator("if", "conditional_block", {0: condition}, [], {}, [body, Block()]))


def _add_choice(operators: list[Operator], mask: Variable, pair: list[Variable], out: Any) -> None:
    """A `select_input` becomes a result of the `if` that it follows, with the cast of its mask."""
    if_false, if_true = pair
    operator = Operator("if", "select_input", {0: mask}, [], {}, [Block(), Block()])
    match operators[-2:]:
        case [Operator(name="if") as branch, Operator(name="cast") as cast] if (
            (cast.inputs[0], cast.outputs) == (branch.inputs[0], [mask])
            and mask not in (if_false, if_true, out)
            and not {if_false, if_true}.intersection(variables(branch.outputs))
        ):
            operator = branch
        case _:
            operators.append(operator)
    operator.outputs.append(out)
    operator.blocks[0].results.append(if_true)
    operator.blocks[1].results.append(if_false)


class _Reader:
    def __init__(self, program: Any) -> None:
        self._unread = dict(enumerate(program.blocks))
        self._release = program.version.release
        self.vars = {var.name: var for block in reversed(program.blocks) for var in block.vars}
        self.feeds: list[tuple[int, Any]] = []
        self.fetches: list[tuple[int, Any]] = []

    def _is_one_element(self, variable: Any) -> bool:
        var = self.vars.get(variable)
        return var is not None and var.type.dense.tensor.shape == [1]

    def block(self, index: int, depth: int) -> Block:
        check_depth(depth)
        check(index in self._unread, f"block {index} is missing, or belongs to two operators")
        block = self._unread.pop(index)
        arrays = [var.name for var in block.vars if var.type.kind == _TENSOR_ARRAY]
        operators = [Operator("create_array", "create_array", {}, [name], {}) for name in arrays]
        for op in block.ops:
            kind, inputs, outputs = op.type, _slots(op.inputs), _slots(op.outputs)
            attributes, references = _attributes(op)
            if kind == "feed":
                self.feeds.append((attributes["col"], outputs["Out"][0]))
            elif kind == "fetch":
                self.fetches.append((attributes["col"], inputs["X"][0]))
            elif kind == "while":
                body = self.block(attributes["sub_block"], depth + 1)
                body.results = inputs["Condition"][:1]
                operators.append(Operator(kind, kind, {0: body.results[0]}, [], {}, [body]))
            elif kind.startswith("conditional_block") and attributes.get("is_scalar_condition"):
                body = self.block(attributes["sub_block"], depth + 1)
                _add_branch(operators, inputs["Cond"][0], body)
            elif kind == "select_input" and len(inputs["X"]) == 2:
                _add_choice(operators, inputs["Mask"][0], inputs["X"], outputs["Out"][0])
            else:
                operator = modernized(kind, inputs, outputs, attributes, references, self._release)
                operators.append(operator)
                if operator.name in _MAY_DROP_ALL_AXES and self._is_one_element(
                    operator.outputs[0]
                ):
                    result = operator.outputs[0]
                    operators.append(Operator("at_least_1d", kind, {0: result}, [result], {}))
        return Block(operators)


def read(data: bytes) -> Graph:
    from google.protobuf.message import DecodeError

    try:
        program = _schema().Program.FromString(data)
    except DecodeError:
        raise CheckpointError("it is a truncated or damaged ProgramDesc") from None
    reader = _Reader(program)
    body = reader.block(0, 0)
    names = [name for _, name in sorted(reader.fetches)]
    body.results = list(names)
    feeds = [name for _, name in sorted(reader.feeds)]
    stored = [v for v in reader.vars.values() if v.persistable and v.type.kind not in _NOT_STORED]
    inputs = [_declared(reader.vars[name]) for name in feeds]
    return Graph(body, inputs, [_declared(var) for var in stored], names)
