"""The standalone program behind `jit.save` and `onnx.export`."""

import json

import numpy as np
import pytest

import paddle
from paddle import _C, nn
from paddle.jit import to_static
from paddle.jit._nested import rebuild
from paddle.jit.exporting import export_program
from paddle.static import InputSpec


def run(exported, *inputs):
    results = _C.Function(exported.program)([*inputs, *(x for _, _, x in exported.weights)])
    return rebuild(json.loads(json.dumps(exported.output_structure)), results)


def assert_close(x, y):
    np.testing.assert_allclose(x.numpy(), y.numpy(), atol=1e-5)


class Choice(nn.Layer):
    def forward(self, x, y, z):
        return x if z else y


class Classifier(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(3, 4), nn.Dropout(), nn.BatchNorm1D(4))
        self.head = nn.Linear(4, 2)

    def forward(self, x, label):
        features = self.body(x)
        return features, nn.functional.cross_entropy(self.head(features), label)


def test_a_layer_is_captured_in_eval_mode_and_left_as_it_was():
    net = Classifier()
    net.head.eval()
    exported = export_program(net, [InputSpec([None, 3]), InputSpec([None], "int64", "truth")])
    assert (net.training, net.body[1].training, net.head.training) == (True, True, False)
    assert (exported.input_names, exported.written) == (["x", "truth"], [])
    assert {key: name for name, key, _ in exported.weights} == {
        key: tensor.name for key, tensor in net.state_dict().items()
    }
    x, label = paddle.randn([5, 3]), paddle.randint(0, 2, [5])
    for got, expected in zip(run(exported, x, label), net.eval()(x, label), strict=True):
        assert_close(got, expected)


def test_nested_arguments_and_results():
    def f(pair, options):
        return {"sum": pair[0] + pair[1] * options["by"], "extra": (options["w"], None, 3)}

    spec = InputSpec([None])
    exported = export_program(f, [[spec, spec], {"w": spec, "by": 2}])
    assert exported.input_names == ["pair_0", "pair_1", "options"]
    result = run(exported, paddle.ones([2]), paddle.ones([2]), paddle.zeros([5]))
    assert result["sum"].tolist() == [3, 3]
    assert (result["extra"][0].shape, *result["extra"][1:]) == ([5], None, 3)


@pytest.mark.parametrize("z", [True, False])
def test_pruning_by_the_last_call(z):
    net, x, y = to_static(Choice()), paddle.to_tensor([1]), paddle.to_tensor([-1])
    out = net(x, y, z=z)
    needed, other = (x, y) if z else (y, x)
    exported = export_program(net, [needed], [out])
    assert exported.input_names == ["x" if z else "y"]
    assert run(exported, paddle.to_tensor([7])).item() == 7
    with pytest.raises(ValueError, match="need the input"):
        export_program(net, [other], [out])
    with pytest.raises(ValueError, match="must pick from"):
        export_program(net, [InputSpec([1], "int64", "unknown")])


def test_pruning_by_name():
    x, y = paddle.to_tensor([1]), paddle.to_tensor([-1])
    exported = export_program(Choice(), [x, y, True], None, [x.name])
    assert exported.input_names == [x.name]
    assert run(exported, y).item() == -1


def test_pruning_drops_the_loss_its_weights_and_its_checks():
    specs = [InputSpec([None, 3], name="image"), InputSpec([None], "int64", "label")]
    net = to_static(Classifier(), specs)
    features, _ = net(paddle.randn([4, 3]), paddle.randint(0, 2, [4]))
    exported = export_program(net, specs[:1], [features])
    assert exported.input_names == ["image"]
    assert all(key.startswith("body.") for _, key, _ in exported.weights)
    x = paddle.randn([6, 3])
    assert_close(run(exported, x), net.eval().body(x))


def test_the_last_call_stands_in_for_a_spec():
    net = to_static(nn.Linear(3, 2))
    with pytest.raises(ValueError, match="input_spec"):
        export_program(net, None)
    for rows in (2, 3):
        net(paddle.ones([rows, 3]))
    x = paddle.randn([7, 3])
    assert_close(run(export_program(net, None), x), net(x))


def test_only_the_inputs_that_meet_weights_are_cast():
    net = nn.Linear(3, 2)
    specs = [InputSpec([None], "float64"), InputSpec([None, 3], "float64")]
    with pytest.raises((TypeError, ValueError)):
        export_program(lambda a, x: (a * 2, net(x)), specs)
    exported = export_program(lambda a, x: (a * 2, net(x)), specs, cast_inputs=True)
    x = paddle.randn([4, 3])
    doubled, y = run(exported, paddle.ones([2], "float64"), x.astype("float64"))
    assert doubled.dtype == paddle.float64
    assert_close(y, net(x))


@pytest.mark.parametrize("in_place", [True, False])
def test_state_is_among_the_written_inputs(in_place):
    class Counter(nn.Layer):
        def __init__(self):
            super().__init__()
            self.register_buffer("count", paddle.zeros([1]))

        def forward(self, x):
            before = self.count + 0 if in_place else self.count
            self.count = self.count.add_(x) if in_place else self.count + x
            return before

    net = Counter()
    exported = export_program(net, [InputSpec([1])])
    assert (exported.written, net.count.item()) == ([1], 0)
    before, after = _C.Function(exported.program)([paddle.ones([1]), paddle.full([1], 5.0)])
    assert (before.item(), after.item()) == (5, 6)


def test_what_cannot_be_captured_raises():
    with pytest.raises(_C.CaptureError, match=r"test_exporting.py:\d+"):
        export_program(lambda x: print(x) or x, [InputSpec([1])])
