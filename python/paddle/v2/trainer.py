"""The training loop."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any

from paddle import _C
from paddle._C import Tensor
from paddle._earlier import SERVERS, unsupported
from paddle._errors import wrong_type
from paddle.autograd import enable_grad
from paddle.reader import Reader
from paddle.v2 import event
from paddle.v2._feeder import Feeding
from paddle.v2._network import Forward, Model
from paddle.v2.optimizer import Optimizer, Trained
from paddle.v2.parameters import Parameters
from paddle.v2.topology import Layers, Topology

__all__ = ["SGD"]


class SGD:
    """Minimises the sum of the `cost` layers. A whole step runs as one captured program."""

    def __init__(
        self,
        cost: Layers,
        parameters: Parameters,
        update_equation: Optimizer,
        extra_layers: Layers | None = None,
        is_local: bool = True,
        pserver_spec: str | None = None,
        use_etcd: bool = True,
    ) -> None:
        if not isinstance(parameters, Parameters):
            raise wrong_type("SGD", "parameters", "a Parameters object", parameters)
        if not isinstance(update_equation, Optimizer):
            raise wrong_type("SGD", "update_equation", "a paddle.v2 optimizer", update_equation)
        if not is_local:
            raise unsupported("SGD(is_local=False)", SERVERS)
        topology = Topology(cost, extra_layers)
        for name, spec in topology._parameters.items():
            parameters._specs.setdefault(name, spec)
        self._model = Model("SGD", topology.proto(), topology.data_type(), parameters)
        self._parameters, self._optimizer = parameters, update_equation
        parameters._has_trainer = True
        self._trained = {
            config.name: Trained(config, weight, update_equation._new_state(weight))
            for config in topology.proto().parameters
            if not config.is_static
            for weight in [self._model.weights[config.name]]
        }
        # Evaluators may share a name, and then the last one counts.
        self._evaluators = {each.name: each for each in topology.proto().evaluators}
        self._samples = self._steps = 0

    def train(
        self,
        reader: Reader,
        num_passes: int = 1,
        event_handler: Callable[[Any], Any] | None = None,
        feeding: Feeding = None,
    ) -> None:
        """Takes a step for each batch of `reader()`, a list of sample tuples, in each pass."""
        notify = event_handler or (lambda event: None)
        if not callable(notify):
            raise wrong_type("train", "event_handler", "a function", event_handler)
        optimizer, parameters = self._optimizer, self._parameters
        for pass_id in range(num_passes):
            batches = self._batches("train", reader, feeding)
            notify(event.BeginPass(pass_id))
            totals = self._no_totals()
            for batch_id, (count, feeds) in enumerate(batches):
                notify(event.BeginIteration(pass_id, batch_id))
                # The step does not stop before its update, so gradients are computed on request.
                parameters._gradients = _Gradients(self, feeds)
                try:
                    notify(event.EndForwardBackward(pass_id, batch_id))
                finally:
                    parameters._gradients = None
                rate = optimizer._rate(self._samples + count, pass_id)
                size = optimizer._step_size(rate, self._steps + 1)
                sums = self._sums(self._step([*feeds, _host(rate), _host(size)]), count)
                self._samples += count
                self._steps += 1
                totals = list(map(operator.add, totals, sums))
                notify(event.EndIteration(pass_id, batch_id, *self._means(sums)))
            notify(event.EndPass(pass_id, self._means(totals)[1]))

    def test(self, reader: Reader, feeding: Feeding = None) -> event.TestResult:
        """The mean cost and the metrics over all batches of `reader()`, with no update."""
        totals = self._no_totals()
        for count, feeds in self._batches("test", reader, feeding):
            totals = list(map(operator.add, totals, self._sums(self._test(feeds), count)))
        return event.TestResult(*self._means(totals))

    def save_parameter_to_tar(self, f: IO[Any]) -> None:
        self._parameters.to_tar(f)

    def get_topology_proto(self) -> Any:
        return self._model.config

    def _batches(self, op: str, reader: Reader, feeding: Feeding) -> Iterator[tuple[int, Any]]:
        if not callable(reader):
            raise wrong_type(op, "reader", "a function that returns batches", reader)
        feed = self._model.feeder(feeding)
        return ((len(batch), feed(batch)) for batch in reader() if len(batch))

    # The programs. Each returns the summed cost, then the sums of each evaluator.

    def _measure(self, forward: Forward) -> list[Tensor]:
        names = self._model.config.output_layer_names
        costs = [_C.sum(forward.value(name), (), False) for name in names]
        errors = [forward.errors(evaluator) for evaluator in self._evaluators.values()]
        sums = [each for pair in errors for each in pair if each is not None]
        return [functools.reduce(operator.add, costs), *sums]

    def _differentiate(
        self, feeds: Sequence[Tensor], weights: dict[str, Tensor]
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        leaves = {name: weights[name].detach() for name in self._trained}
        for leaf in leaves.values():
            leaf.stop_gradient = False
        sums = self._measure(Forward(self._model, feeds, weights | leaves, training=True))
        if sums[0].stop_gradient:
            return sums, {}
        gradients = _C.grad(sums[:1], [None], list(leaves.values()), [], False, False)
        reached = {name: g for name, g in zip(leaves, gradients, strict=True) if g is not None}
        return [each.detach() for each in sums], reached

    @functools.cached_property
    def _step(self) -> Callable[[list[Tensor]], list[Tensor]]:
        def step(feeds: list[Tensor], rate: Tensor, size: Tensor) -> list[Tensor]:
            sums, gradients = self._differentiate(feeds, self._model.weights)
            if gradients:
                trained = [self._trained[name] for name in gradients]
                self._optimizer._update(trained, list(gradients.values()), rate, size)
            return sums

        return self._model.compile(step, numbers=2)

    @functools.cached_property
    def _test(self) -> Callable[[list[Tensor]], list[Tensor]]:
        model = self._model
        return model.compile(
            lambda feeds: self._measure(Forward(model, feeds, model.weights, False))
        )

    # Reports. A list of sums alternates a total and its count: the cost's, then each evaluator's.

    def _no_totals(self) -> list[float]:
        return [0.0] * (2 + 2 * len(self._evaluators))

    def _sums(self, results: list[Tensor], count: int) -> list[float]:
        values = map(float, results)
        sums = [next(values), count]
        for evaluator in self._evaluators.values():
            sums += next(values), next(values) if len(evaluator.input_layers) > 2 else count
        return sums

    def _means(self, sums: list[float]) -> tuple[float, dict[str, float]]:
        cost, *rates = (
            sums[i] / sums[i + 1] if sums[i + 1] else math.nan for i in range(0, len(sums), 2)
        )
        return cost, dict(zip(self._evaluators, rates, strict=True))


def _host(value: float) -> Tensor:
    return _C.full((), value, "float64", "cpu")


class _Gradients:
    """The gradients that the coming step will use. Computing them changes nothing."""

    def __init__(self, trainer: SGD, feeds: list[Tensor]) -> None:
        self._trainer, self._feeds = trainer, feeds
        self._known: dict[str, Tensor] | None = None

    def __call__(self) -> dict[str, Tensor]:
        if self._known is None:
            copies = {name: _C.clone(w) for name, w in self._trainer._model.weights.items()}
            state = _C.get_rng_state()
            try:
                with enable_grad():
                    self._known = self._trainer._differentiate(self._feeds, copies)[1]
            finally:
                _C.set_rng_state(*state)
        return self._known
