import copy
import pickle

import numpy as np
import pytest

import paddle
from paddle import nn
from paddle.utils import unique_name


@pytest.fixture(autouse=True)
def fresh_names():
    with unique_name.guard():
        yield


def test_guard_counts_afresh_and_then_resumes():
    assert [unique_name.generate(key) for key in "aba"] == ["a_0", "b_0", "a_1"]
    with unique_name.guard("x_"):
        assert unique_name.generate("a") == "x_a_0"
    assert unique_name.generate("a") == "a_2"


def test_parameters_are_named_after_their_layer():
    layers = [nn.Linear(1, 1), nn.Linear(1, 1), nn.Conv2DTranspose(1, 1, 1), nn.PReLU()]
    assert [p.name for layer in layers for p in layer.parameters()] == [
        "linear_0.w_0", "linear_0.b_0", "linear_1.w_0", "linear_1.b_0",
        "conv2d_transpose_0.w_0", "conv2d_transpose_0.b_0", "p_re_lu_0.w_0",
    ]  # fmt: skip
    assert paddle.create_parameter([1], "float32").name == "create_parameter_0.w_0"
    assert type("MyHTTPNet2D", (nn.Layer,), {})().full_name() == "my_http_net2d_0"


def test_a_chosen_name_is_unique_within_a_guard():
    assert paddle.create_parameter([1], "float32", name="w").name == "w"
    with pytest.raises(ValueError, match="'w'"):
        nn.Linear(1, 1, weight_attr="w")
    with unique_name.guard():
        assert nn.Linear(1, 1, weight_attr="w").weight.name == "w"


def test_param_attr_reaches_the_parameter():
    decay = paddle.regularizer.L2Decay(0.1)
    attr = paddle.ParamAttr("w", nn.initializer.Constant(3), 0.5, decay, False, need_clip=False)
    weight = paddle.create_parameter([2], "float64", attr=attr)
    assert weight.tolist() == [3, 3] and weight.dtype == paddle.float64
    assert weight.optimize_attr == {"learning_rate": 0.5} and weight.regularizer is decay
    assert weight.stop_gradient and not weight.trainable and not weight.need_clip


def test_an_attr_can_be_shared_by_layers_with_different_defaults():
    attr = paddle.ParamAttr(learning_rate=2.0)
    nn.Linear(2, 2, attr)
    assert nn.LayerNorm(2, weight_attr=attr).weight.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"shape": [-1], "dtype": "float32"}, AssertionError),
        ({"shape": [1.5], "dtype": "float32"}, TypeError),
        ({"shape": [1], "dtype": "int32"}, TypeError),
        ({"shape": [1], "dtype": "float32", "attr": 3}, TypeError),
    ],
)
def test_bad_arguments(arguments, error):
    with pytest.raises(error):
        paddle.create_parameter(**arguments)


def test_parameter_from_a_tensor_or_a_shape():
    weight = nn.Parameter(paddle.ones([2]))
    (weight * 3).sum().backward()
    assert weight.grad.tolist() == [3, 3]
    assert repr(weight).startswith("Parameter containing:\nTensor(shape=[2]")
    assert not nn.Parameter(paddle.ones([2]), False).trainable
    zeros = nn.Parameter([2, 3], "float64")
    assert zeros.shape == [2, 3] and zeros.dtype == paddle.float64 and zeros.trainable


def test_copies_own_their_values_and_keep_their_options():
    weight = nn.Linear(2, 2, paddle.ParamAttr(learning_rate=0.5)).weight
    values = weight.numpy()
    copied, unpickled = copy.deepcopy(weight), pickle.loads(pickle.dumps(weight))
    nn.initializer.Constant(0)(weight)
    for twin in copied, unpickled:
        np.testing.assert_array_equal(twin.numpy(), values)
        assert type(twin) is nn.Parameter and twin.trainable and twin.is_leaf
        assert twin.optimize_attr == {"learning_rate": 0.5}
    assert (copied.name, unpickled.name) == ("linear_0.w_0_deepcopy_0", "linear_0.w_0")
