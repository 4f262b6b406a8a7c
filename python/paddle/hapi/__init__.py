"""The high-level API: training loops, their callbacks, and reports on a network's size."""

from paddle.hapi import callbacks as callbacks
from paddle.hapi.dynamic_flops import flops as flops
from paddle.hapi.model import Model as Model
from paddle.hapi.model_summary import summary as summary
