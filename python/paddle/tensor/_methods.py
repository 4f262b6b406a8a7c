"""The members of `Tensor` that are written in Python, other than the ops."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from paddle import _C
from paddle._aliases import variadic
from paddle._C import Dim, Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.autograd import backward, backward_mode, no_grad
from paddle.autograd.row_gradients import clear_grads
from paddle.device import get_device
from paddle.framework import _mode
from paddle.framework import dtype as dtypes
from paddle.framework.dtype import bfloat16, dtype_name, float32, numpy_dtype, to_dtype
from paddle.framework.parameter import create_parameter
from paddle.framework.place import Place, device_kind, device_name
from paddle.tensor import creation, joining, manipulation
from paddle.tensor._sizes import possibly, same_sizes, size_of
from paddle.tensor._support import (
    Ints,
    first_parameter,
    flat,
    int_list,
    into,
    named,
    require_tensor,
)
from paddle.tensor.to_string import to_string
from paddle.utils import dlpack

_native_init = Tensor.__init__
_serial_numbers = itertools.count()


class _GeneratedName:
    """Names a tensor when first asked. The instance's own `name` then hides this descriptor."""

    def __get__(self, tensor: Tensor | None, owner: type) -> Any:
        if tensor is None:
            return self
        name = vars(tensor).setdefault("name", f"generated_tensor_{next(_serial_numbers)}")
        _mode.remember_name(tensor, name)
        return name


class TensorHookRemoveHelper:
    def __init__(self, tensor: Tensor, hook: Callable[[Tensor], Tensor | None]) -> None:
        self._tensor: Tensor | None = tensor
        # After an in-place write the tensor no longer leads to its hook, which can only be muted.
        hooks = self._hooks = [hook]
        self._key = tensor._add_hook(lambda grad: hooks[0](grad) if hooks else None)

    def remove(self) -> bool:
        """Removes the hook, and says whether it was still there."""
        tensor, self._tensor = self._tensor, None
        if tensor is not None:
            self._hooks.clear()
            tensor._remove_hook(self._key)
        return tensor is not None


class _ElementCount(int):
    """`x.size`, which can also be called: `x.size()` is the shape, and `x.size(dim)` one size."""

    _shape: list[int]

    def __call__(self, dim: int | None = None) -> list[int] | int:
        return self._shape if dim is None else self._shape[dim]

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


class GradNode:
    def __init__(self, name: str) -> None:
        self._name = name

    def name(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"<GradNode {self._name}>"


def _restore(cls: type[Tensor], data: Tensor | np.ndarray, stop_gradient: bool) -> Tensor:
    tensor = cls.__new__(cls)
    _native_init(tensor, data if isinstance(data, Tensor) else _C.from_numpy(data))
    tensor.stop_gradient = stop_gradient
    return tensor


def _initial_value(args: tuple[Any, ...], dtype: Any) -> Tensor:
    """What `Tensor(...)` holds: a tensor's memory, a copy of data, or zeros of given sizes."""
    if all(isinstance(size, (int, Dim)) for size in args):
        return _C.full(args or [0], 0, dtype or float32)
    if len(args) > 1:
        found = [type(argument).__name__ for argument in args]
        raise TypeError(f"Tensor: takes one piece of data or some sizes, but got {found}")
    if isinstance(args[0], Tensor):
        return args[0] if dtype is None else _C.cast(args[0], dtype)
    keeps_dtype = isinstance(args[0], np.ndarray)
    return creation.to_tensor(args[0], dtype or (None if keeps_dtype else float32))


def _new_filled(name: str, value: int) -> Callable[..., Tensor]:
    def method(
        self: Tensor,
        size: Ints,
        *,
        dtype: Any = None,
        device: Any = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> Tensor:
        return self.new_full(size, value, dtype=dtype, device=device, requires_grad=requires_grad)

    return variadic(1)(named(method, name, f"`new_full` with {value}."))


class TensorMembers:
    """Everything here is copied onto `Tensor`."""

    __doc__ = "A strided array on a device, which records its history unless `stop_gradient`."
    name = _GeneratedName()
    persistable = False
    layout = "NCHW"  # Whatever the rank: no program sees a storage that is channels-last.
    # Only a tensor that is spread over ranks has these.
    placements = process_mesh = num_shard = None
    # `grad`, without the rows that a sparse embedding may have beside it.
    _dense_grad = vars(Tensor)["grad"]
    # Makes NumPy leave `array + tensor` to the tensor.
    __array_ufunc__ = None
    __dlpack__ = dlpack.export
    __repr__ = __str__ = to_string
    get_device = get_device
    broadcast_shape = staticmethod(manipulation.broadcast_shape)
    broadcast_shapes = staticmethod(manipulation.broadcast_shapes)
    create_parameter = staticmethod(create_parameter)
    create_tensor = staticmethod(creation.create_tensor)

    def __init__(
        self: Any,
        *args: Any,
        value: Any = None,
        dtype: Any = None,
        place: Any = None,
        name: str | None = None,
        stop_gradient: bool = True,
    ) -> None:
        initial = _initial_value(args if value is None else (value,), dtype)
        _native_init(self, _C.transfer(initial, device_kind(place, initial)))
        self.stop_gradient = stop_gradient
        if name:
            self.name = name

    # Description

    @property
    def size(self: Any) -> Any:
        """The number of elements. Called, it gives the shape or one size."""
        count = size_of(self)
        if isinstance(count, int):
            count = _ElementCount(count)
            count._shape = self.shape
        return count

    @property
    def place(self: Any) -> Place:
        """The device that holds the values."""
        return Place(*self._device())

    @property
    def is_cuda(self: Any) -> bool:
        """Whether the tensor is on the GPU."""
        return self.place.is_gpu_place()

    @property
    def device(self: Any) -> str:
        """The name of the place, such as "cpu" or "gpu:0"."""
        return device_name(self.place)

    @property
    def block(self: Any) -> Any:
        """The block of the default main program, which initializers take beside a parameter."""
        return _mode.main_program().global_block()

    @property
    def offset(self: Any) -> int:
        """How many bytes into its storage the tensor begins."""
        return _C.byte_offset(self)

    @property
    def type(self: Any) -> Any:
        """The kind of variable, which is always a dense tensor."""
        from paddle.base.core import VarDesc

        return VarDesc.VarType.DENSE_TENSOR

    def is_dense(self: Any) -> bool:
        """Every tensor is."""
        return True

    def is_sparse(self: Any) -> bool:
        """No tensor is."""
        return not self.is_dense()

    is_sparse_coo = is_sparse_csr = is_selected_rows = is_dist = is_sparse

    def is_same_shape(self: Any, y: Tensor) -> bool:
        """Whether `y` has this shape."""
        return self.shape == y.shape

    def dim(self: Any) -> int:
        """The number of axes."""
        return self.ndim

    ndimension = dim

    def element_size(self: Any) -> int:
        """Bytes per element."""
        return numpy_dtype(self.dtype).itemsize

    itemsize = property(element_size)

    def stride(self: Any, dim: int | None = None) -> list[int] | int:
        """The strides in elements, or that of one axis."""
        return self.strides if dim is None else self.strides[dim]

    def get_strides(self: Any) -> list[int]:
        """The strides, in elements."""
        return self.strides

    @property
    def T(self: Any) -> Tensor:
        """A view with all axes reversed."""
        return _C.transpose(self, list(reversed(range(self.ndim))))

    mT = property(manipulation.matrix_transpose)

    # Conversion

    def item(self: Any, *args: int) -> Any:
        """The only element as a Python number; or the one at a flat position or at coordinates."""
        if not args:
            return self._item()
        source = flat(self) if len(args) == 1 else self
        if len(args) != source.ndim or not all(
            -size <= i < size for i, size in zip(args, source.shape, strict=True)
        ):
            raise invalid_argument("item", f"shape {list(self.shape)} has no element {list(args)}")
        return source[args]._item()

    def astype(self: Any, dtype: Any) -> Tensor:
        """The values in another dtype, or the tensor itself if it has that dtype."""
        return _C.cast(self, dtype)

    def type_as(self: Any, other: Tensor) -> Tensor:
        """The values in the dtype of `other`."""
        return _C.cast(self, other.dtype)

    def to(
        self: Any,
        *args: Any,
        device: Any = None,
        dtype: Any = None,
        other: Tensor | None = None,
        blocking: bool | None = None,
        non_blocking: bool = False,
        copy: bool = False,
    ) -> Tensor:
        """The tensor on a device, in a dtype, or with both those of another tensor."""
        for target in (*args, other):
            if isinstance(target, Tensor):
                device, dtype = target.place, target.dtype
            elif isinstance(target, Place) or _names_device(target):
                device = target
            elif target is not None and not isinstance(target, bool):
                dtype = to_dtype(target)
        moved = _C.transfer(self, device_kind(device, self))
        if dtype is None and not copy:
            return moved
        return manipulation.cast(moved, self.dtype if dtype is None else dtype)

    def cpu(self: Any) -> Tensor:
        """The tensor on the CPU."""
        return self.to("cpu")

    def cuda(self: Any, device_id: int | None = None, blocking: bool = True) -> Tensor:
        """The tensor on the GPU."""
        return self.to(f"gpu:{device_id or 0}")

    def contiguous(self: Any) -> Tensor:
        """The tensor itself if it is row-major, and otherwise a row-major copy."""
        return self if self.is_contiguous() else _C.contiguous(self)

    @variadic(1)
    def repeat(self: Any, repeats: Ints) -> Tensor:
        """The same as `tile`."""
        return manipulation.tile(self, repeats)

    def split_with_sizes(self: Any, split_sizes: Ints, dim: int = 0) -> list[Tensor]:
        """`split` into parts of the given sizes."""
        return joining.split(self, int_list(split_sizes), dim)

    def apply(self: Any, func: Callable[[Tensor], Tensor]) -> Tensor:
        """`func(self)`, for a tensor that needs no gradient."""
        if not self.stop_gradient:
            raise RuntimeError(f"apply: {self.name} has stop_gradient=False")
        return func(self)

    def apply_(self: Any, func: Callable[[Tensor], Tensor]) -> Tensor:
        """`apply`, in place."""
        return into(self, self.apply(func))

    def value(self: Any) -> Tensor:
        """The tensor itself."""
        return self

    def get_tensor(self: Any) -> Any:
        """A handle on the values, whose `set(array, place)` changes this tensor."""
        from paddle.tensor._dense import Contents

        return Contents(self)

    def new_full(
        self: Any,
        size: Ints,
        fill_value: Any,
        *,
        dtype: Any = None,
        device: Any = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> Tensor:
        """`full`, by default in the dtype and on the device of this tensor."""
        dtype, device = self.dtype if dtype is None else dtype, device or self.place
        return creation.full(size, fill_value, dtype, device=device, requires_grad=requires_grad)

    new_zeros = new_empty = _new_filled("new_zeros", 0)
    new_ones = _new_filled("new_ones", 1)

    # Overwriting

    @property
    def data(self: Any) -> Tensor:
        """The same memory with no history. Assigning swaps in another tensor's memory."""
        return self.detach()

    @data.setter
    def data(self: Any, value: Tensor) -> None:
        self._share(value)

    def set_value(self: Any, value: Tensor | np.ndarray) -> None:
        """Overwrites the values with those of the same shape and dtype, outside the tape."""
        if not isinstance(value, (Tensor, np.ndarray)):
            raise AssertionError(f"set_value: needs a Tensor or an ndarray, not {type(value)}")
        source = value if isinstance(value, Tensor) else creation.to_tensor(value)
        if not possibly(same_sizes(source.shape, self.shape)) or source.dtype is not self.dtype:
            raise AssertionError(
                f"set_value: {self.name} is {dtype_name(self.dtype)} {list(self.shape)}, "
                f"but the value is {dtype_name(source.dtype)} {list(source.shape)}"
            )
        with no_grad():
            _C.assign_(self, source)

    def copy_(
        self: Any, other: Tensor, blocking: bool = True, non_blocking: bool = False
    ) -> Tensor:
        """Takes the values and the shape of `other`, outside the tape."""
        if not isinstance(other, Tensor):
            raise wrong_type("copy_", "other", "a Tensor", other)
        if self.size and other.dtype is not self.dtype:
            raise RuntimeError(
                f"(PreconditionNotMet) copy_: dtypes must match, but {self.name} is "
                f"{dtype_name(self.dtype)} and the source is {dtype_name(other.dtype)}"
            )
        if self.size and other.shape == self.shape:
            self.set_value(other)
        else:
            self._share(_C.clone(other.detach()))
        return self

    # Gradients

    @property
    def requires_grad(self: Any) -> bool:
        """The opposite of `stop_gradient`."""
        return not self.stop_gradient

    @requires_grad.setter
    def requires_grad(self: Any, value: bool) -> None:
        self.stop_gradient = not value

    @property
    def grad_fn(self: Any) -> GradNode | None:
        """The op that made this tensor, or None for a leaf."""
        name = self._grad_fn_name()
        return None if name is None else GradNode(name)

    def requires_grad_(self: Any, requires_grad: bool = True) -> Tensor:
        """Sets `requires_grad`, and returns the tensor."""
        self.stop_gradient = not requires_grad
        return self

    def detach_(self: Any) -> Tensor:
        """Drops the history, in place."""
        self._become(self.detach())
        self.stop_gradient = True
        return self

    def reconstruct_from_(self: Any, other: Tensor) -> None:
        """Takes the memory and the `stop_gradient` of `other`, and drops its own history."""
        require_tensor("reconstruct_from_", "other", other)
        with no_grad():
            self._become(other.detach())
        self.stop_gradient = other.stop_gradient

    @property
    def grad_(self: Any) -> Tensor | None:
        """The same as `grad`."""
        return self.grad

    @grad_.setter
    def grad_(self: Any, value: Tensor | None) -> None:
        self.grad = value

    def backward(
        self: Any,
        grad_tensor: Tensor | None = None,
        retain_graph: bool = False,
        dump_backward_graph_path: str | None = None,
    ) -> None:
        """Adds this tensor's gradients to the `grad` of the leaves that it comes from."""
        if grad_tensor is None and dump_backward_graph_path is None:
            backward_mode.run([self], [None], bool(retain_graph))
        else:
            backward(
                self, grad_tensor, retain_graph, dump_backward_graph_path=dump_backward_graph_path
            )

    def gradient(self: Any) -> np.ndarray | None:
        """`grad`, as an array."""
        return None if self.grad is None else self.grad.numpy()

    def clear_gradient(self: Any, set_to_zero: bool = True) -> None:
        """Sets `grad` to zeros, or to None."""
        clear_grads([self], set_to_zero)

    clear_grad = clear_gradient

    def register_hook(self: Any, hook: Callable[[Tensor], Tensor | None]) -> TensorHookRemoveHelper:
        """Calls `hook(grad)` during backward. A tensor that it returns replaces the gradient."""
        if self.stop_gradient:
            raise RuntimeError(f"register_hook: {self.name} has stop_gradient=True")
        if not callable(hook):
            raise wrong_type("register_hook", "hook", "callable", hook)
        return TensorHookRemoveHelper(self, hook)

    # Python's protocols

    def __iter__(self: Any) -> Iterator[Tensor]:
        if self.ndim == 0:
            raise TypeError("cannot iterate over a 0-D tensor")
        return iter(_C.unbind(self, 0))

    def __pos__(self: Any) -> Tensor:
        return self

    def __complex__(self: Any) -> complex:
        return complex(self._item())

    def __format__(self: Any, spec: str) -> str:
        if not spec and _mode.state.is_static and _C.is_captured(self):
            return str(self)
        if self.ndim == 0 or (spec and self.size == 1):
            return format(self._item(), spec)
        return object.__format__(self, spec)

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("a tensor converts to an array by copying; np.from_dlpack shares")
        if dtype is None:
            return self.numpy()
        is_bits = self.dtype is bfloat16 and np.dtype(dtype) != np.uint16
        return (_C.cast(self, float32) if is_bits else self).numpy().astype(dtype, copy=False)

    def __dlpack_device__(self: Any) -> tuple[int, int]:
        return dlpack.CPU_DEVICE

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return _restore, (type(self), self.numpy(), self.stop_gradient), vars(self) or None

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Tensor:
        twin = memo[id(self)] = _restore(type(self), _C.clone(self.detach()), self.stop_gradient)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        twin.name = f"{self.name}_deepcopy_{next(_serial_numbers)}"
        return twin


def _names_device(target: object) -> bool:
    kinds = ("cpu", "gpu", "cuda", "xpu", "npu")
    return isinstance(target, str) and target.lower().startswith(kinds)


def _converter(name: str, dtype: dtypes.DataType) -> Callable[..., Tensor]:
    return named(lambda self: _C.cast(self, dtype), name, f"`astype({dtype})`.")


_TENSOR_PARAMETERS = frozenset({"x", "input", "inputs", "arr", "condition", "y", "abs", "index"})


def install(functions: dict[str, Callable[..., Any]]) -> None:
    """Gives `Tensor` its members, and as methods those of `functions` that take a tensor first."""
    for name, function in functions.items():
        if first_parameter(function) in _TENSOR_PARAMETERS and not hasattr(Tensor, name):
            setattr(Tensor, name, function)
    for name, member in vars(TensorMembers).items():
        if name not in ("__dict__", "__module__", "__weakref__"):
            setattr(Tensor, name, member)
    short_names = {"half": "float16", "float": "float32", "double": "float64"}
    short_names |= {"byte": "uint8", "char": "int8", "short": "int16", "int": "int32"}
    short_names |= {"long": "int64", "cfloat": "complex64", "cdouble": "complex128"}
    for name in (*short_names, *short_names.values(), "bool", "bfloat16"):
        setattr(Tensor, name, _converter(name, to_dtype(short_names.get(name, name))))
