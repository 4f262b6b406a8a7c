"""What a piece of code can reach, going by the names in it."""

from __future__ import annotations

import collections
import dis
import enum
import functools
import re
import sys
import types
import weakref
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import Any


class Origin(enum.Enum):
    CAPTURING = enum.auto()  # This package, whose own work is no part of what it captures.
    PADDLE = enum.auto()
    LIBRARY = enum.auto()  # Python's and NumPy's. Their globals are taken to be constant.
    USER = enum.auto()


Location = tuple[str, int]  # A file and a line.

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_MEASURES = ("shape", "ndim", "size", "dtype")
# These differ between versions of Python, and say nothing about names.
_FILLERS = ("EXTENDED_ARG", "PRECALL", "PUSH_NULL", "SWAP", "ROT_TWO", "LOAD_CLOSURE")
_PAIR = re.compile(r"(\w+_FAST)\w*_((?:LOAD|STORE)_FAST)\w*")
_FORMAT_FIELD = re.compile(r"\.(\w+)(?=[^{}]*[{}])")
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


def user_line(lines: Iterable[tuple[types.FrameType, int]]) -> Location | None:
    """The file and line of the first frame that runs the user's code."""
    places = ((f.f_code.co_filename, n) for f, n in lines if frame_origin(f) is Origin.USER)
    return next(places, None)


def strings_in(constants: Iterable[Any]) -> Iterator[str]:
    for constant in constants:
        if isinstance(constant, tuple | frozenset):
            yield from strings_in(constant)
        # Python 3.10 keeps the qualified names of inner functions among the constants.
        elif isinstance(constant, str) and ".<locals>." not in constant:
            yield from constant.split(".") if len(constant) < 200 else ()
            yield from _FORMAT_FIELD.findall(constant) if "{" in constant else ()


@dataclass
class Names:
    """The names in one code object, by what it does with them."""

    read: set[str] = field(default_factory=set)
    # The attributes among `read` that it only calls.
    called: set[str] = field(default_factory=set)
    # Those of which it takes only the `len`, the shape or the dtype.
    measured: set[str] = field(default_factory=set)
    # The attributes and globals that occur only as in `self.calls += 1`.
    counted: set[str] = field(default_factory=set)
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
    steps = _steps(code)
    lines = {at: line for start, end, line in code.co_lines() for at in range(start, end, 2)}
    for previous, step, following in zip([steps[0], *steps], steps, steps[1:], strict=False):
        operation, name = step.opname, step.argval
        if operation == "MATCH_CLASS":  # Its positional patterns read attributes without names.
            strings.add("__dict__")
        is_variable = _is_variable(step)
        if not is_variable and (step.opcode not in dis.hasname or _is_hidden(previous, step)):
            continue
        names.lines.setdefault(name, lines.get(step.offset) or code.co_firstlineno)
        if operation.endswith(("_GLOBAL", "_GLOBALS", "D_NAME")):
            names.globals.add(name)
        if operation == "IMPORT_NAME":
            names.imports.add(name)
        elif operation.startswith("STORE_"):
            names.stored.update(() if is_variable else [name])
        elif _is_append(following):
            names.appended.add(name)
        else:
            (names.variables_read if is_variable else names.read).add(name)
    original = (_originals[code]() if code in _originals else None) or code
    attributes, variables = _uses(original)
    names.called = _only(attributes, {"call"}) | ({code.co_name} - names.read)
    names.called -= strings | names.globals
    names.counted = _only(attributes, {"count"})
    if names.globals.isdisjoint(("locals", "vars")):
        uses = {name: attributes[name] | variables[name] for name in {*attributes, *variables}}
        names.measured = _only(uses, {"measure", "store"})
    else:
        names.variables_read.update(code.co_varnames, code.co_cellvars)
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


def _steps(code: types.CodeType) -> list[dis.Instruction]:
    """The instructions, in forms that all versions of Python share."""
    steps = []
    for step in dis.get_instructions(code):
        if pair := _PAIR.fullmatch(step.opname):
            parts = zip(pair.groups(), step.argval, strict=True)
            steps += [step._replace(opname=operation, argval=name) for operation, name in parts]
        elif step.opname == "LOAD_SMALL_INT":
            steps.append(step._replace(opname="LOAD_CONST"))
        elif step.opname not in _FILLERS:
            steps.append(step)
    return steps


def _is_variable(step: dis.Instruction) -> bool:
    return "LOAD_FAST" in step.opname or "DEREF" in step.opname


Uses = dict[str, set[str]]


def _uses(code: types.CodeType) -> tuple[Uses, Uses]:
    """What it and its nested code do with each attribute or global, and with each variable."""
    attributes: Uses = collections.defaultdict(set)
    variables: Uses = collections.defaultdict(set)
    for one in _with_nested(code):
        steps = _steps(one)
        for name in strings_in(one.co_consts):
            attributes[name].add("other")
        for at, step in enumerate(steps):
            if _is_variable(step):
                variables[step.argval].add(_use(steps, at))
            elif step.opcode in dis.hasname:
                attributes[step.argval].add(_use(steps, at))
    return attributes, variables


def _only(uses: Uses, allowed: set[str]) -> set[str]:
    return {name for name, kinds in uses.items() if kinds <= allowed}


def _use(steps: Sequence[dis.Instruction], at: int) -> str:
    step = steps[at]
    if step.opname.startswith("STORE_"):
        return "count" if _is_count(steps, at - 3) else "store"
    if "LOAD_" not in step.opname:
        return "other"
    is_marked = sys.version_info >= (3, 12) and step.opname == "LOAD_ATTR" and (step.arg or 0) & 1
    if is_marked or step.opname == "LOAD_METHOD":
        return "call"
    if _is_count(steps, at):
        return "count"
    following = steps[at + 1]
    is_measure = following.opname == "LOAD_ATTR" and following.argval in _MEASURES
    return "measure" if is_measure or _is_in_len(steps, at) else "other"


def _is_count(steps: Sequence[dis.Instruction], at: int) -> bool:
    """Whether `name += constant` starts here."""
    match steps[max(at, 0) : at + 4]:
        case [load, amount, add, store] if "LOAD_" in load.opname and "STORE_" in store.opname:
            is_add = add.opname == "INPLACE_ADD" or (add.opname, add.argrepr) == ("BINARY_OP", "+=")
            return is_add and amount.opname == "LOAD_CONST" and load.argval == store.argval
    return False


def _is_in_len(steps: Sequence[dis.Instruction], at: int) -> bool:
    """Whether this is the last name in `len(a.b.c)`."""
    call = steps[at + 1]
    if call.opname not in ("CALL", "CALL_FUNCTION") or call.arg != 1:
        return False
    start = at
    while steps[start].opname == "LOAD_ATTR":
        start -= 1
    is_len = (steps[start - 1].opname, steps[start - 1].argval) == ("LOAD_GLOBAL", "len")
    return is_len and not any(step.is_jump_target for step in steps[start : at + 1])


def _is_hidden(owner: dis.Instruction, step: dis.Instruction) -> bool:
    """Whether `step` loads an attribute of a variable that only rewritten code has."""
    is_variable = "LOAD_FAST" in owner.opname or owner.opname == "LOAD_DEREF"
    return is_variable and owner.argval.startswith(".") and step.opname in _ATTRIBUTE_LOADS


def _is_append(step: dis.Instruction) -> bool:
    return step.opname in _ATTRIBUTE_LOADS and step.argval in ("append", "extend")
