"""This process's place among the ranks."""

from paddle.distributed.fleet import HybridCommunicateGroup

__all__ = ["HybridCommunicateGroup"]
