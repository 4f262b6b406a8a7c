"""PaddlePaddle's own programs give its outputs, and then behave like any saved model."""

import codecs
import collections
import json
import pickle

import numpy as np
import onnxruntime
import pytest

import paddle
from paddle import fluid, inference, jit, static
from upstream_exports import (
    assert_same,
    block,
    cases,
    exports,
    op,
    tensor_type,
    unpacked,
    written,
)

NETWORKS = ["1.8.5/network", "2.6.2/fusable", "3.3.1/fusable"]
RELEASES = ["2.6.2", "3.3.1"]


def optimized_ops(layer):
    nodes = layer._functions["forward"]._function.optimized().nodes
    return collections.Counter(node.op for node in nodes)


def assert_gives_its_outputs(name, run):
    for x, wanted in cases(name):
        assert_same(run(x), wanted)


@pytest.mark.parametrize("name", exports())
def test_outputs(name, tmp_path):
    with paddle.no_grad():
        assert_gives_its_outputs(name, jit.load(unpacked(name, tmp_path)))


# ONNX has no matrix decompositions and no complex numbers.
@pytest.mark.parametrize("name", [n for n in exports() if not n.endswith(("matrices", "signals"))])
def test_outputs_as_onnx(name, tmp_path):
    paddle.onnx.export(jit.load(unpacked(name, tmp_path)), tmp_path / "model")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert_gives_its_outputs(name, lambda x: session.run(None, {"x": x}))


@pytest.mark.parametrize("name", [*NETWORKS, "2.6.2/looping"])
def test_static_mode(name, tmp_path):
    paddle.enable_static()
    try:
        with static.scope_guard(static.Scope()):
            executor = static.Executor()
            load = fluid.io if name.startswith("1") else static
            program, (feed,), fetches = load.load_inference_model(
                unpacked(name, tmp_path), executor
            )
            assert_gives_its_outputs(name, lambda x: executor.run(program, {feed: x}, fetches))
    finally:
        paddle.disable_static()


@pytest.mark.parametrize("name", NETWORKS)
def test_the_predictor(name, tmp_path):
    path = unpacked(name, tmp_path)
    config = inference.Config(*([str(path)] if path.is_dir() else [str(tmp_path), "inference"]))
    predictor = inference.create_predictor(config)
    assert_gives_its_outputs(name, lambda x: predictor.run([paddle.to_tensor(x)]))


@pytest.mark.parametrize("name", [*NETWORKS, "3.3.1/recurrent", "2.6.2/collecting"])
def test_saving_again_and_pickling(name, tmp_path):
    loaded = jit.load(unpacked(name, tmp_path))
    jit.save(loaded, tmp_path / "again")
    assert_gives_its_outputs(name, jit.load(tmp_path / "again"))
    assert_gives_its_outputs(name, pickle.loads(pickle.dumps(loaded)))


@pytest.mark.parametrize("release", RELEASES)
def test_fine_tuning_moves_all_but_the_statistics(release, tmp_path):
    name = f"{release}/fusable"
    loaded = jit.load(unpacked(name, tmp_path))
    before = [p.numpy() for p in loaded.parameters()]
    optimizer = paddle.optimizer.Adam(0.02, parameters=loaded.parameters())
    x, _ = next(cases(name))
    losses = []
    for _ in range(30):
        losses.append(((loaded(x) - 1) ** 2).mean())
        losses[-1].backward()
        optimizer.step()
        optimizer.clear_grad()
    assert losses[-1] < losses[0] / 2
    pairs = zip(loaded.parameters(), before, strict=True)
    unmoved = [p.name for p, old in pairs if np.array_equal(p.numpy(), old)]
    assert len(unmoved) == 2 and all(name.startswith("batch_norm") for name in unmoved)


@pytest.mark.parametrize("release", RELEASES)
def test_gradients_pass_through_loops(release, tmp_path):
    x = paddle.to_tensor(next(cases(f"{release}/arrays"))[0], stop_gradient=False)
    jit.load(unpacked(f"{release}/arrays", tmp_path))(x)[0].sum().backward()
    np.testing.assert_array_equal(x.grad[0, :, 0, 0], [1, x.shape[2], 0, 0])


@pytest.mark.parametrize("release", RELEASES)
def test_a_convolution_takes_in_what_follows_it(release, tmp_path):
    loaded = jit.load(unpacked(f"{release}/fusable", tmp_path))
    assert optimized_ops(loaded) == {"once": 1, "fused_conv": 2}


@pytest.mark.parametrize(
    "name", [f"{r}/{case}" for r in RELEASES for case in ("padding", "slicing")]
)
def test_shape_arithmetic_leaves_nothing_to_run(name, tmp_path):
    assert "read_size" not in optimized_ops(jit.load(unpacked(name, tmp_path)))


def test_a_convolution_is_captured_once(tmp_path):
    program = jit.load(unpacked("3.3.1/fusable", tmp_path))._functions["forward"].model.program
    assert [node.op for node in program.nodes].count("conv") == 2


def test_statistics_of_the_batch_leave_the_saved_ones(tmp_path):
    loaded = jit.load(unpacked("3.3.1/batch_statistics", tmp_path))
    before = [p.numpy() for p in loaded.parameters()]
    assert_gives_its_outputs("3.3.1/batch_statistics", loaded)
    assert_same([p.numpy() for p in loaded.parameters()], before)


def test_an_else_joins_its_if(tmp_path):
    assert optimized_ops(jit.load(unpacked("2.6.2/branching", tmp_path)))["cond"] == 2


@pytest.mark.parametrize("release", RELEASES)
def test_any_size(release, tmp_path):
    loaded = jit.load(unpacked(f"{release}/resizing", tmp_path))
    for n, h, w in [(1, 1, 1), (3, 2, 37), (1, 101, 3)]:
        x = paddle.randn([n, 4, h, w])
        doubled = x[:, :1].repeat_interleave(2, 2).repeat_interleave(2, 3)
        np.testing.assert_array_equal(loaded(x)[2], doubled)


def test_the_modes_of_the_caller_do_not_enter_the_program(tmp_path):
    with paddle.no_grad(), paddle.amp.auto_cast(dtype="bfloat16"):
        loaded = jit.load(unpacked("3.3.1/fusable", tmp_path))
    assert_gives_its_outputs("3.3.1/fusable", loaded)
    assert not loaded(paddle.ones([1, 4, 2, 2])).stop_gradient


def test_formats_are_told_by_content(tmp_path):
    files = exports()["3.3.1/fusable"]
    pretty = json.dumps(json.loads(files["inference.json"]), indent=2).replace("\n", "\r\n")
    (tmp_path / "model.pdmodel").write_bytes(codecs.BOM_UTF8 + pretty.encode())
    (tmp_path / "model.pdiparams").write_bytes(files["inference.pdiparams"])
    assert_gives_its_outputs("3.3.1/fusable", jit.load(tmp_path / "model"))


def test_loaded_weights_do_not_follow_the_file(tmp_path):
    weight = {"#": "p", "A": [0, 1, 1, "w"], "O": {"%": 2, "TT": tensor_type([2**15])}}
    prefix = written(tmp_path, weight, op("add", [1, 2], [3]), gives=3)
    paddle.save(paddle.ones([2**15]), f"{prefix}.pdiparams", use_binary_format=True)
    loaded = jit.load(prefix)
    prefix.with_suffix(".pdiparams").write_bytes(b"")
    assert loaded(paddle.ones([2**15])).sum() == 2**16


def test_a_write_to_a_buffer_lasts(tmp_path):
    total = {"#": "p", "A": [0, 0, 1, "total"], "O": {"%": 2, "TT": tensor_type([2])}}
    prefix = written(
        tmp_path, total, op("add", [2, 1], [3]), op("assign_out_", [3, 2], [4]), gives=4
    )
    paddle.save(paddle.zeros([2]), f"{prefix}.pdiparams", use_binary_format=True)
    loaded = jit.load(prefix)
    assert [loaded(paddle.ones([2])).tolist() for _ in range(2)] == [[1, 1], [2, 2]]


def test_an_assertion_is_kept(tmp_path):
    check = block(op("isfinite", [1], [3]), op("assert", [3]))
    operators = op("any", [1], [2]), op("if", [2], [], check, block())
    loaded = jit.load(written(tmp_path, *operators, gives=1))
    assert loaded(paddle.ones([1])) == 1
    with pytest.raises(ValueError, match="assertion"):
        loaded(paddle.full([1], np.inf))


def test_a_constant_takes_the_type_of_the_other_branch(tmp_path):
    seven = block(op("full", [], [3], shape=[], value=7.0, dtype="int64"), gives=[3])
    operators = op("all", [1], [2]), op("if", [2], [4], block(gives=[1]), seven)
    loaded = jit.load(written(tmp_path, *operators, gives=4))
    assert loaded(paddle.to_tensor([1.0, 2.0])).tolist() == [1, 2]
    assert loaded(paddle.to_tensor([0.0, 2.0])).tolist() == [7, 7]


def test_a_size_that_is_data_keeps_the_minus_one_beside_it(tmp_path):
    rows = op("max", [1], [2]), op("cast", [2], [3], dtype="int64")
    rest = op("full", [], [4], shape=[], value=-1.0, dtype="int64")
    shape = op("0.combine", [3, 4], [5]), op("stack", [5], [6], axis=0)
    loaded = jit.load(written(tmp_path, *rows, rest, *shape, op("reshape", [1, 6], [7]), gives=7))
    assert loaded(paddle.full([6], 2.0)).shape == [2, 3]
