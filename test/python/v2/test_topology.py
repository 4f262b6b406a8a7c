import math

import numpy as np
import pytest

import paddle.trainer_config_helpers as helpers
import paddle.v2 as paddle
from paddle.proto.ModelConfig_pb2 import ModelConfig
from paddle.trainer import PyDataProvider2
from paddle.v2 import activation, attr, data_type, layer
from paddle.v2.topology import Topology


def classifier():
    pixel = layer.data("pixel", data_type.dense_vector(784))
    label = layer.data("label", data_type.integer_value(10))
    hidden = layer.fc(pixel, 100, helpers.SigmoidActivation())
    predict = layer.fc(hidden, 10, activation.Softmax())
    return pixel, predict, layer.classification_cost(predict, label)


def test_the_config_names_everything_as_v2_did():
    config = ModelConfig.FromString(Topology(classifier()[2]).proto().SerializeToString())
    assert [(x.name, x.type, x.size, x.active_type) for x in config.layers] == [
        ("pixel", "data", 784, ""),
        ("label", "data", 10, ""),
        ("__fc_layer_0__", "fc", 100, "sigmoid"),
        ("__fc_layer_1__", "fc", 10, "softmax"),
        ("__cost_0__", "multi-class-cross-entropy", 1, ""),
    ]
    assert [(x.name, x.dims, x.initial_std, x.initial_smart) for x in config.parameters[:2]] == [
        ("___fc_layer_0__.w0", [784, 100], 1 / 28, True),
        ("___fc_layer_0__.wbias", [1, 100], 0, False),
    ]
    assert [field.number for field, _ in config.parameters[0].ListFields()] == [
        1,
        2,
        5,
        6,
        9,
        11,
        12,
    ]
    assert (config.input_layer_names, config.output_layer_names) == (
        ["pixel", "label"],
        ["__cost_0__"],
    )
    assert config.evaluators[0].input_layers == ["__fc_layer_1__", "label"]
    assert config.sub_models[0].evaluator_names == ["classification_error_evaluator"]


def test_a_topology_keeps_only_what_its_layers_need():
    pixel, predict, cost = classifier()
    best = layer.max_id(predict)
    topology = Topology([best, predict])
    assert topology.data_layers() == {"pixel": pixel}
    assert topology.data_type()[0][1].type == PyDataProvider2.DataType.Dense
    assert topology.proto().output_layer_names == [best.name, predict.name]
    assert not topology.proto().evaluators
    assert topology.get_layer(cost.name) is cost
    assert topology.get_layer_proto(cost.name) is topology.get_layer("other") is None
    assert not topology.use_sparse_updater()
    extended = Topology(best, extra_layers=cost).proto()
    assert (extended.output_layer_names, len(extended.evaluators)) == ([best.name], 1)
    with pytest.raises(ValueError, match="list of layers"):
        Topology([best, "pixel"])


def test_image_layers_infer_their_sizes():
    image = layer.data("image", data_type.dense_vector(3 * 9 * 9))
    pooled = paddle.networks.simple_img_conv_pool(image, 3, 4, 2, num_channel=3, pool_stride=2)
    assert (pooled.name, pooled.size, pooled.num_filters) == ("__conv_pool_0___pool", 4 * 4 * 4, 4)
    group = paddle.networks.img_conv_group(
        pooled, [5, 6], 2, conv_with_batchnorm=True, conv_batchnorm_drop_rate=[0.3, 0]
    )
    config = Topology(group).proto()
    assert [(x.type, x.active_type, x.drop_rate) for x in config.layers[3:]] == [
        ("exconv", "", 0),
        ("batch_norm", "relu", 0.3),
        ("exconv", "", 0),
        ("batch_norm", "relu", 0),
        ("pool", "", 0),
    ]
    weight, bias = config.parameters[:2]
    assert (weight.dims, weight.initial_std, bias.dims) == ([], math.sqrt(2 / 27), [4, 1])
    assert len(config.layers[4].inputs) == 3
    assert [x.is_static for x in config.parameters[4:8]] == [False, True, True, False]
    assert config.IsInitialized()


def test_initial_values_follow_their_attributes():
    x = layer.data("x", data_type.dense_vector(100))
    attrs = [
        None,
        attr.Param(initial_mean=2.0),
        attr.Param(initial_min=1.0, initial_max=3.0),
        attr.Param("eye", initializer=lambda name: np.eye(100) * len(name)),
    ]
    parameters = paddle.parameters.create(layer.fc([x] * 4, 100, param_attr=attrs))
    smart, normal, uniform, given, bias = (parameters[name] for name in parameters)
    assert smart.std() == pytest.approx(0.1, rel=0.05)
    assert (normal.mean(), normal.std()) == pytest.approx((2, 0.01), rel=0.05)
    assert 1 <= uniform.min() < 1.01 < 2.99 < uniform.max() <= 3
    np.testing.assert_array_equal(given, 3 * np.eye(100))
    assert not bias.any()


def test_a_refused_layer_leaves_nothing_behind():
    x = layer.data("x", data_type.dense_vector(4))
    with pytest.raises(ValueError, match="'x' is taken"):
        layer.fc(x, 3, name="x", param_attr=attr.Param("shared"))
    y = layer.fc(x, 5, param_attr=attr.Param("shared"))
    with pytest.raises(ValueError, match="needs 25 values, but shares 'shared' of 20"):
        layer.fc(y, 5, param_attr=attr.Param("shared"))


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda x, i: layer.fc(x, 0), ValueError, "size must be a positive integer"),
        (lambda x, i: layer.fc("x", 3), TypeError, "must be a layer"),
        (lambda x, i: layer.fc(x, 3, "relu"), TypeError, "activation"),
        (lambda x, i: layer.fc(i, 3), ValueError, "needs vectors"),
        (lambda x, i: layer.embedding(x, 3), ValueError, "needs integer_value"),
        (lambda x, i: layer.classification_cost(x, i), AssertionError, "Softmax"),
        (lambda x, i: layer.addto([x, layer.fc(x, 3)]), ValueError, "cannot add"),
        (lambda x, i: layer.img_conv(x, 3, 2), ValueError, "needs num_channels"),
        (lambda x, i: layer.img_conv(x, 1, 2, num_channels=5), ValueError, "height and a width"),
        (lambda x, i: layer.img_conv(x, 3, 2, num_channels=3), ValueError, "window of 3"),
        (lambda x, i: layer.data("s", data_type.integer_sequence(3)), NotImplementedError, "LSTM"),
        (lambda x, i: layer.lstmemory, AttributeError, "paddle.nn.LSTM"),
        (lambda x, i: paddle.dataset.imdb, AttributeError, "paddle.vision.datasets"),
        (lambda x, i: paddle.master, AttributeError, "parameter servers"),
        (lambda x, i: layer.cos_sim, AttributeError, "successor in paddle.nn"),
    ],
)
def test_bad_and_retired_calls_say_what_to_do(build, error, message):
    x = layer.data("x", data_type.dense_vector(12))
    index = layer.data("i", data_type.integer_value(5))
    with pytest.raises(error, match=message):
        build(x, index)
