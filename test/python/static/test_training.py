import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle import nn, optimizer, static
from paddle.nn import functional as F

RNG = np.random.default_rng(0)
X = RNG.standard_normal((16, 4)).astype("float32")
LABEL = (X[:, :1] > 0).astype("int64")
FEED = {"x": X, "label": LABEL}


def network():
    return nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.BatchNorm1D(8), nn.Linear(8, 2))


def build():
    net = network()
    logits = net(static.data("x", [None, 4]))
    return net, logits, F.cross_entropy(logits, static.data("label", [None, 1], "int64"))


def test_gradients_of_any_order(exe):
    x, other = static.data("x", [None]), static.data("other", [1])
    x.stop_gradient = False
    first, none = static.gradients(x**3, [x, other])
    (second,) = static.gradients(first, x)
    assert none is None
    assert first.name == "x@GRAD"
    results = exe.run(feed={"x": X[0]}, fetch_list=["x@GRAD", second])
    assert_allclose(results, [3 * X[0] ** 2, 6 * X[0]], rtol=1e-6)


def test_gradient_options(exe):
    x, seed = static.data("x", [4]), static.data("seed", [4])
    x.stop_gradient = False
    hidden = x * 2
    (weighted,) = static.gradients([hidden + x], [x], [seed])
    (blocked,) = static.gradients([hidden + x], [x], no_grad_set={hidden.name})
    (inner,) = static.gradients([hidden * hidden], [hidden])
    results = exe.run(feed={"x": X[0], "seed": X[1]}, fetch_list=[weighted, blocked, inner])
    assert_allclose(results, [3 * X[1], np.ones(4), 4 * X[0]], rtol=1e-6)
    with pytest.raises(ValueError, match="target_gradients"):
        static.gradients([hidden], [x], [seed, seed])


def test_append_backward(exe, start):
    loss = static.nn.fc(static.data("x", [None, 4]), 1).sum()
    static.create_parameter([1], "float32")
    pairs = static.append_backward(loss)
    assert [(p.name, g.name) for p, g in pairs] == [
        ("fc_0.w_0", "fc_0.w_0@GRAD"),
        ("fc_0.b_0", "fc_0.b_0@GRAD"),
    ]
    assert len(static.append_backward(loss, ["fc_0.w_0"])) == 1
    assert len(static.append_backward(loss, no_grad_set={"fc_0.w_0"})) == 1
    start()
    weight, bias = exe.run(feed={"x": X}, fetch_list=[g for _, g in pairs])
    assert_allclose(weight[:, 0], X.sum(0), atol=1e-5)
    assert bias == [16]


OPTIMIZERS = {
    "sgd": lambda rate, **more: optimizer.SGD(rate, weight_decay=0.01, **more),
    "momentum": lambda rate, **more: optimizer.Momentum(
        rate, grad_clip=nn.ClipGradByGlobalNorm(0.1), **more
    ),
    "adam": lambda rate, **more: optimizer.Adam(rate, epsilon=1e-4, **more),
    "adamw": lambda rate, **more: optimizer.AdamW(
        rate, epsilon=1e-4, apply_decay_param_fun=lambda name: ".w_" in name, **more
    ),
    "rmsprop": lambda rate, **more: optimizer.RMSProp(rate, **more),
    "adagrad": lambda rate, **more: optimizer.Adagrad(rate, **more),
    "lamb": lambda rate, **more: optimizer.Lamb(rate, **more),
}


@pytest.mark.parametrize("make", OPTIMIZERS.values(), ids=OPTIMIZERS)
def test_training_follows_dynamic_mode(exe, start, make):
    with paddle.base.dygraph.guard():
        paddle.seed(1)
        net, schedule, expected = network(), optimizer.lr.StepDecay(0.05, 2, 0.5), []
        eager = make(schedule, parameters=net.parameters())
        for _ in range(6):
            loss = F.cross_entropy(net(paddle.to_tensor(X)), paddle.to_tensor(LABEL))
            loss.backward()
            eager.step()
            eager.clear_grad()
            schedule.step()
            expected.append(float(loss))
        weights = {key: value.numpy() for key, value in net.state_dict().items()}

    net, _, loss = build()
    schedule = optimizer.lr.StepDecay(0.05, 2, 0.5)
    make(schedule).minimize(loss)
    for _ in range(2):  # The startup program resets the optimizer too.
        paddle.seed(1)
        start()
        schedule.step(0)
        losses = []
        for _ in range(6):
            losses += exe.run(feed=FEED, fetch_list=[loss])
            schedule.step()
        assert_allclose(losses, expected, rtol=2e-4)
    paddle.disable_static()
    for key, value in net.state_dict().items():
        assert_allclose(value.numpy(), weights[key], atol=2e-4)


def test_a_test_clone_needs_no_label_and_changes_nothing(exe, main, start):
    _, logits, loss = build()
    before = main.clone(for_test=True)
    optimizer.Adam(0.05).minimize(loss)
    start()
    for _ in range(40):
        exe.run(feed=FEED)
    state = {name: np.array(value) for name, value in main.state_dict().items()}
    for test in (before, main.clone(for_test=True)):
        (scores,) = exe.run(test, {"x": X}, [logits])
        assert_array_equal(scores.argmax(1), LABEL[:, 0])
    for name, value in main.state_dict().items():
        assert_array_equal(np.array(value), state[name])
    assert "linear_0.w_0_moment1_0" in state


def test_a_fetched_parameter_is_the_updated_one(exe, start):
    weight = static.create_parameter([1], "float32", default_initializer=nn.initializer.Constant(1))
    doubled = weight * 2
    sgd = optimizer.SGD(0.25)
    sgd.minimize(doubled.sum())
    start()
    assert exe.run(fetch_list=[weight, doubled]) == [0.5, 2]
    sgd.set_lr(1.0)
    assert exe.run(fetch_list=[weight]) == [-1.5]
    static.global_scope().find_var("learning_rate_0").get_tensor().set(np.float32(0.5))
    assert exe.run(fetch_list=[weight, "learning_rate_0"]) == [-2.5, 0.5]


def test_minimize_outside_the_guard(exe, main, start):
    other = static.Program()
    with static.program_guard(other):
        loss = static.nn.fc(static.data("x", [None, 4]), 1).sum()
    paddle.optimizer.SGD(1.0).minimize(loss)
    start()
    assert exe.run(other, {"x": X}, ["fc_0.b_0"]) == [-16]
    assert exe.run(main) == main.all_parameters() == []


def test_fetching_what_minimize_returned_selects_its_update(exe, start):
    a, b = (static.create_parameter([1], "float32", is_bias=True) for _ in range(2))
    loss = (a + b).sum()
    first = optimizer.SGD(1.0).minimize(loss, parameters=[a])
    optimizer.SGD(1.0, parameters=[b]).minimize(loss)
    start()
    assert exe.run(fetch_list=[a, b]) == [-1, -1]
    assert exe.run(fetch_list=[a, b, first], use_prune=True) == [-2, -1]


def test_backward_and_apply_gradients(exe, start):
    weight = static.create_parameter([1], "float32", is_bias=True)
    sgd = optimizer.SGD(1.0)
    sgd.apply_gradients([(p, g * 3) for p, g in sgd.backward(weight.sum())])
    start()
    assert exe.run(fetch_list=[weight]) == [-3]
    with pytest.raises(RuntimeError, match="minimize"):
        sgd.step()


def test_a_learning_rate_that_the_program_computes(exe, start):
    weight = static.create_parameter([1], "float32", is_bias=True)
    rate = static.create_global_var([1], 0, "float32", persistable=True)
    rate.add_(paddle.ones([1]))
    optimizer.SGD(rate * 2).minimize(weight.sum())
    start()
    assert [exe.run(fetch_list=[weight])[0] for _ in range(3)] == [-2, -6, -12]


def test_optimizer_state_round_trip(exe, start, tmp_path):
    net, _, loss = build()
    adam = optimizer.Adam(0.05)
    adam.minimize(loss)
    start()
    exe.run(feed=FEED)
    paddle.save(net.state_dict(), tmp_path / "net")
    paddle.save(adam.state_dict(), tmp_path / "adam")
    expected = [exe.run(feed=FEED, fetch_list=[loss]) for _ in range(3)]
    start()
    net.set_state_dict(paddle.load(tmp_path / "net"))
    adam.set_state_dict(paddle.load(tmp_path / "adam"))
    assert [exe.run(feed=FEED, fetch_list=[loss]) for _ in range(3)] == expected


def test_exponential_moving_average(exe, main, start):
    weight = static.create_parameter([1], "float32", is_bias=True)
    optimizer.SGD(1.0).minimize(-weight.sum())
    average = static.ExponentialMovingAverage(0.5)
    average.update()
    start()
    for _ in range(3):
        exe.run()
    with average.apply(exe):
        assert_allclose(weight.numpy(), [(1 + 2 * 2 + 4 * 3) / 7])
    assert weight.numpy() == [3]


@pytest.mark.parametrize("for_test", [False, True])
def test_accuracy_and_auc(exe, main, start, for_test):
    scores, label = static.data("scores", [None, 2]), static.data("label", [None, 1], "int64")
    total, latest, _ = static.auc(scores, label)
    fetches = [static.accuracy(scores, label), total, latest]
    start()

    def run(probabilities, labels):
        feed = {"scores": [[1 - p, p] for p in probabilities], "label": [[y] for y in labels]}
        return exe.run(main.clone(for_test), feed, fetches)

    assert_allclose(run([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1]), [0.75, 0.75, 0.75])
    assert_allclose(run([0.9, 0.2], [0, 1]), [0, 4 / 9, 0])
