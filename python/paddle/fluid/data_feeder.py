"""Turns the batches of a reader into feeds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from paddle._C import Tensor
from paddle._earlier import column, stacked
from paddle._errors import invalid_argument, wrong_type
from paddle.framework.dtype import numpy_dtype
from paddle.static.program import Program, default_main_program
from paddle.static.variable import written_shape


class DataFeeder:
    """Each sample is a tuple with a value for each variable of `feed_list`, or name of one."""

    def __init__(
        self, feed_list: Sequence[Tensor | str], place: Any, program: Program | None = None
    ) -> None:
        block = (program or default_main_program()).global_block()
        self.place = place
        self._inputs = []
        for entry in feed_list:
            variable = block.var(entry) if isinstance(entry, str) else entry
            if not isinstance(variable, Tensor):
                raise wrong_type("DataFeeder", "each entry", "a variable or its name", entry)
            shape = written_shape(variable.shape)
            self._inputs.append((variable.name, shape[1:], numpy_dtype(variable.dtype)))

    def feed(self, iterable: Iterable[Sequence[Any]]) -> dict[str, np.ndarray]:
        """The `feed` of `Executor.run`, cast and reshaped as the variables were declared."""
        batch = iterable if isinstance(iterable, list) else list(iterable)
        feeds = {}
        for position, (name, shape, dtype) in enumerate(self._inputs):
            array = stacked("feed", name, column("feed", name, batch, position), dtype)
            if -1 not in shape or array.ndim != len(shape) + 1:
                try:
                    array = array.reshape(len(batch), *shape)
                except ValueError:
                    raise invalid_argument(
                        "feed", f"a sample of {name!r} is {shape}, but got {list(array.shape[1:])}"
                    ) from None
            feeds[name] = array
        if batch and len(batch[0]) != len(feeds):
            raise invalid_argument(
                "feed", f"a sample must have values for {list(feeds)}, but has {len(batch[0])}"
            )
        return feeds
