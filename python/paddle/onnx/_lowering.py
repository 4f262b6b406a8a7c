"""Walks a program, regions included, and builds its ONNX graph."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any

from paddle import _C, Tensor
from paddle.framework.dtype import dtype_name, float64
from paddle.onnx import _quantized
from paddle.onnx._call import Call
from paddle.onnx._composites import Guess, guesses
from paddle.onnx._graph import Graph, Inexpressible, Source, Value
from paddle.onnx._rules import RULES, primitives_to_expand
from paddle.onnx._sizes import Size, Sizes, is_empty, symbols_in

# An op's name, why it cannot be exported, and the user's line if that is known.
Obstacle = tuple[str, str, str]


def lower(
    program: _C.Program,
    input_names: Sequence[str],
    weights: Sequence[tuple[str, Tensor]],
    output_names: Sequence[str],
    opset: int,
    written: Sequence[int] = (),
) -> Graph:
    """The graph of a program that takes the named inputs and then the weights. It gives the named
    outputs, and then the new value of each input in `written`, which ONNX cannot do.

    Raises one NotImplementedError that lists all that cannot be exported.
    """
    program = program.simplified(primitives_to_expand(_ops_in_float64(program)))
    graph = Graph(opset)
    region = _Region(graph, program, obstacles=[])
    declared = zip(input_names, program.inputs, strict=False)
    graph.main.inputs = [graph.value(name, *region.type_of(value)) for name, value in declared]
    inputs = graph.main.inputs + [graph.weight(*weight) for weight in weights]
    results = region.run(inputs)

    locations = {value: node.location for node in program.nodes for value in node.outputs}
    for position, value in zip(written, program.outputs[len(output_names) :], strict=True):
        reason = f"an ONNX model cannot change {inputs[position].name!r}"
        region.obstacles.append(("an in-place write", reason, locations.get(value, "")))
    if not region.obstacles:
        for x in (*graph.main.inputs, *results):
            if why := _why_not(x.dtype, opset):
                region.obstacles.append(("an input or output", why, ""))
    if region.obstacles:
        raise NotImplementedError(_report(region.obstacles))

    if passed := region.passed():
        # The first output waits for the checks, so that no tool drops them as dead code.
        shape = results[0].op("Shape", dtype="int64") * passed
        results[0] = results[0].op("Reshape", shape).shaped(results[0].shape)
    graph.main.outputs = [graph.output(*pair) for pair in zip(results, output_names, strict=True)]
    return graph


def with_regions(program: _C.Program) -> Iterator[_C.Program]:
    yield program
    for node in program.nodes:
        if node.op in ("cond", "while", "call"):
            for attribute in node.attributes.values():
                if isinstance(attribute, _C.Program):
                    yield from with_regions(attribute)


def _ops_in_float64(program: _C.Program) -> set[str]:
    names = set()
    for each in with_regions(program):
        wide = {value for value, (_, dtype) in enumerate(each.types) if dtype is float64}
        names |= {node.op for node in each.nodes if not wide.isdisjoint(node.outputs)}
    return names


def _why_not(dtype: str, opset: int) -> str | None:
    if dtype.startswith("complex"):
        return "ONNX has no operators for complex numbers"
    return "bfloat16 needs opset 16 or later" if dtype == "bfloat16" and opset < 16 else None


def _report(obstacles: Sequence[Obstacle]) -> str:
    lines = (
        f"\n  {op}{f' at {location}' if location else ''}: {reason}"
        for op, reason, location in dict.fromkeys(obstacles)
    )
    return f"(Unimplemented) onnx.export: ONNX cannot express all of the model:{''.join(lines)}"


class _Region:
    """One program on its way into the graph's current scope."""

    def __init__(self, graph: Graph, program: _C.Program, obstacles: list[Obstacle]) -> None:
        self.graph = graph
        self.program = program
        self.obstacles = obstacles
        self.sizes = Sizes(graph)
        self._types = program.types
        self._values: dict[int, Value] = {}
        self._checks: list[Value] = []
        # Of the node that this program is a guess at, if it is one.
        self._guessed_at: str | None = None

    def type_of(self, value: int) -> tuple[str, list[Size]]:
        shape, dtype = self._types[value]
        return dtype_name(dtype), list(shape)

    def run(self, inputs: Sequence[Value]) -> list[Value]:
        nodes, outputs = self.program.nodes, self.program.outputs
        for value, x in zip(self.program.inputs, inputs, strict=True):
            self._define(value, x)
        for value, tensor in self.program.constants.items():
            self._define(value, self.graph.tensor(tensor))
        wanted = {*outputs, *(value for node in nodes for value in node.inputs)}
        needless = _quantized.needless_ranges(self.program)
        for node in nodes:
            if needless.intersection(node.outputs):
                self._values[node.outputs[0]] = self._values[node.inputs[0]]  # type: ignore[index]
            else:
                self._lower(node, wanted)
        return [self._values[value] for value in outputs]

    def passed(self) -> Value | None:
        """A 0-D 1 that exists only if every check of this region holds. None if it has none."""
        # ONNX stretches a size of 1 that the program took for the result's. That does harm only
        # if the graph computes with the size.
        for chosen, other, location in uncertain_broadcasts(self.program):
            if self.sizes.has_used(chosen):
                chosen, other = self.sizes.scalar(chosen), self.sizes.scalar(other)
                self._check_sizes(chosen.equals(other) | other.equals(1), location)
        checks = list({x.name: x for x in self._checks}.values())
        return self.graph.op("Min", *checks).cast("int64") if checks else None

    def _define(self, value: int, x: Value) -> None:
        self._values[value] = x = x.shaped(self.type_of(value)[1])
        self.sizes.read_from(x)

    def _lower(self, node: _C.Node, wanted: set[int | None]) -> None:
        operands = [None if value is None else self._values[value] for value in node.inputs]
        types = [self.type_of(value) for value in node.outputs]
        call = Call(
            self.graph,
            self.sizes,
            node.attributes,
            [(shape, dtype) for dtype, shape in types],
            [value in wanted for value in node.outputs],
        )
        name = call["name"] if node.op == "elementwise" else node.op
        try:
            results = self._results(name, node, call, operands)
        except Inexpressible as reason:
            self.obstacles.append((name, str(reason), node.location))
            results = [self.graph.value("missing", dtype) for dtype, _ in types]
        source = Source(name, operands, call.attributes)
        for value, x in zip(node.outputs, results, strict=False):
            self._define(value, x if x.source else x.described(source))
        if self._guessed_at is None and len(results) == 1 and not self.obstacles:
            self._recognise(self._values[node.outputs[0]], node.location)

    def _recognise(self, result: Value, location: str) -> None:
        """Puts ONNX's own operator in place of the nodes that end here, if it has one."""
        for guess in guesses(result):
            if not (traced := _trace(guess, result.shape)):
                continue
            program, symbols = traced
            trial = _Region(self.graph, program, obstacles=[])
            trial.sizes, trial._guessed_at = self.sizes, location
            carriers = [self.graph.value("carrier", "bool") for _ in symbols]
            if trial.run([*carriers, *guess.operands])[0].name == result.name:
                self.graph.substitute(result, guess.kind, guess.inputs, guess.attributes)
                needless = set() if guess.keeps_checks else {x.name for x in trial._checks}
                self._checks = [x for x in self._checks if x.name not in needless]
                return

    def _results(
        self, name: str, node: _C.Node, call: Call, operands: list[Any]
    ) -> Sequence[Value]:
        for dtype in (*(x.dtype for x in operands if x), *(dtype for _, dtype in call.results)):
            if reason := _why_not(dtype, self.graph.opset):
                raise Inexpressible(reason)
        match node.op:
            case "cond":
                return self._cond(call, *operands)
            case "while":
                return self._while(call, *operands)
            case "read_size":
                self.sizes.bind(call["symbol"], self.sizes.reshape(operands[0].cast("int64"), [1]))
            case "require":
                self._check(self._truth(operands[0]), call["message"])
            case "assume":
                location = node.location if self._guessed_at is None else self._guessed_at
                self._check_sizes(self.sizes.scalar(call["slack"]) > -1, location)
            case op if op not in RULES:
                raise Inexpressible("ONNX has no such operator")
            case _ if all(is_empty(shape) for shape, _ in call.results):
                return [self.sizes.full(shape, 0, dtype) for shape, dtype in call.results]
            case op:
                results = _quantized.lower(name, call, operands) or RULES[op](call, *operands)
                results = results or self._by_definition(node, operands)
                return [results] if isinstance(results, Value) else results
        return []

    def _by_definition(self, node: _C.Node, operands: list[Value]) -> list[Value]:
        types = [self._types[value] for value in (*node.inputs, *node.outputs) if value is not None]
        inputs, outputs = list(range(len(operands))), list(range(len(operands), len(types)))
        symbols = symbols_in(size for shape, _ in types for size in shape)
        nodes = [_C.Node(node.op, inputs, outputs, node.attributes)]
        program = _C.Program(types, symbols, inputs, {}, nodes, outputs).simplified([node.op])
        region = _Region(self.graph, program, self.obstacles)
        region.sizes, region._checks, region._guessed_at = self.sizes, self._checks, node.location
        return region.run(operands)

    def _truth(self, condition: Value) -> Value:
        return self.sizes.reshape(condition, []).cast("bool")

    def _check(self, holds: Value, message: str) -> None:
        """ONNX has no assertion, but an index out of range is an error that quotes the label."""
        inputs = [self.graph.constant([1], "float32"), (~holds).cast("int64")]
        self._checks += self.graph.add("Gather", inputs, ["float32"], label=message)

    def _check_sizes(self, holds: Value, location: str) -> None:
        where = f" at {os.path.basename(location)}" if location else ""
        self._check(holds, f"the model was not exported for these sizes{where}")

    def _inner(self, program: _C.Program, call: Call) -> _Region:
        region = _Region(self.graph, program, self.obstacles)
        for own, given in zip(program.sizes, call["sizes"], strict=True):
            region.sizes.bind(own, self.sizes.item(given))
        return region

    def _finish(self, call: Call, results: list[Value], has_checks: bool) -> list[Value]:
        """Takes the proof of a region's checks off the end of its results."""
        if has_checks:
            self._checks.append(results.pop().cast("float32"))
        pairs = zip(results, call.results, strict=False)
        self.graph.scope.declared += [x.shaped(shape) for x, (shape, _) in pairs]
        return results

    def _cond(self, call: Call, condition: Value, *inputs: Value) -> list[Value]:
        programs = call["body"], call["other"]
        has_checks = any(map(_has_checks, programs))

        def branch(program: _C.Program) -> Any:
            region = self._inner(program, call)

            def body() -> list[Value]:
                results = region.run(inputs)
                return results + [region.passed() or self.graph.constant(1)] * has_checks

            return self.graph.subgraph([], body)

        chosen, other = map(branch, programs)
        dtypes = [x.dtype for x in chosen.outputs]
        branches = {"then_branch": chosen, "else_branch": other}
        results = self.graph.add("If", [self._truth(condition)], dtypes, **branches)
        return self._finish(call, list(results), has_checks)

    def _while(self, call: Call, condition: Value, *inputs: Value) -> list[Value]:
        program, count = call["body"], call["carried"]
        region, has_checks = self._inner(program, call), _has_checks(program)
        carried = zip(inputs[:count], program.inputs, strict=False)
        initial = [x.shaped(region.type_of(value)[1]) for x, value in carried]
        one = self.graph.constant(1)

        def body(*values: Value) -> list[Value]:
            again, *results = region.run([*values[:count], *inputs[count:]])
            return [region._truth(again), *results, *[region.passed() or one] * has_checks]

        results = self.graph.loop(self._truth(condition), initial + [one] * has_checks, body)
        return self._finish(call, list(results), has_checks)


def _trace(guess: Guess, shape: Sequence[Size]) -> tuple[_C.Program, list[Size]] | None:
    """The guessed call, whose program first takes an input for each of the symbols in its sizes.
    None if the call is not valid."""
    symbols = symbols_in([*shape, *(size for x in guess.operands for size in x.shape)])
    with _C.Capture() as capture:
        for symbol in symbols:
            capture.input([symbol], "bool", "cpu", True)
        operands = [capture.input(x.shape, x.dtype, "cpu", True) for x in guess.operands]
        try:
            function, _ = capture.finish([guess.function(*operands)])
        except (ValueError, AssertionError):
            return None
    return function.program.simplified(), symbols


def _has_checks(program: _C.Program) -> bool:
    return any(
        any(node.op in ("require", "assume") for node in each.nodes) or uncertain_broadcasts(each)
        for each in with_regions(program)
    )


def uncertain_broadcasts(program: _C.Program) -> list[tuple[Size, Size, str]]:
    """Where two unknown sizes meet: the one that the result has, the other, and the line."""
    shapes = [list(shape) for shape, _ in program.types]
    found: dict[tuple[str, str], tuple[Size, Size, str]] = {}
    for node in program.nodes:
        if node.op not in ("elementwise", "matmul"):
            continue
        axes = slice(-3 if node.op == "matmul" else -1, None, -1)
        for value in node.inputs:
            shape = [] if value is None else shapes[value]
            for chosen, other in zip(shapes[node.outputs[0]][axes], shape[axes], strict=False):
                if isinstance(chosen, _C.Dim) and isinstance(other, _C.Dim):
                    key = chosen.formula(), other.formula()
                    found.setdefault(key, (chosen, other, node.location))
    return [meeting for (a, b), meeting in found.items() if a != b]
