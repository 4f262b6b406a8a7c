"""The two files of a model: a tar of parameters, and a pickle of its topology.

Both are read in memory, so no length that they state can exceed what they hold.
"""

from __future__ import annotations

import io
import math
import re
import struct
import tarfile
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np

from paddle._errors import wrong_type
from paddle.framework.io_record import check_shape
from paddle.framework.io_unpickle import BoundedReader, CheckpointError, distrusting, unpickle
from paddle.proto.ModelConfig_pb2 import ModelConfig
from paddle.proto.ParameterConfig_pb2 import ParameterConfig
from paddle.trainer.PyDataProvider2 import InputType

_HEADER = struct.Struct("<IIQ")  # The format's version, the bytes per value, the count of values.
_CONFIG_SUFFIX = ".protobuf"
_PAX_TYPES = (tarfile.XHDTYPE, tarfile.SOLARIS_XHDTYPE)
_EXTENSIONS = (*_PAX_TYPES, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)
_PAX_RECORD = re.compile(rb"^\d+ (path|size)=(.*)$", re.MULTILINE)


def binary(file: Any) -> IO[bytes]:
    """Scripts written for Python 2 open these files in text mode."""
    file = getattr(file, "buffer", file)
    if isinstance(file, io.TextIOBase) or not (hasattr(file, "read") or hasattr(file, "write")):
        raise wrong_type("paddle.v2", "a file", "an open binary file", file)
    return file


def write_tar(file: Any, parameters: Iterable[tuple[Any, np.ndarray]]) -> None:
    """Writes (config, value) pairs in one call, and like v2 leaves out the closing blocks."""
    pieces: list[bytes] = []
    for config, value in parameters:
        values = _HEADER.pack(0, 4, value.size) + value.astype("<f4", copy=False).tobytes()
        for suffix, content in (("", values), (_CONFIG_SUFFIX, config.SerializeToString())):
            member = tarfile.TarInfo(config.name + suffix)
            member.size = len(content)
            padding = bytes(-len(content) % tarfile.BLOCKSIZE)
            pieces += member.tobuf(tarfile.GNU_FORMAT), content, padding
    binary(file).write(b"".join(pieces))


def _members(data: bytes) -> Iterator[tuple[str, memoryview]]:
    """`tarfile` reads only single headers here: on damaged chains of them it can loop forever."""
    if not data or data.startswith(b"\x1f\x8b"):
        raise CheckpointError("it is gzip data; open it with gzip.open" if data else "it is empty")
    offset = 0
    extended: dict[bytes, bytes] = {}  # What earlier headers say of the next member.
    while any(header := data[offset : offset + tarfile.BLOCKSIZE]):
        try:
            member = tarfile.TarInfo.frombuf(header, "utf-8", "surrogateescape")
        except tarfile.HeaderError:
            raise CheckpointError(f"the header at byte {offset} is damaged or truncated") from None
        if member.type not in _EXTENSIONS:
            if b"path" in extended:
                member.name = extended[b"path"].decode()
            member.size, extended = int(extended.get(b"size", member.size)), {}
        if member.type == tarfile.GNUTYPE_SPARSE:
            raise CheckpointError(f"{member.name!r} is sparse; pack it again without --sparse")
        start = offset + tarfile.BLOCKSIZE
        end = start if member.isdir() or member.islnk() else start + member.size
        if not start <= end <= len(data):
            raise CheckpointError(f"it is truncated: {member.name!r} needs {end - start} bytes")
        if member.type == tarfile.GNUTYPE_LONGNAME:
            extended[b"path"] = data[start:end].partition(b"\0")[0]
        elif member.type in _PAX_TYPES:
            extended.update(_PAX_RECORD.findall(data[start:end]))
        elif member.isfile():
            yield member.name.removeprefix("./"), memoryview(data)[start:end]
        offset = end + -end % tarfile.BLOCKSIZE
    if extended or (offset == 0 and any(data)):
        raise CheckpointError(f"the header at byte {offset} is missing")


def _parameter(name: str, members: dict[str, memoryview]) -> tuple[Any, np.ndarray]:
    for part in (name, name + _CONFIG_SUFFIX):
        if part not in members:
            raise CheckpointError(f"it has no member {part!r}")
    config = ParameterConfig.FromString(bytes(members[name + _CONFIG_SUFFIX]))
    check_shape(config.dims)
    is_whole = config.IsInitialized() and config.name == name
    if not is_whole or (config.dims and math.prod(config.dims) != config.size):
        raise CheckpointError(f"the description of {name!r} is damaged")
    content = members[name]
    if len(content) != _HEADER.size + 4 * config.size:
        raise CheckpointError(f"{name!r} has {len(content)} bytes, not {config.size} float32s")
    return config, np.frombuffer(content, "<f4", offset=_HEADER.size)


def read_tar(file: Any) -> list[tuple[Any, np.ndarray]]:
    """The (config, flat value) of each parameter."""
    data = binary(file).read()
    try:
        with distrusting():
            # macOS's tar adds a "._" member beside each file.
            members = {name: part for name, part in _members(data) if not name.startswith("._")}
            names = dict.fromkeys(name.removesuffix(_CONFIG_SUFFIX) for name in members)
            return [_parameter(name, members) for name in names]
    except CheckpointError as error:
        raise CheckpointError(f"from_tar: this is no tar of v2 parameters: {error}") from None


def _input_type(state: Any) -> InputType:
    fields = [state[1][name] for name in InputType.__slots__]
    if not all(type(field) is int for field in fields):
        raise CheckpointError("it holds a damaged input type")
    return InputType(*fields)


def read_topology(file: Any) -> tuple[Any, list[tuple[str, InputType]]]:
    """The `ModelConfig` and the input types that `serialize_for_inference` wrote."""
    reader = BoundedReader(io.BytesIO(binary(file).read()))
    try:
        with distrusting():
            content = unpickle(reader, {f"{InputType.__module__}.InputType": _input_type})
            encoded, types = content["protobin"], content["data_type"]
            if isinstance(encoded, str):  # Python 2 wrote it.
                encoded = encoded.encode("latin1")
            if not all(
                isinstance(name, str) and isinstance(kind, InputType) for name, kind in types
            ):
                raise CheckpointError("its data_type is not a list of names and input types")
            return ModelConfig.FromString(encoded), types
    except CheckpointError as error:
        raise CheckpointError(f"Inference: this is no pickle of a v2 topology: {error}") from None
