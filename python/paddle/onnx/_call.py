"""What a rule gets to lower one node."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from paddle.onnx._graph import Graph, Shape, Value
from paddle.onnx._sizes import Sizes


@dataclass(frozen=True)
class Call:
    """A node, apart from its operands. `call["axis"]` is an attribute."""

    graph: Graph
    sizes: Sizes
    attributes: dict[str, Any]
    results: Sequence[tuple[Shape, str]]  # the shape and dtype of each
    wanted: Sequence[bool]  # whether anything reads each

    def __getitem__(self, name: str) -> Any:
        return self.attributes[name]

    @property
    def shape(self) -> Shape:
        return self.results[0][0]

    @property
    def dtype(self) -> str:
        return self.results[0][1]

    def full(self, number: float) -> Value:
        return self.sizes.full(self.shape, number, self.dtype)


# Takes the call and its operands. Results that are not wanted may be left off the end. None
# leaves this call to the primitive's definition.
Rule = Callable[..., Value | Sequence[Value] | None]
