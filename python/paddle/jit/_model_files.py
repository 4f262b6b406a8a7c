"""A saved model's files as a set: the program, and the weights that go with it."""

from __future__ import annotations

import contextlib
import dataclasses
import io
import mmap
import os
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO, Any

from paddle import _C
from paddle._C import Tensor
from paddle.framework import io_record
from paddle.framework.dtype import dtype_name, numpy_dtype, to_dtype
from paddle.framework.io import _replacing
from paddle.framework.io_unpickle import BoundedReader, CheckpointError
from paddle.framework.parameter import EagerParamBase
from paddle.jit import _program_file
from paddle.jit._program_file import Model, Weight

PathLike = str | os.PathLike[str]
Writer = Callable[[IO[bytes]], Any]
Values = Mapping[str, Tensor]

PROGRAM_SUFFIXES = (".pdmodel", ".json")
WEIGHTS_SUFFIX = ".pdiparams"
_LEAST_MAPPED_BYTES = 2**16


def as_path(op: str, path: Any) -> str:
    if not isinstance(path, (str, os.PathLike)):
        raise ValueError(f"{op}: needs a path, but got {type(path).__name__}")
    return os.fsdecode(path)


def as_prefix(op: str, path: Any) -> str:
    if not os.path.basename(prefix := as_path(op, path)):
        raise ValueError(f"{op}: the path must end in the files' prefix, but got {prefix!r}")
    return prefix


def file_of(folder: str, name: str) -> str:
    """The file for one variable. Its name may come from a file, and must not lead elsewhere."""
    parts = name.replace("\\", "/").split("/")
    if "" in parts or os.pardir in parts or os.path.splitdrive(name)[0]:
        raise ValueError(f"the variable {name!r} cannot have a file of that name in {folder!r}")
    return os.path.join(folder, name)


# Writing


def write_files(writers: Mapping[str, Writer]) -> None:
    """Writes in order. No file replaces an old one until all of them are whole and on disk."""
    with contextlib.ExitStack() as drafts:
        for path, write in writers.items():
            file = drafts.enter_context(_replacing(path))
            write(file)
            file.flush()
            with contextlib.suppress(OSError) if not file.seekable() else contextlib.nullcontext():
                os.fsync(file.fileno())


class _Summing:
    """A binary stream that keeps the CRC-32 of what is written."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.checksum = 0

    def write(self, data: bytes) -> None:
        self.checksum = zlib.crc32(data, self.checksum)
        self._stream.write(data)


def write_records(file: IO[bytes], values: Values) -> int:
    """The tensors in order of name. Returns the checksum."""
    stream: Any = _Summing(file)
    for name in sorted(values):
        io_record.write(stream, values[name])
    return stream.checksum


def record_writer(values: Values) -> Writer:
    return lambda file: write_records(file, values)


def separate_writers(folder: str, values: Values) -> dict[str, Writer]:
    return {file_of(folder, name): record_writer({name: values[name]}) for name in values}


def model_writers(
    model: Model, values: Values, program_path: str, weights_path: str
) -> dict[str, Writer]:
    def write_weights(file: IO[bytes]) -> None:
        nonlocal model
        model = dataclasses.replace(model, weights_checksum=write_records(file, values))

    return {
        weights_path: write_weights,
        program_path: lambda file: file.write(_program_file.encode(model)),
    }


def info_writer(model: Model, structured_names: Mapping[str, str | None]) -> Writer:
    """The `.pdiparams.info` file, for tools that map weights to the keys of a state dict."""
    info = {
        weight.name: {
            "structured_name": structured_names.get(weight.name) or weight.name,
            "stop_gradient": not weight.trainable,
            **({"trainable": weight.trainable} if weight.is_parameter else {}),
        }
        for weight in model.weights
    }
    return lambda file: pickle.dump(info, file, protocol=2)


class WeightNames:
    """Gives each tensor its own name, or a variant of it if another tensor has that."""

    def __init__(self) -> None:
        self._names: dict[Tensor, str] = {}
        self._taken: set[str] = set()

    def describe(self, tensor: Tensor, name: str) -> Weight:
        if tensor not in self._names:
            while name in self._taken:
                name += "_1"
            self._taken.add(name)
            self._names[tensor] = name
        is_parameter = isinstance(tensor, EagerParamBase)
        return Weight(self._names[tensor], is_parameter, is_parameter and not tensor.stop_gradient)


# Reading


@contextlib.contextmanager
def reading(op: str, label: str) -> Iterator[None]:
    """Completes the errors of a reader with who read what."""
    try:
        yield
    except CheckpointError as error:
        raise type(error)(f"{op}: cannot read {label}: {error}") from error.__cause__


@contextlib.contextmanager
def opened(op: str, path: str) -> Iterator[IO[bytes]]:
    if not os.path.isfile(path):
        raise ValueError(f"{op}: there is no file {path!r}")
    with open(path, "rb") as file, reading(op, repr(path)):
        yield file


def _mapped(file: IO[bytes]) -> memoryview:
    """Its bytes, which are copied only when they become tensors."""
    if isinstance(file, io.BytesIO):
        return memoryview(file.getvalue())
    if os.fstat(file.fileno()).st_size < _LEAST_MAPPED_BYTES:
        return memoryview(file.read())
    return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


class _Slices(io.RawIOBase):
    """A stream whose reads are views."""

    def __init__(self, content: memoryview) -> None:
        self._content, self._position = content, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, len(self._content))[whence]
        return self._position

    def read(self, size: int = -1) -> Any:
        part = self._content[self._position : self._position + size]
        self._position += len(part)
        return part


def read_records(
    stream: Any, names: Iterable[str], check: Callable[[str, Any], None] | None = None
) -> dict[str, Any]:
    """An array for each name. `check` sees each before the next is read."""
    reader = BoundedReader(stream)
    arrays = {}
    for name in sorted(names):
        arrays[name] = io_record.read(reader)
        if check:
            check(name, arrays[name])
    if reader.remaining:
        raise CheckpointError(f"it holds more than the {len(arrays)} tensors that were expected")
    return arrays


def read_weights(file: IO[bytes], model: Model, only: str | None = None) -> dict[str, Tensor]:
    """All the weights of `model`, or the one that has a file to itself."""
    types = dict(zip((weight.name for weight in model.weights), model.weight_types(), strict=True))

    def check(name: str, array: Any) -> None:
        if name not in types:
            return
        shape, dtype = types[name]
        if list(array.shape) != list(shape) or array.dtype != numpy_dtype(to_dtype(dtype)):
            raise CheckpointError(
                f"it does not belong to this program, whose {name!r} is {dtype_name(dtype)} "
                f"{list(shape)}: it has {array.dtype} {list(array.shape)}"
            )

    names = [*types, *model.unused_weights] if only is None else [only]
    content = _mapped(file)
    arrays = read_records(_Slices(content), names, check)
    checksum = model.weights_checksum
    if only is None and checksum is not None and checksum != zlib.crc32(content):
        raise CheckpointError("it is damaged, or was not saved together with this program")
    return {name: _C.from_numpy(array) for name, array in arrays.items() if name in types}


def read_program(op: str, path: str) -> Model:
    with opened(op, path) as file:
        if os.fstat(file.fileno()).st_size > _program_file.MAX_BYTES + _program_file.HEADER.size:
            raise CheckpointError("it is larger than 2 GiB, which no saved program is")
        return _program_file.decode(file.read())


def read_model(op: str, program_path: str, weights_path: str) -> tuple[Model, dict[str, Tensor]]:
    """`weights_path` is one file, or a folder with a file for each weight."""
    model = read_program(op, program_path)
    if not model.weights and not os.path.isfile(weights_path):
        return model, {}
    if not os.path.isdir(weights_path):
        with opened(op, weights_path) as file:
            return model, read_weights(file, model)
    values: dict[str, Tensor] = {}
    for weight in model.weights:
        with opened(op, file_of(weights_path, weight.name)) as file:
            values |= read_weights(file, model, weight.name)
    return model, values


def decode_model(op: str, program: bytes, weights: bytes | None) -> tuple[Model, dict[str, Tensor]]:
    with reading(op, "the program"):
        model = _program_file.decode(program)
    with reading(op, "the weights"):
        return model, read_weights(io.BytesIO(weights or b""), model)


def without_suffix(path: str) -> str:
    stem, suffix = os.path.splitext(path)
    return stem if suffix.lower() in PROGRAM_SUFFIXES else path


def is_ours(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(_program_file.MAGIC)) == _program_file.MAGIC


def _program_at(prefix: str) -> str | None:
    """Of two programs, the later writer's: ours, then PaddlePaddle 3's, then PaddlePaddle 2's."""
    found = [prefix + suffix for suffix in PROGRAM_SUFFIXES if os.path.isfile(prefix + suffix)]
    if len(found) == 2 and not is_ours(found[0]):
        with open(found[1], "rb") as file:  # It may be any other JSON, such as settings.
            if b'"base_code"' in file.read(4096):
                return found[1]
    return next(iter(found), None)


def locate(
    op: str, path: Any, model_filename: str | None = None, params_filename: str | None = None
) -> tuple[str, str]:
    """The program and the weights that a loader's arguments mean."""
    path = as_path(op, path)
    if model_filename is None and params_filename is None:
        for prefix in (path, without_suffix(path)):
            if program := _program_at(prefix):
                return program, prefix + WEIGHTS_SUFFIX
    if not os.path.isdir(path):
        if model_filename is None and params_filename is None:
            raise ValueError(f"{op}: there is no file {without_suffix(path) + '.pdmodel'!r}")
        return locate(op, path)
    program = os.path.join(path, model_filename or "__model__")
    # Ours comes first: a `.json` beside it is left over from PaddlePaddle.
    names = (without_suffix(program) + ".pdmodel", program)
    program = next(filter(os.path.isfile, names), program)
    if params_filename is not None:
        weights = os.path.join(path, params_filename)
        return program, next(filter(os.path.isfile, (weights, weights + WEIGHTS_SUFFIX)), weights)
    names = (without_suffix(program) + WEIGHTS_SUFFIX, os.path.join(path, "__params__"))
    return program, next(filter(os.path.isfile, names), path)
