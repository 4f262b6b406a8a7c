"""Boston house prices (Harrison and Rubinfeld, 1978): 13 features, and the price.

Each feature is centred on its mean and divided by its range.
"""

from __future__ import annotations

import numpy as np

from paddle.dataset._files import cached
from paddle.reader import Reader

URL = "http://paddlemodels.bj.bcebos.com/uci_housing/housing.data"
MD5 = "d4accdce7a25600298819f8e28e8d593"
feature_names = [
    "CRIM", "ZN", "INDUS", "CHAS", "NOX", "RM", "AGE", "DIS", "RAD", "TAX", "PTRATIO", "B", "LSTAT",
]  # fmt: skip


def _reader(is_training: bool) -> Reader:
    table = np.fromfile(cached("uci_housing", URL, MD5), sep=" ").reshape(-1, 14)
    features, prices = table[:, :-1], table[:, -1:]
    features = (features - features.mean(0)) / np.ptp(features, 0)
    cut = int(len(table) * 0.8)
    part = slice(cut) if is_training else slice(cut, None)
    return lambda: zip(features[part].copy(), prices[part].copy(), strict=True)


def train() -> Reader:
    """The first 80% of the houses."""
    return _reader(is_training=True)


def test() -> Reader:
    """The last 20% of the houses."""
    return _reader(is_training=False)
