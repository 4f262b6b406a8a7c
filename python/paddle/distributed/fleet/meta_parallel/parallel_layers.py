"""A model as a list of steps that can be cut into stages. The one stage runs them all."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from paddle._errors import wrong_type
from paddle.distributed.collective import no_model_parallelism
from paddle.nn.layer.container import LayerDict
from paddle.nn.layer.layers import Layer


class LayerDesc:
    """A layer's class and arguments, so that only the stage which runs it need build it."""

    def __init__(self, layer_func_or_spec: type[Layer], *inputs: Any, **kwargs: Any) -> None:
        if not (isinstance(layer_func_or_spec, type) and issubclass(layer_func_or_spec, Layer)):
            raise wrong_type("LayerDesc", "layer_func", "a Layer class", layer_func_or_spec)
        self.layer_func, self.inputs, self.kwargs = layer_func_or_spec, inputs, kwargs

    def build_layer(self) -> Layer:
        return self.layer_func(*self.inputs, **self.kwargs)


class SharedLayerDesc(LayerDesc):
    """All steps with this `key` use one layer, as `forward_func(layer, x)` if that is given."""

    def __init__(
        self,
        key: str,
        layer_func: type[Layer],
        forward_func: Callable[..., Any] | None = None,
        shared_weight_attr: str = "weight",
        *inputs: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(layer_func, *inputs, **kwargs)
        self.layer_name, self.forward_func = key, forward_func
        self.shared_weight_attr = shared_weight_attr


class PipelineLayer(Layer):
    """Calls each of `layers`, which are layers, descriptions or functions, on the last result.

    The options for cutting, scheduling and recomputing change no result.
    """

    def __init__(
        self,
        layers: Sequence[Any],
        num_stages: int | None = None,
        topology: Any = None,
        loss_fn: Any = None,
        seg_method: str = "uniform",
        recompute_interval: int = 0,
        recompute_ctx: Any = None,
        num_virtual_pipeline_stages: int | None = None,
        use_cudagraph: bool = False,
        use_dualpipev: bool = False,
    ) -> None:
        super().__init__()
        if num_stages not in (None, 1):
            raise no_model_parallelism("PipelineLayer", f"num_stages={num_stages}")
        self._loss_fn = loss_fn
        self.shared_layers = LayerDict()
        self.run_function = [self._build(str(i), step) for i, step in enumerate(layers)]

    def _build(self, name: str, step: Any) -> Callable[..., Any]:
        if isinstance(step, SharedLayerDesc):
            if step.layer_name not in self.shared_layers:
                self.shared_layers[step.layer_name] = step.build_layer()
            layer = self.shared_layers[step.layer_name]
            return functools.partial(step.forward_func, layer) if step.forward_func else layer
        step = step.build_layer() if isinstance(step, LayerDesc) else step
        return self.add_sublayer(name, step) if isinstance(step, Layer) else step

    def forward(self, input: Any) -> Any:
        for step in self.run_function:
            input = step(input)
        return input
