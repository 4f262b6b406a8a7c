"""The parameter class, where code ported from other frameworks looks for it."""

from paddle.framework.parameter import EagerParamBase

Parameter = EagerParamBase
