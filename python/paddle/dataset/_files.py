"""Files in the cache that `paddle.vision.datasets` uses too."""

import os

from paddle.utils import download
from paddle.vision.datasets import _base


def cached(folder: str, url: str, md5: str) -> str:
    root = os.path.join(_base.DATA_HOME, folder)
    return download.get_path_from_url(url, root, md5, decompress=False)
