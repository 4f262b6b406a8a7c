"""The ranges of hyperparameters: a test of the value, and its words."""

from collections.abc import Callable
from typing import TypeAlias

Check: TypeAlias = tuple[Callable[[float], bool], str]

NOT_NEGATIVE: Check = (lambda value: value >= 0, ">= 0")
FRACTION: Check = (lambda value: 0 <= value < 1, "in [0, 1)")
UP_TO_ONE: Check = (lambda value: 0 <= value <= 1, "in [0, 1]")

OF_ADAM = {"beta1": FRACTION, "beta2": FRACTION, "epsilon": NOT_NEGATIVE}
