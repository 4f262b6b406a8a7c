"""Static programs: ops are recorded first, and then run by an `Executor`. See docs/static.md."""

from typing import TYPE_CHECKING

from paddle._lazy import lazy_attributes

if TYPE_CHECKING:
    from paddle.framework.parameter import create_parameter as create_parameter
    from paddle.jit.input_spec import InputSpec as InputSpec
    from paddle.static import amp as amp
    from paddle.static import io as io
    from paddle.static import nn as nn

# Most programs come here for `InputSpec` alone.
_MEMBERS = {
    "paddle.framework.parameter": ["create_parameter"],
    "paddle.jit.input_spec": ["InputSpec"],
    "paddle.static.backward": ["append_backward", "gradients"],
    "paddle.static.checkpoint": [
        "is_persistable",
        "load",
        "load_program_state",
        "load_vars",
        "save",
        "save_vars",
        "set_program_state",
    ],
    "paddle.static.executor": ["BuildStrategy", "CompiledProgram", "Executor"],
    "paddle.static.io": [
        "deserialize_persistables",
        "deserialize_program",
        "load_from_file",
        "load_inference_model",
        "normalize_program",
        "save_inference_model",
        "save_to_file",
        "serialize_persistables",
        "serialize_program",
    ],
    "paddle.static.metric": ["accuracy", "auc"],
    "paddle.static.moving_average": ["ExponentialMovingAverage"],
    "paddle.static.places": ["cpu_places", "cuda_places", "device_guard", "name_scope"],
    "paddle.static.program": [
        "Program",
        "create_global_var",
        "data",
        "default_main_program",
        "default_startup_program",
        "program_guard",
    ],
    "paddle.static.scope": ["Scope", "global_scope", "scope_guard"],
    "paddle.static.variable": ["Parameter", "Variable"],
}
_homes = {name: module for module, names in _MEMBERS.items() for name in names}

__all__ = sorted(_homes)

__getattr__, __dir__ = lazy_attributes(__name__, ["amp", "io", "nn"], _homes)
