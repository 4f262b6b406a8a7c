"""Runs every check of `records.checks` over every record, on each device present."""

import pytest

import paddle
from records import all_ops, checks

OPS = all_ops()

pytestmark = pytest.mark.usefixtures("each_device")


def each(ops):
    return pytest.mark.parametrize("op", ops, ids=lambda op: op.name)


def test_record_names_are_unique():
    names = [op.name for op in OPS]
    assert sorted(names) == sorted(set(names))


@pytest.mark.parametrize(
    ("op", "dtype"),
    [pytest.param(op, dtype, id=f"{op.name}-{dtype}") for op in OPS for dtype in op.dtypes],
)
def test_values(op, dtype):
    checks.check_values(paddle, op, dtype)


@each(OPS)
def test_strided_operands(op):
    checks.check_strided(paddle, op)


@each(OPS)
def test_broadcast_operands(op):
    checks.check_broadcast(paddle, op)


@each([op for op in OPS if not op.function])
def test_wrong_type(op):
    checks.check_wrong_type(paddle, op)


@each([op for op in OPS if op.inplace])
def test_inplace_form(op):
    checks.check_inplace(paddle, op)


@each([op for op in OPS if op.derivatives >= 1 and "float64" in op.dtypes])
def test_first_derivative(op):
    checks.check_derivative(paddle, op, 1)


@each([op for op in OPS if op.derivatives >= 2 and "float64" in op.dtypes])
def test_second_derivative(op):
    checks.check_derivative(paddle, op, 2)


@pytest.mark.parametrize(
    ("op", "case"),
    [pytest.param(op, case, id=f"{op.name}-{i}") for op in OPS for i, case in enumerate(op.bad)],
)
def test_bad_input(op, case):
    checks.check_bad(paddle, op, case)
