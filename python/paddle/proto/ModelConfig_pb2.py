"""The messages that describe layers and how they connect."""

from paddle.proto._schema import MESSAGES

ConvConfig = MESSAGES.ConvConfig
EvaluatorConfig = MESSAGES.EvaluatorConfig
ImageConfig = MESSAGES.ImageConfig
LayerConfig = MESSAGES.LayerConfig
LayerInputConfig = MESSAGES.LayerInputConfig
ModelConfig = MESSAGES.ModelConfig
PoolConfig = MESSAGES.PoolConfig
ProjectionConfig = MESSAGES.ProjectionConfig
SubModelConfig = MESSAGES.SubModelConfig
