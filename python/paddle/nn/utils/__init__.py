"""Functions that work on parameters and their gradients."""

from paddle.nn.clip import clip_grad_norm_, clip_grad_value_

__all__ = ["clip_grad_norm_", "clip_grad_value_"]
