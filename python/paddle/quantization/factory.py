"""A factory holds a quanter's arguments, and makes one quanter for each tensor."""

from __future__ import annotations

import abc
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from paddle.nn.layer.layers import Layer
from paddle.quantization.base_quanter import BaseQuanter

Quanter = TypeVar("Quanter", bound=type[BaseQuanter])


class ClassWithArguments(abc.ABC):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._args, self._kwargs = args, kwargs

    @property
    def args(self) -> tuple[Any, ...]:
        return self._args

    @property
    def kwargs(self) -> dict[str, Any]:
        return self._kwargs

    @abc.abstractmethod
    def _get_class(self) -> Any:
        """The class that the arguments are for."""

    def __repr__(self) -> str:
        arguments = [*map(str, self.args), *(f"{k}={v}" for k, v in self.kwargs.items())]
        return f"{type(self).__name__}({','.join(arguments)})"


class QuanterFactory(ClassWithArguments):
    """Makes `_get_class()(layer, *args, **kwargs)` for each layer that is quantized."""

    def _instance(self, layer: Layer | None) -> BaseQuanter:
        return self._get_class()(layer, *self.args, **self.kwargs)


ObserverFactory = QuanterFactory


def quanter(class_name: str) -> Callable[[Quanter], Quanter]:
    """Decorates a quanter's class, and defines a factory of this name in its module."""
    if not isinstance(class_name, str) or not class_name.isidentifier():
        raise ValueError(f"quanter: class_name must be an identifier, but got {class_name!r}")

    def define_factory(target: Quanter) -> Quanter:
        namespace = sys._getframe(1).f_globals
        members = {"_get_class": lambda self: target, "__module__": target.__module__}
        namespace[class_name] = type(class_name, (QuanterFactory,), members)
        if isinstance(namespace.get("__all__"), list):
            namespace["__all__"].append(class_name)
        return target

    return define_factory
