"""Removes inputs from a program."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from paddle import _C
from paddle._C import Dim


def _symbols(sizes: Iterable[Any]) -> Iterator[int]:
    for size in sizes:
        if isinstance(size, list):
            yield from _symbols(size)
        elif isinstance(size, Dim):
            kind, *operands = size.expression()
            yield from operands if kind == "symbol" else _symbols(operands)


def without_inputs(
    function: _C.Function, kept: Sequence[int], names: Sequence[str]
) -> tuple[_C.Program, list[int]]:
    """Its program with only the inputs at the positions `kept`, and which of those it writes.

    Whatever depends on the others goes too, checks included. `names` names the leading inputs.
    """
    program = function.program
    old_inputs, types, outputs = program.inputs, program.types, program.outputs
    if list(kept) == list(range(len(old_inputs))):
        return program, function.written
    inputs = [old_inputs[position] for position in kept]
    known = {symbol for value in inputs for symbol in _symbols(types[value][0])}
    # For each value and symbol that is lost, the position of an input that it comes from.
    lost = {value: i for i, value in enumerate(old_inputs) if i not in set(kept)}
    lost_symbols = {s: i for v, i in lost.items() for s in _symbols(types[v][0]) if s not in known}

    nodes = []
    for node in program.nodes:
        shapes = [types[value][0] for value in node.outputs]
        symbols = set(_symbols([*node.attributes.values(), *shapes]))
        causes = [lost[value] for value in node.inputs if value in lost]
        causes += [lost_symbols[symbol] for symbol in symbols & lost_symbols.keys()]
        if causes:
            lost |= dict.fromkeys(node.outputs, causes[0])
            lost_symbols |= dict.fromkeys(symbols - known, causes[0])
        else:
            known |= symbols
            nodes.append(node)

    results = outputs[: function.results]
    for value in results:
        if value in lost:
            raise ValueError(f"export: the outputs need the input {names[lost[value]]!r}")
    updates = zip(function.written, outputs[function.results :], strict=True)
    written = {kept.index(at): value for at, value in updates if at in kept and value not in lost}
    outputs = [*results, *written.values()]
    return _C.Program(types, [], inputs, program.constants, nodes, outputs), list(written)
