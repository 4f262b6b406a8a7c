import gzip
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SCRIPT = Path(__file__).parents[2] / "examples" / "train_classifier.py"
PIXELS = np.random.default_rng(0).integers(256, size=(3, 28, 28), dtype=np.uint8)
LABELS = np.array([9, 0, 4], np.uint8)


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


def write_dataset(folder, suffix=""):
    pack = gzip.compress if suffix else bytes
    for part, count in (("train", 3), ("t10k", 2)):
        (folder / f"{part}-images-idx3-ubyte{suffix}").write_bytes(pack(idx(PIXELS[:count])))
        (folder / f"{part}-labels-idx1-ubyte{suffix}").write_bytes(pack(idx(LABELS[:count])))


def run(*arguments):
    command = [sys.executable, SCRIPT, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.fixture(scope="module")
def load_fashion_mnist():
    return runpy.run_path(str(SCRIPT))["load_fashion_mnist"]


def test_digits_reach_97_percent():
    result = run()
    assert result.returncode == 0, result.stderr
    assert float(re.findall(r"test accuracy ([\d.]+)%", result.stdout)[-1]) > 97


def test_a_seed_repeats_a_run_on_idx_files(tmp_path):
    write_dataset(tmp_path, ".gz")
    outputs = [run("--fashion-mnist", tmp_path, "--seed", seed).stdout for seed in "112"]
    first, again, other = (re.findall(r"loss ([\d.]+)", output) for output in outputs)
    assert len(first) == 3
    assert first == again != other


def test_a_missing_dataset_is_one_line_of_advice(tmp_path):
    result = run("--fashion-mnist", tmp_path)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{tmp_path} has neither train-images-idx3-ubyte nor")


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_files_are_read(load_fashion_mnist, tmp_path, suffix):
    write_dataset(tmp_path, suffix)
    train, test = load_fashion_mnist(tmp_path)
    assert (len(train), len(test)) == (3, 2)
    image, label = train[2]
    np.testing.assert_allclose(image, PIXELS[2:] / 255, rtol=1e-6)
    assert (image.dtype, label) == (np.float32, 4)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("images-idx3-ubyte.gz", gzip.compress(idx(PIXELS))[:-20], "not a whole gzip file"),
        ("images-idx3-ubyte.gz", b"<html>", "not a whole gzip file"),
        ("images-idx3-ubyte", b"", "not an idx file of 3-D bytes"),
        ("images-idx3-ubyte", idx(LABELS), "not an idx file of 3-D bytes"),
        ("images-idx3-ubyte", idx(PIXELS)[:-1], r"shape \[3, 28, 28\], but holds 2351 values"),
        ("images-idx3-ubyte", idx(PIXELS[:, :8]), r"images of shape \[3, 8, 28\]"),
        ("labels-idx1-ubyte", idx(LABELS[:2]), "and 2 labels"),
        ("labels-idx1-ubyte", idx(LABELS + 1), "labels up to 10"),
    ],
    ids=["cut gzip", "not gzip", "empty", "rank", "cut", "size", "count", "class"],
)
def test_bad_idx_files_are_named(load_fashion_mnist, tmp_path, name, content, message):
    write_dataset(tmp_path, ".gz")
    (tmp_path / f"train-{name}").write_bytes(content)
    with pytest.raises(ValueError, match=message) as caught:
        load_fashion_mnist(tmp_path)
    assert str(tmp_path) in str(caught.value)


def test_quantized_digits_keep_their_accuracy_in_small_files(tmp_path):
    command = [sys.executable, SCRIPT.with_name("quantize_classifier.py"), "--output", tmp_path]
    result = subprocess.run(
        [*command, "--epochs", "4"], capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stderr
    found = np.array(re.findall(r"([\d.]+)% from (\d+) kB", result.stdout), float).reshape(3, 2, 2)
    accuracy, size = found[..., 0], found[..., 1]
    assert (accuracy > 95).all() and (accuracy > accuracy[0] - 1.5).all()
    assert (size[1:] < 0.3 * size[0]).all()
