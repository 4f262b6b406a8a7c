"""Each test starts from one seed. It runs on the CPU, whatever the machine has, unless it asks."""

import pytest

import paddle
from paddle import _C

GPU_OBSTACLE = _C.gpu_obstacle()
DEVICES = ["cpu"] if GPU_OBSTACLE else ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)]


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="the device of tests that name none")


def pytest_configure(config):
    paddle.set_device(config.getoption("--device"))
    paddle.set_flags({"FLAGS_cudnn_allow_tf32": False})  # Tests compare at float32's precision.


@pytest.fixture(autouse=True)
def seeded():
    paddle.seed(0)


@pytest.fixture(autouse=True)
def current_device(request):
    needs_gpu = request.node.get_closest_marker("gpu")
    if needs_gpu and GPU_OBSTACLE:
        pytest.skip(f"no GPU can be used: {GPU_OBSTACLE}")
    paddle.set_device("gpu" if needs_gpu else request.config.getoption("--device"))


@pytest.fixture(params=DEVICES)
def each_device(request, current_device):
    paddle.set_device(request.param)
