"""The kinds of `layer.img_pool`."""

from paddle._earlier import retired_names


class BasePool:
    name: str


class Max(BasePool):
    name = "max"


class Avg(BasePool):
    name = "avg"


CudnnMax, CudnnAvg = Max, Avg

__getattr__ = retired_names(__name__, "paddle.nn.functional")
