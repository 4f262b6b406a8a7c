"""One capture of a function: its guards, its program, and how to finish a call in Python."""

from __future__ import annotations

import operator
import os
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from paddle import _C
from paddle._C import CaptureError, Tensor
from paddle.autograd import row_gradients
from paddle.jit import _nested
from paddle.jit._code import Origin, origin_of
from paddle.jit._contents import is_constant
from paddle.jit._guards import Pattern
from paddle.jit._observe import Observer, RateRead, SchedulerStep, nested_schedulers
from paddle.jit._replay import Maker, Replayer
from paddle.jit._rewrite import convert
from paddle.jit.input_spec import InputSpec

# A capture changes Python objects for a while, which other threads must not take for real.
lock = threading.RLock()
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)

DECLINED: Any = object()
# What a trace that failed gives: the caller is to run the function itself.
EAGER: Any = object()

# For some tensors, the axes whose sizes a program leaves open.
OpenAxes = dict[Tensor, set[int]]
# A tensor's `__dict__`, which identifies it and holds its name, but does not keep it alive.
Tag = dict[str, Any]
# A call's trace, with the tensors among its arguments and among its results.
Summary = tuple["Trace", list[Tag], list[Tag]]


def _picker(places: Sequence[int]) -> Callable[[list[Any]], Sequence[Any]]:
    if len(places) > 1:
        return operator.itemgetter(*places)
    return operator.itemgetter(slice(places[0], places[0] + 1 or None) if places else slice(0))


def _sizes(tensor: Tensor, open_axes: OpenAxes) -> list[int | None]:
    axes = open_axes.get(tensor, ())
    return [None if axis in axes else size for axis, size in enumerate(tensor.shape)]


@dataclass
class Call:
    """A call of a function that is about to be captured."""

    function: Callable[..., Any]
    args: Sequence[Any]
    kwargs: dict[str, Any]

    def arguments(self) -> list[Any]:
        return [*self.args, *self.kwargs.values()]

    def observer(self, capture: _C.Capture, is_guarded: bool, compares_bulk: bool) -> Observer:
        observer = Observer(capture, is_guarded, compares_bulk)
        observer.state.see(self.function)
        code = getattr(self.function, "__code__", None)
        namespace = getattr(self.function, "__globals__", {})
        is_users = code and origin_of(namespace.get("__name__")) is Origin.USER
        names = code.co_varnames[: code.co_argcount] if code and is_users else ()
        names = names[hasattr(self.function, "__self__") :]
        for position, argument in enumerate(self.args):
            observer.state.see(argument, names[position] if position < len(names) else None)
        for name, argument in self.kwargs.items():
            observer.state.see(argument, name if name in names else None)
        return observer

    def run(self, observer: Observer) -> Any:
        converted = convert(self.function)
        with observer.watching():
            return converted(*self.args, **self.kwargs)


class Forgotten:
    """Stands for an argument of an earlier call, without keeping it alive."""

    def __init__(self, value: Any) -> None:
        self.get = weakref.ref(value) if type(value).__weakrefoffset__ else lambda: None


class Trace:
    """A function that was run under a capture. If that raised, `error` says what."""

    def __init__(self, call: Call, open_axes: OpenAxes, compares_bulk: bool) -> None:
        row_gradients.release()
        capture = _C.Capture()
        for tensor in open_axes:
            capture.generalize(tensor, _sizes(tensor, open_axes))
        observer = call.observer(capture, is_guarded=True, compares_bulk=compares_bulk)
        self.error: Exception | None = None
        self.function: _C.Function | None = None
        self.reuses = 0
        self._result_tensors: list[Maker] = []
        self.sizes: dict[int, list[int | None]] = {}
        try:
            result = call.run(observer)
        except Exception as error:
            self.error = error
        self.bulk = observer.bulk
        self.pattern = Pattern(observer.state, observer.changes, call.function, call.arguments())
        self.first_match = self.pattern.first_match
        if self.error is None:
            try:
                self._finish(observer, result, open_axes)
            except CaptureError as error:
                self.error = error
        self._remember(call, open_axes)
        self.pattern.forget_first_match()

    def _finish(self, observer: Observer, result: Any, open_axes: OpenAxes) -> None:
        places = self.pattern.places
        replayer = Replayer(observer.state, places, bool(open_axes))
        stepped = {
            id(scheduler)
            for step in observer.host_steps
            if isinstance(step, SchedulerStep)
            for scheduler in nested_schedulers(step.scheduler)
        }
        with observer.capture:
            self._make_result = replayer.value(result)
            self._effects = [
                replayer.effect(change)
                for change in observer.changes
                if id(change.node.target) not in stepped
            ]
            replayer.check_gradients(observer.retained)
            tensors = [x for x in _nested.leaves(result, Tensor) if not x._is_number()]
            self._result_tensors = list(map(replayer.value, tensors))
        self._host_steps = [
            (replayer.value(step.optimizer), None)
            if isinstance(step, RateRead)
            else (replayer.value(step.scheduler), (step.step, step.epoch))
            for step in observer.host_steps
        ]
        function, externals = observer.capture.finish(replayer.outputs)
        # Tensors that no guard leads to, such as those in a library's cache, come after the rest.
        self._kept = [tensor for tensor in externals if id(tensor) not in places]
        kept = iter(range(-len(self._kept), 0))
        self._inputs = _picker(
            [places[id(x)] if id(x) in places else next(kept) for x in externals]
        )
        self.sizes = {places[id(x)]: _sizes(x, open_axes) for x in externals if id(x) in places}
        self.function = function

    def _remember(self, call: Call, open_axes: OpenAxes) -> None:
        """Notes the form of the arguments, with which the function can be exported later."""

        def describe(leaf: Any) -> Any:
            if not isinstance(leaf, Tensor):
                return leaf if is_constant(leaf) else Forgotten(leaf)
            return InputSpec(_sizes(leaf, open_axes), leaf.dtype)

        def example(argument: Any) -> Any:
            try:
                return _nested.map_leaves(describe, argument)
            except Exception:  # It holds a container that takes no other items.
                return Forgotten(argument)

        keywords = {name: example(argument) for name, argument in call.kwargs.items()}
        self.example = [*map(example, call.args)], keywords
        tensors = _nested.leaves((call.args, call.kwargs), Tensor)
        self._tensor_arguments = [self.pattern.places.get(id(tensor)) for tensor in tensors]

    def summary(self) -> Summary:
        """Of its last call."""
        return self, self._argument_tags, self._result_tags

    def run(self, objects: list[Any], insist: bool = False) -> Any:
        """The function's result; DECLINED, with nothing done, if the tensors do not fit; EAGER."""
        result, result_tags = EAGER, []
        if (function := self.function) is not None:
            launch = function if insist else function.try_call
            inputs = self._inputs(objects + self._kept if self._kept else objects)
            if row_gradients.tables:
                row_gradients.release(inputs)
            if self._host_steps:
                results = self._launch_fed(launch, objects, inputs)
            else:
                results = launch(inputs)
            if results is None:
                return DECLINED
            made: dict[int, Any] = {}
            if self._effects:
                with lock:
                    for effect in self._effects:
                        effect(objects, results, made)
            result = self._make_result(objects, results, made)
            for make in self._result_tensors:
                result_tags.append(make(objects, results, made).__dict__)
        argument_tags: list[Tag] = []
        for place in self._tensor_arguments:
            argument_tags.append({} if place is None else objects[place].__dict__)
        self._argument_tags, self._result_tags = argument_tags, result_tags
        return result

    def _launch_fed(
        self, launch: Callable[..., Any], objects: list[Any], inputs: Sequence[Tensor]
    ) -> list[Tensor] | None:
        """Reads learning rates and steps schedulers, in the order in which the code did."""
        rates: list[Tensor] = []
        earlier, results = [], None
        try:
            for find, step in self._host_steps:
                owner = find(objects, [], {})
                if step is None:
                    rates.append(_C.number(float(owner.get_lr())))
                else:
                    earlier += [(vars(one), dict(vars(one))) for one in nested_schedulers(owner)]
                    step[0](owner, step[1])
            results = launch([*rates, *inputs])
        finally:
            if results is None:
                for attributes, values in reversed(earlier):
                    attributes.update(values)
        return results

    def changed_axes(self, objects: list[Any]) -> Mapping[Tensor, set[int]]:
        """The axes that this program leaves open, and those that have another size by now."""
        return {
            objects[place]: axes
            for place, sizes in self.sizes.items()
            if len(shape := objects[place].shape) == len(sizes)
            if (axes := {i for i, size in enumerate(sizes) if size != shape[i]})
        }
