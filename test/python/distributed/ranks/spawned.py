"""Starts jobs with `spawn`."""

import multiprocessing
import time

from checks import raises

import paddle
import paddle.distributed as dist


def add_up(results):
    dist.init_parallel_env()
    dist.all_reduce(x := paddle.to_tensor(dist.get_rank() + 1))
    results.put(x.item())


def fail():
    if dist.init_parallel_env().rank == 1:
        raise ZeroDivisionError("the cause")
    time.sleep(600)


if __name__ == "__main__":
    for method in ("spawn", "fork"):
        results = multiprocessing.get_context(method).SimpleQueue()
        dist.spawn(add_up, [results], nprocs=2, start_method=method)
        assert [results.get(), results.get()] == [3, 3]
    with raises(RuntimeError, r"(?s)rank 1 ended with status 1.*ZeroDivisionError: the cause"):
        dist.spawn(fail, nprocs=2)
    assert dist.get_world_size() == 1
