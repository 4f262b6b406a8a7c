"""Configuring, calibrating, training and converting."""

import copy

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from onnx_files import export
from paddle import nn
from paddle.distributed.fleet.layers.mpu import ColumnParallelLinear, RowParallelLinear
from paddle.nn.quant import format as forms
from paddle.nn.quant import qat, quant_layers
from paddle.quantization import (
    PTQ,
    QAT,
    BaseQuanter,
    HistQuantizer,
    ImperativePTQ,
    ImperativeQuantAware,
    PerChannelAbsmaxQuantizer,
    PTQConfig,
    QuantConfig,
    quanter,
)
from paddle.quantization.observers import (
    AbsMaxChannelWiseWeightObserver,
    AbsmaxObserver,
    GroupWiseWeightObserver,
    HistObserver,
    KLObserver,
)
from paddle.quantization.quanters import (
    FakeQuanterChannelWiseAbsMaxObserver,
    FakeQuanterWithAbsMaxObserver,
)
from paddle.quantization.wrapper import ObserveWrapper
from quantized_models import Net, conv

MOVING = FakeQuanterWithAbsMaxObserver()
ABS_MAX = QuantConfig(AbsmaxObserver(), AbsmaxObserver())


def network():
    layers = conv(2, 4), nn.BatchNorm2D(4), nn.ReLU(), nn.MaxPool2D(2), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(36, 5))


def images(count=16):
    return paddle.randn([count, 2, 6, 6])


def error_of(actual, expected):
    return float((actual - expected).norm() / expected.norm())


def calibrated(model, x, config=ABS_MAX):
    watched = PTQ(config).quantize(model.eval())
    watched(x)
    return watched


def convert(model, **options):
    return PTQ(ABS_MAX).convert(model, **options)


# Quanters and observers


def test_the_moving_average_and_its_straight_through_gradient():
    layer = MOVING._instance(None)
    x = paddle.to_tensor([-2.0, 0.5, 1.0, 3.0], stop_gradient=False)
    np.testing.assert_allclose(layer(x), [-2.00414, 0.50104, 1.00207, 2.05263], rtol=1e-5)
    y = layer(x * 2)
    y.sum().backward()
    np.testing.assert_allclose(y, [-3.50923, 0.99474, 1.98948, 3.50923], rtol=1e-5)
    assert x.grad.tolist() == [2, 2, 2, 2]
    layer.eval()(x * 100)
    state = {key: float(value) for key, value in layer.state_dict().items()}
    assert state == pytest.approx({"_scale": 9.51 / 2.71, "_state": 2.71, "_accum": 9.51})


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_each_channel_has_its_own_range_and_zeros_stay_zeros(dtype):
    layer = quant_layers.FakeQuantChannelWiseAbsMax(None, 3, 3, 1, quant_on_weight=True)
    result = layer(paddle.to_tensor([[-3, 0.2, 0], [1.2, 6, 0]], dtype))
    assert result.dtype == getattr(paddle, dtype)
    assert result.astype("float32").tolist() == [[-3, 0, 0], [1, 6, 0]]
    assert layer.scales().tolist() == [3, 6, 0]


def test_linear_quanters_round_to_even_and_saturate():
    x = paddle.to_tensor([-3.0, 0.5, 1.5, 2.5, 200, -200])
    assert forms.LinearQuanter([127.0])(x).tolist() == [-3, 0, 2, 2, 127, -128]
    assert forms.LinearDequanter([254.0])(x).tolist() == (x * 2).tolist()
    with pytest.raises(NotImplementedError, match="zero points"):
        forms.LinearQuanter([1.0], [3.0])
    with pytest.raises(ValueError, match="finite"):
        forms.LinearQuanter([np.nan])


def test_histogram_observers_pass_over_outliers_as_the_range_grows():
    found = []
    for factory in (AbsmaxObserver(), HistObserver(percent=0.99), KLObserver()):
        paddle.seed(0)
        observer = factory._instance(None)
        assert observer.scales() is None
        for x in (paddle.zeros([9]), paddle.randn([50_000]), paddle.to_tensor([-60.0])):
            assert observer(x) is x
        found.append(float(observer.scales()))
    assert found[0] == 60
    assert found[1] == pytest.approx(2.576, abs=0.06)  # the normal distribution's own figure
    assert 3 < found[2] < 6


def test_kl_keeps_the_bulk_of_values_that_have_a_spike():
    observer = KLObserver()._instance(None)
    observer(paddle.concat([paddle.full([100_000], 0.03), paddle.rand([20_000])]))
    assert float(observer.scales()) > 0.9


@quanter("Fixed")
class FixedLayer(BaseQuanter):
    def __init__(self, layer, bound=1.0, bits=8):
        super().__init__()
        self.bound, self.bits = bound, bits

    def forward(self, input):
        return input

    def scales(self):
        return np.float32([self.bound])

    def zero_points(self):
        return None

    def quant_axis(self):
        return -1

    def bit_length(self):
        return self.bits


@pytest.mark.parametrize(
    ("bits", "expected"), [(2, [-6, 0, 3]), (3, [-4, 1, 3]), (12, [-3, 1.2, 3])]
)
def test_a_custom_quanter_from_the_factory(bits, expected):
    factory = Fixed(3.0, bits=bits)  # noqa: F821
    assert repr(factory) == f"Fixed(3.0,bits={bits})"
    model = nn.Sequential(nn.quant.Stub(factory))
    x = paddle.to_tensor([-9, 1.2, 9])
    assert model(x) is x
    model = convert(QAT(QuantConfig(None, None)).quantize(model))
    for form in (model, paddle.jit.to_static(lambda x: model(x), full_graph=True)):
        np.testing.assert_allclose(form(x), expected, atol=2e-3)


# Configuration


def test_the_structure_and_keys_of_a_quantized_model():
    model = network()
    watched = QAT(QuantConfig(MOVING, MOVING)).quantize(model)
    assert type(model[0]) is nn.Conv2D
    assert list(map(type, watched)) == [qat.QuantedConv2D, *[ObserveWrapper] * 4, qat.QuantedLinear]
    keys = {"0.weight", "0.weight_quanter._scale", "1._observed._mean", "2._observer._accum"}
    assert keys < set(watched.state_dict())
    assert watched[1].weight is watched[1]._observed.weight


def test_a_name_outranks_a_type_and_that_outranks_what_is_inherited():
    inner = nn.Sequential(nn.Linear(2, 2), conv(2, 2), nn.ReLU())
    model = nn.Sequential(inner, nn.Linear(2, 2), nn.Linear(2, 2), conv(2, 2), nn.Tanh())
    config = QuantConfig(AbsmaxObserver(7), None)
    config.add_layer_config(inner, activation=AbsmaxObserver(6))
    config.add_type_config([nn.Linear, nn.Tanh], activation=AbsmaxObserver(2))
    config.add_name_config(model[1].full_name(), activation=AbsmaxObserver(4))
    config.add_name_config("2")
    watched = PTQ(config).quantize(model.eval())
    layers = watched[0][0], watched[0][1], watched[1], watched[3]
    assert [layer.activation_quanter.bit_length() for layer in layers] == [2, 6, 4, 7]
    assert type(watched[2]) is nn.Linear and "0.1: AbsmaxObserver(quant_bits=6)" in config.details()

    # Only a layer that was picked by name or type has its input rounded.
    x = paddle.to_tensor([0.2, 1.0])
    watched[0][2](x), watched[4](x)
    model = convert(watched)
    np.testing.assert_array_equal(model[0][2](x), x)
    np.testing.assert_array_equal(model[4](x), paddle.tanh(x.round()))


def test_a_name_that_matches_nothing_is_pointed_out():
    config = QuantConfig(AbsmaxObserver(), None)
    config.add_name_config(["0", "head"])
    with pytest.warns(UserWarning, match=r"no layers named \['head'\]"):
        PTQ(config).quantize(network().eval())


def test_custom_leaves_and_mappings():
    class Scaled(nn.Layer):
        def __init__(self):
            super().__init__()
            self.weight = self.create_parameter([3])

    class QuantedScaled(forms.ConvertibleQuantedLayer):
        def __init__(self, layer, config):
            super().__init__()
            self.weight, self.rounding = layer.weight, config.weight._instance(layer)

        def forward(self, x):
            return x * self.rounding(self.weight)

        def weights_to_quanters(self):
            return [("weight", "rounding")]

        def activation_quanters(self):
            return []

    config = QuantConfig(AbsmaxObserver(), AbsmaxObserver())
    config.add_qat_layer_mapping(Scaled, QuantedScaled)
    config.add_customized_leaf(Net)
    model = nn.Sequential(Scaled(), Net(lambda net, x: net.inner(x), inner=nn.Linear(3, 3)))
    x = paddle.randn([4, 3])
    watched = calibrated(model, x, config)
    assert type(watched[1]._observed.inner) is nn.Linear
    result = convert(watched)
    assert result[0].weight.dtype == paddle.int8
    assert 0 < error_of(result(x), watched(x)) < 0.02


def test_shared_layers_hooks_and_a_bare_layer():
    shared = nn.Linear(3, 3)
    shared.register_forward_post_hook(lambda layer, inputs, y: y + 5)
    model, x = nn.Sequential(shared, shared), paddle.randn([8, 3])
    result = convert(calibrated(model, x))
    assert result[0] is result[1] and error_of(result(x), model(x)) < 0.02
    assert convert(calibrated(shared, x)).weight.dtype == paddle.int8


def test_models_with_integers_sequences_and_attention():
    def forward(net, tokens):
        return net.encoder(net.lstm(net.embedding(tokens))[0]) @ net.embedding.weight.T

    encoder = nn.TransformerEncoderLayer(8, 2, 16)
    model = Net(forward, embedding=nn.Embedding(9, 8), lstm=nn.LSTM(8, 8), encoder=encoder)
    tokens = paddle.randint(0, 9, [4, 5])
    result = convert(calibrated(model, tokens))
    assert error_of(result(tokens), model(tokens)) < 0.05
    static = paddle.jit.to_static(lambda x: result(x), full_graph=True)
    assert error_of(static(tokens), result(tokens)) < 0.01


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: QuantConfig(AbsmaxObserver, None), TypeError, "factory"),
        (lambda: QuantConfig(None, None).add_type_config(nn.ReLU()), TypeError, "Layer class"),
        (lambda: PTQ(None), TypeError, "QuantConfig"),
        (lambda: PTQ(ABS_MAX).quantize(network()), AssertionError, "eval"),
        (lambda: QAT(ABS_MAX).quantize(network().eval()), AssertionError, "train"),
        (lambda: QAT(QuantConfig(AbsmaxObserver(1), None)).quantize(network()), ValueError, "bits"),
        (lambda: QAT(ABS_MAX).quantize(nn.utils.weight_norm(conv(2, 2))), ValueError, "computed"),
        (lambda: convert(network()), ValueError, "no quanters"),
        (lambda: ImperativeQuantAware(weight_quantize_type="x"), AssertionError, "abs_max"),
    ],
)
def test_misuse_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


# Converting


@pytest.mark.parametrize("weight", [AbsmaxObserver(), AbsMaxChannelWiseWeightObserver(), MOVING])
@pytest.mark.parametrize("activation", [AbsmaxObserver(), HistObserver(), KLObserver(), MOVING])
def test_post_training_quantization_stays_close(activation, weight):
    model, x = network(), images(64)
    watched = calibrated(model, x, QuantConfig(activation, weight))
    np.testing.assert_array_equal(watched(x), model(x))
    result = convert(watched)
    assert result[0].weight.dtype == result[5].weight.dtype == paddle.int8
    assert not result.training and all(each.stop_gradient for each in result.parameters())
    assert 0 < error_of(result(x), model(x)) < 0.03
    np.testing.assert_array_equal(convert(result)(x), result(x))


@pytest.mark.parametrize("is_static", [False, True])
def test_training_learns_and_the_converted_model_agrees(is_static):
    config = QuantConfig(MOVING, FakeQuanterChannelWiseAbsMaxObserver())
    watched, x, labels = QAT(config).quantize(network()), images(), paddle.randint(0, 5, [16])
    optimizer = paddle.optimizer.Adam(0.02, parameters=watched.parameters())

    def step(x):
        loss = F.cross_entropy(watched(x), labels)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    step = paddle.jit.to_static(step, full_graph=True) if is_static else step
    losses = [float(step(x)) for _ in range(40)]
    assert losses[-1] < losses[0] / 10
    restored = QAT(config).quantize(network())
    restored.set_state_dict(watched.state_dict())
    assert error_of(convert(restored)(x), watched.eval()(x)) < 0.01


@pytest.mark.parametrize("activation", [AbsmaxObserver(), KLObserver(), MOVING])
@pytest.mark.parametrize(
    ("value", "message"),
    [(None, "seen no data"), (0, "'0'.*always 0"), (np.nan, "'0'.*NaN"), (np.inf, "'0'.*NaN")],
)
def test_a_model_without_a_usable_range_is_refused_and_left_whole(activation, value, message):
    watched = PTQ(QuantConfig(activation, AbsmaxObserver())).quantize(network().eval())
    if value is not None:
        watched(paddle.full([1, 2, 6, 6], value))
    with pytest.raises(ValueError, match=message):
        convert(watched, inplace=True)
    assert watched[0].weight.dtype == paddle.float32 and not watched[0].converted


def test_a_model_with_nothing_to_quantize_is_refused(tmp_path):
    x = paddle.randn([2, 3, 4])
    paddle.jit.save(nn.Linear(4, 2), tmp_path / "model", [x])
    for model in (paddle.jit.load(tmp_path / "model"), nn.Sequential(nn.Conv1D(3, 2, 1))):
        with pytest.raises(ValueError, match="would stay as it is"):
            convert(calibrated(model, x))


def test_an_untrained_model_is_refused_and_keeps_its_mode():
    watched = QAT(QuantConfig(MOVING, MOVING)).quantize(network())
    with pytest.raises(ValueError, match="seen no data"):
        convert(watched, inplace=True)
    assert watched.training and watched[0].activation_quanter.training


def test_constant_inputs_dead_filters_and_layers_that_never_ran():
    model = Net(lambda net, x: net.used(x), used=conv(2, 3), spare=conv(2, 3))
    model.used.weight.detach()[1] = 0
    x, other = paddle.full([1, 2, 4, 4], 0.3), images() * 100
    config = QuantConfig(HistObserver(), AbsMaxChannelWiseWeightObserver())
    result = convert(calibrated(model, x, config))
    assert error_of(result(x), model(x)) < 0.02
    assert error_of(result.spare(other), model.spare(other)) < 0.02

    model.spare.weight.detach()[0] = np.inf
    with pytest.raises(ValueError, match=r"'spare'.*weight holds NaN"):
        convert(calibrated(model, x, config))


@pytest.mark.parametrize(
    ("observer", "stored", "tolerance"),
    [
        (AbsmaxObserver(), [6, 128], 0.01),
        (AbsMaxChannelWiseWeightObserver(), [6, 128], 0.01),
        (GroupWiseWeightObserver(8, 32), [6, 128], 0.01),
        (GroupWiseWeightObserver(4, 64), [3, 128], 0.15),
    ],
)
def test_weights_alone_need_no_data(observer, stored, tolerance, tmp_path):
    model, x = nn.Sequential(nn.Linear(128, 6)).eval(), paddle.randn([2, 5, 128])
    result = convert(PTQ(QuantConfig(None, observer)).quantize(model))
    assert (result[0].weight.shape, result[0].weight.dtype) == (stored, paddle.int8)
    assert 0 < error_of(result(x), model(x)) < tolerance
    paddle.jit.save(result, tmp_path / "model", [x])
    np.testing.assert_array_equal(paddle.jit.load(tmp_path / "model")(x), result(x))
    export(tmp_path, result, [x]).assert_matches(result, x)


@pytest.mark.parametrize("weight", [GroupWiseWeightObserver(8, 12), AbsmaxObserver(12)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_forms_without_an_int8_kernel_still_run(weight, dtype, tmp_path):
    model, x = nn.Sequential(nn.Linear(36, 5)).to(dtype=dtype), paddle.randn([3, 36], dtype)
    result = convert(calibrated(model, x, QuantConfig(AbsmaxObserver(), weight)))
    assert result(x).dtype == x.dtype and error_of(result(x), model(x)) < 0.02
    assert error_of(paddle.jit.to_static(lambda x: result(x))(x), result(x)) < 1e-5
    export(tmp_path, result, [x]).assert_matches(result, x)


# The imperative interface


def int8_weights_and_result(prefix, x):
    loaded = paddle.jit.load(prefix)
    return sum(each.dtype == paddle.int8 for each in loaded.parameters()), loaded(x)


class Doubled(nn.Layer):
    def forward(self, x):
        return x * 2


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({}, 3),
        ({"weight_quantize_type": "channel_wise_abs_max", "weight_bits": 6}, 3),
        ({"activation_quantize_type": "abs_max"}, 3),
        ({"quantizable_layer_type": [nn.Linear]}, 1),
        ({"weight_preprocess_layer": Doubled, "act_preprocess_layer": Doubled}, 3),
        ({"weight_quantize_layer": Doubled}, 0),
    ],
)
def test_imperative_training(options, count, tmp_path):
    def forward(net, x):
        return net.rest(net.add(net.first(x), net.skipped(x)))

    first, skipped = nn.Conv2DTranspose(2, 2, 1), conv(2, 2)
    skipped.skip_quant = True
    model = Net(forward, first=first, skipped=skipped, add=nn.quant.add(), rest=network())
    tool, x = ImperativeQuantAware(**options), images()
    assert tool.quantize(model) is model
    for _ in range(20):
        model(x).sum().backward()
    assert first.weight.grad.abs().sum() > 0
    assert {"add._fake_quant_output._scale", "first._ma_output_scale._state"} < set(
        model.state_dict()
    )
    tool.save_quantized_model(model, tmp_path / "model", [x])
    found, result = int8_weights_and_result(tmp_path / "model", x)
    assert found == count and model.training
    assert error_of(result, copy.deepcopy(model).eval()(x)) < 0.01


@pytest.mark.parametrize("config", [(), (PTQConfig(HistQuantizer(), PerChannelAbsmaxQuantizer()),)])
def test_imperative_calibration(config, tmp_path):
    tool, model, x = ImperativePTQ(*config), network().eval(), images(64)
    watched = tool.quantize(model)
    with pytest.raises(ValueError, match="seen no data"):
        tool.save_quantized_model(watched, tmp_path / "model", [x])
    watched(x)
    tool.save_quantized_model(watched, tmp_path / "model", [x])
    found, result = int8_weights_and_result(tmp_path / "model", x)
    assert found == 2 and 0 < error_of(result, model(x)) < 0.03


def test_imperative_training_of_parallel_linear_layers(tmp_path):
    model = nn.Sequential(ColumnParallelLinear(6, 8, has_bias=True), RowParallelLinear(8, 3))
    tool, x = ImperativeQuantAware(), images()
    exact = model(x)
    tool.quantize(model)
    for _ in range(40):
        model(x)
    tool.save_quantized_model(model, tmp_path / "model", [x])
    found, result = int8_weights_and_result(tmp_path / "model", x)
    assert found == 2 and 0 < error_of(result, exact) < 0.03


def test_a_product_of_two_activations():
    x = paddle.to_tensor([[-2.0, 0.5], [1.0, 3.0]])
    expected = [[4.52372, 0.49216], [0.98431, 9.49216]]
    np.testing.assert_allclose(quant_layers.QuantizedMatmul()(x, x), expected, rtol=1e-5)
