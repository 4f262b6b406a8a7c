"""Runs every record as a static program, and as a saved and loaded one."""

import pytest

import paddle
from paddle import static
from records import all_ops, checks

pytestmark = pytest.mark.parametrize("op", all_ops(), ids=lambda op: op.name)


@pytest.fixture(autouse=True)
def own_scope():
    with static.scope_guard(static.Scope()):
        yield


def record(op, operands):
    """The program of one sample, its inputs and results, and what to feed it."""
    feed = {f"x{i}": tensor for i, tensor in enumerate(operands.tensors(paddle))}
    kinds = [(name, tensor.shape, tensor.dtype) for name, tensor in feed.items()]
    program = static.Program()
    paddle.enable_static()
    try:
        with static.program_guard(program, static.Program()):
            inputs = [static.data(*kind) for kind in kinds]
            return program, inputs, operands.apply(checks.resolve(paddle, op), inputs), feed
    finally:
        paddle.disable_static()


def run(program, feed, outputs):
    return [paddle.to_tensor(array) for array in static.Executor().run(program, feed, outputs)]


def test_values(op):
    dtype, executor = checks.usual_dtype(op), static.Executor()
    for number, (operands, label) in enumerate(checks.each_sample(op, dtype)):
        program, inputs, outputs, feed = record(op, operands)
        expected = operands.expected(op)
        results = run(program, feed, outputs)
        checks.compare(op, dtype, results, expected, label)
        if number == 0:
            graph = static.serialize_program(inputs, outputs, program=program)
            weights = static.serialize_persistables(inputs, outputs, executor, program=program)
            program, _, outputs = static.load_inference_model(
                None, executor, model_filename=graph, params_filename=weights
            )
            results = run(program, feed, outputs)
            checks.compare(op, dtype, results, expected, f"{label}, loaded")
