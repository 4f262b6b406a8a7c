"""The values of a model's parameters, by name."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import IO, Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.proto.ParameterConfig_pb2 import PARAMETER_INIT_UNIFORM
from paddle.v2 import _files, _settings
from paddle.v2.config_base import ParameterSpec
from paddle.v2.topology import Layers, Topology

__all__ = ["Parameters", "create"]


def create(layers: Layers) -> Parameters:
    """The parameters of the model that ends in `layers`."""
    parameters = Parameters()
    parameters._specs.update(Topology(layers)._parameters)
    return parameters


class Parameters:
    """An ordered mapping from names to float32 arrays, which a trainer updates.

    A value that was not set is drawn when it is first needed.
    """

    def __init__(self) -> None:
        self._specs: dict[str, ParameterSpec] = {}
        self._tensors: dict[str, Tensor] = {}
        self._has_trainer = False
        # Set by a trainer for as long as a batch's gradients exist.
        self._gradients: Callable[[], dict[str, Tensor]] | None = None

    def names(self) -> list[str]:
        return list(self._specs)

    keys = names

    def __contains__(self, key: object) -> bool:
        return key in self._specs

    has_key = __contains__

    def __iter__(self) -> Iterator[str]:
        return iter(self._specs)

    def __len__(self) -> int:
        return len(self._specs)

    def get_shape(self, key: str) -> tuple[int, ...]:
        if key not in self._specs:
            raise invalid_argument("Parameters", f"{key!r} is not one of {self.names()}")
        config = self._specs[key].config
        return tuple(config.dims) or (1, config.size)

    def get(self, parameter_name: str) -> np.ndarray:
        """A copy of the value. It is flat once a trainer has these parameters, as it was in v2."""
        value = self._tensor(parameter_name).numpy()
        return value.reshape(-1) if self._has_trainer else value

    __getitem__ = get

    def get_grad(self, key: str) -> np.ndarray:
        """The flat gradient, summed over the batch: zeros, except during `EndForwardBackward`."""
        size = self._tensor(key).size
        gradient = self._gradients().get(key) if self._gradients else None
        return np.zeros(size, np.float32) if gradient is None else gradient.numpy().reshape(-1)

    def set(self, parameter_name: str, value: np.ndarray) -> None:
        """Stores a copy of an array whose shape is `get_shape(parameter_name)`."""
        shape = self.get_shape(parameter_name)
        if not isinstance(value, np.ndarray) or value.shape != shape:
            found = value.shape if isinstance(value, np.ndarray) else type(value).__name__
            raise invalid_argument(
                "Parameters", f"{parameter_name!r} needs an array of shape {shape}, but got {found}"
            )
        tensor = _C.from_numpy(value.astype(np.float32, copy=False), _settings.device())
        if parameter_name in self._tensors:
            _C.assign_(self._tensors[parameter_name], tensor)
        else:
            self._tensors[parameter_name] = tensor

    __setitem__ = set

    def _tensor(self, name: str) -> Tensor:
        if name not in self._tensors:
            shape = self.get_shape(name)
            config, initializer = self._specs[name]
            mean, spread = config.initial_mean, config.initial_std
            where = "float32", _settings.device()
            if initializer is not None:
                self.set(name, initializer(name))
            elif config.initial_strategy == PARAMETER_INIT_UNIFORM:
                self._tensors[name] = _C.uniform(shape, mean - spread, mean + spread, *where)
            else:
                self._tensors[name] = _C.normal(shape, mean, spread, *where)
        return self._tensors[name]

    def to_tar(self, f: IO[Any]) -> None:
        """Writes every parameter to an open file, in v2's format."""
        _files.write_tar(f, [(spec.config, self.get(name)) for name, spec in self._specs.items()])

    @staticmethod
    def from_tar(f: IO[Any]) -> Parameters:
        """Reads what `to_tar` wrote. Nothing is run or extracted."""
        parameters = Parameters()
        for config, value in _files.read_tar(f):
            parameters._specs[config.name] = ParameterSpec(config, None)
            parameters.set(config.name, value.reshape(parameters.get_shape(config.name)))
        return parameters

    def init_from_tar(self, f: IO[Any], exclude_params: Collection[str] = ()) -> None:
        """Takes the values of the names that the file shares with these, or none if any misfits."""
        saved = Parameters.from_tar(f)
        names = [name for name in saved if name in self and name not in exclude_params]
        for name in names:
            if saved.get_shape(name) != self.get_shape(name):
                raise invalid_argument(
                    "init_from_tar",
                    f"{name!r} is {self.get_shape(name)}, but {saved.get_shape(name)} in the file",
                )
        for name in names:
            self.set(name, saved.get(name))
