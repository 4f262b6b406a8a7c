"""The `FLAGS_*` settings of the core."""

from collections.abc import Sequence

from paddle import _C
from paddle._errors import invalid_argument, wrong_type

FlagValue = bool | int | float | str


def _core_name(op: str, name: object) -> str:
    if not isinstance(name, str) or not name.startswith("FLAGS_"):
        raise invalid_argument(op, f"a flag's name starts with FLAGS_, but got {name!r}")
    return name.removeprefix("FLAGS_")


def get_flags(flags: str | Sequence[str]) -> dict[str, FlagValue]:
    """The values of one flag or several, by name."""
    if not isinstance(flags, (str, list, tuple)):
        raise wrong_type("get_flags", "flags", "a name or a list of names", flags)
    names = [flags] if isinstance(flags, str) else flags
    return {name: _C.get_flag(_core_name("get_flags", name)) for name in names}


def set_flags(flags: dict[str, FlagValue]) -> None:
    """Sets all of `flags`, or none if a name or a value is bad."""
    if not isinstance(flags, dict):
        raise wrong_type("set_flags", "flags", "a dict", flags)
    values = {_core_name("set_flags", name): value for name, value in flags.items()}
    previous = {name: _C.get_flag(name) for name in values}
    try:
        _write(values)
    except ValueError:
        _write(previous)
        raise


def _write(values: dict[str, FlagValue]) -> None:
    for name, value in values.items():
        _C.set_flag(name, str(int(value) if isinstance(value, bool) else value))
