"""Measures that a trainer reports in the `metrics` of its events."""

from paddle._earlier import retired_names
from paddle._errors import invalid_argument
from paddle.proto.ModelConfig_pb2 import EvaluatorConfig
from paddle.v2 import config_base
from paddle.v2.config_base import Layer, checked


def classification_error(
    input: Layer,
    label: Layer,
    name: str | None = None,
    weight: Layer | None = None,
    top_k: int | None = None,
) -> None:
    """The share of samples whose label is not among the `top_k` best classes."""
    op = "classification_error"
    sources = [checked(op, source) for source in (input, label, *([weight] if weight else []))]
    if [source.holds_indices for source in sources] != [False, True, False][: len(sources)]:
        raise invalid_argument(op, f"needs scores, integer labels and weights, but got {sources}")
    if top_k is not None and not 1 <= top_k <= input.size:
        raise invalid_argument(op, f"top_k must be in [1, {input.size}], but got {top_k}")
    config = EvaluatorConfig(
        name=config_base.default_name(name, f"{op}_evaluator"),
        type=op,
        input_layers=[source.name for source in sources],
        top_k=top_k,
    )
    config_base.graph.evaluators.append(config)


__getattr__ = retired_names(__name__, "paddle.metric")
