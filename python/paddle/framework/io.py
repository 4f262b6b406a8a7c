"""`paddle.save` and `paddle.load`. docs/checkpoints.md describes the files."""

from __future__ import annotations

import contextlib
import functools
import io
import os
import pickle
import stat
import struct
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle.framework import _mode, io_record
from paddle.framework.dtype import DataType, Size, numpy_dtype
from paddle.framework.io_unpickle import (
    NAMESPACES,
    BoundedReader,
    CheckpointError,
    Global,
    distrusting,
    unpickle,
)

PathOrStream = str | os.PathLike[str] | IO[bytes]

NAME_TABLE = "StructuredToParameterName@@"
_SPLIT_TABLE = "UnpackBigParamInfor@@"
# Protocols 2 and 3 cannot hold 4 GiB in one object, so larger arrays are saved in pieces.
_PIECE_BYTES = 2**30 - 1
# From this size on, the pickler passes the very `bytes` object to `write`, just after its length.
_STAND_IN_BYTES = 1 << 16
_TENSOR_DTYPES = frozenset(map(numpy_dtype, DataType))

_FOREIGN_FORMATS = {
    b"PK\x03\x04": "a zip archive, such as a PyTorch or .npz file",
    b"\x1f\x8b": "gzip data, to be unpacked first",
    b"\x93NUMPY": "a .npy file",
    b"\x89HDF": "an HDF5 file",
    b"version https": "a Git LFS pointer; `git lfs pull` fetches the real file",
    b"<": "an HTML or XML page, perhaps from a failed download",
    b"\0PDWHEEL": "a saved program, which paddle.jit.load reads",
    b"{": "JSON, such as a saved program",
}


def describe_foreign(data: bytes, otherwise: str) -> str:
    known = (text for magic, text in _FOREIGN_FORMATS.items() if data.startswith(magic))
    return next(known, f"{otherwise}, and starts with {data[:16]!r}")


def check_options(op: str, configs: Mapping[str, Any], known: tuple[str, ...]) -> None:
    for name in configs:
        if name not in known:
            raise ValueError(f"{op}: the options are {', '.join(known)}, but got {name}")


def _is_stream(op: str, path: Any, method: str) -> bool:
    if isinstance(path, (str, os.PathLike)):
        return False
    if not hasattr(path, method) or isinstance(path, io.TextIOBase):
        raise ValueError(f"{op}: needs a path or a binary stream, but got {type(path).__name__}")
    return True


# Saving


class _Array:
    """Is pickled as `tensor.numpy()` would be."""

    def __init__(self, tensor: Tensor, wrap: Callable[[np.ndarray], bytes]) -> None:
        array = io_record.read_only_array(tensor)
        reduction: Any = np.empty(0, array.dtype).__reduce__()
        build, arguments, (version, _, dtype, is_fortran, _) = reduction
        data = wrap(array.reshape(-1).view(np.uint8))
        self._reduction = build, arguments, (version, array.shape, dtype, is_fortran, data)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduction


def _bytes_header(size: int) -> bytes:
    if size < 2**32:
        return pickle.BINBYTES + struct.pack("<I", size)
    return pickle.BINBYTES8 + struct.pack("<Q", size)


class _Splicer:
    """A pickler's file, which writes a tensor's own memory in the place of a short stand-in.

    The pickler itself would need a copy as `bytes`, and keep it until the whole object is written.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._held = b""  # It may end with the length of a stand-in.
        self._data_by_id: dict[int, np.ndarray] = {}

    def bytes_for(self, data: np.ndarray) -> bytes:
        if data.size <= _STAND_IN_BYTES:
            return data.tobytes()
        stand_in = bytes(_STAND_IN_BYTES)
        self._data_by_id[id(stand_in)] = data
        return stand_in

    def write(self, chunk: bytes) -> None:
        header = _bytes_header(_STAND_IN_BYTES)
        if id(chunk) in self._data_by_id and self._held.endswith(header):
            data = self._data_by_id.pop(id(chunk))
            self._file.write(self._held.removesuffix(header) + _bytes_header(data.size))
            self._file.write(data.data)
            self._held = b""
        else:
            self._file.write(self._held)
            self._held = chunk

    def finish(self) -> None:
        if self._data_by_id:
            raise RuntimeError("save: this Python's pickler needs protocol=3")
        self._file.write(self._held)


class _Pickler(pickle.Pickler):
    """Writes a tensor as a bare array, or as the pair (name, array)."""

    def __init__(self, file: IO[bytes], protocol: int, with_names: bool) -> None:
        self._splicer = _Splicer(file)
        super().__init__(self._splicer, protocol)
        self._wrap = self._splicer.bytes_for if protocol == 4 else np.ndarray.tobytes
        self._with_names = with_names

    def dump(self, obj: Any) -> None:
        super().dump(obj)
        self._splicer.finish()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Tensor):
            array = _Array(obj, self._wrap)
            return (tuple, ((obj.name, array),)) if self._with_names else array.__reduce__()
        if isinstance(obj, DataType):
            return DataType, (obj.value,)
        if isinstance(obj, Size):
            return list, (list(obj),)
        if (nn := sys.modules.get("paddle.nn")) and isinstance(obj, nn.Layer):
            raise ValueError(f"save: cannot save a {type(obj).__name__}; save its state_dict()")
        return NotImplemented


class _OutlinePickler(_Pickler):
    """Leaves out the elements of tensors and arrays, which are no reason to refuse a file."""

    _no_elements = (np.empty(0),)

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Tensor):
            return tuple, (self._no_elements,)
        if type(obj) is np.ndarray and not obj.dtype.hasobject:
            return np.empty(0, obj.dtype).__reduce__()
        return super().reducer_override(obj)


def _without_plain_lists(value: Any, depth: int = 3) -> Any:
    """Long lists of numbers are common near the top, and the loader is slow to read them."""
    if type(value) is dict and depth:
        return {key: _without_plain_lists(item, depth - 1) for key, item in value.items()}
    if type(value) is list and depth:
        is_plain = set(map(type, value)) <= {bool, int, float, str}
        return [] if is_plain else [_without_plain_lists(item, depth - 1) for item in value]
    return value


def _warn_if_unreadable(obj: Any, protocol: int) -> None:
    outline = io.BytesIO()
    try:
        with distrusting():
            _OutlinePickler(outline, protocol, with_names=False).dump(_without_plain_lists(obj))
            outline.seek(0)
            _restore(unpickle(BoundedReader(outline)), return_numpy=True, keep_name_table=False)
    except CheckpointError as error:
        warnings.warn(
            f"save: paddle.load will refuse this file: {error}. "
            "Save plain values, lists and dicts instead",
            stacklevel=3,
        )


def _holds_tensor(value: Any) -> bool:
    seen, pending = {}, [value]
    while pending:
        value = pending.pop()
        if isinstance(value, Tensor):
            return True
        if id(value) not in seen:
            seen[id(value)] = value
            if isinstance(value, Mapping):
                pending += value.values()
            elif isinstance(value, (list, tuple, set, frozenset)):
                pending += value
            elif isinstance(value, NAMESPACES):
                pending += vars(value).values()
    return False


def _is_state_dict(obj: Any) -> bool:
    return isinstance(obj, dict) and all(
        isinstance(value, Tensor) or (isinstance(value, dict) and not _holds_tensor(value))
        for value in obj.values()
    )


def _with_tables(state: Mapping[Any, Any], split: bool) -> dict[Any, Any]:
    tensors = {key: value for key, value in state.items() if isinstance(value, Tensor)}
    layout = {**state, NAME_TABLE: {key: tensor.name for key, tensor in tensors.items()}}
    for key, tensor in tensors.items():
        length = _PIECE_BYTES // numpy_dtype(tensor.dtype).itemsize
        if split and tensor.size > length:
            flat = _C.reshape(layout.pop(key).detach(), [-1])
            starts = enumerate(range(0, tensor.size, length))
            pieces = {f"{key}@@.{i}": flat[start : start + length] for i, start in starts}
            layout |= pieces
            entry = {"OriginShape": tuple(tensor.shape), "slices": list(pieces)}
            layout.setdefault(_SPLIT_TABLE, {})[key] = entry
    return layout


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path`, or of its link's target, only once it is whole."""
    if not os.path.basename(path):
        raise ValueError(f"save: the path must end in a file name, but got {path!r}")
    old = os.stat(path) if os.path.exists(path) else None
    if old and not stat.S_ISREG(old.st_mode):
        with open(path, "wb") as device:  # A pipe or /dev/null must not be replaced.
            yield device
        return
    if old:
        open(path, "r+b").close()  # Renaming would get round a read-only file's protection.

    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    os.makedirs(folder, exist_ok=True)
    draft = os.path.join(folder, f".paddle-save-{os.urandom(8).hex()}")
    mode = 0o600 if old else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if old:
            # Only root can give a file away, and some file systems have no owners or modes.
            for owner in (old.st_uid, -1):
                with contextlib.suppress(OSError):
                    os.chown(draft, owner, old.st_gid)
            with contextlib.suppress(OSError):
                os.chmod(draft, stat.S_IMODE(old.st_mode))
        os.replace(draft, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise


@contextlib.contextmanager
def _appending(stream: Any) -> Iterator[IO[bytes]]:
    """A buffer that reaches `stream` only once it is whole."""
    buffer = io.BytesIO()
    yield buffer
    rest = buffer.getbuffer()
    if not isinstance(stream, io.RawIOBase):
        stream.write(rest)
        return
    while rest:  # An unbuffered stream may take only a part.
        if (count := stream.write(rest)) is None:
            raise BlockingIOError("save: the stream is full, and does not wait")
        rest = rest[count:]


def save(obj: Any, path: PathOrStream, protocol: int = 4, **configs: Any) -> None:
    """Writes tensors, state dicts or any nesting of them. A failed save changes nothing.

    `use_binary_format=True` writes one tensor as a binary record instead of a pickle.
    """
    check_options("save", configs, ("use_binary_format", "pickle_protocol"))
    if configs.get("pickle_protocol") is not None:
        protocol = configs["pickle_protocol"]
    if not isinstance(protocol, int) or not 2 <= protocol <= 4:
        raise ValueError(f"save: protocol must be 2, 3 or 4, but got {protocol!r}")
    is_record = configs.get("use_binary_format", False)
    if is_record and not isinstance(obj, Tensor):
        raise NotImplementedError(f"save: use_binary_format needs a Tensor: {type(obj).__name__}")

    where: Any = path
    with (
        _appending(path)
        if _is_stream("save", path, "write")
        else _replacing(os.fsdecode(where)) as file
    ):
        if is_record:
            io_record.write(file, obj)
            return
        is_state_dict = _is_state_dict(obj)
        pickler = _Pickler(file, protocol, with_names=not is_state_dict)
        pickler.dump(_with_tables(obj, split=protocol < 4) if is_state_dict else obj)
    if is_state_dict:  # A tensor under a name is always readable.
        obj = {k: v for k, v in obj.items() if not (type(k) is str and isinstance(v, Tensor))}
    _warn_if_unreadable(obj, protocol)


# Loading


def _is_tensor_data(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.newbyteorder("=") in _TENSOR_DTYPES


def _is_named_array(value: Any) -> bool:
    is_pair = type(value) is tuple and len(value) == 2
    return is_pair and isinstance(value[0], str) and _is_tensor_data(value[1])


class _Restorer:
    """Turns the arrays of an unpickled object into tensors, in place where it can.

    Each object is visited once, so shared parts stay shared and cannot multiply the work.
    """

    def __init__(self, return_numpy: bool) -> None:
        self._return_numpy = return_numpy
        self._converted: dict[tuple[int, bool], tuple[np.ndarray, Any]] = {}

    def copy(self, array: np.ndarray, as_tensor: bool) -> Any:
        """Unpickled arrays are read-only views of the file's bytes."""
        key = id(array), as_tensor
        if key not in self._converted:
            native = array.astype(array.dtype.newbyteorder("="), "C", copy=not as_tensor)
            self._converted[key] = array, _C.from_numpy(native) if as_tensor else native
        return self._converted[key][1]

    def tensor(self, array: np.ndarray, name: Any = None) -> Any:
        if self._return_numpy:
            return self.copy(array, as_tensor=False)
        tensor = self.copy(array, as_tensor=True).detach()
        if isinstance(name, str) and name:
            tensor.name = name
        return tensor

    def bare(self, value: Any, as_tensors: bool) -> Any:
        if isinstance(value, Global):
            raise CheckpointError(f"it holds {value.name} itself, which is not data")
        if as_tensors and _is_tensor_data(value):
            return self.tensor(value)
        is_view = isinstance(value, np.ndarray) and not value.flags.writeable
        return self.copy(value, as_tensor=False) if is_view else value


def _transform(
    value: Any, convert: Callable[[Any], Any], done: dict[int, tuple[Any, Any]] | None = None
) -> Any:
    """Replaces each part for which `convert` gives another object, and enters the others."""
    done = {} if done is None else done
    if value is None or isinstance(value, (int, float, str, bytes)):
        return value
    if id(value) in done:
        return done[id(value)][1]
    result = convert(value)
    done[id(value)] = value, result
    if result is not value:
        return result
    # A nested function that called itself would keep every array until the next collection.
    visit = functools.partial(_transform, convert=convert, done=done)
    if isinstance(value, tuple):
        items = tuple(map(visit, value))
        if any(new is not old for new, old in zip(items, value, strict=True)):
            done[id(value)] = value, items
    elif isinstance(value, list):
        value[:] = map(visit, value)
    elif isinstance(value, (dict, *NAMESPACES)):
        entries = value if isinstance(value, dict) else vars(value)
        entries.update({key: visit(item) for key, item in entries.items()})
    elif isinstance(value, np.ndarray) and value.dtype == object:
        for index in np.ndindex(value.shape) if value.size else ():
            value[index] = visit(value[index])
    return done[id(value)][1]


def _join_pieces(state: dict[Any, Any]) -> None:
    used = set()
    for key, entry in state.pop(_SPLIT_TABLE, {}).items():
        pieces = [state.pop(name) for name in entry["slices"]]
        for piece in pieces:
            if not _is_tensor_data(piece) or piece.dtype != pieces[0].dtype or id(piece) in used:
                raise CheckpointError("the pieces of a split array do not fit together")
            used.add(id(piece))
        state[key] = np.concatenate(pieces).reshape(entry["OriginShape"])
        used.add(id(state[key]))


def _restore(obj: Any, return_numpy: bool, keep_name_table: bool) -> Any:
    restorer = _Restorer(return_numpy)
    if isinstance(obj, dict):
        _join_pieces(obj)
        if NAME_TABLE in obj:
            names = obj[NAME_TABLE] if keep_name_table else obj.pop(NAME_TABLE)
            for key, name in names.items():
                if _is_tensor_data(obj.get(key)):
                    obj[key] = restorer.tensor(obj[key], name)
            return _transform(obj, lambda value: restorer.bare(value, as_tensors=False))

    # A file that names no tensor is from a static program, and then every array is one.
    pairs = []

    def note_pair(value: Any) -> Any:
        if _is_named_array(value):
            pairs.append(value)
        return value

    def convert(value: Any) -> Any:
        if _is_named_array(value):
            return restorer.tensor(value[1], value[0])
        return restorer.bare(value, as_tensors=not pairs)

    return _transform(_transform(obj, note_pair), convert)


def _read(stream: IO[bytes], is_whole_file: bool) -> Any:
    reader = BoundedReader(stream if stream.seekable() else io.BytesIO(stream.read()))
    head = reader.peek(16)
    if head.startswith(bytes(4)):
        array = io_record.read(reader)
        if is_whole_file and reader.remaining:
            raise CheckpointError("it holds several unnamed tensors, as a .pdiparams file does")
        return array
    if head and not head.startswith(pickle.PROTO):
        raise CheckpointError(f"it is {describe_foreign(head, 'not a checkpoint')}")
    return unpickle(reader)


def load(path: PathOrStream, **configs: Any) -> Any:
    """Reads what `save` wrote, here or in PaddlePaddle. No file can make it run code.

    `return_numpy=True` gives arrays for tensors, as static mode does, and `keep_name_table=True`
    keeps a state dict's table of parameter names. A stream that can seek is left ready for the
    next object.
    """
    check_options("load", configs, ("return_numpy", "keep_name_table"))
    where: Any = path
    is_stream = _is_stream("load", path, "read")
    label = "the stream" if is_stream else repr(os.fsdecode(where))
    if not is_stream and (not os.path.exists(where) or os.path.isdir(where)):
        raise ValueError(f"load: there is no file {label}")
    with contextlib.nullcontext(where) if is_stream else open(where, "rb") as stream:
        try:
            with distrusting():
                return _restore(
                    _read(stream, is_whole_file=not is_stream),
                    configs.get("return_numpy", False) or _mode.state.is_static,
                    configs.get("keep_name_table", False),
                )
        except CheckpointError as error:
            raise type(error)(f"load: cannot read {label}: {error}") from error.__cause__
