"""The input types of data layers."""

from paddle.trainer.PyDataProvider2 import *  # noqa: F403
