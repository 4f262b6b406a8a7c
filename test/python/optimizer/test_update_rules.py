"""Each optimizer against its textbook rule, computed in NumPy float64."""

import copy
import itertools

import numpy as np
import pytest

import paddle
from paddle.nn import ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue
from paddle.optimizer import SGD, Adam, AdamW, Momentum, Optimizer, lr
from paddle.regularizer import L1Decay, L2Decay

SHAPES = [(3, 5), (), (1031,), (0, 2)]
RNG = np.random.default_rng(0)
START = [RNG.normal(size=shape) for shape in SHAPES]
GRADS = [[RNG.normal(size=shape) * 0.5**step for shape in SHAPES] for step in range(6)]


def single(value):
    return float(np.float32(value))


def sgd():
    return lambda p, g, rate: p - rate * g


def momentum(mu=0.9, nesterov=False):
    velocity, mu = 0, single(mu)

    def rule(p, g, rate):
        nonlocal velocity
        velocity = mu * velocity + g
        return p - rate * (g + mu * velocity if nesterov else velocity)

    return rule


def adam(b1=0.9, b2=0.999, eps=1e-8, decay=0.0, amsgrad=False):
    m = v = peak = t = 0

    def rule(p, g, rate):
        nonlocal m, v, peak, t
        t, m, v = t + 1, b1 * m + (1 - b1) * g, b2 * v + (1 - b2) * g * g
        peak = np.maximum(peak, v) if amsgrad else v
        direction = m / (1 - b1**t) / (np.sqrt(peak / (1 - b2**t)) + eps)
        return p * (1 - rate * single(decay)) - rate * direction

    return rule


RULES = {SGD: sgd, Momentum: momentum, Adam: adam, AdamW: lambda: adam(decay=0.01)}
each_optimizer = pytest.mark.parametrize("cls", RULES)


def parameters(dtype="float64"):
    make = paddle.framework.parameter.EagerParamBase
    return [make(paddle.to_tensor(value).astype(dtype)) for value in START]


def train(optimizer, params, skip=lambda step, i: False, after_step=lambda: None):
    for step, grads in enumerate(GRADS):
        for i, (param, grad) in enumerate(zip(params, grads, strict=True)):
            param.grad = None if skip(step, i) else paddle.to_tensor(grad).astype(param.dtype)
        optimizer.step()
        after_step()


def expected(make_rule, rate=lambda step, i: 0.1, adjust=lambda ps, gs: gs, skip=lambda s, i: 0):
    """`make_rule` is one factory of rules, or one for each parameter."""
    factories = make_rule if isinstance(make_rule, list) else [make_rule] * len(START)
    values, rules = list(START), [make() for make in factories]
    for step, grads in enumerate(GRADS):
        for i, grad in enumerate(adjust(values, grads)):
            if not skip(step, i):
                values[i] = rules[i](values[i], grad, rate(step, i))
    return values


def check(params, values, tolerance=1e-12):
    for param, value in zip(params, values, strict=True):
        np.testing.assert_allclose(param.astype("float64").numpy(), value, tolerance, tolerance)


def global_clip(grads, limit, counted=(0, 1, 2, 3)):
    factor = min(1, limit / np.sqrt(sum((grads[i] ** 2).sum() for i in counted)))
    return [grad * factor if i in counted else grad for i, grad in enumerate(grads)]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float32", 2e-5)])
@pytest.mark.parametrize(
    ("cls", "options", "rule"),
    [
        *((cls, {}, rule) for cls, rule in RULES.items()),
        (Momentum, {"momentum": 0.7, "use_nesterov": True}, lambda: momentum(0.7, True)),
        (Adam, {"beta1": 0.3, "beta2": 0.6, "epsilon": 0.1}, lambda: adam(0.3, 0.6, 0.1)),
        (Adam, {"beta2": 0.5, "amsgrad": True}, lambda: adam(b2=0.5, amsgrad=True)),
        (
            AdamW,
            {"weight_decay": 0.3, "beta2": 0.5, "amsgrad": True},
            lambda: adam(b2=0.5, decay=0.3, amsgrad=True),
        ),
    ],
)
def test_rule(cls, options, rule, dtype, tolerance):
    params = parameters(dtype)
    train(cls(0.1, parameters=params, **options), params)
    check(params, expected(rule), tolerance)


def test_hyperparameters_may_be_tensors():
    params = parameters()
    half = paddle.to_tensor([0.5])
    train(AdamW(0.1, half, half, half, params, weight_decay=half), params)
    check(params, expected(lambda: adam(0.5, 0.5, 0.5, 0.5)))


@pytest.mark.parametrize("cls", [SGD, Momentum, Adam])
def test_a_parameters_regularizer_replaces_the_optimizers(cls):
    params = parameters()
    params[0].regularizer, params[1].regularizer = L1Decay(0.2), L2Decay(0.0)
    clip = ClipGradByGlobalNorm(3.0)
    train(cls(0.1, parameters=params, weight_decay=0.3, grad_clip=clip), params)
    l2 = single(0.3) if cls is Momentum else 0.3

    def adjust(ps, gs):
        gs = global_clip(gs, 3.0)
        return [gs[0] + 0.2 * np.sign(ps[0]), gs[1], gs[2] + l2 * ps[2], gs[3]]

    check(params, expected(RULES[cls], adjust=adjust))


@each_optimizer
@pytest.mark.parametrize(
    ("clip", "unclipped", "adjust"),
    [
        (ClipGradByGlobalNorm(3.0), None, lambda gs: global_clip(gs, 3.0)),
        (ClipGradByGlobalNorm(1.0), 2, lambda gs: global_clip(gs, 1.0, (0, 1, 3))),
        (ClipGradByValue(0.2), None, lambda gs: [np.clip(g, -0.2, 0.2) for g in gs]),
        (ClipGradByNorm(1.0), None, lambda gs: [g / max(1, np.sqrt((g**2).sum())) for g in gs]),
    ],
)
def test_clipping(cls, clip, unclipped, adjust):
    params = parameters()
    if unclipped is not None:
        params[unclipped].need_clip = False
    train(cls(0.1, parameters=params, grad_clip=clip), params)
    check(params, expected(RULES[cls], adjust=lambda ps, gs: adjust(gs)))
    np.testing.assert_array_equal(params[0].grad.numpy(), GRADS[-1][0])


def test_a_users_clip_may_withhold_gradients():
    class DropFirst(paddle.nn.clip.ClipGradBase):
        def _dygraph_clip(self, params_grads):
            return params_grads[1:]

    params = parameters()
    train(Adam(0.1, parameters=params, grad_clip=DropFirst()), params)
    check(params, expected(adam, skip=lambda step, i: i == 0))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float32", 2e-5)])
@pytest.mark.parametrize("limit", [None, 3.0])
def test_rescale_grad_comes_between_clipping_and_decay(limit, dtype, tolerance):
    params = parameters(dtype)
    clip = limit and ClipGradByGlobalNorm(limit)
    train(Momentum(0.1, 0.9, params, False, 0.25, clip, rescale_grad=0.3), params)

    def adjust(ps, gs):
        return [
            0.3 * g + 0.25 * p for p, g in zip(ps, global_clip(gs, limit or np.inf), strict=True)
        ]

    check(params, expected(momentum, adjust=adjust), tolerance)


@each_optimizer
def test_scheduler_and_per_parameter_rates(cls):
    params, schedule = parameters(), lr.ExponentialDecay(0.1, 0.8)
    optimizer = cls(schedule, parameters=params)
    for i, param in enumerate(params):
        param.optimize_attr["learning_rate"] = i + 0.5
    train(optimizer, params, after_step=schedule.step)
    check(params, expected(RULES[cls], rate=lambda step, i: 0.1 * 0.8**step * (i + 0.5)))


@each_optimizer
def test_parameters_without_a_gradient_keep_their_state(cls):
    def skip(step, i):
        return (step + i) % 3 == 0

    params = parameters()
    train(cls(0.1, parameters=params), params, skip)
    check(params, expected(RULES[cls], skip=skip))


def test_freezing_in_mid_training():
    params, steps = parameters(), itertools.count(1)

    def freeze():
        params[0].stop_gradient = next(steps) in (2, 3)

    train(Adam(0.1, parameters=params), params, lambda s, i: i == 0 and s in (2, 3), freeze)
    check(params, expected(adam, skip=lambda step, i: i == 0 and step in (2, 3)))
    before = params[2].numpy()
    params[2].stop_gradient = True
    SGD(0.1, params).step()
    np.testing.assert_array_equal(params[2].numpy(), before)


def test_adamw_groups():
    params = parameters()
    groups = [
        {"params": params[:1], "learning_rate": 0.5, "weight_decay": 0.0, "beta1": 0.2},
        {"params": params[1:], "grad_clip": ClipGradByGlobalNorm(2.0), "epsilon": 0.1},
    ]
    train(AdamW(0.1, parameters=groups, weight_decay=0.3), params)
    rules = [lambda: adam(b1=0.2), *[lambda: adam(eps=0.1, decay=0.3)] * 3]
    check(
        params,
        expected(
            rules,
            lambda step, i: 0.1 if i else 0.05,
            lambda ps, gs: global_clip(gs, 2.0, (1, 2, 3)),
        ),
    )


def test_momentum_groups():
    params = parameters()
    groups = [
        {"params": params[0], "weight_decay": None, "momentum": 0.5, "use_nesterov": True},
        {"params": params[1:2], "weight_decay": L1Decay(0.5)},
        {"params": iter(params[2:])},
    ]
    train(Momentum(0.1, parameters=groups, weight_decay=0.25), params)

    def adjust(ps, gs):
        return [gs[0], gs[1] + 0.5 * np.sign(ps[1]), gs[2] + 0.25 * ps[2], gs[3]]

    check(params, expected([lambda: momentum(0.5, True), *[momentum] * 3], adjust=adjust))


def test_settings_changed_between_steps_take_effect():
    param = paddle.to_tensor([1.0], stop_gradient=False)
    param.grad = paddle.zeros([1])
    optimizer = AdamW(1.0, parameters=[{"params": [param]}], weight_decay=0.5)
    optimizer.step()
    optimizer._param_groups[0]["weight_decay"] = 0.25
    optimizer.set_lr(3)
    optimizer.step()
    assert (param.item(), optimizer.get_lr()) == (0.125, 3.0)


def test_lr_ratio_and_apply_decay_param_fun():
    params = parameters()
    optimizer = AdamW(
        0.1,
        parameters=params,
        weight_decay=0.3,
        lr_ratio=lambda param: param.ndim + 0.5,
        apply_decay_param_fun=lambda name: name != params[2].name,
    )
    train(optimizer, params)
    rules = [lambda i=i: adam(decay=0 if i == 2 else 0.3) for i in range(4)]
    check(params, expected(rules, lambda step, i: 0.1 * (len(SHAPES[i]) + 0.5)))


@each_optimizer
@pytest.mark.parametrize("multi_precision", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 5e-3), ("bfloat16", 4e-2)])
def test_half_precision(cls, multi_precision, dtype, tolerance):
    params = parameters(dtype)
    clip = ClipGradByGlobalNorm(3.0)
    train(cls(0.1, parameters=params, multi_precision=multi_precision, grad_clip=clip), params)
    check(params, expected(RULES[cls], adjust=lambda ps, gs: global_clip(gs, 3.0)), tolerance)
    assert params[0].dtype == getattr(paddle, dtype)


@pytest.mark.parametrize(("multi_precision", "result"), [(False, 1.0), (True, 0.75)])
def test_master_weights_gather_steps_too_small_for_the_parameter(multi_precision, result):
    param = paddle.to_tensor([1.0], "bfloat16", stop_gradient=False)
    param.grad = paddle.ones([1], "bfloat16")
    optimizer = SGD(2.0**-10, [param], multi_precision=multi_precision)
    for _ in range(256):
        optimizer.step()
    assert param.item() == result


def test_low_precision_moments():
    params = parameters("bfloat16")
    optimizer = AdamW(0.1, parameters=params, multi_precision=True, use_lowprecision_moment=True)
    train(optimizer, params)
    check(params, expected(RULES[AdamW]), 4e-2)
    state, stem = optimizer.state_dict(), f"{params[0].name}_fp32_master_0"
    assert state[f"{stem}_moment1_0"].dtype == paddle.bfloat16
    assert state[f"{stem}_beta2_pow_acc_0"].dtype == paddle.float32


def test_mixed_dtypes_share_one_clip():
    params = [*parameters("float32")[:2], *parameters("float64")[2:]]
    train(Adam(0.1, parameters=params, grad_clip=ClipGradByGlobalNorm(3.0)), params)
    check(params, expected(adam, adjust=lambda ps, gs: global_clip(gs, 3.0)), 2e-5)


def test_a_repeated_parameter_is_updated_once():
    params = parameters()
    train(SGD(0.1, params + params), params)
    check(params, expected(sgd))


def test_a_deep_copy_trains_its_own_parameters():
    params = parameters()
    twins, optimizer = copy.deepcopy((params, Adam(0.1, parameters=params)))
    train(optimizer, twins)
    check(twins, expected(adam))
    check(params, START)


def test_minimize_and_clear_grad():
    a, b, c = (paddle.to_tensor([1.0], stop_gradient=False) for _ in range(3))
    optimizer = SGD(0.25, [a, b])
    loss = (a + 2 * b + c).sum()
    assert optimizer.minimize(loss) == ([], [])
    loss.backward()
    _, pairs = optimizer.minimize(loss, no_grad_set={b.name})
    assert [(param is a, grad.item()) for param, grad in pairs] == [(True, 1.0)]
    optimizer.minimize(loss, parameters=[b, c])
    assert [a.item(), b.item(), c.item()] == [0.75, 0.5, 0.75]
    optimizer.clear_grad()
    assert (a.grad.item(), c.grad.item()) == (0, 1)
    optimizer.zero_grad()
    assert a.grad is None


def test_a_step_invalidates_a_graph_that_saved_the_parameter():
    param = paddle.to_tensor([2.0], stop_gradient=False)
    loss = (param * param).sum()
    loss.backward(retain_graph=True)
    SGD(0.1, [param]).step()
    with pytest.raises(RuntimeError):
        loss.backward()


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (AttributeError, "parameters", lambda p: SGD(0.1)),
        (TypeError, "parameters", lambda p: SGD(0.1, p)),
        (TypeError, "parameters", lambda p: SGD(0.1, {"params": [p]})),
        (TypeError, "tuple", lambda p: SGD(0.1, [("weight", p)])),
        (TypeError, "learning_rate", lambda p: SGD(1, [p])),
        (ValueError, "learning_rate", lambda p: SGD(None, [p])),
        (TypeError, "grad_clip", lambda p: SGD(0.1, [p], grad_clip=1.0)),
        (TypeError, "weight_decay", lambda p: SGD(0.1, [p], weight_decay="0.1")),
        (TypeError, "weight_decay", lambda p: AdamW(parameters=[p], weight_decay=L2Decay(1))),
        (ValueError, "beta1.*1.0", lambda p: Adam(beta1=1.0, parameters=[p])),
        (ValueError, "beta2.*-1", lambda p: Adam(parameters=[{"params": p, "beta2": -1}])),
        (ValueError, "epsilon", lambda p: AdamW(epsilon=-1.0, parameters=[p])),
        (AssertionError, "params", lambda p: SGD(0.1, [{"param": [p]}])),
        (ValueError, "more than one", lambda p: SGD(0.1, [{"params": p}, {"params": p}])),
        (RuntimeError, "scheduler", lambda p: SGD(lr.StepDecay(0.1, 1), [p]).set_lr(0.1)),
        (TypeError, "LRScheduler", lambda p: SGD(0.1, [p]).set_lr_scheduler(0.1)),
        (NotImplementedError, "subclass", lambda p: Optimizer(0.1, [p]).apply_gradients([(p, p)])),
    ],
)
def test_bad_arguments(error, words, call):
    with pytest.raises(error, match=words):
        call(parameters()[0])


@pytest.mark.parametrize("cls", [Adam, AdamW])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("lazy", [False, True])
def test_lazy_mode_skips_the_unused_rows_of_a_sparse_embedding(cls, sparse, lazy):
    table = paddle.nn.Embedding(2, 3, sparse=sparse)
    optimizer = cls(0.1, parameters=table.parameters(), lazy_mode=lazy)
    history = []
    for row in (0, 1):
        table(paddle.to_tensor([row])).sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        tensors = [table.weight, *optimizer.state_dict().values()]
        history.append(np.stack([x.numpy() for x in tensors if x.ndim == 2]))
    changed = history[0] != history[1]
    assert changed[:, 1].all()
    assert (changed[:, 0] != (sparse and lazy)).all()


def test_the_decay_of_groups_does_not_reach_a_later_optimizer():
    param = paddle.nn.Parameter(paddle.ones([1]))
    Adam(parameters=[{"params": [param]}], weight_decay=0.5)
    param.grad = paddle.zeros([1])
    SGD(1.0, [param]).step()
    assert param.item() == 1
