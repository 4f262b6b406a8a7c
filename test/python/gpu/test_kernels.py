"""The GPU's kernels against the CPU's."""

import numpy as np
import pytest

import paddle
from kernel_cases import CASES
from records import all_ops, checks

pytestmark = pytest.mark.gpu

# Both sides round, and in different orders.
SLACK = 8


@pytest.mark.parametrize(
    ("case", "dtype"),
    [pytest.param(c, dtype, id=f"{c.name}-{dtype}") for c in CASES for dtype in c.dtypes],
)
def test_large_operands(case, dtype):
    results = case.run(dtype)
    paddle.set_device("cpu")
    for position, (got, wanted) in enumerate(zip(results, case.run(dtype), strict=True)):
        assert (got.is_cuda, wanted.is_cuda) == (True, False)
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        tolerance = SLACK * checks.TOLERANCES.get(checks.dtype_of(got), 0)
        wanted = checks.to_array(wanted)
        np.testing.assert_allclose(
            checks.to_array(got),
            wanted,
            rtol=0,
            atol=tolerance * np.abs(wanted).max(initial=0),
            err_msg=f"result {position}",
        )


@pytest.mark.parametrize("op", all_ops(), ids=lambda op: op.name)
def test_ops_follow_their_operands(op):
    """Whatever an op makes on the way goes beside its operands, not to the current device."""
    dtype = checks.usual_dtype(op)
    for operands, label in checks.each_sample(op, dtype):
        paddle.set_device("cpu")
        tensors = operands.tensors(paddle)
        paddle.set_device("gpu")
        outputs = operands.apply(checks.resolve(paddle, op), tensors)
        if operands.variables:
            assert not any(output.is_cuda for output in outputs), label


def test_uniform_numbers_are_the_cpus_bit_for_bit():
    def draw(device):
        paddle.seed(3)
        return [
            paddle.rand([1000], dtype, device=device).tolist() for dtype in ("float32", "float64")
        ]

    assert draw("gpu") == draw("cpu")


def test_accumulating_into_equal_indices_is_repeatable():
    rows, values = paddle.randint(0, 4, [100_000, 1]), paddle.randn([100_000])
    first, second = (paddle.scatter_nd(rows, values, [4]).tolist() for _ in range(2))
    assert first == second


def test_past_two_billion_elements():
    count = 2**31 + 9
    if paddle.device.cuda.get_device_properties().total_memory < 4 * count:
        pytest.skip("the GPU is too small")
    x = paddle.ones([count], "int8")
    x[-2] = 5
    y = x[::-1] + 1
    assert (y[:3].tolist(), y[-1].item(), x.argmax().item()) == ([2, 6, 2], 2, count - 2)
    assert x.max().item() == 5
