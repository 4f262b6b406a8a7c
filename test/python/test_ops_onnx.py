"""Every record gives eager's values in onnxruntime."""

import re
import zlib
from pathlib import Path

import numpy as np
import pytest

import paddle
from onnx_files import export
from paddle.onnx._export import NEWEST_OPSET, OLDEST_OPSET
from paddle.static import InputSpec
from records import COMPLEXES, all_ops, checks

INEXPRESSIBLE = {"as_complex", "complex", "polar", "view_as_complex"}
INEXPRESSIBLE |= {"signal.istft", "signal.stft"}
INEXPRESSIBLE |= {
    f"fft.{stem}{axes}"
    for stem in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
    for axes in ("", "2", "n")
}
DECOMPOSING = """
    cholesky cholesky_inverse cholesky_solve cond eig eigh eigvals eigvalsh
    householder_product inv lstsq lu lu_solve lu_unpack matrix_rank ormqr pca_lowrank pinv
    qr slogdet solve svd svd_lowrank svdvals triangular_solve
"""
INEXPRESSIBLE |= {"linalg." + name for name in DECOMPOSING.split()}
# Other arguments of these functions export.
PARTLY = {
    "linalg.det:float64",
    "linalg.matrix_norm:singular",
    "linalg.matrix_power:negative",
    "linalg.norm:spectral",
}

OPSETS = range(OLDEST_OPSET, NEWEST_OPSET + 1)


def real_dtypes(op):
    return [dtype for dtype in op.dtypes if dtype not in COMPLEXES]


RECORDS = [op for op in all_ops() if op.samples and real_dtypes(op) and not op.uncapturable]
REFUSED = [op for op in RECORDS if op.name.partition(":")[0] in INEXPRESSIBLE or op.name in PARTLY]
EXPORTED = [op for op in RECORDS if op not in REFUSED and op.result not in COMPLEXES]


def each(ops):
    return pytest.mark.parametrize("op", ops, ids=lambda op: op.name)


def one_more_row(function, operands):
    """The arrays, with a row added to as many of those as long as the first as the op allows."""
    arrays = operands.arrays
    rows = [len(array) if array.ndim else 0 for array in arrays]
    candidates = [i for i, count in enumerate(rows) if count == rows[0] > 1]
    while candidates:
        longer = [
            np.concatenate([x, x[:1]]) if i in candidates else x for i, x in enumerate(arrays)
        ]
        try:
            operands.apply(function, operands.tensors(paddle, longer))
            return longer
        except (AssertionError, IndexError, RuntimeError, ValueError):
            candidates.pop()
    return arrays


def check(folder, op, dtype, dynamic=False, **options):
    """Puts all samples in one model. NumPy has no bfloat16, so that travels as float32."""
    function = checks.resolve(paddle, op)
    samples = [operands for operands, _ in checks.each_sample(op, dtype)]
    dtypes = [name for operands in samples for name in operands.dtypes]

    def feed(arrays_of):
        arrays = [array for operands in samples for array in arrays_of(operands)]
        plain = [name.replace("bfloat16", "float32") for name in dtypes]
        return [paddle.to_tensor(np.asarray(*pair)) for pair in zip(arrays, plain, strict=True)]

    def model(*inputs):
        tensors = iter([x.clone().astype(name) for x, name in zip(inputs, dtypes, strict=True)])
        outputs = []
        for operands in samples:
            outputs += operands.apply(function, [next(tensors) for _ in operands.arrays])
        return [x.astype("float32") if x.dtype == paddle.bfloat16 else x for x in outputs]

    feeds = [feed(lambda operands: operands.arrays)]
    if dynamic:
        feeds.append(feed(lambda operands: one_more_row(function, operands)))
    spec = [
        InputSpec(x.shape if x.shape == y.shape else [None, *x.shape[1:]], x.dtype)
        for x, y in zip(feeds[0], feeds[-1], strict=True)
    ]
    file = export(folder, model, spec, **options)
    for inputs in feeds:
        least = checks.TOLERANCES.get(dtype, 0)
        tolerance = {k: 2 * op.tolerance * max(v, least) for k, v in checks.TOLERANCES.items()}
        file.assert_matches(model, *inputs, tolerance=tolerance)


@each(EXPORTED)
def test_default_opset_with_a_dynamic_first_axis(op, tmp_path):
    check(tmp_path, op, checks.usual_dtype(op), dynamic=not op.fixed_sizes)


@each(EXPORTED)
def test_another_opset_and_dtype(op, tmp_path):
    draw = zlib.crc32(op.name.encode())
    dtypes = real_dtypes(op)
    dtype = dtypes[draw // len(OPSETS) % len(dtypes)]
    oldest = 16 if "bfloat16" in (dtype, op.result) else OLDEST_OPSET
    check(tmp_path, op, dtype, opset_version=max(OPSETS[draw % len(OPSETS)], oldest))


@each(REFUSED)
def test_inexpressible_op_is_refused(op, tmp_path):
    with pytest.raises(NotImplementedError, match="ONNX cannot express"):
        check(tmp_path, op, checks.usual_dtype(op))


def test_docs_list_the_inexpressible_ops():
    page = (Path(__file__).parents[2] / "docs" / "onnx.md").read_text(encoding="utf-8")
    section = page.partition("### Ops that ONNX cannot express")[2].partition("\n#")[0]
    assert set(re.findall(r"`paddle\.([\w.]+)`", section)) == INEXPRESSIBLE
