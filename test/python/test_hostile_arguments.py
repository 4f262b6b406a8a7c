"""A short run of `tools.fuzz`, and the right answer to each kind of call that it has caught."""

import math
import re
import subprocess
import sys
from pathlib import Path

import pytest

import paddle
import paddle.nn.functional as F
from paddle import nn

HUGE = 2**40
FAR = [[0, 0], [1, 0], [1, 1], [0, math.inf]]


def fuzz(*options, preparation=""):
    code = f"import paddle\n{preparation}\nfrom tools.fuzz.__main__ import main\nmain()"
    command = [sys.executable, "-c", code, *options]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)


def test_no_call_faults():
    result = fuzz("--trials", "12000")
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(re.search(r"of (\d+) targets, gave results", result.stdout)[1]) > 1500


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("__import__('os').abort()", "SIGABRT"),
        ("sum(range(2**62))", "too slow"),
        ("unbound", "NameError"),
    ],
)
def test_a_fault_is_traced_to_its_trial(body, verdict):
    planted = f"paddle.tolist = lambda x: {body}; paddle.tolist.__module__ = 'paddle'"
    result = fuzz("--trials", "2000", "--only", "^tolist$", preparation=planted)
    assert result.returncode == 1
    assert re.match(rf"trial \d+, tolist: {verdict}", result.stdout), result.stdout + result.stderr


@pytest.mark.parametrize(
    "call",
    [
        lambda x: paddle.tensor_split(x, HUGE),
        lambda x: paddle.split(x[:0], HUGE),
        lambda x: paddle.unbind(paddle.ones([HUGE, 0])),
        lambda x: paddle.combinations(x[0], HUGE),
        lambda x: paddle.linalg.svd_lowrank(x, niter=HUGE),
        lambda x: nn.SpectralNorm(x.shape, power_iters=HUGE)(x),
        lambda x: paddle.vision.ops.distribute_fpn_proposals(x.reshape([1, 4]), 1, HUGE, 1, 1),
        lambda x: paddle.vision.ops.matrix_nms(
            paddle.ones([HUGE, 0, 4]), paddle.ones([HUGE, 3, 0]), 0, 0, 1, 1
        ),
        lambda x: nn.LSTM(2, 2, num_layers=HUGE),
        lambda x: nn.TransformerEncoder(nn.TransformerEncoderLayer(2, 1, 2), HUGE),
        lambda x: paddle.optimizer.lr.MultiplicativeDecay(0.1, lambda epoch: 1).step(HUGE),
    ],
)
def test_a_count_that_would_take_hours_is_refused(call):
    with pytest.raises(ValueError, match=rf"must be at most \d+, but got {HUGE}"):
        call(paddle.eye(2))


def test_an_empty_tensor_takes_no_time_however_long_its_other_axes():
    x, index = paddle.zeros([0, HUGE], "float16"), paddle.zeros([0, HUGE], "int64")
    assert paddle.put_along_axis(x, index, x, 1, "mul").shape == [0, HUGE]
    assert paddle.unique(x, axis=0).shape == [0, HUGE]
    assert paddle.combinations(paddle.ones([3]), 2**24).shape == [0, 2**24]


def test_no_index_is_within_an_empty_axis():
    x, index, rows = paddle.zeros([0, 3]), paddle.to_tensor([0, 2]), paddle.ones([2, 3])
    with pytest.raises(IndexError, match="outside"):
        x[index] = rows
    with pytest.raises(IndexError, match="outside"):
        paddle.scatter(x, index, rows)
    assert paddle.scatter(x, index[:0], rows[:0]).shape == [0, 3]


def attend_with_no_mask_heads():
    x, bounds = paddle.ones([1, 4, 2, 3]), paddle.zeros([1, 0, 4, 1], "int32")
    F.flashmask_attention(x, x, x, bounds, causal=True)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (attend_with_no_mask_heads, "0 heads"),
        (lambda: paddle.vision.transforms.resize(paddle.ones([3, 0, 5]), 4), "no pixels"),
        (lambda: nn.AdaptiveLogSoftmaxWithLoss(4, 4, [2], div_value=0), "div_value"),
        (lambda: paddle.vision.transforms.perspective(paddle.ones([3, 2, 2]), FAR, FAR), "finite"),
        (lambda: paddle.round(paddle.ones([1]), decimals=400), "decimals"),
    ],
)
def test_bad_arithmetic_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_a_schedule_names_the_epoch_at_which_it_has_no_rate():
    with pytest.raises(ZeroDivisionError, match="InverseTimeDecay: the rate at epoch 1 is not"):
        paddle.optimizer.lr.InverseTimeDecay(0.1, -1).step()
    with pytest.raises(OverflowError, match=f"StepDecay: the rate at epoch {HUGE} is not"):
        paddle.optimizer.lr.StepDecay(0.1, 1, gamma=-3).step(HUGE)


def test_the_order_of_a_derivative_is_whole():
    with pytest.raises(TypeError, match="polygamma: n must be an int"):
        paddle.polygamma(paddle.ones([1]), 2.5)
    with pytest.raises(TypeError, match="integer"):
        paddle.polygamma(paddle.ones([1]), paddle.to_tensor(2.5))


def test_bilinear_filters_may_be_empty():
    weight = paddle.create_parameter(
        [2, 2, 0, 0], "float32", default_initializer=nn.initializer.Bilinear()
    )
    assert weight.shape == [2, 2, 0, 0]
