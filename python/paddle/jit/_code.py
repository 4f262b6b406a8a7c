"""What a piece of code can reach, going by the names in it."""

from __future__ import annotations

import dis
import enum
import functools
import itertools
import sys
import types
import weakref
from collections.abc import Iterable, Iterator, MutableMapping
from dataclasses import dataclass, field
from typing import Any


class Origin(enum.Enum):
    CAPTURING = enum.auto()  # This package, whose own work is no part of what it captures.
    PADDLE = enum.auto()
    LIBRARY = enum.auto()  # Python's and NumPy's. Their globals are taken to be constant.
    USER = enum.auto()


_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_LIBRARIES = sys.stdlib_module_names | {"numpy"}
_LIBRARY_FOLDER = functools.__file__.removesuffix("functools.py")


def origin_of(module: Any) -> Origin:
    """`module` is the name of one."""
    package = str(module).partition(".")[0]
    if package == "paddle":
        is_own = module.startswith("paddle.jit.") and module != "paddle.jit.translated_layer"
        return Origin.CAPTURING if is_own else Origin.PADDLE
    if package not in _LIBRARIES:
        return Origin.USER
    # A program's own `profile.py` or `code.py` hides the standard one.
    path = getattr(sys.modules.get(package), "__file__", None) or _LIBRARY_FOLDER
    is_hidden = package != "numpy" and path.endswith(".py") and not path.startswith(_LIBRARY_FOLDER)
    return Origin.USER if is_hidden else Origin.LIBRARY


def frame_origin(frame: types.FrameType) -> Origin:
    return origin_of(frame.f_globals.get("__name__"))


def user_line(lines: Iterable[tuple[types.FrameType, int]]) -> tuple[str, int] | None:
    """The file and line of the first frame that runs the user's code."""
    places = ((f.f_code.co_filename, n) for f, n in lines if frame_origin(f) is Origin.USER)
    return next(places, None)


def strings_in(constants: Iterable[Any]) -> Iterator[str]:
    for constant in constants:
        if isinstance(constant, tuple | frozenset):
            yield from strings_in(constant)
        elif isinstance(constant, str) and len(constant) < 200:
            yield from constant.split(".")


@dataclass
class Names:
    """The names in one code object, by what it does with them."""

    read: set[str] = field(default_factory=set)
    # The attributes among `read` that it only calls.
    called: set[str] = field(default_factory=set)
    stored: set[str] = field(default_factory=set)
    appended: set[str] = field(default_factory=set)
    variables_read: set[str] = field(default_factory=set)
    globals: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    lines: dict[str, int] = field(default_factory=dict)


@functools.lru_cache(maxsize=4096)
def names_in(code: types.CodeType) -> Names:
    strings = set(strings_in(code.co_consts))
    names = Names()
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    starts = dict(dis.findlinestarts(code))
    line = code.co_firstlineno
    for previous, step, following in zip([steps[0], *steps], steps, steps[1:], strict=False):
        line = starts.get(step.offset) or line
        operation, name = step.opname, step.argval
        if operation == "MATCH_CLASS":  # Its positional patterns read attributes without names.
            strings.add("__dict__")
        is_variable = "LOAD_FAST" in operation or "DEREF" in operation
        if not is_variable and (step.opcode not in dis.hasname or _is_hidden(previous, step)):
            continue
        for part in name if isinstance(name, tuple) else [name]:
            names.lines.setdefault(part, line)
            if operation.endswith(("_GLOBAL", "_GLOBALS", "D_NAME")):
                names.globals.add(part)
            if operation == "IMPORT_NAME":
                names.imports.add(part)
            elif "STORE_" in operation and "LOAD_" not in operation:
                names.stored.update(() if is_variable else [part])
            elif _is_append(following) and part is name:
                names.appended.add(part)
            else:
                (names.variables_read if is_variable else names.read).add(part)
    original = _originals[code]() if code in _originals else None
    names.called = _only_called(original or code) | ({code.co_name} - names.read)
    names.called -= strings | names.globals
    names.read |= {code.co_name, *strings}
    return names


# For rewritten code, in which calls no longer look like calls, the code that it came from.
_originals: MutableMapping[types.CodeType, weakref.ref[types.CodeType]] = (
    weakref.WeakKeyDictionary()
)


def note_original(rewritten: types.CodeType, original: types.CodeType) -> None:
    for code in _with_nested(rewritten):
        _originals[code] = weakref.ref(original)


def _with_nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_nested(constant)


def _only_called(code: types.CodeType) -> set[str]:
    called: set[str] = set()
    others: set[str] = set()
    for step in itertools.chain(*map(dis.get_instructions, _with_nested(code))):
        if step.opcode in dis.hasname:
            is_call = step.opname == "LOAD_METHOD" or (
                sys.version_info >= (3, 12) and step.opname == "LOAD_ATTR" and (step.arg or 0) & 1
            )
            (called if is_call else others).add(step.argval)
    return called - others


def _is_hidden(owner: dis.Instruction, step: dis.Instruction) -> bool:
    """Whether `step` loads an attribute of a variable that only rewritten code has."""
    is_variable = "LOAD_FAST" in owner.opname or owner.opname == "LOAD_DEREF"
    name = owner.argval[-1] if "FAST_LOAD_FAST" in owner.opname else owner.argval
    return is_variable and name.startswith(".") and step.opname in _ATTRIBUTE_LOADS


def _is_append(step: dis.Instruction) -> bool:
    return step.opname in _ATTRIBUTE_LOADS and step.argval in ("append", "extend")
