"""The level of PaddlePaddle's API that this package implements, on which programs branch.

The distribution's own version is `importlib.metadata.version("paddlewheel")`.
"""

full_version = "3.3.1"
major, minor, patch = full_version.split(".")
rc = "0"
commit = "Unknown"
cuda_version = "False"
cudnn_version = "False"
nccl_version = "0"
hip_version = hip = None
tensorrt_version = "None"
cinn_version = xpu_xre_version = xpu_xccl_version = xpu_xhpc_version = "False"

__all__ = [
    "cuda",
    "cuda_archs",
    "cudnn",
    "hip",
    "nccl",
    "show",
    "tensorrt",
    "xpu",
    "xpu_xccl",
    "xpu_xhpc",
    "xpu_xre",
]


def cuda() -> str:
    """The version of CUDA in this build, or "False"."""
    return cuda_version


def cudnn() -> str:
    """The version of cuDNN in this build, or "False"."""
    return cudnn_version


def cuda_archs() -> list[int]:
    """The GPU architectures built in: none, since kernels are compiled as they are needed."""
    return []


def nccl() -> str:
    """The version of NCCL in this build, or "0"."""
    return nccl_version


def tensorrt() -> str:
    """Gives "None", since there is no TensorRT backend."""
    return tensorrt_version


def cinn() -> str:
    """Gives "False", since there is no CINN compiler."""
    return cinn_version


def xpu_xre() -> str:
    """Gives "False", since there is no XPU backend."""
    return xpu_xre_version


def xpu_xccl() -> str:
    """Gives "False", since there is no XPU backend."""
    return xpu_xccl_version


def xpu_xhpc() -> str:
    """Gives "False", since there is no XPU backend."""
    return xpu_xhpc_version


xpu = xpu_xhpc


def show() -> None:
    """Prints the API level, and the versions of CUDA and cuDNN."""
    for field in ("full_version", "major", "minor", "patch", "rc"):
        print(f"{field}: {globals()[field]}")
    print(f"cuda: {cuda()}\ncudnn: {cudnn()}")
