"""Gradients as variables of a program."""

from paddle.fluid._modes import op
from paddle.static import backward as _static

append_backward = op(_static.append_backward)
gradients = op(_static.gradients)
