"""From eager code to programs."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import paddle
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle._lists import as_list
from paddle.framework import _mode
from paddle.static.executor import Executor
from paddle.static.io import save_inference_directory
from paddle.static.program import Program, data, program_guard


def declarative(function: Callable[..., Any]) -> Any:
    """`paddle.jit.to_static`."""
    return paddle.jit.to_static(function)


class TracedLayer:
    """The program that one call of a layer makes, for any batch size. It shares the parameters."""

    def __init__(self, program: Program, feeds: list[Tensor], fetches: list[Tensor]) -> None:
        self.program, self._feeds, self._fetches = program, feeds, fetches

    @staticmethod
    def trace(layer: paddle.nn.Layer, inputs: Any) -> tuple[Any, TracedLayer]:
        """What `layer(*inputs)` gives, and the traced layer."""
        if not isinstance(layer, paddle.nn.Layer):
            raise wrong_type("TracedLayer.trace", "layer", "a Layer", layer)
        inputs = as_list(inputs)
        result = layer(*inputs)
        program = Program()
        with program_guard(program, Program()), _mode.recording(program):
            feeds = [data(f"feed_{i}", [None, *x.shape[1:]], x.dtype) for i, x in enumerate(inputs)]
            fetches = as_list(layer(*feeds))
        return result, TracedLayer(program, feeds, fetches)

    def __call__(self, inputs: Sequence[Any] | Mapping[str, Any]) -> list[Any]:
        """The results, as arrays."""
        if not isinstance(inputs, Mapping):
            if len(inputs := as_list(inputs)) != len(self._feeds):
                raise invalid_argument(
                    "TracedLayer", f"needs {len(self._feeds)} inputs, but got {len(inputs)}"
                )
            inputs = {feed.name: x for feed, x in zip(self._feeds, inputs, strict=True)}
        return Executor().run(self.program, inputs, self._fetches)

    def save_inference_model(
        self,
        dirname: str | os.PathLike[str],
        feed: Sequence[int] | None = None,
        fetch: Sequence[int] | None = None,
    ) -> None:
        """For `fluid.io.load_inference_model`. `feed` and `fetch` choose by position."""
        feeds = self._feeds if feed is None else [self._feeds[i] for i in feed]
        fetches = self._fetches if fetch is None else [self._fetches[i] for i in fetch]
        save_inference_directory(dirname, feeds, fetches, self.program)
