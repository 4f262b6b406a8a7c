"""The options with which a layer creates a parameter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

# A ParamAttr or one of its fields alone (name, initializer, regularizer); None or True for the
# defaults; False for no parameter at all.
ParamAttrLike: TypeAlias = Any


class ParamAttr:
    """How to name, initialise and train a parameter. `learning_rate` scales the optimizer's."""

    def __init__(
        self,
        name: str | None = None,
        initializer: Callable[..., Any] | None = None,
        learning_rate: float = 1.0,
        regularizer: Any = None,
        trainable: bool = True,
        do_model_average: bool = True,
        need_clip: bool = True,
    ) -> None:
        if name == "":
            raise ValueError("ParamAttr: name must not be empty")
        self.name = name
        self.initializer = initializer
        self.learning_rate = learning_rate
        self.regularizer = regularizer
        self.trainable = trainable
        self.do_model_average = do_model_average
        self.need_clip = need_clip

    @staticmethod
    def _to_attr(arg: ParamAttrLike) -> Any:
        """Expands a shorthand to a ParamAttr. False stays False, and a list is mapped."""
        from paddle.nn.initializer import Initializer
        from paddle.regularizer import WeightDecayRegularizer

        if arg is False or isinstance(arg, ParamAttr):
            return arg
        if arg is None or arg is True:
            return ParamAttr()
        if isinstance(arg, list | tuple):
            return [ParamAttr._to_attr(item) for item in arg]
        if isinstance(arg, str):
            return ParamAttr(name=arg or None)
        if isinstance(arg, Initializer):
            return ParamAttr(initializer=arg)
        if isinstance(arg, WeightDecayRegularizer):
            return ParamAttr(regularizer=arg)
        raise TypeError(
            "ParamAttr: expected a ParamAttr, a name, an initializer, a regularizer or a bool, "
            f"but got {type(arg).__name__}"
        )
