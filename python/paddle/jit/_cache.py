"""The captures of one static function: finds one that fits a call, or makes another."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any

from paddle import _C
from paddle._C import CaptureError
from paddle.jit._contents import Opaque
from paddle.jit._observe import locate
from paddle.jit._trace import DECLINED, Call, OpenAxes, Summary, Trace, lock

MOST_TRACES = 64
# With this many that no later call could use, the function is taken to change on every call.
MOST_WASTED_TRACES = 24

_EAGER: Any = object()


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
        self.latest: Summary | None = None
        # Most recently used first. Lists are replaced, never edited, so that readers need no lock.
        self._traces: dict[Any, list[Trace]] = {}
        self._has_given_up = False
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
        for trace in self._traces.get(key, ()):
            if (objects := trace.pattern.match_quickly(arguments)) is not None:
                if (result := self._run(key, trace, objects)) is _EAGER:
                    return self.function(*args, **kwargs)
                if result is not DECLINED:
                    return result
        return self._call_slowly(key, Call(self.function, args, kwargs))

    def _run(self, key: Any, trace: Trace, objects: list[Any], insist: bool = False) -> Any:
        result = _EAGER if trace.function is None else trace.run(objects, insist)
        if result is not DECLINED:
            trace.reuses += 1
            self.latest = trace.summary(objects, result)
            if (traces := self._traces.get(key)) and traces[0] is not trace and trace in traces:
                self._keep(key, trace)
        return result

    def _call_slowly(self, key: Any, call: Call) -> Any:
        failure = None
        with lock:
            result, changed_axes = self._match_again(key, call)
            if result is DECLINED and not self._is_futile():
                result, failure = self._capture(key, call, changed_axes)
        if result is not _EAGER and result is not DECLINED:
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
                if (result := self._run(key, trace, objects)) is not DECLINED:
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
                result = self._run(key, trace, objects, self.full_graph and not open_axes)
                if result is not DECLINED:
                    trace.reuses = 0
                    self._keep(key, trace)
                    return result, None
            if not open_axes:
                break
        error = trace.error or CaptureError(
            "a check that the capture relies on fails for this call"
        )
        trace.error = trace.function = None
        if self.full_graph:
            raise at_users_line(error)
        self.latest = trace.summary(objects, None)
        return _EAGER, (trace, str(error).partition("\n")[0], locate(error))

    def _trace(self, call: Call, open_axes: OpenAxes) -> Trace:
        self.capture_count += 1
        _Capturing.count += 1
        try:
            return Trace(call, open_axes)
        finally:
            _Capturing.count -= 1

    def _keep(self, key: Any, trace: Trace) -> None:
        traces = [trace, *(other for other in self._traces.get(key, ()) if other is not trace)]
        # One that failed matches tensors of any form, so the programs get the first chance.
        self._traces[key] = sorted(traces[:MOST_TRACES], key=lambda one: one.function is None)
        if len(self._traces) > MOST_TRACES:
            self._traces.pop(next(iter(self._traces)), None)

    def _is_futile(self) -> bool:
        """Under `full_graph` no call runs eagerly, so captures go on."""
        wasted = [trace for traces in self._traces.values() for trace in traces if not trace.reuses]
        if len(wasted) >= MOST_WASTED_TRACES:
            self._traces = {
                key: [trace for trace in traces if trace.reuses]
                for key, traces in self._traces.items()
            }
            self._has_given_up = not self.full_graph
            outcome = "is captured over and over" if self.full_graph else "now runs eagerly"
            culprit = wasted[0].pattern.difference(wasted[1].pattern) or "something that it reads"
            self._report(f"{outcome}, because {culprit} keeps changing", None)
        return self._has_given_up

    def _report(self, message: str, location: tuple[str, int] | None) -> None:
        code = getattr(self.function, "__code__", None)
        location = location or (code and (code.co_filename, code.co_firstlineno)) or ("?", 0)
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


def at_users_line(error: Exception) -> Exception:
    """Starts the message of a CaptureError with the file and line that led to it."""
    if isinstance(error, CaptureError) and (location := locate(error)):
        prefix = f"{location[0]}:{location[1]}: "
        error.args = (prefix + str(error).removeprefix(prefix),)
    return error
