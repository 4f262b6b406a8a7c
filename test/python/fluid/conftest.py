"""Each test has programs, a scope and names of its own, and never enables static mode."""

import pytest

import paddle
from paddle import fluid


@pytest.fixture(autouse=True)
def main():
    program = fluid.Program()
    with (
        fluid.unique_name.guard(),
        fluid.program_guard(program, fluid.Program()),
        fluid.scope_guard(fluid.Scope()),
    ):
        yield program
        assert paddle.in_dynamic_mode()
        assert (paddle.ones([1]) + 1).item() == 2


@pytest.fixture
def start():
    """Runs the startup program, and gives the executor."""

    def run():
        executor = fluid.Executor(fluid.CPUPlace())
        executor.run(fluid.default_startup_program())
        return executor

    return run
