"""Oxford Flowers 102 (Nilsback and Zisserman, 2008)."""

from __future__ import annotations

import io
import os
import tarfile
from typing import Any

import numpy as np
from PIL import Image

from paddle.utils import try_import
from paddle.vision.datasets._base import Path, PublishedDataset, Transform

DATA_URL = "http://paddlemodels.bj.bcebos.com/flowers/102flowers.tgz"
DATA_MD5 = "52808999861908f626f3c1f4e79d11fa"
LABEL_URL = "http://paddlemodels.bj.bcebos.com/flowers/imagelabels.mat"
LABEL_MD5 = "e0620be6f572b9609742df49c70aed4d"
SETID_URL = "http://paddlemodels.bj.bcebos.com/flowers/setid.mat"
SETID_MD5 = "a5357ecc9cb78c4bef273ce3793fc85c"
# PaddlePaddle trains on the official test split, which is six times the size of the others.
_SPLITS = {"train": "tstid", "test": "trnid", "valid": "valid"}


class Flowers(PublishedDataset):
    """Pairs of a photograph and an int64 label of shape [1], from 1 to 102. Needs SciPy."""

    NAME = "flowers"
    _MODES = tuple(_SPLITS)

    def __init__(
        self,
        data_file: Path | None = None,
        label_file: Path | None = None,
        setid_file: Path | None = None,
        mode: str = "train",
        transform: Transform | None = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, download, backend)
        loadmat = try_import("scipy.io").loadmat
        self.labels = loadmat(self._file("label_file", label_file, LABEL_URL, LABEL_MD5))["labels"][
            0
        ]
        splits = loadmat(self._file("setid_file", setid_file, SETID_URL, SETID_MD5))
        self.indexes = splits[_SPLITS[self.mode]][0]

        # A gzip file has no random access, so the split's JPEG data stays in memory.
        wanted = {f"image_{number:05}.jpg": number for number in self.indexes}
        self._files: dict[int, bytes] = {}
        with tarfile.open(self._file("data_file", data_file, DATA_URL, DATA_MD5)) as tar:
            for member in tar:
                name = os.path.basename(member.name)
                if name in wanted and member.isfile() and (file := tar.extractfile(member)):
                    self._files[wanted.pop(name)] = file.read()
        if wanted:
            raise ValueError(
                f"Flowers: the archive lacks {len(wanted)} images, such as {min(wanted)}"
            )

    def __getitem__(self, idx: int) -> tuple[Any, np.ndarray]:
        number = self.indexes[idx]
        image = Image.open(io.BytesIO(self._files[number]))
        return self._present(image), np.array([self.labels[number - 1]], np.int64)

    def __len__(self) -> int:
        return len(self.indexes)
