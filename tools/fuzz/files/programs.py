"""The three formats of a saved program: ours, PaddlePaddle 2's ProgramDesc and 3's JSON."""

import contextlib
import functools
import json
import math
import re
import sys
from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np
from tools.fuzz.files import trees
from tools.fuzz.files.parser import TESTS, Parser

import paddle
from paddle.jit import _program_file, save_load
from paddle.jit._model_files import WeightNames
from paddle.jit._program_file import HEADER, Model, decode, encode, seal
from paddle.jit.translated_layer import TranslatedLayer
from paddle.jit.upstream import program_desc, translate  # noqa: F401 (for its coverage)
from paddle.static import InputSpec

sys.path.insert(0, str(TESTS))
from records import all_ops, checks
from upstream_exports import exports

# A value of these many elements would only take long. One of more must be refused.
SLOW_COUNTS = range(2**18, 2**29)
# Attributes that would take most of the mutations, and that no rule reads.
_UNREAD = re.compile("^op_|dnn|quant_attr|^Scale_|use_quantizer")


def _concrete(shape: list[Any]) -> list[int]:
    return [n if isinstance(n, int) else 4 if axis else 2 for axis, n in enumerate(shape)]


def _sample(shape: list[int], dtype: Any) -> paddle.Tensor:
    return paddle.to_tensor(np.arange(math.prod(shape)) * 0.7 % 2.9).reshape(shape).astype(dtype)


def run(model: Model) -> str:
    """Prints it, and runs it without gradients, which optimises it, and then with them.
    Returns the names of its last ops."""
    str(model.program)
    types = [(_concrete(shape), dtype) for shape, dtype in model.argument_types()]
    if any(math.prod(shape) >= SLOW_COUNTS.start for shape, _ in types) or any(
        math.prod(_concrete(shape)) in SLOW_COUNTS for shape, _ in model.program.types
    ):
        return "too large to run"
    arguments, count = [_sample(*each) for each in types], len(model.input_names)
    values = {weight.name: x for weight, x in zip(model.weights, arguments[count:], strict=True)}
    layer = TranslatedLayer({"forward": model}, values, keep_structure=True)
    with paddle.no_grad():
        layer(*arguments[:count])
    for x in arguments[:count]:
        x.stop_gradient = not x.is_floating_point()
    for output in paddle.jit._nested.leaves(layer(*arguments[:count]), paddle.Tensor)[:1]:
        if not output.stop_gradient and output.size < SLOW_COUNTS.start:
            output.backward()
    return " ".join(node.op for node in model.program.nodes[-2:])


def _exported(*endings: str) -> list[bytes]:
    files = (item for files in exports().values() for item in files.items())
    return [data for name, data in files if name.endswith(endings)]


# PaddlePaddle's exports have many outputs each. A seed is what one of them needs.


def _needed(operators: list[Any], fetch: Any, mentions: Any, writes: Any) -> list[Any]:
    kept, needed = [fetch], mentions(fetch)
    for operator in reversed(operators):
        if operator is not fetch and not needed.isdisjoint(writes(operator)):
            kept.append(operator)
            needed |= mentions(operator)
    return kept[::-1]


def _json_seeds() -> Iterator[bytes]:
    def mentions(operator: Any) -> set[Any]:
        return {value for _, key, value, _ in trees.places(operator) if key == "%"} - {0}

    def writes(operator: Any) -> set[Any]:
        in_place = operator["#"].endswith(("_", "pop")) or "regions" in operator
        return mentions(operator if in_place else operator["O"])

    for data in _exported(".json"):
        document = json.loads(data)
        block = document["program"]["regions"][0]["blocks"][0]
        for holder, key, _, _ in list(trees.places(block)):  # What no reader looks at.
            if key in ("OA", "DA", "QA") and holder.get("#") != "p":
                del holder[key]
            elif key == "O" and holder["#"] not in ("p", "1.data"):
                holder[key] = [{"%": result["%"]} for result in holder[key]]
        operators = block["ops"]
        for fetch in (operator for operator in operators if operator["#"] == "1.fetch"):
            block["ops"] = _needed(operators, fetch, mentions, writes)
            yield json.dumps(document, separators=(",", ":")).encode()


def _desc(data: bytes) -> Any:
    program = program_desc._schema().Program.FromString(data)
    program.DiscardUnknownFields()
    return program


def _desc_bytes(program: Any) -> bytes:
    """With the first block's number and parent, which mark the format and are not read."""
    for block in program.blocks[:1]:
        content = b"\x08\x00\x10\x00" + block.SerializeToString()
        del program.blocks[0]
        return (
            b"\x0a"
            + paddle.framework.io_record._varint(len(content))
            + content
            + program.SerializeToString()
        )
    return b""


def _desc_seeds() -> Iterator[bytes]:
    def writes(operator: Any) -> set[str]:
        return {name for slot in operator.outputs for name in slot.variables}

    def mentions(operator: Any) -> set[str]:
        return {value for _, _, value, _ in trees.places(operator) if isinstance(value, str)}

    for data in _exported("model", "model__"):
        whole = _desc(data)
        for operator in (operator for block in whole.blocks for operator in block.ops):
            for at in reversed(range(len(operator.attributes))):
                if _UNREAD.search(operator.attributes[at].name):
                    del operator.attributes[at]
        operators = list(whole.blocks[0].ops)
        for fetch in (operator for operator in operators if operator.type == "fetch"):
            others = [operator for operator in operators if operator.type != "fetch"]
            kept = _needed(others, fetch, mentions, writes)
            names = set().union(*map(mentions, kept))
            program = program_desc._schema().Program(version=whole.version)
            program.blocks.add(ops=kept, vars=[v for v in whole.blocks[0].vars if v.name in names])
            program.blocks.extend(whole.blocks[1:] if "sub_block" in names else [])
            yield _desc_bytes(program)


def _our_seeds() -> Iterator[bytes]:
    yield from (path.read_bytes() for path in sorted(TESTS.glob("jit/saved_models/*.pdmodel")))
    for data in _json_seeds():
        with contextlib.suppress(ValueError):  # Slicing has cut off something that it needs.
            yield encode(decode(data))
    for op in all_ops():
        if op.samples and not op.uncapturable:
            operands = checks.Operands(op.samples[0], checks.usual_dtype(op))
            function = functools.partial(operands.apply, checks.resolve(paddle, op))
            specs = [InputSpec(x.shape, x.dtype) for x in operands.tensors(paddle)]
            with contextlib.suppress(ValueError):  # It gives no tensor.
                yield encode(save_load._capture(function, WeightNames(), [specs]).model)


def _message(data: bytes) -> Any:
    return _program_file._schema().Model.FromString(data[HEADER.size :])


@functools.cache
def _words(seeds: Any, parse: Any) -> trees.Words:
    return trees.words_of([parse(data) for data in seeds()])


def _mutate_ours(data: bytes, rng: Random) -> bytes:
    message, words = _message(data), _words(OURS.seeds, _message)
    program, chance = rng.choice(message.programs), rng.random()
    node = rng.choice(list({node.op: node for node in program.nodes}.values()))

    def new_size(kind: str, **fields: Any) -> int:
        message.sizes.add(kind=kind, **fields)
        return len(message.sizes) - 1

    def odd_size() -> int:  # Sizes are shared, so a change to one would change other things too.
        return new_size("number", number=min(trees.odd_integer(rng), 2**63 - 1))

    def alter(sizes: Any) -> None:
        at = rng.randrange(len(sizes) + 1)
        new = rng.choice([[], [odd_size()], [odd_size()], sizes[:1]])
        sizes[:] = sizes[:at] + new + sizes[at + rng.choice([0, 1, 1, 32]) :]

    if chance < 0.35:
        trees.mutate(rng.choice([message, program, node]), rng, words)
    elif chance < 0.55 or not node.attributes:
        alter(program.types[rng.choice([*node.inputs, *program.inputs])].shape)
    elif (attribute := rng.choice(node.attributes)).HasField("size"):
        attribute.size = odd_size()
    elif attribute.sizes or len(attribute.ListFields()) == 1:
        alter(attribute.sizes)
    else:
        trees.mutate(attribute, rng, words)
    # Open sizes put off the checks until the program runs.
    for value in rng.choice([[], node.outputs, [*node.outputs, *program.inputs[:1]]]):
        shape = program.types[value].shape
        shape[:] = [new_size("symbol") for _ in shape]
    return seal(message.SerializePartialToString())


def _mutate_desc(data: bytes, rng: Random) -> bytes:
    program = _desc(data)
    operators = [op for block in program.blocks for op in block.ops]
    part = rng.choice([program, *operators[1:-1]])
    trees.mutate(part, rng, _words(DESC.seeds, _desc))
    return _desc_bytes(program)


def _mutate_json(data: bytes, rng: Random) -> bytes:
    document = json.loads(data)
    operators = document["program"]["regions"][0]["blocks"][0]["ops"]
    trees.mutate(rng.choice([document, *operators[1:-1]]), rng, _words(JSON.seeds, json.loads))
    return json.dumps(document, separators=(",", ":")).encode()


def _kept(seeds: Any) -> Any:
    return functools.cache(lambda: list(seeds()))


_SOURCES = ("jit/_program_file.py", "jit/translated_layer.py", "framework/io_record.py")
_UPSTREAM = (*_SOURCES, "jit/upstream/")
OURS = Parser(
    _kept(_our_seeds), _mutate_ours, decode, _SOURCES, run, lambda data: seal(data[HEADER.size :])
)
DESC = Parser(_kept(_desc_seeds), _mutate_desc, decode, _UPSTREAM, run)
JSON = Parser(_kept(_json_seeds), _mutate_json, decode, _UPSTREAM, run)
