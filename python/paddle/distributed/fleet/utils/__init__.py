"""Tools for training large models."""

from paddle.distributed.fleet.utils import hybrid_parallel_util
from paddle.distributed.fleet.utils._recompute import recompute

__all__ = ["hybrid_parallel_util", "recompute"]
