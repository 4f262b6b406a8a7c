"""Drawing the next token of a language model."""

from __future__ import annotations

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import float64, int64
from paddle.tensor._sizes import check
from paddle.tensor._support import require_choice, require_rank, require_tensor
from paddle.tensor.random import uniform


def top_p_sampling(
    x: Tensor,
    ps: Tensor,
    threshold: Tensor | None = None,
    topp_seed: Tensor | None = None,
    seed: int = -1,
    k: int = 0,
    mode: str = "truncated",
    return_top: bool = False,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Draws from each row of probabilities, among the fewest items that add up to its `ps`.

    Gives the probability and the position of each draw, as columns, and for `return_top` those of
    the `k` likeliest items. Items below a row's `threshold` are left out too, except its likeliest.
    The mode "non-truncated" disregards `ps`. `topp_seed` has a seed for each row.
    """
    op = "top_p_sampling"
    require_choice(op, "mode", mode, "truncated", "non-truncated")
    require_rank(op, "x", x, 2, 2)
    rows, items = x.shape
    check(op, items > 0, "x must have items to draw", lambda: list(x.shape))

    def column(argument: str, values: Tensor) -> Tensor:
        require_tensor(op, argument, values)
        need = f"{argument} must have a value for each row of x"
        check(op, values.size == rows, need, lambda: list(values.shape))
        return _C.flatten(values, 0, -1)[:, None]

    order = _C.argsort(x, 1, True, -1)
    ranked = _C.take_along_axis(x, order, 1)
    weights = _C.cast(ranked.detach(), float64)
    kept = weights > 0 if threshold is None else ranked >= column("threshold", threshold)
    if mode == "truncated":
        kept = kept & (_C.cumsum(weights, 1) - weights < _C.cast(column("ps", ps), float64))
    totals = _C.cumsum(_C.where(kept | (_C.iota(items, int64, x) == 0), weights, 0), 1)

    def draws(count: int, seed: int) -> Tensor:
        # To `uniform`, the seed 0 means the global generator.
        return _C.transfer(uniform([count, 1], float64, 0.0, 1.0, max(seed + 1, 0)), x)

    if topp_seed is None or not rows:
        shares = draws(rows, seed)
    else:
        shares = _C.concat([draws(1, own) for (own,) in column("topp_seed", topp_seed).tolist()], 0)
    rank = _C.sum(_C.cast(totals < shares * totals[:, -1:], int64), 1, True)
    drawn = _C.take_along_axis(ranked, rank, 1), _C.take_along_axis(order, rank, 1)
    return (*drawn, ranked[:, :k], order[:, :k]) if return_top else drawn
