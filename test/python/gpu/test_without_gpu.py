"""What can be checked of the GPU backend on any machine."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import kernel_cases
import paddle
from paddle import _C

ONE_KERNEL = "import paddle; paddle._C.gpu_compile_only([90]); paddle.ones([8])"


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, env={**os.environ, **environment}, capture_output=True, text=True, timeout=600
    )


@pytest.fixture(scope="module")
def nvrtc():
    result = python("-c", "import paddle; paddle._C.gpu_compile_only([90])")
    if result.returncode != 0:
        pytest.skip(result.stderr.splitlines()[-1])


def test_every_primitive_has_a_gpu_kernel_or_a_definition():
    assert _C.gpu_gaps() == []


def test_import_loads_no_cuda():
    maps = python("-c", "import paddle; print(open('/proc/self/maps').read())").stdout
    libraries = {Path(line.split()[-1]).name for line in maps.splitlines() if ".so" in line}
    assert any(name.startswith("_C.") for name in libraries)
    assert not [name for name in libraries if name.startswith(("libcu", "libnv", "libpaddle_cuda"))]


def test_the_default_device_is_the_gpu_exactly_if_it_is_usable():
    code = "import paddle; print(paddle.ones([1]).is_cuda, paddle.is_compiled_with_cuda())"
    assert python("-c", code).stdout.split() == [str(paddle.is_compiled_with_cuda())] * 2


def test_asking_for_a_missing_gpu_names_the_cause():
    error = python("-c", "import paddle; paddle.set_device('gpu')", CUDA_VISIBLE_DEVICES="").stderr
    assert "ValueError: (InvalidArgument) device: 'gpu' cannot be used" in error
    assert "driver" in error or "no CUDA backend" in error


@pytest.mark.usefixtures("nvrtc")
def test_kernels_compile_for_ampere_and_hopper():
    result = python(kernel_cases.__file__, "80", "90")
    assert result.returncode == 0, result.stderr


@pytest.mark.usefixtures("nvrtc")
def test_the_kernel_cache_is_private_and_repairs_itself(tmp_path):
    def compile_one():
        assert python("-c", ONE_KERNEL, XDG_CACHE_HOME=str(tmp_path)).returncode == 0

    folder = tmp_path / "paddlewheel" / "kernels"
    compile_one()
    assert folder.stat().st_mode & 0o777 == 0o700
    (entry,) = folder.iterdir()
    whole, inode = entry.read_bytes(), entry.stat().st_ino
    compile_one()
    assert entry.stat().st_ino == inode

    entry.write_bytes(whole[:-100])
    compile_one()
    assert entry.read_bytes() == whole

    entry.unlink()
    folder.chmod(0o777)
    compile_one()
    assert not entry.exists()
