"""Corners of the core that ordinary programs seldom reach."""

import gc
import itertools
import threading

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from paddle import _C


def leaf(values, dtype="float32"):
    return paddle.to_tensor(values, dtype=dtype, stop_gradient=False)


def test_half_parameters_beside_a_float32_input():
    x = paddle.to_tensor([[1.0, 2.0, 3.0, 4.0]])
    got = F.layer_norm(x, 4, paddle.ones([4], "float16"))
    np.testing.assert_array_equal(got.numpy(), F.layer_norm(x, 4).numpy())


def test_write_through_a_view_whose_base_has_shrunk():
    base, w = paddle.zeros([400_000]), leaf(np.ones(10))
    view = base[-10:]
    base.data = base[:1]
    view[:] = w
    view.sum().backward()
    assert base.stop_gradient
    assert w.grad.tolist() == [1] * 10


def test_threads_add_to_one_gradient():
    w = leaf(np.zeros(1 << 18))
    threads = [
        threading.Thread(target=lambda: [w.sum().backward() for _ in range(50)]) for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (w.grad == 200).all()


class PassAndDouble(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        return x

    @staticmethod
    def backward(ctx, grad):
        return grad.scale_(2.0)


def test_py_layer_owns_its_gradients_and_outputs():
    a, b = leaf([1.0, 1.0]), leaf([1.0, 1.0])
    y = PassAndDouble.apply(a)
    (y.add_(b)).sum().backward()
    assert (a.tolist(), a.grad.tolist(), b.grad.tolist()) == ([1, 1], [2, 2], [1, 1])


def test_py_layer_outputs_do_not_share_memory():
    class Twice(paddle.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x):
            doubled = 2 * x
            return doubled, doubled[:]

        @staticmethod
        def backward(ctx, first, second):
            return 2 * (first + second)

    x = paddle.to_tensor([1.0], stop_gradient=False)
    first, second = Twice.apply(x)
    first.scale_(3)
    second.backward()
    assert (second.item(), x.grad.item()) == (2, 2)


def test_view_follows_a_write_to_a_base_that_is_then_stopped():
    x = leaf([1.0])
    y = x * 1
    view = y[:]
    y.scale_(3.0)
    y.stop_gradient = True
    view.sum().backward()
    assert x.grad.item() == 3


def test_view_keeps_retaining_its_gradient_after_a_write():
    y = (leaf([1.0, 2.0]) * 1)[0]
    y.retain_grads()
    y.scale_(3.0)
    y.backward()
    assert y.grad.item() == 1


def test_in_place_op_does_not_guard_what_no_gradient_needs():
    x = leaf([2.0])
    h, t = x * 1, paddle.to_tensor([5.0])
    t.multiply_(h)
    h.scale_(2.0)
    t.backward()
    assert x.grad.item() == 5


@pytest.mark.parametrize("captured", [False, True])
def test_assigning_to_the_data_of_a_gradient_changes_it(captured):
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)

    def step(factor):
        (x * x).sum().backward()
        x.grad.data *= factor

    if captured:
        step = paddle.jit.to_static(step)
    for expected in ([6, 12], [24, 48]):
        step(paddle.to_tensor(3.0))
        assert x.grad.tolist() == expected
    before, ones = x.grad.data, paddle.ones([2])
    x.grad.data = ones
    x.sum().backward()
    assert (x.grad.tolist(), before.tolist(), ones.tolist()) == ([2, 2], [24, 48], [1, 1])


def test_a_hook_is_removed_after_a_write():
    x = paddle.to_tensor([1.0], stop_gradient=False)
    y = x * 2
    removed, _ = y.register_hook(lambda grad: grad * 100), y.register_hook(lambda grad: grad * 5)
    y.scale_(3)
    assert (removed.remove(), removed.remove()) == (True, False)
    y.backward()
    assert x.grad.item() == 30


@pytest.mark.parametrize("captured", [False, True])
@pytest.mark.parametrize("is_view", [False, True])
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda y: y.unsqueeze_(0), [[1, 2], [3, 4]]),
        (lambda y: y.flatten_(), [[1, 2], [3, 4]]),
        (lambda y: y.t_(), [[1, 3], [2, 4]]),
        (lambda y: y.cast_("float64"), [[1, 2], [3, 4]]),
        (lambda y: y.resize_([3]), [[1, 2], [3, 0]]),
    ],
)
def test_a_change_of_form_under_no_grad_keeps_the_history(change, expected, is_view, captured):
    def loss(x):
        y = x[:] if is_view else x * 1
        with paddle.no_grad():
            change(y)
        return (y.flatten() * paddle.arange(1, y.size + 1, dtype=y.dtype)).sum()

    x = paddle.ones([2, 2]).requires_grad_()
    (paddle.jit.to_static(loss, full_graph=True) if captured else loss)(x).backward()
    assert x.grad.tolist() == expected


@pytest.mark.parametrize(
    "fill",
    [
        lambda x, value: paddle.full([1], value, x.dtype),
        paddle.full_like,
        lambda x, value: x.fill_(value),
        lambda x, value: x.masked_fill(x == x, value),
    ],
)
def test_a_fill_value_past_64_bits(fill):
    for edge, beyond in ((2**63 - 1, 2**63), (-(2**63), -(2**63) - 1)):
        assert fill(paddle.to_tensor([0]), edge).item() == edge
        with pytest.raises(ValueError, match="64 bits"):
            fill(paddle.to_tensor([0]), beyond)
    assert fill(paddle.to_tensor([0.0]), 2**70).item() == 2**70


def test_writing_into_a_gradient_leaks_nothing():
    gc.collect()
    before = _C.memory_stats()["allocated"]
    p = leaf(np.ones(10_000))
    p.sum().backward()
    p.grad.add_(p * 0.5)
    assert p.grad[0].item() == 1.5
    del p
    assert _C.memory_stats()["allocated"] == before


@pytest.mark.parametrize("values", [[1e-30, 1e-30], [1e30, 1e30], [np.inf, 2], [0, 3]])
def test_prod_gradient_needs_no_division(values):
    x = leaf(values)
    x.prod().backward()
    np.testing.assert_array_equal(x.grad.numpy(), np.float32(values[::-1]))


def test_complex_prod():
    assert paddle.to_tensor([1j, 2, 1 + 1j]).prod().item() == -2 + 2j


def test_bce_of_a_certain_mistake_is_finite():
    p = leaf([0.0, 1e-40, 1.0])
    loss = F.binary_cross_entropy(p, paddle.to_tensor([1.0, 1.0, 0.0]), reduction="none")
    loss.sum().backward()
    np.testing.assert_allclose(loss.numpy(), [100, 92.1034, 100], rtol=1e-5)
    np.testing.assert_allclose(p.grad.numpy(), [-1e12, -1e12, 1e12])


def test_unsigned_numpy_scalars_are_numbers():
    assert (paddle.ones([1]) * np.uint16(3) * np.uint64(2)).item() == 6


def test_assignment_from_borrowed_memory_of_the_target():
    x = paddle.arange(4.0)
    x[[3, 2, 1, 0]] = paddle.from_dlpack(x)
    assert x.tolist() == [3, 2, 1, 0]


def test_empty_ellipsis_parts_indices():
    assert paddle.zeros([2, 3, 4])[:, [0], ..., [0]].shape == [1, 2]


def test_list_of_tensors_does_not_drop_gradients():
    with pytest.raises(ValueError, match="stack them"):
        paddle.zeros([2])[:] = [leaf(1.0), leaf(2.0)]


def test_failed_division_in_place_changes_nothing():
    x = paddle.to_tensor([8, 8, 8])
    with pytest.raises(ValueError, match="division by zero"):
        x.floor_divide_(paddle.to_tensor([2, 0, 2]))
    assert x.tolist() == [8, 8, 8]


def test_uniform_over_the_whole_float_range():
    values = paddle.uniform([1000], min=-3e38, max=3e38).numpy()
    assert -3e38 <= values.min() < -2e38 < 2e38 < values.max() < 3e38


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [("LayerNorm", [6]), ("GroupNorm", [2, 4]), ("InstanceNorm2D", [4]), ("BatchNorm2D", [4])],
)
def test_an_empty_batch_gives_a_captured_norm_zero_gradients(kind, sizes):
    norm = getattr(paddle.nn, kind)(*sizes)
    spec = paddle.static.InputSpec([None, 4, 6, 6])
    static = paddle.jit.to_static(norm, input_spec=[spec], full_graph=True)
    for batch in (2, 0):
        norm.clear_gradients()
        x = leaf(np.ones((batch, 4, 6, 6)))
        static(x).sum().backward()
    assert x.grad.shape == x.shape
    assert norm.bias.grad.tolist() == [0] * norm.bias.size
    assert all(not each.grad.numpy().any() for each in norm.parameters() if each.trainable)


def test_huge_stride_and_pool_size():
    x = leaf(np.ones((1, 4, 5, 5)))
    F.conv2d(x, paddle.ones([1, 4, 3, 3]), stride=2**31 - 1).backward()
    assert x.grad.sum().item() == 36
    with pytest.raises(MemoryError):
        F.adaptive_avg_pool2d(x, [2**30, 2**20])


@pytest.mark.parametrize("padding", [0, 1, [3, 0, 1, 2]])
@pytest.mark.parametrize("spoiled", [False, True])
def test_winograd_matches_float64_and_keeps_nan_local(padding, spoiled):
    rng = np.random.default_rng(0)
    x, w, b = (rng.normal(size=shape) for shape in [(9, 37, 23, 18), (70, 37, 3, 3), 70])
    if spoiled:
        x[0, 0, 5, 5] = np.nan
    results = {}
    for dtype in ("float32", "float64"):
        inputs = [leaf(array, dtype) for array in (x, w, b)]
        y = F.conv2d(*inputs, padding=padding)
        results[dtype] = [t.numpy() for t in (y, *paddle.grad(y, inputs, y.detach()))]
    for got, expected in zip(*results.values(), strict=True):
        np.testing.assert_allclose(
            got, expected, atol=1e-5 * np.nanmax(np.abs(expected), initial=0)
        )


def test_results_too_large_for_the_cache():
    x = paddle.arange(3001 * 3001, dtype="float32").reshape([3001, 3001])
    np.testing.assert_array_equal((x + x[0]).numpy(), x.numpy() + x.numpy()[0])


def test_large_product_with_bias_and_transposes():
    rng = np.random.default_rng(0)
    x, w, b = (rng.normal(size=shape).astype("float32") for shape in [(770, 801), (799, 801), 799])
    got = F.linear(paddle.to_tensor(x), paddle.to_tensor(w).T, paddle.to_tensor(b))
    np.testing.assert_allclose(got.numpy(), x.astype("float64") @ w.T + b, atol=2e-4)


@pytest.mark.usefixtures("each_device")
@pytest.mark.parametrize("shape", [(1, 9, 40), (1, 1, 9, 40), (9, 1, 1, 40), (2, 1, 9, 40)])
def test_kernels_ignore_the_stride_of_an_axis_of_size_one(shape):
    values = np.random.default_rng(0).standard_normal(shape, np.float32)
    weight = paddle.ones([40, 17]).cumsum(1)
    kernels = [lambda x: x @ weight, lambda x: x.mT @ x, lambda x: x.cumsum(-1), lambda x: x.sum(0)]
    kernels += [paddle.nn.functional.softmax, lambda x: paddle.nn.functional.layer_norm(x, 40)]
    for order in itertools.permutations(range(len(shape) - 1)):
        view = paddle.to_tensor(values).transpose([*order, -1])
        for kernel in kernels:
            expected = kernel(paddle.to_tensor(view.numpy())).numpy()
            np.testing.assert_allclose(kernel(view).numpy(), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("shape", [(512, 77), (2048, 4099), (3, 1024, 40)])
@pytest.mark.parametrize("dtypes", [("float32",) * 2, ("float64",) * 2, ("int16", "int32")])
def test_a_transposed_copy_whose_rows_are_a_power_of_two_apart(shape, dtypes):
    x = np.arange(np.prod(shape)).reshape(shape).astype(dtypes[0])
    copy = paddle.to_tensor(x).mT.astype(dtypes[1]).contiguous()
    assert np.array_equal(copy.numpy(), x.swapaxes(-1, -2))
