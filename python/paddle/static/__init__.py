"""Static programs: ops are recorded first, and then run by an `Executor`. See docs/static.md."""

from typing import TYPE_CHECKING

from paddle._lazy import lazy_attributes

if TYPE_CHECKING:
    from paddle.framework.parameter import create_parameter as create_parameter
    from paddle.jit.input_spec import InputSpec as InputSpec
    from paddle.static import amp as amp
    from paddle.static import io as io
    from paddle.static import nn as nn
    from paddle.static.backward import append_backward as append_backward
    from paddle.static.backward import gradients as gradients
    from paddle.static.checkpoint import is_persistable as is_persistable
    from paddle.static.checkpoint import load as load
    from paddle.static.checkpoint import load_program_state as load_program_state
    from paddle.static.checkpoint import load_vars as load_vars
    from paddle.static.checkpoint import save as save
    from paddle.static.checkpoint import save_vars as save_vars
    from paddle.static.checkpoint import set_program_state as set_program_state
    from paddle.static.executor import BuildStrategy as BuildStrategy
    from paddle.static.executor import CompiledProgram as CompiledProgram
    from paddle.static.executor import Executor as Executor
    from paddle.static.io import deserialize_persistables as deserialize_persistables
    from paddle.static.io import deserialize_program as deserialize_program
    from paddle.static.io import load_from_file as load_from_file
    from paddle.static.io import load_inference_model as load_inference_model
    from paddle.static.io import normalize_program as normalize_program
    from paddle.static.io import save_inference_model as save_inference_model
    from paddle.static.io import save_to_file as save_to_file
    from paddle.static.io import serialize_persistables as serialize_persistables
    from paddle.static.io import serialize_program as serialize_program
    from paddle.static.metric import accuracy as accuracy
    from paddle.static.metric import auc as auc
    from paddle.static.moving_average import ExponentialMovingAverage as ExponentialMovingAverage
    from paddle.static.places import cpu_places as cpu_places
    from paddle.static.places import cuda_places as cuda_places
    from paddle.static.places import device_guard as device_guard
    from paddle.static.places import name_scope as name_scope
    from paddle.static.program import Program as Program
    from paddle.static.program import create_global_var as create_global_var
    from paddle.static.program import data as data
    from paddle.static.program import default_main_program as default_main_program
    from paddle.static.program import default_startup_program as default_startup_program
    from paddle.static.program import program_guard as program_guard
    from paddle.static.scope import Scope as Scope
    from paddle.static.scope import global_scope as global_scope
    from paddle.static.scope import scope_guard as scope_guard
    from paddle.static.variable import Parameter as Parameter
    from paddle.static.variable import Variable as Variable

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
