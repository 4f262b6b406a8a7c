"""Parameters: the named leaf tensors that optimizers update."""

from __future__ import annotations

import copy
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.autograd import row_gradients
from paddle.framework import _mode, lazy_init
from paddle.framework.dtype import FLOATS
from paddle.framework.param_attr import ParamAttr, ParamAttrLike
from paddle.utils import unique_name


class EagerParamBase(Tensor):
    """A trainable tensor that shares the storage of `data`.

    `EagerParamBase(shape, dtype)` makes one of zeros.
    """

    def __init__(
        self,
        data: Any = None,
        requires_grad: Any = True,
        *,
        shape: Iterable[int] | None = None,
        dtype: Any = None,
        name: str | None = None,
        trainable: bool | None = None,
        optimize_attr: dict[str, Any] | None = None,
        regularizer: Any = None,
        do_model_average: bool | None = None,
        need_clip: bool = True,
        is_distributed: bool = False,
        persistable: bool = True,
    ) -> None:
        if not isinstance(data, Tensor):
            if not isinstance(requires_grad, bool):
                dtype, requires_grad = requires_grad, True
            shape = data if shape is None else shape
            data = _zeros([0] if shape is None else shape, dtype)
        super().__init__(data)
        self.stop_gradient = not (requires_grad if trainable is None else trainable)
        self.name = name or unique_name.generate("_eager_param_base")
        self.persistable = persistable
        self.optimize_attr = optimize_attr or {"learning_rate": 1.0}
        self.regularizer = regularizer
        self.do_model_average = do_model_average
        self.need_clip = need_clip
        self.is_distributed = is_distributed

    @classmethod
    def from_tensor(cls, tensor: Tensor, **kwargs: Any) -> EagerParamBase:
        return cls(tensor, **kwargs)

    @property
    def grad(self) -> Tensor | None:
        """The gradient, which for a sparse embedding becomes dense by being read."""
        if row_gradients.tables:
            row_gradients.densify(self)
        return self._dense_grad

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        self._dense_grad = grad
        row_gradients.discard(self)

    @grad.deleter
    def grad(self) -> None:
        self.grad = None

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> Any:
        """Calls `hook(grad)` during backward. A tensor that it returns replaces the gradient."""
        self._has_had_hook = True  # Hooks take dense gradients.
        return super().register_hook(hook)

    @property
    def trainable(self) -> bool:
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        if not isinstance(trainable, bool):
            raise ValueError(f"trainable must be a bool, but got {type(trainable).__name__}")
        self.stop_gradient = not trainable

    def _is_initialized(self) -> bool:
        """False for one made under `LazyGuard` that nothing has written yet."""
        return "_initializer" not in vars(self) or not _C.isnan(self.detach()).any()

    def initialize(self) -> None:
        """Runs the initializer that `LazyGuard` held back, unless weights were loaded since."""
        if not self._is_initialized():
            vars(self).pop("_initializer")(self, None)

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"

    __str__ = __repr__

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _restore, (type(self), self.detach(), self.stop_gradient), vars(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> EagerParamBase:
        with _mode.dynamic_mode():
            twin = _restore(type(self), _C.clone(self.detach()), self.stop_gradient)
        memo[id(self)] = twin
        vars(twin).update(copy.deepcopy(vars(self), memo))
        # An optimizer keeps state by name, and may well be given both.
        twin.name = self.name + unique_name.generate("_deepcopy")
        return twin


def _restore(cls: type[EagerParamBase], data: Tensor, stop_gradient: bool) -> EagerParamBase:
    parameter = cls.__new__(cls)
    Tensor.__init__(parameter, data)
    parameter.stop_gradient = stop_gradient
    return parameter


def _zeros(shape: Iterable[int], dtype: Any) -> Tensor:
    sizes = [operator.index(size) for size in shape]
    if any(size < 0 for size in sizes):
        raise AssertionError(f"create_parameter: sizes must not be negative, but got {sizes}")
    return _C.full(sizes, 0, _C.get_default_dtype() if dtype is None else dtype)


def make_parameter(
    owner: str,
    shape: Iterable[int],
    dtype: Any,
    attr: ParamAttrLike,
    is_bias: bool,
    default_initializer: Callable[..., Any] | None,
) -> Any:
    """An initialised parameter named after `owner`, or None if `attr` is False.

    In static mode the startup program initialises it, and a name that is taken shares a parameter.
    """
    from paddle.nn.initializer import choose_initializer

    attr = ParamAttr._to_attr(attr)
    if attr is False:
        return None
    with _mode.dynamic_mode():
        data = _zeros(shape, dtype)
        initializer = attr.initializer or choose_initializer(data, is_bias, default_initializer)
    options = {
        "name": attr.name or unique_name.generate(f"{owner}.{'b' if is_bias else 'w'}"),
        "trainable": attr.trainable,
        "optimize_attr": {"learning_rate": attr.learning_rate},
        "regularizer": attr.regularizer,
        "do_model_average": attr.do_model_average,
        "need_clip": attr.need_clip,
    }
    if _mode.state.is_static:
        from paddle.static.program import declare_parameter

        return declare_parameter(data, options, initializer)
    if lazy_init.guards.depth and data.dtype in FLOATS:
        parameter = EagerParamBase(_C.assign_(data, math.nan), **options)
        parameter._initializer = initializer
    else:
        parameter = EagerParamBase(data, **options)
        initializer(parameter, None)
    if attr.name:
        unique_name.claim(attr.name)
    return parameter


def create_parameter(
    shape: Iterable[int],
    dtype: Any,
    name: str | None = None,
    attr: ParamAttrLike = None,
    is_bias: bool = False,
    default_initializer: Callable[..., Any] | None = None,
) -> EagerParamBase:
    """A parameter outside any layer: Xavier-uniform by default, or zeros for a bias."""
    owner = name or unique_name.generate("create_parameter")
    attr = ParamAttr(name=name) if attr is None else attr
    return make_parameter(owner, shape, dtype, attr, is_bias, default_initializer)
