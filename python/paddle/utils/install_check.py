"""A check that the installation works."""

import paddle
from paddle.framework.random import private_stream


def run_check() -> None:
    """Trains a small network on the current device, and raises unless it learns."""
    with paddle.utils.unique_name.guard(), paddle.enable_grad(), private_stream(0):
        net = paddle.nn.Sequential(
            paddle.nn.Conv2D(2, 4, 3), paddle.nn.Flatten(), paddle.nn.Linear(16, 1)
        )
        optimizer = paddle.optimizer.SGD(0.01, net.parameters())
        images, losses = paddle.randn([8, 2, 4, 4]), []
        for _ in range(5):
            loss = net(images).square().mean()
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            losses.append(float(loss))
    if not losses[-1] < losses[0]:
        raise RuntimeError(f"run_check: the loss should fall, but was {losses}")
    print(f"paddlewheel is installed successfully, and trains on {paddle.get_device()}.")
