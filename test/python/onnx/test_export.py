"""The arguments of `onnx.export`, and the files that it writes."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

import paddle
from onnx_files import File, export
from paddle import _C, nn
from paddle.onnx import _file
from paddle.static import InputSpec

ROWS = [InputSpec([None, 128], "float32", "x")]


class Logic(nn.Layer):
    def forward(self, x, y, z):
        return x if z else y


def sizes_of(value):
    return [size.dim_param or size.dim_value for size in value.type.tensor_type.shape.dim]


def test_linear_layer(tmp_path):
    layer = nn.Linear(128, 10)
    file = export(tmp_path, layer, ROWS)
    graph = file.model.graph
    assert file.operators == ["Gemm"]
    assert file.model.opset_import[0].version == 17
    assert [(x.name, sizes_of(x)) for x in graph.input] == [("x", ["x_dim0", 128])]
    assert sizes_of(graph.output[0]) == ["x_dim0", 10]
    assert {x.name for x in graph.initializer} == {layer.weight.name, layer.bias.name}
    file.assert_matches(layer, paddle.randn([5, 128]))


def test_float64_example_meets_float32_weights(tmp_path):
    layer, x = nn.Linear(128, 10), paddle.to_tensor(np.random.default_rng(0).random((1, 128)))
    file = export(tmp_path, layer, [x])
    assert file.model.graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.DOUBLE
    file.assert_matches(lambda x: layer(x.astype("float32")), x)


def test_pruning_by_the_latest_call(tmp_path):
    model, x, y = Logic(), paddle.to_tensor([1]), paddle.to_tensor([-1])
    paddle.jit.to_static(model, full_graph=True)
    file = export(tmp_path, model, [x], output_spec=[model(x, y, z=True)])
    assert [value.name for value in file.model.graph.input] == ["x"]
    assert file(np.array([7]))[0].tolist() == [7]


def test_pruning_by_input_names(tmp_path):
    model, x, y = Logic(), paddle.to_tensor([1]), paddle.to_tensor([-1])
    paddle.jit.to_static(model, full_graph=True)
    options = {"output_spec": [model(x, y, z=True)], "input_names_after_prune": [x.name]}
    file = export(tmp_path, model, [x, y, True], **options)
    assert [value.name for value in file.model.graph.input] == [x.name]
    assert file(np.array([7]))[0].tolist() == [7]


def test_outputs_that_are_inputs_weights_constants_or_repeats(tmp_path):
    weight = paddle.create_parameter([3], "float32")

    def model(x):
        y = x + weight
        return x, weight, y, y, paddle.ones([2])

    export(tmp_path, model, [InputSpec([None, 3])]).assert_matches(model, paddle.randn([2, 3]))


def test_names_that_clash_with_generated_ones(tmp_path):
    def model(a, b):
        return (a + b) * 2 + a

    spec = [InputSpec([2], name="Add_0"), InputSpec([2], name="constant_0")]
    file = export(tmp_path, model, spec)
    assert [x.name for x in file.model.graph.input] == ["Add_0", "constant_0"]
    file.assert_matches(model, paddle.randn([2]), paddle.randn([2]))


def test_export_is_in_eval_mode_and_leaves_the_layer_alone(tmp_path):
    model = nn.Sequential(nn.Linear(128, 4), nn.BatchNorm1D(4), nn.Dropout(0.5))
    model(paddle.randn([8, 128]))
    file = export(tmp_path, model, ROWS)
    assert model.training and file.operators == ["Gemm", "BatchNormalization"]
    model.eval()
    file.assert_matches(model, paddle.randn([3, 128]))


def test_loaded_model(tmp_path):
    model = nn.Sequential(nn.Linear(128, 4), nn.BatchNorm1D(4))
    model.eval()
    paddle.jit.save(model, str(tmp_path / "saved"), ROWS)
    file = export(tmp_path, paddle.jit.load(str(tmp_path / "saved")))
    assert file.operators == ["Gemm", "BatchNormalization"]
    file.assert_matches(model, paddle.randn([3, 128]))


def test_suffix_is_always_added_and_folders_are_made(tmp_path):
    path = str(tmp_path / "new" / "net.onnx")
    assert paddle.onnx.export(nn.ReLU(), path, ROWS, enable_onnx_checker=True) is None
    assert os.listdir(tmp_path / "new") == ["net.onnx.onnx"]


def test_old_opset_is_raised_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="opset 9 is too old"):
        file = export(tmp_path, nn.ReLU(), ROWS, opset_version=9)
    assert file.model.opset_import[0].version == 11


@pytest.mark.parametrize(
    ("arguments", "error", "mention"),
    [
        ({"path": "folder/"}, ValueError, "file name"),
        ({"path": 3}, TypeError, "path"),
        ({"opset_version": 99}, ValueError, "99"),
        ({"opset_version": "17"}, TypeError, "opset_version"),
        ({"output_specs": []}, ValueError, "output_specs"),
        ({"input_spec": None}, ValueError, "input_spec"),
        ({"input_spec": ROWS[0]}, TypeError, "input_spec"),
        ({"layer": "net"}, TypeError, "str"),
        ({"layer": lambda x: None}, ValueError, "tensor"),
    ],
)
def test_bad_arguments(arguments, error, mention, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=mention):
        paddle.onnx.export(**{"layer": nn.ReLU(), "path": "net", "input_spec": ROWS, **arguments})
    assert not os.listdir(tmp_path)


def test_one_error_lists_every_obstacle_with_its_line(tmp_path):
    class Counter(nn.Layer):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", paddle.zeros([1]))

        def forward(self, x):
            self.calls.add_(paddle.ones([1]))
            z = paddle.complex(x, x)
            return z.imag()

    with pytest.raises(NotImplementedError) as caught:
        export(tmp_path, Counter(), ROWS)
    first = Counter.forward.__code__.co_firstlineno
    for offset, op in enumerate(["an in-place write", "complex", "as_real"], 1):
        assert f"{op} at {__file__}:{first + offset}" in str(caught.value)
    assert not os.listdir(tmp_path)


def test_bfloat16_needs_opset_16(tmp_path):
    with pytest.raises(NotImplementedError, match="opset 16"):
        export(tmp_path, lambda x: x.astype("bfloat16") * 2, ROWS, opset_version=15)


def test_checks_of_values_stay_in_the_file(tmp_path):
    def model(x):
        _C.require((x > 0).all(), "x must be positive")
        return x.log()

    file = export(tmp_path, model, [InputSpec([None])])
    file.assert_matches(model, paddle.to_tensor([1.0, 2.0]))
    with pytest.raises(Exception, match="x must be positive"):
        file(paddle.to_tensor([1.0, -2.0]))


def test_external_data(tmp_path, monkeypatch):
    monkeypatch.setattr(_file, "EMBEDDED_BYTES_LIMIT", 2**20)
    model = nn.Sequential(nn.Linear(128, 601), nn.Linear(601, 600), nn.Linear(600, 2))
    export(tmp_path, model, ROWS)
    assert sorted(os.listdir(tmp_path)) == ["model.onnx", "model.onnx.data"]
    assert (tmp_path / "model.onnx").stat().st_size < 4096
    moved = tmp_path.rename(tmp_path.with_name(f"{tmp_path.name}-moved"))
    File(moved / "model.onnx").assert_matches(model, paddle.randn([3, 128]))


def test_failed_export_leaves_the_old_files(tmp_path, monkeypatch):
    monkeypatch.setattr(_file, "EMBEDDED_BYTES_LIMIT", 0)
    export(tmp_path, nn.Linear(128, 10), ROWS)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        export(tmp_path, nn.Linear(128, 20), ROWS)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_exports_repeat_exactly(tmp_path):
    layer = nn.LSTM(128, 4)
    spec = [InputSpec([None, None, 128])]
    assert export(tmp_path, layer, spec).model == export(tmp_path, layer, spec).model


def test_onnx_is_imported_only_on_export():
    program = "import sys, paddle; paddle.onnx.export; assert 'onnx' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
