"""What is checked for every record. Each check takes the `paddle` module to run it on."""

import functools
import operator
import warnings

import numpy as np

from records import COMPLEXES, FLOATS, Data

# The error allowed, relative to the size of a value and to that of the largest one.
TOLERANCES = {
    "float64": 1e-12,
    "float32": 3e-6,
    "float16": 2e-3,
    "bfloat16": 1.6e-2,
    "complex128": 1e-12,
    "complex64": 3e-6,
}
STEP = 1e-6


def round_to_bfloat16(values):
    bits = np.asarray(values, np.float32).view(np.uint32).astype(np.uint64)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16
    return np.asarray(rounded, np.uint32).view(np.float32)


def dtype_of(tensor):
    return str(tensor.dtype).removeprefix("paddle.")


def to_array(tensor):
    """The values of a tensor, with bfloat16 widened from its bits."""
    array = tensor.numpy()
    if dtype_of(tensor) == "bfloat16":
        return np.asarray(array.astype(np.uint32) << 16).view(np.float32)
    return array


def to_tensor(paddle, array, dtype):
    if dtype == "bfloat16":
        bits = np.asarray(array, np.float32).view(np.uint32) >> 16
        return paddle.to_tensor(np.asarray(bits, np.uint16))
    return paddle.to_tensor(np.asarray(array, dtype))


def draw(argument, rng, dtype):
    """Values that `dtype` holds exactly, in the widest type of its kind."""
    values = np.asarray(argument.draw(rng, argument.shape), np.float64)
    if dtype in COMPLEXES:
        values = values + 1j * argument.draw(rng, argument.shape)
        return np.asarray(values, dtype).astype(np.complex128)
    if dtype in FLOATS:
        rounded = round_to_bfloat16(values) if dtype == "bfloat16" else values.astype(dtype)
        return rounded.astype(np.float64)
    if dtype == "bool":
        return np.asarray(values > 0)
    return np.asarray(np.rint(np.abs(values) if dtype == "uint8" else values), dtype)


class Operands:
    """A sample with its values drawn. `arrays` holds one per tensor argument, in order."""

    def __init__(self, sample, dtype):
        self.sample = sample
        self.slots = []
        self._map(self.slots.append)
        rng = np.random.default_rng(0)
        self.arrays = [draw(s, rng, dtype) if isinstance(s, Data) else s for s in self.slots]
        self.dtypes = [dtype if isinstance(s, Data) else s.dtype.name for s in self.slots]
        self.variables = [
            i for i, s in enumerate(self.slots) if isinstance(s, Data) and s.differentiable
        ]

    def _map(self, change):
        def visit(value):
            if isinstance(value, (Data, np.ndarray)):
                return change(value)
            if isinstance(value, (list, tuple)):
                return type(value)(map(visit, value))
            return value

        return visit(self.sample.args), {k: visit(v) for k, v in self.sample.kwargs.items()}

    def tensors(self, paddle, arrays=None, build=to_tensor):
        pairs = zip(arrays or self.arrays, self.dtypes, strict=True)
        return [build(paddle, array, dtype) for array, dtype in pairs]

    def apply(self, function, values):
        """The outputs of `function`, called with `values` in place of the tensor arguments."""
        remaining = iter(values)
        args, kwargs = self._map(lambda _: next(remaining))
        result = function(*args, **kwargs)
        return list(result) if isinstance(result, (list, tuple)) else [result]

    def expected(self, op, arrays=None):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # Empty and infinite samples.
            outputs = self.apply(op.reference, [a.copy() for a in arrays or self.arrays])
        return [np.asarray(output) for output in outputs]


def resolve(paddle, op, suffix=""):
    if op.function:
        return functools.partial(op.function, paddle)
    return operator.attrgetter(op.name.partition(":")[0] + suffix)(paddle)


def expected_dtype(op, position, dtype, expected):
    rule = op.result[position] if isinstance(op.result, tuple) else op.result
    if rule:
        return rule(dtype) if callable(rule) else rule
    real = {"complex128": "float64", "complex64": "float32"}
    if expected.dtype.kind == "b":
        return "bool"
    if expected.dtype.kind == "f":
        return dtype if dtype in FLOATS else real.get(dtype, "float32")
    if expected.dtype.kind == "c":
        return "complex128" if dtype in ("float64", "complex128") else "complex64"
    return "int64" if dtype in FLOATS + COMPLEXES + ("bool",) else dtype


def compare(op, dtype, outputs, expected, label):
    assert len(outputs) == len(expected), f"{label}: {len(outputs)} outputs, not {len(expected)}"
    for position, (output, wanted) in enumerate(zip(outputs, expected, strict=True)):
        got = dtype_of(output), list(output.shape)
        need = expected_dtype(op, position, dtype, wanted), list(wanted.shape)
        assert got == need, f"{label}, output {position}: got {got}, expected {need}"
        if got[0] in TOLERANCES:
            tolerance = op.tolerance * max(TOLERANCES[got[0]], TOLERANCES.get(dtype, 0))
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            np.testing.assert_allclose(
                to_array(output), wanted, rtol=tolerance, atol=tolerance * largest, err_msg=label
            )
        else:
            np.testing.assert_array_equal(to_array(output), wanted.astype(got[0]), err_msg=label)


def each_sample(op, dtype):
    for number, sample in enumerate(op.samples):
        yield Operands(sample, dtype), f"{op.name}, sample {number}, {dtype}"


def check_values(paddle, op, dtype):
    for operands, label in each_sample(op, dtype):
        outputs = operands.apply(resolve(paddle, op), operands.tensors(paddle))
        compare(op, dtype, outputs, operands.expected(op), label)


def strided_tensor(paddle, array, dtype):
    """A view with reversed axes, gaps between its elements and an offset."""
    storage = np.ones((*array.shape[::-1], 2), array.dtype)
    storage[..., 1] = array.T
    view = to_tensor(paddle, storage, dtype)[..., 1]
    return view.transpose(list(range(array.ndim))[::-1]) if array.ndim > 1 else view


def usual_dtype(op):
    return "float32" if "float32" in op.dtypes else op.dtypes[0]


def check_strided(paddle, op):
    dtype = usual_dtype(op)
    for operands, label in each_sample(op, dtype):
        tensors = operands.tensors(paddle, build=strided_tensor)
        outputs = operands.apply(resolve(paddle, op), tensors)
        compare(op, dtype, outputs, operands.expected(op), label)


def check_broadcast(paddle, op):
    """The first variable repeats its first row through a stride of 0."""
    dtype = usual_dtype(op)
    for operands, label in each_sample(op, dtype):
        tensors = operands.tensors(paddle)
        for i in operands.variables[:1]:
            array = operands.arrays[i]
            if array.ndim > 1 and array.size:
                operands.arrays[i] = np.broadcast_to(array[:1], array.shape)
                tensors[i] = tensors[i][:1].expand(array.shape)
        outputs = operands.apply(resolve(paddle, op), tensors)
        compare(op, dtype, outputs, operands.expected(op), label)


def check_inplace(paddle, op):
    dtype = usual_dtype(op)
    operands, label = next(each_sample(op, dtype))
    tensors = operands.tensors(paddle)
    (output,) = operands.apply(resolve(paddle, op, "_"), tensors)
    assert output is tensors[0], f"{label}: the in-place form returned another tensor"
    compare(op, dtype, [output], operands.expected(op), label)


def random_like(arrays, seed):
    rng = np.random.default_rng(seed)
    return [np.asarray(rng.standard_normal(array.shape)) for array in arrays]


def dot(left, right):
    return sum(float(np.sum(a * b)) for a, b in zip(left, right, strict=True))


def central_difference(function, operands, direction):
    """The derivative of a scalar function of all arrays, along a direction in the variables."""
    sides = []
    for step in (STEP, -STEP):
        arrays = list(operands.arrays)
        for i, delta in zip(operands.variables, direction, strict=True):
            arrays[i] = np.asarray(arrays[i] + step * delta)
        sides.append(function(arrays))
    return (sides[0] - sides[1]) / (2 * STEP)


def weighted_gradients(paddle, outputs, weights, inputs, create_graph):
    """The gradients of sum(output * weight), with zeros for an input that it ignores."""
    pairs = [(o, w) for o, w in zip(outputs, weights, strict=True) if not o.stop_gradient]
    found = [None] * len(inputs)
    if pairs:
        seeds = [to_tensor(paddle, weight, dtype_of(output)) for output, weight in pairs]
        tracked = [output for output, _ in pairs]
        found = paddle.grad(tracked, inputs, seeds, create_graph=create_graph, allow_unused=True)
    gradients = [
        paddle.zeros_like(x) if g is None else g for g, x in zip(found, inputs, strict=True)
    ]
    for gradient, x in zip(gradients, inputs, strict=True):
        assert (gradient.shape, gradient.dtype) == (x.shape, x.dtype)
    return gradients


def check_derivative(paddle, op, order):
    """Order 1 is compared with differences of the record's reference, and order 2 with
    differences of order 1. Each variable is checked along one random direction."""
    for operands, label in each_sample(op, "float64"):
        if operands.variables:
            _check_derivative(paddle, op, order, operands, label)


def _check_derivative(paddle, op, order, operands, label):
    variables = [operands.arrays[i] for i in operands.variables]
    expected = operands.expected(op)
    floats = [i for i, output in enumerate(expected) if output.dtype.kind == "f"]
    weights = random_like([expected[i] for i in floats], seed=1)
    second_weights = random_like(variables, seed=2)

    def first_gradients(arrays):
        tensors = operands.tensors(paddle, arrays)
        inputs = [tensors[i] for i in operands.variables]
        for x in inputs:
            x.stop_gradient = False
        outputs = operands.apply(resolve(paddle, op), tensors)
        outputs = [outputs[i] for i in floats]
        return inputs, weighted_gradients(paddle, outputs, weights, inputs, order == 2)

    def objective(arrays):
        if order == 2:
            return dot([g.numpy() for g in first_gradients(arrays)[1]], second_weights)
        outputs = operands.expected(op, arrays)
        return dot([np.nan_to_num(outputs[i], posinf=0, neginf=0) for i in floats], weights)

    inputs, gradients = first_gradients(operands.arrays)
    if order == 2:
        gradients = weighted_gradients(paddle, gradients, second_weights, inputs, False)
    for position, delta in enumerate(random_like(variables, seed=3)):
        direction = [delta if i == position else 0.0 for i in range(len(variables))]
        terms = gradients[position].numpy() * delta
        np.testing.assert_allclose(
            terms.sum(),
            central_difference(objective, operands, direction),
            rtol=0,
            atol=1e-6 * op.tolerance * (1 + np.abs(terms).sum()),
            equal_nan=False,
            err_msg=f"{label}, derivative {order} for variable {position}",
        )


def check_wrong_type(paddle, op):
    """Text in place of any one tensor is refused as such."""
    for operands, label in list(each_sample(op, usual_dtype(op)))[:1]:
        for position in range(len(operands.arrays)):
            tensors = operands.tensors(paddle)
            tensors[position] = "text"
            try:
                operands.apply(resolve(paddle, op), tensors)
            except (TypeError, ValueError):
                continue
            raise AssertionError(f"{label}: accepted text as tensor {position}")


def check_bad(paddle, op, case, check_message=True):
    operands = Operands(case.call, usual_dtype(op))
    tensors = operands.tensors(paddle)
    try:
        operands.apply(resolve(paddle, op), tensors)
    except case.error as error:
        missing = [text for text in case.mentions if check_message and text not in str(error)]
        assert not missing, f"{op.name}: {str(error)!r} does not mention {missing}"
    else:
        raise AssertionError(f"{op.name}: expected {case.error.__name__}, but nothing was raised")
