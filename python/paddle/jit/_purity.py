"""Which calls a capture may make. It makes them once, so they must depend on nothing unseen."""

from __future__ import annotations

import builtins
import types
from typing import Any

from paddle import _C
from paddle.jit._code import Origin, origin_of
from paddle.jit._contents import native_base

# Modules not written in Python whose callables change nothing but their arguments.
_PURE_MODULES = frozenset(
    """builtins math cmath operator functools itertools collections bisect heapq struct abc types
    typing weakref weakrefset re sre decimal string json binascii codecs unicodedata hashlib
    warnings array opcode ast stat numpy paddle pybind11_builtins""".split()  # noqa: SIM905
)
_IMPURE_MODULES = ("logging", "random", "secrets", "numpy.random", "threading", "multiprocessing")
_IMPURE_BUILTINS = ("print", "input", "open", "exec", "eval", "globals", "breakpoint")
_IMPURE_NUMPY = ("fromfile", "tofile", "dump", "_load_from_filelike")
_PURE_ELSEWHERE = {
    "sys": ("intern", "exc_info", "exception", "_getframe", "_getframemodulename", "getsizeof"),
    "posix": ("fspath", "_path_normpath"),
    "thread": ("get_ident", "acquire", "release", "__enter__", "__exit__", "RLock", "lock"),
}

# What reads or changes a setting that a program does not carry.
SETTINGS = frozenset(
    id(getattr(_C, name))
    for name in (
        *("get_rng_state", "set_rng_state", "get_flag", "set_flag", "set_default_dtype"),
        *("set_default_device", "memory_stats", "gpu_memory_stats"),
    )
) | {id(builtins.print), id(builtins.open)}


def is_impure_module(name: Any) -> bool:
    return any(f"{name}.".startswith(f"{module}.") for module in _IMPURE_MODULES)


def is_pure(function: Any, in_library: bool = False) -> bool:
    """True of any Python function too, since what that calls is checked in turn."""
    if isinstance(function, types.MethodType):
        return is_pure(function.__func__, in_library)
    if isinstance(function, types.FunctionType):
        return not is_impure_module(function.__module__)
    if id(function) in SETTINGS:
        return False
    module, name = _home(function)
    package = module.partition(".")[0].lstrip("_")
    if is_impure_module(module) or name in (_IMPURE_NUMPY if package == "numpy" else ()):
        return False
    # NumPy keeps its error modes in a context variable, and `singledispatch` asks for subclasses.
    if package == "contextvars" or name == "__subclasses__":
        return in_library
    if package == "builtins":
        return not any(function is getattr(builtins, impure) for impure in _IMPURE_BUILTINS)
    return package in _PURE_MODULES or name in _PURE_ELSEWHERE.get(package, ())


def is_foreign(value: Any) -> bool:
    """Whether compiled code keeps data in it that may change, and that no guard can read."""
    kind = type(value)
    if callable(value) or origin_of(kind.__module__) is Origin.PADDLE:
        return False
    module = native_base(kind).__module__
    return module in ("_ctypes", "_hashlib", "mmap") or origin_of(module) is Origin.USER


def reads_compiled_state(foreign: Any, name: str) -> bool:
    """Whether it has such an attribute, other than a method, whose call is checked in turn."""
    if name.startswith("__"):
        return name == "__getitem__" and hasattr(native_base(type(foreign)), name)
    try:
        # The methods of a hash pass that check, for the sake of those that the function makes.
        return not callable(getattr(foreign, name)) or type(foreign).__module__ == "_hashlib"
    except Exception:
        return False


def _home(function: Any) -> tuple[str, str]:
    """The module of the native code that a call runs, and its name there."""
    if isinstance(function, type):
        base = native_base(function)
        return base.__module__, base.__name__
    if isinstance(function, types.BuiltinFunctionType | types.MethodWrapperType):
        owner = function.__self__
        if isinstance(owner, types.ModuleType):
            return owner.__name__, function.__name__
        module = getattr(function, "__module__", None)
        if module is None:
            module = native_base(owner if isinstance(owner, type) else type(owner)).__module__
        return module, function.__name__
    if isinstance(function, types.MethodDescriptorType | types.WrapperDescriptorType):
        return function.__objclass__.__module__, function.__name__
    base = native_base(type(function))
    if base.__name__ == "cython_function_or_method":
        return str(function.__module__), function.__name__
    return base.__module__, base.__name__


def describe(function: Any) -> str:
    return getattr(function, "__qualname__", None) or type(function).__name__
