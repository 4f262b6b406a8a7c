"""The functions on tensors. Those whose first parameter is a tensor are also its methods."""

# ruff: noqa: F401, F403, F405

import sys
import types

from paddle.signal import istft, stft
from paddle.tensor import (
    _methods,
    attribute,
    complex_numbers,
    counting,
    creation,
    decompositions,
    elimination,
    floats,
    incomplete_gamma,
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
    storage,
    windows,
)
from paddle.tensor.array import array_length, array_read, array_write, create_array
from paddle.tensor.attribute import *
from paddle.tensor.complex_numbers import *
from paddle.tensor.counting import *
from paddle.tensor.creation import *
from paddle.tensor.creation import create_tensor, fill_constant
from paddle.tensor.decompositions import *
from paddle.tensor.einsum import einsum
from paddle.tensor.elimination import *
from paddle.tensor.floats import *
from paddle.tensor.incomplete_gamma import *
from paddle.tensor.indexing import *
from paddle.tensor.joining import *
from paddle.tensor.linalg import *
from paddle.tensor.logic import *
from paddle.tensor.manipulation import *
from paddle.tensor.math import *
from paddle.tensor.matrices import *
from paddle.tensor.random import *
from paddle.tensor.reduction import *
from paddle.tensor.sampling import top_p_sampling
from paddle.tensor.search import *
from paddle.tensor.special import *
from paddle.tensor.stat import *
from paddle.tensor.storage import as_strided, set_
from paddle.tensor.to_string import set_printoptions
from paddle.tensor.windows import *
from paddle.utils.dlpack import from_dlpack, to_dlpack

__all__ = ["einsum", "from_dlpack", "set_printoptions", "to_dlpack"]
__all__ += ["as_strided", "cholesky", "eigvalsh", "inverse"]
__all__ += attribute.__all__
__all__ += complex_numbers.__all__
__all__ += counting.__all__
__all__ += creation.__all__
__all__ += floats.__all__
__all__ += incomplete_gamma.__all__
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
__all__ += windows.__all__

# `paddle` itself lacks the further ones.
_FUNCTIONS = {*__all__, *decompositions.__all__, *elimination.__all__}
_FUNCTIONS |= {"istft", "set_", "stft", "top_p_sampling"}

_NOT_METHODS = {*creation.__all__} - {"combinations"}
_methods.install({name: globals()[name] for name in _FUNCTIONS - _NOT_METHODS})


def _from_any_module(name: str) -> object:
    if name not in _FUNCTIONS:
        raise AttributeError(f"paddle.tensor has no function {name!r}")
    return globals()[name]


# PaddlePaddle sorts the functions into these modules in another way, and programs import from them.
for _module in attribute, creation, linalg, logic, manipulation, math, ops, random, search, stat:
    vars(_module)["__getattr__"] = _from_any_module


class _CallableModule(types.ModuleType):
    """`paddle.tensor` is this package, and also a function that makes a tensor."""

    __call__ = staticmethod(creation.as_tensor)


sys.modules[__name__].__class__ = _CallableModule
