"""The base class of every layer and model."""

from __future__ import annotations

import functools
import re
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, TypeVar

from paddle import _C
from paddle._C import Tensor
from paddle.autograd.row_gradients import clear_grads
from paddle.framework import _mode
from paddle.framework.dtype import FLOATS, dtype_name, to_dtype
from paddle.framework.param_attr import ParamAttrLike
from paddle.framework.parameter import EagerParamBase, make_parameter
from paddle.framework.place import named_if_number
from paddle.nn.layer._members import Hook, HookRemoveHelper, Members
from paddle.nn.layer._state import IncompatibleKeys, load_state
from paddle.utils import unique_name

L = TypeVar("L", bound="Layer")
LayerTypes = type | Iterable[type] | None

_TABLES = ("_parameters", "_sub_layers", "_buffers")


@functools.lru_cache(maxsize=1024)
def _snake_case(name: str) -> str:
    """Conv2DTranspose is conv2d_transpose, and ReLU is re_lu."""
    return re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def in_declarative_mode() -> bool:
    """Whether `to_static` or an export is capturing this code."""
    return _C.current_capture() is not None and not _mode.state.is_static


class Layer:
    """Owns parameters, buffers and sublayers, and computes `forward` when called.

    Assigning a parameter or a layer to an attribute registers it. Any other tensor becomes a
    buffer that stays out of `state_dict`.
    """

    training: bool
    _parameters: Members
    _sub_layers: Members
    _buffers: Members
    _non_persistable_buffer_names_set: set[str]
    _forward_pre_hooks: OrderedDict[int, Hook]
    _forward_post_hooks: OrderedDict[int, Hook]
    _state_dict_hooks: OrderedDict[int, Hook]
    _full_name: str
    _dtype: Any
    # Whether `float16` and `bfloat16` pass this kind of layer over by default.
    _prefers_float32 = False
    # Attributes that are computed from the layer whenever they are read, as under weight_norm.
    _derived: Mapping[str, Callable[[Layer], Tensor]] = MappingProxyType({})

    def __init__(self, name_scope: str | None = None, dtype: Any = "float32") -> None:
        scope = _snake_case(type(self).__name__) if name_scope is None else name_scope
        vars(self).update(
            {table: Members(self) for table in _TABLES},
            training=True,
            _full_name=unique_name.generate(scope),
            _dtype=dtype,
            _non_persistable_buffer_names_set=set(),
            _forward_pre_hooks=OrderedDict(),
            _forward_post_hooks=OrderedDict(),
            _state_dict_hooks=OrderedDict(),
        )

    def full_name(self) -> str:
        """The unique name with which the names of its parameters begin."""
        return self._full_name

    # Calling

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._forward_pre_hooks or self._forward_post_hooks:
            return self._call_with_hooks(inputs, kwargs)
        return self.forward(*inputs, **kwargs)

    def _call_with_hooks(self, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        outputs = None
        pending = list(self._forward_post_hooks.values())

        def run_post_hook(hook: Hook) -> Any:
            result = hook(self, inputs, *([kwargs] if hook.with_kwargs else []), outputs)
            return outputs if result is None else result

        try:
            for hook in list(self._forward_pre_hooks.values()):
                if hook.with_kwargs:
                    inputs, kwargs = hook(self, inputs, kwargs) or (inputs, kwargs)
                elif (result := hook(self, inputs)) is not None:
                    inputs = result if isinstance(result, tuple) else (result,)
            outputs = self.forward(*inputs, **kwargs)
            while pending:
                outputs = run_post_hook(pending.pop(0))
        except Exception:
            for hook in pending:
                if hook.always_call:
                    run_post_hook(hook)
            raise
        return outputs

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must implement forward")

    def backward(self, *inputs: Any) -> Any:
        raise ValueError("Layer.backward: call backward on the loss tensor, not on the layer")

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> HookRemoveHelper:
        """`hook(layer, inputs)` may return new inputs; `hook(layer, inputs, kwargs)` both."""
        return HookRemoveHelper(self._forward_pre_hooks, Hook(hook, with_kwargs), prepend)

    def register_forward_post_hook(
        self,
        hook: Callable[..., Any],
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> HookRemoveHelper:
        """`hook(layer, inputs, [kwargs,] outputs)` may return new outputs."""
        entry = Hook(hook, with_kwargs, always_call)
        return HookRemoveHelper(self._forward_post_hooks, entry, prepend)

    register_forward_hook = register_forward_post_hook

    def train(self: L, mode: bool = True) -> L:
        """Puts this layer and all below it in training mode."""
        if not isinstance(mode, bool):
            raise ValueError(f"Layer.train: mode must be a bool, but got {type(mode).__name__}")
        return self._set_training(mode)

    def eval(self: L) -> L:
        """Puts this layer and all below it in evaluation mode."""
        return self._set_training(False)

    def _set_training(self: L, mode: bool) -> L:
        for layer in self.sublayers(include_self=True):
            object.__setattr__(layer, "training", mode)
        return self

    # Attributes

    def __getattr__(self, name: str) -> Any:
        # Members are mirrored in __dict__; this serves those who call it by name.
        for table in _TABLES:
            if name in vars(self).get(table, ()):
                return vars(self)[table][name]
        if name in self._derived:
            return self._derived[name](self)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        attributes = vars(self)
        if isinstance(getattr(type(self), name, None), property):
            object.__setattr__(self, name, value)
        elif "_buffers" not in attributes:
            if isinstance(value, Tensor | Layer):
                raise ValueError(f"call super().__init__() before assigning to {name!r}")
            object.__setattr__(self, name, value)
        elif name in _TABLES:
            attributes[name].replace(value)
        elif (table := self._table_for(name, value)) is None:
            object.__setattr__(self, name, value)
        else:
            if table is self._buffers and name not in table:
                self._non_persistable_buffer_names_set.add(name)
            self._register(table, name, value)

    def _table_for(self, name: str, value: Any) -> Members | None:
        """Where an assignment belongs. A member gives way only to None or a kind listed earlier."""
        for table, kind in (
            (self._parameters, EagerParamBase),
            (self._sub_layers, Layer),
            (self._buffers, Tensor),
        ):
            if isinstance(value, kind) or (value is None and name in table):
                return table
            if name in table:
                raise TypeError(
                    f"{type(self).__name__}.{name} must be set to a {kind.__name__} or None, "
                    f"but got {type(value).__name__}"
                )
        return None

    def _register(self, table: Members, name: str, value: Any) -> None:
        for other in (self._parameters, self._sub_layers, self._buffers):
            if other is not table and name in other:
                del other[name]
        vars(self).pop(name, None)
        table[name] = value

    def __delattr__(self, name: str) -> None:
        for table in _TABLES:
            if name in vars(self).get(table, ()):
                del vars(self)[table][name]
                self._non_persistable_buffer_names_set.discard(name)
                return
        object.__delattr__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for table in _TABLES:
            vars(self)[table] = Members(self, state[table])
        self._non_persistable_buffer_names_set = set(self._non_persistable_buffer_names_set)

    def _check_member(self, table: Members, name: str, value: Any, kind: Any, op: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"{op}: name must be a string, but got {type(name).__name__}")
        if not name or "." in name:
            raise KeyError(f"{op}: name must be non-empty and have no dot, but got {name!r}")
        if name not in table and hasattr(self, name):
            raise KeyError(f"{op}: {type(self).__name__} already has an attribute {name!r}")
        if value is not None and not isinstance(value, kind):
            raise TypeError(f"{op}: expected a {kind.__name__}, but got {type(value).__name__}")

    def create_parameter(
        self,
        shape: Iterable[int],
        attr: ParamAttrLike = None,
        dtype: Any = None,
        is_bias: bool = False,
        default_initializer: Callable[..., Any] | None = None,
        device: Any = None,
    ) -> Any:
        """A parameter named after this layer, or None if `attr` is False. Assign it to keep it."""
        made = make_parameter(self._full_name, shape, dtype, attr, is_bias, default_initializer)
        if made is not None and device is not None:
            _convert(made, device, None)
        return made

    def create_tensor(
        self, name: str | None = None, persistable: bool | None = None, dtype: Any = None
    ) -> Tensor:
        """An empty tensor named after this layer."""
        tensor = _C.full([0], 0, self._dtype if dtype is None else dtype)
        scope = self._full_name
        tensor.name = f"{scope}.{name}" if name else unique_name.generate(f"{scope}._generated_var")
        tensor.persistable = bool(persistable)
        return tensor

    create_variable = create_tensor

    def add_parameter(self, name: str, parameter: Any) -> Any:
        """Holds `parameter` under `name`, and returns it."""
        self._check_member(self._parameters, name, parameter, EagerParamBase, "add_parameter")
        self._parameters[name] = parameter
        return parameter

    def register_parameter(self, name: str, param: EagerParamBase | None) -> None:
        self.add_parameter(name, param)

    def add_sublayer(self, name: str, sublayer: Any) -> Any:
        """Holds `sublayer` under `name`, and returns it."""
        self._sub_layers[name] = check_layer(sublayer, "add_sublayer")
        return sublayer

    def add_module(self, name: str, module: Layer | None) -> None:
        self.add_sublayer(name, module)

    register_module = add_module

    def register_buffer(self, name: str, tensor: Tensor | None, persistable: bool = True) -> None:
        """Keeps a tensor that is not trained, in `state_dict` if it is `persistable`."""
        self._check_member(self._buffers, name, tensor, Tensor, "register_buffer")
        if isinstance(tensor, EagerParamBase):
            raise TypeError(f"register_buffer: {name!r} is a parameter, so use add_parameter")
        self._buffers[name] = tensor
        if persistable:
            self._non_persistable_buffer_names_set.discard(name)
        else:
            self._non_persistable_buffer_names_set.add(name)

    @property
    def _modules(self) -> Members:
        return self._sub_layers

    # Walking the tree

    def named_children(self) -> Iterator[tuple[str, Layer]]:
        """The direct sublayers, with their names."""
        return _distinct(self._sub_layers.items())

    def children(self) -> Iterator[Layer]:
        """The direct sublayers."""
        return (layer for _, layer in self.named_children())

    def named_sublayers(
        self,
        prefix: str = "",
        include_self: bool = False,
        layers_set: set[Layer] | None = None,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Layer]]:
        """Descendants and their dotted paths, parents first, except those in `layers_set`."""
        seen = set() if layers_set is None else layers_set
        if self in seen:
            return
        if remove_duplicate:
            seen.add(self)
        if include_self:
            yield prefix, self
        for name, layer in self._sub_layers.items():
            if layer is not None:
                yield from layer.named_sublayers(_join(prefix, name), True, seen, remove_duplicate)

    def sublayers(self, include_self: bool = False) -> list[Layer]:
        """All the layers below this one, each once."""
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def named_modules(
        self, memo: set[Layer] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Layer]]:
        return self.named_sublayers(prefix, True, memo, remove_duplicate)

    def modules(self) -> Iterator[Layer]:
        return (layer for _, layer in self.named_modules())

    def _named_tensors(
        self, table: str, prefix: str, include_sublayers: bool, remove_duplicate: bool
    ) -> Iterator[tuple[str, Any]]:
        layers: Iterable[tuple[str, Layer]] = [(prefix, self)]
        if include_sublayers:
            layers = self.named_sublayers(prefix, True, None, remove_duplicate)
        named = (
            (_join(path, name), tensor)
            for path, layer in layers
            for name, tensor in vars(layer)[table].items()
            if tensor is not None
        )
        return _distinct(named) if remove_duplicate else named

    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, EagerParamBase]]:
        """Each parameter once, with its dotted path."""
        return self._named_tensors("_parameters", prefix, include_sublayers, remove_duplicate)

    def parameters(self, include_sublayers: bool = True) -> list[EagerParamBase]:
        """Each parameter once."""
        return [tensor for _, tensor in self.named_parameters(include_sublayers=include_sublayers)]

    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Each buffer once, with its dotted path."""
        return self._named_tensors("_buffers", prefix, include_sublayers, remove_duplicate)

    def buffers(self, include_sublayers: bool = True) -> list[Tensor]:
        """Each buffer once."""
        return [tensor for _, tensor in self.named_buffers(include_sublayers=include_sublayers)]

    def _find(self, target: str, table: str, kind: str) -> Any:
        path, _, name = target.rpartition(".")
        owner = self.get_sublayer(path)
        if name not in vars(owner)[table]:
            raise AttributeError(f"{type(owner).__name__} has no {kind} {name!r}")
        return vars(owner)[table][name]

    def get_sublayer(self, target: str) -> Layer:
        """The descendant at a dotted path, which is this layer if the path is empty."""
        return self._find(target, "_sub_layers", "sublayer") if target else self

    def get_parameter(self, target: str) -> EagerParamBase:
        """The parameter at a dotted path."""
        return self._find(target, "_parameters", "parameter")

    def get_buffer(self, target: str) -> Tensor:
        """The buffer at a dotted path."""
        return self._find(target, "_buffers", "buffer")

    def set_sublayer(self, target: str, layer: Layer, strict: bool = False) -> None:
        """Puts `layer` at a dotted path; if `strict`, only in place of an existing one."""
        if not target or not isinstance(layer, Layer):
            raise ValueError(
                f"set_sublayer: expected a path and a Layer, but got {target!r} and "
                f"{type(layer).__name__}"
            )
        path, _, name = target.rpartition(".")
        owner = self.get_sublayer(path)
        if strict or hasattr(owner, name):
            owner.get_sublayer(name)
        setattr(owner, name, layer)

    get_submodule = get_sublayer
    set_submodule = set_sublayer

    def apply(self: L, fn: Callable[[Layer], Any]) -> L:
        """Calls `fn` on every descendant and then on this layer, children first."""
        for layer in self.children():
            layer.apply(fn)
        fn(self)
        return self

    # Gradients

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        """Zeroes the parameters' gradients, or with `set_to_zero=False` drops them."""
        clear_grads([p for p in self.parameters() if p.trainable], set_to_zero)

    def zero_grad(self, set_to_none: bool = True) -> None:
        clear_grads(self.parameters(), not set_to_none)

    def requires_grad_(self: L, requires_grad: bool = True) -> L:
        for parameter in self.parameters():
            parameter.stop_gradient = not requires_grad
        return self

    # Checkpoints

    def register_state_dict_hook(self, hook: Callable[..., Any]) -> HookRemoveHelper:
        """`hook(state)` may edit the dict in place or, on the outermost layer, return another."""
        return HookRemoveHelper(self._state_dict_hooks, Hook(hook))

    def state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool | None = None,
        *,
        prefix: str | None = None,
    ) -> dict[str, Tensor]:
        """Parameters and persistable buffers by dotted path; a shared one is under each path.

        They are detached unless `keep_vars`, which defaults to False only when `prefix` is used.
        """
        keep_vars = prefix is None if keep_vars is None else keep_vars
        prefix = structured_name_prefix if prefix is None else prefix
        return self._gather_state(
            destination, include_sublayers, prefix, use_hook, keep_vars, False
        )

    def to_static_state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> dict[str, Tensor]:
        """`state_dict`, with the buffers that are not persistable as well."""
        prefix = structured_name_prefix
        return self._gather_state(destination, include_sublayers, prefix, use_hook, keep_vars, True)

    def _gather_state(
        self,
        state: dict[str, Tensor] | None,
        recurse: bool,
        prefix: str,
        use_hook: bool,
        keep_vars: bool,
        all_buffers: bool,
    ) -> dict[str, Tensor]:
        state = OrderedDict() if state is None else state
        hidden = () if all_buffers else self._non_persistable_buffer_names_set
        buffers = (item for item in self._buffers.items() if item[0] not in hidden)
        for name, tensor in (*self._parameters.items(), *buffers):
            if tensor is not None:
                state[prefix + name] = tensor if keep_vars else tensor.detach()
        for name, layer in self._sub_layers.items() if recurse else ():
            if layer is not None:
                layer._gather_state(
                    state, True, f"{prefix}{name}.", use_hook, keep_vars, all_buffers
                )
        for hook in self._state_dict_hooks.values() if use_hook else ():
            if (replacement := hook(state)) is not None:
                state = replacement
        return state

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Copies in tensors or arrays, keyed by dotted path or else by parameter name.

        Skips, with a warning, what is absent or of another shape. Returns the keys that were
        missing and those that went unused.
        """
        targets = self._gather_state(None, True, "", False, True, False)
        if not use_structured_name:
            targets = {tensor.name: tensor for tensor in targets.values()}
        missing, unexpected = load_state(targets, state_dict, strict=False, assign=False)
        return missing, unexpected

    set_dict = load_dict = set_state_dict

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        """`set_state_dict` that refuses any mismatch if `strict`, and shares memory if `assign`."""
        targets = self._gather_state(None, True, "", False, True, False)
        return load_state(targets, state_dict, strict, assign)

    # Devices and dtypes

    def to(
        self: L,
        device: Any = None,
        dtype: Any = None,
        blocking: bool | None = None,
        non_blocking: bool | None = None,
    ) -> L:
        """Moves and casts every tensor in place. Integer and bool tensors keep their dtype."""
        return self._convert_all(device, dtype)

    def _convert_all(
        self: L,
        device: Any,
        dtype: Any,
        skip: Callable[[Layer], bool] = lambda layer: False,
        integers_too: bool = False,
    ) -> L:
        if _mode.state.is_static:  # The parameters change now, not in each run.
            with _mode.running():
                return self._convert_all(device, dtype, skip, integers_too)
        dtype = None if dtype is None else to_dtype(dtype)
        for layer in self.sublayers(include_self=True):
            if skip(layer):
                continue
            for tensor in (*layer._parameters.values(), *layer._buffers.values()):
                if tensor is not None:
                    castable = integers_too or tensor.dtype in FLOATS
                    _convert(tensor, device, dtype if castable else None)
            if dtype is not None:
                layer._dtype = dtype_name(dtype)
        return self

    def _cast_except(self: L, dtype: str, excluded: LayerTypes) -> L:
        if excluded is None:
            narrow = dtype != "float32"
            return self._convert_all(None, dtype, lambda layer: narrow and layer._prefers_float32)
        kinds = excluded if isinstance(excluded, type) else tuple(excluded)
        return self._convert_all(None, dtype, lambda layer: isinstance(layer, kinds))

    def astype(self: L, dtype: Any = None) -> L:
        """Casts the floating-point parameters and buffers in place."""
        try:
            dtype = to_dtype(dtype)
        except TypeError as error:
            raise ValueError(f"Layer.astype: {error}") from None
        return self._convert_all(None, dtype)

    def type(self: L, dst_type: Any) -> L:
        """Casts every tensor, integers included."""
        return self._convert_all(None, dst_type, integers_too=True)

    def double(self: L) -> L:
        return self._convert_all(None, "float64")

    def half(self: L) -> L:
        return self._convert_all(None, "float16")

    def float(self: L, excluded_layers: LayerTypes = None) -> L:
        return self._cast_except("float32", excluded_layers)

    def float16(self: L, excluded_layers: LayerTypes = None) -> L:
        """Casts all layers but those of the excluded classes, by default the batch norms."""
        return self._cast_except("float16", excluded_layers)

    def bfloat16(self: L, excluded_layers: LayerTypes = None) -> L:
        """Casts all layers but those of the excluded classes, by default the batch norms."""
        return self._cast_except("bfloat16", excluded_layers)

    def cpu(self: L) -> L:
        return self._convert_all("cpu", None)

    def cuda(self: L, device: Any = None) -> L:
        return self._convert_all(named_if_number(device or 0), None)

    # Printing

    def extra_repr(self) -> str:
        """The settings that `repr` shows after the class name."""
        return ""

    def _get_name(self) -> str:
        return type(self).__name__

    def __repr__(self) -> str:
        settings = self.extra_repr()
        lines = settings.split("\n") if "\n" in settings else []
        head = "" if lines else settings
        for name, layer in self._sub_layers.items():
            lines += f"({name}): {layer!r}".split("\n")
        body = "".join(f"\n  {line}" for line in lines) + "\n" if lines else ""
        return f"{self._get_name()}({head}{body})"


def check_layer(value: Any, op: str) -> Any:
    """`value`, which must be a layer or None."""
    if value is not None and not isinstance(value, Layer):
        raise AssertionError(f"{op}: expected a Layer, but got {type(value).__name__}")
    return value


def _distinct(named: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = {id(None)}
    for name, member in named:
        if id(member) not in seen:
            seen.add(id(member))
            yield name, member


def _convert(tensor: Tensor, device: Any, dtype: Any) -> None:
    """Moves and casts a tensor and its gradient, keeping the object that optimizers hold."""

    def converted(source: Tensor) -> Tensor:
        source = source if device is None else source.to(device=device)
        return source if dtype is None else _C.cast(source, dtype)

    data = tensor.detach()
    result = converted(data)
    if result is data:
        return
    grad = tensor.grad if tensor.is_leaf else None
    tensor._share(result)
    if grad is not None:
        tensor.grad = converted(grad)
