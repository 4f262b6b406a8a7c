"""Gradient clipping."""

from __future__ import annotations

from collections.abc import Iterable

from paddle._C import Tensor
from paddle._earlier import retired_names
from paddle._errors import wrong_type
from paddle.nn.clip import ClipGradBase, ParamsGrads
from paddle.nn.clip import ClipGradByGlobalNorm as GradientClipByGlobalNorm
from paddle.nn.clip import ClipGradByNorm as GradientClipByNorm
from paddle.nn.clip import ClipGradByValue as GradientClipByValue
from paddle.static.program import Program, default_main_program

__all__ = [
    "GradientClipByGlobalNorm",
    "GradientClipByNorm",
    "GradientClipByValue",
    "set_gradient_clip",
]


def set_gradient_clip(
    clip: ClipGradBase,
    param_list: Iterable[Tensor | str] | None = None,
    program: Program | None = None,
) -> None:
    """Has a later `minimize` clip these parameters, by default all that `program` has so far.

    An optimizer's own `grad_clip` wins.
    """
    if not isinstance(clip, ClipGradBase):
        raise wrong_type("set_gradient_clip", "clip", "a GradientClipBy* object", clip)
    block = (program or default_main_program()).global_block()
    chosen = block.all_parameters() if param_list is None else param_list
    for param in [block.var(each) if isinstance(each, str) else each for each in chosen]:
        param.gradient_clip_attr = clip


class ClipAsSet(ClipGradBase):
    """Applies each rule of `set_gradient_clip` to its own parameters."""

    def _dygraph_clip(self, params_grads: ParamsGrads) -> list[tuple[Tensor, Tensor]]:
        groups: dict[ClipGradBase | None, list[tuple[Tensor, Tensor]]] = {}
        for param, grad in params_grads:
            if grad is not None:
                rule = getattr(param, "gradient_clip_attr", None)
                groups.setdefault(rule, []).append((param, grad))
        return [pair for rule, pairs in groups.items() for pair in (rule(pairs) if rule else pairs)]


__getattr__ = retired_names(__name__, "paddle.nn")
