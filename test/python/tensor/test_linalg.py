"""What op records leave out: complex gradients, singular and extreme input, and large matrices."""

import contextlib

import numpy as np
import pytest

import paddle
from paddle import _C, linalg
from records import checks, fourier
from records import linalg as factorisations

COMPLEX_RECORDS = [
    op for op in factorisations.OPS + fourier.OPS if op.derivatives and "complex128" in op.dtypes
]


def random(*shape, dtype="float64"):
    rng = np.random.default_rng(shape)
    values = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    return (values if "complex" in dtype else values.real).astype(dtype)


def gradient(function, array):
    x = paddle.to_tensor(array, stop_gradient=False)
    return paddle.grad(function(x).sum(), x)[0].numpy()


@pytest.mark.parametrize("op", COMPLEX_RECORDS, ids=lambda op: op.name)
def test_gradient_for_complex_input(op):
    for operands, label in checks.each_sample(op, "complex128"):
        steps = [random(*array.shape, dtype="complex128") for array in operands.arrays]

        def loss(t, operands=operands, steps=steps):
            tensors = operands.tensors(paddle)
            for i in operands.variables:
                tensors[i] = tensors[i] + t * paddle.to_tensor(steps[i])
            outputs = operands.apply(checks.resolve(paddle, op), tensors)
            inexact = [y for y in outputs if not y.is_integer()]
            weights = [paddle.to_tensor(random(*y.shape, dtype="complex128")) for y in inexact]
            return t + sum((y * w).real().sum() for y, w in zip(inexact, weights, strict=True))

        after, before = (loss(paddle.to_tensor(t, "float64")).item() for t in (1e-6, -1e-6))
        expected = pytest.approx((after - before) / 2e-6, rel=1e-5, abs=1e-5)
        assert gradient(loss, np.zeros(())) == expected, label


@pytest.mark.parametrize(
    "matrix", [[[1, 2], [2, 4]], [[0, 1, 2], [0, 3, 5], [0, 1, 1]], [[0, 0], [0, 0]], [[0]]]
)
def test_gradient_of_a_zero_determinant_is_the_cofactors(matrix):
    matrix = np.array(matrix, float)
    cofactors = [
        (-1) ** (i + j) * np.linalg.det(np.delete(np.delete(matrix, i, 0), j, 1))
        for i, j in np.ndindex(matrix.shape)
    ]
    np.testing.assert_allclose(gradient(linalg.det, matrix).ravel(), cofactors, atol=1e-13)


def test_singular_matrices():
    x = paddle.to_tensor([[[1.0, 2], [2, 4]], [[0, 0], [0, 1]], [[0, 1], [1, 0]]])
    assert linalg.lu(x, get_infos=True)[2].tolist() == [2, 1, 0]
    assert linalg.slogdet(x).tolist() == [[0, 0, -1], [-np.inf, -np.inf, 0]]
    assert linalg.cond(x)[1] == np.inf
    assert not linalg.triangular_solve(x[1], paddle.ones([2, 1])).isfinite().all()


def test_repeated_values_have_gradients():
    for function in linalg.eigvalsh, linalg.svdvals, lambda x: linalg.eigvals(x).real():
        np.testing.assert_allclose(gradient(function, np.eye(3)), np.eye(3))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_input_ends_and_nan_shows(value, dtype):
    x = random(40, 40, dtype=dtype) + 40 * np.eye(40, dtype=dtype)
    x[20, 5] = value
    names = "cholesky cond det eig eigh inv lu matrix_rank pinv qr slogdet svd"
    for name in names.split():
        with contextlib.suppress(ValueError):
            results = getattr(linalg, name)(paddle.to_tensor(x))
            results = results if isinstance(results, tuple) else [results]
            # Infinity may have a finite limit.
            assert value == np.inf or any(y.isnan().any() for y in results), name


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_extreme_scales(scale, dtype):
    x = random(4, 4, dtype=dtype)
    for function in linalg.svdvals, linalg.eigvalsh, lambda x: linalg.qr(x, "r"):
        scaled, plain = (function(paddle.to_tensor(x * s)).numpy() for s in (scale, 1))
        np.testing.assert_allclose(scaled / scale, plain, atol=1e-13)


def awkward_matrices(rows, cols, dtype):
    rng = np.random.default_rng([rows, cols])
    dense, k = random(rows, cols, dtype=dtype), min(rows, cols)
    eye = np.eye(rows, cols, dtype=dtype)
    beside = np.eye(rows, cols, 1, dtype=dtype)
    yield from (dense, eye, beside, beside[::-1, ::-1], eye + beside, 0 * dense, 0 * dense + 1)
    yield dense[:, : k // 2] @ random(k // 2, cols, dtype=dtype)
    yield dense * np.logspace(0, -200, cols)
    yield dense * np.logspace(-30, 0, rows)[:, None] * np.logspace(-30, 0, cols)
    yield eye + 1e-15 * dense
    yield eye * np.abs(np.arange(cols) - k // 2) + beside  # Wilkinson's close pairs
    for _ in range(4):
        yield (eye + beside) * dense * rng.choice([0, 1, 1, 1e-17, 1e-160], dense.shape)
        yield np.round(dense) * (rng.random(dense.shape) < 0.1)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(
    "shape",
    [(1, 1), (2, 2), (1, 5), (3, 2), (9, 9), (21, 21), (70, 9), (33, 47), (97, 97)],
    ids=str,
)
def test_decompositions_of_awkward_matrices(shape, dtype):
    k = min(shape)
    for array in awkward_matrices(*shape, dtype):
        x, square = paddle.to_tensor(array), array[:k, :k] + array[:k, :k].conj().T
        q, r = (y.numpy() for y in linalg.qr(x, "complete"))
        u, s, vh = (y.numpy() for y in linalg.svd(x, full_matrices=True))
        w, v = (y.numpy() for y in linalg.eigh(paddle.to_tensor(square)))
        pairs = [
            (q @ np.triu(r), array),
            (u[:, :k] * s @ vh[:k], array),
            (v * w @ v.conj().T, square),
            (s, np.linalg.svd(array, compute_uv=False)),
            (linalg.svdvals(x).numpy(), s),
            (w, np.linalg.eigvalsh(square)),
            *((basis @ basis.conj().T, np.eye(len(basis))) for basis in (q, u, vh, v)),
        ]
        for got, expected in pairs:
            np.testing.assert_allclose(got, expected, 0, 1e-13 * np.linalg.norm(expected))


def test_small_values_beside_a_huge_one_keep_their_digits():
    x = paddle.block_diag([paddle.to_tensor([[1e17]]), paddle.to_tensor([[2.0, 1], [1, 2]])])
    np.testing.assert_allclose(linalg.eigvalsh(x), [1, 3, 1e17], 1e-6)
    np.testing.assert_allclose(linalg.svdvals(x), [1e17, 3, 1], 1e-6)
    r = linalg.qr(paddle.to_tensor([[1e160, 1], [1e160, 2], [1e160, 4]], "float64"), "r")
    assert r[1, 1].abs().item() == pytest.approx((14 / 3) ** 0.5)


def test_determinant_overflows_only_if_the_result_does():
    x = paddle.diag(paddle.to_tensor([1e30, 1e30, 1e-30, 1e-30]))
    assert linalg.det(x).item() == pytest.approx(1)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_large_matrices(dtype):
    array = random(150, 150, dtype=dtype)
    x, wide = paddle.to_tensor(array), paddle.to_tensor(array[:70])
    definite = x @ x.conj().mT
    lower, (q, r), (u, s, vh) = linalg.cholesky(definite), linalg.qr(wide.mT), linalg.svd(wide)
    (w, v), (values, vectors) = linalg.eigh(definite), linalg.eig(x)
    pairs = [
        (linalg.inv(x) @ x, paddle.eye(150)),
        (lower @ lower.conj().mT, definite),
        (linalg.multi_dot(linalg.lu_unpack(*linalg.lu(wide))), wide),
        (q @ r, wide.mT),
        (u * s @ vh, wide),
        (definite @ v, v * w),
        (x @ vectors, vectors * values),
    ]
    for got, expected in pairs:
        np.testing.assert_allclose(got.numpy(), expected.numpy(), atol=1e-10)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: linalg.lu(x)[0],
        lambda x: linalg.qr(x, "complete")[0].abs(),
        lambda x: linalg.qr(x, "r"),
        lambda x: linalg.multi_dot(linalg.svd(x)[::2]),
        linalg.pinv,
        lambda x: linalg.det(x @ x.T + 1),
        lambda x: linalg.inv(x @ x.T + paddle.eye(x.shape[0])),
        lambda x: paddle.fft.irfft2(paddle.fft.rfft2(x) ** 2, s=(4, 6)),
    ],
)
def test_one_program_serves_tall_and_wide_matrices(function):
    capture = _C.Capture()
    with capture:
        result = function(capture.input([None, None], "float64", None, False)) ** 2
    program, _ = capture.finish([result])
    for array in random(3, 5), random(4, 3), random(4, 4):
        expected = gradient(lambda x: function(x) ** 2, array)
        np.testing.assert_allclose(gradient(lambda x: program([x])[0], array), expected, atol=1e-9)


def test_real_eigenvalues_stay_real_and_pairs_are_conjugate():
    values = linalg.eigvals(paddle.to_tensor(random(9, 9))).numpy()
    np.testing.assert_array_equal(np.sort(values), np.sort(values.conj()))


def test_half_types_compute_in_float32():
    x = paddle.to_tensor([[4, 1], [1, 3]], "float16")
    for function in linalg.inv, linalg.det, linalg.cholesky, linalg.svdvals, linalg.slogdet:
        assert function(x).tolist() == function(x.astype("float32")).astype("float16").tolist()


@pytest.mark.parametrize("pivot", [0, 3])
def test_pivots_out_of_range(pivot):
    with pytest.raises(ValueError, match=r"\[1, 2\]"):
        linalg.lu_unpack(paddle.eye(2), paddle.to_tensor([1, pivot], "int32"))


def test_top_level_and_method_spellings():
    assert paddle.inverse is linalg.inv is paddle.Tensor.inverse
    assert paddle.cholesky is linalg.cholesky is paddle.tensor.linalg.cholesky
    assert paddle.Tensor.stft is paddle.signal.stft
    assert paddle.tensor.linalg.svd is linalg.svd


@pytest.mark.parametrize("n", [1, 4, 5])
def test_frequencies(n):
    np.testing.assert_allclose(paddle.fft.fftfreq(n, 0.5, "float64"), np.fft.fftfreq(n, 0.5))
    np.testing.assert_allclose(paddle.fft.rfftfreq(n, 0.5), np.fft.rfftfreq(n, 0.5), 1e-6)


@pytest.mark.parametrize("n", [4096, 3 * 5 * 7 * 11 * 29, 70001])
def test_long_transforms(n):
    x = random(n, dtype="float32")
    spectrum = paddle.fft.rfft(paddle.to_tensor(x), norm="ortho")
    np.testing.assert_allclose(spectrum, np.fft.rfft(x.astype(float), norm="ortho"), atol=5e-6)
    np.testing.assert_allclose(paddle.fft.irfft(spectrum, n, norm="ortho"), x, atol=5e-6)


def test_transform_of_no_points():
    assert paddle.fft.fft(paddle.zeros([2, 0])).shape == [2, 0]


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_istft_undoes_stft(dtype):
    x, is_real = random(2, 100, dtype=dtype), dtype == "float64"
    options = {"window": paddle.hann_window(16, dtype="float64"), "onesided": is_real}
    spectra = paddle.to_tensor(x).stft(16, **options)
    np.testing.assert_allclose(spectra.istft(16, return_complex=not is_real, **options), x)


def test_odd_arguments():
    rng, linalg = np.random.default_rng(0), paddle.linalg
    a, b = rng.standard_normal((2, 3, 3)), rng.standard_normal((2, 3))
    x, y, z = paddle.to_tensor(a), paddle.to_tensor(b), paddle.to_tensor(b.T * (1 + 2j))
    tall, upper = a.reshape(6, 3), np.triu(a[0])
    for found, wanted in [
        (linalg.matrix_exp(x[0, 0, 0]), np.exp(a[0, 0, 0])),
        (linalg.solve(x, y, left=False), b @ np.linalg.inv(a)),
        (linalg.triangular_solve(x[0], z), np.linalg.solve(upper, z.numpy())),
        (linalg.lu_solve(z, *linalg.lu(x[0]), "C"), np.linalg.solve(a[0].T, z.numpy())),
        (linalg.cov(y[:, :0]), np.full((2, 2), np.nan)),
        (paddle.fft.fft2(x, axes=None), np.fft.fftn(a)),
        (
            linalg.lstsq(x.reshape([6, 3]), y.reshape([6, 1]), 0.9, "gels")[0],
            np.linalg.pinv(tall) @ b.reshape(6, 1),
        ),
    ]:
        np.testing.assert_allclose(found.numpy(), wanted, rtol=1e-10, atol=1e-12, strict=True)
    with pytest.raises(ValueError, match="pinv: rcond must be one number"):
        linalg.pinv(x, paddle.ones([2]))


def test_hermitian_pinv_of_integers_and_of_nan():
    inverse = linalg.pinv(paddle.to_tensor([[2, 9], [0, -4]]), hermitian=True)
    np.testing.assert_allclose(inverse.numpy(), [[0.5, 0], [0, -0.25]], atol=1e-7)
    with pytest.raises(ValueError, match="NaN or infinity"):
        linalg.pinv(paddle.to_tensor([[np.nan, 0], [0, 1]]), hermitian=True)


def test_lstsq_has_a_gradient_where_the_fit_is_exact():
    x = paddle.to_tensor([[1.0, 0], [0, 2], [0, 0]])
    y = paddle.to_tensor([[3.0], [4], [0]], stop_gradient=False)
    linalg.lstsq(x, y)[0].sum().backward()
    np.testing.assert_allclose(y.grad.numpy(), [[1], [0.5], [0]], atol=1e-7)


@pytest.mark.parametrize("stride", [1, 2])
def test_a_long_dot_product_keeps_its_digits(stride):
    x = paddle.full([stride * 2**21], 0.1)[::stride]
    expected = float(np.float32(0.1)) ** 2 * 2**21
    with paddle.amp.auto_cast(dtype="bfloat16"):
        np.testing.assert_allclose(paddle.dot(x, x).item(), expected, 1e-6)
    rows = x.expand([3, -1])
    for total in x @ x, rows @ rows.T:
        np.testing.assert_allclose(total.numpy(), expected, 5e-6)
