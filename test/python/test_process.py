"""Sharing a process: imports, threads and forks."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import paddle


def run_python(code, *options, **environment):
    command = [sys.executable, *options, "-c", code]
    return subprocess.run(
        command, env={**os.environ, **environment}, capture_output=True, text=True, timeout=60
    )


def test_subpackages_load_on_first_use():
    loaded = "print('paddle.nn' in sys.modules)"
    result = run_python(f"import sys, paddle; {loaded}; paddle.nn.Layer; {loaded}")
    assert result.stdout.split() == ["False", "True"], result.stderr
    assert {"nn", "save"} <= set(dir(paddle))
    assert not hasattr(paddle, "no_such_name")


def test_flags_come_from_the_environment():
    code = "import paddle; print(paddle.get_flags('FLAGS_check_nan_inf'))"
    assert "True" in run_python(code, FLAGS_check_nan_inf="1").stdout


def test_one_variable_limits_the_instruction_set():
    order = ["SSE2", "AVX2", "AVX3"]
    if (best := paddle._C.cpu_info()["isa"]) not in order:
        pytest.skip("the processor is no x86")
    code = "import paddle; print(paddle._C.cpu_info()['isa'])"
    for limit, most in (("SSE41", "SSE2"), ("avx2", "AVX2"), ("AVX2_VNNI", "AVX2")):
        chosen = run_python(code, ONEDNN_MAX_CPU_ISA=limit).stdout.strip()
        assert chosen == min(best, most, key=order.index)


def test_rounding_keeps_the_sign_of_zero_on_the_oldest_processors():
    code = (
        "import paddle; x = paddle.to_tensor(-0.0)\n"
        "print(*map(float, [x.floor(), x.ceil(), x.round(), x.trunc()]))"
    )
    assert run_python(code, ONEDNN_MAX_CPU_ISA="SSE41").stdout.split() == ["-0.0"] * 4


def test_random_stream_is_the_same_on_any_number_of_threads():
    code = "import paddle; paddle.seed(1); print(paddle.randn([1 << 20])[::99991].tolist())"
    one, three = (run_python(code, OMP_NUM_THREADS=count).stdout for count in ("1", "3"))
    assert one == three != ""


@pytest.mark.parametrize("overwritten", [False, True])
def test_a_mixed_install_says_how_to_repair_it(tmp_path, overwritten):
    folder = tmp_path / "paddle"
    ignored = shutil.ignore_patterns("*.so*", "__pycache__")
    shutil.copytree(Path(paddle.__file__).parent, folder, ignore=ignored)
    (folder / "common_ops_import.py").touch()
    (folder / "base" / "core.py").touch()
    if overwritten:
        (folder / "__init__.py").write_text("from .base import core")
        (folder / "base" / "__init__.py").write_text("")
    error = run_python("import paddle", "-S", PYTHONPATH=str(tmp_path)).stderr
    assert "ImportError" in error
    assert "pip uninstall -y paddlewheel paddlepaddle paddlepaddle-gpu" in error


def test_grad_mode_belongs_to_a_thread():
    with ThreadPoolExecutor(1) as pool, paddle.no_grad():
        assert pool.submit(paddle.is_grad_enabled).result()


def test_threads_accumulate_into_one_leaf():
    weight = paddle.ones([128, 128], requires_grad=True)
    weight.register_hook(lambda grad: grad * 2)

    def step(_):
        (paddle.ones([256, 128]) @ weight).sum().backward()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(step, range(100)))
    assert weight.grad.unique().tolist() == [2 * 256 * 100]


def test_threads_draw_different_random_numbers():
    with ThreadPoolExecutor(4) as pool:
        draws = list(pool.map(lambda _: paddle.rand([1 << 16], "float64")[0].item(), range(100)))
    assert len(set(draws)) == 100


def parallel_work():
    x = paddle.ones([512, 512])
    return (x @ x + x).mean().item()


def cached_bytes():
    return paddle._C.memory_stats()["cached"]


def test_a_fork_shares_no_cached_memory():
    paddle.ones([1 << 22])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(cached_bytes) < 1 << 22


def test_a_forked_child_can_compute():
    assert parallel_work() == 513
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(parallel_work).get(timeout=30) == 513


def test_a_child_can_read_what_another_thread_was_laying_out():
    images, stop = [paddle.ones([1])], threading.Event()

    def lay_out():
        x, weight = paddle.ones([8, 4, 128, 128]), paddle.ones([32, 4, 1, 1])
        while not stop.is_set():
            images[0] = paddle.nn.functional.conv2d(x, weight)
            images[0].flatten().max()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(lay_out)
        try:
            for _ in range(20):
                stop.wait(0.005)
                child = multiprocessing.get_context("fork").Process(
                    target=lambda: images[0].flatten().max(), daemon=True
                )
                child.start()
                child.join(20)
                assert child.exitcode == 0
        finally:
            stop.set()


def test_a_daemon_thread_may_be_loading_at_exit(tmp_path):
    paddle.save(paddle.zeros([1 << 23]), tmp_path / "large")
    result = run_python(
        "import os, threading, time, paddle\n"
        f"file = os.open({str(tmp_path / 'large')!r}, os.O_RDONLY)\n"
        "def read():\n"
        "    while True: paddle._C.read_bytes(file, 0, 1 << 22)\n"
        "threading.Thread(target=read, daemon=True).start()\n"
        "time.sleep(0.05)"
    )
    assert (result.returncode, result.stderr) == (0, "")
