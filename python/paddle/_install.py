"""Refuses a `paddle` folder that holds files of both paddlewheel and PaddlePaddle.

The two install into the same folder, and the later one overwrites `__init__.py`. So the check
runs from two places: our `__init__.py`, and our package `paddle.base.core`, which PaddlePaddle's
`__init__.py` imports early and which takes precedence over its `base/core.py`.
"""

import os
import sys

# In every PaddlePaddle 2 and 3 wheel, on every platform, and never in ours.
_FOREIGN_FILE = "common_ops_import.py"


def refuse_mixed_install() -> None:
    folder = os.path.dirname(__file__)
    if os.path.exists(os.path.join(folder, _FOREIGN_FILE)):
        raise ImportError(
            f"paddlewheel and paddlepaddle (or paddlepaddle-gpu) are both installed in {folder}, "
            "where they overwrite each other's files. Remove both:\n\n"
            f'    "{sys.executable}" -m pip uninstall -y '
            "paddlewheel paddlepaddle paddlepaddle-gpu\n\n"
            "then install the one that you want. To keep both, give each its own environment."
        )
