"""What both readers produce: operators, by their names in Paddle 3, on variables.

A variable may be assigned again, also from within a branch or a loop. `prune` turns such writes
into results of the `if` or `while`, so that no block changes the variables around it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from paddle.framework.io_unpickle import CheckpointError

Variable: TypeAlias = int | str
Slot: TypeAlias = Variable | list[Variable] | None

MAX_NESTING = 100
_EFFECTS = ("assert",)


@dataclass(eq=False, repr=False)
class Operator:
    """`if` takes a condition and has two blocks. `while` takes a condition and the first values,
    and its block gives the next of each."""

    name: str
    # What the file calls it.
    spelling: str
    # By position, or by the name of the attribute that they stand for.
    inputs: dict[int | str, Slot]
    outputs: list[Slot]
    attributes: dict[str, Any]
    blocks: Sequence[Block] = ()
    # The name of the operator that reads its results, if `prune` finds that there is just one.
    only_reader: str | None = None


@dataclass(eq=False, repr=False)
class Block:
    """Operators in order, with the variables that it gives and takes."""

    operators: list[Operator] = field(default_factory=list)
    results: list[Variable] = field(default_factory=list)
    # None for one that it does not read.
    arguments: list[Variable | None] = field(default_factory=list)


@dataclass(eq=False, repr=False)
class Declared:
    """An input or a stored tensor. An unknown size is negative."""

    variable: Variable
    name: str
    shape: list[int]
    dtype: str
    is_parameter: bool = True
    trainable: bool = True


@dataclass(eq=False, repr=False)
class Graph:
    """A whole program. The results of `body` are its outputs."""

    body: Block
    inputs: list[Declared]
    weights: list[Declared]
    output_names: list[str]


def check(holds: object, fault: str) -> None:
    if not holds:
        raise CheckpointError(f"it is damaged: {fault}")


def check_depth(depth: int) -> None:
    if depth > MAX_NESTING:
        raise CheckpointError(f"its branches and loops nest more than {MAX_NESTING} deep")


def variables(slots: Iterable[Slot]) -> list[Variable]:
    found: list[Variable] = []
    for slot in slots:
        if isinstance(slot, list):
            found += slot
        elif slot is not None:
            found.append(slot)
    return found


def walk(block: Block) -> Iterator[Operator]:
    """Its operators and those of the blocks within it."""
    blocks = [block]
    while blocks:
        for operator in blocks.pop().operators:
            blocks += operator.blocks
            yield operator


def written_by(blocks: Iterable[Block]) -> dict[Variable, None]:
    """In a fixed order, so that a file always gives the same program."""
    return dict.fromkeys(v for block in blocks for op in walk(block) for v in variables(op.outputs))


def _read_first(block: Block) -> set[Variable]:
    """The variables whose values from before the block it may read."""
    live = set(block.results)
    for operator in reversed(block.operators):
        live.difference_update(variables(operator.outputs))
        live.update(variables(operator.inputs.values()))
        for inner in operator.blocks:
            live |= _read_first(inner).difference(inner.arguments)
    return live


def _close_branches(operator: Operator, live: Collection[Variable]) -> None:
    kept = [i for i, output in enumerate(operator.outputs) if output in live]
    written = [v for v in written_by(operator.blocks) if v in live]
    operator.outputs = [*written, *(operator.outputs[i] for i in kept)]
    for block in operator.blocks:
        block.results = [*written, *(block.results[i] for i in kept)]


def _close_loop(operator: Operator, live: Collection[Variable]) -> None:
    (body,) = operator.blocks
    condition, *initial = operator.inputs.values()
    rows: list[Any] = [
        *zip(initial, body.arguments, body.results[1:], operator.outputs, strict=True)
    ]
    read = _read_first(body)
    outer = read.difference(body.arguments)
    rows += [(v, v, v, v) for v in written_by([body]) if v in live or v in outer]
    rows = [row for row in rows if row[1] in read or row[3] in live]
    operator.inputs = dict(enumerate([condition, *(row[0] for row in rows)]))
    body.arguments = [row[1] for row in rows]
    body.results[1:] = [row[2] for row in rows]
    operator.outputs = [row[3] for row in rows]


def prune(block: Block) -> dict[Variable, str | None]:
    """Drops the operators that nothing needs. Returns the outer variables that it reads, each with
    the name of its only reader if it has just one."""
    reads: dict[Variable, str | None] = dict.fromkeys(block.results)
    kept = []
    for operator in reversed(block.operators):
        inner_reads: list[Variable] = []
        if operator.blocks:
            (_close_branches if operator.name == "if" else _close_loop)(operator, reads)
            inner_reads = [v for inner in operator.blocks for v in prune(inner)]
        readers = [reads.pop(v) for v in variables(operator.outputs) if v in reads]
        if readers or operator.name in _EFFECTS or any(b.operators for b in operator.blocks):
            operator.only_reader = readers[0] if len(readers) == 1 else None
            kept.append(operator)
            for variable in variables(operator.inputs.values()):
                reads[variable] = None if variable in reads else operator.name
            for variable in inner_reads:
                reads[variable] = None
    block.operators = kept[::-1]
    block.arguments = [v if v in reads else None for v in block.arguments]
    return {v: reader for v, reader in reads.items() if v not in block.arguments}
