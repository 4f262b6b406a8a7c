"""Measures of a model's quality."""

from paddle.metric.metrics import Accuracy, Metric, accuracy

__all__ = ["Accuracy", "Metric", "accuracy"]
