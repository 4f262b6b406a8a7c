import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import paddle
from paddle import distribution as D

X = np.array([0.3, 1.2, 0.7, 2.0])


def affine(loc=1.0, scale=-2.0):
    return D.AffineTransform(paddle.to_tensor(loc, "float64"), paddle.to_tensor(scale, "float64"))


TRANSFORMS = {
    "affine": affine,
    "exp": D.ExpTransform,
    "power": lambda: D.PowerTransform(paddle.to_tensor(2.5, "float64")),
    "sigmoid": D.SigmoidTransform,
    "tanh": D.TanhTransform,
    "sticks": D.StickBreakingTransform,
    "stack": lambda: D.StackTransform([affine(), D.ExpTransform()] * 2),
    "chain": lambda: D.ChainTransform([affine(), D.StickBreakingTransform()]),
    "reshape": lambda: D.ReshapeTransform([4], [2, 2])(affine()),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_inverse_and_volume(name):
    transform, x = TRANSFORMS[name](), paddle.to_tensor(X, stop_gradient=False)
    y = transform(x)
    assert list(transform.forward_shape([4])) == y.shape
    assert list(transform.inverse_shape(y.shape)) == [4]
    assert_allclose(transform.inverse(y), X)
    expected = np.linalg.slogdet(paddle.autograd.jacobian(y.flatten()[:4], x).numpy())[1]
    whole = transform if transform._domain.event_rank else D.IndependentTransform(transform, 1)
    assert_allclose(whole.forward_log_det_jacobian(x), expected)
    assert_allclose(whole.inverse_log_det_jacobian(y), -expected)


def test_many_to_one():
    x = paddle.to_tensor(X)
    assert [y.tolist() for y in D.AbsTransform().inverse(x)] == [list(-X), list(X)]
    assert_allclose(D.SoftmaxTransform()(x), np.exp(X) / np.exp(X).sum())
    for transform in (D.AbsTransform(), D.SoftmaxTransform()):
        with pytest.raises(NotImplementedError, match="one-to-one"):
            transform.forward_log_det_jacobian(x)


def test_transformed_distribution():
    joint = affine()(D.Independent(D.Normal(0 * X, 1), 1))
    assert (joint.batch_shape, joint.event_shape) == ((), (4,))
    assert_allclose(joint.log_prob(X), stats.norm(1, 2).logpdf(X).sum())
    shares = D.StickBreakingTransform()(D.Normal(np.zeros((3, 2)), 1))
    assert (shares.batch_shape, shares.event_shape) == ((3,), (3,))
    assert shares.log_prob(shares.sample([5])).shape == [5, 3]


def test_a_widened_batch_gets_independent_draws():
    paddle.seed(0)
    base = D.Normal(np.array([[0.0], [100.0]]), 1)
    x = affine(np.zeros((2, 1, 3)), 1.0)(base).sample([2000]).numpy()
    assert x.shape == (2000, 2, 2, 3)
    assert_allclose(x.mean((0, 1, 3)), [0, 100], atol=0.1)
    assert_allclose(np.corrcoef(x.reshape(2000, -1).T), np.eye(12), atol=0.1)
