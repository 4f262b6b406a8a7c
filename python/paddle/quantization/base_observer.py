"""The interface of a layer that only gathers statistics."""

import abc

from paddle.quantization.base_quanter import BaseQuanter


class BaseObserver(BaseQuanter):
    """A quanter whose `forward` returns its input."""

    def __init__(self) -> None:
        super().__init__()

    @abc.abstractmethod
    def cal_thresholds(self) -> None:
        """Works out the scales from all that was seen. `convert` calls it."""
