"""CIFAR-10 and CIFAR-100 (Krizhevsky, 2009), from their "python version" archives."""

from __future__ import annotations

import io
import os
import tarfile
from typing import Any

import numpy as np

from paddle.framework.io import load
from paddle.vision.datasets._base import Path, PublishedDataset, Transform


class Cifar10(PublishedDataset):
    """Pairs of a 32x32 colour image and a 0-D int64 label, in 10 classes."""

    NAME = "cifar"
    data_url = "https://dataset.bj.bcebos.com/cifar/cifar-10-python.tar.gz"
    data_md5 = "c58f30108f718f92721af3b95e74349a"
    _TRAINING_FILES = "data_batch"
    _LABELS = "labels"

    def __init__(
        self,
        data_file: Path | None = None,
        mode: str = "train",
        transform: Transform | None = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, download, backend)
        self.data_file = self._file("data_file", data_file, self.data_url, self.data_md5)
        prefix = self._TRAINING_FILES if self.mode == "train" else "test"
        batches = {}
        with tarfile.open(self.data_file) as tar:  # In one pass, since seeking in gzip is slow.
            for member in tar:
                is_wanted = member.isfile() and os.path.basename(member.name).startswith(prefix)
                if is_wanted and (file := tar.extractfile(member)):
                    batches[member.name] = load(io.BytesIO(file.read()), return_numpy=True)
        self.data: list[tuple[np.ndarray, int]] = []
        for name in sorted(batches):
            # Python 2 wrote the published files. Copies made by Python 3 have bytes for keys.
            batch = {os.fsdecode(key): value for key, value in batches[name].items()}
            if not {"data", self._LABELS} <= batch.keys():
                raise ValueError(f"{type(self).__name__}: {name} lacks 'data' or {self._LABELS!r}")
            self.data += zip(batch["data"], batch[self._LABELS], strict=True)
        if not self.data:
            raise ValueError(f"{type(self).__name__}: {self.data_file} has no file named {prefix}*")

    def __getitem__(self, idx: int) -> tuple[Any, np.ndarray]:
        planes, label = self.data[idx]
        return self._present(planes.reshape(3, 32, 32).transpose(1, 2, 0)), np.array(
            label, np.int64
        )

    def __len__(self) -> int:
        return len(self.data)


class Cifar100(Cifar10):
    """Pairs of a 32x32 colour image and a 0-D int64 label, in 100 classes."""

    data_url = "https://dataset.bj.bcebos.com/cifar/cifar-100-python.tar.gz"
    data_md5 = "eb9058c3a382ffc7106e4002c42a8d85"
    _TRAINING_FILES = "train"
    _LABELS = "fine_labels"
