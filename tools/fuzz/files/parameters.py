"""Checkpoints, the weights of a saved model, and v2's tar of parameters."""

import argparse
import collections
import dataclasses
import datetime
import functools
import io
import pathlib
import pickle
import pickletools
import re
import struct
import tarfile
from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np
from tools.fuzz.files import trees
from tools.fuzz.files.parser import TESTS, Parser

import paddle
from paddle.framework import io_record
from paddle.framework.dtype import DataType
from paddle.jit import _model_files
from paddle.proto.ParameterConfig_pb2 import ParameterConfig
from paddle.v2.parameters import Parameters

# Checkpoints


def _checkpoint_seeds() -> Iterator[bytes]:
    yield from (path.read_bytes() for path in sorted(TESTS.glob("framework/checkpoints/*.pd*")))
    x, shared = np.ones((2, 1), "float32"), [1]
    pieces = {"w": {"OriginShape": (2, 2), "slices": ["a", "b"]}}
    contents = [
        {"w": x, "StructuredToParameterName@@": {"w": "linear_0.w_0"}},
        {"a": x, "b": x + 1, "UnpackBigParamInfor@@": pieces},
        [("w", x), shared, shared, {(1, 2): None, frozenset([2**70]): 0.5}, {1}, 1j],
        [np.array(["ab"]), np.array([x, None], object), np.float16(1), np.str_("a")],
        [np.ones((2, 2), ">i2", "F"), np.dtype("c8"), b"\xff", bytearray(2), paddle.int8],
        [collections.OrderedDict(a=x), collections.defaultdict(list), argparse.Namespace(a=x)],
        [datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc), datetime.date(2020, 1, 2)],
        [pathlib.Path("a/b")],
    ]
    yield from (pickle.dumps(each, protocol) for each in contents for protocol in (2, 4, 5))


def _opcodes(data: bytes) -> list[bytes]:
    """Without frames, whose lengths would no longer fit."""
    starts = [position for _, _, position in pickletools.genops(data)]
    codes = [data[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
    return [code for code in codes if not code.startswith(pickle.FRAME)]


@functools.cache
def _spare_opcodes() -> list[list[bytes]]:
    pickles = [_opcodes(data) for data in _checkpoint_seeds() if data.startswith(pickle.PROTO)]
    odd = [*trees.INTEGERS, *trees.REALS, *trees.TEXTS, *trees.STRANGERS, (), (0, 2**62), "O8"]
    values = [pickletools.optimize(pickle.dumps(value, 3))[2:-1] for value in odd]
    return [*pickles, values, values, [b"h" + bytes([key]) for key in range(40)]]


def _mutate_checkpoint(data: bytes, rng: Random) -> bytes:
    if data.startswith(bytes(4)):
        return _mutate_records(data, rng)
    codes, spare = _opcodes(data), rng.choice(_spare_opcodes())
    at, start = rng.randrange(1, len(codes)), rng.randrange(len(spare))
    new = spare[start : start + rng.choice([0, 1, 1, 1, 1, 2, 8])]
    codes[at : at + rng.choice([0, 1, 1, 1, 2])] = new * rng.choice([1] * 50 + [1500])
    return b"".join(codes)


# Weights


def _weights() -> dict[str, paddle.Tensor]:
    shapes = [[2, 3], [], [0, 2], [130]]
    return {f"w{i}": paddle.ones(shapes[i % 4]).astype(dtype) for i, dtype in enumerate(DataType)}


@functools.cache
def _owner() -> Any:
    """A model with no checksum, which like PaddlePaddle's does not use all of its weights."""
    path = TESTS / "jit/saved_models/version1"
    model, values = _model_files.read_model("fuzz", f"{path}.pdmodel", f"{path}.pdiparams")
    unused = _weights()
    return dataclasses.replace(
        model, weights_checksum=None, unused_weights=list(unused)
    ), values | unused


def _weight_seeds() -> Iterator[bytes]:
    _model_files.write_records(file := io.BytesIO(), _owner()[1])
    yield file.getvalue()


def _mutate_records(data: bytes, rng: Random) -> bytes:
    """Gives one record another element type or shape."""
    header = rng.choice(list(re.finditer(rb"\0{16}([^\0])\0{3}(?=\x08)", data)))
    fields = [(0x08, rng.choice([*io_record._DTYPES, 7]))]
    fields += [
        (0x10, trees.odd_integer(rng) % 2**64) for _ in range(rng.choice([0, 1, 2, 3, 33, 70]))
    ]
    descriptor = b"".join(bytes([tag]) + io_record._varint(value) for tag, value in fields)
    rest = data[header.end() + header[1][0] :]
    return data[: header.start(1)] + struct.pack("<I", len(descriptor)) + descriptor + rest


# v2


def _tar_seeds() -> Iterator[bytes]:
    for name in ("w", "./é" + "w" * 120):
        for form in (tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
            config = ParameterConfig(name=name.removeprefix("./"), size=2, dims=[2, 1])
            values = struct.pack("<IIQ2f", 0, 4, 2, 1, 2)
            yield _tar(form, [(name, values), (f"{name}.protobuf", config.SerializeToString())])
    # The three ways in which an extended header describes a sparse file.
    for sparse in ({"map": "0,1"}, {"size": "1", "offset": "0"}, {"major": "1", "minor": "0"}):
        extended = {f"GNU.sparse.{key}": value for key, value in sparse.items()}
        yield _tar(tarfile.PAX_FORMAT, [("w", b"1\n0\n1\n")], extended | {"size": "6"})


def _tar(form: int, members: list[tuple[str, bytes]], extended: Any = ()) -> bytes:
    pieces = []
    for name, content in members:
        member = tarfile.TarInfo(name)
        member.size, member.pax_headers = len(content), dict(extended)
        pieces += member.tobuf(form), content, bytes(-len(content) % tarfile.BLOCKSIZE)
    return b"".join(pieces)


def _headers(data: bytes) -> list[int]:
    return [at for at in range(0, len(data) - 511, 512) if data[at + 257 : at + 262] == b"ustar"]


def _reseal_tar(data: bytes) -> bytes:
    sealed = bytearray(data)
    for at in _headers(data):
        sealed[at + 148 : at + 156] = b"%06o\0 " % tarfile.calc_chksums(data[at : at + 512])[0]
    return bytes(sealed)


def _mutate_tar(data: bytes, rng: Random) -> bytes:
    changed, at, chance = bytearray(data), rng.choice(_headers(data)), rng.random()

    def resize(size: int) -> None:
        changed[at + 124 : at + 136] = tarfile.itn(size, 12, tarfile.GNU_FORMAT)

    content = data[at + 512 : at + 1024].rstrip(b"\0")
    if chance < 0.15:
        resize(rng.choice([-512, -1024, 2**80, trees.odd_integer(rng, len(content))]))
    elif chance < 0.3:
        changed[at + 156] = rng.choice(b"01257LKSxg")
        changed[at + 482] = rng.randrange(2)  # Whether a sparse file's map goes on.
    elif chance < 0.45:
        to = rng.choice([*_headers(data), len(data)])
        changed[to : to + rng.choice([0, 512, 1024])] = data[at : at + rng.choice([0, 512, 1024])]
    else:
        if content.startswith(b"\x0a"):
            config = ParameterConfig.FromString(content)
            trees.mutate(config, rng, {})
            content = config.SerializePartialToString()
        else:
            number = rng.choice(list(re.finditer(rb"\d+|$", content)))
            odd = b"%d" % trees.odd_integer(rng)
            content = content[: number.start()] + odd + content[number.end() :]
            if rng.random() < 0.8:  # The length that starts each line of an extended header.
                lines = re.findall(rb" .*\n", content)
                content = b"".join(b"%03d%s" % (len(line) + 3, line) for line in lines) or content
        changed[at + 512 : at + 1024] = content.ljust(512, b"\0")[:512]
        resize(len(content))
    return _reseal_tar(bytes(changed))


_RECORDS = ("framework/io_unpickle.py", "framework/io_record.py")
CHECKPOINT = Parser(
    _checkpoint_seeds,
    _mutate_checkpoint,
    lambda data: paddle.load(io.BytesIO(data), return_numpy=len(data) % 4 == 0),
    (*_RECORDS, "framework/io.py", "/pickle.py"),
)
WEIGHTS = Parser(
    _weight_seeds,
    _mutate_records,
    lambda data: _model_files.read_weights(io.BytesIO(data), _owner()[0]),
    (*_RECORDS, "jit/_model_files.py"),
)
TAR = Parser(
    _tar_seeds,
    _mutate_tar,
    lambda data: Parameters.from_tar(io.BytesIO(data)),
    ("v2/_files.py", "v2/parameters.py", "/tarfile.py"),
    lambda parameters: parameters.to_tar(io.BytesIO()),
    _reseal_tar,
)
