"""The functions on tensors. Those whose first parameter is a tensor are also its methods."""

# ruff: noqa: F401, F403

from paddle.tensor import (
    _methods,
    attribute,
    counting,
    creation,
    indexing,
    joining,
    linalg,
    logic,
    manipulation,
    math,
    matrices,
    ops,
    random,
    reduction,
    search,
    special,
    stat,
)
from paddle.tensor.array import array_length, array_read, array_write, create_array
from paddle.tensor.attribute import *
from paddle.tensor.counting import *
from paddle.tensor.creation import *
from paddle.tensor.creation import create_tensor, fill_constant
from paddle.tensor.einsum import einsum
from paddle.tensor.indexing import *
from paddle.tensor.joining import *
from paddle.tensor.linalg import *
from paddle.tensor.logic import *
from paddle.tensor.manipulation import *
from paddle.tensor.math import *
from paddle.tensor.matrices import *
from paddle.tensor.random import *
from paddle.tensor.reduction import *
from paddle.tensor.search import *
from paddle.tensor.special import *
from paddle.tensor.stat import *
from paddle.tensor.to_string import set_printoptions
from paddle.utils.dlpack import from_dlpack, to_dlpack

__all__ = ["einsum", "from_dlpack", "set_printoptions", "to_dlpack"]
__all__ += attribute.__all__
__all__ += counting.__all__
__all__ += creation.__all__
__all__ += indexing.__all__
__all__ += joining.__all__
__all__ += linalg.__all__
__all__ += logic.__all__
__all__ += manipulation.__all__
__all__ += math.__all__
__all__ += matrices.__all__
__all__ += random.__all__
__all__ += reduction.__all__
__all__ += search.__all__
__all__ += special.__all__
__all__ += stat.__all__

_NOT_METHODS = {*creation.__all__} - {"combinations"}
_methods.install({name: globals()[name] for name in __all__ if name not in _NOT_METHODS})


def _from_any_module(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"paddle.tensor has no function {name!r}")
    return globals()[name]


# PaddlePaddle sorts the functions into these modules in another way, and programs import from them.
for _module in attribute, creation, linalg, logic, manipulation, math, random, search, stat:
    vars(_module)["__getattr__"] = _from_any_module
