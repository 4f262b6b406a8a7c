"""Writes `run-<version>.pdstate`. Run it with paddlepaddle 2.6.2 and 3.3.1."""

from pathlib import Path

import paddle
from paddle import nn


def build():
    model = nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.BatchNorm1D(2), nn.Linear(2, 2))
    schedule = paddle.optimizer.lr.PolynomialDecay(0.1, 8)
    return model, paddle.optimizer.Adam(schedule, parameters=model.parameters())


def train(model, optimizer):
    x = paddle.to_tensor([[1.0, -2.0], [0.5, 1.0], [-1.0, 0.25]])
    for _ in range(3):
        (model(x) - x - 1).square().sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        optimizer._learning_rate.step()
    return model(x)


def copied(state):
    return {key: x.clone() if isinstance(x, paddle.Tensor) else x for key, x in state.items()}


if __name__ == "__main__":
    paddle.seed(7)
    nn.Linear(1, 1)  # The model's generated names then start at `linear_1`.
    model, optimizer = build()
    train(model, optimizer)
    run = {
        "trainers": [{"model": copied(model.state_dict()), "adam": copied(optimizer.state_dict())}],
        "half": (paddle.to_tensor([1.0, -2.5]).astype("bfloat16"),),
        "dtypes": [paddle.float32, paddle.float16, paddle.bfloat16],
        "generator": paddle.get_rng_state(),
        "three_steps_later": train(model, optimizer),
    }
    paddle.save(run, str(Path(__file__).with_name(f"run-{paddle.__version__}.pdstate")), protocol=2)
