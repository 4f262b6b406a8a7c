"""`paddle.dataset` on small files in the published formats, and the book's first program."""

import gzip
import io
import itertools
import pickle
import struct
import tarfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
from paddle import v2
from paddle.utils import download


def tar_of(members):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


FEATURES = np.random.default_rng(0).uniform(1, 9, (50, 13))
HOUSES = np.column_stack([FEATURES, FEATURES[:, 0] - FEATURES[:, 5] + 20])
PICTURES = {"data": np.full((2, 3072), [[51], [255]], np.uint8), "labels": [7, 2]}
FILES = {
    "housing.data": "\n".join(" ".join(map(str, row)) for row in HOUSES).encode(),
    "images-idx3-ubyte.gz": gzip.compress(
        struct.pack(">4I", 0x803, 100, 28, 28) + bytes([0, 255] * 39200)
    ),
    "labels-idx1-ubyte.gz": gzip.compress(struct.pack(">2I", 0x801, 100) + bytes(range(10)) * 10),
    "cifar-10-python.tar.gz": tar_of({"c/data_batch_1": pickle.dumps(PICTURES, 2)}),
    "simple-examples.tgz": tar_of(
        {
            "./simple-examples/data/ptb.train.txt": b" b a b <unk> \n c \n",
            "./simple-examples/data/ptb.valid.txt": b" a b <unk> \n",
        }
    ),
}


@pytest.fixture(autouse=True)
def local_files(monkeypatch, tmp_path):
    def find(url, *arguments, **options):
        (name,) = filter(url.endswith, FILES)
        (tmp_path / name).write_bytes(FILES[name])
        return str(tmp_path / name)

    monkeypatch.setattr(download, "get_path_from_url", find)


def test_fit_a_line():
    x = v2.layer.data("x", v2.data_type.dense_vector(13))
    line = v2.layer.fc(x, 1, v2.activation.Linear())
    cost = v2.layer.square_error_cost(line, v2.layer.data("y", v2.data_type.dense_vector(1)))
    optimizer = v2.optimizer.Momentum(0.9, learning_rate=0.02)
    trainer = v2.trainer.SGD(cost, v2.parameters.create(cost), optimizer)
    trainer.train(v2.batch(v2.dataset.uci_housing.train(), 10), num_passes=60)
    assert trainer.test(v2.batch(v2.dataset.uci_housing.test(), 2)).cost < 0.01


def test_houses_are_scaled_over_both_parts():
    train, test = (
        list(part()())
        for part in (paddle.dataset.uci_housing.train, paddle.dataset.uci_housing.test)
    )
    features, prices = map(np.array, zip(*train, *test, strict=True))
    assert (len(train), len(test)) == (40, 10)
    assert_allclose([features.mean(0) + 1, np.ptp(features, 0)], 1)
    assert_allclose(prices, HOUSES[:, 13:])


def test_images():
    digits = list(paddle.dataset.mnist.test()())
    pixels, label = digits[3]
    assert (len(digits), pixels.shape, pixels.dtype, label) == (100, (784,), np.float32, 3)
    assert pixels[:2].tolist() == [-1, 1]
    pictures = itertools.islice(paddle.dataset.cifar.train10(cycle=True)(), 3)
    assert [(planes[-1], label) for planes, label in pictures] == [(0.2, 7), (1, 2), (0.2, 7)]


def test_modules_import_under_v2():
    from paddle.v2.dataset.mnist import train

    assert train is paddle.dataset.mnist.train


def test_runs_of_words():
    words = paddle.dataset.imikolov.build_dict(1)
    assert words == {"<e>": 0, "<s>": 1, "b": 2, "a": 3, "<unk>": 4}
    assert list(paddle.dataset.imikolov.train(words, 5)()) == [(1, 2, 3, 2, 4), (2, 3, 2, 4, 0)]
    assert list(paddle.dataset.imikolov.test(words, 4)()) == [(1, 3, 2, 4), (3, 2, 4, 0)]
