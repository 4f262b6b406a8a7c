"""An unpickler that builds only data.

A global in the file is never imported. It becomes an inert marker, which selects one of the
builders below, and each builder checks its arguments. NumPy's own `__setstate__` methods trust
their input, so arrays and dtypes are built afresh from it instead.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import datetime
import io
import math
import os
import pathlib
import pickle
import re
import struct
import types
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import numpy as np

from paddle import _C
from paddle.framework.dtype import DataType

# Hashing and comparing keys recurse without a guard, and revisit shared parts.
_MAX_KEY_PARTS = 1000
MAX_RANK = 32
# One stored object can feed many builders. Real files copy each byte at most twice.
_MAX_COPIES = 4
# A read of this much is worth huge pages.
_LARGE_BYTES = 4 << 20
NAMESPACES = (argparse.Namespace, types.SimpleNamespace)
# Further classes that a file may hold, each with a function that builds one from its state.
Records = dict[str, Callable[[Any], Any]]
_DTYPE_CODE = re.compile(r"[biufcSUO]\d{1,9}")


class CheckpointError(ValueError, pickle.UnpicklingError):
    """A file that is damaged, foreign or unsafe."""


class TruncatedError(CheckpointError, EOFError):
    """A file that ends too soon."""


def describe_fault(error: Exception) -> str:
    """What an error that damaged data happened to cause says about that data."""
    if isinstance(error, RecursionError):
        return "it nests more deeply than Python's recursion limit allows"
    if isinstance(error, KeyError):
        return f"a part is missing or unknown: {error}"
    if isinstance(error, IndexError) and not str(error).startswith("(OutOfRange)"):
        return "a part is missing"
    if isinstance(error, AttributeError):
        return "a part is of the wrong kind"
    return str(error) or type(error).__name__


@contextlib.contextmanager
def distrusting() -> Iterator[None]:
    """Damaged data can fail in any way that valid data cannot."""
    try:
        yield
    except (CheckpointError, OSError, MemoryError):
        raise
    except Exception as error:
        raise CheckpointError(f"it is damaged: {describe_fault(error)}") from error


class BoundedReader:
    """Refuses a read past the end of the stream before any memory is set aside for it."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        start = stream.tell()
        self.size = self.remaining = max(stream.seek(0, os.SEEK_END) - start, 0)
        stream.seek(start)

    def peek(self, count: int) -> bytes:
        head = self._stream.read(count)
        self._stream.seek(-len(head), os.SEEK_CUR)
        return head

    def read(self, count: int) -> bytes:
        if count > self.remaining or len(data := self._read(count)) != count:
            raise self._truncated(count)
        self.remaining -= count
        return data

    def _read(self, count: int) -> bytes:
        stream = self._stream
        is_file = type(stream) is io.BufferedReader and type(stream.raw) is io.FileIO
        if count >= _LARGE_BYTES and is_file:
            return _C.read_bytes(stream.fileno(), stream.seek(count, os.SEEK_CUR) - count, count)
        data = stream.read(count)
        # An unbuffered stream may give only a part.
        while len(data) < count and (more := stream.read(count - len(data))):
            data += more
        return data

    def readline(self) -> bytes:
        line = self._stream.readline()
        if not line.endswith(b"\n"):
            raise self._truncated(len(line) + 1)
        self.remaining -= len(line)
        return line

    def _truncated(self, count: int) -> TruncatedError:
        if not self.size:
            return TruncatedError("it is empty")
        needed = self.size - self.remaining + count
        return TruncatedError(f"it is truncated: it has {self.size} bytes of at least {needed}")


def _check(holds: Any, what: str) -> None:
    if not holds:
        raise CheckpointError(f"it holds {what}")


class Global:
    """Stands for a class or function that the file names."""

    def __init__(self, name: str) -> None:
        self.name = name


class _Pending:
    """An object that waits for its state, and then gives way to `finish(state)`."""

    def __init__(self, finish: Callable[[Any], Any]) -> None:
        self.finish = finish
        self.memo_keys: list[int] = []


class _Memo(dict[int, Any]):
    def __setitem__(self, key: int, value: Any) -> None:
        if isinstance(value, _Pending):
            value.memo_keys.append(key)
        super().__setitem__(key, value)


def _hashable(keys: Iterable[Any]) -> Iterable[Any]:
    for key in keys:
        parts, words = [key], 0
        for part in parts:
            if isinstance(part, tuple | frozenset):
                parts += part
            elif isinstance(part, int):  # Its hash is not kept.
                words += part.bit_length() // 64
            elif isinstance(part, np.ndarray | Global):
                raise CheckpointError("it holds a tensor or a class as a key or in a set")
            if len(parts) + words > _MAX_KEY_PARTS:
                raise CheckpointError(f"it holds a key of over {_MAX_KEY_PARTS} parts")
    return keys


class _Builders:
    """What stands in for each allowed global."""

    def __init__(self, file_size: int) -> None:
        self._budget = _MAX_COPIES * file_size

    def _copied(self, value: Any, *kinds: type) -> Any:
        _check(
            isinstance(value, kinds), f"a {type(value).__name__} in place of {kinds[0].__name__}"
        )
        self._budget -= len(value)
        _check(self._budget >= 0, "data that expands far beyond the size of the file")
        return value

    def _items(self, items: Any) -> Any:
        return self._copied(items, list, tuple)

    def _data(self, data: Any) -> bytes:
        data = self._copied(data, bytes, bytearray, str)
        return data.encode("latin1") if isinstance(data, str) else bytes(data)  # str in Python 2

    def make_bytes(self, data: Any = b"", encoding: Any = "latin1") -> bytes:
        _check(encoding in ("latin1", "latin-1"), "bytes in an unknown encoding")
        return self._data(data)

    def make_bytearray(self, *args: Any) -> bytearray:
        return bytearray(self.make_bytes(*args))

    def make_tuple(self, items: Any = ()) -> tuple[Any, ...]:
        return tuple(self._items(items))

    def make_list(self, items: Any = ()) -> list[Any]:
        return list(self._items(items))

    def make_set(self, items: Any = ()) -> set[Any]:
        return set(_hashable(self._items(items)))

    def make_frozenset(self, items: Any = ()) -> frozenset[Any]:
        return frozenset(self.make_set(items))

    def make_complex(self, real: Any, imag: Any) -> complex:
        return complex(real, imag)

    def make_ordered_dict(self, pairs: Any = ()) -> dict[Any, Any]:
        _hashable([key for key, _ in self._items(pairs)])
        return collections.OrderedDict(pairs)

    def make_defaultdict(self, factory: Any = None) -> dict[Any, Any]:
        known = factory is None or (isinstance(factory, Global) and factory.name in _FACTORIES)
        _check(known, "a defaultdict with a factory of its own")
        return collections.defaultdict(factory and _FACTORIES[factory.name])

    def make_path(self, *parts: Any) -> pathlib.Path:
        return pathlib.Path(*(self._copied(part, str) for part in parts))

    # The constructors of dates check their fields, but would take packed state on trust.
    def make_date(self, state: Any) -> datetime.date:
        return datetime.date(*struct.unpack(">HBB", self._data(state)))

    def make_datetime(self, state: Any, zone: Any = None) -> datetime.datetime:
        year, month, day, hour, minute, second, micros = struct.unpack(">H5B3s", self._data(state))
        fold, month = divmod(month, 128)
        clock = hour, minute, second, int.from_bytes(micros, "big")
        return datetime.datetime(year, month, day, *clock, zone, fold=fold)

    def make_timedelta(self, days: Any, seconds: Any, microseconds: Any) -> datetime.timedelta:
        return datetime.timedelta(days, seconds, microseconds)

    def make_timezone(self, offset: Any, *name: Any) -> datetime.timezone:
        return datetime.timezone(offset, *name)

    def make_namespace(self) -> Any:
        return argparse.Namespace()

    def make_simple_namespace(self) -> Any:
        return types.SimpleNamespace()

    def make_static_tensor(self, source: Any, scope: Any) -> Any:
        """Static programs save a tensor as `eval("data", {"data": array})`."""
        is_lookup = isinstance(source, str) and source == "data" and isinstance(scope, dict)
        _check(is_lookup and isinstance(scope.get("data"), np.ndarray), "a call of eval")
        return scope["data"]

    def make_dense_tensor(self, array: Any) -> Any:
        _check(isinstance(array, np.ndarray), "a tensor without an array")
        return array

    def make_paddle_dtype(self, number: Any) -> DataType:
        _check(isinstance(number, int), "a damaged paddle.dtype")
        return DataType(number)

    def make_upstream_dtype(self) -> _Pending:
        return _Pending(lambda number: _DTYPES_OF_2.get(number) or self.make_paddle_dtype(number))

    def make_generator_state(self) -> _Pending:
        def finish(state: Any) -> tuple[int, int]:
            _device, seed, offset = state[:3]  # PaddlePaddle 3 adds its engine's state.
            _check(isinstance(seed, int) and isinstance(offset, int), "a damaged generator state")
            return seed, offset

        return _Pending(finish)

    def make_dtype(self, code: Any, align: Any = False, copy: Any = True) -> _Pending:
        _check(isinstance(code, str), "a damaged dtype")
        _check(_DTYPE_CODE.fullmatch(code), f"an array of the unsupported dtype {code[:20]!r}")

        def finish(state: Any) -> np.dtype:
            _, order, *layout = state[:5]
            _check(isinstance(order, str) and order in ("<", ">", "|", "="), "a damaged dtype")
            _check(all(part is None for part in layout), "a dtype with fields")
            return np.dtype(object if code[0] == "O" else order + code)

        return _Pending(finish)

    def make_empty_array(self, cls: Any, shape: Any, code: Any) -> _Pending:
        _check(isinstance(cls, Global) and cls.name == "numpy.ndarray", "a subclass of ndarray")

        def finish(state: Any) -> np.ndarray:
            shape, dtype, is_fortran, data = state[-4:]
            return self.make_array(data, dtype, shape, "F" if is_fortran else "C")

        return _Pending(finish)

    def make_array(self, data: Any, dtype: Any, shape: Any, order: Any) -> np.ndarray:
        _check(isinstance(dtype, np.dtype) and dtype.itemsize, "an array without a dtype")
        is_shape = isinstance(shape, tuple) and len(shape) <= MAX_RANK
        _check(is_shape and all(type(n) is int and 0 <= n < 2**63 for n in shape), "a bad shape")
        count = math.prod(shape)
        mismatch = f"an array whose data does not fill its shape {shape}"
        if dtype.hasobject:
            _check(len(self._items(data)) == count, mismatch)
            return np.fromiter(data, object, count).reshape(shape)
        data = self._data(data)
        _check(len(data) == count * dtype.itemsize, mismatch)
        array = np.frombuffer(data, dtype).reshape(shape, order="F" if order == "F" else "C")
        if dtype.kind == "U":
            points = np.frombuffer(data, dtype.str[0] + "u4")
            _check(points.max(initial=0) <= 0x10FFFF, "text that is not Unicode")
        return array

    def make_scalar(self, dtype: Any, data: Any) -> Any:
        _check(isinstance(dtype, np.dtype) and not dtype.hasobject, "a damaged NumPy scalar")
        return self.make_array(data, dtype, (), "C")[()] if dtype.itemsize else dtype.type()


# PaddlePaddle 2 numbers its dtypes differently, and no file tells which release wrote it. Of the
# numbers that both use, 5 is far more often 2's float32 than 3's int16; 1 to 3 are read as 3's.
_DTYPES_OF_2 = {
    0: DataType.BOOL,
    4: DataType.FLOAT16,
    5: DataType.FLOAT32,
    6: DataType.FLOAT64,
    20: DataType.UINT8,
    21: DataType.INT8,
    22: DataType.BFLOAT16,
    23: DataType.COMPLEX64,
    24: DataType.COMPLEX128,
}

_FACTORIES: dict[str, Any] = {
    f"builtins.{cls.__name__}": cls for cls in (list, dict, set, int, float)
} | {"builtins.long": int}  # Its name in protocol 2.

# None marks a name that is only ever an argument.
_ALLOWED: dict[str, Callable[..., Any] | None] = {
    **dict.fromkeys(_FACTORIES),
    "numpy.ndarray": None,
    "numpy.dtype": _Builders.make_dtype,
    "numpy.core.multiarray._reconstruct": _Builders.make_empty_array,
    "numpy.core.multiarray.scalar": _Builders.make_scalar,
    "numpy.core.numeric._frombuffer": _Builders.make_array,
    "_codecs.encode": _Builders.make_bytes,
    "builtins.bytes": _Builders.make_bytes,
    "builtins.bytearray": _Builders.make_bytearray,
    "builtins.complex": _Builders.make_complex,
    "builtins.tuple": _Builders.make_tuple,
    "builtins.list": _Builders.make_list,
    "builtins.set": _Builders.make_set,
    "builtins.frozenset": _Builders.make_frozenset,
    "builtins.eval": _Builders.make_static_tensor,
    "collections.OrderedDict": _Builders.make_ordered_dict,
    "collections.defaultdict": _Builders.make_defaultdict,
    "datetime.date": _Builders.make_date,
    "datetime.datetime": _Builders.make_datetime,
    "datetime.timedelta": _Builders.make_timedelta,
    "datetime.timezone": _Builders.make_timezone,
    "argparse.Namespace": _Builders.make_namespace,
    "types.SimpleNamespace": _Builders.make_simple_namespace,
    "pathlib.PosixPath": _Builders.make_path,
    "pathlib.WindowsPath": _Builders.make_path,
    "paddle.base.libpaddle.GeneratorState": _Builders.make_generator_state,
    "paddle.dtype": _Builders.make_upstream_dtype,
    "paddle.framework.dtype.DataType": _Builders.make_paddle_dtype,
    "paddle.framework.io_utils._reconstruct_dense_tensor_data": _Builders.make_dense_tensor,
}

_OTHER_SPELLINGS = {
    "__builtin__": "builtins",
    "numpy._core.multiarray": "numpy.core.multiarray",
    "numpy._core.numeric": "numpy.core.numeric",
    "pathlib._local": "pathlib",
}


_STANDARD: dict[int, Any] = pickle._Unpickler.dispatch
# The opcodes that only push plain values or fill containers.
_HARMLESS = """
    PROTO FRAME STOP MARK POP POP_MARK GLOBAL STACK_GLOBAL NONE NEWTRUE NEWFALSE INT BININT BININT1
    BININT2 LONG1 LONG4 BINFLOAT BINSTRING SHORT_BINSTRING BINUNICODE SHORT_BINUNICODE BINUNICODE8
    BINBYTES SHORT_BINBYTES BINBYTES8 EMPTY_TUPLE TUPLE TUPLE1 TUPLE2 TUPLE3 EMPTY_LIST APPEND
    APPENDS EMPTY_DICT EMPTY_SET MEMOIZE BINPUT LONG_BINPUT BINGET LONG_BINGET
"""


class _Opcodes(dict[int, Any]):
    def __init__(self, replaced: dict[int, Any]) -> None:
        codes = (getattr(pickle, name)[0] for name in _HARMLESS.split())
        super().__init__({code: _STANDARD[code] for code in codes} | replaced)

    def __missing__(self, code: int) -> Any:
        raise CheckpointError(f"it holds the pickle opcode {code:#04x}, which no checkpoint needs")


def _checked(check: Callable[[Any], None], opcode: bytes) -> Callable[[Any], None]:
    def run(unpickler: Any) -> None:
        check(unpickler)
        _STANDARD[opcode[0]](unpickler)

    return run


# The Python unpickler, unlike the C one, lets opcodes be replaced, and never sizes its memo by a
# number from the file. Array data is read in bulk, so its speed matters little.
class _Unpickler(pickle._Unpickler):
    stack: list[Any]
    metastack: list[list[Any]]
    read: Callable[[int], bytes]

    def __init__(self, reader: Any, records: Records) -> None:
        super().__init__(reader, encoding="latin1")
        self._allowed = _ALLOWED | {
            name: lambda _, finish=finish: _Pending(finish) for name, finish in records.items()
        }
        self.memo = _Memo()
        self.unfinished = 0
        self._builders = _Builders(reader.size)

    def find_class(self, module: str, name: str) -> Global:
        full_name = f"{_OTHER_SPELLINGS.get(module, module)}.{name}"
        _check(full_name in self._allowed, f"{full_name[:200]!r}, and building that could run code")
        return Global(full_name)

    def _call(self) -> None:
        args, callee = self.stack.pop(), self.stack.pop()
        builder = self._allowed[callee.name] if isinstance(callee, Global) else None
        if builder is None or not isinstance(args, tuple):
            raise CheckpointError("it holds a call of something that builds no data")
        self.stack.append(builder(self._builders, *self._builders._items(args)))
        self.unfinished += isinstance(self.stack[-1], _Pending)

    def _set_state(self) -> None:
        state, target = self.stack.pop(), self.stack[-1]
        if isinstance(target, NAMESPACES):
            vars(target).update(self._builders._copied(state, dict))
            return
        _check(isinstance(target, _Pending), f"attributes for a {type(target).__name__}")
        self.stack[-1] = target.finish(state)
        self.unfinished -= 1
        self.memo.update(dict.fromkeys(target.memo_keys, self.stack[-1]))

    def _read_bytearray(self) -> None:
        self.stack.append(bytearray(self.read(int.from_bytes(self.read(8), "little"))))

    def _check_entry(self) -> None:
        _check(isinstance(self.stack[-3], dict), "an entry outside a dict")
        _hashable(self.stack[-2:-1])

    def _check_entries(self) -> None:
        _check(isinstance(self.metastack[-1][-1], dict), "entries outside a dict")
        _hashable(self.stack[::2])

    def _check_members(self) -> None:
        _hashable(self.stack)

    dispatch = _Opcodes(
        {
            pickle.REDUCE[0]: _call,
            pickle.NEWOBJ[0]: _call,
            pickle.BUILD[0]: _set_state,
            pickle.BYTEARRAY8[0]: _read_bytearray,
            pickle.SETITEM[0]: _checked(_check_entry, pickle.SETITEM),
            pickle.SETITEMS[0]: _checked(_check_entries, pickle.SETITEMS),
            pickle.ADDITEMS[0]: _checked(_check_members, pickle.ADDITEMS),
            pickle.FROZENSET[0]: _checked(_check_members, pickle.FROZENSET),
        }
    )


def unpickle(reader: BoundedReader, records: Records | None = None) -> Any:
    """The next object. Its numeric arrays are read-only."""
    unpickler = _Unpickler(reader, records or {})
    obj = unpickler.load()
    _check(not unpickler.unfinished, "an array or dtype without its contents")
    return obj
