import gzip
import hashlib
import io
import os
import pickle
import struct
import tarfile

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import paddle
from paddle.vision import datasets, ops, transforms

PIXELS = np.random.default_rng(0).integers(0, 256, (3, 32, 32, 3), np.uint8)


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setattr("paddle.utils.download._fetch", lambda *args: pytest.fail("a download"))


def idx(array):
    return (
        struct.pack(f">3sB{array.ndim}I", b"\0\0\x08", array.ndim, *array.shape) + array.tobytes()
    )


def encoded(pixels, format="JPEG"):
    Image.fromarray(pixels).save(file := io.BytesIO(), format)
    return file.getvalue()


def archive(path, files):
    with tarfile.open(path, "w:gz") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return path


@pytest.mark.parametrize("pack", [gzip.compress, bytes])
def test_mnist(tmp_path, pack):
    images, labels, digits = tmp_path / "images", tmp_path / "labels", PIXELS[:, :28, :28, 0]
    images.write_bytes(pack(idx(digits)))
    labels.write_bytes(pack(idx(np.array([7, 0, 9], np.uint8))))
    image, label = datasets.MNIST(images, labels)[2]
    assert (image.mode, image.tobytes(), label.tolist()) == ("L", digits[2].tobytes(), [9])
    assert datasets.FashionMNIST(images, labels, backend="cv2")[0][0].dtype == np.float32
    data = datasets.MNIST(images, labels, "TEST", transforms.ToTensor())
    x, y = next(iter(paddle.io.DataLoader(data, batch_size=3)))
    assert (x.shape, y.shape, y.dtype) == ([3, 1, 28, 28], [3, 1], paddle.int64)

    with pytest.raises(ValueError, match="not an IDX file of images"):
        datasets.MNIST(labels, images)
    images.write_bytes(images.read_bytes()[:-20])
    with pytest.raises(ValueError, match=r"damaged|declares"):
        datasets.MNIST(images, labels)
    with pytest.raises(AssertionError, match="image_path"):
        datasets.MNIST(download=False)


def test_cifar_from_a_file_and_from_the_cache(tmp_path, monkeypatch):
    def batch(i):
        planes = PIXELS[i].transpose(2, 0, 1).reshape(1, -1)
        return pickle.dumps({b"data": planes, b"labels": [i], b"fine_labels": [50 + i]}, 2)

    names = {"c/data_batch_2": 1, "c/data_batch_1": 0, "c/test_batch": 2, "c/train": 1}
    (tmp_path / "cifar").mkdir()
    path = archive(
        tmp_path / "cifar/cifar-10-python.tar.gz", {k: batch(i) for k, i in names.items()}
    )
    assert [int(label) for _, label in datasets.Cifar10(path)] == [0, 1]
    assert [int(label) for _, label in datasets.Cifar100(path)] == [51]
    monkeypatch.setattr("paddle.vision.datasets._base.DATA_HOME", tmp_path)
    monkeypatch.setattr(datasets.Cifar10, "data_md5", hashlib.md5(path.read_bytes()).hexdigest())
    np.testing.assert_array_equal(datasets.Cifar10(mode="test")[0][0], PIXELS[2])


def test_cifar_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(ValueError, match="could run code"):
        datasets.Cifar10(archive(tmp_path / "a.tgz", {"data_batch_1": pickle.dumps(Trap())}))
    assert os.listdir(tmp_path) == ["a.tgz"]


def test_flowers(tmp_path):
    files = {f"jpg/image_{i:05}.jpg": encoded(PIXELS[0, :i]) for i in (1, 2, 3)}
    paths = archive(tmp_path / "a.tgz", files), tmp_path / "labels.mat", tmp_path / "sets.mat"
    savemat(paths[1], {"labels": [[11, 12, 13]]})
    savemat(paths[2], {"tstid": [[3, 1]], "valid": [[4]]})
    assert [(x.height, y.tolist()) for x, y in datasets.Flowers(*paths)] == [(3, [13]), (1, [11])]
    with pytest.raises(ValueError, match="image_00004"):
        datasets.Flowers(*paths, mode="valid")


def test_voc(tmp_path):
    files = {
        "ImageSets/Segmentation/val.txt": b"a\r\n\r\n",
        "JPEGImages/a.jpg": encoded(PIXELS[0]),
        "SegmentationClass/a.png": encoded(PIXELS[1, ..., 0], "PNG"),
    }
    path = archive(tmp_path / "voc.tgz", {f"./VOCdevkit/VOC2012/{k}": v for k, v in files.items()})
    ((image, mask),) = datasets.VOC2012(path, "valid", backend="cv2")
    assert (image.shape, image.dtype) == ((32, 32, 3), np.float32)
    np.testing.assert_array_equal(mask, PIXELS[1, ..., 0])
    with pytest.raises(ValueError, match="trainval"):
        datasets.VOC2012(path)


@pytest.mark.parametrize("backend", ["pil", "cv2"])
def test_folders(tmp_path, monkeypatch, backend):
    monkeypatch.setattr("paddle.vision.image._backend", backend)
    for name, pixels in zip(["dog/deep/1.PNG", "cat/2.png", "cat/notes.txt"], PIXELS, strict=True):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(encoded(pixels, "PNG"))
    data = datasets.DatasetFolder(tmp_path)
    assert (data.classes, data.targets) == (["cat", "dog"], [0, 1])
    np.testing.assert_array_equal(data[1][0], PIXELS[0])
    notes = datasets.ImageFolder(tmp_path, os.path.basename, is_valid_file=lambda p: "notes" in p)
    assert list(notes) == [["notes.txt"]]
    with pytest.raises(RuntimeError, match="no file"):
        datasets.DatasetFolder(tmp_path / "cat")


def test_decode_jpeg(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encoded(PIXELS[0]))
    data, image = ops.read_file(tmp_path / "a.jpg"), paddle.vision.image_load(tmp_path / "a.jpg")
    np.testing.assert_array_equal(ops.decode_jpeg(data).numpy().transpose(1, 2, 0), image)
    assert ops.decode_jpeg(data, "gray").shape == [1, 32, 32]
    with pytest.raises(ValueError, match="JPEG"):
        ops.decode_jpeg(data[:700])


def test_links_are_followed_but_not_in_circles(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/1.png").touch()
    (tmp_path / "a/up").symlink_to("..")
    (tmp_path / "b").symlink_to("a")
    assert datasets.ImageFolder(tmp_path).samples == [str(tmp_path / f"{x}/1.png") for x in "ab"]
