"""Random programs of views, writes, broadcasting and control flow give the same when captured.

`RANDOM_PROGRAMS=5000 pytest ...` runs more seeds. A failure prints the program.
"""

import os
import random
import runpy

import numpy as np
import pytest

import paddle
from paddle.jit import to_static

SEEDS = range(int(os.environ.get("RANDOM_PROGRAMS", 150)))
# `a` and `b` are leaves that need a gradient, `c` needs none, and `d` is the result of an op.
ARGUMENTS = {"a": (3, 4), "b": (4,), "c": (3, 4), "d": (3, 1)}


class Writer:
    """Writes a function. It tracks each variable's shape, and whether it may be written to."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.shapes = dict(ARGUMENTS)
        self.writable = {"c", "d"}
        # Variables that share memory with no other. Only these are assigned again under a
        # condition, and never written in place, since their aliases would be uncertain.
        self.carried = []
        self.lines = ["import paddle", "def program(a, b, c, d):"]
        self.depth = 1
        self.count = 0

    def write(self):
        for _ in range(2):
            self.carried.append(self.define(*self.computed(), writable=False))
        self.block(self.random.randint(4, 12), in_loop=False)
        extra = self.random.sample(sorted(self.shapes), 2)
        self.emit(f"return {', '.join([*self.carried, *extra, list(self.shapes)[-1]])}")
        return "\n".join(self.lines) + "\n"

    def emit(self, line):
        self.lines.append("    " * self.depth + line)

    def define(self, expression, shape, writable):
        self.count += 1
        name = f"v{self.count}"
        self.emit(f"{name} = {expression}")
        self.shapes[name] = tuple(map(int, shape))
        if writable:
            self.writable.add(name)
        return name

    def pick(self, names=None):
        return self.random.choice(sorted(self.shapes if names is None else names))

    def operand_for(self, shape):
        """An expression that broadcasts to `shape`."""
        name = self.pick()
        own = self.shapes[name]
        fits = len(own) <= len(shape) and all(
            size in (1, other) for size, other in zip(own[::-1], shape[::-1], strict=False)
        )
        return name if fits else f"{name}.mean()"

    def computed(self):
        name = self.pick()
        shape = self.shapes[name]
        other = self.operand_for(shape)
        options = [
            (f"{name} + {other}", shape),
            (f"{other} - {name} * 0.5", shape),
            (f"({name} * {other}).tanh()", shape),
            (f"{name}.sin()", shape),
            (f"{name}.clone()", shape),
            (f"paddle.where({name} > 0.123, {name}, {other} * 2)", shape),
        ]
        if shape:
            options += [
                (f"{name}.sum(-1, keepdim=True)", (*shape[:-1], 1)),
                (f"paddle.concat([{name}, {name}[:1]])", (shape[0] + 1, *shape[1:])),
            ]
        if len(shape) == 2:
            options.append((f"({name} @ {name}.T).cos()", (shape[0], shape[0])))
        return self.random.choice(options)

    def index(self, shape):
        parts = []
        for size in shape[: self.random.randint(1, len(shape))]:
            start = self.random.randrange(size)
            slices = [slice(start, None), slice(None, None, 2), slice(None)]
            parts.append(self.random.choice([start, start - size, *slices]))
        text = ", ".join(
            f"{p.start or ''}::{p.step or ''}" if isinstance(p, slice) else str(p) for p in parts
        )
        return f"[{text}]", np.empty(shape)[tuple(parts)].shape

    def view(self):
        name = self.pick(self.shapes.keys() - {*self.carried})
        shape = self.shapes[name]
        options = [
            (".detach()", shape),
            ("[None]", (1, *shape)),
            (".reshape([-1])", [np.prod(shape)]),
        ]
        if shape:
            options += [self.index(shape), self.index(shape), (".T", shape[::-1])]
        suffix, result = self.random.choice(options)
        if len(result) <= 3:
            self.define(name + suffix, result, name in self.writable)

    def expanded(self):
        name = self.pick(self.shapes.keys() - {*self.carried})
        if len(shape := self.shapes[name]) < 3:
            self.define(f"{name}.expand({[2, *shape]})", (2, *shape), writable=False)

    def write_in_place(self):
        name = self.pick(self.writable)
        shape = self.shapes[name]
        index, part = self.index(shape) if shape else ("[...]", ())
        writes = [
            f"{name}.add_({self.operand_for(shape)} * 0.5)",
            f"{name}.scale_(0.75, 0.1)",
            f"{name}{index} = {self.operand_for(part)} + 1",
            f"{name}{index} = {self.operand_for(part)}",
            f"{name}{index} = 0.25",
            f"{name}{index}.subtract_({self.operand_for(part)}.cos())",
        ]
        self.emit(self.random.choice(writes))

    def update(self):
        name = self.pick(self.carried)
        other = self.operand_for(self.shapes[name])
        value = self.random.choice([f"{name} * 0.5 + {other}", f"({name} - {other}).sin()"])
        self.emit(f"{name} = {value}")

    def test(self):
        return f"{self.pick()}.sum() > {self.random.uniform(-1, 1):.3f}"

    def nested(self, header, in_loop, first=None):
        """Variables made in the block are forgotten after it."""
        self.emit(header)
        outer = dict(self.shapes), set(self.writable)
        self.depth += 1
        if first:
            self.emit(first)
        self.update()
        self.block(self.random.randint(0, 3), in_loop)
        self.depth -= 1
        self.shapes, self.writable = outer

    def control(self, in_loop):
        self.count += 1
        counter = f"i{self.count}"
        kind = self.random.choice(["if", "if else", "if else", "while", "for", "no_grad", "jump"])
        if kind == "while":
            self.emit(f"{counter} = 0")
            self.nested(f"while {counter} < 3 and {self.test()}:", True, f"{counter} += 1")
        elif kind == "for":
            bound = self.random.choice(["3", f"({self.pick()} > 0.123).sum() % 3"])
            self.nested(f"for {counter} in range({bound}):", True)
        elif kind == "no_grad":
            self.nested("with paddle.no_grad():", in_loop)
        elif kind == "jump" and in_loop:
            self.emit(f"if {self.test()}: {self.random.choice(['break', 'continue'])}")
        else:
            self.nested(f"if {self.test()}:", in_loop)
            if kind == "if else":
                self.nested("else:", in_loop)

    def block(self, length, in_loop):
        steps = {
            lambda: self.define(*self.computed(), writable=True): 4,
            self.view: 4,
            self.expanded: 0.5,
            self.write_in_place: 4,
            self.update: 1,
            lambda: self.control(in_loop): 3 if self.depth < 3 else 0,
        }
        for step in self.random.choices(list(steps), list(steps.values()), k=length):
            step()


def observe(function, seed):
    """What a caller can see: results, arguments, and gradients unless backward is refused."""
    generator = np.random.default_rng(seed)
    a, b, c, e = (paddle.to_tensor(generator.normal(size=shape)) for shape in ARGUMENTS.values())
    a.stop_gradient = b.stop_gradient = e.stop_gradient = False
    d = e + 1
    results = function(a, b, c, d)
    values = {f"result {i}": result.numpy() for i, result in enumerate(results)}
    values |= {name: x.numpy() for name, x in zip(ARGUMENTS, (a, b, c, d), strict=True)}
    loss = sum(
        (x * paddle.to_tensor(generator.normal(size=x.shape))).sum() for x in (*results, c, d)
    )
    try:
        loss.backward()
    except RuntimeError as error:  # A value that a gradient reads has been overwritten.
        return values, error
    leaves = {"a.grad": a, "b.grad": b, "e.grad": e}
    return values, {k: (x * 0 if x.grad is None else x.grad).numpy() for k, x in leaves.items()}


def compare(function, seed):
    """How many of its runs had gradients to compare."""
    captured, compared = to_static(function, full_graph=True), 0
    for run in range(3):
        expected, expected_grads = observe(function, [seed, run])
        actual, grads = observe(captured, [seed, run])
        if isinstance(expected_grads, dict):
            if not isinstance(grads, dict):
                raise grads
            expected, actual, compared = expected | expected_grads, actual | grads, compared + 1
        for name, value in expected.items():
            assert actual[name].shape == value.shape, name
            np.testing.assert_allclose(actual[name], value, 1e-9, 1e-9, err_msg=name)
    return compared


def load(text, path):
    path.write_text(text)
    return runpy.run_path(str(path), run_name="generated")["program"]


def test_captured_programs_match_eager(tmp_path):
    compared = 0
    for seed in SEEDS:
        text = Writer(seed).write()
        try:
            compared += compare(load(text, tmp_path / f"program{seed}.py"), seed)
        except Exception as error:
            if "share memory, and one is written" in str(error) and ".detach()" in text:
                continue  # A branch or loop refuses a tensor together with its detached alias.
            raise pytest.fail.Exception(f"seed {seed}:\n{text}") from error
    assert compared > len(SEEDS)
