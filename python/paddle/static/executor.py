"""`Executor`, which runs programs, and `CompiledProgram`."""

from __future__ import annotations

import enum
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.autograd import no_grad
from paddle.framework import _mode
from paddle.framework.dtype import bfloat16, dtype_name, numpy_dtype
from paddle.framework.place import to_place
from paddle.framework.random import private_stream
from paddle.static.program import Feed, Program, Update, default_main_program
from paddle.static.scope import DenseTensor, Scope, global_scope, is_like, scope_guard, to_array
from paddle.static.variable import PERSISTENT, describe, value_of, written_shape

_OP = "Executor.run"
_MAX_PLANS = 64

Fetch = Tensor | str | Update


def _flatten(fetches: Any) -> Iterator[Fetch]:
    if isinstance(fetches, (list, tuple)):
        for item in fetches:
            found = list(_flatten(item))
            yield from found
            if isinstance(fetches, tuple) and isinstance(item, list) and _updates_in(found):
                return  # What `minimize` returned stands for its update alone.
    elif isinstance(fetches, (Tensor, str, Update)):
        yield fetches
    elif fetches is not None:
        raise wrong_type(_OP, "each fetch", "a variable or its name", fetches)


def _updates_in(fetches: Sequence[Fetch]) -> list[Update]:
    return [fetch for fetch in fetches if isinstance(fetch, Update)]


def _fed_tensor(feed: Feed, value: Any) -> Tensor:
    if isinstance(value, (np.ndarray, Tensor, DenseTensor)):
        tensor = _C.from_numpy(to_array(value), feed.device)
    elif feed.dtype is bfloat16:
        tensor = _C.cast(_C.from_numpy(np.asarray(value), feed.device), bfloat16)
    else:
        tensor = _C.from_numpy(np.asarray(value, numpy_dtype(feed.dtype)), feed.device)
    if feed.is_checked:
        return tensor
    shape = written_shape(feed.shape)
    if tensor.ndim != len(shape) and shape.count(-1) < 2:
        tensor = _C.reshape(tensor, shape)
    return _C.cast(tensor, feed.dtype)


def _check_feed(feed: Feed, tensor: Tensor) -> None:
    shape = written_shape(feed.shape)
    fits = tensor.ndim == len(shape) and all(
        size in (-1, actual) for size, actual in zip(shape, tensor.shape, strict=True)
    )
    if not fits or tensor.dtype is not feed.dtype:
        declared = f"{dtype_name(feed.dtype)} {shape}"
        raise invalid_argument(_OP, f"{feed.name!r} is {declared}, but was fed {describe(tensor)}")


class _Plan:
    """One function for a run of a program with given fetches, and where its arguments come from."""

    def __init__(self, program: Program, fetches: Sequence[Fetch]) -> None:
        self.fetches = fetches  # The cache is keyed by their ids.
        self.updates = _updates_in(fetches) or list(program._updates)
        variables = [self._resolve(program, f) for f in fetches if not isinstance(f, Update)]
        # A persistable is read from the scope afterwards, so that it shows this run's update.
        results = [variable for variable in variables if not isinstance(variable, PERSISTENT)]
        self.stored = [(i, v) for i, v in enumerate(variables) if isinstance(v, PERSISTENT)]
        self.function, self.externals = self._compile(program, results)

        used = self.function.used
        self.feed_count = len(program._feeds)
        self.feeds = [(i, feed) for i, feed in enumerate(program._feeds) if used[i]]
        self.feed_names = {feed.name for feed in program._feeds}
        self._bound: tuple[Scope | None, int, list[Tensor | None]] = None, 0, []

    @staticmethod
    def _resolve(program: Program, fetch: Tensor | str) -> Tensor:
        variable = program._find(fetch) if isinstance(fetch, str) else fetch
        if variable is None:
            raise RuntimeError(f"(NotFound) {_OP}: the program has no variable {fetch!r} to fetch")
        return variable

    def _compile(self, program: Program, results: list[Tensor]) -> tuple[_C.Function, list[Tensor]]:
        operands = [operand for update in self.updates for operand in update.operands]
        function, externals = program._finish(results + operands)
        inputs = [feed.variable for feed in program._feeds] + externals
        writable = program._writable
        protected = [
            i for i in function.written if writable is not None and inputs[i] not in writable
        ]
        precision = program._precision
        if not (self.updates or protected or precision):
            return function, externals

        with _C.Capture() as step, no_grad():
            arguments = [feed.declare_in(step) for feed in program._feeds] + externals
            for position in protected:
                arguments[position] = _C.clone(arguments[position])
            values = iter(precision.call(function, arguments) if precision else function(arguments))
            results = [next(values) for _ in results]
            for update in self.updates:
                update.record([next(values) for _ in update.operands])
        return step.finish(results)

    def arguments(self, scope: Scope) -> list[Tensor | None]:
        """The function's arguments, with None for the feeds."""
        bound_scope, revision, arguments = self._bound
        if bound_scope is not scope or revision != Scope._revision:
            needed = zip(self.externals, self.function.used[self.feed_count :], strict=True)
            arguments = [None] * self.feed_count
            arguments += [value_of(tensor, scope, _OP) if used else None for tensor, used in needed]
            self._bound = scope, Scope._revision, arguments
        return arguments.copy()

    def explain(self, arguments: list[Any]) -> None:
        """Raises, naming the variable, if an argument is not what the program declares."""
        for position, feed in self.feeds:
            _check_feed(feed, arguments[position])
        for variable, value in zip(self.externals, arguments[self.feed_count :], strict=True):
            if value is not None and not is_like(variable, value):
                raise invalid_argument(
                    _OP,
                    f"{variable.name!r} is {describe(variable)}, but the scope holds "
                    f"{describe(value)}",
                )


def _plan_for(program: Program, fetch_list: Any) -> _Plan:
    plans = program._plans
    version = program._capture.node_count, len(program._feeds), len(program._updates)
    if type(fetch_list) is list:  # Plans hold flat fetches, so the id of anything else misses.
        plan = plans.get((version, *[f if type(f) is str else id(f) for f in fetch_list]))
        if plan is not None:
            return plan
    fetches = list(_flatten(fetch_list))
    key = (version, *[f if type(f) is str else id(f) for f in fetches])
    if (plan := plans.get(key)) is None:
        plan = plans[key] = _Plan(program, fetches)
        for stale in list(plans)[:-_MAX_PLANS]:
            plans.pop(stale, None)
    return plan


def _refuse_other_feeds(program: Program, names: set[str]) -> None:
    for name in names:
        if not isinstance(name, str):
            raise wrong_type(_OP, "each key of feed", "a name", name)
        if program._find(name) is not None:
            raise invalid_argument(_OP, f"{name!r} cannot be fed, since `data` did not declare it")
    warnings.warn(f"{_OP}: the program has no inputs named {sorted(names)}", stacklevel=4)


def _initialize(program: Program, scope: Scope) -> None:
    with scope_guard(scope):
        for variable in list(program._to_initialize.values()):
            variable._initialize(scope)


def _run(program: Program, feed: Mapping[str, Any], fetch_list: Any, scope: Scope) -> list[Tensor]:
    if program._to_initialize:
        _initialize(program, scope)
    plan = _plan_for(program, fetch_list)
    arguments = plan.arguments(scope)
    for position, declared in plan.feeds:
        value = feed.get(declared.name)
        if type(value) is np.ndarray and declared.is_checked:
            arguments[position] = _C.from_numpy(value, declared.device)
        elif value is None:
            raise invalid_argument(_OP, f"feed needs {declared.name!r}, but has {list(feed)}")
        else:
            arguments[position] = _fed_tensor(declared, value)
    if not plan.feed_names.issuperset(feed):
        _refuse_other_feeds(program, feed.keys() - plan.feed_names)
    for update in plan.updates:
        update.prepare(scope)
    try:
        results = plan.function(arguments)
    except (ValueError, RuntimeError):
        plan.explain(arguments)
        raise
    for position, variable in plan.stored:
        results.insert(position, value_of(variable, scope, _OP))
    return results


def _run_seeded(program: Program, *arguments: Any) -> list[Tensor]:
    with private_stream(program.random_seed):
        if not program._to_initialize:  # A startup program gives the same values each time.
            _C.set_rng_state(*program._stream)
        results = _run(program, *arguments)
        program._stream = _C.get_rng_state()
    return results


def as_program(program: Any, op: str) -> Program:
    """The program that an argument means: the default main one for None."""
    if program is None:
        return default_main_program()
    if isinstance(program, CompiledProgram):
        return program._program
    if not isinstance(program, Program):
        raise wrong_type(op, "program", "a Program", program)
    return program


class Executor:
    """Runs programs. Each op runs on the device that was current when it joined its program."""

    def __init__(self, place: Any = None) -> None:
        self.place = to_place(place)

    def run(
        self,
        program: Program | CompiledProgram | None = None,
        feed: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        use_prune: bool = False,
    ) -> list[Any]:
        """Runs what the fetches and the program's updates need, and gives the fetched values.

        A fetch is a variable or its name. Inputs that nothing needs may be left out of `feed`.
        If the list also has what some calls of `minimize` returned, only those updates are made.
        """
        if type(program) is not Program:
            program = as_program(program, _OP)
        if type(feed) is not dict:
            feed = _one_feed(feed)
        # These are `_mode.running()` and `no_grad()`, which would double the cost of a small run.
        state = _mode.state
        was_static, capture, had_grad = state.is_static, _C.set_capture(None), _C.is_grad_enabled()
        state.is_static = False
        _C.set_grad_enabled(False)
        try:
            run = _run_seeded if program._random_seed else _run
            results = run(program, feed, fetch_list, scope or global_scope())
            if return_numpy:
                return [result.numpy() for result in results]
            return [DenseTensor(_C.clone(result)) for result in results]
        finally:
            state.is_static = was_static
            _C.set_grad_enabled(had_grad)
            _C.set_capture(capture)

    def close(self) -> None:
        """An executor holds nothing: compiled code belongs to programs, and values to scopes."""


def _one_feed(feed: Any) -> Mapping[str, Any]:
    if isinstance(feed, (list, tuple)) and len(feed) == 1:  # One dict for each device.
        (feed,) = feed
    if feed is not None and not isinstance(feed, Mapping):
        raise wrong_type(_OP, "feed", "a dict", feed)
    return feed or {}


class BuildStrategy:
    """Hints on how to optimise a program. Every pass always runs, so none has an effect."""

    class ReduceStrategy(enum.Enum):
        AllReduce = 0
        Reduce = 1

    reduce_strategy = ReduceStrategy.AllReduce
    debug_graphviz_path = ""
    memory_optimize: bool | None = None
    enable_inplace = fuse_all_reduce_ops = fuse_bn_add_act_ops = fuse_broadcast_ops = True
    build_cinn_pass = enable_addto = enable_auto_fusion = sync_batch_norm = False
    fuse_all_optimizer_ops = fuse_bn_act_ops = fuse_elewise_add_act_ops = False
    fuse_gemm_epilogue = fuse_relu_depthwise_conv = False


class CompiledProgram:
    """Runs as `program_or_graph` does, since a run compiles any program."""

    def __init__(
        self, program_or_graph: Program, build_strategy: BuildStrategy | None = None
    ) -> None:
        if not isinstance(program_or_graph, Program):
            raise wrong_type("CompiledProgram", "program_or_graph", "a Program", program_or_graph)
        self._program = program_or_graph
        self._build_strategy = build_strategy
