import io

import numpy as np
import pytest
from sklearn import datasets

import paddle.v2 as paddle
from paddle.v2 import activation, attr, data_type, event, layer, optimizer

RNG = np.random.default_rng(0)
LINEAR = activation.Linear()
ERROR = "classification_error_evaluator"
X, Y = RNG.normal(size=(5, 4, 3)), RNG.normal(size=(5, 4, 2))  # Five batches of four.
START = RNG.normal(size=(3, 2))


def batches(samples, size):
    return paddle.batch(paddle.reader.shuffle(lambda: samples, len(samples)), size)


def fit(cost, rule, reader, passes, **options):
    parameters = paddle.parameters.create(cost)
    trainer = paddle.trainer.SGD(cost, parameters, rule)
    trainer.train(reader, passes, **options)
    return trainer, parameters


@pytest.fixture(scope="module")
def digits():
    images, labels = datasets.load_digits(return_X_y=True)
    samples = list(zip(images / 16, labels, strict=True))
    return [s for i, s in enumerate(samples) if i % 5], samples[::5]


def test_regression_finds_the_line():
    x = layer.data("x", data_type.dense_vector(3))
    cost = layer.square_error_cost(
        layer.fc(x, 1, LINEAR), layer.data("y", data_type.dense_vector(1))
    )
    samples = [(row @ [1, -2, 3] + 4, "unused", row) for row in RNG.normal(size=(101, 3))]
    rule = optimizer.Momentum(0, learning_rate=0.01)
    trainer, _ = fit(cost, rule, batches(samples, 10), 10, feeding={"x": 2, "y": 0})
    assert trainer.test(batches(samples, 7), ["y", "other", "x"]).cost < 1e-6
    stream = io.BytesIO()
    trainer.save_parameter_to_tar(stream)
    loaded = paddle.parameters.Parameters.from_tar(io.BytesIO(stream.getvalue()))
    np.testing.assert_allclose(
        np.vstack([loaded[name] for name in loaded]).T, [[1, -2, 3, 4]], 1e-3
    )


def perceptron(image):
    return layer.dropout(layer.fc(image, 64, activation.Relu()), 0.1)


def convolutional(image):
    return paddle.networks.img_conv_group(
        image, [8, 16], 2, 1, conv_with_batchnorm=True, pool_stride=2
    )


@pytest.mark.parametrize(
    ("features", "passes", "bound"), [(perceptron, 10, 0.05), (convolutional, 4, 0.03)]
)
def test_digit_classifiers_learn(digits, features, passes, bound):
    train, test = digits
    predict = layer.fc(
        features(layer.data("image", data_type.dense_vector(64))), 10, activation.Softmax()
    )
    cost = layer.classification_cost(predict, layer.data("label", data_type.integer_value(10)))
    trainer, parameters = fit(cost, optimizer.Adam(learning_rate=0.005), batches(train, 32), passes)
    error = trainer.test(batches(test, 100)).metrics[ERROR]
    assert error < bound
    guesses = paddle.infer(layer.max_id(predict), parameters, test, field="id")
    assert np.mean(guesses != [label for _, label in test]) == pytest.approx(error)


def test_n_gram_embeddings_predict_the_next_word():
    words = [layer.data(f"word{i}", data_type.integer_value(7)) for i in range(3)]
    shared = attr.Param("_proj", initial_std=0.1, sparse_update=True)
    context = layer.concat([layer.table_projection(word, 8, shared) for word in words[:2]])
    predict = layer.fc(layer.fc(context, 64), 7, activation.Softmax())
    samples = [(a, b, (a + 2 * b) % 7) for a in range(7) for b in range(7)]
    cost = layer.classification_cost(predict, words[2])
    trainer, parameters = fit(cost, optimizer.AdaGrad(learning_rate=0.2), batches(samples, 49), 300)
    assert trainer.test(batches(samples, 49)).metrics[ERROR] == 0
    assert parameters.get("_proj").shape == (7 * 8,)


def test_a_sparse_model_learns_which_words_matter():
    words = layer.data("words", data_type.sparse_binary_vector(50))
    predict = layer.fc(words, 2, activation.Softmax())
    cost = layer.classification_cost(predict, layer.data("label", data_type.integer_value(2)))
    bags = [RNG.choice(50, RNG.integers(8), replace=False) for _ in range(300)]
    samples = [(bag, int((bag < 5).any())) for bag in bags]
    trainer, _ = fit(cost, optimizer.Adamax(learning_rate=0.2), batches(samples, 20), 10)
    assert trainer.test(batches(samples, 64)).metrics[ERROR] < 0.01


# Update rules, against their formulas


def linear_trainer(rule, cost_options=None, layer_attr=None, **param):
    x, y = layer.data("x", data_type.dense_vector(3)), layer.data("y", data_type.dense_vector(2))
    output = layer.fc(x, 2, LINEAR, None, attr.Param("w", **param), False, layer_attr)
    cost = layer.square_error_cost(output, y, **cost_options or {})
    parameters = paddle.parameters.create(cost)
    parameters["w"] = START
    return paddle.trainer.SGD(cost, parameters, rule), parameters


def reader():
    return (list(zip(x, y, strict=True)) for x, y in zip(X, Y, strict=True))


def check_rule(rule, step, *, errors=lambda e: e, cost=None, layer_attr=None, **param):
    """`step(w, gradient, state, t)` gives the next w."""
    trainer, parameters = linear_trainer(rule, cost, layer_attr, **param)
    trainer.train(reader)
    w, state = START, np.zeros((3, *START.shape))
    for t, (x, y) in enumerate(zip(X, Y, strict=True), 1):
        w = step(w, x.T @ errors(2 * (x @ w - y)), state, t)
    np.testing.assert_allclose(parameters["w"], w.ravel(), 2e-4, 1e-5)


def adagrad(g, s, t):
    s[1] += g**2
    return (s[1] + 1e-6) ** -0.5


def decayed_adagrad(g, s, t):
    s[1] = 0.95 * s[1] + (1 if t == 1 else 0.05) * g**2
    return (s[1] + 1e-6) ** -0.5


def rmsprop(g, s, t):
    decayed_adagrad(g, s, t)
    s[2] = 0.95 * s[2] + 0.05 * g
    return (s[1] - s[2] ** 2 + 1e-6) ** -0.5


def adadelta(g, s, t):
    s[1] = 0.95 * s[1] + 0.05 * g**2
    scale = ((s[2] + 1e-6) / (s[1] + 1e-6)) ** 0.5
    s[2] = 0.95 * s[2] + 0.05 * (scale * g) ** 2
    return scale


@pytest.mark.parametrize(
    ("kind", "scale"),
    [
        (optimizer.Momentum, lambda g, s, t: 0.05),
        (optimizer.AdaGrad, adagrad),
        (optimizer.DecayedAdaGrad, decayed_adagrad),
        (optimizer.RMSProp, rmsprop),
        (optimizer.AdaDelta, adadelta),
    ],
)
def test_the_rate_sits_inside_the_velocity(kind, scale):
    def step(w, g, s, t):
        s[0] = 0.5 * s[0] - 2 * 0.2 / (1 + 0.3 * 4 * t) * scale(g, s, t) * (g + 0.7 * w)
        return w + s[0]

    rule = kind(
        learning_rate=0.01 if kind is optimizer.Momentum else 0.2,
        learning_rate_decay_a=0.3,
        learning_rate_decay_b=1,
        regularization=optimizer.L2Regularization(0.7),
    )
    check_rule(rule, step, momentum=0.5, learning_rate=2, l2_rate=0)


def test_adam():
    def step(w, g, s, t):
        s[0], s[1] = 0.9 * s[0] + 0.1 * g, 0.999 * s[1] + 0.001 * g**2
        return w - 0.3 * (1 - 0.999**t) ** 0.5 / (1 - 0.9**t) * s[0] / (s[1] ** 0.5 + 0.5)

    check_rule(optimizer.Adam(epsilon=0.5, learning_rate=0.1), step, learning_rate=3)


def test_adamax():
    def step(w, g, s, t):
        s[0], s[1] = 0.9 * s[0] + 0.1 * g, np.maximum(0.999 * s[1], abs(g))
        return w - 0.1 / (1 - 0.9**t) * s[0] / s[1]

    check_rule(optimizer.Adamax(learning_rate=0.1), step)


@pytest.mark.parametrize(
    ("name", "a", "b", "rate"),
    [
        ("constant", 1, 1, lambda n: 0.01),
        ("caffe_poly", 14, 2, lambda n: 0.01 * max(1 - n / 14, 0) ** 2),
        ("exp", 0.5, 6, lambda n: 0.01 * 0.5 ** (n / 6)),
        ("discexp", 0.5, 6, lambda n: 0.01 * 0.5 ** (n // 6)),
        ("linear", 0.0005, 0.003, lambda n: max(0.01 - 0.0005 * n, 0.003)),
        ("manual", 0, 0, lambda n: 0.01 if n <= 8 else 0.005),
    ],
)
def test_schedules_count_samples(name, a, b, rate):
    rule = optimizer.Momentum(
        learning_rate=0.01,
        learning_rate_schedule=name,
        learning_rate_decay_a=a,
        learning_rate_decay_b=b,
        learning_rate_args="8:1.0,12:0.5",
    )
    check_rule(rule, lambda w, g, s, t: w - rate(4 * t) * g)


def test_clipping_coeff_and_l1():
    def step(w, g, s, t):
        w = w - 0.05 * g.clip(-2, 2)
        return np.sign(w) * (abs(w) - 0.05 * 1.5).clip(0)

    check_rule(
        optimizer.Momentum(learning_rate=0.05, gradient_clipping_threshold=2),
        step,
        errors=lambda e: (0.5 * e).clip(-1, 1),
        cost={"coeff": 0.5},
        layer_attr=attr.Extra(error_clipping_threshold=1),
        l1_rate=1.5,
    )


def test_a_static_parameter_stays():
    check_rule(optimizer.Adam(), lambda w, g, s, t: w, is_static=True)


# Events


def test_events_come_in_order_with_mean_costs():
    trainer, _ = linear_trainer(optimizer.Momentum(learning_rate=0))
    events = []
    trainer.train(reader, 2, events.append)
    step = [event.BeginIteration, event.EndForwardBackward, event.EndIteration]
    assert list(map(type, events)) == [event.BeginPass, *step * 5, event.EndPass] * 2
    costs = ((X @ START - Y) ** 2).sum(2)
    assert events[-2] == event.EndIteration(1, 4, pytest.approx(costs[4].mean()), {})
    assert trainer.test(reader).cost == pytest.approx(costs.mean())


def test_the_gradients_of_an_event_are_those_that_the_update_uses():
    rule = optimizer.Momentum(learning_rate=0.01)
    trainer, parameters = linear_trainer(rule, layer_attr=attr.Extra(drop_rate=0.5))
    expected = []

    def handle(happened):
        if isinstance(happened, event.EndForwardBackward):
            expected.append(parameters["w"] - 0.01 * parameters.get_grad("w"))
        elif isinstance(happened, event.EndIteration):
            np.testing.assert_allclose(parameters["w"], expected[-1], 1e-5)
            assert not parameters.get_grad("w").any()

    trainer.train(reader, event_handler=handle)
    assert not np.allclose(expected[-1], START.ravel())


def test_metrics_weigh_samples_not_batches():
    scores = layer.addto(layer.data("x", data_type.dense_vector(3)), activation.Softmax())
    label, weight = (
        layer.data("y", data_type.integer_value(3)),
        layer.data("w", data_type.dense_vector(1)),
    )
    cost = layer.classification_cost(scores, label, weight)
    paddle.evaluator.classification_error(scores, label, "top2", top_k=2)
    samples = [([3, 2, 1], 0, 1), ([3, 2, 1], 1, 2), ([3, 2, 1], 2, 5)]
    events = []
    fit(cost, optimizer.Adam(), paddle.batch(lambda: samples, 2), 1, event_handler=events.append)
    assert events[-1].metrics == pytest.approx({ERROR: 7 / 8, "top2": 1 / 3})


def test_bad_trainers_are_refused():
    cost = layer.fc(layer.data("x", data_type.dense_vector(1)), 1)
    parameters = paddle.parameters.create(cost)
    with pytest.raises(TypeError, match="update_equation"):
        paddle.trainer.SGD(cost, parameters, "adam")
    with pytest.raises(NotImplementedError, match="parameter servers"):
        paddle.trainer.SGD(cost, parameters, optimizer.Adam(), is_local=False)
    with pytest.raises(ValueError, match=r"paddle\.batch"):
        fit(cost, optimizer.Adam(), lambda: [(1.0,)], 1)
