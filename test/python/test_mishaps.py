"""Threads, interruptions and shortages leave a working process, the same bits and the old file."""

import gc
import hashlib
import os
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

import paddle
from paddle import _C, nn


class Mixed(nn.Layer):
    """Uses most families of kernels."""

    def __init__(self, dropout=0.0):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2D(3, 32, 3, padding=1),
            nn.BatchNorm2D(32),
            nn.ReLU(),
            nn.Conv2D(32, 32, 3, padding=1),
            nn.Conv2D(32, 32, 3, padding=1, groups=32),
            nn.MaxPool2D(4),
        )
        self.attention = nn.TransformerEncoderLayer(32, 4, 64, dropout)
        self.memory = nn.LSTM(32, 16)
        self.words = nn.Embedding(10, 16)
        self.head = nn.Linear(16, 10)

    def forward(self, images, words):
        tokens = self.features(images).flatten(2).transpose([0, 2, 1])
        return self.head(self.memory(self.attention(tokens))[0].mean(1) + self.words(words))


def training(seed, *, captured=False, dropout=0.0):
    """A function that takes steps, and returns a digest of the model's state."""
    paddle.seed(seed)
    model = Mixed(dropout)
    optimizer = paddle.optimizer.AdamW(parameters=model.parameters())
    images, (words, labels) = paddle.randn([8, 3, 16, 16]), paddle.randint(0, 10, [2, 8])
    forward = paddle.jit.to_static(model) if captured else model

    def train(steps=4):
        for _ in range(steps):
            nn.functional.cross_entropy(forward(images, words), labels).backward()
            optimizer.step()
            optimizer.clear_grad()
        state = b"".join(value.numpy().tobytes() for value in model.state_dict().values())
        return hashlib.sha256(state).hexdigest()

    return train


def run(code, folder, **environment):
    """Runs the code in a process of its own. It is a file, since `to_static` reads source."""
    header = f"""
        import os, resource, runpy, shutil, signal, paddle
        training = runpy.run_path({__file__!r})["training"]
    """
    (folder / "child.py").write_text(textwrap.dedent(header) + textwrap.dedent(code))
    return subprocess.run(
        [sys.executable, "child.py"],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_eight_threads_train_as_one_does():
    def runs():
        return [training(seed, captured=seed % 2) for seed in range(8)]

    alone = [train() for train in runs()]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda train: train(), runs()))
    assert together == alone
    assert alone[0] != alone[2]


def test_a_seed_gives_the_same_bits_in_another_process(tmp_path):
    code = """
        for captured in (False, True):
            print(training(1, captured=captured, dropout=0.1)())
    """
    first, second = (run(code, tmp_path, OMP_NUM_THREADS="3", PYTHONHASHSEED=n) for n in "12")
    assert first.stdout == second.stdout != "", first.stderr


def test_training_goes_on_in_both_halves_of_a_fork(tmp_path):
    code = """
        train = training(1, captured=True, dropout=0.1)
        train()
        if os.fork():
            os.wait()
        print(train(), flush=True)
    """
    result = run(code, tmp_path, OMP_NUM_THREADS="3")
    child, parent = result.stdout.split()
    assert child == parent


@pytest.mark.parametrize("captured", [False, True])
def test_training_holds_no_more_memory_as_it_goes(captured):
    def usage_after(steps):
        train(steps)
        gc.collect()
        return _C.memory_stats()["allocated"], sys.getallocatedblocks()

    train = training(0, captured=captured, dropout=0.1)
    (tensors, objects), (later_tensors, later_objects) = usage_after(20), usage_after(100)
    assert later_tensors <= tensors
    assert later_objects < objects + 100


def test_no_tensor_waits_for_the_cycle_collector(tmp_path):
    def work():
        train(1)
        paddle.linalg.multi_dot([paddle.eye(64)] * 3)
        paddle.save({"weights": [paddle.eye(64)]}, tmp_path / "state")
        paddle.load(tmp_path / "state")

    train = training(0)
    work()
    gc.collect()
    gc.disable()
    try:
        before = _C.memory_stats()["allocated"]
        work()
        assert _C.memory_stats()["allocated"] <= before
    finally:
        gc.enable()


@pytest.mark.parametrize("wrapper", ["", "paddle.jit.to_static"])
def test_ctrl_c_ends_an_endless_loop(tmp_path, wrapper):
    code = f"""
        def count_down(x):
            while x.sum() > 0:
                x = x - 1
            return x

        count_down = {wrapper}(count_down)
        count_down(paddle.ones([4]))
        signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        try:
            count_down(paddle.full([4], float("inf")))
        except KeyboardInterrupt:
            print(count_down(paddle.full([4], 2.5)).tolist(), paddle.is_grad_enabled())
    """
    result = run(code, tmp_path)
    assert result.stdout == f"{[-0.5] * 4} True\n", result.stderr


SAVERS = {
    "save": "paddle.save(model.state_dict(), 'out/model')",
    "jit.save": "paddle.jit.save(model, 'out/model', [paddle.ones([1, size])])",
    "onnx.export": "paddle.onnx.export(model, 'out/model', [paddle.ones([1, size])])",
}


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize("killed", [False, True])
def test_a_full_disk_or_a_kill_leaves_the_old_files(tmp_path, saver, killed):
    code = f"""
        def save(size):
            model = paddle.nn.Linear(size, size)
            {SAVERS[saver]}

        save(2)
        shutil.copytree("out", "old")
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**16, 2**16))
        if {killed}:  # By the write that passes the limit, with no chance to clean up.
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        try:
            save(256)
        except OSError as error:
            print(error.strerror)
    """
    result = run(code, tmp_path, PYTHONDONTWRITEBYTECODE="1")
    ending = (-signal.SIGXFSZ, "") if killed else (0, "File too large\n")
    assert (result.returncode, result.stdout) == ending, result.stderr
    old, now = (
        {path.name: path.read_bytes() for path in (tmp_path / folder).iterdir()}
        for folder in ("old", "out")
    )
    assert old and old.items() <= now.items()
    assert killed or now == old


def test_running_out_of_memory_is_survived(tmp_path):
    code = """
        expected = training(1)()
        train = training(1)
        in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**28, -1))
        x, failures = paddle.ones([2**22], requires_grad=True), 0
        for function in (paddle.exp, paddle.sort, paddle.cumsum, paddle.fft.fft):
            held = []
            try:
                while True:
                    held.append(function(x))
                    held[-1].abs().sum().backward(retain_graph=True)
            except MemoryError:
                failures += 1
        del held
        print(failures, train() == expected)
    """
    result = run(code, tmp_path)
    assert result.stdout == "4 True\n", result.stderr


@pytest.mark.parametrize("size", [1, 64])
def test_a_graph_that_filled_memory_can_be_freed(tmp_path, size):
    code = f"""
        in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**25, -1))
        x = y = paddle.ones([{size}], requires_grad=True)
        try:
            while True:
                y = y * x.sin() + x.cos() * y
        except MemoryError:
            del y
        print(x.sum().item())
    """
    result = run(code, tmp_path)
    assert result.stdout == f"{size}.0\n", result.stderr
