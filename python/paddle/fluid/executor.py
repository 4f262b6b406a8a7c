"""Running programs."""

from __future__ import annotations

from typing import Any

from paddle.static import executor as _static
from paddle.static.executor import BuildStrategy
from paddle.static.scope import Scope, global_scope, scope_guard

__all__ = [
    "BuildStrategy",
    "CompiledProgram",
    "ExecutionStrategy",
    "Executor",
    "Scope",
    "global_scope",
    "scope_guard",
]


class Executor(_static.Executor):
    def run(  # type: ignore[override]
        self,
        program: Any = None,
        feed: Any = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        return_merged: bool = True,
        use_prune: bool = False,
    ) -> list[Any]:
        """`paddle.static.Executor.run`. Unmerged, each result is a list of one per device."""
        names = feed_var_name, fetch_var_name
        results = super().run(program, feed, fetch_list, *names, scope, return_numpy)
        return results if return_merged else [[result] for result in results]


class ExecutionStrategy:
    """Settings of the old engine's threads, none of which changes a result."""

    num_threads = 0
    num_iteration_per_drop_scope = 100


class CompiledProgram(_static.CompiledProgram):
    def with_data_parallel(
        self,
        loss_name: str | None = None,
        build_strategy: BuildStrategy | None = None,
        exec_strategy: ExecutionStrategy | None = None,
        share_vars_from: CompiledProgram | None = None,
        places: Any = None,
    ) -> CompiledProgram:
        """The program itself: one device takes the whole batch, on all of its cores."""
        return self
