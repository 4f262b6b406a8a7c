"""The captures of one static function: finds one that fits a call, or makes another."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import CaptureError
from paddle.jit import _nested
from paddle.jit._code import Location
from paddle.jit._contents import Opaque
from paddle.jit._observe import locate
from paddle.jit._trace import DECLINED, EAGER, Call, OpenAxes, Trace, lock
from paddle.tensor.creation import to_tensor

MOST_TRACES = 64
# With this many that no later call could use, the function is taken to change on every call.
MOST_WASTED_TRACES = 24


class _Capturing:
    """How many captures are under way. Only the thread that holds the lock makes any."""

    count = 0


class Cache(Opaque):
    def __init__(
        self,
        function: Callable[..., Any],
        full_graph: bool,
        declared_axes: Callable[[Call], OpenAxes],
    ) -> None:
        self.function, self.full_graph, self.declared_axes = function, full_graph, declared_axes
        self.capture_count = 0
        self.latest: Trace | None = None
        # Most recently used first. Lists are replaced, never edited, so that readers need no lock.
        self._traces: dict[Any, list[Trace]] = {}
        self._given_up: set[Any] = set()  # The keys of the calls that are no longer captured.
        self._reported: set[Any] = set()

    def call(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if _Capturing.count:
            with lock:
                pass
        key = (
            _C.is_grad_enabled(),
            _C.get_default_dtype(),
            _C.get_default_device(),
            _C.get_autocast(),
            len(args),
        )
        arguments = args
        if kwargs:
            key, arguments = (*key, *kwargs), (*args, *kwargs.values())  # type: ignore[assignment]
        traces: Sequence[Trace] = self._traces.get(key, ())
        for trace in traces:
            objects = trace.pattern.match_quickly(arguments)
            if objects is not None and (result := trace.run(objects)) is not DECLINED:
                trace.reuses += 1
                self.latest = trace
                if trace is not traces[0]:
                    self._keep(key, trace)
                return self.function(*args, **kwargs) if result is EAGER else result
        # No capture of a full graph takes an array, so calls that have none need no search for one.
        given = args, kwargs
        if self.full_graph and (converted := arrays_to_tensors(given)) is not given:
            return self.call(*converted)
        return self._call_slowly(key, Call(self.function, args, kwargs))

    def _call_slowly(self, key: Any, call: Call) -> Any:
        failure = None
        with lock:
            result, changed_axes = self._match_again(key, call)
            if result is DECLINED and not self._is_futile(key):
                result, failure = self._capture(key, call, changed_axes)
        if result is not EAGER and result is not DECLINED:
            return result
        result = self.function(*call.args, **call.kwargs)
        if failure:  # Only now is it clear that the capture was at fault, and not the call.
            trace, reason, location = failure
            self._keep(key, trace)
            self._report(f"runs eagerly, because {reason}", location)
        return result

    def _match_again(self, key: Any, call: Call) -> tuple[Any, OpenAxes]:
        changed_axes: OpenAxes = {}
        arguments = call.arguments()
        for trace in self._traces.get(key, ()):
            objects = trace.pattern.match_quickly(arguments) or trace.pattern.match(arguments)
            if objects is not None:
                if (result := trace.run(objects)) is not DECLINED:
                    trace.reuses += 1
                    self.latest = trace
                    self._keep(key, trace)
                    return result, {}
                _merge(changed_axes, trace.changed_axes(objects))
        return DECLINED, changed_axes

    def _capture(self, key: Any, call: Call, changed_axes: OpenAxes) -> tuple[Any, Any]:
        declared = self.declared_axes(call)
        attempts = [_merge(changed_axes, declared), declared, {}]
        for i, open_axes in enumerate(attempts):
            if open_axes and _same_axes(open_axes, attempts[i + 1]):
                continue
            trace = self._trace(call, open_axes)
            objects, trace.first_match = trace.first_match, []
            if trace.function is not None:
                result = trace.run(objects, self.full_graph and not open_axes)
                if result is not DECLINED:
                    self.latest = trace
                    self._keep(key, trace)
                    if trace.bulk:
                        self._report(f"is slow, because {trace.bulk[0]}", trace.bulk[1])
                    return result, None
            if not open_axes:
                break
        error = trace.error or CaptureError(
            "a check that the capture relies on fails for this call"
        )
        trace.error = trace.function = None
        if isinstance(error, CaptureError) and not locate(error):
            error.location = self._definition()  # type: ignore[attr-defined]
        if self.full_graph:
            raise at_users_line(error, ". With full_graph=False the function runs eagerly instead")
        self.latest = trace
        location = locate(error)
        error.__traceback__ = None  # It leads back to this frame, which would keep the arguments.
        return trace.run(objects), (trace, _reason(error).partition("\n")[0], location)

    def _trace(self, call: Call, open_axes: OpenAxes) -> Trace:
        self.capture_count += 1
        _Capturing.count += 1
        try:
            return Trace(call, open_axes, compares_bulk=self.full_graph)
        finally:
            _Capturing.count -= 1

    def _keep(self, key: Any, trace: Trace) -> None:
        traces = [trace, *(other for other in self._traces.get(key, ()) if other is not trace)]
        # One that failed matches tensors of any form, so the programs get the first chance.
        self._traces[key] = sorted(traces[:MOST_TRACES], key=lambda one: one.function is None)
        if len(self._traces) > MOST_TRACES:
            self._traces.pop(next(iter(self._traces)), None)

    def _is_futile(self, key: Any) -> bool:
        """Under `full_graph` no call runs eagerly, so captures go on."""
        traces = self._traces.get(key, [])
        wasted = [trace for trace in traces if not trace.reuses]
        if len(wasted) >= MOST_WASTED_TRACES:
            self._traces[key] = [trace for trace in traces if trace.reuses]
            if not self.full_graph:
                self._given_up.add(key)
            outcome = "is captured over and over" if self.full_graph else "now runs eagerly"
            culprit = wasted[0].pattern.difference(wasted[1].pattern) or "something that it reads"
            if any(trace.function for trace in wasted):  # The others have had their warning.
                self._report(f"{outcome}, because {culprit} keeps changing", None)
        return key in self._given_up

    def _definition(self) -> Location:
        function = inspect.unwrap(self.function)
        code = getattr(function, "__code__", None) or getattr(
            type(function).__call__, "__code__", None
        )
        return (code.co_filename, code.co_firstlineno) if code else ("?", 0)

    def _report(self, message: str, location: Location | None) -> None:
        location = location or self._definition()
        if location not in self._reported:
            self._reported.add(location)
            name = getattr(self.function, "__qualname__", repr(self.function))
            warnings.warn_explicit(f"to_static: {name} {message}", UserWarning, *location)


def _merge(axes: OpenAxes, more: Any) -> OpenAxes:
    for tensor, extra in more.items():
        axes[tensor] = axes.get(tensor, set()) | extra
    return axes


def _same_axes(a: OpenAxes, b: OpenAxes) -> bool:
    return len(a) == len(b) and all(b.get(tensor) == axes for tensor, axes in a.items())


def arrays_to_tensors(value: Any) -> Any:
    return _nested.map_leaves(lambda x: to_tensor(x) if isinstance(x, np.ndarray) else x, value)


def _reason(error: Exception) -> str:
    return str(error).removeprefix("(Uncapturable) ").replace("_item:", "item:", 1)


def at_users_line(error: Exception, advice: str = "") -> Exception:
    """Starts the message of a CaptureError with the file and line that led to it."""
    if isinstance(error, CaptureError):
        location = locate(error)
        prefix = f"{location[0]}:{location[1]}: " if location else ""
        error.args = (prefix + _reason(error).removeprefix(prefix).removesuffix(advice) + advice,)
    return error
