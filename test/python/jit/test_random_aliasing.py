"""Seeded programs of views, writes, broadcasts and branches give eager's values and gradients."""

import random

import pytest

import paddle
from twins import compare

# Each takes two [4, 4] tensors. Those that write do so into the first, through any view.
PURE = [
    lambda a, b: a * b,
    lambda a, b: a + b.sum(0),
    lambda a, b: a.tanh() - b[:, :1],
    lambda a, b: (a @ b) / 4,
    lambda a, b: paddle.where(a > b, a, b * 0.5),
    lambda a, b: paddle.concat([a[:1], b[1:]]),
    lambda a, b: a.softmax(-1) * b.mean(),
    lambda a, b: a.detach() + b,
]
VIEWS = [
    lambda a, b: a.T,
    lambda a, b: a[:],
    lambda a, b: a.unsqueeze(0).transpose([2, 0, 1]).squeeze(1),
]
WRITES = [
    lambda a, b: a.add_(b + 0),
    lambda a, b: a[1:3].scale_(0.5),
    lambda a, b: a.__setitem__(0, b[2] + 0),
    lambda a, b: a.__setitem__((slice(None), slice(None, None, 2)), b.mean()),
    lambda a, b: a.__setitem__([3, 1], b[:2] * 2),
    lambda a, b: a[:, -1].zero_(),
]


def draw(rng, depth=0):
    steps = []
    for _ in range(rng.randint(1, 2) if depth else rng.randint(4, 10)):
        kind = rng.choices(["pure", "view", "write", "branch", "loop"], [4, 2, 3, 1, 0.5])[0]
        if kind in ("branch", "loop") and depth < 2:
            detail = draw(rng, depth + 1), draw(rng, depth + 1)
        elif kind == "write":
            detail = rng.choice(WRITES)
        else:
            kind = "view" if kind == "view" and not depth else "pure"
            detail = rng.choice(VIEWS if kind == "view" else PURE)
        steps.append((kind, detail, rng.randrange(100), rng.randrange(100)))
    return steps


def in_region(steps, value, other):
    """Works on its own copy, so that its result aliases nothing on either side of a branch."""
    return interpret(steps, [value * 1, other * 1])[-1] * 1


def interpret(steps, values):
    for kind, detail, i, j in steps:
        a, b = values[i % len(values)], values[j % len(values)]
        if kind == "write":
            detail(a, b)
        elif kind == "view":
            values.append(detail(a, b))
        elif kind == "pure":
            # On copies, since eager mode refuses a write to what a gradient reads.
            values.append(detail(a * 1, b * 1) * 1)
        elif kind == "branch":
            if a.sum() > b[0].sum():
                result = in_region(detail[0], a, b)
                b[0] += 1
            else:
                result = in_region(detail[1], b, a)
            values.append(result)
        else:
            turns, result = (a[0] > 0).sum(), a * 1
            while turns > 2:
                turns, result = turns - 1, in_region(detail[0], result, b).sin()
            values.append(result)
    return values


@pytest.mark.parametrize("seed", range(60))
def test_random_program(seed):
    steps = draw(random.Random(seed))

    def run(compile):
        f = compile(lambda x, y: interpret(steps, [x, y]))
        for _ in range(3):
            leaves = [paddle.randn([4, 4], "float64").requires_grad_() for _ in range(2)]
            values = f(*[x * 1 for x in leaves])
            yield [value.numpy() for value in values]
            values[-1][2, 1] += 1  # Its aliases change too.
            sum((value * value).sum() for value in values).backward()
            yield [value.numpy() for value in values], [x.grad for x in leaves]

    compare(run, captures=1)
