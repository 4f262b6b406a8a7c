"""The earlier APIs beside today's, in fresh processes."""

import re
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "digits_in_four_eras.py"

SIDE_BY_SIDE = """
import builtins, sys
import paddle

assert not {"paddle.fluid", "paddle.v2", "google.protobuf"} & sys.modules.keys()
assert not hasattr(paddle, "fluid")
before = dict(vars(builtins)), dict(vars(paddle.Tensor))

import numpy as np
import paddle.fluid as fluid
import paddle.v2

with fluid.imperative.guard():
    fluid.imperative.to_variable(np.ones(2))._numpy()
x = fluid.layers.data("x", [2])
loss = fluid.layers.mean(fluid.layers.fc(x, 1) * 2)
fluid.optimizer.SGD(0.1).minimize(loss)

assert paddle.in_dynamic_mode()
assert paddle.nn.Linear(2, 1)(paddle.ones([1, 2])).sum().numpy().shape == ()
assert before == (dict(vars(builtins)), dict(vars(paddle.Tensor)))

executor = fluid.Executor(fluid.CPUPlace())
executor.run(fluid.default_startup_program())
first, second = (executor.run(feed={"x": np.ones((3, 2))}, fetch_list=[loss])[0] for _ in "ab")
assert second[0] < first[0]
"""


def run(*arguments):
    result = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_they_leave_todays_api_alone():
    run("-c", SIDE_BY_SIDE)


def test_the_classifier_is_as_accurate_in_every_era():
    accuracies = [float(x) for x in re.findall(r"([\d.]+)%", run(EXAMPLE, "--epochs", "30"))]
    assert len(accuracies) == 4
    assert min(accuracies) > 96
    assert max(accuracies) - min(accuracies) < 1.5
