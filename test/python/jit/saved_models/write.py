"""How `version1.*` was made. Those files must never change: every release has to open them."""

import sys

import paddle
from paddle import nn


class Halver(nn.Layer):
    """Halves x @ w + b until it is small, negates it if its sum is negative, and counts."""

    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(2, 2)
        self.linear.weight.set_value(paddle.to_tensor([[1.0, 2.0], [3.0, 4.0]]))
        self.linear.bias.set_value(paddle.to_tensor([0.5, -0.5]))

    def forward(self, x):
        y = self.linear(x)
        steps = paddle.zeros([], "int64")
        while y.abs().max() > 1:
            y = y / 2
            steps = steps + 1
        if y.sum() < 0:
            y = -y
        return y.reshape([x.shape[0] * 2]) * paddle.to_tensor([3.0]), steps


if __name__ == "__main__":
    paddle.jit.save(Halver(), sys.argv[1], [paddle.static.InputSpec([None, 2], name="x")])
