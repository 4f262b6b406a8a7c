"""Functions that draw random numbers."""

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16"])
@pytest.mark.parametrize("p", [0.001, 0.25, 0.9])
@pytest.mark.parametrize("mode", ["upscale_in_train", "downscale_in_infer"])
def test_dropout_rate_scale_and_gradient(dtype, p, mode):
    x = paddle.ones([301, 333], dtype)
    x.stop_gradient = False
    y = F.dropout(x, p, mode=mode)
    y.backward()
    values = y.numpy()
    assert np.mean(values == 0) == pytest.approx(p, abs=4 * np.sqrt(p * (1 - p) / values.size))
    scale = 1 / (1 - p) if mode == "upscale_in_train" else 1
    np.testing.assert_allclose(values[values != 0], scale, rtol=2 * np.finfo(dtype).eps)
    np.testing.assert_array_equal(x.grad.numpy(), values)


def test_dropout_repeats_only_after_reseeding():
    x = paddle.ones([1000])
    first, second = F.dropout(x).numpy(), F.dropout(x).numpy()
    assert 0.4 < np.mean(first == second) < 0.6
    paddle.seed(0)
    np.testing.assert_array_equal(F.dropout(x, paddle.to_tensor([0.5])).numpy(), first)


@pytest.mark.parametrize(
    ("function", "shape", "drawn"),
    [
        (lambda x: F.dropout(x, axis=1), (3, 40, 4), (1,)),
        (lambda x: F.dropout(x, axis=[0, 2]), (9, 4, 9), (0, 2)),
        (F.dropout1d, (40, 3), (0,)),
        (F.dropout1d, (9, 9, 3), (0, 1)),
        (F.dropout2d, (9, 9, 3, 2), (0, 1)),
        (lambda x: F.dropout2d(x, data_format="NHWC"), (9, 3, 2, 9), (0, 3)),
        (F.dropout3d, (9, 9, 2, 3, 2), (0, 1)),
        (lambda x: F.dropout3d(x, data_format="NDHWC"), (9, 2, 3, 2, 9), (0, 4)),
        (F.feature_alpha_dropout, (9, 9, 3), (0, 1)),
    ],
)
def test_whole_slices_are_dropped(function, shape, drawn):
    y = function(paddle.ones(shape)).numpy()
    assert tuple(axis for axis in range(y.ndim) if np.ptp(y, axis).any()) == drawn
    assert len(np.unique(y)) == 2


def test_dropout_in_place():
    x = paddle.ones([100])
    assert F.dropout(x, inplace=True) is x
    assert set(x.tolist()) == {0.0, 2.0}


def test_dropout_outside_training_does_not_alias_its_input():
    x = paddle.ones([3])
    F.dropout(x, training=False).zero_()
    assert x.tolist() == [1, 1, 1]


@pytest.mark.parametrize("p", [0.1, 0.6])
def test_alpha_dropout_keeps_mean_and_variance(p):
    y = F.alpha_dropout(paddle.randn([200_000]), p).numpy()
    assert (y.mean(), y.var()) == pytest.approx((0, 1), abs=0.02)
    assert np.unique(y, return_counts=True)[1].max() / y.size == pytest.approx(p, abs=0.01)


def test_rrelu_draws_a_slope_for_each_negative_element():
    x = paddle.to_tensor(np.tile(np.float32([-1, 1]), (5000, 1)), stop_gradient=False)
    y = F.rrelu(x, 0.25, 0.5)
    y.backward()
    slopes = (y / x).numpy()
    assert (slopes[:, 1] == 1).all()
    quantiles = np.quantile(slopes[:, 0], [0, 0.5, 1])
    np.testing.assert_allclose(quantiles, [0.25, 0.375, 0.5], atol=0.01)
    np.testing.assert_array_equal(x.grad.numpy(), slopes)


def test_attention_drops_weights():
    query, value = paddle.zeros([1, 64, 1, 64]), paddle.eye(64).reshape([1, 64, 1, 64])
    weights = F.scaled_dot_product_attention(query, query, value, dropout_p=0.25).numpy()
    assert np.mean(weights == 0) == pytest.approx(0.25, abs=0.03)
    np.testing.assert_allclose(weights[weights != 0], 1 / 48, rtol=1e-6)


def test_gumbel_softmax_draws_from_the_softmax():
    paddle.seed(0)
    chances = np.float32([0.1, 0.2, 0.7])
    logits = paddle.to_tensor(np.log(np.tile(chances, (20000, 1))), stop_gradient=False)
    draws = F.gumbel_softmax(logits, 0.5, hard=True)
    assert set(np.unique(draws.numpy())) == {0, 1}
    np.testing.assert_allclose(draws.numpy().mean(0), chances, atol=0.015)
    paddle.seed(0)
    soft = F.gumbel_softmax(logits, 0.5)
    gradients = [paddle.grad(y[:, 0].sum(), logits)[0].numpy() for y in (draws, soft)]
    np.testing.assert_array_equal(*gradients)


@pytest.mark.parametrize(("wanted", "count"), [(2, 3), (6, 6)])
def test_class_center_sample_keeps_every_label(wanted, count):
    label = paddle.to_tensor([5, 1, 5, 8], "int32")
    positions, kept = F.class_center_sample(label, 10, wanted)
    assert positions.tolist() == [1, 0, 1, 2] and positions.dtype == kept.dtype == paddle.int32
    assert kept.tolist()[:3] == [1, 5, 8] and len(set(kept.tolist())) == len(kept) == count


def test_fractional_pooling_draws_its_windows():
    paddle.seed(0)
    x = paddle.arange(25.0).reshape([1, 1, 1, 25])
    ends = {tuple(F.fractional_max_pool2d(x, [1, 7]).flatten().tolist()) for _ in range(20)}
    assert len(ends) > 2
    assert all(set(np.diff([-1, *row])) == {3, 4} and row[-1] == 24 for row in ends)


def test_a_captured_dropout_takes_its_rate_when_it_runs():
    paddle.seed(0)
    static, x = paddle.jit.to_static(F.dropout, full_graph=True), paddle.ones([10000])
    for p, values in (0.0, {1}), (0.75, {0, 4}), (1.0, {0}):
        y = static(x, paddle.to_tensor(p)).numpy()
        assert set(y) == values and abs((y == 0).mean() - p) < 0.02
    with pytest.raises(ValueError, match=r"dropout.*\[0, 1\]"):
        static(x, paddle.to_tensor(1.5))
