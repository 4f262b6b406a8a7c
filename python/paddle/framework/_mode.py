"""Whether this thread runs ops or records them in a static program."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor


class _State(threading.local):
    is_static = False
    # What the guards of `paddle.static` have put in place of the defaults of the process.
    main: Any = None
    startup: Any = None
    scope: Any = None


state = _State()

# Tensors by generated name, so that a run can fetch `loss.name`.
named_tensors: weakref.WeakValueDictionary[str, Tensor] = weakref.WeakValueDictionary()


def remember_name(tensor: Tensor, name: str) -> None:
    named_tensors[name] = tensor
    if state.is_static:
        main_program()._variables[name] = tensor


def main_program() -> Any:
    from paddle.static.program import default_main_program

    return default_main_program()


@contextlib.contextmanager
def _switched(is_static: bool, capture: _C.Capture | None) -> Iterator[None]:
    previous = state.is_static, _C.set_capture(capture)
    state.is_static = is_static
    try:
        yield
    finally:
        state.is_static = previous[0]
        _C.set_capture(previous[1])


def running() -> contextlib.AbstractContextManager[None]:
    """Ops in the block run, whatever was being captured."""
    return _switched(False, None)


def dynamic_mode() -> contextlib.AbstractContextManager[None]:
    """Leaves static mode for a block. A capture by `to_static` goes on."""
    return running() if state.is_static else contextlib.nullcontext()


def static_mode() -> contextlib.AbstractContextManager[None]:
    """Ops in the block join the default main program, or the branch of it that is being built."""
    return contextlib.nullcontext() if state.is_static else recording(main_program())


def recording(program: Any) -> contextlib.AbstractContextManager[None]:
    return _switched(True, program._open())


def for_both_modes(
    compute: Callable[[bool], Tensor], training: bool = True, written: Sequence[Tensor] = ()
) -> Tensor:
    """`compute(training)`, which `Program.clone(for_test=True)` turns into `compute(False)`.

    `written` is what training changes in place, and a test must go on finding unchanged.
    """
    if not (training and state.is_static):
        return compute(training)
    testing = compute(False)
    before = [_C.clone(tensor.detach()) for tensor in written]
    result = _C.by_mode(compute(True), testing)
    for tensor, old in zip(written, before, strict=True):
        _C.assign_(tensor.detach(), _C.by_mode(tensor.detach(), old))
    return result
