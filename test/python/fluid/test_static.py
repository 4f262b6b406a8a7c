import math

import numpy as np
import pytest
from sklearn import datasets

import paddle
from paddle import fluid
from paddle.fluid import layers as L

PLACE = fluid.CPUPlace()
X = np.random.default_rng(0).normal(size=(8, 3)).astype("float32")


def value(name):
    return np.array(fluid.global_scope().find_var(name).get_tensor())


def ramp(name="w", slope=(3.0, 4.0)):
    """A loss whose gradient is `slope`, of a parameter that starts at zero."""
    w = L.create_parameter([2], "float32", name, default_initializer=fluid.initializer.Constant())
    return L.reduce_sum(w * L.assign(np.array(slope, "float32")))


def test_variables_have_the_shapes_of_paddle_1(start):
    x = L.data("x", [1, 3])
    hidden = L.fc(x, 5)
    assert (x.shape, hidden.shape, L.mean(hidden).shape) == ((-1, 1, 3), (-1, 5), (1,))
    assert L.data("y", [-1, 2]).shape == (-1, 2)
    assert hidden[0, 1].shape == (1,)
    assert isinstance(hidden, fluid.Variable)
    assert [p.name for p in fluid.default_main_program().all_parameters()] == [
        "fc_0.w_0",
        "fc_0.b_0",
    ]
    (result,) = start().run(feed={"x": X.astype("float64")}, fetch_list=[hidden.name])
    np.testing.assert_allclose(result, X @ value("fc_0.w_0"), 1e-4)


def test_only_fluid_data_checks_its_feeds(start):
    doubled = fluid.data("x", [None, 2]) * 2
    with pytest.raises(ValueError, match=r"'x' is float32 \[-1, 2\]"):
        start().run(feed={"x": X}, fetch_list=[doubled])


def test_eager_code_runs_between_the_lines_of_a_program(start):
    x = fluid.data("x", [None, 3])
    offset = paddle.ones([3]) * 2
    assert L.mean(offset).numpy().tolist() == [2]
    result = L.elementwise_add(x, offset) + offset
    assert type(offset) is paddle.Tensor
    np.testing.assert_allclose(start().run(feed={"x": X}, fetch_list=[result])[0], X + 4, 1e-6)


def test_a_script_may_also_enable_static_mode(start):
    paddle.enable_static()
    try:
        loss = paddle.tanh(ramp())
        fluid.optimizer.SGD(1).minimize(loss)
        start().run()
    finally:
        paddle.disable_static()
    np.testing.assert_allclose(value("w"), [-3, -4])


def test_operators_on_a_layers_parameter_join_the_program(main, start):
    L.fc(fluid.data("x", [None, 3]), 1, param_attr=fluid.initializer.Constant(2))
    weight = main.global_block().var("fc_0.w_0")
    fluid.optimizer.SGD(0.25).minimize(L.reduce_sum(weight * weight))
    start().run()
    np.testing.assert_allclose(value("fc_0.w_0"), np.ones((3, 1)))


def test_gradients(start):
    x = L.data("x", [3], stop_gradient=False)
    (gradient,) = fluid.gradients(L.reduce_sum(x * x), x)
    np.testing.assert_allclose(start().run(feed={"x": X}, fetch_list=[gradient / 2])[0], X)


@pytest.mark.parametrize("filenames", [(None, None), ("model", "params")])
def test_a_convolutional_net_trains_saves_and_infers(main, start, tmp_path, filenames):
    images, labels = datasets.load_digits(return_X_y=True)
    samples = list(zip(images / 16, labels, strict=True))
    train, test = [s for i, s in enumerate(samples) if i % 5], samples[::5]
    image, label = L.data("image", [1, 8, 8]), L.data("label", [1], dtype="int64")
    x = fluid.nets.img_conv_group(
        image, [8], 1, conv_act="relu", conv_with_batchnorm=True, conv_batchnorm_drop_rate=0.1
    )
    x = fluid.nets.simple_img_conv_pool(x, 16, 3, 2, 2, act="relu")
    predict = L.fc(x, 10, act="softmax")
    loss, accuracy = L.mean(L.cross_entropy(predict, label)), L.accuracy(predict, label)
    test_program = main.clone(for_test=True)
    fluid.optimizer.Adam(0.01).minimize(loss)

    executor, feeder = start(), fluid.DataFeeder(["image", label], PLACE)
    compiled = fluid.CompiledProgram(main).with_data_parallel(loss.name)
    for batch in fluid.io.batch(lambda: train * 5, 32)():
        executor.run(compiled, feeder.feed(batch), [loss.name])
    score, expected = executor.run(test_program, feeder.feed(test), [accuracy, predict])
    assert score[0] > 0.95

    fluid.io.save_inference_model(tmp_path, ["image"], [predict], executor, None, *filenames)
    with fluid.scope_guard(fluid.core.Scope()):
        program, names, targets = fluid.io.load_inference_model(tmp_path, executor, *filenames)
        (actual,) = executor.run(program, {names[0]: feeder.feed(test)["image"]}, targets)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_the_feeder_names_what_does_not_fit():
    feeder = fluid.DataFeeder([L.data("x", [2]), L.data("y", [1], dtype="int64")], PLACE)
    feed = feeder.feed(iter([([1, 2], 3)]))
    assert [(a.shape, a.dtype) for a in feed.values()] == [((1, 2), "float32"), ((1, 1), "int64")]
    for sample, message in [
        (([1], 3), r"'x' is \[2\]"),
        (([1, 2],), "column 1"),
        (([1, 2], 3, 4), "has 3"),
    ]:
        with pytest.raises(ValueError, match=message):
            feeder.feed([sample])


@pytest.mark.parametrize("filename", [None, "all"])
def test_persistables_resume_training_and_params_do_not(start, tmp_path, filename):
    fluid.optimizer.Momentum(L.exponential_decay(1, 1, 0.5), 0.9).minimize(ramp())
    executor = start()
    executor.run()
    fluid.io.save_persistables(executor, tmp_path / "state", filename=filename)
    fluid.io.save_params(executor, tmp_path / "weights", filename=filename)
    for load, folder, moved in [
        (fluid.io.load_persistables, "state", 1.95),
        (fluid.io.load_params, "weights", 2),
    ]:
        load(start(), tmp_path / folder, filename=filename)
        executor.run()
        np.testing.assert_allclose(value("w"), [-3 * moved, -4 * moved], 1e-6)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            lambda **o: fluid.optimizer.SGDOptimizer(1, **o),
            lambda **o: paddle.optimizer.SGD(1.0, **o),
        ),
        (
            lambda **o: fluid.optimizer.Momentum(0.1, 0.5, None, True, **o),
            lambda **o: paddle.optimizer.Momentum(0.1, 0.5, use_nesterov=True, **o),
        ),
        (fluid.optimizer.Adam, paddle.optimizer.Adam),
        (fluid.optimizer.Adamax, paddle.optimizer.Adamax),
        (
            lambda **o: fluid.optimizer.Adagrad(0.1, 0.3, **o),
            lambda **o: paddle.optimizer.Adagrad(0.1, 0.3, **o),
        ),
        (
            lambda **o: fluid.optimizer.RMSProp(0.1, centered=True, **o),
            lambda **o: paddle.optimizer.RMSProp(0.1, centered=True, **o),
        ),
    ],
)
def test_optimizers_step_as_todays_do(old, new, start):
    clip = fluid.clip.GradientClipByGlobalNorm(1.0)
    old(
        regularization=fluid.regularizer.L2Decay(regularization_coeff=0.5), grad_clip=clip
    ).minimize(ramp())
    executor = start()
    w = paddle.create_parameter([2], "float32", is_bias=True)
    optimizer = new(parameters=[w], weight_decay=0.5, grad_clip=clip)
    for _ in range(3):
        executor.run()
        w.grad = paddle.to_tensor([3.0, 4.0])
        optimizer.step()
    np.testing.assert_allclose(value("w"), w.numpy(), 1e-5)


def test_clipping_and_training_chosen_parameters(start):
    loss = ramp("clipped") + ramp("free") + ramp("fixed")
    fluid.clip.set_gradient_clip(fluid.clip.GradientClipByGlobalNorm(1), ["clipped"])
    fluid.optimizer.SGD(1).minimize(loss, parameter_list=["clipped", "free"])
    start().run()
    values = [value(name) for name in ("clipped", "free", "fixed")]
    np.testing.assert_allclose(values, [[-0.6, -0.8], [-3, -4], [0, 0]], 1e-6)


@pytest.mark.parametrize("mode", ["static", "dygraph"])
@pytest.mark.parametrize(
    ("decay", "formula"),
    [
        (lambda: L.piecewise_decay([1, 3], [1, 0.5, 0.1]), [1, 0.5, 0.5, 0.1, 0.1].__getitem__),
        (lambda: L.exponential_decay(2, 2, 0.5), lambda t: 2 * 0.5 ** (t / 2)),
        (lambda: L.natural_exp_decay(2, 2, 0.5, True), lambda t: 2 * math.exp(-0.5 * (t // 2))),
        (lambda: L.inverse_time_decay(2, 2, 0.5), lambda t: 2 / (1 + t / 4)),
        (lambda: L.polynomial_decay(2, 3, 1, 2), lambda t: 1 + max(1 - t / 3, 0) ** 2),
        (lambda: L.polynomial_decay(1, 2, 0, cycle=True), [1, 0.5, 0, 0.25, 0].__getitem__),
        (lambda: L.cosine_decay(2, 2, 3), lambda t: 1 + math.cos(t // 2 * math.pi / 3)),
        (lambda: L.noam_decay(4, 2), lambda t: min((t + 1) ** -0.5, (t + 1) * 2**-1.5) / 2),
        (
            lambda: L.linear_lr_warmup(L.exponential_decay(8, 1, 0.5), 2, 0, 1),
            [0, 0.5, 2, 1, 0.5].__getitem__,
        ),
        (lambda: L.linear_lr_warmup(3, 2, 0, 1), [0, 0.5, 3, 3, 3].__getitem__),
    ],
)
def test_learning_rates_advance_by_themselves(decay, formula, mode, main, start):
    positions = []
    if mode == "static":
        loss = ramp(slope=(-1, 0))
        fluid.optimizer.SGD(decay()).minimize(loss)
        executor, test_program = start(), main.clone(for_test=True)
        for _ in range(5):
            positions.append(executor.run(fetch_list=["w"])[0][0])
            executor.run(test_program, fetch_list=[loss])
    else:
        with fluid.dygraph.guard():
            w = L.create_parameter([1], "float32", is_bias=True)
            optimizer = fluid.optimizer.SGD(decay(), [w])
            loss = -w
            loss.backward()
            for _ in range(5):
                optimizer.minimize(loss)
                positions.append(w.numpy()[0])
    np.testing.assert_allclose(positions, np.cumsum([formula(t) for t in range(5)]), 1e-5)


def test_a_test_that_fetches_the_rate_does_not_advance_it(main, start):
    rate = L.exponential_decay(1, 1, 0.5)
    fluid.optimizer.SGD(rate).minimize(ramp())
    executor, test = start(), main.clone(for_test=True)
    runs = [test, main, main, test, test, main]
    assert [executor.run(run, fetch_list=[rate])[0] for run in runs] == [1, 1, 0.5, 0.5, 0.5, 0.25]
