"""The bytes of a `.pdmodel` file. docs/saved-models.md describes them."""

from __future__ import annotations

import functools
import gc
import io
import json
import struct
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from paddle import _C
from paddle._protobuf import messages
from paddle.framework import io_record
from paddle.framework.dtype import dtype_name
from paddle.framework.io import describe_foreign
from paddle.framework.io_unpickle import BoundedReader, CheckpointError, TruncatedError, distrusting
from paddle.jit._nested import rebuild
from paddle.jit.input_spec import InputSpec

# No Protobuf field has the number 0, so no ProgramDesc starts like this.
MAGIC = b"\0PDWHEEL"
VERSION = 1
# After the magic: the version, and the length and CRC-32 of the message.
HEADER = struct.Struct("<8sIQI")

MAX_BYTES = 2**31 - 1
_MAX_NESTING = 100
# A size is kept multiplied out, so a short expression can be a huge one.
_MAX_TERMS = 10_000
_MAX_SIZE_DEPTH = 1000
_OPERATORS = ("add", "mul", "floordiv", "min")


@functools.cache
def _schema() -> Any:
    """A size is an index into `Model.sizes`, and a region one into `Model.programs`."""
    return messages(
        "paddlewheel.program",
        {
            "Size": [
                ("required", "string", "kind", 1),
                ("optional", "sint64", "number", 2),
                ("packed", "uint32", "operands", 3),
            ],
            "Type": [("required", "string", "dtype", 1), ("packed", "uint32", "shape", 2)],
            "Constant": [("required", "uint32", "value", 1), ("required", "bytes", "record", 2)],
            "Attribute": [
                ("required", "string", "name", 1),
                ("optional", "bool", "flag", 2),
                ("optional", "uint32", "size", 3),
                ("optional", "double", "real", 4),
                ("optional", "string", "text", 5),
                ("optional", "uint32", "region", 6),
                ("packed", "uint32", "sizes", 7),
                ("packed", "double", "reals", 8),
            ],
            "Node": [
                ("required", "string", "op", 1),
                ("packed", "sint32", "inputs", 2),
                ("packed", "uint32", "outputs", 3),
                ("repeated", "Attribute", "attributes", 4),
            ],
            "Program": [
                ("repeated", "Type", "types", 1),
                ("packed", "uint32", "sizes", 2),
                ("packed", "uint32", "inputs", 3),
                ("repeated", "Constant", "constants", 4),
                ("repeated", "Node", "nodes", 5),
                ("packed", "uint32", "outputs", 6),
            ],
            "Weight": [
                ("required", "string", "name", 1),
                ("optional", "bool", "is_parameter", 2),
                ("optional", "bool", "trainable", 3),
            ],
            "Model": [
                ("repeated", "Size", "sizes", 1),
                ("repeated", "Program", "programs", 2),
                ("repeated", "string", "input_names", 3),
                ("repeated", "Weight", "weights", 4),
                ("packed", "uint32", "written", 5),
                ("repeated", "string", "output_names", 6),
                ("optional", "string", "output_structure", 7),
                ("optional", "fixed32", "weights_checksum", 8),
                ("repeated", "string", "methods", 9),
            ],
        },
    )


@dataclass(frozen=True)
class Weight:
    name: str
    is_parameter: bool
    trainable: bool


@dataclass(frozen=True)
class Model:
    """A program that takes its inputs and then its weights, and gives its outputs and then the new
    value of each argument that is `written`."""

    program: _C.Program
    input_names: list[str]
    weights: list[Weight]
    written: list[int]
    output_names: list[str]
    # What `rebuild` takes, or None for a plain list.
    output_structure: Any = None
    # The CRC-32 of the `.pdiparams` file that was saved with it.
    weights_checksum: int | None = None
    # The layer's other saved methods, each of which has its own files.
    methods: list[str] = field(default_factory=list)
    # Further tensors that the weights' file holds, if PaddlePaddle wrote it.
    unused_weights: list[str] = field(default_factory=list)

    def argument_types(self) -> list[tuple[list[Any], Any]]:
        types = self.program.types
        return [types[value] for value in self.program.inputs]

    def input_spec(self) -> list[InputSpec]:
        return [
            InputSpec([size if isinstance(size, int) else None for size in shape], dtype, name)
            for name, (shape, dtype) in zip(self.input_names, self.argument_types(), strict=False)
        ]

    def weight_types(self) -> list[tuple[list[Any], Any]]:
        return self.argument_types()[len(self.input_names) :]

    def __deepcopy__(self, memo: dict[int, Any]) -> Model:
        return self

    def __reduce__(self) -> Any:
        return decode, (encode(self),)


# Writing


class _Encoder:
    def __init__(self) -> None:
        self.message = _schema().Model()
        self._indices: dict[tuple[Any, ...], int] = {}

    def size(self, size: int | _C.Dim) -> int:
        kind, *parts = ("number", size) if isinstance(size, int) else size.expression()
        if kind in _OPERATORS:
            parts = self.sizes(parts)
        elif isinstance(size, _C.Dim) and size.signed:
            kind = "signed"
        key = (kind, *parts)
        if key not in self._indices:
            self._indices[key] = len(self.message.sizes)
            entry = self.message.sizes.add(kind=kind)
            if kind == "number":
                entry.number = size
            elif kind in _OPERATORS:
                entry.operands.extend(parts)
        return self._indices[key]

    def sizes(self, sizes: Iterable[int | _C.Dim]) -> list[int]:
        return [self.size(size) for size in sizes]

    def attribute(self, value: Any, depth: int) -> dict[str, Any]:
        if isinstance(value, bool):
            return {"flag": value}
        if isinstance(value, float):
            return {"real": value}
        if isinstance(value, str):
            return {"text": value}
        if isinstance(value, _C.Program):
            return {"region": self.program(value, depth + 1)}
        if not isinstance(value, list):
            return {"size": self.size(value)}
        if any(isinstance(item, float) for item in value):
            return {"reals": value}
        return {"sizes": self.sizes(value)}

    def program(self, program: _C.Program, depth: int = 0) -> int:
        """Adds it after its regions."""
        if depth > _MAX_NESTING:
            raise ValueError(f"save: branches and loops nest more than {_MAX_NESTING} deep")
        entry = _schema().Program(
            sizes=self.sizes(program.sizes), inputs=program.inputs, outputs=program.outputs
        )
        for shape, dtype in program.types:
            entry.types.add(dtype=dtype_name(dtype), shape=self.sizes(shape))
        for value, tensor in sorted(program.constants.items()):
            record = io.BytesIO()
            io_record.write(record, tensor)
            entry.constants.add(value=value, record=record.getvalue())
        for node in program.nodes:
            if node.op == "collective":
                raise ValueError(f"a saved model cannot hold the {node.attributes['op']} of a job")
            inputs = [-1 if value is None else value for value in node.inputs]
            saved = entry.nodes.add(op=node.op, inputs=inputs, outputs=node.outputs)
            for name, value in node.attributes.items():
                saved.attributes.add(name=name, **self.attribute(value, depth))
        self.message.programs.append(entry)
        return len(self.message.programs) - 1


def seal(payload: bytes) -> bytes:
    """The file that holds a serialised `Model` message."""
    return HEADER.pack(MAGIC, VERSION, len(payload), zlib.crc32(payload)) + payload


def encode(model: Model) -> bytes:
    from google.protobuf.message import EncodeError

    encoder = _Encoder()
    encoder.program(model.program)
    message = encoder.message
    message.input_names.extend(model.input_names)
    for weight in model.weights:
        message.weights.add(**vars(weight))
    message.written.extend(model.written)
    message.output_names.extend(model.output_names)
    message.output_structure = json.dumps(model.output_structure)
    if model.weights_checksum is not None:
        message.weights_checksum = model.weights_checksum
    message.methods.extend(model.methods)
    try:
        payload = message.SerializeToString()
    except EncodeError:
        payload = None
    if payload is None or len(payload) > MAX_BYTES:
        raise ValueError("save: the program's constants pass 2 GiB; make the large ones buffers")
    return seal(payload)


# Reading


def _check(holds: bool, fault: str) -> None:
    if not holds:
        raise CheckpointError(f"it is damaged: {fault}")


def _decode_sizes(entries: Iterable[Any]) -> list[Any]:
    sizes: list[Any] = []
    terms: list[int] = []  # For each size, a bound on the length of its expression.
    depths: list[int] = []
    for entry in entries:
        depth = 0
        if entry.kind == "number":
            size, count = entry.number, 1
        elif entry.kind in ("symbol", "signed"):
            size, count = _C.Dim(entry.kind == "signed"), 1
        else:
            _check(entry.kind in _OPERATORS, f"a size is of the unknown kind {entry.kind!r}")
            a, b = entry.operands
            count = terms[a] + terms[b]
            if entry.kind == "mul" and _C.Dim is type(sizes[a]) is type(sizes[b]):
                count = max(count, terms[a] * terms[b])
            _check(count <= _MAX_TERMS, f"a size has more than {_MAX_TERMS} terms")
            depth = max(depths[a], depths[b]) + 1
            _check(depth <= _MAX_SIZE_DEPTH, f"a size nests more than {_MAX_SIZE_DEPTH} deep")
            size = _C.Dim.of(entry.kind, sizes[a], sizes[b])
        sizes.append(size)
        terms.append(count)
        depths.append(depth)
    return sizes


def _decode_constant(record: bytes) -> _C.Tensor:
    try:
        return _C.from_numpy(io_record.read(BoundedReader(io.BytesIO(record))), "cpu")
    except TruncatedError:
        raise CheckpointError("it is damaged: a constant has the wrong length") from None


class _Decoder:
    def __init__(self, message: Any) -> None:
        self._sizes = _decode_sizes(message.sizes)
        # With their depths. Each region has one owner, so the work is bounded by the file's size.
        self._unowned: dict[int, tuple[_C.Program, int]] = {}
        self._depth = 0
        for index, entry in enumerate(message.programs):
            self._depth = 0
            self._unowned[index] = self._program(entry), self._depth
        _check(len(self._unowned) == 1, f"it has {len(self._unowned)} main programs")
        ((self.program, _),) = self._unowned.values()

    def _sizes_at(self, indices: Sequence[int]) -> list[Any]:
        return [self._sizes[index] for index in indices]

    def _attribute(self, entry: Any) -> Any:
        for plain in ("flag", "real", "text"):
            if entry.HasField(plain):
                return getattr(entry, plain)
        if entry.HasField("size"):
            return self._sizes[entry.size]
        if entry.HasField("region"):
            region, depth = self._unowned.pop(entry.region)
            self._depth = max(self._depth, depth + 1)
            _check(self._depth <= _MAX_NESTING, f"regions nest more than {_MAX_NESTING} deep")
            return region
        return list(entry.reals) or self._sizes_at(entry.sizes)

    def _node(self, entry: Any) -> _C.Node:
        inputs = [None if value == -1 else value for value in entry.inputs]
        attributes = {item.name: self._attribute(item) for item in entry.attributes}
        if "place" in attributes:  # The model runs where it is loaded, as its weights do.
            attributes["place"] = _C.get_default_device()
        return _C.Node(entry.op, inputs, list(entry.outputs), attributes)

    def _program(self, entry: Any) -> _C.Program:
        constants = {item.value: _decode_constant(item.record) for item in entry.constants}
        return _C.Program(
            [(self._sizes_at(item.shape), item.dtype) for item in entry.types],
            self._sizes_at(entry.sizes),
            list(entry.inputs),
            constants,
            [self._node(item) for item in entry.nodes],
            list(entry.outputs),
        )


def _check_interface(model: Model) -> None:
    arguments = len(model.input_names) + len(model.weights)
    results = len(model.output_names) + len(model.written)
    _check(len(model.program.inputs) == arguments, "the names do not match the program's inputs")
    _check(len(model.program.outputs) == results, "the names do not match the program's outputs")
    _check(all(position < arguments for position in model.written), "it writes a missing input")
    names = [weight.name for weight in model.weights]
    _check(all(names) and len(set(names)) == len(names), "the weights lack distinct names")
    texts = [*names, *model.input_names, *model.output_names, *model.methods]
    _check(all(isinstance(text, str) for text in texts), "a name is not UTF-8")
    _check(all(name.isidentifier() for name in model.methods), "a method's name is no identifier")
    _check(len(set(model.methods)) == len(model.methods), "two methods have one name")
    sizes = [size for shape, _ in model.weight_types() for size in shape]
    _check(all(isinstance(size, int) for size in sizes), "a weight has an unknown size")
    if model.output_structure is not None:
        rebuild(model.output_structure, model.output_names)


def _decode_message(payload: bytes) -> Model:
    message = _schema().Model.FromString(payload)
    model = Model(
        _Decoder(message).program,
        list(message.input_names),
        [Weight(entry.name, entry.is_parameter, entry.trainable) for entry in message.weights],
        list(message.written),
        list(message.output_names),
        json.loads(message.output_structure),
        message.weights_checksum if message.HasField("weights_checksum") else None,
        list(message.methods),
    )
    _check_interface(model)
    return model


def upstream_graph(data: bytes) -> Any:
    """The operators of one of PaddlePaddle's own programs."""
    if data.startswith(b"\x0a") and b"\x08\x00\x10" in data[2:9]:  # Block 0, and its parent.
        from paddle.jit.upstream.program_desc import read
    elif data[:4096].removeprefix(b"\xef\xbb\xbf").lstrip()[:1] == b"{" and b'"base_code"' in data:
        from paddle.jit.upstream.pir import read
    else:
        raise CheckpointError(f"it is {describe_foreign(data, 'not a saved program')}")
    with distrusting():
        return read(data)


def _decode_upstream(data: bytes) -> Model:
    from paddle.jit.upstream.translate import translate

    # Nothing here is garbage in a cycle, and a finalizer must not run inside the capture.
    collects = gc.isenabled()
    gc.disable()
    try:
        with distrusting():
            return translate(upstream_graph(data))
    finally:
        if collects:
            gc.enable()


def decode(data: bytes) -> Model:
    """Raises CheckpointError, with a clause about "it", unless `data` is a sound program."""
    if not MAGIC.startswith(data[: len(MAGIC)]):
        return _decode_upstream(data)
    reader = BoundedReader(io.BytesIO(data))
    _, version, length, checksum = HEADER.unpack(reader.read(HEADER.size))
    if version > VERSION:
        raise CheckpointError(
            f"it has format version {version}, and this release reads up to {VERSION}; "
            "upgrade paddlewheel"
        )
    payload = reader.read(length)
    _check(version > 0 and not reader.remaining, "its header does not fit it")
    _check(zlib.crc32(payload) == checksum, "its checksum does not match")
    with distrusting():
        return _decode_message(payload)
