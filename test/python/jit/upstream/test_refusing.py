"""A program that is unsupported, cut short, damaged or forged raises, and allocates nothing."""

import contextlib
import json
import random
import struct
import tracemalloc

import pytest

from paddle import _C, jit
from paddle.jit._program_file import decode
from paddle.jit.upstream.graph import MAX_NESTING
from paddle.jit.upstream.program_desc import _schema, read
from paddle.jit.upstream.translate import translate
from upstream_exports import block, exports, op, tensor_type, unpacked, written

PROGRAMS = {"2.6.2": "pdmodel", "3.3.1": "json"}
ODD_VALUES = [0, -1, 3, 2**31 - 1, 2**40, -(2**63), 1e300, "", "x", None, True, [], [2**31] * 2, {}]


@contextlib.contextmanager
def little_memory():
    before = _C.memory_stats()["peak"]
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 2**26
    finally:
        tracemalloc.stop()
    assert _C.memory_stats()["peak"] < before + 2**26


def test_unknown_operators_are_listed_together(tmp_path):
    inner = block(op("3.custom", [3], [4]), gives=[4])
    operators = op("novel", [1], [2]), op("rare_", [2], [3]), op("if", [1], [5], inner, inner)
    with pytest.raises(NotImplementedError, match=r"operators: 3\.custom, novel, rare_$"):
        jit.load(written(tmp_path, *operators, op("unused", [1], [6]), gives=5))


def test_an_unknown_input_or_attribute_of_an_old_operator_is_not_ignored():
    program = _schema().Program.FromString(exports()["2.6.2/fusable"]["inference.pdmodel"])
    operators = {entry.type: entry for entry in program.blocks[0].ops}
    operators["conv2d"].inputs.add(name="ResidualData", variables=["x"])
    operators["batch_norm"].attributes.add(name="fuse_with_relu", type=6, b=True)
    operators["relu"].type = "sequence_pool"
    data = program.SerializeToString()
    listed = (
        "batch_norm with fuse_with_relu=True, conv2d with the input ResidualData, sequence_pool"
    )
    with pytest.raises(NotImplementedError, match=listed):
        translate(read(data))


@pytest.mark.parametrize("release", PROGRAMS)
@pytest.mark.parametrize("part", ["program", "pdiparams"])
def test_truncated(release, part, tmp_path):
    name, suffix = f"{release}/fusable", PROGRAMS[release] if part == "program" else part
    data = exports()[name][f"inference.{suffix}"]
    for length in range(0, len(data) * 9 // 10, len(data) // 23):
        with pytest.raises(ValueError, match=rf"cannot read .*inference\.{suffix}"):
            jit.load(unpacked(name, tmp_path, **{suffix: data[:length]}))


@pytest.mark.parametrize("release", PROGRAMS)
def test_the_weights_of_another_model(release, tmp_path):
    name = f"{release}/prelu"
    own = exports()[name]["inference.pdiparams"]
    with pytest.raises(ValueError, match="more than the 3 tensors"):
        jit.load(unpacked(name, tmp_path, pdiparams=own * 2))
    fewer = exports()[f"{release}/products"]["inference.pdiparams"]
    with pytest.raises(ValueError, match="does not belong"):
        jit.load(unpacked(f"{release}/fusable", tmp_path, pdiparams=fewer))
    integers = own.replace(b"\x08\x05\x10\x04", b"\x08\x02\x10\x04")
    with pytest.raises(ValueError, match=r"does not belong.*is float32 \[4\]: it has int32"):
        jit.load(unpacked(name, tmp_path, pdiparams=integers))


def test_a_missing_file_of_a_folder_is_named(tmp_path):
    (unpacked("1.8.5/network", tmp_path) / "conv2d_0.w_0").unlink()
    with pytest.raises(ValueError, match=r"no file .*conv2d_0\.w_0"):
        jit.load(tmp_path)


def test_a_forged_length_of_a_weight(tmp_path):
    weight = {"#": "p", "A": [0, 1, 1, "w"], "O": {"%": 2, "TT": tensor_type([2**35])}}
    prefix = written(tmp_path, weight, gives=2)
    descriptor = b"\x08\x05\x10\x80\x80\x80\x80\x80\x01"
    record = struct.pack("<IQII", 0, 0, 0, len(descriptor)) + descriptor
    prefix.with_suffix(".pdiparams").write_bytes(record + bytes(2**17))
    with little_memory(), pytest.raises(ValueError, match="truncated"):
        jit.load(prefix)


HUGE = op("full", [], [2], shape=[2**29], value=1.0, dtype="int64")


@pytest.mark.parametrize(
    "operators",
    [
        [HUGE, op("unbind", [2], [4])],
        [HUGE, op("reshape", [1, 2], [4])],
        [HUGE, op("0.split", [2], [4])],
        [HUGE, op("concat", [2], [4])],
        [op("split_with_num", [1], [4], axis=0, num=2**30)],
        [op("spectral_norm", [1, 1, 1], [4], power_iters=2**30)],
        [op("assign_value_", [1], [4], shape=[2**30], values=[1.0])],
    ],
)
def test_a_forged_count(operators, tmp_path):
    with little_memory(), pytest.raises(ValueError, match="its operator"):
        jit.load(written(tmp_path, *operators, gives=4))


def test_splits_are_counted_together(tmp_path):
    def splitting(times):
        splits = [op("split_with_num", [1], [10 + i], axis=0, num=2**16) for i in range(times)]
        firsts = [op("0.slice", [10 + i], [20 + i], index=0) for i in range(times)]
        joined = op("0.combine", range(20, 20 + times), [2]), op("concat", [2], [3])
        return written(tmp_path, *splits, *firsts, *joined, gives=3)

    with pytest.raises(ValueError, match="into more than 262144 values"):
        jit.load(splitting(5))
    jit.load(splitting(1))


def test_a_size_from_a_huge_constant_is_not_computed_on_loading(tmp_path):
    with little_memory():
        operators = HUGE, op("cumsum", [2], [3]), op("max", [3], [4]), op("tile", [1, 4], [5])
        jit.load(written(tmp_path, *operators, gives=5))


def nested(depth, wrap):
    operator = op("relu", [1], [2])
    for level in range(depth):
        operator = wrap(operator, level + 2)
    return operator


def test_nesting(tmp_path):
    def branch(inner, result):
        return op("if", [1000], [result + 1], block(inner, gives=[result]), block(gives=[1]))

    test = op("any", [1], [1000])
    jit.load(written(tmp_path, test, nested(MAX_NESTING, branch), gives=MAX_NESTING + 2))
    with pytest.raises(ValueError, match=f"nest more than {MAX_NESTING} deep"):
        jit.load(written(tmp_path, test, nested(MAX_NESTING + 1, branch), gives=1))
    with pytest.raises(ValueError, match="damaged"):
        decode(b'{"base_code":' + b"[" * 100_000)


def test_nested_loops_cannot_multiply_the_work(tmp_path):
    def growing(inner, result):
        pair, longer = 2000 + result, 3000 + result
        joined = op("0.combine", [-result, result], [pair]), op("concat", [pair], [longer])
        body = block(inner, *joined, arguments=[-result], gives=[1000, longer])
        return op("while", [1000, 1], [result + 1], body)

    with pytest.raises(ValueError, match="traces"):
        jit.load(written(tmp_path, op("any", [1], [1000]), nested(40, growing), gives=42))


def test_a_block_cannot_contain_itself():
    data = exports()["2.6.2/looping"]["inference.pdmodel"]
    assert data.count(b"sub_block\x10\x08\x60\x01") == 1
    with pytest.raises(ValueError, match="block 0 is missing, or belongs to two"):
        decode(data.replace(b"sub_block\x10\x08\x60\x01", b"sub_block\x10\x08\x60\x00"))


def mutated(data, rng):
    """A few bytes of a ProgramDesc, or one value of a JSON program."""
    if data.startswith(b"{"):
        node = document = json.loads(data)
        key = "program"
        while isinstance(node[key], dict | list) and node[key] and rng.random() < 0.98:
            node = node[key]
            keys = range(len(node)) if isinstance(node, list) else node.keys() - {"#", "TT", "OA"}
            key = rng.choice(sorted(keys or node))
        node[key] = rng.choice(ODD_VALUES)
        return json.dumps(document).encode()
    changed = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        changed[rng.randrange(len(data))] = rng.choice([0, 1, 2, 9, 127, rng.randrange(256)])
    return bytes(changed)


def test_mutations_load_or_raise_a_value_error():
    rng, refused = random.Random(0), 0
    files = [item for files in exports().values() for item in files.items()]
    programs = [data for name, data in files if name.endswith(("json", "model", "model__"))]
    for data in programs:
        decode(data)  # What it imports is not to be counted.
    with little_memory():
        for data in programs * 2:
            try:
                decode(mutated(data, rng))
            except ValueError:
                refused += 1
    assert len(programs) // 2 < refused < 2 * len(programs)
