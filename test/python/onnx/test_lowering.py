"""What the op records do not reach: control flow, run-time sizes, edge values and old opsets."""

import math

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from onnx_files import export
from paddle import _C
from paddle.static import InputSpec

each_opset = pytest.mark.parametrize("opset", [11, 17, 28])


def branches(x):
    scale = x.abs().max()
    if x.sum() > 0:
        y = x[1:] * scale
    elif x.shape[0] > 3:
        y = x.clone()
        y[0] = 5.0
    else:
        y = paddle.concat([x, x])
    return y, y.shape[0] * scale


def nested_loops(x):
    total = paddle.zeros([3])
    for row in range(x.shape[0]):
        value = x[row].abs() + 1
        while value.sum() > 2:
            value = value / 2 if value[0] > 0.5 else value * 0.7
        total += value * row
    return total


def writes_through_views(x):
    y = x * 1
    y[::2, 1:] = 7.0
    y[::-3] += x[-1]
    y.T[0].add_(x[:, 2])
    y[y < 0] = 0.5
    return y


def repeated_indices(x):
    index = (x[:, 0].abs() * 10).astype("int64") % 2
    overwritten = paddle.zeros([2, 3])
    overwritten[index] = x
    return paddle.index_add(paddle.ones([2, 3]), index, 0, x), overwritten


def sizes_from_values(x):
    picked = x[x > 0]
    count = (x[:, 0] > 0).sum()
    return picked, picked.mean(), paddle.ones([count, 2]), x[:count], paddle.nonzero(x > 1)


def slices(x):
    return x[1:], x[:-1], x[-2:], x[1:4], x[::-1], x[3::-2], x[:1:-1], x[x.shape[0] // 2 :], x[-1]


def gradient(x):
    x = x * 1
    x.stop_gradient = False
    return paddle.grad(F.softmax(x.tanh()).square().sum(), x)


@each_opset
@pytest.mark.parametrize(
    "function",
    [
        *(branches, nested_loops, writes_through_views, repeated_indices),
        *(sizes_from_values, slices, gradient),
    ],
)
def test_programs(function, opset, tmp_path):
    file = export(tmp_path, function, [InputSpec([None, 3])], opset_version=opset)
    for rows in (1, 2, 3, 6):
        x = paddle.randn([rows, 3])
        for sample in (x, -x, -x.abs()):
            file.assert_matches(function, sample)


def test_checks_inside_regions(tmp_path):
    def model(x):
        while x.sum() < 100:
            if x[0] > 10:
                _C.require(x[1] < 0, "the second must be negative")
            x = x * 2
        return x

    file = export(tmp_path, model, [InputSpec([2])])
    file.assert_matches(model, paddle.to_tensor([3.0, -1.0]))
    with pytest.raises(Exception, match="the second must be negative"):
        file(paddle.to_tensor([3.0, 1.0]))


def test_an_assumption_about_sizes_is_checked_at_run_time(tmp_path):
    def model(x):
        return x * (x.shape[0] > 4).__bool__()

    file = export(tmp_path, model, [InputSpec([None])])
    file.assert_matches(model, paddle.randn([5]))
    with pytest.raises(Exception, match="not exported for these sizes"):
        file(paddle.randn([4]))


def test_dynamic_sizes_that_broadcast(tmp_path):
    spec, one, five = [InputSpec([None]), InputSpec([None])], paddle.randn([1]), paddle.randn([5])
    export(tmp_path, paddle.add, spec).assert_matches(paddle.add, one, five)

    def model(x, y):
        return (x + y).mean()

    file = export(tmp_path, model, spec)
    file.assert_matches(model, five, one)
    with pytest.raises(Exception, match="not exported for these sizes"):
        file(one, five)


POOLS = [
    lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
    lambda x: F.max_pool2d(x, 2, 2, 1, ceil_mode=True, return_mask=True),
    lambda x: F.max_pool2d(x, 3, 2, return_mask=True),
    lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
    lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, exclusive=False),
    lambda x: F.avg_pool2d(x, 2, divisor_override=3),
    lambda x: F.adaptive_avg_pool2d(x, [3, 5]),
    lambda x: F.adaptive_max_pool2d(x, [3, 5], return_mask=True),
    lambda x: F.adaptive_max_pool2d(x, 1),
]


@each_opset
@pytest.mark.parametrize("pool", POOLS)
def test_pooling_images_of_any_size(pool, opset, tmp_path):
    file = export(tmp_path, pool, [InputSpec([None, 2, None, None])], opset_version=opset)
    for shape in ([1, 2, 3, 4], [2, 2, 8, 7], [1, 2, 9, 15]):
        file.assert_matches(pool, paddle.randn(shape))


UNARY = [
    *("expm1", "log1p", "log2", "sinh", "cosh", "tan", "asin", "acos", "atan", "asinh", "acosh"),
    *("atanh", "erf", "erfinv", "trunc", "round", "sign"),
]
EDGES = [0.0, 1e-20, 1e-6, 0.3, 0.5, 0.999, 1.0, 1.5, 2.5, 30.0, 1e20, math.inf, math.nan]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 3e-6), ("float64", 1e-12)])
def test_functions_keep_their_precision_and_special_values(dtype, tolerance, tmp_path):
    def model(x):
        pairs = (paddle.atan2, paddle.hypot, paddle.maximum, paddle.remainder, paddle.floor_divide)
        return [getattr(paddle, name)(x) for name in UNARY] + [f(x[:, None], x) for f in pairs]

    x = paddle.to_tensor(EDGES + [-edge for edge in EDGES], dtype)
    for position, (got, wanted) in enumerate(
        zip(export(tmp_path, model, [x])(x), model(x), strict=True)
    ):
        np.testing.assert_allclose(got, wanted.numpy(), rtol=tolerance, err_msg=str(position))


@each_opset
@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_integers_are_exact(dtype, opset, tmp_path):
    def model(x, small):
        y = x[:, None]
        bits = [x & y, x | y, x ^ y, ~x, y << small, y >> small]
        divisor = paddle.where(small == 0, 3, small).astype(dtype)
        limits = [paddle.maximum(x, y), paddle.minimum(x, y), x.max(), x.min(), x.argsort()]
        totals = [x[3:].sum(), x[2:].cumsum(), x[3:6].prod()]
        return [
            *bits,
            y // divisor,
            y % divisor,
            *limits,
            *totals,
            paddle.full_like(x[0], 3) ** small,
        ]

    info = np.iinfo(dtype)
    x = paddle.to_tensor([info.min, info.max, info.max // 64 + 2, -7, -1, 1, 0, 6], dtype)
    small = paddle.to_tensor([-2, 0, 1, 3, 4, info.bits // 2 + 7, info.bits - 1], dtype)
    export(tmp_path, model, [x, small], opset_version=opset).assert_matches(model, x, small)


@each_opset
def test_nan_is_largest(opset, tmp_path):
    def model(x):
        orders = [x.argsort(stable=True), x.argsort(descending=True, stable=True)]
        return [x.max(1), x.min(1), x.argmax(1), x.argmin(1), *orders, *x.topk(2)]

    x = paddle.to_tensor([[1, math.nan, math.inf, 1], [math.inf, 2, 2, math.nan], [3, 0, 3, 0]])
    export(tmp_path, model, [x], opset_version=opset).assert_matches(model, x)


@each_opset
def test_random_draws(opset, tmp_path):
    def model(x):
        draws = [paddle.uniform(x.shape, min=2, max=4) for _ in range(2)]
        dropped = F.dropout(x, 0.25, training=True)
        return *draws, paddle.normal(1.0, 3.0, x.shape), paddle.randint(-2, 3, x.shape), dropped

    file = export(tmp_path, model, [InputSpec([None])], opset_version=opset)
    first, second, normal, integers, dropped = file(paddle.ones([40_000]))
    assert 2 <= first.min() < 2.01 and 3.99 < first.max() <= 4
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05
    assert (normal.mean(), normal.std()) == pytest.approx((1, 3), abs=0.15)
    assert np.bincount(integers + 2) == pytest.approx([8000] * 5, abs=800)
    assert np.unique(dropped) == pytest.approx([0, 4 / 3]) and abs(dropped.mean() - 1) < 0.03


@each_opset
def test_integer_totals_neither_round_nor_saturate(opset, tmp_path):
    def model(x):
        return x.sum(1), x.sum(), x.prod(0), x.prod(1, True), x.astype("int32").prod(), x[:0].prod()

    file = export(tmp_path, model, [InputSpec([None, 3], "int64")], opset_version=opset)
    x = paddle.to_tensor([[2**62 + 1, 2**53 + 1, -3], [2**63 - 1, 5, 7], [-(2**63), -1, 3**30]])
    for rows in (x, x[:1], x[:0]):
        file.assert_matches(model, rows)
    counted = export(tmp_path, lambda x: (x > 0).sum(), [InputSpec([None])], opset_version=opset)
    assert counted.operators == ["Less", "Cast", "ReduceSum"]


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_a_negative_token_is_refused(dtype, tmp_path):
    table = paddle.nn.Embedding(5, 2)
    file = export(tmp_path, table, [InputSpec([None], dtype)])
    file.assert_matches(table, paddle.to_tensor([0, 4], dtype))
    with pytest.raises(Exception, match="out of data bounds"):
        file(paddle.to_tensor([0, -1], dtype))
    positions = export(tmp_path, lambda x: table(paddle.arange(x.shape[0])), [InputSpec([None])])
    assert "Where" not in positions.operators
