import argparse
import collections
import datetime
import fractions
import io
import os
import pickle
import pickletools
import runpy
import stat
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import paddle

FIXTURES = Path(__file__).with_name("checkpoints")
NAME_TABLE = "StructuredToParameterName@@"
DTYPES = list(paddle.framework.dtype.DataType)
each_protocol = pytest.mark.parametrize("protocol", [2, 3, 4])


def saved(obj, **options):
    stream = io.BytesIO()
    paddle.save(obj, stream, **options)
    return stream.getvalue()


def loaded(data, **options):
    return paddle.load(io.BytesIO(data), **options)


def describe(tensor):
    return tensor.dtype, tensor.shape, tensor.numpy().tobytes()


def test_training_resumes_from_paddlepaddles_files():
    model = paddle.nn.Linear(2, 3)
    schedule = paddle.optimizer.lr.StepDecay(0.1, 2, 0.5)
    optimizer = paddle.optimizer.AdamW(schedule, parameters=model.parameters())
    model.set_state_dict(paddle.load(FIXTURES / "step3.pdparams"))
    optimizer.set_state_dict(paddle.load(FIXTURES / "step3.pdopt"))
    for _ in range(3):
        model(paddle.to_tensor([[1.0, -2.0]])).square().sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        schedule.step()
    final = paddle.load(FIXTURES / "step6.pdparams")
    assert [tensor.name for tensor in final.values()] == ["linear_0.w_0", "linear_0.b_0"]
    for key, value in model.state_dict().items():
        np.testing.assert_allclose(value.numpy(), final[key].numpy(), atol=1e-6)


@pytest.mark.parametrize("version", ["2.6.2", "3.3.1"])
@pytest.mark.parametrize("earlier_layers", [0, 1, 12])
def test_a_nested_run_resumes_under_any_generated_names(version, earlier_layers):
    script = runpy.run_path(str(FIXTURES / "write_run.py"))
    with paddle.utils.unique_name.guard():
        for _ in range(earlier_layers):
            paddle.nn.Linear(1, 1)
        model, optimizer = script["build"]()
    run = paddle.load(FIXTURES / f"run-{version}.pdstate")
    assert model.set_state_dict(run["trainers"][0]["model"]) == ([], [])
    optimizer.set_state_dict(run["trainers"][0]["adam"])
    outputs = script["train"](model, optimizer)
    np.testing.assert_allclose(outputs.numpy(), run["three_steps_later"].numpy(), atol=1e-5)
    assert describe(run["half"][0]) == describe(paddle.to_tensor([1.0, -2.5], "bfloat16"))
    assert run["dtypes"] == [paddle.float32, paddle.float16, paddle.bfloat16]
    assert run["generator"] == [(7, 0)]


def test_our_own_dtypes_are_not_taken_for_paddlepaddle_2s():
    assert loaded(saved(DTYPES)) == DTYPES


def test_paddlepaddles_other_layouts():
    values = paddle.to_tensor([[1.0, -2.5]])
    general = paddle.load(FIXTURES / "general.pdstate")
    assert describe(general["tensors"][0]) == describe(values.astype("bfloat16"))
    assert (type(general["array"]), general["dtype"]) == (np.ndarray, paddle.float16)
    assert describe(paddle.load(FIXTURES / "record.pdtensor")) == describe(values)
    assert saved(values, use_binary_format=True) == (FIXTURES / "record.pdtensor").read_bytes()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "options", [{"protocol": 2}, {"protocol": 3}, {}, {"use_binary_format": True}]
)
def test_every_dtype_and_odd_shape(dtype, options):
    grid = paddle.arange(600).reshape([2, 300]).astype(dtype)
    for tensor in (grid, grid.transpose([1, 0]), grid[1, 1], grid[:0]):
        assert describe(loaded(saved(tensor, **options))) == describe(tensor)


@each_protocol
def test_state_dict_layout(protocol):
    layer = paddle.nn.Linear(1, 2)
    data = saved({**layer.state_dict(), "extra": {"a": np.ones(1)}}, protocol=protocol)
    names = {"weight": layer.weight.name, "bias": layer.bias.name}
    arrays = {"weight": layer.weight.numpy(), "bias": layer.bias.numpy(), "extra": {"a": [1]}}
    np.testing.assert_equal(pickle.loads(data), {**arrays, NAME_TABLE: names})
    np.testing.assert_equal(loaded(data, return_numpy=True), arrays)
    assert loaded(data, keep_name_table=True)[NAME_TABLE] == names
    state = loaded(data)
    assert (state["bias"].name, state["bias"].stop_gradient) == (layer.bias.name, True)
    assert state["extra"]["a"].flags.writeable


@each_protocol
def test_general_layout_and_plain_values(protocol):
    tensor = paddle.ones([2])
    plain = [
        None,
        2**80,
        1j,
        "é",
        b"\xff",
        b"",
        bytearray(b"a"),
        {1},
        frozenset({(2, 3)}),
        np.float32(1),
        np.str_(""),
        np.dtype("i2"),
        paddle.int8,
        Path("a/b"),
        argparse.Namespace(rate=0.1),
        collections.defaultdict(list, a=[1]),
    ]
    arrays = [
        np.asfortranarray(np.arange(6).reshape(2, 3)),
        np.array(["ab", "c"]),
        np.array([[1, None]]),
        np.arange(2, dtype=">u4"),
    ]
    data = saved(
        {"model": collections.OrderedDict(w=tensor), "plain": plain, "arrays": arrays},
        protocol=protocol,
    )
    np.testing.assert_equal(pickle.loads(data)["model"]["w"], (tensor.name, [1, 1]))
    back = loaded(data)
    assert type(back["model"]) is collections.OrderedDict
    assert (describe(back["model"]["w"]), back["model"]["w"].name) == (
        describe(tensor),
        tensor.name,
    )
    assert [(type(x), x) for x in back["plain"]] == [(type(x), x) for x in plain]
    np.testing.assert_equal(back["arrays"], arrays)
    assert all(type(x) is np.ndarray and x.flags.writeable for x in back["arrays"])


def test_paddlepaddles_generator_state_gives_its_seed_and_offset():
    state = b"(J\xff\xff\xff\xffK\x07K\x02]t"
    data = b"\x80\x02cpaddle.base.libpaddle\nGeneratorState\n)\x81" + state + b"b."
    assert loaded(data) == (7, 2)


def test_generator_state_resumes_the_stream():
    state = loaded(saved({"rng": paddle.get_rng_state()}))["rng"]
    first = paddle.rand([3]).tolist()
    paddle.set_rng_state(state)
    assert paddle.rand([3]).tolist() == first


@pytest.mark.parametrize("protocol", [2, 5])
def test_without_names_every_numeric_array_is_a_tensor(protocol):
    arrays = {"w": np.arange(2, dtype=">f4"), "in": [np.ones(1, "uint16")], "text": np.array(["a"])}
    back = loaded(pickle.dumps(arrays, protocol))
    assert (back["w"].tolist(), back["in"][0].dtype) == ([0, 1], paddle.bfloat16)
    assert type(back["text"]) is np.ndarray


def test_python_2_strings():
    dtype = b"cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNN"
    dtype += b"J\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb"
    empty = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
    data = b"\x80\x02}U\x01w" + empty + b"(K\x01K\x02\x85" + dtype + b"\x89U\x02\xff\x01tbs."
    assert loaded(data)["w"].tolist() == [255, 1]


def test_split_arrays(monkeypatch):
    monkeypatch.setattr("paddle.framework.io._PIECE_BYTES", 17)
    tensor = paddle.rand([2, 5])
    data = saved({"w": tensor}, protocol=2)
    entry = {"OriginShape": (2, 5), "slices": ["w@@.0", "w@@.1", "w@@.2"]}
    assert pickle.loads(data)["UnpackBigParamInfor@@"] == {"w": entry}
    assert {key: describe(value) for key, value in loaded(data).items()} == {"w": describe(tensor)}
    assert "w" in pickle.loads(saved({"w": tensor}))


@each_protocol
def test_a_file_keeps_to_its_protocol(protocol):
    x = paddle.rand([200, 300])
    state = {"plain": x, "strided": x.T, "array": np.ones(3), "empty": x[:0]}
    state |= {"mutable": bytearray(b"ab"), "zeros": bytes(1 << 16), "again": x}
    stream = io.BytesIO()
    paddle.save(state, stream, protocol)
    (_, label, _), *others = pickletools.genops(stream.getvalue())
    assert label == protocol >= max(opcode.proto for opcode, _, _ in others)
    back = pickle.loads(stream.getvalue())
    np.testing.assert_array_equal(back["strided"][1], x.numpy().T)
    np.testing.assert_array_equal(back["again"][1], x.numpy())
    assert back["mutable"] == state["mutable"] and back["zeros"] == state["zeros"]


def test_an_unbuffered_stream_may_move_a_part_at_a_time():
    class Trickle(io.RawIOBase):
        def __init__(self):
            self.whole = io.BytesIO()
            self.seek, self.tell = self.whole.seek, self.whole.tell
            self.seekable = self.whole.seekable

        def write(self, data):
            return self.whole.write(data[:50])

        def readinto(self, buffer):
            return self.whole.readinto(memoryview(buffer)[:50])

    stream = Trickle()
    paddle.save(paddle.arange(100), stream)
    stream.seek(0)
    assert paddle.load(stream).tolist() == list(range(100))


def test_large_tensors_are_saved_without_a_copy(tmp_path):
    state = {"first": paddle.rand([1 << 21]), "second": paddle.rand([3, 1 << 19])}
    tracemalloc.start()
    paddle.save(state, tmp_path / "large")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1 << 20
    loaded = paddle.load(tmp_path / "large")
    assert all(paddle.equal_all(loaded[key], value) for key, value in state.items())


def test_objects_follow_each_other_in_a_stream():
    one = paddle.ones([1])
    stream = io.BytesIO(saved({"a": one}) + saved(one, use_binary_format=True) + saved(7))
    assert paddle.load(stream)["a"].item() == paddle.load(stream).item() == 1
    assert paddle.load(stream) == 7
    with pytest.raises(EOFError):
        paddle.load(stream)


def test_cycles_survive():
    cycle = [paddle.ones([1])]
    cycle.append(cycle)
    back = loaded(saved({"a": {"b": cycle}}))["a"]["b"]
    assert back[1] is back and back[0].item() == 1


def test_save_says_at_once_that_load_would_refuse():
    with pytest.warns(UserWarning, match="fractions.Fraction"):
        data = saved([fractions.Fraction(1, 2)])
    assert pickle.loads(data) == [0.5]


def with_attribute(mapping):
    mapping.note = 1
    return mapping


@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (np.zeros(2, "M8[s]"), "dtype 'M8'"),
        (np.array([float], object), "builtins.float itself"),
        ({paddle.ones([1]): 1}, "as a key"),
        ({paddle.ones([1])}, "in a set"),
        ({int: 1}, "as a key"),
        (int, "itself"),
        (with_attribute(collections.OrderedDict()), "attributes for a OrderedDict"),
        (collections.defaultdict(tuple), "factory"),
    ],
)
def test_save_gives_the_reason_that_load_will(value, reason, protocol):
    stream = io.BytesIO()
    with pytest.warns(UserWarning, match=reason):
        paddle.save([value], stream, protocol)
    with pytest.raises(ValueError, match=reason):
        loaded(stream.getvalue())


@pytest.mark.filterwarnings("error")
def test_counts_survive_protocol_2():
    stream = io.BytesIO()
    paddle.save([collections.defaultdict(int)], stream, protocol=2)
    assert loaded(stream.getvalue())[0]["unseen"] == 0


@pytest.mark.filterwarnings("error")
def test_the_attributes_of_a_state_dict_are_no_obstacle():
    state = with_attribute(collections.OrderedDict(w=paddle.ones([1]), more={"a": np.ones(2)}))
    assert loaded(saved(state))["w"].item() == 1


@pytest.mark.parametrize(
    ("bad", "error"), [(threading.Lock(), TypeError), (paddle.nn.ReLU(), ValueError)]
)
def test_a_failed_save_leaves_the_old_contents(tmp_path, bad, error):
    path, stream = tmp_path / "new" / "model", io.BytesIO()
    paddle.save(1, path)
    for target in (path, stream):
        with pytest.raises(error):
            paddle.save([paddle.ones([100_000]), bad], target)
    assert (paddle.load(path), os.listdir(path.parent), stream.getvalue()) == (1, ["model"], b"")


def test_permissions_and_links_are_kept(tmp_path):
    target, link, plain = tmp_path / ("x" * 255), tmp_path / "latest", tmp_path / "plain"
    link.symlink_to(target)
    paddle.save(1, link)
    plain.touch()
    assert target.stat().st_mode == plain.stat().st_mode
    target.chmod(0o640)
    paddle.save(2, str(link))
    assert (link.is_symlink(), paddle.load(target)) == (True, 2)
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_pipe_is_written_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=paddle.save, args=([1], pipe), daemon=True).start()
    assert paddle.load(pipe) == [1]
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (ValueError, "protocol", lambda path: paddle.save(1, path / "a", 5)),
        (ValueError, "file name", lambda path: paddle.save(1, f"{path}/")),
        (IsADirectoryError, "directory", lambda path: paddle.save(1, path)),
        (ValueError, "int", lambda path: paddle.save(1, 1)),
        (ValueError, "StringIO", lambda path: paddle.save(1, io.StringIO())),
        (ValueError, "colour", lambda path: paddle.save(1, path / "a", colour=1)),
        (NotImplementedError, "Tensor", lambda path: saved([], use_binary_format=True)),
        (ValueError, "no file .*missing", lambda path: paddle.load(path / "missing")),
    ],
)
def test_bad_arguments(tmp_path, error, words, call):
    with pytest.raises(error, match=words):
        call(tmp_path)
    assert os.listdir(tmp_path) == []


@each_protocol
def test_a_shape_is_saved_as_a_list(protocol):
    data = saved({"input": paddle.ones([2, 3]).shape}, protocol=protocol)
    assert loaded(data) == {"input": [2, 3]}
    assert type(pickle.loads(data)["input"]) is list


@each_protocol
def test_timestamps(protocol):
    moment = datetime.datetime(2024, 12, 31, 23, 59, 58, 999_999)
    zone = datetime.timezone(datetime.timedelta(hours=8), "CST")
    stamps = [moment, moment.replace(tzinfo=zone), moment.date(), datetime.timedelta(-1, 2, 3)]
    assert repr(loaded(saved(stamps, protocol=protocol))) == repr(stamps)


def test_an_impossible_date_is_damage():
    data = saved(datetime.date(2024, 2, 29)).replace(b"\x02\x1d", b"\x02\x1f")
    with pytest.raises(ValueError, match="damaged"):
        loaded(data)
