"""What the op records cannot express: side effects, spellings of arguments, singular points."""

import math
import operator

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from records import all_ops, checks

OPS = [op for op in all_ops() if op.name.startswith("nn.functional.")]


def tensor(values):
    return paddle.to_tensor(values, "float32", stop_gradient=False)


def ramp(*shape):
    return tensor(np.arange(math.prod(shape)).reshape(shape))


def assert_values(x, wanted):
    np.testing.assert_allclose(x.numpy(), wanted, rtol=1e-5, atol=1e-6)


def test_every_function_has_a_record():
    covered = {operator.attrgetter(op.name.partition(":")[0])(paddle) for op in all_ops()}
    # These have no fixed result, and so have tests of their own.
    covered |= {F.class_center_sample, F.gumbel_softmax, F.sdp_kernel}
    assert [n for n in F.__all__ if getattr(F, n) not in covered and not n.endswith("_")] == []


@pytest.mark.parametrize("op", OPS, ids=lambda op: op.name)
def test_anything_but_a_tensor_is_refused(op):
    for operands, _ in checks.each_sample(op, checks.usual_dtype(op)):
        for position in range(len(operands.arrays)):
            tensors = operands.tensors(paddle)
            tensors[position] = "text"
            with pytest.raises((TypeError, ValueError), match=r"str|text|'t'"):
                operands.apply(checks.resolve(paddle, op), tensors)


def test_keyword_aliases():
    x = ramp(2, 3)
    assert_values(F.softmax(input=x, dim=0), F.softmax(x, 0).numpy())
    assert_values(F.normalize(x, dim=0, eps=100.0), x.numpy() / 100)
    with pytest.raises(ValueError, match=r"softmax.*axis.*dim"):
        F.softmax(x, axis=0, dim=1)


def test_group_norm_takes_epsilon_last_too():
    x, weight, bias = ramp(2, 4, 3), ramp(4), ramp(4) + 1
    wanted = F.group_norm(x, 2, 0.5, weight, bias).numpy()
    assert_values(F.group_norm(x, 2, weight, bias, 0.5), wanted)
    assert_values(F.group_norm(x, 2, weight, bias=bias, eps=0.5), wanted)


def test_out_receives_the_result():
    out = paddle.empty([0])
    assert F.softmax(tensor([0, 0]), out=out) is out
    assert out.tolist() == [0.5, 0.5]
    assert F.normalize(tensor([[3, 4]]), out=out) is out
    assert_values(out, [[0.6, 0.8]])


@pytest.mark.parametrize(
    "name", ["relu", "leaky_relu", "thresholded_relu", "elu", "hardtanh", "tanh", "softmax", "silu"]
)
def test_in_place_forms_have_the_same_gradient(name):
    function = getattr(F, name)
    in_place = getattr(F, name + "_", lambda x: function(x, inplace=True))
    x = tensor([-2.5, -0.5, 0.25, 1.5])
    (wanted,) = paddle.grad((function(x) * ramp(4)).sum(), x)
    y = x * 1
    assert in_place(y) is y
    assert_values(paddle.grad((y * ramp(4)).sum(), x)[0], wanted.numpy())


@pytest.mark.parametrize(
    "name",
    [
        "relu",
        "relu6",
        "leaky_relu",
        "elu",
        "celu",
        "selu",
        "gelu",
        "silu",
        "mish",
        "hardswish",
        "hardsigmoid",
        "hardtanh",
        "softplus",
        "softsign",
        "softshrink",
        "tanhshrink",
        "log_sigmoid",
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_activations_keep_nan_and_survive_large_input(name, dtype):
    x = paddle.to_tensor([math.nan, -1e4, 1e4], dtype, stop_gradient=False)
    y = getattr(F, name)(x)
    y.backward()
    assert np.isnan(y.numpy()).tolist() == [True, False, False]
    assert np.isfinite([y.numpy()[1:], x.grad.numpy()[1:]]).all()


def test_maxout_sends_a_tie_to_the_first_channel():
    x = tensor(np.ones((1, 4, 1, 1)))
    F.maxout(x, 2).backward()
    assert x.grad.flatten().tolist() == [1, 0, 1, 0]


def test_embedding_max_norm_shrinks_the_rows_it_reads():
    weight = tensor([[0, 0], [6, 8], [3, 4], [0, 1]])
    rows = F.embedding(paddle.to_tensor([0, 2, 2, 3]), weight, max_norm=2.5)
    assert_values(rows, [[0, 0], [1.5, 2], [1.5, 2], [0, 1]])
    assert_values(weight, [[0, 0], [6, 8], [1.5, 2], [0, 1]])
    rows.backward()
    assert weight.grad[:, 0].tolist() == [1, 0, 2, 1]
    F.embedding(paddle.to_tensor([1]), weight, max_norm=7.0, norm_type=1.0)
    assert_values(weight[1], [3, 4])


def test_embedding_gradient_options():
    weight = ramp(4, 2)
    x = paddle.to_tensor([[0, 2, 2], [2, 3, 3]])
    rows = F.embedding(x, weight, padding_idx=3, sparse=True, scale_grad_by_freq=True)
    assert rows[..., 1].tolist() == [[1, 5, 5], [5, 0, 0]]
    rows.backward()
    assert_values(weight.grad[:, 0], [1, 0, 1, 0])


def test_sizes_may_be_tensors_and_arrays():
    x, two = ramp(1, 1, 4, 4), paddle.to_tensor(2)
    wanted = F.avg_pool2d(x, 2).numpy()
    assert_values(F.avg_pool2d(x, np.array([2, 2]), np.int64(2), np.int32(0)), wanted)
    assert_values(F.adaptive_avg_pool2d(x, [two, 2]), wanted)
    assert_values(F.adaptive_avg_pool2d(x, paddle.to_tensor([2, 2])), wanted)
    size = paddle.to_tensor([10, 9])
    assert F.conv2d_transpose(x, ramp(1, 1, 3, 3), stride=2, output_size=size).shape[2:] == [10, 9]
    assert F.pad(ramp(1), [two, 0], value=paddle.to_tensor(5.0)).tolist() == [5, 5, 0]
    assert F.one_hot(paddle.to_tensor([1]), two).tolist() == [[0, 1]]
    assert F.sequence_mask(paddle.to_tensor([0.5]), two).tolist() == [[1, 0]]


def test_same_padding_convolves_without_dilation():
    y = F.conv1d(ramp(1, 1, 6), paddle.ones([1, 1, 3]), padding="SAME", dilation=2)
    assert y.flatten().tolist() == [1, 3, 6, 9, 12, 9]


def test_channels_last_results_are_contiguous():
    x = ramp(2, 4, 4, 3)
    y, mask = F.max_pool2d(x, 2, return_mask=True, data_format="NHWC")
    assert mask[1, :, :, 2].tolist() == [[5, 7], [13, 15]]
    results = [
        y,
        mask,
        F.conv2d(x, ramp(5, 3, 1, 1), data_format="NHWC"),
        F.batch_norm(x, paddle.zeros([3]), paddle.ones([3]), data_format="NHWC"),
        F.group_norm(x, 3, data_format="NHWC"),
    ]
    assert all(result.is_contiguous() for result in results)


def test_instance_norm_tracks_running_statistics():
    mean, variance = paddle.zeros([2]), paddle.ones([2])
    F.instance_norm(ramp(2, 2, 2), mean, variance, momentum=0.75)
    assert_values(mean, [2.5 / 4, 4.5 / 4])
    assert_values(variance, [0.75 + 0.25 / 4] * 2)


def test_zero_vectors_have_finite_gradients():
    x = tensor([[0, 0]])
    assert_values(paddle.grad(F.normalize(x), x)[0], [[1e12, 1e12]])
    assert_values(paddle.grad(F.cosine_similarity(x, tensor([[1, 1]])), x)[0], [[1e8, 1e8]])


@pytest.mark.parametrize(
    "loss",
    [
        F.binary_cross_entropy,
        F.binary_cross_entropy_with_logits,
        F.kl_div,
        F.log_loss,
        lambda x, label: F.cross_entropy(x, label, soft_label=True),
    ],
)
def test_no_gradient_reaches_a_target_distribution(loss):
    x, label = tensor([[0.25], [0.5]]), tensor([[0.5], [0.75]])
    loss(x, label).backward()
    assert x.grad is not None
    assert label.grad is None


def test_certain_predictions():
    p = tensor([0, 1, 0, 1])
    losses = F.binary_cross_entropy(p, tensor([0, 1, 1, 0]), reduction="none")
    losses.backward()
    assert losses.tolist() == [0, 0, 100, 100]
    assert np.isfinite(p.grad.numpy()).all()


@pytest.mark.parametrize(("scores", "use_softmax"), [([0, -math.inf], True), ([1, 0], False)])
def test_an_impossible_class_costs_nothing_unless_labelled(scores, use_softmax):
    x = tensor([scores])
    for label, soft in (tensor([[1, 0]]), True), (paddle.to_tensor([0]), False):
        loss = F.cross_entropy(x, label, soft_label=soft, use_softmax=use_softmax)
        assert loss.item() == 0
        assert np.isfinite(paddle.grad(loss, x)[0].numpy()).all()


@pytest.mark.parametrize("options", [{}, {"weight": [1.0, 2.0]}, {"label_smoothing": 0.25}])
def test_an_ignored_row_does_not_count(options):
    options = {k: tensor(v) if k == "weight" else v for k, v in options.items()}
    x, label = tensor([[1, 2], [math.nan, 0]]), paddle.to_tensor([0, 255])
    wanted = F.cross_entropy(x[:1], label[:1], **options)
    assert_values(F.cross_entropy(x, label, ignore_index=255, **options), wanted.numpy())


def test_whole_floats_serve_as_class_indices():
    x = ramp(2, 3)
    wanted = F.cross_entropy(x, paddle.to_tensor([0, 2])).numpy()
    assert_values(F.cross_entropy(x, paddle.to_tensor([0.0, 2.0])), wanted)


def test_alignment_losses_can_scale_just_their_gradient():
    def run(loss, shape, **options):
        x = tensor(np.random.default_rng(0).normal(size=shape))
        y = loss(x, *map(paddle.to_tensor, ([[1]], [2], [1])), **options)
        return y.item(), paddle.grad(y, x)[0].numpy()

    value, gradient = run(F.ctc_loss, (3, 1, 2))
    same, halved = run(F.ctc_loss, (3, 1, 2), norm_by_times=True)
    assert same == value
    np.testing.assert_allclose(halved, gradient / 2)
    value, gradient = run(F.rnnt_loss, (1, 2, 2, 2), fastemit_lambda=0.0)
    same, hurried = run(F.rnnt_loss, (1, 2, 2, 2), fastemit_lambda=0.5)
    assert same == value
    np.testing.assert_allclose(hurried, gradient * [1, 1.5], rtol=1e-6)


def test_an_impossible_ctc_label_can_be_zeroed():
    x = tensor([[[0, -math.inf]]] * 2)
    arguments = x, *map(paddle.to_tensor, ([[1]], [2], [1]))
    assert F.ctc_loss(*arguments).item() == math.inf
    loss = F.ctc_loss(*arguments, zero_infinity=True)
    assert loss.item() == 0 and not paddle.grad(loss, x)[0].any()


def test_grid_sample_survives_points_that_are_not_finite():
    grid = tensor([[[[math.nan, 0], [math.inf, 0], [0, -1e30]]]])
    assert_values(F.grid_sample(ramp(1, 1, 2, 2) + 1, grid), [[[[math.nan, 0, 0]]]])


def test_flash_attention_returns_its_weights_under_any_kernel():
    x = ramp(1, 2, 1, 1)
    with F.sdp_kernel(), paddle.nn.attention.sdpa_kernel(paddle.nn.attention.SDPBackend.MATH):
        y, weights = F.flash_attention.flash_attention(x, x, x, causal=True, return_softmax=True)
    share = 1 / (1 + math.exp(-1))
    assert_values(weights, [[[[1, 0], [1 - share, share]]]])
    assert_values(y.flatten(), [0, share])


@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
def test_nan_pixels_do_not_reach_samples_outside_the_image(mode):
    image = paddle.full([1, 1, 3, 3], float("nan"))
    grid = paddle.to_tensor([[[[5.0, 5], [-5, -5], [0, 5], [-5, 0]]]])
    assert F.grid_sample(image, grid, mode).flatten().tolist() == [0] * 4
    for shift in (-9.5, 9.5):
        offset, weight = paddle.full([1, 2, 3, 3], shift), paddle.ones([1, 1, 1, 1])
        assert paddle.vision.ops.deform_conv2d(image, offset, weight).flatten().tolist() == [0] * 9


def test_cosine_embedding_loss_has_a_bounded_gradient_at_zero():
    x = paddle.to_tensor([[0.0, 0]], stop_gradient=False)
    F.cosine_embedding_loss(x, paddle.to_tensor([[3.0, 4]]), paddle.to_tensor([1])).backward()
    np.testing.assert_allclose(x.grad.numpy(), -np.array([[0.6, 0.8]]) / 1e-11**0.5, rtol=1e-5)
