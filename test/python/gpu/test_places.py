"""Moving between devices, and what goes wrong on one."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.device import cuda
from paddle.io import DataLoader, TensorDataset

pytestmark = pytest.mark.gpu


def test_new_tensors_go_to_the_current_device():
    assert paddle.get_device() == "gpu:0"
    for x in paddle.to_tensor([1.0]), paddle.ones([2]), paddle.randn([2]), nn.Linear(2, 2).weight:
        assert x.place == paddle.CUDAPlace(0)
    host = paddle.to_tensor([1.0], place="cpu")
    for x in host, paddle.zeros_like(host), host.new_ones([2]), paddle.eye(2, device="cpu"):
        assert x.place == paddle.CPUPlace()


def test_a_transfer_keeps_values_and_passes_gradients():
    x = paddle.arange(6.0, device="cpu").reshape([2, 3]).requires_grad_()
    moved = x.T.cuda()
    assert moved.is_cuda and moved.cuda() is moved
    assert moved[::-1].tolist() == [[2, 5], [1, 4], [0, 3]]
    (moved * moved).cpu().sum().backward()
    assert not x.grad.is_cuda
    assert x.grad.tolist() == (2 * x).tolist()


def test_mixed_devices_are_named():
    with pytest.raises(ValueError, match=r"add: .* gpu:0 .* shape \[3\] is on cpu"):
        paddle.ones([3]) + paddle.ones([3], device="cpu")


def test_numbers_arrays_and_indices_may_come_from_the_host():
    x = paddle.arange(3.0)
    factor = paddle.to_tensor(2.0, place="cpu", stop_gradient=False)
    y = x * factor + np.ones(3, "float32") + [1, 2, 3]
    assert y.tolist() == [2, 5, 8]
    y.sum().backward()
    assert (factor.grad.is_cuda, factor.grad.item()) == (False, 3)
    x[[0, 2]] = paddle.to_tensor([7.0, 9.0], place="cpu")
    assert x[paddle.to_tensor([2, 0], place="cpu")].tolist() == [9, 7]
    assert (x.cpu() + np.ones(3, "float32")).tolist() == [8, 2, 10]
    assert x.reshape(paddle.to_tensor([1, 3])).shape == [1, 3]


def test_a_moved_layer_trains_and_saves(tmp_path):
    paddle.set_device("cpu")
    model = nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1D(3))
    x = paddle.randn([8, 4])
    model(x).sum().backward()
    model.to("gpu")
    assert model[0].weight.is_cuda and model[0].weight.grad.is_cuda
    optimizer = paddle.optimizer.Adam(0.1, parameters=model.parameters())
    losses = []
    for _ in range(5):
        optimizer.clear_grad()
        loss = model(x.cuda()).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 2

    paddle.save(model.state_dict(), tmp_path / "model.pdparams")
    twin = nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1D(3))
    twin.set_state_dict(paddle.load(tmp_path / "model.pdparams"))
    assert twin[0].weight.tolist() == model[0].weight.tolist()


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        (lambda x: x[paddle.to_tensor([0, 7])], IndexError, r"\[-2, 2\), but got 7"),
        (lambda x: x.__setitem__(paddle.to_tensor([0, -3]), 5.0), IndexError, "got -3"),
        (lambda x: F.cross_entropy(x, paddle.to_tensor([0, 3])), IndexError, "got 3"),
        (lambda x: x.astype("int32") // 0, ValueError, "division by zero"),
        (lambda x: paddle.ones([2**40]), MemoryError, "on the GPU"),
        (
            lambda x: paddle.ones([cuda.get_device_properties().total_memory // 4 - 2**24]),
            MemoryError,
            "on the GPU",
        ),
    ],
    ids=["take", "put", "label", "divisor", "far out of memory", "just out of memory"],
)
def test_a_fault_raises_and_leaves_the_gpu_usable(fault, error, message):
    x = paddle.ones([2, 3])
    with pytest.raises(error, match=message):
        fault(x)
    assert (x @ x.T).tolist() == [[3, 3], [3, 3]]


def test_memory_is_counted_and_given_back():
    cuda.empty_cache()
    before = cuda.memory_allocated()
    x = paddle.ones([2**28], "uint8")
    assert cuda.max_memory_allocated() >= cuda.memory_allocated() == before + 2**28
    del x
    kept = cuda.memory_reserved()
    cuda.empty_cache()
    assert cuda.memory_allocated() == before
    assert cuda.memory_reserved() <= kept - 2**27


def test_threads_share_the_gpu():
    def work(i):
        x = paddle.full([300, 300], i)
        return (x @ x).cpu().max().item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(12))) == [300 * i * i for i in range(12)]


def test_a_forked_child_goes_on_without_the_gpu():
    x = paddle.ones([3])

    def child():
        assert paddle.ones([3]).sum().item() == 3
        with pytest.raises(RuntimeError, match="forked process"):
            x.numpy()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(60)
    assert process.exitcode == 0


@pytest.mark.parametrize("workers", [0, 2])
def test_a_loader_yields_batches_on_the_gpu(workers):
    dataset = TensorDataset([paddle.arange(6, device="cpu")])
    batches = [x for (x,) in DataLoader(dataset, batch_size=3, num_workers=workers)]
    assert [(x.is_cuda, x.tolist()) for x in batches] == [(True, [0, 1, 2]), (True, [3, 4, 5])]
