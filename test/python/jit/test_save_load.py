import copy
import os
import pickle
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle import jit, nn
from paddle.framework import io_record
from paddle.jit import _program_file
from paddle.static import InputSpec

VERSION_1 = Path(__file__).parent / "saved_models/version1"
SPEC = [InputSpec([None, 3], name="x")]


@pytest.fixture(autouse=True)
def fresh_names():
    paddle.seed(0)
    with paddle.utils.unique_name.guard():
        yield


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "model")


def mlp():
    return nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1D(4), nn.Dropout(), nn.Linear(4, 2))


def round_trip(layer, path, spec=SPEC, **configs):
    jit.save(layer, path, spec, **configs)
    return jit.load(path)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


class Decoder(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embedding, self.lstm = nn.Embedding(7, 8), nn.LSTM(8, 8)
        self.encoder = nn.TransformerEncoderLayer(8, 2, 16)

    def forward(self, ids):
        return self.encoder(self.lstm(self.embedding(ids))[0])


MODELS = {
    "mlp": (mlp, [None, 3], "float32"),
    "convolution": (
        lambda: nn.Sequential(
            nn.Conv2D(2, 4, 3, padding=1),
            nn.BatchNorm2D(4),
            nn.MaxPool2D(2),
            nn.AdaptiveAvgPool2D(1),
            nn.Flatten(),
        ),
        [None, 2, None, None],
        "float32",
    ),
    "sequence": (Decoder, [None, None], "int64"),
}


@pytest.mark.parametrize(("make", "shape", "dtype"), MODELS.values(), ids=MODELS)
def test_values_and_gradients_at_any_size(path, make, shape, dtype):
    layer = make()
    loaded = round_trip(layer, path, [InputSpec(shape, dtype)])
    assert layer.training
    assert not loaded.training
    layer.eval()
    twins = {p.name.rpartition("_")[0]: p for p in loaded.parameters()}
    for size in (2, 5):
        x = (paddle.rand([known or size for known in shape]) * 7).astype(dtype)
        results = layer(x), loaded(x)
        assert_allclose(*results, atol=1e-5)
        weights = paddle.rand(results[0].shape)
        for result in results:
            (result * weights).sum().backward()
    for parameter in layer.parameters():
        twin = twins[parameter.name]
        assert twin.trainable == parameter.trainable
        if parameter.trainable:
            assert_allclose(twin.grad, parameter.grad, atol=1e-4, rtol=1e-4)


def test_an_empty_batch_through_an_lstm(path):
    loaded = round_trip(nn.LSTM(3, 4), path, [InputSpec([None, 5, 3])])
    x = paddle.zeros([0, 5, 3]).requires_grad_()
    steps = loaded(x)[0]
    steps.sum().backward()
    assert (steps.shape, x.grad.shape) == ([0, 5, 4], [0, 5, 3])


def test_fine_tune_and_save_again(path):
    loaded = round_trip(mlp(), path)
    assert list(loaded.state_dict()) == [f"param_{i}" for i in range(8)]
    before = copy.deepcopy(loaded)
    x = paddle.rand([8, 3])
    adam = paddle.optimizer.Adam(0.05, parameters=loaded.parameters())
    loaded.train()
    for _ in range(60):
        (loaded(x) - 1).square().mean().backward()
        adam.step()
        adam.clear_grad()
    assert_allclose(loaded(x), 1, atol=0.2)
    assert not np.allclose(before(x), 1, atol=0.2)
    assert_array_equal(round_trip(loaded, path, None)(x), loaded(x))
    outer = nn.Sequential(loaded, nn.Tanh())
    assert_allclose(round_trip(outer, path)(x), outer(x), atol=1e-6)


def test_a_loaded_layer_under_to_static(path):
    loaded, x = round_trip(mlp(), path), paddle.rand([4, 3])
    captured = jit.to_static(copy.deepcopy(loaded), full_graph=True)
    for layer in (loaded, captured):
        layer(x).sum().backward()
    assert_allclose(captured(x), loaded(x), atol=1e-6)
    assert_allclose(captured.param_5.grad, loaded.param_5.grad, atol=1e-6)


def test_a_loaded_layer_exports_to_onnx(path):
    onnxruntime = pytest.importorskip("onnxruntime")
    loaded, x = jit.load(VERSION_1), np.array([[3, -9], [1, 2]], "float32")
    paddle.onnx.export(loaded, path)
    results = onnxruntime.InferenceSession(f"{path}.onnx").run(None, {"x": x})
    for result, expected in zip(results, loaded(x), strict=True):
        assert_allclose(result, expected, atol=1e-6)


def test_results_are_flat_unless_asked(path):
    def function(x):
        return {"b": x + 1, "a": (x * 2, 3)}

    x = paddle.rand([2, 3])
    assert_array_equal(round_trip(function, path)(x), [x * 2, x + 1])
    result = jit.load(path, keep_structure=True)(x)
    assert_array_equal(result["b"], x + 1)
    assert result["a"][1] == 3


def test_inputs_can_be_pruned(path):
    loaded = round_trip(
        lambda x, y: x * 2, path, [*SPEC, InputSpec([1], name="y")], input_names_after_prune=["x"]
    )
    assert [(spec.name, spec.shape) for spec in loaded._input_spec()] == [("x", (-1, 3))]


def test_hooks(path):
    layer, x = nn.Linear(3, 3), paddle.rand([2, 3])
    layer.register_forward_post_hook(lambda layer, inputs, y: -y)
    assert_allclose(round_trip(layer, path)(x), layer(x), atol=1e-6)
    assert_allclose(round_trip(layer, path, with_hook=False)(x), -layer(x), atol=1e-6)


def test_buffers_and_writes(path):
    class Counter(nn.Layer):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", paddle.zeros([3]))

        def forward(self, x):
            before = self.total + 0
            self.total.add_(x.sum(0))
            return before

    loaded = round_trip(Counter(), path)
    assert [float(loaded(paddle.ones([2, 3]))[0]) for _ in range(3)] == [0, 2, 4]
    assert list(loaded.state_dict()) == ["buffer_0"]


def test_other_static_methods(path):
    class Coder(nn.Layer):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(3, 3)

        def forward(self, x):
            return self.linear(x)

        @jit.to_static(input_spec=SPEC, full_graph=True)
        def twice(self, x):
            return self.linear(self.linear(x))

    loaded, x = round_trip(Coder(), path), paddle.rand([2, 3])
    assert len(loaded.parameters()) == 2
    assert_allclose(loaded.twice(x), loaded(loaded(x)), atol=1e-6)
    assert_array_equal(round_trip(loaded, f"{path}2", None).twice(x), loaded.twice(x))


def test_weights_with_one_name_stay_apart(path):
    layers = []
    for _ in range(2):
        with paddle.utils.unique_name.guard():
            layers.append(nn.Linear(3, 3))
    layer, x = nn.Sequential(*layers), paddle.rand([2, 3])
    assert_allclose(round_trip(layer, path)(x), layer(x), atol=1e-6)


def test_bad_calls(path):
    loaded = round_trip(mlp(), path)
    with pytest.raises(
        ValueError, match=r"'x' was saved as float32 \[-1, 3\], but got .* \[2, 4\]"
    ):
        loaded(paddle.rand([2, 4]))
    with pytest.raises(ValueError, match="got float64"):
        loaded(np.ones((2, 3)))
    with pytest.raises(ValueError, match="got 0 inputs"):
        loaded()
    with pytest.raises(ValueError, match="prefix"):
        jit.save(mlp(), f"{path}/", SPEC)
    with pytest.raises(ValueError, match="got typo"):
        jit.save(mlp(), path, SPEC, typo=1)
    with pytest.raises(TypeError, match="got int"):
        jit.save(3, path)
    with pytest.raises(ValueError, match=r"no file .*other\.pdmodel"):
        jit.load(f"{path}-other")


# The files


def test_layout_of_the_files(path, tmp_path):
    layer = nn.Linear(3, 1)
    jit.save(layer, path, SPEC)
    files = contents(tmp_path)
    header = struct.pack("<IQI", 0, 0, 0)
    assert files["model.pdiparams"] == b"".join(
        [
            *(header, b"\4\0\0\0\x08\5\x10\1", layer.bias.numpy().tobytes()),
            *(header, b"\6\0\0\0\x08\5\x10\3\x10\1", layer.weight.numpy().tobytes()),
        ]
    )
    assert pickle.loads(files["model.pdiparams.info"])["linear_0.w_0"] == {
        "structured_name": "weight",
        "stop_gradient": False,
        "trainable": True,
    }
    assert files["model.pdmodel"].startswith(b"\0PDWHEEL\1\0\0\0")
    assert b".py" not in files["model.pdmodel"]
    jit.save(layer, path, SPEC)
    assert contents(tmp_path) == files


@pytest.mark.parametrize("suffix", ["", ".pdmodel", ".json"])
def test_format_version_1(suffix):
    loaded = jit.load(f"{VERSION_1}{suffix}")
    y, steps = loaded(paddle.to_tensor([[1.0, 1.0]]))
    assert (y.tolist(), int(steps)) == ([3 * 4.5 / 8, 3 * 5.5 / 8], 3)
    y.sum().backward()
    assert loaded.param_0.grad.tolist() == [3 / 8, 3 / 8]
    y, steps = loaded(paddle.to_tensor([[0.0, 0.0], [-0.25, 0.0]]))
    assert (y.tolist(), int(steps)) == ([-1.5, 1.5, -0.75, 3], 0)


@pytest.mark.parametrize("failing", ["weights", "program", "disk", "folder"])
def test_a_failed_save_leaves_the_old_files(path, tmp_path, monkeypatch, failing):
    jit.save(mlp(), path, SPEC)
    if failing == "folder":
        os.remove(f"{path}.pdmodel")
        os.mkdir(f"{path}.pdmodel")
    before = contents(tmp_path)
    syncs = iter(range(2))

    def fail(*arguments):
        if failing != "disk" or next(syncs, None) is None:
            raise OSError("no space")

    targets = {"weights": (io_record, "write"), "program": (_program_file, "seal")}
    if failing != "folder":
        monkeypatch.setattr(*targets.get(failing, (os, "fsync")), fail)
    with pytest.raises(OSError):
        jit.save(mlp(), path, SPEC)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: nn.Linear(3, 2), "not saved together"),
        (lambda: nn.Linear(3, 5), "does not belong"),
        (lambda: nn.Sequential(nn.Linear(3, 2), nn.Linear(2, 2)), "more than the 2 tensors"),
        (nn.ReLU, "empty"),
    ],
)
def test_a_mismatched_pair(path, other, message):
    jit.save(nn.Linear(3, 2), path, SPEC)
    jit.save(other(), f"{path}2", SPEC)
    os.replace(f"{path}2.pdiparams", f"{path}.pdiparams")
    with pytest.raises(ValueError, match=rf"model\.pdiparams.*{message}"):
        jit.load(path)


@pytest.fixture
def damage(path):
    """Loads the fixture with other bytes in one of its files."""

    def load(data, suffix=".pdmodel"):
        for each in (".pdmodel", ".pdiparams"):
            shutil.copy(VERSION_1.with_suffix(each), path + each)
        Path(path + suffix).write_bytes(data)
        return jit.load(path)

    return load


@pytest.mark.parametrize("suffix", [".pdmodel", ".pdiparams"])
def test_truncated_and_corrupt_files(damage, suffix):
    data = VERSION_1.with_suffix(suffix).read_bytes()
    for position in sorted({*range(32), *range(0, len(data), len(data) // 40), len(data) - 1}):
        with pytest.raises(ValueError, match=rf"model\{suffix}.*(truncated|empty)"):
            damage(data[:position], suffix)
        flipped = bytearray(data)
        flipped[position] ^= 0x41
        with pytest.raises(ValueError, match=rf"cannot read .*model\{suffix}"):
            damage(flipped, suffix)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\0PDWHEEL\2\0\0\0" + bytes(12), "version 2.*upgrade"),
        (
            b"\x0a\xd3\x01\x08\x00\x10\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
            "damaged ProgramDesc",
        ),
        (b'{"base_code":{"magic":"pir","trainable":true,"version":4}}', "damaged"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
    ],
)
def test_other_formats_are_named(damage, data, message):
    with pytest.raises(ValueError, match=message):
        damage(data)


def test_paddlepaddles_json_is_found_by_its_prefix(path):
    Path(f"{path}.json").write_text('{"base_code": {"magic": "pir"}}')
    with pytest.raises(ValueError, match=r"model\.json.*damaged"):
        jit.load(path)


def edited(edit):
    data = VERSION_1.with_suffix(".pdmodel").read_bytes()
    message = _program_file._schema().Model.FromString(data[_program_file.HEADER.size :])
    edit(message)
    return _program_file.seal(message.SerializeToString())


def test_a_join_with_a_size_too_many_is_refused(tmp_path):
    joining = paddle.jit.to_static(lambda x: paddle.concat([x, -x]))
    paddle.jit.save(joining, tmp_path / "model", [paddle.ones([2])])
    data = (tmp_path / "model.pdmodel").read_bytes()
    message = _program_file._schema().Model.FromString(data[_program_file.HEADER.size :])
    joined = message.programs[-1].nodes[-1]
    del joined.inputs[-1]
    (tmp_path / "model.pdmodel").write_bytes(_program_file.seal(message.SerializeToString()))
    with pytest.raises(ValueError, match="need as many sizes"):
        paddle.jit.load(tmp_path / "model")


def test_two_loads_of_a_file_stay_apart(tmp_path):
    def positive_rows(x):
        return paddle.concat([x, x])[paddle.concat([x, x]).sum(1) > 0]

    spec = [paddle.static.InputSpec([None, 2])]
    paddle.jit.save(paddle.jit.to_static(positive_rows), tmp_path / "model", spec)
    first, second = (paddle.jit.load(tmp_path / "model") for _ in range(2))
    both = paddle.jit.to_static(lambda x: second(first(x)[1:] - 1), spec, full_graph=True)
    for x in (paddle.randn([9, 2]) + 1, paddle.randn([14, 2]) + 1):
        np.testing.assert_array_equal(both(x), positive_rows(positive_rows(x)[1:] - 1))


def test_limits(damage):
    def square_repeatedly(message):
        first = len(message.sizes)
        message.sizes.add(kind="symbol")
        message.sizes.add(kind="symbol")
        message.sizes.add(kind="add", operands=[first, first + 1])
        for index in range(first + 2, first + 60):
            message.sizes.add(kind="mul", operands=[index, index])

    def share_a_region(message):
        for node in message.programs[-1].nodes:
            for attribute in node.attributes:
                if attribute.HasField("region"):
                    attribute.region = 0

    def nest_minima(message):
        message.sizes.add(kind="symbol")
        for _ in range(1001):
            message.sizes.add(kind="symbol")
            last = len(message.sizes) - 1
            message.sizes.add(kind="min", operands=[last - 1, last])

    with pytest.raises(ValueError, match="a size nests more than 1000 deep"):
        damage(edited(nest_minima))
    with pytest.raises(ValueError, match="two methods"):
        damage(edited(lambda message: message.methods.extend(["other"] * 2)))
    with pytest.raises(ValueError, match="terms"):
        damage(edited(square_repeatedly))
    with pytest.raises(ValueError, match="damaged"):
        damage(edited(share_a_region))
    with pytest.raises(ValueError, match="identifier"):
        damage(edited(lambda message: message.methods.append("/../other")))


@pytest.mark.parametrize(
    "structure",
    ["7", '{"dict": [1]}', '{"dict": [[{"list": []}, 0]]}', "[" * 100_000],
    ids=range(4),
)
def test_a_damaged_structure_of_results_is_found_on_loading(damage, structure):
    with pytest.raises(ValueError, match=r"model\.pdmodel.*damaged"):
        damage(edited(lambda message: setattr(message, "output_structure", structure)))


FUZZER = """
import random, sys
import paddle
from paddle.jit import _program_file

path, count = sys.argv[1], int(sys.argv[2])
payload = open(path + ".pdmodel", "rb").read()[_program_file.HEADER.size :]
for seed in range(count):
    print(seed, flush=True)
    rng, data = random.Random(seed), bytearray(payload)
    for _ in range(rng.choice([1, 1, 2])):
        data[rng.randrange(len(data))] ^= rng.choice([1, 1, 2, 4, 8, 128, 255])
    with open(path + ".pdmodel", "wb") as file:
        file.write(_program_file.seal(bytes(data)))
    try:
        layer = paddle.jit.load(path)
    except ValueError:
        continue
    if sys.argv[3] == "run":
        try:
            layer(paddle.ones([2, 3]))
        except (ValueError, IndexError, RuntimeError, MemoryError):
            pass
"""


class Branching(nn.Layer):
    def __init__(self):
        super().__init__()
        self.convolution, self.norm = nn.Conv1D(1, 2, 2), nn.LayerNorm(4)

    def forward(self, x):
        y = self.norm(self.convolution(x[:, None]).flatten(1))
        return y.softmax().T[1:] if y.sum() > 0 else paddle.concat([y, y]).cumsum(0)


@pytest.mark.parametrize("action", ["load", "run"])
def test_corruption_behind_a_sound_checksum_never_crashes(path, action):
    if action == "run":
        jit.save(Branching(), path, SPEC)
    else:  # A damaged loop is a sound program that may never end.
        for suffix in (".pdmodel", ".pdiparams"):
            shutil.copy(VERSION_1.with_suffix(suffix), path + suffix)
    command = [sys.executable, "-c", FUZZER, path, "1000", action]
    result = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, f"seed {result.stdout.split()[-1:]}: {result.stderr[-2000:]}"


def test_a_model_from_a_gpu_opens_on_the_cpu(path):
    def model(x):
        counted = x + paddle.arange(x.shape[0]).astype(x.dtype)[:, None]
        return counted if x.sum() > 0 else paddle.ones([x.shape[0], 3])

    jit.save(model, path, SPEC)
    file = Path(f"{path}.pdmodel")
    payload = file.read_bytes()[_program_file.HEADER.size :]
    assert payload.count(b"cpu") >= 2
    file.write_bytes(_program_file.seal(payload.replace(b"cpu", b"gpu")))
    for x in (paddle.ones([2, 3]), -paddle.ones([4, 3])):
        assert_array_equal(jit.load(path)(x), model(x))


def test_a_loaded_layer_can_be_pickled(path):
    loaded, x = round_trip(mlp(), path), paddle.randn([2, 3])
    assert_array_equal(pickle.loads(pickle.dumps(loaded))(x), loaded(x))
