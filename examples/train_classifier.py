"""Trains a small convolutional network to classify images.

  python examples/train_classifier.py                   scikit-learn's 8 x 8 digits
  python examples/train_classifier.py --fashion-mnist   Zalando's 28 x 28 Fashion-MNIST

The script runs unchanged on paddlewheel and on paddlepaddle.
"""

import argparse
import gzip
import math
import sys
import time
import zlib
from pathlib import Path

import numpy as np
from tqdm import tqdm

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.io import DataLoader, Dataset

CLASSES = 10
DEBIAN_FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


class Images(Dataset):
    """Grey images and their labels, with pixels scaled to [0, 1]."""

    def __init__(self, pixels: np.ndarray, labels: np.ndarray, white: int) -> None:
        self.pixels = pixels[:, None].astype("float32") / white
        self.labels = labels.astype("int64")

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.int64]:
        return self.pixels[index], self.labels[index]


def load_digits() -> tuple[Images, Images]:
    from sklearn import datasets

    digits = datasets.load_digits()
    held_out = np.arange(len(digits.target)) % 5 == 0
    train, test = (Images(digits.images[i], digits.target[i], 16) for i in (~held_out, held_out))
    return train, test


def read_idx(path: Path, rank: int) -> np.ndarray:
    """Reads an array of bytes in MNIST's idx format, gzipped if its name ends in .gz."""
    content = path.read_bytes()
    if path.suffix == ".gz":
        try:
            content = gzip.decompress(content)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is not a whole gzip file: {error}") from error
    start = 4 + 4 * rank
    if len(content) < start or content[:4] != bytes([0, 0, 8, rank]):
        raise ValueError(f"{path} is not an idx file of {rank}-D bytes: it starts {content[:4]!r}")
    shape = np.frombuffer(content[4:start], ">u4").tolist()
    if len(content) - start != math.prod(shape):
        raise ValueError(f"{path} declares shape {shape}, but holds {len(content) - start} values")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def load_fashion_mnist(folder: Path) -> tuple[Images, Images]:
    def read(name: str, rank: int) -> np.ndarray:
        for path in (folder / name, folder / f"{name}.gz"):
            if path.is_file():
                return read_idx(path, rank)
        raise FileNotFoundError(
            f"{folder} has neither {name} nor {name}.gz. Name the folder that holds Fashion-MNIST, "
            "or run `apt install dataset-fashion-mnist`."
        )

    def part(name: str) -> Images:
        pixels, labels = read(f"{name}-images-idx3-ubyte", 3), read(f"{name}-labels-idx1-ubyte", 1)
        if pixels.shape != (len(labels), 28, 28) or not len(labels) or labels.max() >= CLASSES:
            raise ValueError(
                f"The {name} files in {folder} must hold 28 x 28 images, each with a label below "
                f"{CLASSES}, but hold images of shape {list(pixels.shape)} and {len(labels)} "
                f"labels up to {labels.max(initial=0)}"
            )
        return Images(pixels, labels, 255)

    return part("train"), part("t10k")


def build_network(side: int) -> nn.Layer:
    stride = 2 if side > 8 else 1  # The digits have no pixels to spare.
    return nn.Sequential(
        nn.Conv2D(1, 16, 5, stride=stride, padding=2, bias_attr=False),
        nn.BatchNorm2D(16),
        nn.ReLU(),
        nn.Conv2D(16, 32, 3, padding=1, bias_attr=False),
        nn.MaxPool2D(2),
        nn.BatchNorm2D(32),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(32 * (side // stride // 2) ** 2, 128),
        nn.ReLU(),
        nn.Linear(128, CLASSES),
    )


@paddle.no_grad()
def accuracy(network: nn.Layer, data: Images) -> float:
    network.eval()
    batches = DataLoader(data, batch_size=256)
    correct = sum(int((network(images).argmax(1) == labels).sum()) for images, labels in batches)
    return correct / len(data)


def fit(network: nn.Layer, train: Images, test: Images, epochs: int) -> None:
    batches = DataLoader(train, batch_size=128, shuffle=True)
    schedule = paddle.optimizer.lr.OneCycleLR(0.005, total_steps=epochs * len(batches))
    optimizer = paddle.optimizer.Adam(schedule, parameters=network.parameters())
    for epoch in range(1, epochs + 1):
        network.train()
        began, total_loss = time.perf_counter(), 0.0
        for images, labels in tqdm(batches, desc=f"epoch {epoch}/{epochs}", leave=False):
            loss = F.cross_entropy(network(images), labels)
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            schedule.step()
            total_loss += loss.item() * len(labels)
        seconds = time.perf_counter() - began
        print(
            f"epoch {epoch}/{epochs}: {seconds:.2f} s, loss {total_loss / len(train):.4f}, "
            f"test accuracy {accuracy(network, test):.2%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a small convolutional network.")
    parser.add_argument(
        "--fashion-mnist",
        nargs="?",
        const=DEBIAN_FASHION_MNIST,
        type=Path,
        metavar="DIR",
        help=f"use the Fashion-MNIST idx files in DIR (default: {DEBIAN_FASHION_MNIST})",
    )
    parser.add_argument("--epochs", type=int, help="default: 15 for digits, 3 for Fashion-MNIST")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    folder, epochs = options.fashion_mnist, options.epochs
    if epochs is None:
        epochs = 3 if folder else 15
    if epochs < 1 or not 0 <= options.seed < 2**32:
        parser.error("--epochs must be positive, and --seed from 0 to 2**32 - 1")

    try:
        train, test = load_fashion_mnist(folder) if folder else load_digits()
    except (OSError, ValueError) as error:
        sys.exit(str(error))

    paddle.seed(options.seed)
    np.random.seed(options.seed)  # DataLoader shuffles with NumPy's generator.
    fit(build_network(side=train.pixels.shape[-1]), train, test, epochs)


if __name__ == "__main__":
    main()
