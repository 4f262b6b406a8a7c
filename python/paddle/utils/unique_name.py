"""Numbered names for layers and parameters. Optimizer checkpoints are keyed by them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["generate", "guard", "switch"]


class UniqueNameGenerator:
    """Counts each key separately: `fc_0`, `conv_0`, `fc_1`."""

    def __init__(self, prefix: str | None = None) -> None:
        self.prefix = prefix or ""
        self.ids: dict[str, int] = {}

    def __call__(self, key: str) -> str:
        number = self.ids.get(key, 0)
        self.ids[key] = number + 1
        return f"{self.prefix}{key}_{number}"


generator = UniqueNameGenerator()
_claimed: set[str] = set()


def generate(key: str) -> str:
    """`key` followed by how many times it was asked for before."""
    return generator(key)


def generate_with_ignorable_key(key: str) -> str:
    """A name for a temporary, whose key does not matter."""
    return generator("dygraph_tmp").removeprefix(generator.prefix)


def claim(name: str) -> None:
    """Reserves a name that the user chose for a parameter."""
    if name in _claimed:
        raise ValueError(
            f"create_parameter: the name {name!r} already belongs to a parameter; choose another, "
            "or build each model under its own paddle.utils.unique_name.guard()"
        )
    _claimed.add(name)


def switch(
    new_generator: UniqueNameGenerator | None = None,
    new_para_name_checker: set[str] | None = None,
) -> tuple[UniqueNameGenerator, set[str]]:
    """Starts a new namespace, or resumes one, and returns the arguments that resume the old."""
    global generator, _claimed
    previous = generator, _claimed
    generator = UniqueNameGenerator() if new_generator is None else new_generator
    _claimed = set() if new_para_name_checker is None else new_para_name_checker
    return previous


@contextmanager
def guard(new_generator: UniqueNameGenerator | str | bytes | None = None) -> Iterator[None]:
    """Numbers names from zero within the block. A string is a prefix for all of them."""
    if isinstance(new_generator, bytes):
        new_generator = new_generator.decode()
    if isinstance(new_generator, str):
        new_generator = UniqueNameGenerator(new_generator)
    previous = switch(new_generator)
    try:
        yield
    finally:
        switch(*previous)
