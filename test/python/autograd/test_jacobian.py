import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
from paddle.autograd import hessian, jacobian
from paddle.incubate.autograd import jvp, vjp

A = np.arange(6.0).reshape(2, 3)
X = np.array([0.5, 1.0, 2.0])


def leaf(value):
    return paddle.to_tensor(value, "float64", stop_gradient=False)


@pytest.mark.parametrize(
    "index", [np.s_[:], 1, -1, (1, 2), np.s_[::-1, 1:], np.s_[..., 0], np.s_[:0]]
)
def test_indexing(index):
    x = leaf(X)
    assert_allclose(
        jacobian(leaf(A) @ x.sin(), x)[index].numpy(), (A * np.cos(X))[index], strict=True
    )


def test_rows_are_computed_once_and_only_when_read():
    x, passes = leaf(X), []
    y = x * x
    y.register_hook(lambda grad: passes.append(1))
    matrix = jacobian(y, x)
    assert matrix.shape == [3, 3] and matrix[1, 1].item() == 2 and matrix[1].tolist() == [0, 2, 0]
    assert len(passes) == 1
    assert_allclose((1 - matrix * 2).numpy(), 1 - np.diag(4 * X))
    assert_allclose(matrix.numpy(), np.diag(2 * X))


def test_batches_scalars_and_blocks():
    x, s = leaf(A), leaf(3.0)
    assert_allclose(jacobian(x * x, x, 0)[:, 1].numpy(), 2 * A * [0, 1, 0])
    assert jacobian(x.sum(1), x, 0)[:].shape == [2, 1, 3]
    v = leaf(X)
    (by_v, by_s), (_, unused) = jacobian([v * s, v.sum()], [v, s])
    assert_allclose(by_v, 3 * np.eye(3))
    assert_allclose(by_s[:].numpy(), X)
    assert unused.shape == [] and unused.item() == 0


def test_hessian_can_be_differentiated():
    x, s = leaf(X), leaf(2.0)
    (xx, xs), (_, ss) = hessian((x**3).sum() * s, [x, s])
    assert_allclose(xx, np.diag(12 * X))
    assert_allclose(xs, 3 * X**2)
    assert ss.item() == 0
    xx[:].sum().backward()
    assert x.grad.tolist() == [12] * 3
    batch = leaf(A)
    assert_allclose(hessian((batch**3).sum(1), batch, 0)[1].numpy(), np.diag(6 * A[1]))
    assert_allclose(hessian(x.sum(), x), np.zeros((3, 3)))


def test_bad_arguments():
    x, batch = leaf(X), leaf(A)
    for call in (
        lambda: jacobian(batch * 2, batch),
        lambda: jacobian(batch * 2, batch, 1),
        lambda: jacobian(x * 2, x.detach()),
        lambda: hessian(x**2, x),
    ):
        with pytest.raises(ValueError, match="InvalidArgument"):
            call()
    with pytest.raises(IndexError):
        jacobian(x * 2, x)[3]


def test_products():
    x, matrix = paddle.to_tensor(X), paddle.to_tensor(A)
    assert_allclose(jvp(lambda x: matrix @ x.sin(), x, x)[1].numpy(), A * np.cos(X) @ X)
    assert_allclose(vjp(lambda x: matrix @ x.sin(), x)[1].numpy(), (A * np.cos(X)).sum(0))
    x = leaf(X)
    assert [g.tolist() for g in vjp(paddle.multiply, [x, x])[1]] == [list(X)] * 2


def test_under_to_static():
    def trace(x):
        return jacobian(x * x, x)[:].trace()

    assert paddle.jit.to_static(trace, full_graph=True)(leaf(X)).item() == 7
