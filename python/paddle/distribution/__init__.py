"""Probability distributions, and transforms of them."""

import sys

from paddle.distribution.discrete import (
    Bernoulli,
    Binomial,
    Categorical,
    Geometric,
    Multinomial,
    Poisson,
)
from paddle.distribution.distribution import Distribution, ExponentialFamily, Independent
from paddle.distribution.gamma import Beta, Chi2, Dirichlet, Gamma
from paddle.distribution.invertible import (
    Cauchy,
    ContinuousBernoulli,
    Exponential,
    Gumbel,
    Laplace,
    Uniform,
)
from paddle.distribution.kl import kl_divergence, register_kl
from paddle.distribution.lkj_cholesky import LKJCholesky
from paddle.distribution.normal import LogNormal, MultivariateNormal, Normal, StudentT
from paddle.distribution.transform import (
    AbsTransform,
    AffineTransform,
    ChainTransform,
    ExpTransform,
    IndependentTransform,
    PowerTransform,
    ReshapeTransform,
    SigmoidTransform,
    SoftmaxTransform,
    StackTransform,
    StickBreakingTransform,
    TanhTransform,
    Transform,
)
from paddle.distribution.transformed_distribution import TransformedDistribution

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "Bernoulli",
    "Beta",
    "Binomial",
    "Categorical",
    "Cauchy",
    "ChainTransform",
    "Chi2",
    "ContinuousBernoulli",
    "Dirichlet",
    "Distribution",
    "ExpTransform",
    "Exponential",
    "ExponentialFamily",
    "Gamma",
    "Geometric",
    "Gumbel",
    "Independent",
    "IndependentTransform",
    "LKJCholesky",
    "Laplace",
    "LogNormal",
    "Multinomial",
    "MultivariateNormal",
    "Normal",
    "Poisson",
    "PowerTransform",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "StackTransform",
    "StickBreakingTransform",
    "StudentT",
    "TanhTransform",
    "Transform",
    "TransformedDistribution",
    "Uniform",
    "kl_divergence",
    "register_kl",
]

# PaddlePaddle has a module for each distribution, and programs import from them.
_MODULES = {
    "bernoulli": Bernoulli, "beta": Beta, "binomial": Binomial, "categorical": Categorical,
    "cauchy": Cauchy, "chi2": Chi2, "continuous_bernoulli": ContinuousBernoulli,
    "dirichlet": Dirichlet, "exponential": Exponential, "exponential_family": ExponentialFamily,
    "geometric": Geometric, "gumbel": Gumbel, "independent": Independent, "laplace": Laplace,
    "lognormal": LogNormal, "multinomial": Multinomial, "multivariate_normal": MultivariateNormal,
    "poisson": Poisson, "student_t": StudentT, "uniform": Uniform,
}  # fmt: skip
for _name, _kind in _MODULES.items():
    globals()[_name] = sys.modules[f"{__name__}.{_name}"] = sys.modules[_kind.__module__]
