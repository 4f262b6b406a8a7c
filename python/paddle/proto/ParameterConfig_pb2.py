"""The message that describes a parameter, and the values of its `initial_strategy`."""

from paddle.proto._schema import MESSAGES

ParameterConfig = MESSAGES.ParameterConfig
PARAMETER_INIT_NORMAL = 0
PARAMETER_INIT_UNIFORM = 1
