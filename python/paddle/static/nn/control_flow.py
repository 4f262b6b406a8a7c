"""Branches and loops on the values of tensors, in either mode."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle._lists import as_list
from paddle.framework import _mode
from paddle.jit import _control
from paddle.utils import unique_name

Branch = Callable[[], Any]


def _require_callable(op: str, argument: str, value: Any) -> None:
    if not callable(value):
        raise wrong_type(op, argument, "callable", value)


def cond(
    pred: Tensor,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    name: str | None = None,
    return_names: Any = None,
) -> Any:
    """`true_fn() if pred else false_fn()`. Both must return the same nesting of tensors."""
    branches = [(lambda: None) if branch is None else branch for branch in (true_fn, false_fn)]
    for branch in branches:
        _require_callable("cond", "each branch", branch)
    return _control.cond(pred, *branches)


def _first_true(pairs: Sequence[tuple[Any, Branch]], default: Branch) -> Any:
    if not pairs:
        return default()
    return _control.cond(*pairs[0], lambda: _first_true(pairs[1:], default))


def _checked_pairs(op: str, argument: str, pairs: Any, default: Branch | None) -> list[Any]:
    if not isinstance(pairs, (list, tuple)) or not pairs:
        raise wrong_type(op, argument, "a list or tuple that is not empty", pairs)
    for pair in pairs:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise wrong_type(op, f"each item of {argument}", "a pair", pair)
        _require_callable(op, "each branch", pair[1])
    if default is not None:
        _require_callable(op, "default", default)
    return list(pairs)


def case(
    pred_fn_pairs: Sequence[tuple[Tensor, Branch]],
    default: Branch | None = None,
    name: str | None = None,
) -> Any:
    """Calls the function of the first true predicate, or else `default`, or else the last one."""
    pairs = _checked_pairs("case", "pred_fn_pairs", pred_fn_pairs, default)
    return _first_true(pairs, default or pairs.pop()[1])


def switch_case(
    branch_index: Tensor,
    branch_fns: Mapping[int, Branch] | Sequence[Branch] | Sequence[tuple[int, Branch]],
    default: Branch | None = None,
    name: str | None = None,
) -> Any:
    """Calls the function that has this index, or else `default`, or else that of the largest."""
    op = "switch_case"
    if not isinstance(branch_index, Tensor):
        raise wrong_type(op, "branch_index", "a Tensor", branch_index)
    items: Any = list(branch_fns.items()) if isinstance(branch_fns, Mapping) else branch_fns
    if isinstance(items, (list, tuple)) and all(map(callable, items)):
        items = list(enumerate(items))
    pairs = _checked_pairs(op, "branch_fns", items, default)
    keys = [key for key, _ in pairs]
    if not all(isinstance(key, int) for key in keys):
        raise TypeError(f"{op}: each index must be an int, but got {keys}")
    if len(set(keys)) < len(keys):
        raise invalid_argument(op, f"the indices must differ, but got {keys}")
    pairs.sort(key=lambda pair: pair[0])
    default = default or pairs.pop()[1]
    index = _C.cast(branch_index, "int64")
    return _first_true([(index == key, branch) for key, branch in pairs], default)


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    is_test: bool = False,
    name: str | None = None,
) -> list[Any]:
    """While `cond(*values)` holds, `values = body(*values)`. Gives the last values."""
    _require_callable("while_loop", "cond", cond)
    _require_callable("while_loop", "body", body)
    if not isinstance(loop_vars, (list, tuple)):
        raise wrong_type("while_loop", "loop_vars", "a list or tuple", loop_vars)
    if not loop_vars:
        raise invalid_argument("while_loop", "loop_vars is empty")

    first_counts = functools.cache(lambda: dict(unique_name.generator.ids))

    def step(*values: Any) -> list[Any]:
        if _mode.state.is_static:  # Each trace of the body must find the same parameters.
            unique_name.generator.ids = dict(first_counts())
        results = body(*values)
        results = as_list(results)
        if len(results) != len(values):
            raise invalid_argument(
                "while_loop", f"body takes {len(values)} values, but returned {len(results)}"
            )
        return results

    return list(_control.while_loop(cond, step, list(loop_vars)))
