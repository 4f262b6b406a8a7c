"""What all optimizers share: parameter groups, clipping, regularizers, master weights, state."""

from __future__ import annotations

import contextlib
import functools
import numbers
import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, ClassVar

from paddle import _C
from paddle._C import Tensor
from paddle._errors import wrong_type
from paddle.autograd import row_gradients
from paddle.autograd.row_gradients import Rows
from paddle.framework import _mode
from paddle.framework.dtype import HALVES, DataType, float32, float64
from paddle.nn.clip import ClipGradBase, ClipGradByGlobalNorm, keeps_zeros, needs_clip, scaled
from paddle.optimizer import _checkpoint
from paddle.optimizer._checkpoint import MASTER, State
from paddle.optimizer._checks import Check
from paddle.optimizer.lr import LRScheduler
from paddle.regularizer import L2Decay, WeightDecayRegularizer

Parameters = Iterable[Tensor] | Iterable[dict[str, Any]] | None
WeightDecay = float | WeightDecayRegularizer | None
Columns = list[list[Tensor]]
# For each table whose gradient has only some of its rows, their numbers.
RowIds = dict[Tensor, Tensor]

_PLAIN_TENSOR_ATTR = {"learning_rate": 1.0}


@functools.lru_cache(maxsize=256)
def single_precision(value: float) -> float:
    """PaddlePaddle holds a few hyperparameters as float32; float64 runs follow it only if we do."""
    return struct.unpack("f", struct.pack("f", value))[0]


def capture_observer() -> Any:
    from paddle.jit import _observe

    return _observe


def _static() -> Any:
    from paddle.static import training

    return training


def _drop_idle_rows(params: list[Tensor], grads: list[Tensor], ids: RowIds) -> RowIds:
    """Takes the rows of zeros out of the gradients of sparse embeddings, and numbers the rest."""
    left = {}
    for i, param in enumerate(params):
        if getattr(param, "_is_sparse_table", False):
            kept = _C.nonzero((grads[i] != 0).any(1))[:, 0]
            grads[i], left[param] = grads[i][kept], ids[param][kept] if param in ids else kept
    return left


@dataclass
class Group:
    """Parameters that one call updates, and that call's tensors, which are kept between steps.

    Hyperparameters are not kept: programs change them in mid-training by plain assignment.
    """

    params: list[Tensor]
    options: dict[str, Any]
    has_grad: list[bool] | None = None
    active: list[Tensor] = field(default_factory=list)
    # The tensors to update (a parameter or its master weight), then one list per state slot.
    columns: Columns = field(default_factory=list)
    has_halves: bool = False


class Optimizer:
    """The base of optimizers. A subclass names its state in `_slots` and defines `_run`."""

    _slots: tuple[str, ...] = ()
    _checks: ClassVar[dict[str, Check]] = {}  # The ranges of its numeric hyperparameters.
    _multi_precision = False
    _rescale_grad = 1.0
    # Whether, weight decay aside, a gradient of zero changes neither an element nor its state.
    _rests_without_gradient = False
    # Whether a static program has taken the state over.
    _is_in_scopes = False

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        parameters: Parameters = None,
        weight_decay: WeightDecay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        op = type(self).__name__
        if learning_rate is None:
            raise ValueError(f"{op}: learning_rate is required")
        is_static = _mode.state.is_static
        if parameters is None and not is_static:
            raise AttributeError(f"{op}: parameters is required, such as model.parameters()")
        if isinstance(parameters, (Tensor, dict)):
            raise wrong_type(op, "parameters", "a list of tensors or of dicts", parameters)
        if not isinstance(learning_rate, (float, LRScheduler, Tensor if is_static else float)):
            raise wrong_type(op, "learning_rate", "a float or an LRScheduler", learning_rate)
        self._learning_rate = learning_rate
        self.regularization = self._as_regularizer(weight_decay)
        self._grad_clip = self._as_clip(grad_clip)
        self._name = name
        self._states: dict[Tensor, State] = {}
        self._groups: list[Group] = []

        # Programs read these two lists. Both hold tensors, or both hold the groups' dicts.
        self._parameter_list: list[Any] = [] if parameters is None else list(parameters)
        self._param_groups: list[Any] = []
        if self._parameter_list and isinstance(self._parameter_list[0], dict):
            for options in self._parameter_list:
                self._add_param_group(options)
        else:
            self._param_groups = self._parameter_list = self._distinct(self._parameter_list)
            self._groups.append(Group(self._parameter_list, {}))

    # Set-up

    def _as_regularizer(self, decay: Any) -> Any:
        if isinstance(decay, numbers.Real):
            return L2Decay(float(decay))
        if decay is None or callable(decay):
            return decay
        raise wrong_type(type(self).__name__, "weight_decay", "a number or a regularizer", decay)

    def _as_clip(self, clip: Any) -> ClipGradBase | None:
        if clip is None or isinstance(clip, ClipGradBase):
            return clip
        raise wrong_type(type(self).__name__, "grad_clip", "a ClipGradBy* object", clip)

    def _distinct(self, params: Iterable[Any]) -> list[Tensor]:
        params = list(params)
        for param in params:
            if not isinstance(param, Tensor):
                raise wrong_type(type(self).__name__, "each parameter", "a Tensor", param)
        return list(dict.fromkeys(params))

    def _all_params(self) -> list[Tensor]:
        return [param for group in self._groups for param in group.params]

    def _add_param_group(self, param_group: dict[str, Any]) -> None:
        """A group's `learning_rate` is a factor, and replaces those of its parameters."""
        op = type(self).__name__
        if "params" not in param_group:
            raise AssertionError(f"{op}: a group needs 'params', but has {list(param_group)}")
        members = param_group["params"]
        if isinstance(members, set):
            raise wrong_type(op, "a group's params", "ordered", members)
        params = self._distinct([members] if isinstance(members, Tensor) else members)
        taken = set(self._all_params())
        for param in params:
            if param in taken:
                raise ValueError(f"{op}: {param.name} is in more than one parameter group")
        factor = param_group.get("learning_rate", 1.0)
        if not isinstance(factor, (numbers.Real, Tensor)):
            raise wrong_type(op, "a group's learning_rate", "a number", factor)

        options = {"grad_clip": self._grad_clip, **param_group, "params": params}
        self._as_clip(options["grad_clip"])
        self._prepare_group(options)
        for param in params:
            attr = getattr(param, "optimize_attr", {})
            param.optimize_attr = {**attr, "learning_rate": float(factor)}
        self._groups.append(Group(params, options))
        if self._param_groups is not self._parameter_list:
            self._param_groups.append(options)

    def _check_options(self, options: dict[str, Any]) -> None:
        for name, (holds, need) in self._checks.items():
            if name in options and ((value := options[name]) is None or not holds(float(value))):
                raise ValueError(f"{type(self).__name__}: {name} must be {need}, but got {value}")

    def _prepare_group(self, options: dict[str, Any]) -> None:
        """Fills in a group's defaults. Its weight decay replaces its parameters' regularizers."""
        self._check_options(options)
        self._as_regularizer(options.setdefault("weight_decay", None))
        for param in options["params"]:
            param.regularizer = None

    # Learning rate

    def get_lr(self) -> float:
        """The learning rate that the next step will use."""
        rate = self._learning_rate
        return rate() if isinstance(rate, LRScheduler) else rate

    def set_lr(self, value: float) -> None:
        """Changes a learning rate that no scheduler sets."""
        if not isinstance(value, (int, float)):
            raise wrong_type("set_lr", "value", "a float", value)
        if isinstance(self._learning_rate, LRScheduler):
            raise RuntimeError("set_lr: a scheduler sets this learning rate; see set_lr_scheduler")
        self._learning_rate = float(value)

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        """Has `scheduler` set the learning rate from now on."""
        if not isinstance(scheduler, LRScheduler):
            raise wrong_type("set_lr_scheduler", "scheduler", "an LRScheduler", scheduler)
        self._learning_rate = scheduler

    # Updates

    def step(self) -> None:
        """Updates every trainable parameter that has a gradient."""
        if _mode.state.is_static:
            raise RuntimeError("step: a static program is trained by minimize(loss)")
        for group in self._groups:
            if row_gradients.tables:
                self._update_with_tables(group)
            else:
                grads = [None if p.stop_gradient else p._dense_grad for p in group.params]
                self._update(group, grads)

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Zeroes the gradients, or with `set_to_zero=False` drops them."""
        for group in self._groups:
            row_gradients.clear_grads([p for p in group.params if not p.stop_gradient], set_to_zero)

    clear_gradients = clear_grad

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops the gradients, or with `set_to_none=False` zeroes them."""
        self.clear_grad(not set_to_none)

    def backward(
        self,
        loss: Tensor,
        startup_program: Any = None,
        parameters: Iterable[Tensor] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
        callbacks: Any = None,
    ) -> list[tuple[Tensor, Tensor]]:
        """The (parameter, gradient) pairs that an earlier `loss.backward()` left.

        In static mode it adds the gradients to the program.
        """
        if not isinstance(loss, Tensor):
            raise AssertionError(f"minimize: loss must be a Tensor, but got {type(loss).__name__}")
        if _mode.state.is_static:
            chosen = parameters or self._all_params()
            return _static().backward(loss, chosen, no_grad_set)
        skipped = set(no_grad_set or ())
        return [
            (param, grad)
            for param in self._distinct(parameters or ()) or self._all_params()
            if not param.stop_gradient and (grad := param.grad) is not None
            if not (skipped and (param in skipped or param.name in skipped))
        ]

    def apply_gradients(self, params_grads: Iterable[tuple[Tensor, Tensor | None]]) -> list[Any]:
        """A step that uses the given gradients. In static mode, each run makes one."""
        if _mode.state.is_static:
            return _static().append_step(self, params_grads)
        self._apply_at(None, params_grads)
        return []

    def _apply_at(self, rate: Any, params_grads: Iterable[tuple[Tensor, Tensor | None]]) -> None:
        given = {param: grad for param, grad in params_grads if not param.stop_gradient}
        for group in self._groups:
            self._update(group, [given.pop(param, None) for param in group.params], rate)
        if given:
            self._update(Group(list(given), {}), list(given.values()), rate)

    def minimize(
        self,
        loss: Tensor,
        startup_program: Any = None,
        parameters: Iterable[Tensor] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
    ) -> tuple[list[Any], list[tuple[Tensor, Tensor]]]:
        """A step over the chosen parameters. Like `step`, it follows `loss.backward()`."""
        if _mode.state.is_static:
            return _static().minimize(self, loss, startup_program, parameters, no_grad_set)
        params_grads = self.backward(loss, startup_program, parameters, no_grad_set)
        return self.apply_gradients(params_grads), params_grads

    def _is_lazy(self, options: dict[str, Any]) -> bool:
        """Whether the rows of a sparse embedding that have no gradient are to be skipped."""
        return False

    def _rows_to_update(self, param: Tensor, rows: Rows, options: dict[str, Any]) -> Rows | None:
        """The gradient of each row that a step changes, or None if it may change all of them."""
        if self._rests_without_gradient:
            decay = getattr(param, "regularizer", None) or self._shared_regularizer(options)
            return rows if not decay or (type(decay) is L2Decay and not decay._coeff) else None
        return rows if self._is_lazy(options) else None

    def _update_with_tables(self, group: Group) -> None:
        clip_allows = keeps_zeros(group.options.get("grad_clip", self._grad_clip))
        grads: list[Tensor | None] = []
        ids: RowIds = {}
        for param in group.params:
            rows = None if param.stop_gradient else row_gradients.rows_of(param)
            if rows and clip_allows and (rows := self._rows_to_update(param, rows, group.options)):
                ids[param] = rows[0]
                grads.append(rows[1])
            else:
                grads.append(None if param.stop_gradient else param.grad)
        self._update(group, grads, None, ids)

    def _update(
        self, group: Group, grads: list[Any], rate: Any = None, ids: RowIds | None = None
    ) -> None:
        """`grads` has an entry for each parameter of the group, None to leave it alone."""
        is_captured = _C.current_capture() is not None
        if is_captured:  # A program keeps its own tensors, and leaves the group's as they are.
            group = Group(group.params, group.options)
        has_grad = [grad is not None for grad in grads]
        if has_grad != group.has_grad:
            self._activate(group, has_grad)
        params, options = group.active, group.options
        if len(params) != len(grads):
            grads = list(compress(grads, has_grad))
        if not params:
            return

        scale = None
        clip = options.get("grad_clip", self._grad_clip)
        if type(clip) is ClipGradByGlobalNorm and all(map(needs_clip, params)):
            scale = clip._factor(grads)
        elif clip is not None:
            clipped = dict(clip(list(zip(params, grads, strict=True))))
            grads = [clipped.get(param) for param in group.params]
            has_grad = [grad is not None for grad in grads]
            if has_grad != group.has_grad:  # A user's rule withheld some gradients.
                self._activate(group, has_grad)
            params, grads = group.active, list(compress(grads, has_grad))
        rescale = options.get("rescale_grad", self._rescale_grad)
        if rescale != 1:
            scale = _C.full((), rescale, float64, "cpu") if scale is None else scale * rescale

        if self._is_lazy(options):
            ids = _drop_idle_rows(params, grads, ids or {})

        l2 = [0.0] * len(params)
        shared = self._shared_regularizer(options)
        regularizers = [getattr(param, "regularizer", None) or shared for param in params]
        if any(regularizers):
            for i, regularizer in enumerate(regularizers):
                if type(regularizer) is L2Decay:
                    l2[i] = regularizer._coeff
                elif regularizer is not None:
                    if scale is not None:
                        grads, scale = [scaled(grad, scale) for grad in grads], None
                    param = params[i]
                    part = param.detach()[ids[param]] if ids and param in ids else param
                    grads[i] = grads[i] + regularizer(part, grads[i], None)

        if rate is None:
            rate = capture_observer().learning_rate(self) if is_captured else self.get_lr()
        rates = [
            rate if factor == 1 else rate * factor
            for param in params
            for factor in [getattr(param, "optimize_attr", _PLAIN_TENSOR_ATTR)["learning_rate"]]
        ]
        if ids or group.has_halves:
            self._run_on_copies(group, ids or {}, grads, rates, l2, scale)
        else:
            self._run(group, group.columns, grads, rates, l2, scale)

    def _shared_regularizer(self, options: dict[str, Any]) -> Any:
        """The regularizer of those parameters of a group that have none of their own."""
        decay = options.get("weight_decay")
        return self.regularization if decay is None else self._as_regularizer(decay)

    def _run(
        self,
        group: Group,
        columns: Columns,
        grads: list[Tensor],
        rates: list[float],
        l2: list[float],
        scale: Tensor | None,
    ) -> None:
        """Updates `columns` in place. Every list runs parallel to `group.active`."""
        raise NotImplementedError(f"{type(self).__name__} has no update rule; use a subclass")

    def _run_on_copies(
        self, group: Group, ids: RowIds, grads: list[Tensor], *settings: Any
    ) -> None:
        """`_run` in at least float32, and on just the chosen rows of tables and of their state."""

        def widened(x: Tensor) -> Tensor:
            return _C.cast(x.detach(), float32) if x.dtype in HALVES else x

        def part(x: Tensor, rows: Tensor | None) -> Tensor:
            return widened(x if rows is None or x.ndim != 2 else x.detach()[rows])

        def store(home: Tensor, result: Tensor, rows: Tensor | None) -> None:
            if home is result:
                return
            if rows is None or home.ndim != 2:
                _C.assign_(home.detach(), result)
            else:
                home.detach()[rows] = _C.cast(result, home.dtype)

        chosen = list(map(ids.get, group.active))
        copies = [list(map(part, column, chosen)) for column in group.columns]
        self._run(group, copies, list(map(widened, grads)), *settings)
        for i, param in enumerate(group.active):
            for homes, results in zip(group.columns, copies, strict=True):
                store(homes[i], results[i], chosen[i])
            if group.columns[0][i] is not param:  # It has a master weight.
                store(param, copies[0][i], chosen[i])

    # State

    def _activate(self, group: Group, has_grad: list[bool]) -> None:
        active = list(compress(group.params, has_grad))
        if new := [param for param in active if param not in self._states]:
            is_captured = _C.current_capture() is not None
            with (
                capture_observer().filling(self._states)
                if is_captured
                else contextlib.nullcontext()
            ):
                self._states.update({param: self._new_state(param, group.options) for param in new})
        states = [self._states[param] for param in active]
        group.columns = [
            [self._states[param].get(MASTER, param) for param in active],
            *([state[slot] for state in states] for slot in self._slots),
        ]
        group.has_halves = any(param.dtype in HALVES for param in active)
        group.active, group.has_grad = active, has_grad

    def _new_state(self, param: Tensor, options: dict[str, Any]) -> State:
        state = {}
        if self._multi_precision and param.dtype in HALVES:
            state[MASTER] = _C.cast(param.detach(), float32)
        dtype = state.get(MASTER, param).dtype
        return state | {slot: self._new_slot(slot, param, dtype, options) for slot in self._slots}

    def _new_slot(
        self, slot: str, param: Tensor, dtype: DataType, options: dict[str, Any]
    ) -> Tensor:
        """`dtype` is that of the tensor to update: the parameter or its master weight."""
        return _C.full(param.shape, 0, dtype, param)

    def state_dict(self) -> dict[str, Any]:
        """The live state tensors, keyed `<parameter>_<slot>_0`, and the scheduler's state."""
        if self._is_in_scopes:
            return _static().state_dict(self)
        entries = _checkpoint.to_entries(self._states, self._all_params(), self._slots, self._name)
        if isinstance(self._learning_rate, LRScheduler):
            entries["LR_Scheduler"] = self._learning_rate.state_dict()
        return entries

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Replaces the state with a copy of `state_dict`, or raises and changes nothing."""
        if not isinstance(state_dict, Mapping):
            raise wrong_type("set_state_dict", "state_dict", "a dict", state_dict)
        if self._is_in_scopes:
            _static().set_state_dict(self, state_dict)
            return
        saved = _checkpoint.from_entries(state_dict, self._all_params(), self._slots, self._name)
        states = {}
        for group in self._groups:
            for param in filter(saved.__contains__, group.params):
                states[param] = self._new_state(param, group.options)
                _checkpoint.fill(states[param], saved[param], param)

        scheduler = self._learning_rate
        if isinstance(scheduler, LRScheduler):
            if "LR_Scheduler" in state_dict:
                scheduler.set_state_dict(state_dict["LR_Scheduler"])
            elif not scheduler._state_is_optional:
                raise AssertionError(
                    "set_state_dict: this optimizer has a scheduler, but the state has no "
                    "'LR_Scheduler' entry"
                )
        self._states = states
        for group in self._groups:
            group.has_grad = None

    load_state_dict = set_state_dict

    def get_opti_var_name_list(self) -> list[str]:
        """The keys of the tensors in `state_dict`."""
        return [key for key, value in self.state_dict().items() if isinstance(value, Tensor)]
