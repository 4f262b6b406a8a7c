"""Watches the Python side of a capture: what it reads, what it changes and what it calls."""

from __future__ import annotations

import builtins
import collections
import contextlib
import enum
import functools
import gc
import itertools
import operator
import sys
import threading
import traceback
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from paddle import _C
from paddle._C import CaptureError, Tensor
from paddle.jit import _purity
from paddle.jit._code import (
    Location,
    Origin,
    frame_origin,
    names_in,
    origin_of,
    strings_in,
    user_line,
)
from paddle.jit._contents import is_constant
from paddle.jit._state import Change, State, is_iterator
from paddle.nn.layer.layers import Layer
from paddle.optimizer.lr import LRScheduler
from paddle.utils import unique_name

_BY_NAME = frozenset(map(id, (getattr, setattr, hasattr, delattr)))
# A library's code that has one of these may go through all the attributes of what it is given.
_REFLECTION = frozenset({"getattr", "vars", "__dict__"})
_REFLECTORS = _BY_NAME | frozenset(map(id, (vars, dir, id, hash)))
# These make their calls in C, where the hook sees none.
_CALLERS = frozenset(
    id(getattr(module, name))
    for module, names in (
        (builtins, "map filter iter sorted min max"),
        (itertools, "starmap accumulate dropwhile takewhile filterfalse groupby"),
        (functools, "reduce"),
        (collections, "defaultdict"),
    )
    for name in names.split()
)
_ADDRESS_REPRS = object.__repr__, types.FunctionType.__repr__
_MAKES_PARAMETER = ("make_parameter", "__init__")
_MEMOIZED = type(functools.lru_cache(len))


class _Current(threading.local):
    observer: Observer | None = None


_current = _Current()


@dataclass
class RateRead:
    """An optimizer's learning rate, which is an input of the program."""

    optimizer: Any


@dataclass
class SchedulerStep:
    """A call of `step`, which every run repeats instead of assuming the scheduler's state."""

    scheduler: LRScheduler
    step: Callable[..., None]
    epoch: int | None


def nested_schedulers(scheduler: LRScheduler) -> Iterator[LRScheduler]:
    yield scheduler
    for member in vars(scheduler).values():
        if isinstance(member, LRScheduler):
            yield from nested_schedulers(member)


class Observer:
    """Follows the code that runs under one outermost capture, through a profile hook."""

    def __init__(self, capture: _C.Capture, is_guarded: bool, compares_bulk: bool) -> None:
        """An exported program is not guarded: it keeps the Python values that it was made with."""
        self.capture = capture
        self.state = State(compares_bulk)
        # Converted code has its own copy of this.
        self.state.add_library_code(Layer.__call__.__code__, Origin.PADDLE)
        # Why the guards are slow, with the line, if the code reads a bulky object.
        self.bulk: tuple[str, Location | None] | None = None
        self.retained: list[Tensor] = []  # Those that `retain_grads` was called on.
        self.changes: list[Change] = []
        self.host_steps: list[RateRead | SchedulerStep] = []
        self.region_depth = 0
        self.is_guarded, self._compares_bulk = is_guarded, compares_bulk
        self._refusal: CaptureError | None = None
        self._origins: dict[int, Origin] = {}
        # Each code object that has run, with its globals, by their ids.
        self._codes: dict[tuple[int, int], tuple[types.CodeType, dict[str, Any]]] = {}
        self._memoized: set[int] = set()
        # For each memoized function, how many of its calls are accounted for.
        self._known_calls: dict[Any, int] = {}
        # Objects of compiled code, each with the names that are known to read nothing from it.
        self._foreign: list[tuple[Any, set[str]]] = []
        self._generators: list[tuple[Any, Any]] = []
        # While this frame runs, nothing is observed or captured.
        self._outside: tuple[types.FrameType, _C.Capture | None] | None = None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Captures the block. Afterwards Python state is as it was, and `changes` has the rest."""
        outer, grad_enabled, autocast = _current.observer, _C.is_grad_enabled(), _C.get_autocast()
        profiler, counters = sys.getprofile(), dict(unique_name.generator.ids)
        _current.observer = self
        # A collection would run callbacks and finalizers that are no part of the function.
        collects = gc.isenabled()
        gc.disable()
        try:
            with self.capture:
                sys.setprofile(self._on_event)
                try:
                    self._inspect_new_objects(None)
                    yield
                finally:
                    sys.setprofile(None)
            self._see_unknown_calls()
            self._inspect_new_objects(None)
            self.changes = self.state.changes()
            if (_C.is_grad_enabled(), _C.get_autocast()) != (grad_enabled, autocast):
                self.refuse("the function leaves the grad mode or the autocast mode changed")
            if any(_position(source) != position for source, position in self._generators):
                self.refuse("the function draws from a random generator of NumPy")
            if self._refusal:  # The user's code may have caught it.
                raise self._refusal
        except BaseException:
            self.changes = self.state.changes()
            unique_name.generator.ids = counters
            for source, position in self._generators:
                source.state = position[1]
            if self._refusal:
                raise self._refusal from None
            raise
        finally:
            if collects:
                gc.enable()
            _current.observer = outer
            for change in self.changes:
                change.undo()
            _C.set_grad_enabled(grad_enabled)
            _C.set_autocast(*autocast)
            _restore_profiler(profiler)

    def refuse(self, reason: str, location: Location | None = None) -> NoReturn:
        error = CaptureError(reason)
        error.location = location  # type: ignore[attr-defined]
        self.remember(error)
        raise error

    def remember(self, error: CaptureError) -> None:
        self._refusal = self._refusal or error

    # The hook

    def _on_event(self, frame: types.FrameType, event: str, argument: Any) -> None:
        if self._outside:
            if event == "return" and frame is self._outside[0]:
                _C.set_capture(self._outside[1])
                self._outside = None
                if type(argument) is types.ModuleType:
                    self._on_import(argument.__name__)
        elif event == "c_call":
            origin = self._origins.get(id(frame.f_code), Origin.CAPTURING)
            if origin is Origin.LIBRARY and not _REFLECTION.isdisjoint(frame.f_code.co_names):
                self.expose(frame.f_locals.values())
            if id(argument) in _BY_NAME:
                # A layer's `__setattr__` only looks for a property.
                is_store = origin is Origin.PADDLE and frame.f_code.co_name == "__setattr__"
                if origin is not Origin.CAPTURING and not is_store:
                    self._guess_names(frame, origin)
            elif origin is Origin.PADDLE:
                if id(argument) in _purity.SETTINGS:
                    self.check_call(argument)
            elif origin is not Origin.CAPTURING:
                self.check_call(argument, origin is Origin.LIBRARY)
        elif event == "call" and (id(frame.f_code), id(frame.f_globals)) not in self._codes:
            self._on_new_code(frame)

    def _on_import(self, module: str) -> None:
        if origin_of(module) is Origin.USER:
            self.state.see_module(module)
            self.state.accept_submodules()
            self._inspect_new_objects(None)

    def look_for(self, owner: Any, name: Any) -> None:
        """What a library's module lacks is watched only once code asks for it."""
        is_member = type(name) is str and isinstance(owner, types.ModuleType)
        if is_member and not hasattr(owner, name):
            self.state.watch(vars(owner), name)

    def _on_new_code(self, frame: types.FrameType) -> None:
        code, module = frame.f_code, frame.f_globals.get("__name__")
        if self._runs_outside(frame, module):
            self._outside = frame, _C.set_capture(None)
            return
        origin = self._origins[id(code)] = frame_origin(frame)
        self._codes[id(code), id(frame.f_globals)] = code, frame.f_globals
        if origin is Origin.USER:
            self.state.add_user_code(code, frame.f_globals)
            if "inplace_version" in code.co_names:
                reason = "a program does not count writes, so inplace_version cannot be captured"
                self.refuse(reason, _line_of("inplace_version", code))
        elif origin is not Origin.CAPTURING:
            if origin is Origin.LIBRARY and _purity.is_impure_module(module):
                self.refuse(f"a call into {module} cannot be captured")
            if module == "paddle.framework.parameter" and code.co_name in _MAKES_PARAMETER:
                self.refuse("a parameter cannot be created under a capture")
            self.state.add_library_code(code, origin)
        self._inspect_new_objects(code if origin is Origin.USER else None)

    def _runs_outside(self, frame: types.FrameType, module: Any) -> bool:
        code = frame.f_code
        if module in ("warnings", "importlib._bootstrap"):
            return code.co_name != "_handle_fromlist"
        if id(code) in self._memoized:
            # Its cache outlives the capture, so the result has to be a real one.
            if not all(is_constant(x) or isinstance(x, enum.Enum) for x in frame.f_locals.values()):
                self.refuse(f"the cache of {code.co_name} would keep values of the capture")
            return True
        if code.co_name == "step" and code.co_varnames[1 : code.co_argcount] == ("epoch",):
            variables = frame.f_locals
            return self._defer_step(
                variables.get(code.co_varnames[0]), variables.get("epoch"), code
            )
        return False

    def _defer_step(self, scheduler: Any, epoch: Any, code: types.CodeType) -> bool:
        step = getattr(type(scheduler), "step", None)
        if not isinstance(scheduler, LRScheduler) or getattr(step, "__code__", None) is not code:
            return False
        if id(scheduler) not in self.state.nodes or not is_constant(epoch):
            return False
        schedulers = list(nested_schedulers(scheduler))
        if self.region_depth or any(getattr(one, "verbose", False) for one in schedulers):
            return False
        for one in schedulers:
            self.state.claim(one)
        self.host_steps.append(SchedulerStep(scheduler, type(scheduler).step, epoch))
        return True

    def _guess_names(self, frame: types.FrameType, origin: Origin) -> None:
        """The hook sees no arguments, so these are the names that `getattr` is likely to get."""
        parts = {str(value) for value in frame.f_locals.values() if type(value) in (str, int)}
        parts |= self.state.strings if origin is Origin.USER else set()
        affixes = ["", *strings_in(frame.f_code.co_consts)] if parts else []
        names = {name for a in affixes for part in parts for name in (a + part, part + a)}
        if not names <= self.state.used:
            self.add_names(names, by_user=False)

    def add_names(self, names: Any, by_user: bool) -> None:
        self.state.add_names(names, by_user)
        self._inspect_new_objects(None)

    def expose(self, values: Iterable[Any]) -> None:
        """Any attribute of these may be read, whether or not the code names it."""
        self.state.expose([x for x in values if not isinstance(x, type | types.ModuleType)])
        self._inspect_new_objects(None)

    def _inspect_new_objects(self, code: types.CodeType | None) -> None:
        if self.state.bulk_read and not self.bulk:
            name = self.state.bulk_read[0]
            self.bulk = (
                f"{name or 'an array or container'} is too large to compare on every call: "
                "keep it in a tensor, or pass in the part that is needed",
                _line_of(name, code),
            )
            if not self._compares_bulk:
                self.refuse(*self.bulk)
        while self.state.sealed:
            value, name = self.state.sealed.pop()
            if isinstance(value, _MEMOIZED):
                self._memoized.add(id(getattr(value.__wrapped__, "__code__", None)))
                self._known_calls[value] = _call_count(value)
            elif isinstance(value, operator.attrgetter):
                self.state.add_names(strings_in(value.__reduce__()[1:]), by_user=True)
            elif str(type(value).__module__).startswith("numpy.random"):
                source = getattr(value, "bit_generator", getattr(value, "_bit_generator", None))
                self._generators += [(source, _position(source))] if source else []
            elif is_iterator(value):
                reason = f"{name or 'an object'} is an iterator from outside the function"
                self.refuse(reason, _line_of(name, code))
            elif self.is_guarded and _purity.is_foreign(value):
                self._foreign.append((value, set(self.state.nodes[id(value)].before.attributes)))
        for value, harmless in self._foreign:
            for name in (self.state.user_names | {"__getitem__"}) - harmless:
                harmless.add(name)
                if _purity.reads_compiled_state(value, name):
                    reason = f"what a {type(value).__name__} holds cannot be checked on later calls"
                    self.refuse(reason, _line_of(name, code))

    def call_memoized(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        call = functools.partial(function, *args, **kwargs)
        result = call()
        with unobserved():
            self._known_calls[function] = self._known_calls.get(function, 0) + 1
            self.state.pin((*args, *kwargs.values()))
            key = function, args, (*map(type, args),), (*kwargs.items(),)
            self.state.see_cached(key, call, result)
            self._inspect_new_objects(None)
        return result

    def _see_unknown_calls(self) -> None:
        """Code that is not rewritten does not show its calls, so any cached object may matter."""
        for function, count in list(self._known_calls.items()) if self.is_guarded else ():
            for held in _cache_contents(function) if _call_count(function) != count else ():
                if not (is_constant(held) or isinstance(held, Tensor)):
                    self.state.see_cached(id(held), functools.partial(_identity, held), held)

    def check_call(self, function: Any, in_library: bool = False) -> None:
        if function is print:
            self.refuse(
                "print cannot be captured, as it would run only once: return the value, "
                "and print it outside the function"
            )
        if type(function) is types.BuiltinMethodType and function.__name__ == "retain_grads":
            self.retained.append(function.__self__)  # type: ignore[arg-type]
        if not _purity.is_pure(function, in_library):
            self.refuse(f"a call of {_purity.describe(function)} cannot be captured")

    def learning_rate(self, optimizer: Any) -> float | Tensor:
        if not self.is_guarded or id(optimizer) not in self.state.nodes:
            return optimizer.get_lr()
        self.host_steps.append(RateRead(optimizer))
        return self.capture.input([], "float64", "cpu", True)


def _line_of(name: str | None, code: types.CodeType | None) -> Location | None:
    line = code and names_in(code).lines.get(name or "")
    return (code.co_filename, line) if code and line else None


def _call_count(memoized: Any) -> int:
    hits, misses, *_ = memoized.cache_info()
    return hits + misses


def _cache_contents(memoized: Any) -> list[Any]:
    """Only the garbage collector can list them. Those of a bounded cache come with their keys."""
    *contents, table = itertools.takewhile(
        lambda part: part is not memoized.__wrapped__, gc.get_referents(memoized)
    )
    return [*table.values()] if memoized.cache_info().maxsize is None else contents


def _identity(value: Any) -> Any:
    return value


def _position(source: Any) -> tuple[str, Any]:
    return repr(_plain(source.state)), source.state


def _plain(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _plain(value) for key, value in state.items()}
    return state.tobytes() if hasattr(state, "tobytes") else state


def _restore_profiler(profiler: Any) -> None:
    if hasattr(profiler, "enable") and not callable(profiler):  # cProfile's hook is native.
        profiler.enable()
    else:
        sys.setprofile(profiler)


def locate(error: BaseException) -> Location | None:
    """The user's line that led to an error of a capture."""
    lines = list(traceback.walk_tb(error.__traceback__))
    return getattr(error, "location", None) or user_line(reversed(lines))


# What converted code and the rest of the package call. With no observer, each does nothing.


def before_call(function: Any, args: Sequence[Any]) -> None:
    """Raises CaptureError unless making the call once can stand for making it on every run."""
    if (observer := _current.observer) is None or observer._outside:
        return
    while isinstance(function, functools.partial):
        function, args = function.func, (*function.args, *args)
    observer.check_call(function)
    if id(function) in _BY_NAME:
        observer.add_names([name for name in args[1:2] if isinstance(name, str)], True)
        if len(args) > 1:
            observer.look_for(*args[:2])
    elif function is operator.attrgetter or _is_attribute_slot(function):
        observer.add_names([*strings_in(arg for arg in args if isinstance(arg, str))], True)
    elif id(function) in _CALLERS:
        for callback in filter(callable, args):
            before_call(callback, ())
    elif function is vars or function is dir:
        observer.state.expose(args)
    elif function is id or function is hash:
        observer.state.pin(args)


def before_text(values: Sequence[Any]) -> None:
    """The built-in text of an object shows its address, or all its attributes."""
    if (observer := _current.observer) is not None and not observer._outside:
        observer.state.pin(x for x in values if type(x).__repr__ in _ADDRESS_REPRS)
        observer.expose(x for x in values if type(x) is types.SimpleNamespace)


def _is_attribute_slot(function: Any) -> bool:
    is_slot = type(function) in (types.WrapperDescriptorType, types.MethodWrapperType)
    return is_slot and function.__name__ == "__getattribute__"


def _call_reflector(function: Any, *args: Any) -> Any:
    before_call(function, args)
    return function(*args)


def _observable(value: Any) -> Any:
    is_reflector = id(value) in _REFLECTORS or _is_attribute_slot(value)
    return functools.partial(_call_reflector, value) if is_reflector else value


def bind_unconverted(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """The call, ready to be made in a way that shows what it reads, as in `map(getattr, ...)`."""
    if (observer := _current.observer) is None or observer._outside or not observer.is_guarded:
        return functools.partial(function, *args, **kwargs)
    if type(function) is types.MethodType and type(function.__func__) is _MEMOIZED:
        function, args = function.__func__, (function.__self__, *args)
    if type(function) is _MEMOIZED and is_outside_state(function):
        return functools.partial(observer.call_memoized, function, *args, **kwargs)
    keywords = {name: _observable(value) for name, value in kwargs.items()}
    return functools.partial(function, *map(_observable, args), **keywords)


def is_guarded() -> bool:
    return _current.observer is not None and _current.observer.is_guarded


def is_outside_state(value: object) -> bool:
    """Whether the object was there before the capture began."""
    return _current.observer is not None and id(value) in _current.observer.state.nodes


def on_except() -> None:
    """Starts an exception handler of the user, which must not hide that the capture has failed."""
    error = sys.exc_info()[1]
    if isinstance(error, CaptureError):
        if _current.observer:
            _current.observer.remember(error)
        raise error
    if isinstance(error, AttributeError) and _current.observer:
        _current.observer.look_for(error.obj, error.name)


class unobserved:
    """A block whose Python code is no part of the capture."""

    def __enter__(self) -> None:
        self._hook = sys.getprofile() if _current.observer else None
        if self._hook:
            sys.setprofile(None)

    def __exit__(self, *exception: object) -> None:
        if self._hook:
            sys.setprofile(self._hook)


@contextlib.contextmanager
def isolated() -> Iterator[None]:
    """A block that may run any number of times, and so must leave outside state as it was."""
    if (observer := _current.observer) is None:
        yield
        return
    with unobserved():
        snapshot = observer.state.snapshot()
    observer.region_depth += 1
    try:
        yield
    finally:
        observer.region_depth -= 1
    with unobserved():
        changes = observer.state.changes(snapshot)
    if changes:
        raise CaptureError(f"{changes[0]} changes in code that only some runs go through")


@contextlib.contextmanager
def filling(cache: Any) -> Iterator[None]:
    """A block that really runs, to add to `cache` what might as well have been there before."""
    capture = _C.set_capture(None)
    with unobserved():
        try:
            yield
        finally:
            _C.set_capture(capture)
        if _current.observer:
            _current.observer.state.accept(cache)


def depends_on(attribute: str) -> None:
    """Library code hands this attribute of some object to the user's code."""
    if _current.observer:
        _current.observer.add_names([attribute], by_user=True)


def depends_on_global(namespace: dict[str, Any], name: str) -> None:
    """Library code is about to read or set this global, which is no constant."""
    if _current.observer:
        _current.observer.state.watch(namespace, name)


def learning_rate(optimizer: Any) -> float | Tensor:
    """The optimizer's rate, as an input of the program if each run can feed it."""
    observer = _current.observer
    return observer.learning_rate(optimizer) if observer else optimizer.get_lr()
