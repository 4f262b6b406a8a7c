"""What a trainer tells its `event_handler`. `metrics` maps the names of evaluators to values."""

from dataclasses import dataclass

__all__ = [
    "BeginIteration",
    "BeginPass",
    "EndForwardBackward",
    "EndIteration",
    "EndPass",
    "TestResult",
]


@dataclass
class BeginPass:
    pass_id: int


@dataclass
class BeginIteration:
    pass_id: int
    batch_id: int


@dataclass
class EndForwardBackward:
    """Comes before the update. `Parameters.get_grad` has the gradients of the batch."""

    pass_id: int
    batch_id: int


@dataclass
class EndIteration:
    """`cost` is the mean over the samples of the batch."""

    pass_id: int
    batch_id: int
    cost: float
    metrics: dict[str, float]


@dataclass
class EndPass:
    pass_id: int
    metrics: dict[str, float]


@dataclass
class TestResult:
    cost: float
    metrics: dict[str, float]
