import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import paddle
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(2, 2)
        self.gain = self.create_parameter([1])
        self.register_buffer("steps", paddle.to_tensor([7]))
        self.scratch = paddle.ones([2])
        self.rest = nn.Sequential(nn.ReLU(), self.first)

    def forward(self, x):
        return self.rest(self.first(x)) * self.gain


def names(pairs):
    return [name for name, _ in pairs]


def arrays(layer):
    return {key: value.numpy() for key, value in layer.state_dict().items()}


def test_walks_visit_a_shared_member_once():
    net = Net()
    assert names(net.named_parameters()) == ["gain", "first.weight", "first.bias"]
    assert names(net.named_parameters("p", False)) == ["p.gain"]
    assert len(list(net.named_parameters(remove_duplicate=False))) == 5
    assert names(net.named_buffers()) == ["steps", "scratch"]
    assert names(net.named_sublayers(include_self=True)) == ["", "first", "rest", "rest.0"]
    assert net.get_parameter("rest.1.bias") is net.first.bias


def test_state_dict_has_every_path_and_no_temporary_buffer():
    net = Net()
    assert list(net.state_dict()) == [
        "gain", "steps", "first.weight", "first.bias", "rest.1.weight", "rest.1.bias",
    ]  # fmt: skip
    assert "scratch" in net.to_static_state_dict()
    assert net.state_dict()["gain"] is net.gain
    assert net.state_dict(prefix="x.")["x.gain"].stop_gradient
    net.register_state_dict_hook(lambda state: {"only": state["gain"]})
    assert list(net.state_dict()) == ["only"]


def test_set_state_dict_copies_into_the_same_tensors():
    net, source = Net(), Net()
    gain = net.gain
    assert net.set_state_dict(arrays(source)) == ([], [])
    np.testing.assert_equal(arrays(net), arrays(source))
    assert net.gain is gain and gain.is_leaf and gain.trainable


def test_set_state_dict_skips_what_does_not_fit():
    layer = nn.Linear(1, 2)
    state = {"weight": paddle.ones([3]), "bias": paddle.ones([2]), "other": 1}
    with pytest.warns(UserWarning, match=r"weight.*\[1, 2\].*\[3\]"):
        assert layer.set_state_dict(state) == (["weight"], ["weight", "other"])
    assert layer.bias.tolist() == [1, 1]


def test_set_state_dict_by_parameter_name():
    layer = nn.Linear(1, 1, bias_attr=False)
    layer.set_state_dict({layer.weight.name: paddle.ones([1, 1])}, use_structured_name=False)
    assert layer.weight.item() == 1


def test_weights_can_trade_places():
    pair = nn.ParameterList(nn.Parameter(paddle.full([1], value)) for value in (1.0, 2.0))
    pair.set_state_dict({"0": pair[1], "1": pair[0]})
    assert [p.item() for p in pair] == [2, 1]


def test_a_refused_load_changes_nothing():
    layer = nn.Linear(1, 2)
    before = arrays(layer)
    with pytest.raises(AssertionError, match=r"bias.*float64"):
        layer.set_state_dict({"weight": paddle.ones([1, 2]), "bias": np.ones(2)})
    with pytest.raises(RuntimeError, match="bias"):
        layer.load_state_dict({"weight": paddle.ones([1, 2])})
    np.testing.assert_equal(arrays(layer), before)


def test_a_member_keeps_its_kind_and_place():
    net = Net()
    for name, value in ("gain", paddle.ones([1])), ("first", 3), ("steps", 3):
        with pytest.raises(TypeError, match=name):
            setattr(net, name, value)
    net.first = None
    net.first = replacement = nn.Tanh()
    assert net.first is replacement and names(net.named_children()) == ["first", "rest"]
    del net.gain
    assert not hasattr(net, "gain") and "gain" not in net.state_dict()


def test_attributes_follow_direct_edits_of_the_tables():
    net, layer = Net(), nn.Tanh()
    net._sub_layers["first"] = layer
    assert vars(net)["first"] is layer and net.__getattr__("first") is layer
    net._parameters.pop("gain")
    net._buffers.clear()
    net._sub_layers = {"only": layer}
    assert net.only is layer
    assert not any(hasattr(net, name) for name in ("gain", "steps", "first", "rest"))


def test_a_key_hides_neither_a_method_nor_an_attribute():
    table = nn.LayerDict({"train": nn.ReLU(), "keys": nn.ReLU(), "training": nn.ReLU()})
    assert table.eval().train().training is True
    del table["training"]
    assert list(table.keys()) == ["train", "keys"] and table.training is True


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [("a.b", None, KeyError), ("", None, KeyError), ("eval", None, KeyError), ("a", 1, TypeError)],
)
def test_bad_registrations(name, value, error):
    for register in nn.Layer().register_buffer, nn.Layer().add_parameter:
        with pytest.raises(error):
            register(name, value)


def test_members_need_the_base_constructor():
    with pytest.raises(ValueError, match="__init__"):
        Net.__new__(Net).child = nn.ReLU()


def test_a_model_is_freed_without_the_collector():
    gc.disable()
    try:
        net = Net()
        weight = weakref.ref(net.first.weight)
        del net
        assert weight() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_clones_are_equal_but_separate(clone):
    net, x = Net(), paddle.randn([3, 2])
    expected = net(x).numpy()
    twin = clone(net)
    nn.initializer.Constant(0)(net.gain)
    np.testing.assert_array_equal(twin(x).numpy(), expected)
    assert twin.rest[1] is twin.first is not net.first
    assert twin.parameters()[0] is twin.gain
    twin.first = nn.Tanh()
    assert isinstance(net.first, nn.Linear) and isinstance(twin.first, nn.Tanh)


def test_hooks_run_in_order_and_can_be_removed():
    layer = nn.Identity()
    add = layer.register_forward_pre_hook(lambda _, inputs: inputs[0] + 1)
    layer.register_forward_pre_hook(lambda _, inputs: (inputs[0] * 10,), prepend=True)
    layer.register_forward_post_hook(lambda _, inputs, output: -output)
    layer.register_forward_post_hook(lambda *_: None)
    assert layer(2) == -21
    add.remove()
    assert layer(2) == -20


def test_hooks_with_keywords():
    layer = nn.Identity()
    layer.register_forward_pre_hook(lambda _, a, k: (a, {"input": k["x"]}), with_kwargs=True)
    layer.register_forward_post_hook(lambda _, a, k, out: (k, out), with_kwargs=True)
    assert layer(x=1) == ({"input": 1}, 1)


def test_always_call_hooks_run_when_forward_raises():
    layer, calls = nn.Layer(), []
    layer.register_forward_post_hook(lambda *_: calls.append("plain"))
    layer.register_forward_post_hook(lambda *_: calls.append("always"), always_call=True)
    with pytest.raises(NotImplementedError):
        layer()
    assert calls == ["always"]


def test_modes_and_apply_reach_every_layer():
    net, visited = Net(), []
    assert not any(layer.training for layer in net.eval().modules())
    assert all(layer.training for layer in net.train().modules())
    net.rest.apply(visited.append)
    assert visited == [net.rest[0], net.first, net.rest]


@pytest.mark.parametrize(
    "cast", [lambda net: net.to(dtype="float64"), lambda net: net.astype("float64")]
)
def test_casting_keeps_objects_gradients_and_integers(cast):
    net = Net()
    gain = net.gain
    net(paddle.ones([1, 2])).sum().backward()
    grad = gain.grad.item()
    assert cast(net) is net and net.gain is gain and gain.trainable
    assert gain.dtype == gain.grad.dtype == net.scratch.dtype == paddle.float64
    assert gain.grad.item() == grad and net.steps.dtype == paddle.int64
    net(paddle.ones([1, 2], "float64")).sum().backward()
    assert gain.grad.item() == pytest.approx(2 * grad, rel=1e-5, abs=1e-6)


def test_narrowing_leaves_batch_norm_in_float32():
    net = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1D(2)).bfloat16()
    assert (net[0].weight.dtype, net[1].weight.dtype) == (paddle.bfloat16, paddle.float32)
    assert net(paddle.randn([4, 2]).astype("bfloat16")).dtype == paddle.bfloat16


def test_clearing_gradients():
    layer = nn.Linear(1, 1)
    layer(paddle.ones([1, 1])).backward()
    layer.clear_gradients()
    assert layer.bias.grad.item() == 0
    layer.zero_grad()
    assert layer.bias.grad is None


def test_repr():
    assert repr(nn.Sequential(("a", nn.Conv2D(1, 2, 3, 2)), ("b", nn.Sequential(nn.ELU())))) == (
        "Sequential(\n"
        "  (a): Conv2D(1, 2, kernel_size=[3, 3], stride=[2, 2], data_format=NCHW)\n"
        "  (b): Sequential(\n"
        "    (0): ELU(alpha=1.0)\n"
        "  )\n"
        ")"
    )


def test_detached_weights_can_trade_places():
    pair = nn.ParameterList(nn.Parameter(paddle.full([1], value)) for value in (1.0, 2.0))
    pair.set_state_dict({"0": pair[1].detach(), "1": pair[0].detach()})
    assert [p.item() for p in pair] == [2, 1]


def test_assigning_swapped_weights_shares_their_memory():
    pair = nn.ParameterList(nn.Parameter(paddle.ones([1])) for _ in range(2))
    addresses = [p.data_ptr() for p in pair]
    pair.load_state_dict({"0": pair[1], "1": pair[0]}, assign=True)
    assert [p.data_ptr() for p in pair] == addresses[::-1]


@pytest.mark.parametrize(
    "options",
    [
        {"padding": [1, 2], "dilation": 2},
        {"padding": "same", "stride": 2, "data_format": "NHWC"},
        {"padding": 1, "padding_mode": "reflect", "groups": 2},
    ],
)
def test_a_convolution_can_be_redone_from_its_private_attributes(options):
    layer, x = paddle.nn.Conv2D(6, 4, 3, **options), paddle.randn([1, 6, 6, 6])
    want = layer(x)
    if layer._padding_mode != "zeros":
        x = paddle.nn.functional.pad(x, layer._reversed_padding_repeated_twice, layer._padding_mode)
    names = "stride updated_padding padding_algorithm dilation groups data_format channel_dim"
    settings = [getattr(layer, f"_{name}") for name in [*names.split(), "op_type", "use_cudnn"]]
    got = paddle.nn.functional.conv._conv_nd(x, layer.weight, layer.bias, *settings)
    np.testing.assert_array_equal(got.numpy(), want.numpy())
    assert got.shape[layer._channel_dim] == 4
