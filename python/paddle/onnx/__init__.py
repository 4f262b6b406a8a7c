"""Export to ONNX. The `onnx` package is imported on the first export."""

from paddle.onnx._export import export

__all__ = ["export"]
