"""Names that PaddlePaddle takes from its extension module.

This must stay a package, and check first: see `paddle._install`.
"""

# ruff: noqa: E402

from paddle._install import refuse_mixed_install

refuse_mixed_install()

from paddle._lazy import lazy_attributes
from paddle.base.core.var_desc import VarDesc
from paddle.device import is_compiled_with_cuda, is_compiled_with_rocm, is_compiled_with_xpu
from paddle.framework.dtype import DataType
from paddle.framework.place import CPUPlace, CUDAPinnedPlace, CUDAPlace, Place

__all__ = [
    "CPUPlace",
    "CUDAPinnedPlace",
    "CUDAPlace",
    "DataType",
    "EOFException",
    "Place",
    "VarDesc",
    "is_compiled_with_cuda",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
]


class EOFException(Exception):
    """Ends an epoch in the training loops that read data inside a static program."""


__getattr__, __dir__ = lazy_attributes(
    __name__,
    [],
    {
        **dict.fromkeys(("DenseTensor", "Scope"), "paddle.static.scope"),
        "frombuffer": "paddle.framework.buffers",
    },
)
