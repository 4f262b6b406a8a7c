import numpy as np
import pytest

import paddle

NAMES = ["Adagrad", "Adadelta", "Adamax", "RMSProp", "Lamb", "NAdam", "RAdam", "ASGD", "Rprop"]


def trained(name, wrap):
    paddle.seed(0)
    net, x = paddle.nn.Linear(3, 2), paddle.randn([4, 3])
    scheduler = paddle.optimizer.lr.StepDecay(0.05, 2, 0.5)
    options = {"batch_num": 3} if name == "ASGD" else {}
    optimizer = getattr(paddle.optimizer, name)(scheduler, parameters=net.parameters(), **options)

    def step(x):
        net(x).square().mean().backward()
        optimizer.step()
        optimizer.clear_grad()

    run = wrap(step)
    for _ in range(8):
        run(x)
        scheduler.step()
    return net.weight.numpy()


@pytest.mark.parametrize("name", NAMES)
def test_a_captured_step_follows_the_rate_and_the_step_count(name):
    captured = trained(name, lambda step: paddle.jit.to_static(step, full_graph=True))
    np.testing.assert_allclose(captured, trained(name, lambda step: step), 1e-5, 1e-6)
