"""Writes the files beside it. Run it with paddlepaddle 3.3.1, so that they are that library's."""

from pathlib import Path

import numpy as np

import paddle


def train(model, optimizer):
    for _ in range(3):
        model(paddle.to_tensor([[1.0, -2.0]])).square().sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        optimizer._learning_rate.step()


def save(obj, name, **options):
    paddle.save(obj, str(Path(__file__).with_name(name)), **options)


paddle.seed(0)
model = paddle.nn.Linear(2, 3)
schedule = paddle.optimizer.lr.StepDecay(0.1, 2, 0.5)
optimizer = paddle.optimizer.AdamW(schedule, parameters=model.parameters())
train(model, optimizer)
save(model.state_dict(), "step3.pdparams")
save(optimizer.state_dict(), "step3.pdopt")
train(model, optimizer)
save(model.state_dict(), "step6.pdparams", protocol=2)

values = paddle.to_tensor([[1.0, -2.5]])
general = {"tensors": [values.astype("bfloat16")], "array": np.arange(2), "dtype": paddle.float16}
save(general, "general.pdstate", protocol=3)
save(values, "record.pdtensor", use_binary_format=True)
