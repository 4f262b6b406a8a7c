"""Each distribution against SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import paddle
from paddle import distribution as D

A, B, P = np.array([0.7, 3.0]), np.array([1.5, 0.4]), np.array([0.2, 0.65])
COV = np.array([[2.0, 0.5, 0.1], [0.5, 1.0, -0.3], [0.1, -0.3, 0.8]])
V = np.array([0.5, 1.0, 2.5])


def tilted(p):
    """The continuous Bernoulli below 0.5 is an exponential, cut off at 1."""
    rate = -special.logit(p)
    return stats.truncexpon(rate, scale=1 / rate)


SCALARS = {
    "Normal": ((A, B), stats.norm),
    "LogNormal": ((A, B / 2), lambda a, b: stats.lognorm(b, scale=np.exp(a))),
    "StudentT": ((A + 5, A, B), stats.t),
    "Uniform": ((-A, B), lambda a, b: stats.uniform(a, b - a)),
    "Laplace": ((A, B), stats.laplace),
    "Cauchy": ((A, B), stats.cauchy),
    "Gumbel": ((A, B), stats.gumbel_r),
    "Exponential": ((A,), lambda a: stats.expon(scale=1 / a)),
    "Gamma": ((A, B), lambda a, b: stats.gamma(a, scale=1 / b)),
    "Chi2": ((A * 2,), stats.chi2),
    "Beta": ((A, B + 0.4), stats.beta),
    "ContinuousBernoulli": ((np.array([0.1, 0.499]),), tilted),
    "Bernoulli": ((P,), stats.bernoulli),
    "Geometric": ((P,), lambda p: stats.geom(p, loc=-1)),
    "Binomial": ((np.array([7, 400]), P), stats.binom),
    "Poisson": ((np.array([0.3, 90.0]),), stats.poisson),
}
DISCRETE = list(SCALARS)[-4:]
each_scalar = pytest.mark.parametrize("name", SCALARS)


def log_density(oracle, x):
    return oracle.logpmf(x) if hasattr(oracle, "pmf") else oracle.logpdf(x)


def leaf(value):
    return paddle.to_tensor(value, "float64", stop_gradient=False)


@each_scalar
def test_formulas(name):
    arguments, make = SCALARS[name]
    ours, oracle = getattr(D, name)(*arguments), make(*arguments)
    assert (ours.batch_shape, ours.event_shape) == ((2,), ())
    chances = np.array([[0.01], [0.3], [0.9]])
    x = oracle.ppf(chances)
    if name != "Bernoulli":  # Its formula also serves soft labels.
        x = np.vstack([x, [-10, -10]])
    assert_allclose(ours.log_prob(x), log_density(oracle, x), 1e-9, 1e-12)
    assert_allclose(ours.entropy(), oracle.entropy(), 1e-6, 1e-12)
    if name != "Cauchy":
        assert_allclose(ours.mean, oracle.mean(), 1e-9)
        assert_allclose(ours.variance, oracle.var(), 1e-7)
    if hasattr(ours, "cdf"):
        assert_allclose(ours.cdf(x), oracle.cdf(x), 1e-9)
    if hasattr(ours, "icdf"):
        assert_allclose(ours.icdf(chances), oracle.ppf(chances), 1e-9)


@each_scalar
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_samples(name, dtype):
    arguments, make = SCALARS[name]
    ours = getattr(D, name)(*(paddle.to_tensor(x, dtype, stop_gradient=False) for x in arguments))
    x = ours.sample([4000])
    assert x.shape == [4000, 2] and x.stop_gradient and x.dtype is getattr(paddle, dtype)
    assert ours.log_prob(x).isfinite().all() and ours.entropy().dtype is x.dtype
    for point in make(*arguments).ppf([[0.1], [0.3], [0.5], [0.7], [0.9]]):
        assert_allclose((x.numpy() <= point).mean(0), make(*arguments).cdf(point), atol=0.03)


@pytest.mark.parametrize("name", [name for name in SCALARS if name not in (*DISCRETE, "Cauchy")])
def test_rsample_gradients_are_unbiased(name):
    leaves = [leaf(x) for x in SCALARS[name][0]]
    ours = getattr(D, name)(*leaves)
    estimate = paddle.grad(ours.rsample([20000]).mean(0).sum(), leaves, retain_graph=True)
    for got, exact in zip(estimate, paddle.grad(ours.mean, leaves, allow_unused=True), strict=True):
        assert_allclose(got, 0 if exact is None else exact, 0.05, 0.04)


def test_the_slope_of_a_gamma_quantile():
    shape, chance = np.array([1.0, 1.3, 8, 5e3]), np.array([[1e-6], [0.3], [0.6], [1 - 1e-6]])
    step = shape * 1e-5
    low, x, high = (special.gammaincinv(shape + d, chance) for d in (-step, 0, step))
    slope = D.gamma._log_slope(paddle.to_tensor(shape), paddle.to_tensor(x))
    assert_allclose(slope, np.log(high / low) / (2 * step), 1e-6)


@pytest.mark.parametrize("name", [n for n in SCALARS if n not in ("StudentT", "Chi2", "Gumbel")])
def test_kl_divergence(name):
    arguments, make = SCALARS[name]
    first, second = ([x[i, ...] for x in arguments] for i in range(2))
    if name == "Uniform":
        second[1] = np.array(2.0)
    p, q = make(*first), make(*second)

    def gap(x):
        return log_density(p, x) - log_density(q, x)

    if name in DISCRETE:
        expected = p.expect(gap)
    else:
        expected = integrate.tanhsinh(
            lambda u: gap(p.ppf(u)), 1e-14, 1 - 1e-14, maxlevel=8
        ).integral
    kind = getattr(D, name)
    assert_allclose(kind(*first).kl_divergence(kind(*second)), expected, 1e-4)
    assert_allclose(D.kl_divergence(kind(*first), kind(*arguments))[0], 0, atol=1e-12)


@each_scalar
def test_under_to_static(name):
    def function(*arguments):
        ours = getattr(D, name)(*arguments)
        x = ours.sample([3])
        return x, ours.log_prob(x), ours.entropy()

    arguments = [paddle.to_tensor(x) for x in SCALARS[name][0]]
    specs = [paddle.static.InputSpec([None], x.dtype) for x in arguments]
    x, logs, entropy = paddle.jit.to_static(function, specs, full_graph=True)(*arguments)
    ours = getattr(D, name)(*arguments)
    assert_allclose(logs, ours.log_prob(x), 1e-9)
    assert_allclose(entropy, ours.entropy(), 1e-9)


def test_categorical():
    logits = np.array([[1.0, -2.0, 0.5], [0.0, -np.inf, 1.0]])
    weights = leaf(logits)
    ours, chances = D.Categorical(weights), special.softmax(logits, -1)
    assert_allclose(ours.entropy(), stats.entropy(chances, axis=-1))
    assert_allclose(ours.probs([2, 0]), chances[:, [2, 0]])
    assert_allclose(ours.probs([[2], [0]]), chances[[0, 1], [2, 0]][:, None])
    kl = ours.kl_divergence(D.Categorical(np.zeros(3)))
    assert_allclose(kl, stats.entropy(chances, np.ones(3), axis=-1)[:, None])
    assert paddle.grad(kl + ours.entropy(), weights)[0].isfinite().all()
    x = ours.sample([50, 80])
    assert x.shape == [50, 80, 2] and ours.log_prob(x[None]).shape == [1, 50, 80, 2]
    assert_allclose(np.eye(3)[x.numpy()].mean((0, 1)), chances, atol=0.03)
    assert D.Categorical([1.0, 2.0]).sample().shape == []


def test_dirichlet_and_multinomial():
    shares, counts = V / V.sum(), np.array([1.0, 0, 5])
    for ours, oracle, x in (
        (D.Dirichlet(V), stats.dirichlet(V), shares),
        (D.Multinomial(6, V), stats.multinomial(6, shares), counts),
    ):
        assert_allclose(ours.log_prob(x), log_density(oracle, x))
        assert_allclose(ours.entropy(), oracle.entropy())
        assert_allclose(ours.variance, np.diag(oracle.cov()))
        assert_allclose(ours.sample([8000]).mean(0), oracle.mean(), 0.05)
    assert D.Beta(1e-3, 1e-3).log_prob(D.Beta(1e-3, 1e-3).sample([100])).isfinite().all()


@pytest.mark.parametrize(
    "form",
    [
        {"covariance_matrix": COV},
        {"precision_matrix": np.linalg.inv(COV)},
        {"scale_tril": np.linalg.cholesky(COV)},
    ],
)
def test_multivariate_normal(form):
    ours, oracle = D.MultivariateNormal(np.stack([V, V]), **form), stats.multivariate_normal(V, COV)
    x = ours.sample([4000])
    assert_allclose(np.cov(x[:, 1].numpy().T), COV, atol=0.15)
    assert_allclose(ours.log_prob(x[:5]), oracle.logpdf(x[:5].numpy()))
    assert_allclose(ours.entropy(), [oracle.entropy()] * 2)
    assert_allclose(ours.covariance_matrix @ ours.precision_matrix, [np.eye(3)] * 2, atol=1e-12)
    expected = (np.trace(COV) + V @ V - 3 - np.linalg.slogdet(COV)[1]) / 2
    assert_allclose(ours.kl_divergence(D.MultivariateNormal(0 * V, np.eye(3))), [expected] * 2)


def test_complex_normal():
    ours, part = D.Normal(np.array(1 + 2j), 3.0), stats.norm(scale=3 / np.sqrt(2))
    assert_allclose(ours.log_prob(np.array(2 + 0j)), part.logpdf(1) + part.logpdf(-2))
    assert_allclose(ours.entropy(), 2 * part.entropy())
    assert_allclose(ours.sample([8000]).numpy().var(), 9, 0.05)


@pytest.mark.parametrize("method", ["onion", "cvine"])
def test_lkj(method):
    factor = D.LKJCholesky(4, A, method).sample([2000]).numpy()
    matrices = factor @ factor.swapaxes(-1, -2)
    assert not np.triu(factor, 1).any()
    assert_allclose(np.diagonal(matrices, 0, -1, -2), 1)
    for i, j in zip(*np.tril_indices(4, -1), strict=True):
        for batch, level in enumerate(A + 1):
            marginal = stats.beta(level, level, -1, 2)
            assert stats.kstest(matrices[:, batch, i, j], marginal.cdf).pvalue > 1e-4
    pair = np.array([[1, 0], [0.6, 0.8]])
    assert_allclose(D.LKJCholesky(2, A).log_prob(pair), stats.beta(A, A, -1, 2).logpdf(0.6))


def test_a_family_of_ones_own_gets_entropy_and_divergence():
    class Wait(D.ExponentialFamily):
        _mean_carrier_measure = 0

        def __init__(self, rate):
            self._rate = paddle.to_tensor(rate)
            super().__init__(rate.shape)

        @property
        def _natural_parameters(self):
            return (-self._rate,)

        def _log_normalizer(self, x):
            return -paddle.log(-x)

    assert_allclose(Wait(A).entropy(), 1 - np.log(A))
    assert_allclose(D.kl_divergence(Wait(A), Wait(B)), np.log(A / B) + B / A - 1)
    with pytest.raises(NotImplementedError, match="Wait and Beta"):
        D.kl_divergence(Wait(A), D.Beta(1, 1))
    D.register_kl(Wait, D.Distribution)(lambda p, q: "mine")
    assert D.kl_divergence(Wait(A), D.Beta(1, 1)) == "mine"


def test_independent_and_seeds():
    joint = D.Independent(D.Normal(A, B), 1)
    assert_allclose(joint.log_prob(P), stats.norm(A, B).logpdf(P).sum())
    for ours in (D.Normal(0, 1), D.Uniform(0, 1)):
        assert ours.sample([2], seed=3).tolist() == ours.sample([2], seed=3).tolist()


def test_gradient_at_a_concentration_of_one():
    shape = leaf(1.0)
    (slope,) = paddle.grad(D.Gamma(shape, 1).log_prob(2.0), shape)
    assert_allclose(slope, np.log(2) - special.digamma(1))


@pytest.mark.parametrize(
    "call",
    [
        lambda: D.Bernoulli(1.5),
        lambda: D.Gamma(0, 1),
        lambda: D.Gamma(np.inf, 1).sample(),
        lambda: D.Poisson(-1),
        lambda: D.Multinomial(0, V),
        lambda: D.Dirichlet(1.0),
        lambda: D.Normal(A, V),
        lambda: D.Categorical(V).log_prob([3]),
        lambda: D.MultivariateNormal(V),
        lambda: D.MultivariateNormal(V, -COV),
        lambda: D.MultivariateNormal(A, COV),
        lambda: D.Independent(D.Normal(A, B), 2),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(ValueError, match="InvalidArgument"):
        call()


@pytest.mark.parametrize("name", ["LogNormal", "Gamma", "Beta"])
def test_a_float64_value_keeps_its_digits_beside_float32_parameters(name):
    x = paddle.to_tensor([0.3, 0.3 + 1e-9], "float64")
    logs = getattr(D, name)(0.5, 2.0).log_prob(x).numpy()
    assert logs.dtype == np.float64
    assert_allclose(logs, SCALARS[name][1](0.5, 2.0).logpdf(x.numpy()), rtol=1e-6)
    assert logs[0] != logs[1]
