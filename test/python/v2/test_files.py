import gzip
import io
import os
import pickle
import random
import struct
import tarfile

import numpy as np
import pytest

import paddle.v2 as paddle
from paddle.proto.ParameterConfig_pb2 import ParameterConfig
from paddle.v2 import activation, data_type, layer
from paddle.v2.inference import Inference
from paddle.v2.parameters import Parameters

WEIGHT = np.linspace(-3, 3, 13, dtype="<f4").reshape(13, 1)
BIAS = np.array([[22.5]], "<f4")
ROWS = np.random.default_rng(0).normal(size=(4, 13))
SAMPLES = [(row,) for row in ROWS]


def member(name, content, size=None, kind=b"0"):
    """A GNU tar header, field by field, then the padded content."""
    sizes = b"0000644\0" + b"0000000\0" * 2 + b"%011o\0" % (len(content) if size is None else size)
    header = name.encode().ljust(100, b"\0") + sizes + b"0" * 11 + b"\0" + b" " * 8 + kind
    header = (header + bytes(100) + b"ustar  \0").ljust(512, b"\0")
    header = header[:148] + b"%06o\0" % sum(header) + header[155:]
    return header + content + bytes(-len(content) % 512)


def parameter(name, value, std, count=None):
    rows, columns = value.shape
    config = bytes([0x0A, len(name)]) + name.encode() + bytes([0x10, count or value.size])
    config += b"\x29" + struct.pack("<d", 0) + b"\x31" + struct.pack("<d", std)
    config += bytes([0x48, rows, 0x48, columns, 0x58, 0, 0x60, bool(std)])
    values = struct.pack("<IIQ", 0, 4, value.size) + value.tobytes()
    return member(name, values) + member(f"{name}.protobuf", config)


def described(**fields):
    config = ParameterConfig(name="w", **fields).SerializePartialToString()
    return member("w", bytes(16)) + member("w.protobuf", config)


TAR = parameter("___fc_layer_0__.w0", WEIGHT, 1 / 13**0.5) + parameter(
    "___fc_layer_0__.wbias", BIAS, 0
)


@pytest.fixture
def line():
    return layer.fc(layer.data("x", data_type.dense_vector(13)), 1, activation.Linear())


def saved(parameters):
    stream = io.BytesIO()
    parameters.to_tar(stream)
    return stream.getvalue()


def test_a_v2_tar_predicts_and_survives_a_round_trip(line):
    parameters = Parameters.from_tar(io.BytesIO(TAR))
    np.testing.assert_allclose(paddle.infer(line, parameters, SAMPLES), ROWS @ WEIGHT + BIAS, 1e-5)
    assert saved(parameters) == TAR


def test_new_parameters_are_written_as_v2_wrote_them(line):
    parameters = paddle.parameters.create(line)
    parameters["___fc_layer_0__.w0"], parameters["___fc_layer_0__.wbias"] = WEIGHT, BIAS
    assert saved(parameters) == TAR


@pytest.mark.parametrize("opener", [open, gzip.open])
def test_files_may_be_opened_as_python_2_did(opener, tmp_path):
    with opener(tmp_path / "model", "w") as file:
        Parameters.from_tar(io.BytesIO(TAR)).to_tar(file)
    with opener(tmp_path / "model", "r") as file:
        assert saved(Parameters.from_tar(file)) == TAR
    assert os.listdir(tmp_path) == ["model"]


@pytest.mark.parametrize("form", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_repacked_tar_reads_the_same(form, line):
    original = saved(paddle.parameters.create(layer.fc(line, 1, name="é" * 100)))
    stream = io.BytesIO()
    with (
        tarfile.open(fileobj=io.BytesIO(original)) as old,
        tarfile.open(fileobj=stream, mode="w", format=form, pax_headers={"a": "b"}) as new,
    ):
        folder = tarfile.TarInfo(".")
        folder.type = tarfile.DIRTYPE
        new.addfile(folder)
        for entry in old:
            content, entry.name = old.extractfile(entry), f"./{entry.name}"
            new.addfile(entry, content)
    assert saved(Parameters.from_tar(io.BytesIO(stream.getvalue()))) == original


def test_init_from_tar_takes_the_shared_names_or_nothing(line):
    parameters = paddle.parameters.create(layer.fc(line, 2))
    parameters.init_from_tar(io.BytesIO(TAR), exclude_params=["___fc_layer_0__.wbias"])
    np.testing.assert_array_equal(parameters["___fc_layer_0__.w0"], WEIGHT)
    with pytest.raises(ValueError, match=r"is \(1, 2\), but \(1, 1\) in the file"):
        parameters.init_from_tar(io.BytesIO(TAR + parameter("___fc_layer_1__.w0", BIAS, 0)))
    assert parameters["___fc_layer_0__.wbias"] == 0


def test_values_must_fit(line):
    parameters = paddle.parameters.create(line)
    for name, value in [
        ("other", BIAS),
        ("___fc_layer_0__.w0", BIAS),
        ("___fc_layer_0__.wbias", [[1]]),
    ]:
        with pytest.raises(ValueError, match=name):
            parameters[name] = value
    with pytest.raises(ValueError, match=r"'___fc_layer_1__\.w0' is not one of"):
        paddle.infer(layer.fc(line, 2), parameters, SAMPLES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"<html>" * 200, "no tar"),
        (gzip.compress(TAR), "gzip.open"),
        (TAR[:530], "truncated"),
        (TAR[:2100], "damaged or truncated"),
        (TAR[:1024], "no member"),
        (member("huge", b"", size=2**32), "truncated"),
        (parameter("w", BIAS, 0, count=9), "description of 'w'"),
        (
            member("w", bytes(8)) + member("w.protobuf", b"\x0a\x01w\x10" + b"\xff" * 8 + b"\x01"),
            "8 bytes",
        ),
        (TAR + member("x", b"14 size=-1536\n", kind=b"x") + member("w", b""), "-1536 bytes"),
        (member("w", b"", kind=b"S"), "sparse"),
        (member("x", b"w", kind=b"L") * 2000, "header at byte 2048000 is missing"),
        (member("x", b"1" * 2**20, kind=b"x") + TAR[:1024], "no member"),
        (bytes(512) + TAR, "header at byte 0 is missing"),
        (described(dims=[0, 2**63], size=0), "impossible shape"),
        (described(dims=[1] * 33, size=1), "33 axes"),
        (described(), "description of 'w'"),
    ],
    ids=range(17),
)
def test_a_damaged_tar_is_refused(content, message):
    with pytest.raises(ValueError, match=message):
        Parameters.from_tar(io.BytesIO(content))


def test_a_pickled_topology_infers_without_its_layers(line):
    stream = io.BytesIO()
    paddle.topology.Topology(line).serialize_for_inference(stream)
    model = Inference(Parameters.from_tar(io.BytesIO(TAR)), fileobj=io.BytesIO(stream.getvalue()))
    np.testing.assert_allclose(model.infer(SAMPLES), ROWS @ WEIGHT + BIAS, 1e-5)


def python_2_pickle(config):
    kind = b"cpaddle.trainer.PyDataProvider2\nInputType\n)\x81"
    kind += b"N}(U\x03dimK\x0dU\x08seq_typeK\0U\x04typeK\0u\x86b"
    encoded = b"T" + struct.pack("<I", len(config)) + config
    return b"\x80\x02}(U\x08protobin" + encoded + b"U\x09data_type]U\x01x" + kind + b"\x86au."


def test_a_pickle_from_python_2_loads(line):
    content = python_2_pickle(paddle.topology.Topology(line).proto().SerializeToString())
    model = Inference(Parameters.from_tar(io.BytesIO(TAR)), fileobj=io.BytesIO(content))
    np.testing.assert_allclose(model.infer(SAMPLES), ROWS @ WEIGHT + BIAS, 1e-5)


def test_a_pickle_runs_no_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(ValueError, match="could run code"):
        Inference(Parameters(), fileobj=io.BytesIO(pickle.dumps(MakesAFolder())))
    assert not os.listdir(tmp_path)
    with pytest.raises(ValueError, match="truncated"):
        Inference(Parameters(), fileobj=io.BytesIO(b"\x80\x04\x8e" + struct.pack("<Q", 2**50)))


def test_a_topology_that_makes_no_sense_is_refused(line):
    config = paddle.topology.Topology(line).proto()
    del config.layers[1].inputs[:]
    file = io.BytesIO(python_2_pickle(config.SerializeToString()))
    with pytest.raises(ValueError, match="lacks an input"):
        Inference(Parameters.from_tar(io.BytesIO(TAR)), fileobj=file).infer(SAMPLES)


def test_random_damage_gives_a_result_or_a_clear_error(line):
    topology = python_2_pickle(paddle.topology.Topology(line).proto().SerializeToString())
    refused = 0
    for _ in range(500):
        files = [bytearray(TAR), bytearray(topology)]
        target = random.choice(files)
        target[random.choice([i for i, byte in enumerate(target) if byte])] = random.randrange(256)
        try:
            parameters = Parameters.from_tar(io.BytesIO(files[0]))
            Inference(parameters, fileobj=io.BytesIO(files[1])).infer(SAMPLES)
        except (ValueError, NotImplementedError):
            refused += 1
    assert 100 < refused < 500
