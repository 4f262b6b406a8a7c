import numpy as np
import pytest
from scipy import signal, special

import paddle.v2 as paddle
from paddle.v2 import activation, attr, data_type, layer, pooling

RNG = np.random.default_rng(0)
LINEAR = activation.Linear()


def dense(size, name="x", **options):
    return layer.data(name, data_type.dense_vector(size), **options)


def run(output, *columns, **options):
    """The inferred output, and the random parameters that gave it."""
    parameters = paddle.parameters.create(output)
    for name in parameters:
        parameters[name] = RNG.uniform(0.1, 1, parameters.get_shape(name))
    result = paddle.infer(output, parameters, list(zip(*columns, strict=True)), **options)
    return result, *(parameters[name] for name in parameters)


def close(actual, expected):
    np.testing.assert_allclose(actual, np.reshape(expected, (len(expected), -1)), 1e-4, 1e-5)


@pytest.mark.parametrize(
    ("act", "formula"),
    [
        (activation.Tanh, np.tanh),
        (activation.Sigmoid, special.expit),
        (activation.Softmax, lambda x: special.softmax(x, 1)),
        (activation.Relu, lambda x: x.clip(0)),
        (activation.BRelu, lambda x: x.clip(0, 24)),
        (activation.SoftRelu, lambda x: np.logaddexp(x, 0)),
        (activation.STanh, lambda x: 1.7159 * np.tanh(2 * x / 3)),
        (activation.Abs, abs),
        (activation.Square, np.square),
        (activation.Exp, np.exp),
        (activation.Log, np.log),
        (activation.Sqrt, np.sqrt),
        (activation.Reciprocal, np.reciprocal),
        (activation.SoftSign, lambda x: x / (1 + abs(x))),
    ],
)
def test_activations(act, formula):
    x = np.array([[-2.0, 0.5, 30.0]])
    with np.errstate(invalid="ignore"):
        close(run(layer.addto(dense(3), act()), x)[0], formula(x))


def test_fc_sums_its_inputs_and_defaults_to_tanh():
    a, b = RNG.normal(size=(5, 3)), RNG.normal(size=(5, 4))
    result, first, second, bias = run(layer.fc([dense(3, "a"), dense(4, "b")], 2), a, b)
    close(result, np.tanh(a @ first + b @ second + bias))


def test_sparse_inputs_act_as_their_dense_forms():
    ones = layer.data("ones", data_type.sparse_binary_vector(4))
    floats = layer.data("floats", data_type.sparse_float_vector(4))
    output = layer.concat([layer.fc([ones, floats], 2, LINEAR), floats])
    result, first, second, bias = run(
        output, [[0, 3], [], [2]], [[(1, 2.0)], [(0, 1), (3, -1)], []]
    )
    a = np.array([[1, 0, 0, 1], [0, 0, 0, 0], [0, 0, 1, 0]])
    b = np.array([[0, 2, 0, 0], [1, 0, 0, -1], [0, 0, 0, 0]])
    close(result, np.hstack([a @ first + b @ second + bias, b]))


def test_projections():
    word, x = layer.data("word", data_type.integer_value(6)), dense(3)
    with layer.mixed(3, bias_attr=True) as total:
        total += layer.table_projection(word)
        total += layer.full_matrix_projection(x)
        total += layer.identity_projection(x)
    words, values = [5, 0], RNG.normal(size=(2, 3))
    result, table, weight, bias = run(total, words, values)
    close(result, table[words] + values @ weight + values + bias)
    result, table = run(layer.embedding(word, 4), words)
    close(result, table[words])


def test_dropout_scales_in_testing():
    close(run(layer.dropout(dense(2), 0.25), [[4.0, 8.0]])[0], [[3, 6]])


@pytest.mark.parametrize("shared", [True, False])
def test_convolution_takes_x_before_y(shared):
    images = RNG.normal(size=(2, 3, 5, 6))
    source = dense(90, height=5, width=6)
    output = layer.img_conv(
        source, [3, 2], 4, act=LINEAR, stride=[2, 1], padding=[1, 0], shared_biases=shared
    )
    result, weight, bias = run(output, images)
    padded = np.pad(images, [(0, 0), (0, 0), (0, 0), (1, 1)])
    expected = np.array(
        [
            [signal.correlate(x, w, "valid")[0, :, ::2] for w in weight.reshape(4, 3, 2, 3)]
            for x in padded
        ]
    )
    close(result, expected + bias.reshape((4, 1, 1) if shared else (4, 4, 3)))


def test_transposed_convolution():
    images = RNG.normal(size=(2, 1, 3, 3))
    output = layer.img_conv(dense(9), 2, 2, None, 1, LINEAR, stride=2, bias_attr=False, trans=True)
    result, weight = run(output, images)
    close(result, [[np.kron(x[0], w) for w in weight.reshape(2, 2, 2)] for x in images])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [-1, -3, -7, -9]),
        ({"ceil_mode": False}, [-1]),
        ({"pool_type": pooling.Avg()}, [-3, -4.5, -7.5, -9]),
        ({"pool_type": pooling.Avg(), "exclude_mode": False}, [-3, -2.25, -3.75, -2.25]),
        ({"padding": 1}, [-1, -2, 0, -4, -5, 0, 0, 0, 0]),
    ],
)
def test_pooling_rounds_up(options, expected):
    output = layer.img_pool(dense(9), 2, num_channels=1, stride=2, **options)
    close(run(output, [-np.arange(1, 10)])[0], [expected])


def test_batch_norm_infers_with_its_statistics():
    x = RNG.normal(size=(6, 3))
    source = dense(3)
    result, scale, mean, variance, shift = run(layer.batch_norm(source), x)
    close(result, ((x - mean) / np.sqrt(variance + 1e-5) * scale + shift).clip(0))
    result, scale, _, _, shift = run(layer.batch_norm(source, LINEAR, use_global_stats=False), x)
    close(result, (x - x.mean(0)) / np.sqrt(x.var(0) + 1e-5) * scale + shift)


def test_costs():
    x, target, weight = dense(3), dense(3, "target"), dense(1, "weight")
    label = layer.data("label", data_type.integer_value(3))
    rows = [[0.2, 0.3, 0.5], [0.1, 0.8, 0.1]]
    close(run(layer.cross_entropy_cost(x, label), rows, [2, 0])[0], -np.log([0.5, 0.1]))
    squared = layer.square_error_cost(x, target, weight, coeff=5)
    close(run(squared, rows, np.zeros((2, 3)), [1, 2])[0], [0.38, 1.32])
    softmax = layer.addto(x, activation.Softmax())
    close(run(layer.classification_cost(softmax, label), [[0, 500, 0]], [0])[0], [500])


def test_fields_and_feeding():
    best = layer.max_id(dense(3))
    rows = [[0.2, 0.3, 0.5], [0.1, 0.8, 0.1]]
    ids, chances = run(best, "ab", rows, feeding={"x": 1}, field=["id", "prob"])[0]
    assert ids.tolist() == [2, 1]
    close(chances, [0.5, 0.8])
    with pytest.raises(ValueError, match=r"has the fields \['id', 'prob'\]"):
        run(best, rows)


def test_one_inference_serves_any_batch_and_sees_new_values():
    output = layer.fc(dense(2), 1, LINEAR, param_attr=attr.Param("w"), bias_attr=False)
    parameters = paddle.parameters.create(output)
    model = paddle.inference.Inference(parameters, output)
    for count in (3, 1, 4):
        parameters["w"] = np.full((2, 1), count)
        close(model.infer([([1, 2],)] * count), [3 * count] * count)


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ([([1, 2], 3)], "takes 0 to 2, but got 3"),
        ([([1, 2], -1)], "takes 0 to 2, but got -1"),
        ([([1, 2], 0.5)], "single integers"),
        ([([1, 2, 3], 0)], "is 2 floats"),
        ([([1, 2], 0), ([1], 0)], "same count of numbers"),
        ([([1, 2],)], "'label' is fed from column 1"),
        ([], "at least one sample"),
    ],
)
def test_bad_samples_are_named(batch, message):
    cost = layer.cross_entropy_cost(dense(2), layer.data("label", data_type.integer_value(3)))
    with pytest.raises(ValueError, match=message):
        paddle.infer(cost, paddle.parameters.create(cost), batch)
