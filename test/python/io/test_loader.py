import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import paddle
from paddle import io
from paddle.io import DataLoader

any_workers = pytest.mark.parametrize("workers", [0, 2])


class Samples(io.Dataset):
    def __init__(self, make, length=8):
        self.make, self.length = make, length

    def __getitem__(self, index):
        return self.make(index)

    def __len__(self):
        return self.length


class Shares(io.IterableDataset):
    def __iter__(self):
        info = io.get_worker_info()
        return iter([range(2), range(2, 7)][info.id] if info else range(7))


class TwoPartError(Exception):
    def __init__(self, path, line):
        super().__init__(f"{path}:{line}")
        self.line = line


def lists(loader):
    return [batch.tolist() for batch in loader]


def failing_at(index, action):
    return Samples(lambda i: action() if i == index else i)


def raiser(error):
    def action(*args):
        raise error

    return action


@pytest.fixture(autouse=True)
def no_worker_outlives_its_loader():
    yield
    assert multiprocessing.active_children() == []


@any_workers
def test_collation(workers):
    def sample(i):
        return np.full(2, i, "float32"), {"n": i, "more": (i / 2, f"s{i}")}, paddle.full([1], i)

    image, info, tensor = next(iter(DataLoader(Samples(sample), batch_size=2, num_workers=workers)))
    assert (image.dtype, image.tolist()) == (paddle.float32, [[0, 0], [1, 1]])
    assert (info["n"].dtype, info["n"].tolist()) == (paddle.int64, [0, 1])
    assert (info["more"][0].dtype, info["more"][1]) == (paddle.float64, ["s0", "s1"])
    assert tensor.tolist() == [[0], [1]]


@any_workers
def test_collate_fn_and_single_samples(workers):
    loader = DataLoader(
        "abc",
        batch_size=2,
        num_workers=workers,
        collate_fn=lambda s: (np.ones(len(s)), np.array(s), None),
    )
    assert [(a.shape, list(b), c) for a, b, c in loader()] == [
        ([2], ["a", "b"], None),
        ([1], ["c"], None),
    ]
    loader = DataLoader([(np.ones(3), 5)], batch_size=None, num_workers=workers)
    assert [(a.tolist(), b) for a, b in loader] == [([1, 1, 1], 5)]
    assert len(loader) == len(iter(loader)) == 1


@any_workers
@pytest.mark.parametrize("subset", [False, True])
def test_gathered_batches_equal_collated_ones(workers, subset):
    rows = paddle.arange(30, dtype="float32").reshape([10, 3])
    rows.stop_gradient = False
    dataset = io.TensorDataset([rows, paddle.arange(10), np.arange(10) / 2])
    if subset:
        dataset = io.Subset(dataset, [9, -2, 0, 3, 3])

    def read(source):
        np.random.seed(0)
        loader = DataLoader(source, batch_size=4, shuffle=True, num_workers=workers)
        return [[(x.dtype, x.tolist(), x.stop_gradient) for x in batch] for batch in loader]

    assert read(dataset) == read(Samples(dataset.__getitem__, len(dataset)))


def test_a_tensor_dataset_subclass_keeps_its_getitem():
    class Negated(io.TensorDataset):
        def __getitem__(self, index):
            return -self.tensors[0][index]

    assert lists(DataLoader(Negated([paddle.arange(3)]), batch_size=3)) == [[0, -1, -2]]


def test_streams():
    assert lists(DataLoader(Shares(), batch_size=3, drop_last=True)) == [[0, 1, 2], [3, 4, 5]]
    loader = DataLoader(Shares(), batch_size=2, num_workers=2, persistent_workers=True)
    next(iter(loader))
    assert lists(list(loader)) == lists(loader) == [[0, 1], [2, 3], [4, 5], [6]]
    with pytest.raises(ValueError, match="no length"):
        len(loader)


def test_order_survives_uneven_workers():
    slow_start = Samples(lambda i: time.sleep(0.05 * (i == 0)) or i, 20)
    assert lists(DataLoader(slow_start, num_workers=3)) == [[i] for i in range(20)]


def test_messages_larger_than_a_pipe():
    loader = DataLoader(range(900_000), batch_size=150_000, num_workers=1)
    assert [batch[-1].item() for batch in loader] == list(range(149_999, 900_000, 150_000))


def test_workers_are_processes_with_their_own_reproducible_randomness():
    marks = []

    def sample(_):
        info = io.get_worker_info()
        return np.array([info.id, *marks, os.getpid(), np.random.rand(), paddle.rand([]).item()])

    loader = DataLoader(Samples(sample, 2), num_workers=2, worker_init_fn=marks.append)
    np.random.seed(0)
    first, second = (np.concatenate(lists(loader)) for _ in range(2))
    np.random.seed(0)
    np.testing.assert_array_equal(np.concatenate(lists(loader))[:, 3:], first[:, 3:])
    assert first[:, :2].tolist() == [[0, 0], [1, 1]]
    assert len({os.getpid(), *first[:, 2], *second[:, 2]}) == 5
    assert len({*first[:, 3:].flat, *second[:, 3:].flat}) == 8
    assert io.get_worker_info() is None


def test_persistent_workers():
    dataset = Samples(lambda i: np.array([i, os.getpid()]))
    loader = DataLoader(dataset, num_workers=2, persistent_workers=True)
    first = lists(loader)
    next(iter(loader))
    assert lists(loader) == first
    assert [(a[0, 0].item(), b[0, 0].item()) for a, b in zip(loader, loader, strict=True)] == [
        (i, i) for i in range(8)
    ]


@any_workers
@pytest.mark.parametrize(
    "make",
    [
        lambda: KeyError("label"),
        lambda: FileNotFoundError(2, "Gone", "a.png"),
        lambda: TwoPartError("a", 3),
    ],
)
def test_an_exception_arrives_as_itself_and_in_turn(workers, make):
    def fail():
        raise make()

    batches = iter(DataLoader(failing_at(1, fail), num_workers=workers))
    assert next(batches).tolist() == [0]
    with pytest.raises(type(make())) as caught:
        next(batches)
    assert (str(caught.value), vars(caught.value)) == (str(make()), vars(make()))
    assert not workers or "in fail" in str(caught.value.__cause__)
    assert lists(batches) == [[i] for i in range(2, 8)]


def test_things_that_cannot_be_pickled():
    class LocalError(ValueError):
        pass

    with pytest.raises(ValueError, match="bad row"):
        list(DataLoader(failing_at(0, raiser(LocalError("bad row"))), num_workers=1))
    with pytest.raises((TypeError, pickle.PicklingError), match="lock"):
        list(DataLoader("a", collate_fn=lambda _: threading.Lock(), num_workers=1))


@any_workers
def test_a_stray_stop_iteration_does_not_shorten_the_epoch(workers):
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(DataLoader(failing_at(3, lambda: next(iter(()))), num_workers=workers))


def test_a_failing_worker_init_fn():
    with pytest.raises(ZeroDivisionError):
        list(DataLoader(range(4), num_workers=2, worker_init_fn=lambda worker: 1 / worker))


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "worker 1 .* by signal 9"),
        (lambda: sys.exit(3), "worker 1 .* with code 3"),
        (lambda: time.sleep(60), "worker 1 gave no batch in 1 s"),
    ],
)
def test_a_lost_worker_is_an_error(action, words):
    batches = iter(DataLoader(failing_at(1, action), num_workers=2, timeout=1))
    with pytest.raises(RuntimeError, match=words):
        list(batches)
    with pytest.raises(RuntimeError, match="stopped"):
        next(batches)


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_workers_end_with_their_parent(ending):
    program = f"""
import os, time, paddle
loader = paddle.io.DataLoader([0, 30, 30], num_workers=2, collate_fn=lambda s: time.sleep(*s))
batches = iter(loader)
print(next(batches), flush=True)
{ending}
"""
    # Workers inherit the output pipes, so these reach their end only once every worker has.
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=20)
    assert (done.stdout, done.stderr) == (b"None\n", b"")


def test_spawned_workers():
    program = """
import multiprocessing, paddle
multiprocessing.set_start_method("spawn")
dataset = paddle.io.TensorDataset([paddle.arange(3)])
print([x.tolist() for x, in paddle.io.DataLoader(dataset, batch_size=2, num_workers=1)])
"""
    assert (
        subprocess.check_output([sys.executable, "-c", program], timeout=60) == b"[[0, 1], [2]]\n"
    )


@pytest.mark.parametrize(
    ("error", "words", "dataset", "options"),
    [
        (ValueError, r"\(1,\), \(2,\)", [np.ones(1), np.ones(2)], {"batch_size": 2}),
        (RuntimeError, r"\[1, 2\]", [(1,), (1, 2)], {"batch_size": 2}),
        (TypeError, "NoneType", [None], {}),
        (AssertionError, "batch_size", "ab", {"batch_size": 0}),
        (AssertionError, "num_workers", "ab", {"num_workers": -1}),
        (AssertionError, "batch_sampler", "ab", {"batch_sampler": [[0]], "shuffle": True}),
        (ValueError, "shuffle", Shares(), {"shuffle": True}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_bad_input(error, words, dataset, options):
    with pytest.raises(error, match=words):
        list(DataLoader(dataset, **options))
