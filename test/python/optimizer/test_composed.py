"""The optimizers that are composed of tensor ops, against their papers' rules in NumPy."""

from collections import defaultdict

import numpy as np
import pytest

import paddle
from paddle import optimizer as optimizers

RNG = np.random.default_rng(0)
SHAPES = [(3, 5), (), (0, 2)]
START = [RNG.normal(size=shape) for shape in SHAPES]
GRADS = [[RNG.normal(size=shape) for shape in SHAPES] for _ in range(9)]
# Exact in float32, in which hyperparameters are held.
B1, B2, EPS, RATE = 0.75, 0.875, 2**-7, 0.125
BETAS = {"beta1": B1, "beta2": B2, "epsilon": EPS}


def average(s, key, sample, decay):
    s[key] = decay * s[key] + (1 - decay) * sample
    return s[key]


def adagrad(p, g, s, t):
    s["sum"] += g * g
    return RATE * g / (np.sqrt(s["sum"] + 0.5) + EPS)


def adadelta(p, g, s, t):
    update = g * np.sqrt((s["u"] + EPS) / (average(s, "v", g * g, B2) + EPS))
    average(s, "u", update**2, B2)
    return RATE * update


def adamax(p, g, s, t):
    s["peak"] = np.maximum(B2 * s["peak"] + EPS, abs(g))
    return RATE / (1 - B1**t) * average(s, "m", g, B1) / s["peak"]


def centered_rmsprop(p, g, s, t):
    variance = average(s, "v", g * g, B2) - average(s, "m", g, B2) ** 2
    s["step"] = B1 * s["step"] + RATE * g / np.sqrt(variance + EPS)
    return s["step"]


def lamb(p, g, s, t):
    root = np.sqrt(average(s, "v", g * g, B2) / (1 - B2**t))
    step = average(s, "m", g, B1) / (1 - B1**t) / (root + EPS) + 0.25 * p
    return RATE * step * np.sqrt(np.sum(p * p) / (np.sum(step * step) or 1))


def nadam(p, g, s, t):
    mu = B1 * (1 - 0.5 * 0.96 ** (0.5 * np.arange(1, t + 2)))
    ahead = mu[-1] * average(s, "m", g, B1) / (1 - mu.prod())
    now = (1 - mu[-2]) * g / (1 - mu[:-1].prod())
    return RATE * (ahead + now) / (np.sqrt(average(s, "v", g * g, B2) / (1 - B2**t)) + EPS)


def radam(p, g, s, t):
    step, v = RATE * average(s, "m", g, B1) / (1 - B1**t), average(s, "v", g * g, B2)
    top = 2 / (1 - B2) - 1
    rho = top - 2 * t * B2**t / (1 - B2**t)
    if rho <= 5:
        return step
    r = np.sqrt((rho - 4) * (rho - 2) * top / ((top - 4) * (top - 2) * rho))
    return step * r * np.sqrt(1 - B2**t) / (np.sqrt(v) + EPS)


def asgd(p, g, s, t):
    s[t] = g
    return RATE * sum(s[i] for i in range(t - 2, t + 1)) / min(t, 3)


def rprop(p, g, s, t):
    size = (s["size"] if t > 1 else RATE) * np.choose(
        np.sign(g * s["g"]).astype(int) + 1, [0.5, 1, 1.2]
    )
    s["size"], s["g"] = np.clip(size, 0.05, 0.2), np.where(g * s["g"] < 0, 0, g)
    return np.sign(s["g"]) * s["size"]


CASES = {
    "Adagrad": (adagrad, {"epsilon": EPS, "initial_accumulator_value": 0.5}, "moment"),
    "Adadelta": (adadelta, {"epsilon": EPS, "rho": B2}, "_avg_squared_grad _avg_squared_update"),
    "Adamax": (adamax, BETAS, "moment inf_norm beta1_pow_acc"),
    "RMSProp": (
        centered_rmsprop,
        {"rho": B2, "epsilon": EPS, "momentum": B1, "centered": True},
        "momentum mean_square mean_grad",
    ),
    "Lamb": (
        lamb,
        {**BETAS, "lamb_weight_decay": 0.25},
        "moment1 moment2 beta1_pow_acc beta2_pow_acc",
    ),
    "NAdam": (
        nadam,
        {**BETAS, "momentum_decay": 0.5},
        "momentum_decay_pow beta2_pow mu_product moment1 moment2 step",
    ),
    "RAdam": (radam, BETAS, "beta1_pow beta2_pow rho moment1 moment2 step"),
    "ASGD": (asgd, {"batch_num": 3}, "d y m"),
    "Rprop": (rprop, {"learning_rate_range": (0.05, 0.2)}, "prevs learning_rates"),
}
each = pytest.mark.parametrize("name", CASES)


def parameters(dtype="float64", values=START):
    make = paddle.framework.parameter.EagerParamBase
    return [make(paddle.to_tensor(value).astype(dtype)) for value in values]


def build(name, params, **options):
    return getattr(optimizers, name)(RATE, parameters=params, **CASES[name][1] | options)


def train(optimizer, params, steps=GRADS):
    for grads in steps:
        for param, grad in zip(params, grads, strict=True):
            param.grad = paddle.to_tensor(grad).astype(param.dtype)
        optimizer.step()


def check(params, rule, tolerance=1e-12, adjust=lambda p, g, gs: g):
    for i, param in enumerate(params):
        value, state = START[i], defaultdict(float)
        for t, grads in enumerate(GRADS, 1):
            value = value - rule(value, adjust(value, grads[i], grads), state, t)
        np.testing.assert_allclose(param.astype("float64").numpy(), value, tolerance, tolerance)


@each
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float64", 1e-12), ("float32", 1e-5), ("float16", 1e-2)]
)
def test_rule_and_state_keys(name, dtype, tolerance):
    rule, _, slots = CASES[name]
    params = parameters(dtype)
    optimizer = build(name, params)
    train(optimizer, params)
    check(params, rule, tolerance)
    keys = [f"{param.name}_{slot}_0" for slot in slots.split() for param in params]
    assert list(optimizer.state_dict()) == keys


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"Lamb", "Rprop"}))
def test_clipping_precedes_weight_decay(name):
    params = parameters()
    train(
        build(name, params, weight_decay=0.5, grad_clip=paddle.nn.ClipGradByGlobalNorm(1.0)), params
    )

    def adjust(p, g, grads):
        return g / np.sqrt(sum(np.sum(x * x) for x in grads)) + 0.5 * p

    check(params, CASES[name][0], adjust=adjust)


@each
def test_resumes_from_a_state_without_step_counts(name):
    params = parameters()
    first, second = build(name, params), build(name, params)
    train(first, params, GRADS[:4])
    second.set_state_dict(
        {k: v.numpy() for k, v in first.state_dict().items() if "_step_" not in k}
    )
    train(second, params, GRADS[4:])
    check(params, CASES[name][0])


def test_a_group_has_its_own_hyperparameters():
    params = parameters()
    train(optimizers.Adamax(RATE, parameters=[{"params": params, **BETAS}]), params)
    check(params, adamax)


def test_lamb_without_decay_is_adam():
    ours, adams = parameters(), parameters()
    train(build("Lamb", ours, exclude_from_weight_decay_fn=lambda param: True), ours)
    train(optimizers.Adam(RATE, parameters=adams, **BETAS), adams)
    np.testing.assert_allclose(ours[0].numpy(), adams[0].numpy(), 1e-12)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Adagrad", {"epsilon": None}),
        ("Adamax", {"beta1": 1.0}),
        ("RMSProp", {"rho": -0.1}),
        ("ASGD", {"batch_num": 0}),
        ("Rprop", {"etas": (1.5, 2)}),
        ("NAdam", {"momentum_decay": -1}),
    ],
)
def test_bad_hyperparameters(name, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        build(name, parameters(), **options)


def rosenbrock(optimizer, x, y):
    def closure():
        optimizer.clear_grad()
        loss = ((1 - x) ** 2 + 100 * (y - x * x) ** 2).sum()
        loss.backward()
        return loss

    return closure


def test_lbfgs_solves_rosenbrock_and_resumes(tmp_path):
    params = parameters(values=[np.array([-1.2]), np.array(1.0)])
    options = {"line_search_fn": "strong_wolfe", "history_size": 5, "parameters": params}
    first, second = optimizers.LBFGS(max_iter=10, **options), optimizers.LBFGS(1, 60, **options)
    assert float(first.step(rosenbrock(first, *params))) == pytest.approx(24.2)
    paddle.save(first.state_dict(), tmp_path / "state")
    second.set_state_dict(paddle.load(tmp_path / "state"))
    second.step(rosenbrock(second, *params))
    assert [float(param) for param in params] == pytest.approx([1, 1], abs=1e-4)
    assert len(second.state_dict()["state"]["old_sk"]) == 5


def test_lbfgs_with_fixed_steps_and_weight_decay():
    (x,) = parameters(values=[np.zeros(3)])
    optimizer = optimizers.LBFGS(parameters=[x], weight_decay=2.0)

    def closure():
        optimizer.clear_grad()
        loss = ((x - 3) ** 2).sum()
        loss.backward()
        return loss

    optimizer.step(closure)
    np.testing.assert_allclose(x.numpy(), 1.5, 1e-6)


@pytest.mark.parametrize(
    "own",
    [{"weight_decay": 0.1}, {"learning_rate": 0.5}, {"grad_clip": paddle.nn.ClipGradByNorm(1)}],
)
def test_lbfgs_refuses_settings_that_it_would_ignore(own):
    params = paddle.nn.Linear(1, 1).parameters()
    assert len(paddle.optimizer.LBFGS(parameters=[{"params": params}])._all_params()) == 2
    with pytest.raises(ValueError, match="one vector"):
        paddle.optimizer.LBFGS(parameters=[{"params": params, **own}])
