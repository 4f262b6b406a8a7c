"""Names that PaddlePaddle takes from its extension module.

This must stay a package, and check first: see `paddle._install`.
"""

# ruff: noqa: E402

from paddle._install import refuse_mixed_install

refuse_mixed_install()

from paddle._lazy import lazy_attributes
from paddle.device import is_compiled_with_cuda, is_compiled_with_rocm, is_compiled_with_xpu
from paddle.framework.dtype import DataType
from paddle.framework.place import CPUPlace, CUDAPinnedPlace, CUDAPlace, Place

__all__ = [
    "CPUPlace",
    "CUDAPinnedPlace",
    "CUDAPlace",
    "DataType",
    "Place",
    "is_compiled_with_cuda",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
]

__getattr__, __dir__ = lazy_attributes(
    __name__, [], dict.fromkeys(("DenseTensor", "Scope"), "paddle.static.scope")
)
