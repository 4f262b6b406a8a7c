"""What a transform takes or gives: a set of values, and how many axes make one event."""

from paddle._C import Tensor
from paddle.distribution import constraint as constraints


class Variable:
    def __init__(
        self,
        is_discrete: bool = False,
        event_rank: int = 0,
        constraint: constraints.Constraint | None = None,
    ) -> None:
        self.is_discrete, self.event_rank = is_discrete, event_rank
        self._constraint = constraint or constraints.real

    def constraint(self, value: Tensor) -> Tensor:
        """Which values are possible."""
        return self._constraint(value)


class Real(Variable):
    def __init__(self, event_rank: int = 0) -> None:
        super().__init__(False, event_rank, constraints.real)


class Positive(Variable):
    def __init__(self, event_rank: int = 0) -> None:
        super().__init__(False, event_rank, constraints.positive)


class Independent(Variable):
    """`base`, with more axes in each event."""

    def __init__(self, base: Variable, reinterpreted_batch_rank: int) -> None:
        self._base, self._rank = base, reinterpreted_batch_rank
        super().__init__(base.is_discrete, base.event_rank + reinterpreted_batch_rank)

    def constraint(self, value: Tensor) -> Tensor:
        holds = self._base.constraint(value)
        return holds.all(list(range(-self._rank, 0))) if self._rank else holds


real, positive = Real(), Positive()
