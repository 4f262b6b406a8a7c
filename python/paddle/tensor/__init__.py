"""The functions on tensors. Those whose first parameter is a tensor are also its methods."""

# ruff: noqa: F403

from paddle.tensor import (
    _methods,
    attribute,
    creation,
    indexing,
    linalg,
    logic,
    manipulation,
    math,
    matrices,
    random,
    reduction,
    search,
    stat,
)
from paddle.tensor.attribute import *
from paddle.tensor.creation import *
from paddle.tensor.indexing import *
from paddle.tensor.linalg import *
from paddle.tensor.logic import *
from paddle.tensor.manipulation import *
from paddle.tensor.math import *
from paddle.tensor.matrices import *
from paddle.tensor.random import *
from paddle.tensor.reduction import *
from paddle.tensor.search import *
from paddle.tensor.stat import *
from paddle.tensor.to_string import set_printoptions
from paddle.utils.dlpack import from_dlpack, to_dlpack

__all__ = ["from_dlpack", "set_printoptions", "to_dlpack"]
__all__ += attribute.__all__
__all__ += creation.__all__
__all__ += indexing.__all__
__all__ += linalg.__all__
__all__ += logic.__all__
__all__ += manipulation.__all__
__all__ += math.__all__
__all__ += matrices.__all__
__all__ += random.__all__
__all__ += reduction.__all__
__all__ += search.__all__
__all__ += stat.__all__

_methods.install({name: globals()[name] for name in __all__ if name not in creation.__all__})
