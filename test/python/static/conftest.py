"""Each test is in static mode, with programs, a scope and names of its own."""

import pytest

import paddle
from paddle import static


@pytest.fixture(autouse=True)
def main():
    program = static.Program()
    with (
        paddle.utils.unique_name.guard(),
        static.program_guard(program, static.Program()),
        static.scope_guard(static.Scope()),
    ):
        paddle.enable_static()
        try:
            yield program
        finally:
            paddle.disable_static()


@pytest.fixture
def exe():
    return static.Executor()


@pytest.fixture
def start(exe):
    """Runs the startup program."""
    return lambda **options: exe.run(static.default_startup_program(), **options)
