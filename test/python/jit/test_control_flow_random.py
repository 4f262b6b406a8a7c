"""Random nests of branches, loops and jumps, on tensors and Python values, match eager.

`RANDOM_PROGRAMS=5000 pytest ...` runs more seeds. A failure prints the program.
"""

import os
import random
import runpy

import numpy as np
import pytest

import paddle
from paddle.jit import to_static

SEEDS = range(int(os.environ.get("RANDOM_PROGRAMS", 80)))
RESULT = "return x + y, n, state['s'], paddle.stack(rows)"
ASSIGNMENTS = [
    "x = (x * 1.7 + y).sin()",
    "y = (y - x * 2).cos()",
    "x, y = y, x * 0.9",
    "n += 1",
    "n = 3 - n",
    "x = x * 0.5 + n * 0.1",
    "state['s'] = state['s'] * 0.5 + x",
    "rows.append(x * y)",
    "y = rows[-1] - y * 0.5",
    "t = x * 0.3",
    "y = y * 0.5 + t",
]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.loops = 0

    def write(self):
        start = ["n, t, state, rows = 0, y * 1, {'s': x * 2}, [x * 1]"]
        body = self.indented([*start, *self.block(0, False), *self.block(0, False), RESULT])
        return "\n".join(["import paddle", "def program(x, y, on=True):", *body, ""])

    def indented(self, lines):
        return [f"    {line}" for line in lines]

    def test(self, depth=0):
        if depth < 2 and self.random.random() < 0.3:
            form = self.random.choice(["({} and {})", "({} or {})", "not {}", "({} if {} else {})"])
            return form.format(*(self.test(depth + 1) for _ in range(3)))
        level = round(self.random.uniform(-0.6, 0.8), 3)
        return self.random.choice(
            [f"x > {level}", f"y < {level}", f"{level} < x < y + 1", "on", "not on", "n > 1"]
        )

    def block(self, depth, in_loop):
        lines = [
            line
            for _ in range(self.random.randint(1, 3))
            for line in self.statement(depth, in_loop)
        ]
        if depth and self.random.random() < 0.3:
            lines.append(self.random.choice([RESULT, *["break", "continue"] * 2 * in_loop]))
        return lines

    def statement(self, depth, in_loop):
        if depth == 3 or self.random.random() < 0.45 + 0.12 * depth:
            return [self.random.choice(ASSIGNMENTS)]

        def nested(header, is_loop=False, first=()):
            return [header, *self.indented([*first, *self.block(depth + 1, in_loop or is_loop)])]

        self.loops += 1
        i = f"i{self.loops}"
        match self.random.choice(["if", "if", "if", "while", "for", "try"]):
            case "if":
                lines = nested(f"if {self.test()}:")
            case "while":
                lines = [
                    f"{i} = 0",
                    *nested(f"while {i} < 3 and {self.test()}:", True, [f"{i} += 1"]),
                ]
            case "for":
                items = self.random.choice(["range(3)", "[2, 1]", "range(int(x.abs() * 2.9))"])
                lines = nested(f"for {i} in {items}:", True, [f"n = (n + {i}) % 4"])
            case "try":
                return [*nested("try:"), "finally:", f"    {self.random.choice(ASSIGNMENTS)}"]
        return lines + nested("else:") if self.random.random() < 0.4 else lines


def observe(function, seed):
    data = np.random.default_rng(seed).uniform(-1, 1, 2)
    inputs = [paddle.to_tensor(value, "float64", stop_gradient=False) for value in data]
    total, n, state, rows = function(*inputs)
    grads = paddle.grad(total + state * 2 + rows.sum() * 3, inputs, allow_unused=True)
    return [
        float(total),
        n,
        float(state),
        *rows.tolist(),
        *(0 if g is None else float(g) for g in grads),
    ]


def compare(function, seed):
    captured = to_static(function, full_graph=True)
    for run in range(6):
        actual, expected = observe(captured, [seed, run]), observe(function, [seed, run])
        assert actual == pytest.approx(expected, abs=1e-9)


def load(text, path):
    path.write_text(text)
    return runpy.run_path(str(path), run_name="generated")["program"]


def test_captured_control_flow_matches_eager(tmp_path):
    for seed in SEEDS:
        text = Writer(seed).write()
        try:
            compare(load(text, tmp_path / f"program{seed}.py"), seed)
        except Exception as error:
            raise pytest.fail.Exception(f"seed {seed}:\n{text}") from error
