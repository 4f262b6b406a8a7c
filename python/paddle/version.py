"""The level of PaddlePaddle's API that this package implements, on which programs branch.

The distribution's own version is `importlib.metadata.version("paddlewheel")`.
"""

full_version = "3.3.1"
major, minor, patch = full_version.split(".")
rc = "0"
commit = "Unknown"
cuda_version = "False"
cudnn_version = "False"


def cuda() -> str:
    """The version of CUDA in this build, or "False"."""
    return cuda_version


def cudnn() -> str:
    """The version of cuDNN in this build, or "False"."""
    return cudnn_version


def show() -> None:
    for field in ("full_version", "major", "minor", "patch", "rc"):
        print(f"{field}: {globals()[field]}")
    print(f"cuda: {cuda()}\ncudnn: {cudnn()}")
