"""Every record gives eager's values and gradients as a captured program."""

import numpy as np
import pytest

import paddle
from paddle import _C
from paddle.jit._rewrite import convert
from records import all_ops, checks

OPS = all_ops()

pytestmark = pytest.mark.usefixtures("each_device")


def each(ops):
    return pytest.mark.parametrize("op", ops, ids=lambda op: op.name)


def differentiable_tensors(op, operands, arrays=None):
    tensors = operands.tensors(paddle, arrays)
    variables = [tensors[i] for i in operands.variables if op.derivatives]
    variables = [x for x in variables if x.dtype in (paddle.float32, paddle.float64)]
    for x in variables:
        x.stop_gradient = False
    return tensors, variables


def outcome(op, operands, run, arrays=None):
    """The outputs, the gradients, and the arguments as the call left them."""
    tensors, variables = differentiable_tensors(op, operands, arrays)
    paddle.seed(0)
    outputs = run(tensors)
    floats = [x for x in outputs if x.dtype in (paddle.float32, paddle.float64)]
    weights = checks.random_like(floats, seed=1)
    gradients = checks.weighted_gradients(paddle, floats, weights, variables, False)
    return {"output": outputs, "gradient": gradients, "argument": tensors}


def assert_same(op, got, expected, label):
    tolerance = 10 * op.tolerance * checks.TOLERANCES["float32"]
    for kind, tensors in expected.items():
        assert len(got[kind]) == len(tensors), f"{label}: the number of {kind}s"
        for position, (x, wanted) in enumerate(zip(got[kind], tensors, strict=True)):
            where = f"{label}, {kind} {position}"
            assert (x.shape, x.dtype) == (wanted.shape, wanted.dtype), where
            assert x.stop_gradient == wanted.stop_gradient, where
            x, wanted = checks.to_array(x), checks.to_array(wanted)
            if wanted.dtype.kind in "fc":
                scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0.1)
                np.testing.assert_allclose(x, wanted, tolerance, tolerance * scale, err_msg=where)
            else:
                np.testing.assert_array_equal(x, wanted, where)


def runner(op, operands):
    function = checks.resolve(paddle, op)
    return lambda tensors: operands.apply(function, tensors)


@each([op for op in OPS if not op.uncapturable])
def test_exact_sizes(op):
    for operands, label in checks.each_sample(op, checks.usual_dtype(op)):
        eager = runner(op, operands)
        static = paddle.jit.to_static(eager, full_graph=True)
        assert_same(op, outcome(op, operands, static), outcome(op, operands, eager), label)


def batched(operands):
    """The tensors whose first axis is as long as that of the first, if that is 2 or more."""
    sizes = [array.shape[0] if array.ndim else 0 for array in operands.arrays]
    return [i for i, size in enumerate(sizes) if size == sizes[0] > 1]


def with_open_first_axis(eager, tensors, positions):
    """`eager` as one program for every first size of the tensors at `positions`."""
    capture, size = _C.Capture(), _C.Dim()
    for i in positions:
        capture.generalize(tensors[i], [size, *tensors[i].shape[1:]])
    with capture:
        outputs = convert(eager)(tensors)
    function, externals = capture.finish(outputs)
    index = {id(tensor): i for i, tensor in enumerate(tensors)}
    return lambda given: function([given[index[id(x)]] if id(x) in index else x for x in externals])


def succeeds(op, operands, eager, arrays):
    try:
        outcome(op, operands, eager, arrays)
    except (AssertionError, IndexError, RuntimeError, ValueError):
        return False
    return True


@each([op for op in OPS if not op.uncapturable and not op.fixed_sizes])
def test_dynamic_first_axis(op):
    """The program is captured once, and also runs on one more row wherever eager code can."""
    for operands, label in checks.each_sample(op, checks.usual_dtype(op)):
        eager, candidates = runner(op, operands), batched(operands)
        # A weight may have that size by chance. Then fewer of the tensors can grow together.
        for count in range(len(candidates), 0, -1):
            longer = [
                np.concatenate([array, array[:1]]) if i in candidates[:count] else array
                for i, array in enumerate(operands.arrays)
            ]
            if succeeds(op, operands, eager, longer):
                tensors, _ = differentiable_tensors(op, operands)
                captured = with_open_first_axis(eager, tensors, candidates[:count])
                for arrays in (operands.arrays, longer):
                    expected = outcome(op, operands, eager, arrays)
                    assert_same(op, outcome(op, operands, captured, arrays), expected, label)
                break
