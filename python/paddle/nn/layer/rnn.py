"""Recurrent cells, and the layers that run them over sequences.

A sequence is [batch, time, width], or [time, batch, width] if `time_major`. With
`sequence_length`, each row's state stops changing at its own length.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import check_count, invalid_argument
from paddle.framework.dtype import FLOATS, get_default_dtype
from paddle.framework.param_attr import ParamAttr, ParamAttrLike
from paddle.nn import functional as F
from paddle.nn.functional._scan import first_leaf, map_nested, scan, swap_batch_and_time
from paddle.nn.functional._sizes import holds
from paddle.nn.initializer import Constant, Uniform
from paddle.nn.layer._options import describe, one_of
from paddle.nn.layer.container import LayerList
from paddle.nn.layer.layers import Layer
from paddle.tensor._sizes import surely

_WEIGHT_NAMES = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


def _map_shapes(make: Callable[[Any, Any], Tensor], shapes: Any, dtypes: Any) -> Any:
    """Calls `make` on each of nested shapes, with its own dtype or with the one for all."""
    if not any(isinstance(size, list | tuple) for size in shapes):
        return make(shapes, dtypes)
    dtypes = dtypes if isinstance(dtypes, list | tuple) else [dtypes] * len(shapes)
    return type(shapes)(map(partial(_map_shapes, make), shapes, dtypes))


class RNNCellBase(Layer):
    """A cell maps `(inputs, states)` to `(outputs, new states)` for one step."""

    @property
    def state_shape(self) -> Any:
        """The shape of the state without its batch axis, or a nested tuple of such shapes."""
        raise NotImplementedError(f"{type(self).__name__} must implement state_shape")

    @property
    def state_dtype(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must implement state_dtype")

    def get_initial_states(
        self,
        batch_ref: Any,
        shape: Any = None,
        dtype: Any = None,
        init_value: float = 0.0,
        batch_dim_idx: int = 0,
    ) -> Any:
        """States full of `init_value`, for as many rows as `batch_ref` has."""
        reference = first_leaf(batch_ref)
        batch = reference.shape[batch_dim_idx]
        if dtype is None:
            try:
                dtype = self.state_dtype
            except NotImplementedError:
                dtype = reference.dtype if reference.dtype in FLOATS else get_default_dtype()

        def fill(sizes: Any, kind: Any) -> Tensor:
            rest = sizes[1:] if sizes and surely(sizes[0] == -1) else sizes
            return _C.full([batch, *rest], init_value, kind, reference)

        return _map_shapes(fill, self.state_shape if shape is None else shape, dtype)


class _FusedCell(RNNCellBase):
    """A cell whose whole sequence is one call of the core."""

    def __init__(
        self,
        mode: str,
        gates: int,
        input_size: int,
        hidden_size: int,
        attrs: Sequence[ParamAttrLike],
        proj_size: int = 0,
    ) -> None:
        super().__init__()
        if hidden_size <= 0:
            raise ValueError(
                f"{type(self).__name__}: hidden_size must be positive, but got {hidden_size}"
            )
        self._mode = mode
        self.input_size = input_size
        self.hidden_size = hidden_size
        rows = gates * hidden_size
        shapes = [rows, input_size], [rows, proj_size or hidden_size], [rows], [rows]
        for name, shape, attr in zip(_WEIGHT_NAMES, shapes, attrs, strict=True):
            self._add_weight(name, shape, attr)

    def _add_weight(self, name: str, shape: list[int], attr: ParamAttrLike) -> None:
        is_bias = len(shape) == 1
        if attr is False:  # Checkpoints hold every weight, so it is frozen rather than left out.
            attr = ParamAttr(initializer=Constant(0.0 if is_bias else 1.0), trainable=False)
        bound = 1 / math.sqrt(self.hidden_size)
        setattr(
            self, name, self.create_parameter(shape, attr, None, is_bias, Uniform(-bound, bound))
        )

    @property
    def state_shape(self) -> Any:
        return (self.hidden_size,)

    def _run(
        self, x: Tensor, states: Any, lengths: Tensor | None, reverse: bool
    ) -> tuple[Tensor, Any]:
        """The outputs, which are zero past each length, and last states for time-major `x`."""
        if states is None:
            states = self.get_initial_states(x, batch_dim_idx=1)
        paired = self._mode == "LSTM"
        weights = self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh
        outputs, *last = _C.recurrent(
            self._mode, x, states if paired else [states], weights, lengths, reverse
        )
        return outputs, tuple(last) if paired else last[0]

    def forward(self, inputs: Tensor, states: Any = None) -> tuple[Tensor, Any]:
        _, states = self._run(_C.unsqueeze(inputs, 0), states, None, False)
        return first_leaf(states), states

    def extra_repr(self) -> str:
        return describe(self.input_size, self.hidden_size)


class SimpleRNNCell(_FusedCell):
    """Elman's cell: h = activation(W_ih x + b_ih + W_hh h + b_hh)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        one_of(self, "activation", activation, ("tanh", "relu"))
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(f"RNN_{activation.upper()}", 1, input_size, hidden_size, attrs)
        self.activation = activation

    def extra_repr(self) -> str:
        return super().extra_repr() + (", activation=relu" if self.activation == "relu" else "")


class GRUCell(_FusedCell):
    """The weights stack the reset gate, the update gate and the candidate."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__("GRU", 3, input_size, hidden_size, attrs)


class LSTMCell(_FusedCell):
    """The state is (h, c), and the weights stack the input, forget, candidate and output gates.

    With `proj_size`, h is projected to that size by `weight_ho`.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        if proj_size and not 0 < proj_size < hidden_size:
            raise ValueError(
                f"LSTMCell: proj_size must be in [0, {hidden_size}), but got {proj_size}"
            )
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__("LSTM", 4, input_size, hidden_size, attrs, proj_size)
        self.proj_size = proj_size
        if proj_size:
            self._add_weight("weight_ho", [hidden_size, proj_size], weight_hh_attr)

    @property
    def state_shape(self) -> Any:
        return (self.proj_size or self.hidden_size,), (self.hidden_size,)

    def _run(
        self, x: Tensor, states: Any, lengths: Tensor | None, reverse: bool
    ) -> tuple[Tensor, Any]:
        if not self.proj_size:
            return super()._run(x, states, lengths, reverse)
        if states is None:
            states = self.get_initial_states(x, batch_dim_idx=1)
        driven = _C.matmul(x, self.weight_ih, False, True) + (self.bias_ih + self.bias_hh)
        outputs, states = scan("rnn", self._projected_step, driven, states, lengths, reverse)
        if lengths is not None:
            running = _C.unsqueeze(_C.iota(x.shape[0], lengths.dtype, lengths), 1) < lengths
            outputs = _C.where(_C.unsqueeze(running, 2), outputs, 0.0)
        return outputs, states

    def _projected_step(self, driven: Tensor, states: Sequence[Tensor]) -> tuple[Tensor, Any]:
        h, c = states
        gates = driven + _C.matmul(h, self.weight_hh, False, True)
        admit, keep, candidate, emit = _C.split(gates, [self.hidden_size] * 4, -1)
        c = _C.sigmoid(keep) * c + _C.sigmoid(admit) * _C.tanh(candidate)
        h = (_C.sigmoid(emit) * _C.tanh(c)) @ self.weight_ho
        return h, (h, c)


def _run_cell(
    cell: Layer,
    inputs: Any,
    states: Any,
    lengths: Tensor | None,
    time_major: bool,
    reverse: bool,
    kwargs: dict[str, Any],
) -> tuple[Any, Any]:
    if states is None:
        states = cell.get_initial_states(batch_ref=inputs, batch_dim_idx=int(time_major))
    if not time_major:
        inputs = map_nested(swap_batch_and_time, inputs)
    # Step by step is the only way to honour hooks and overrides, or to give what the cell
    # outputs past a row's length.
    observed = cell._forward_pre_hooks or cell._forward_post_hooks or "forward" in vars(cell)
    if type(cell).forward is _FusedCell.forward and not (observed or kwargs) and lengths is None:
        outputs, states = cell._run(inputs, states, None, reverse)
    else:
        outputs, states = scan("rnn", partial(cell, **kwargs), inputs, states, lengths, reverse)
    return outputs if time_major else map_nested(swap_batch_and_time, outputs), states


class RNN(Layer):
    """Runs any cell over a sequence, and returns its outputs and last states."""

    def __init__(self, cell: Layer, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell = cell
        self.is_reverse = is_reverse
        self.time_major = time_major

    def forward(
        self,
        inputs: Any,
        initial_states: Any = None,
        sequence_length: Tensor | None = None,
        **kwargs: Any,
    ) -> tuple[Any, Any]:
        order = self.time_major, self.is_reverse
        return _run_cell(self.cell, inputs, initial_states, sequence_length, *order, kwargs)


class BiRNN(Layer):
    """Runs one cell forwards and another backwards. Outputs are joined, and states paired."""

    def __init__(self, cell_fw: Layer, cell_bw: Layer, time_major: bool = False) -> None:
        super().__init__()
        sizes = [getattr(cell, "input_size", None) for cell in (cell_fw, cell_bw)]
        if sizes[0] != sizes[1]:
            raise ValueError(f"BiRNN: the cells must have one input_size, but got {sizes}")
        self.cell_fw = cell_fw
        self.cell_bw = cell_bw
        self.time_major = time_major

    def forward(
        self,
        inputs: Any,
        initial_states: Any = None,
        sequence_length: Tensor | None = None,
        **kwargs: Any,
    ) -> tuple[Any, Any]:
        states = (None, None) if initial_states is None else initial_states
        if len(states) != 2:
            raise AssertionError(f"BiRNN: expected 2 initial states, but got {len(states)}")
        (forwards, last_fw), (backwards, last_bw) = (
            _run_cell(
                cell, inputs, states[reverse], sequence_length, self.time_major, reverse, kwargs
            )
            for cell, reverse in ((self.cell_fw, False), (self.cell_bw, True))
        )
        outputs = map_nested(lambda *halves: _C.concat(halves, -1), forwards, backwards)
        return outputs, (last_fw, last_bw)


class RNNBase(LayerList):
    """A stack of recurrent layers. States are [num_layers * num_directions, batch, size].

    Each weight has two keys, as in `weight_ih_l0_reverse` and `0.cell_bw.weight_ih`.
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        proj_size: int = 0,
    ) -> None:
        super().__init__()
        cells: dict[str, Callable[..., _FusedCell]] = {
            "LSTM": partial(LSTMCell, proj_size=proj_size),
            "GRU": GRUCell,
            "RNN_TANH": partial(SimpleRNNCell, activation="tanh"),
            "RNN_RELU": partial(SimpleRNNCell, activation="relu"),
        }
        self.mode = one_of(self, "mode", mode, cells)
        one_of(self, "direction", direction, ("forward", "bidirect", "bidirectional"))
        check_count(type(self).__name__, "num_layers", num_layers)
        if num_layers <= 0:
            raise ValueError(
                f"{type(self).__name__}: num_layers must be positive, but got {num_layers}"
            )
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.num_layers = num_layers
        self.num_directions = 1 if direction == "forward" else 2
        self.time_major = time_major
        self.dropout = dropout
        self.proj_size = proj_size
        self.state_components = 2 if mode == "LSTM" else 1

        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        named = dict(zip(_WEIGHT_NAMES, attrs, strict=True))
        options = {f"{name}_attr": attr for name, attr in named.items()}
        aliased = [name for name in named if name.startswith("weight") or named[name] is not False]
        for depth in range(num_layers):
            width = (proj_size or hidden_size) * self.num_directions if depth else input_size
            made = [cells[mode](width, hidden_size, **options) for _ in range(self.num_directions)]
            self.append(
                RNN(made[0], False, time_major)
                if len(made) == 1
                else BiRNN(made[0], made[1], time_major)
            )
            for cell, suffix in zip(made, ("", "_reverse"), strict=False):
                for name in aliased:
                    self.add_parameter(f"{name}_l{depth}{suffix}", getattr(cell, name))

    def flatten_parameters(self) -> None:
        """Does nothing, as the kernels read each weight where it lies."""

    def _unstack(self, states: Any) -> list[Any]:
        """The initial state of each cell."""
        count = self.num_layers * self.num_directions
        if states is None:
            return [None] * count
        parts = [states] if isinstance(states, Tensor) else list(states)
        if len(parts) != self.state_components or any(
            part.ndim != 3 or not holds("rnn", part.shape[0] == count) for part in parts
        ):
            raise invalid_argument(
                type(self).__name__,
                f"initial_states must be {self.state_components} of [{count}, batch, size], "
                f"but got {[list(part.shape) for part in parts]}",
            )
        rows = [[part[i] for i in range(count)] for part in parts]
        return rows[0] if len(rows) == 1 else list(zip(*rows, strict=True))

    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Tensor | None = None
    ) -> tuple[Tensor, Any]:
        if inputs.ndim != 3:
            raise invalid_argument(
                type(self).__name__, f"inputs must be 3D, but got {list(inputs.shape)}"
            )
        x = inputs if self.time_major else swap_batch_and_time(inputs)
        initial = iter(self._unstack(initial_states))
        final = []
        for depth, layer in enumerate(self):
            if depth:
                x = F.dropout(x, self.dropout, training=self.training)
            outputs = []
            for reverse, cell in enumerate(layer._sub_layers.values()):
                output, state = cell._run(x, next(initial), sequence_length, bool(reverse))
                outputs.append(output)
                final.append(state)
            x = outputs[0] if len(outputs) == 1 else _C.concat(outputs, -1)
        states = map_nested(lambda *rows: _C.stack(rows, 0), *final)
        return x if self.time_major else swap_batch_and_time(x), states

    def extra_repr(self) -> str:
        defaults = {"num_layers": 1, "time_major": False, "dropout": 0}
        changed = {
            key: getattr(self, key) for key in defaults if getattr(self, key) != defaults[key]
        }
        return describe(self.input_size, self.hidden_size, **changed)


class SimpleRNN(RNNBase):
    """Stacked `SimpleRNNCell`s over a sequence. Gives the outputs and the last states."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        activation: str = "tanh",
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        mode = "RNN_" + one_of(self, "activation", activation, ("tanh", "relu")).upper()
        super().__init__(
            mode, input_size, hidden_size, num_layers, direction, time_major, dropout,
            weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr,
        )  # fmt: skip
        self.activation = activation


class LSTM(RNNBase):
    """Stacked `LSTMCell`s over a sequence. Gives the outputs and the last states (h, c)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        super().__init__(
            "LSTM", input_size, hidden_size, num_layers, direction, time_major, dropout,
            weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr, proj_size,
        )  # fmt: skip


class GRU(RNNBase):
    """Stacked `GRUCell`s over a sequence. Gives the outputs and the last states."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            "GRU", input_size, hidden_size, num_layers, direction, time_major, dropout,
            weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr,
        )  # fmt: skip
