"""Serving saved models, ours and PaddlePaddle's. docs/deployment.md is the manual."""

from paddle import version
from paddle.inference.config import Config, PlaceType, PrecisionType
from paddle.inference.predictor import (
    DataType,
    Predictor,
    PredictorPool,
    Tensor,
    create_predictor,
    get_num_bytes_of_data_type,
)

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_trt_compile_version",
    "get_trt_runtime_version",
    "get_version",
]


def get_version() -> str:
    return f"version: {version.full_version}\ncommit: {version.commit}\n"


def get_trt_compile_version() -> tuple[int, int, int]:
    """Zeros, which mean that there is no TensorRT."""
    return 0, 0, 0


get_trt_runtime_version = get_trt_compile_version
