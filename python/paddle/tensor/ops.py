"""PaddlePaddle's path for the elementwise functions of one tensor."""

from paddle.tensor.math import *  # noqa: F403
