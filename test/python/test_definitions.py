"""Kernels against their plain definitions, on odd sizes, strides, empty tensors and NaN."""

import itertools

import numpy as np
import pytest
from scipy import fft

import paddle
from paddle import _C

LAYOUTS = ("dense", "strided", "reversed", "channels_last")


def data(*shape, dtype="float32", spoiled=False):
    rng = np.random.default_rng(shape)
    array = np.array(rng.uniform(-3, 3, shape)).astype(dtype)
    if spoiled and array.size:
        array.flat[rng.integers(array.size, size=3)] = np.nan
    return array


def laid_out(array, layout):
    if layout == "strided":
        return paddle.to_tensor(np.repeat(array, 2, -1))[..., ::2]
    if layout == "reversed":
        return _C.flip(paddle.to_tensor(array[..., ::-1].copy()), -1)
    if layout == "channels_last":
        return paddle.to_tensor(np.moveaxis(array, 1, -1).copy()).moveaxis(-1, 1)
    return paddle.to_tensor(array)


def by_definition(op, function, *operands):
    types = [(x.shape, x.dtype) for x in operands]
    with _C.Capture() as capture:
        inputs = [capture.input(shape, dtype, "cpu", True) for shape, dtype in types]
        captured, _ = capture.finish([function(*inputs)])
    program = captured.program.simplified([op])
    assert op not in {node.op for node in program.nodes}
    return _C.Function(program)(operands)[0]


def check(op, function, *operands):
    got, expected = function(*operands), by_definition(op, function, *operands)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(got.numpy(), expected.numpy(), 2e-5, 2e-5)


# Where a place falls on a pixel, rounding picks its weightless neighbour, which may hold a NaN.
# These sizes avoid that.
RESIZES = [
    ((2, 3, 11), [30]),
    ((1, 1, 1, 1), [3, 2]),
    ((2, 11, 7, 5), [1, 14]),
    ((3, 9, 37, 41), [54, 18]),
    ((1, 5, 6, 9), [6, 4]),
    ((2, 3, 3, 4, 5), [8, 2, 10]),
    ((0, 3, 4, 4), [5, 5]),
    ((2, 0, 4, 4), [5, 5]),
]
PLACEMENTS = ("asymmetric", "half_pixel", "align_corners")


@pytest.mark.parametrize(
    ("mode", "placement"),
    [("nearest", "asymmetric"), *itertools.product(("linear", "cubic"), PLACEMENTS)],
)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_resize_and_its_adjoint(mode, placement, layout):
    for (shape, size), spoiled in itertools.product(RESIZES, (False, True)):
        if mode == "cubic" and len(size) == 3:
            continue

        def resize(x, size=size):
            return _C.resize(x, size, mode, placement, [])

        def adjoint(x, grad, resize=resize):
            x = x.detach()
            x.stop_gradient = False
            return paddle.grad(resize(x), x, grad)[0]

        x = laid_out(data(*shape, spoiled=spoiled), layout)
        check("resize", resize, x)
        check("resize", adjoint, x, laid_out(data(*shape[:2], *size, spoiled=spoiled), layout))


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize_by_factors(mode):
    placement = "asymmetric" if mode == "nearest" else "half_pixel"
    x = paddle.to_tensor(data(2, 3, 9, 7))
    for factors in ([1.05, 2.3], [0.45, 1.0], [1.01, 1.01]):
        size = [int(n * factor) for n, factor in zip(x.shape[2:], factors, strict=True)]
        check("resize", lambda x, n=size, f=factors: _C.resize(x, n, mode, placement, f), x)


@pytest.mark.parametrize("nearest", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("shape", "points"),
    [
        ((2, 3, 7), (9,)),
        ((3, 11, 5, 6), (37, 19)),
        ((2, 1, 1, 1), (4, 3)),
        ((1, 2, 3, 4, 5), (2, 3, 7)),
        ((2, 3, 4, 4), (0, 3)),
        ((0, 3, 4, 4), (2, 3)),
    ],
)
def test_sample(shape, points, layout, nearest):
    places = data(len(shape) - 2, shape[0], *points, spoiled=True) * 2 + 2
    places.flat[:4] = [np.inf, -1e30, 0.5, -1][: places.size]
    coordinates = [laid_out(along, layout) for along in places]
    x = laid_out(data(*shape, spoiled=True), layout)
    check("sample", lambda x, *at: _C.sample(x, at, nearest), x, *coordinates)


@pytest.mark.parametrize("combine", ["multiply", "maximum", "minimum", "logaddexp"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_scan(combine, layout):
    for shape, axis in itertools.product([(3, 1), (5, 13), (2, 0), (1031, 9)], (0, 1)):
        arrays = [1 + data(*shape, dtype="float64", spoiled=True) / 9]
        arrays.append(np.where(data(*shape) > 2, -np.inf, data(*shape)).astype("float64"))
        if combine == "multiply":
            arrays.pop()  # Whether infinity meets an underflow depends on the order.
        if combine != "logaddexp":
            arrays.append(data(*shape, dtype="int32"))
        for array in arrays:
            check("scan", lambda x, axis=axis: _C.scan(x, axis, combine), laid_out(array, layout))


@pytest.mark.parametrize("right", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "uint8", "int64"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_searchsorted(right, dtype, layout):
    def values(*shape):
        return np.abs(data(*shape, spoiled="float" in dtype) * 3).round().astype(dtype)

    for batch, length, count in [(1, 1, 1), (3, 7, 33), (5, 64, 411), (2, 0, 3), (2, 3, 0)]:
        rows, targets = np.sort(values(batch, length)), values(batch, count)
        operands = laid_out(rows, layout), laid_out(targets, layout)
        check("searchsorted", lambda *both: _C.searchsorted(*both, right), *operands)
        side = "right" if right else "left"
        expected = [np.searchsorted(*pair, side) for pair in zip(rows, targets, strict=True)]
        np.testing.assert_array_equal(_C.searchsorted(*operands, right).numpy(), expected)


ALONG = [((1,), 3), ((5, 1, 3), 4), ((7, 9), 1), ((3, 4099, 2), 5), ((0, 3), 2), ((2, 3), 0)]


def along_axis_calls(layout, dtype):
    for shape, count in ALONG:
        for axis, size in enumerate(shape):
            picked = [*shape[:axis], count if size else 0, *shape[axis + 1 :]]
            index = np.random.default_rng(0).integers(-size, size or 1, picked)
            arrays = [
                data(*each, dtype=dtype, spoiled="float" in dtype) for each in (shape, picked)
            ]
            style = layout if len(shape) > 1 else "dense"
            yield *(laid_out(array, style) for array in (arrays[0], index, arrays[1])), axis


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "int64"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_lookups_along_an_axis(layout, dtype):
    for x, index, values, axis in along_axis_calls(layout, dtype):
        expected = np.take_along_axis(x.numpy(), index.numpy(), axis)
        np.testing.assert_array_equal(_C.take_along_axis(x, index, axis).numpy(), expected)
        for combine in ("assign", "add", "multiply", "maximum", "minimum"):

            def put(*operands, axis=axis, combine=combine):
                return _C.combine_along_axis(*operands, axis, combine)

            check("put_along", put, x, index, values)


@pytest.mark.parametrize("reduce", ["mul", "amax", "amin"])
@pytest.mark.parametrize("include_self", [False, True])
def test_folds_are_the_same_with_a_gradient(reduce, include_self):
    for x, index, values, axis in along_axis_calls("dense", "float64"):
        plain = paddle.put_along_axis(x, index, values, axis, reduce, include_self)
        values.stop_gradient = False
        recorded = paddle.put_along_axis(x, index, values, axis, reduce, include_self)
        np.testing.assert_allclose(plain.numpy(), recorded.numpy(), 1e-12)


@pytest.mark.parametrize("stray", [-4, 3, 2**62])
def test_a_stray_index_along_an_axis_raises(stray):
    x, index = paddle.zeros([9000, 3]), paddle.zeros([9000, 3], "int64")
    index[-1, -1] = stray
    with pytest.raises(IndexError, match=rf"\[-3, 3\), but got {stray}"):
        _C.take_along_axis(x, index, 1)
    with pytest.raises(IndexError, match=rf"\[-3, 3\), but got {stray}"):
        _C.put_along_axis(x, index, x, 1, True)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "int32", "int64"])
def test_gcd_with_the_longest_chains(dtype):
    limits, numbers = np.iinfo(dtype), [0, 1]
    while sum(numbers[-2:]) <= limits.max:
        numbers.append(sum(numbers[-2:]))
    numbers += [limits.max, 12, 18]
    numbers += [-n for n in numbers] + [limits.min] if limits.min else []
    array = np.array(numbers, dtype)
    for x, y in [(array[:, None], array), (array, array[::-1]), (array[:0], array[:1])]:
        operands = laid_out(x, "strided"), laid_out(y, "reversed")
        for got in _C.gcd(*operands), by_definition("gcd", _C.gcd, *operands):
            np.testing.assert_array_equal(got.numpy(), np.gcd(x, y))


def test_medians_of_the_least_and_largest_numbers():
    least, largest = np.finfo("float64").smallest_subnormal, np.finfo("float64").max
    for value in least, largest, np.inf:
        assert paddle.median(paddle.to_tensor(np.full(2, value))).item() == value


@pytest.mark.parametrize("length", [*range(1, 11), 23, 48, 49])
@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize(("rows", "dtype"), [(3, "float32"), (37, "float32"), (37, "float64")])
def test_short_rows_sort_stably(length, descending, rows, dtype):
    x = data(rows, length, dtype=dtype, spoiled=True).round()
    keys = np.where(np.isnan(x), np.inf, x) * (-1 if descending else 1)
    for count in {1, (length + 1) // 2, length}:
        order = _C.argsort(paddle.to_tensor(x), 1, descending, count).numpy()
        np.testing.assert_array_equal(order, np.argsort(keys, 1, "stable")[:, :count])


@pytest.mark.parametrize("dtype", ["bool", "float32", "int64", "complex64"])
@pytest.mark.parametrize("shape", [(4099, 3, 2), (3, 67, 2, 3, 5), (2, 9, 71), (131, 8, 13)])
def test_every_order_of_axes_is_copied_and_broadcast(shape, dtype):
    array = data(*shape).round().astype(dtype)
    for order in itertools.islice(
        itertools.permutations(range(len(shape))), 0, None, len(shape) - 2
    ):
        x, expected = paddle.to_tensor(array).transpose(order), array.transpose(order)
        np.testing.assert_array_equal(x.clone().numpy(), expected)
        np.testing.assert_array_equal(x.astype("complex128").numpy(), expected)
        np.testing.assert_array_equal((x == x[:, :1]).numpy(), expected == expected[:, :1])


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_fourier_transforms_of_any_length_and_batch(name, dtype):
    """Few rows go one at a time, and more go a vector abreast, with a remainder."""
    tolerance = 100 * np.finfo(dtype).eps
    for rows, length in itertools.product((1, 3, 19), (1, 2, 3, 8, 30, 127, 1024, 1031, 9000)):
        x = data(rows, length, dtype=dtype)
        if name not in ("rfft", "ihfft"):
            x = x + 1j * x[:, ::-1]
        got = getattr(paddle.fft, name)(laid_out(x, "strided"), length).numpy()
        expected = getattr(fft, name)(x, length)
        assert got.dtype == expected.dtype
        np.testing.assert_allclose(got, expected, 0, tolerance * np.abs(expected).max())


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_a_nan_stays_in_its_signal(name):
    x = data(11, 30)
    x[5, 7] = np.nan
    y = getattr(paddle.fft, name)(paddle.to_tensor(x)).numpy()
    assert np.isnan(y).any(1).tolist() == [row == 5 for row in range(11)]


def test_programs_with_these_primitives_and_long_formulas_are_saved(tmp_path):
    def function(x):
        image = paddle.nn.functional.interpolate(x, scale_factor=1.5, mode="bicubic")
        read = paddle.nn.functional.grid_sample(image, x[..., :2] / 3, padding_mode="border")
        special = paddle.lgamma(x) + paddle.polygamma(x, 8) + paddle.gammainc(x.abs(), x * x)
        return read, special, paddle.cumprod(x, 3), paddle.searchsorted(x.sort(), x)

    x = paddle.to_tensor(data(2, 3, 4, 5))
    spec = [paddle.static.InputSpec([None, 3, 4, 5])]
    paddle.jit.save(paddle.jit.to_static(function, spec, full_graph=True), str(tmp_path / "model"))
    for got, expected in zip(paddle.jit.load(str(tmp_path / "model"))(x), function(x), strict=True):
        np.testing.assert_allclose(got.numpy(), expected.numpy(), 1e-5, 1e-6)
