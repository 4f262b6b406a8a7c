import os
import resource
import socket

import numpy as np
import pytest

import paddle
from paddle.io import DataLoader

LARGE = np.arange(3 * 2**14 + 3).reshape(-1, 3)
SAMPLES = [
    {
        "array": (LARGE + i).astype(np.uint8),
        "more": [LARGE.T * 1j, paddle.to_tensor(LARGE, "bfloat16", "cpu"), np.ones(2), "text"],
    }
    for i in range(6)
]


def described(loader):
    return [
        [
            (x.dtype, x.shape, x.numpy().tobytes()) if isinstance(x, paddle.Tensor) else x
            for x in paddle.utils.flatten(batch)
        ]
        for batch in loader
    ]


def forbid_large_files(worker):
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**16, 2**16))


@pytest.mark.parametrize(
    "options", [{}, {"use_shared_memory": False}, {"worker_init_fn": forbid_large_files}]
)
def test_batches_are_the_same_by_any_route(options):
    loader = DataLoader(SAMPLES, batch_size=None, num_workers=2, **options)
    assert described(loader) == described(DataLoader(SAMPLES, batch_size=None))


def test_kept_batches_and_abandoned_passes_hold_no_descriptors():
    loader = DataLoader(SAMPLES, batch_size=None, num_workers=2, persistent_workers=True)
    kept = list(loader)
    before = len(os.listdir("/dev/fd"))
    kept.append(next(iter(loader)))
    kept += loader
    assert len(os.listdir("/dev/fd")) == before
    assert [int(batch["array"][0, 0]) for batch in kept] == [*range(6), 0, *range(6)]


def test_a_default_socket_timeout_does_not_reach_the_pipes():
    samples = [[LARGE, "long" * 10**5]] * 20
    socket.setdefaulttimeout(60)
    try:
        loader = DataLoader(samples, batch_size=None, num_workers=2, timeout=60)
        assert [text for _, text in loader] == [samples[0][1]] * 20
    finally:
        socket.setdefaulttimeout(None)


def test_a_worker_that_cannot_send_is_an_error():
    def break_sending(worker):
        socket.send_fds = None

    loader = DataLoader(SAMPLES, batch_size=None, num_workers=1, worker_init_fn=break_sending)
    with pytest.raises(RuntimeError, match="ended with code 1"):
        list(loader)


def test_running_out_of_descriptors_is_named():
    batches = iter(DataLoader(SAMPLES, batch_size=None, num_workers=1))
    next(batches)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        with pytest.raises(RuntimeError, match="too many files"):
            next(batches)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
