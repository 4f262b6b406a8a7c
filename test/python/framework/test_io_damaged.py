"""Files that are cut short, foreign or crafted give an error, quickly, and have no other effect."""

import contextlib
import io
import os
import pickle
import random
import struct
from pathlib import Path

import numpy as np
import pytest

import paddle

FIXTURES = sorted(Path(__file__).with_name("checkpoints").glob("*.pd*"))
RECONSTRUCT, EMPTY_ARRAY, _ = np.ones(1).__reduce__()
HUGE = struct.pack("<Q", 2**60)


class Call:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


def array(shape, dtype, data):
    return Call(RECONSTRUCT, EMPTY_ARRAY, (1, shape, dtype, False, data))


def load(data):
    return paddle.load(io.BytesIO(data if isinstance(data, bytes) else pickle.dumps(data, 4)))


def test_no_call_is_made(tmp_path):
    marker = str(tmp_path / "ran")
    for call in (
        Call(os.mkdir, (marker,)),
        Call(eval, (f"open({marker!r}, 'w')", {})),
        Call(np.save, (marker, 1)),
    ):
        for wrapped in (call, array((1,), np.dtype(object), [call])):
            with pytest.raises(pickle.UnpicklingError, match=r"could run code|call of eval"):
                load(wrapped)
    assert os.listdir(tmp_path) == []


def test_a_static_programs_eval_is_matched_not_run():
    assert load([Call(eval, ("data", {"data": np.ones(2)}))])[0].tolist() == [1, 1]


def test_dtype_flags_are_not_believed():
    claims_objects = Call(np.dtype, ("i8", False, True), (3, "<", None, None, None, -1, -1, 63))
    assert load(array((1,), claims_objects, struct.pack("<q", 5))).tolist() == [5]


def record(sizes):
    return bytes(16) + struct.pack("<I", len(sizes) + 2) + b"\x08\x05" + sizes


def doubling_set(key):
    """Each level holds the one before it twice, so comparing two of them takes 2**60 steps."""
    return b"(\x91q%c0" % key + b"(h%c\x85h%cN\x86\x91q%c0" % (key, key, key) * 60


TWIN_SETS = b"\x80\x04" + doubling_set(1) + doubling_set(2) + b"(h\x01h\x02\x91."
BLOB = bytes(10_000)
CRAFTED = {
    "short data": (array((2**40,), np.dtype("f4"), b"1234"), "does not fill"),
    "short object list": (array((9,), np.dtype(object), [1]), "does not fill"),
    "bytes as pointers": (array((1,), np.dtype(object), b"12345678"), "in place of list"),
    "negative size": (array((-1,), np.dtype("u1"), b"1"), "bad shape"),
    "fields": (np.zeros(1, [("a", object)]), "unsupported dtype"),
    "bad text": (array((1,), np.dtype("U1"), b"\xff" * 4), "not Unicode"),
    "bare ndarray": (Call(np.ndarray, ((2**40,),)), "builds no data"),
    "no state": (Call(RECONSTRUCT, (np.ndarray, (2**40,), b"b")), "without its contents"),
    "sized bytes": (Call(bytes, (2**40,)), "in place of bytes"),
    "shared data": ([array((10_000,), np.dtype("u1"), BLOB) for _ in range(9)], "expands"),
    "a class": ([float], "not data"),
    "state of a global": (b"\x80\x02cnumpy\ndtype\n}b.", "attributes for"),
    "extension": (b"\x80\x02\x82\x01.", "opcode 0x82"),
    "huge bytes": (b"\x80\x04\x8e" + HUGE, "truncated"),
    "huge bytearray": (b"\x80\x05\x96" + HUGE, "truncated"),
    "huge frame": (b"\x80\x04\x95" + HUGE, "truncated"),
    "deep key": (b"\x80\x04}N" + b"\x85" * 200_000 + b"Ns.", "key of over"),
    "deep value": (b"\x80\x04N" + b"\x85" * 200_000 + b".", "nests more deeply"),
    "shared sets in a key": (TWIN_SETS, "key of over"),
    "long number as a key": ({2**70_000: 1}, "key of over"),
    "missing piece": ({"UnpackBigParamInfor@@": {"w": {}}}, "a part is missing.*slices"),
    "names as a list": ({"StructuredToParameterName@@": []}, "of the wrong kind"),
    "no operand": (b"\x80\x04R.", "damaged: a part is missing$"),
    "many axes": (record(b"\x10\x01" * 33), "33 axes, and the limit is 32"),
    "huge and empty": (record(b"\x10\0\x10" + b"\xff" * 8 + b"\x7f"), "impossible shape"),
    "huge record": (bytes(16) + b"\x0a\0\0\0\x08\x05\x10" + b"\xff" * 6 + b"\x01", "truncated"),
    "zip": (b"PK\x03\x04" + bytes(20), "zip archive"),
    "lfs": (b"version https://git-lfs", "Git LFS"),
    "text": (b"hello", "starts with b'hello'"),
    "empty": (b"", "empty"),
}


@pytest.mark.parametrize("case", CRAFTED)
def test_refused(case):
    data, words = CRAFTED[case]
    with pytest.raises(ValueError, match=words):
        load(data)


def test_sharing_and_memo_numbers_cost_nothing():
    tree = [np.ones(1)]
    for _ in range(100):
        tree = [tree, tree]
    back = load(tree)
    assert back[0] is back[1]
    assert load(b"\x80\x02K\x07r\xff\xff\xff\x7f.") == 7


def test_the_error_names_the_file(tmp_path):
    path = tmp_path / "model.pdiparams"
    path.write_bytes(FIXTURES[0].with_name("record.pdtensor").read_bytes() * 2)
    with pytest.raises(ValueError, match=r"model\.pdiparams.*several"):
        paddle.load(path)


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.name)
def test_every_truncation(path):
    data = path.read_bytes()
    for length in range(4, len(data)):
        with pytest.raises(EOFError, match=f"truncated: it has {length} bytes"):
            load(data[:length])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.name)
def test_random_damage_loads_or_is_a_value_error(path):
    rng, trials, survivors = random.Random(0), 400, 0
    for _ in range(trials):
        data = bytearray(path.read_bytes())
        data[rng.randrange(len(data))] = rng.randrange(256)
        with contextlib.suppress(ValueError):
            load(bytes(data))
            survivors += 1
    assert 0 < survivors < trials
