"""Programs that PaddlePaddle saved, and a way to write others by hand."""

import functools
import io
import json
import tarfile
from pathlib import Path, PurePath

import numpy as np

from paddle.jit.upstream.formats import PIR_TENSOR, PIR_TYPES

ARCHIVES = Path(__file__).parent / "jit" / "upstream" / "exports"


@functools.cache
def exports():
    """The files of each program, under names like "2.6.2/pooling"."""
    found = {}
    for path in sorted(ARCHIVES.glob("*.tar.xz")):
        with tarfile.open(path) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                name = PurePath(member.name)
                found.setdefault(str(name.parent), {})[name.name] = archive.extractfile(
                    member
                ).read()
    return found


def unpacked(name, folder, **replaced):
    """The path that the loaders take. A keyword replaces the file with that suffix."""
    for file, data in exports()[name].items():
        (folder / file).write_bytes(replaced.get(PurePath(file).suffix[1:], data))
    return folder if "__model__" in exports()[name] else folder / "inference"


def cases(name):
    """Each input, with PaddlePaddle's outputs."""
    arrays = dict(np.load(io.BytesIO(exports()[name]["cases.npz"])))
    for i in range(2):
        yield (
            arrays[f"input_{i}"],
            [y for key, y in arrays.items() if key.startswith(f"output_{i}_")],
        )


def assert_same(outputs, wanted):
    outputs = outputs if isinstance(outputs, list) else [outputs]
    for position, (ours, theirs) in enumerate(zip(outputs, wanted, strict=True)):
        message = f"output {position}"
        np.testing.assert_allclose(
            np.asarray(ours), theirs, 1e-4, 2e-5, err_msg=message, strict=True
        )


def _tagged(value):
    if isinstance(value, list):
        return {"#": "0.a_array", "D": [_tagged(item) for item in value]}
    kinds = {bool: "bool", int: "i64", float: "f64", str: "str"}
    return {"#": f"0.a_{kinds[type(value)]}", "D": value}


def tensor_type(shape, dtype="float32"):
    return {"#": PIR_TENSOR, "D": [{"#": PIR_TYPES[dtype]}, shape, "NCHW", [], 0]}


def op(kind, operands=(), results=(), *blocks, **attributes):
    """A PIR operator on numbered values. Only an input's type is read, so all have that one."""
    return {
        "#": kind if "." in kind else f"1.{kind}",
        "I": [{"%": number} for number in operands],
        "O": [{"%": number, "TT": tensor_type([-1])} for number in results],
        "A": [{"N": name, "AT": _tagged(value)} for name, value in attributes.items()],
        "regions": [{"blocks": [entry]} for entry in blocks],
    }


def block(*operators, arguments=(), gives=()):
    return {"args": [{"#": n} for n in arguments], "ops": [*operators, op("2.yield", gives)]}


def written(folder, *operators, gives):
    """The prefix of a program whose value 1 is the input, a float32 vector."""
    fetch = op("fetch", [gives], name="y", col=0)
    main = {"args": [], "ops": [op("data", [], [1], name="x"), *operators, fetch]}
    document = {"base_code": {"magic": "pir"}, "program": {"regions": [{"blocks": [main]}]}}
    (folder / "model.json").write_text(json.dumps(document))
    return folder / "model"
