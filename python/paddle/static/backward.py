"""Gradients as variables of a program."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle._lists import as_list
from paddle.static.program import default_main_program, program_guard, program_of, require_static

Variables = Tensor | Sequence[Tensor]
Named = Iterable[Tensor | str] | None


def find_variables(op: str, argument: str, items: Named) -> list[Tensor]:
    """The distinct variables of the default main program that `items` are, or name."""
    block = default_main_program().global_block()
    found = [block.var(item) if isinstance(item, str) else item for item in items or ()]
    for item in found:
        if not isinstance(item, Tensor):
            raise wrong_type(op, f"each item of {argument}", "a variable or its name", item)
    return list(dict.fromkeys(found))


def _differentiate(
    targets: list[Tensor],
    seeds: list[Tensor | None],
    inputs: list[Tensor],
    blocked: list[Tensor],
    create_graph: bool,
) -> list[Tensor | None]:
    stopped = set(blocked)
    wanted = [x for x in dict.fromkeys(inputs) if not x.stop_gradient and x not in stopped]
    pairs = [(y, seed) for y, seed in zip(targets, seeds, strict=True) if not y.stop_gradient]
    found: dict[Tensor, Tensor | None] = {}
    if wanted and pairs:
        outputs, seeds = [y for y, _ in pairs], [seed for _, seed in pairs]
        grads = _C.grad(outputs, seeds, wanted, blocked, True, create_graph)
        found = dict(zip(wanted, grads, strict=True))
    variables = default_main_program()._variables
    for x, grad in found.items():
        if grad is not None and variables.setdefault(name := f"{x.name}@GRAD", grad) is grad:
            vars(grad).setdefault("name", name)
    return [found.get(x) for x in inputs]


def gradients(
    targets: Variables,
    inputs: Variables,
    target_gradients: Variables | None = None,
    no_grad_set: Named = None,
) -> list[Tensor | None]:
    """The gradient of the sum of `targets` for each input, or None where there is none.

    `target_gradients` weight the targets, and nothing flows through `no_grad_set`.
    """
    require_static("gradients")
    targets, inputs = as_list(targets), as_list(inputs)
    for variable in targets + inputs:
        if not isinstance(variable, Tensor):
            raise wrong_type("gradients", "each target and input", "a variable", variable)
    seeds = [None] * len(targets) if target_gradients is None else as_list(target_gradients)
    if len(seeds) != len(targets):
        raise invalid_argument(
            "gradients", f"got {len(seeds)} target_gradients for {len(targets)} targets"
        )
    with program_guard(program_of(next(iter(targets), None))):
        blocked = find_variables("gradients", "no_grad_set", no_grad_set)
        return _differentiate(targets, seeds, inputs, blocked, True)


def parameter_gradients(
    op: str, loss: Tensor, parameters: Named, no_grad_set: Named, create_graph: bool
) -> list[tuple[Tensor, Tensor]]:
    require_static(op)
    if not isinstance(loss, Tensor):
        raise wrong_type(op, "loss", "a variable", loss)
    program = program_of(loss)
    with program_guard(program):
        chosen = find_variables(op, "the parameters", parameters) or [*program.all_parameters()]
        blocked = find_variables(op, "no_grad_set", no_grad_set)
        grads = _differentiate([loss], [None], chosen, blocked, create_graph)
    return [(param, grad) for param, grad in zip(chosen, grads, strict=True) if grad is not None]


def append_backward(
    loss: Tensor,
    parameter_list: Named = None,
    no_grad_set: Named = None,
    callbacks: Any = None,
    checkpoints: Any = None,
    distop_context: Any = None,
) -> list[tuple[Tensor, Tensor]]:
    """Each parameter that `loss` depends on, paired with its gradient."""
    if callbacks:
        raise NotImplementedError("append_backward: no gradient op is visible to callbacks")
    return parameter_gradients("append_backward", loss, parameter_list, no_grad_set, True)
