"""Running the tape backwards."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle._lists import as_list

Tensors = Tensor | Sequence[Tensor]
Seeds = Tensor | Sequence[Tensor | None] | None


class Watch(Protocol):
    """Follows the gradients of some leaves through one backward pass."""

    leaves: list[Tensor]

    def on_kept(self, position: int) -> None: ...
    def finish(self) -> None: ...


class _Calls(threading.local):
    # `recompute` adds to the `grad` of parameters, which the function `grad` promises not to do.
    in_grad = False
    watch: Watch | None = None  # Of the outermost pass.


calls = _Calls()

# The numbers of the `DataParallel` models that average gradients. A capture is guarded by it.
_watchers: frozenset[int] = frozenset()
_begin_watch: Callable[[frozenset[int]], Watch]


def watchers() -> frozenset[int]:
    if _C.current_capture() is not None:
        from paddle.jit._observe import depends_on_global

        depends_on_global(globals(), "_watchers")
    return _watchers


def set_watchers(numbers: frozenset[int], begin: Callable[[frozenset[int]], Watch]) -> None:
    global _watchers, _begin_watch
    if numbers != watchers():
        _watchers, _begin_watch = numbers, begin


def run(outputs: Sequence[Tensor], seeds: Sequence[Tensor | None], retain_graph: bool) -> None:
    """Every pass that adds to `grad` goes through here."""
    if not (numbers := watchers()):
        return _C.backward(outputs, seeds, retain_graph)
    outer = calls.watch
    watch = calls.watch = outer or _begin_watch(numbers)
    try:
        _C.backward_watching(outputs, seeds, retain_graph, watch.leaves, watch.on_kept)
    finally:
        calls.watch = outer
    if outer is None:
        watch.finish()


def _tensor_list(op: str, argument: str, value: Any) -> list[Tensor]:
    tensors = as_list(value)
    if not tensors or not all(isinstance(tensor, Tensor) for tensor in tensors):
        found = [type(item).__name__ for item in tensors]
        raise AssertionError(f"{op}: {argument} must be one or more tensors, but got {found}")
    return tensors


def _seed_list(op: str, outputs: list[Tensor], value: Any) -> list[Tensor | None]:
    if value is None:
        return [None] * len(outputs)
    seeds = as_list(value)
    if len(seeds) != len(outputs):
        raise AssertionError(f"{op}: got {len(seeds)} gradients for {len(outputs)} outputs")
    for seed, output in zip(seeds, outputs, strict=True):
        if seed is not None and not (isinstance(seed, Tensor) and seed.shape == output.shape):
            found = list(seed.shape) if isinstance(seed, Tensor) else type(seed).__name__
            raise AssertionError(
                f"{op}: an output of shape {list(output.shape)} needs a gradient of that shape, "
                f"but got {found}"
            )
    return seeds


def _refuse_dump(op: str, path: str | None) -> None:
    if path is not None:
        raise NotImplementedError(f"(Unimplemented) {op}: the graph cannot be dumped")


def backward(
    tensors: Tensors,
    grad_tensors: Seeds = None,
    retain_graph: bool = False,
    *,
    dump_backward_graph_path: str | None = None,
) -> None:
    """Adds the gradients of `tensors` to the `grad` of the leaves that they come from."""
    _refuse_dump("backward", dump_backward_graph_path)
    outputs = _tensor_list("backward", "tensors", tensors)
    run(outputs, _seed_list("backward", outputs, grad_tensors), bool(retain_graph))


def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Seeds = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Tensors | set[Tensor] | None = None,
    dump_backward_graph_path: str | None = None,
) -> list[Tensor | None]:
    """The gradients of `outputs` with respect to `inputs`. No tensor's `grad` changes.

    With `create_graph` they can be differentiated again. Nothing flows through `no_grad_vars`.
    """
    _refuse_dump("grad", dump_backward_graph_path)
    if not only_inputs:
        raise AssertionError("grad: only_inputs must be True; backward() reaches every leaf")
    roots = _tensor_list("grad", "outputs", outputs)
    blocked = [no_grad_vars] if isinstance(no_grad_vars, Tensor) else list(no_grad_vars or ())
    outer, calls.in_grad = calls.in_grad, True
    try:
        gradients = _C.grad(
            roots,
            _seed_list("grad", roots, grad_outputs),
            _tensor_list("grad", "inputs", inputs),
            blocked,
            bool(create_graph if retain_graph is None else retain_graph),
            bool(create_graph),
        )
    finally:
        calls.in_grad = outer
    unused = [i for i, gradient in enumerate(gradients) if gradient is None]
    if unused and not allow_unused:
        raise invalid_argument(
            "grad",
            f"no gradient reaches the inputs at positions {unused}. Check their stop_gradient, "
            "or pass allow_unused=True to get None for them",
        )
    return gradients
