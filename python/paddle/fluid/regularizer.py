"""Penalties on parameters, which optimizers add to the gradients."""

from paddle import regularizer

__all__ = ["L1Decay", "L1DecayRegularizer", "L2Decay", "L2DecayRegularizer"]


# These give today's very classes, which optimizers fuse into their updates.
def L1DecayRegularizer(regularization_coeff: float = 0.0) -> regularizer.L1Decay:
    """The penalty `regularization_coeff * sum(abs(param))`."""
    return regularizer.L1Decay(regularization_coeff)


def L2DecayRegularizer(regularization_coeff: float = 0.0) -> regularizer.L2Decay:
    """The penalty `regularization_coeff / 2 * sum(param ** 2)`."""
    return regularizer.L2Decay(regularization_coeff)


L1Decay, L2Decay = L1DecayRegularizer, L2DecayRegularizer
