import copy
import pickle

import numpy as np
import pytest

import paddle
from paddle import nn
from paddle.nn import utils


def close(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(("dim", "shape"), [(0, [4]), (1, [3]), (-2, [3]), (-1, []), (None, [])])
def test_weight_norm_splits_and_rejoins_a_weight(dim, shape):
    layer, x = nn.Conv1D(3, 4, 2), paddle.randn([2, 3, 5])
    before = layer(x).numpy()
    assert utils.weight_norm(layer, dim=dim) is layer
    shapes = [(key, list(value.shape)) for key, value in layer.state_dict().items()]
    assert shapes == [("bias", [4]), ("weight_v", [4, 3, 2]), ("weight_g", shape)]
    close(layer(x), before)

    layer.weight_v.set_value(layer.weight_v * 7)
    layer.weight_g.set_value(layer.weight_g * 2)
    close(layer(x), before * 2)
    layer(x).square().sum().backward()
    close((layer.weight_v.grad * layer.weight_v).sum(), 0, 1e-3)
    assert layer.weight_g.grad.abs().min() > 0

    for twin in copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)):
        close(twin(x), before * 2)
    utils.remove_weight_norm(layer)
    assert list(layer.state_dict()) == ["bias", "weight"]
    close(layer(x), before * 2)


def test_weight_norm_refuses_what_it_cannot_do():
    layer = nn.Linear(2, 3)
    with pytest.raises(ValueError, match="no weight_norm"):
        utils.remove_weight_norm(layer)
    with pytest.raises(AssertionError, match="no axis 2"):
        utils.weight_norm(layer, dim=2)
    with pytest.raises(KeyError, match="'kernel'"):
        utils.weight_norm(layer, "kernel")
    utils.weight_norm(layer)
    with pytest.raises(RuntimeError, match="already"):
        utils.weight_norm(layer)


def test_spectral_norm_converges_in_training_only():
    layer, x = utils.spectral_norm(nn.Linear(3, 4), n_power_iterations=30), paddle.randn([2, 3])
    shapes = [(key, list(value.shape)) for key, value in layer.state_dict().items()]
    assert shapes == [("bias", [4]), ("weight_orig", [3, 4]), ("weight_u", [4]), ("weight_v", [3])]
    start = layer.weight_u.numpy()
    layer.eval()(x)
    close(layer.weight_u, start, 0)
    (layer.train()(x) + layer(x)).sum().backward()
    assert layer.weight_orig.grad.abs().sum() > 0
    close(np.linalg.norm(layer.weight.numpy(), 2), 1)


def test_spectral_norm_layer_keeps_its_vectors():
    layer, weight = nn.SpectralNorm([2, 3, 4], dim=1, power_iters=60), paddle.randn([2, 3, 4])
    start = layer.weight_u.numpy()
    largest = np.linalg.norm(weight.numpy().transpose(1, 0, 2).reshape(3, 8), 2)
    close(layer(weight), weight.numpy() / largest)
    close(layer.weight_u, start, 0)


def test_parameters_go_to_a_vector_and_back():
    source, target = nn.Linear(2, 3), nn.Linear(2, 3)
    vector = utils.parameters_to_vector(source.parameters())
    assert vector.tolist() == [*source.weight.flatten().tolist(), 0, 0, 0]
    utils.vector_to_parameters(vector, target.parameters())
    close(target.weight, source.weight.numpy(), 0)
    with pytest.raises(ValueError, match=r"9 values.*8"):
        utils.vector_to_parameters(vector[1:], target.parameters())


@pytest.mark.parametrize(
    ("name", "arguments", "mean", "std"),
    [
        ("constant_", [3.0], 3, 0),
        ("zeros_", [], 0, 0),
        ("ones_", [], 1, 0),
        ("uniform_", [], 0.5, 12**-0.5),
        ("normal_", [1.0, 2.0], 1, 2),
        ("trunc_normal_", [0.0, 1.0, -1.0, 1.0], 0, 0.5396),
        ("xavier_uniform_", [2.0], 0, 2 / 250**0.5),
        ("xavier_normal_", [], 0, 250**-0.5),
        ("kaiming_uniform_", [1], 0, 400**-0.5),
        ("kaiming_normal_", [0, "fan_out"], 0, 50**-0.5),
        ("orthogonal_", [3], 0, 3 / 20),
    ],
)
def test_init_functions(name, arguments, mean, std):
    weight = paddle.create_parameter([400, 100], "float32")
    getattr(nn.init, name)(weight, *arguments)
    np.testing.assert_allclose(weight.numpy().std(), std, rtol=0.02)
    assert abs(weight.numpy().mean() - mean) <= 0.03 * std


def test_identity_init_functions():
    matrix, kernel = paddle.randn([2, 3]), paddle.randn([1, 1, 3])
    nn.init.eye_(matrix)
    nn.init.dirac_(kernel)
    assert matrix.tolist() == [[1, 0, 0], [0, 1, 0]] and kernel.tolist() == [[[0, 1, 0]]]


@pytest.mark.parametrize(
    ("norm", "source"), [(utils.weight_norm, "weight_v"), (utils.spectral_norm, "weight_orig")]
)
def test_a_capture_sees_that_a_source_was_replaced(norm, source):
    layer, x = norm(nn.Linear(3, 2)).eval(), paddle.randn([2, 3])
    static = paddle.jit.to_static(lambda x: layer(x), full_graph=True)
    for _ in range(2):
        close(static(x), layer(x).numpy(), 1e-4)
        setattr(layer, source, paddle.create_parameter([3, 2], "float32"))
