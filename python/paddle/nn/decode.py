"""Generating sequences step by step, and beam search."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import get_default_dtype, int64
from paddle.nn.functional import gather_tree
from paddle.nn.functional._scan import choose_rows, first_leaf, map_nested, swap_batch_and_time
from paddle.tensor._support import positions


class Decoder:
    """What `dynamic_decode` drives. Inputs, outputs and states may be nested."""

    def initialize(self, inits: Any) -> tuple[Any, Any, Tensor]:
        """The first inputs, the first states, and which sequences are already finished."""
        raise NotImplementedError(f"{type(self).__name__} must implement initialize")

    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The outputs, the next states, the next inputs, and which sequences are finished."""
        raise NotImplementedError(f"{type(self).__name__} must implement step")

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Any) -> tuple[Any, Any]:
        """The results of decoding, from the time-major outputs and the last states."""
        return outputs, final_states

    @property
    def tracks_own_finished(self) -> bool:
        """Whether `step` remembers what has finished, as it must if it reorders sequences."""
        return False


class BeamSearchDecoder(Decoder):
    """Keeps the `beam_size` likeliest sequences that a recurrent cell gives for each sample.

    `embedding_fn` maps tokens to the cell's inputs, and `output_fn` its outputs to logits. The cell
    sees [batch * beams, ...], and all else here is [batch, beams, ...].
    """

    class OutputWrapper(NamedTuple):
        scores: Tensor
        predicted_ids: Tensor
        parent_ids: Tensor

    class StateWrapper(NamedTuple):
        cell_states: Any
        log_probs: Tensor
        finished: Tensor
        lengths: Tensor

    # Finite, so that dead beams still have an order.
    kinf = 1e9

    def __init__(
        self,
        cell: Callable[..., Any],
        start_token: int,
        end_token: int,
        beam_size: int,
        embedding_fn: Callable[[Tensor], Any] | None = None,
        output_fn: Callable[[Any], Tensor] | None = None,
    ) -> None:
        if beam_size < 1:
            raise ValueError(f"BeamSearchDecoder: beam_size must be positive, but got {beam_size}")
        self.cell = cell
        self.start_token = start_token
        self.end_token = end_token
        self.beam_size = beam_size
        self.embedding_fn = embedding_fn
        self.output_fn = output_fn

    @staticmethod
    def tile_beam_merge_with_batch(x: Tensor, beam_size: int) -> Tensor:
        """Repeats each sample for each of its beams: for what the cell reads besides its inputs."""
        return _C.take(x, [_C.iota(x.shape[0] * beam_size, int64, x) // beam_size], 0, "tile")

    def _split_batch_beams(self, x: Tensor) -> Tensor:
        return _C.reshape(x, (-1, self.beam_size, *x.shape[1:]))

    def _merge_batch_beams(self, x: Tensor) -> Tensor:
        return _C.flatten(x, 0, 1)

    def _expand_to_beam_size(self, x: Tensor) -> Tensor:
        return _C.clone(_C.expand(x[:, None], (x.shape[0], self.beam_size, *x.shape[1:])))

    def _embed(self, tokens: Tensor) -> Any:
        return tokens if self.embedding_fn is None else self.embedding_fn(tokens)

    def initialize(self, initial_cell_states: Any) -> tuple[Any, Any, Tensor]:
        state = first_leaf(initial_cell_states)
        self.batch_size = state.shape[0]
        lengths = _C.full((self.batch_size, self.beam_size), 0, int64, state)
        finished = lengths > 0
        # The beams start out equal, so only the first may be extended.
        log_probs = _C.where(
            positions(lengths, 1) == 0, _C.cast(lengths, get_default_dtype()), -self.kinf
        )
        cell_states = map_nested(self._expand_to_beam_size, initial_cell_states)
        states = self.StateWrapper(cell_states, log_probs, finished, lengths)
        return self._embed(lengths + self.start_token), states, finished

    def _beam_search_step(
        self, time: Tensor, logits: Tensor, next_cell_states: Any, beam_state: StateWrapper
    ) -> tuple[OutputWrapper, StateWrapper]:
        self.vocab_size = vocabulary = logits.shape[-1]
        # A finished beam can only repeat the end token, which costs nothing.
        ended = _C.cast(positions(logits, 2) != self.end_token, logits.dtype) * -self.kinf
        steps = _C.where(beam_state.finished[..., None], ended, _C.log_softmax(logits, -1))
        candidates = _C.flatten(steps + beam_state.log_probs[..., None], 1, 2)
        best = _C.argsort(candidates, 1, True, self.beam_size)
        scores = _C.take_along_axis(candidates, best, 1)
        parents, tokens = best // vocabulary, best % vocabulary
        cell_states, finished, lengths = map_nested(
            lambda x: _C.take(x, [positions(parents, 0), parents], 0, "beam search"),
            (next_cell_states, beam_state.finished, beam_state.lengths),
        )
        state = self.StateWrapper(
            cell_states,
            scores,
            finished | (tokens == self.end_token),
            lengths + _C.cast(~finished, int64),
        )
        return self.OutputWrapper(scores, tokens, parents), state

    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, ...]:
        merged = map_nested(self._merge_batch_beams, (inputs, states.cell_states))
        outputs, cell_states = map_nested(self._split_batch_beams, self.cell(*merged, **kwargs))
        logits = outputs if self.output_fn is None else self.output_fn(outputs)
        output, state = self._beam_search_step(time, logits, cell_states, states)
        return output, state, self._embed(output.predicted_ids), state.finished

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Any) -> tuple[Any, Any]:
        return gather_tree(outputs.predicted_ids, outputs.parent_ids), final_states

    @property
    def tracks_own_finished(self) -> bool:
        return True


class _Progress(NamedTuple):
    time: Tensor
    inputs: Any
    states: Any
    finished: Tensor
    lengths: Tensor


def _run(
    advance: Callable[[_Progress], tuple[Any, _Progress]],
    unfinished: Callable[[_Progress], Tensor],
    progress: _Progress,
) -> tuple[Any, _Progress]:
    """The stacked outputs of at least one step, and where they led."""
    first, progress = advance(progress)
    if _C.current_capture() is None:
        steps = [first]
        while unfinished(progress):
            output, progress = advance(progress)
            steps.append(output)
        return map_nested(lambda *rows: _C.stack(rows, 0), *steps), progress

    from paddle.jit._control import while_loop

    def body(outputs: Any, progress: _Progress) -> list[Any]:
        output, progress = advance(progress)
        return [map_nested(lambda x, row: _C.concat([x, row[None]], 0), outputs, output), progress]

    start = [map_nested(lambda row: row[None], first), progress]
    outputs, progress = while_loop(lambda _, progress: unfinished(progress), body, start)
    return outputs, progress


def dynamic_decode(
    decoder: Decoder,
    inits: Any = None,
    max_step_num: int | Tensor | None = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Steps `decoder` until every sequence is finished, or for max_step_num + 1 steps.

    Returns the outputs and the last states, then the lengths if `return_length`. With
    `impute_finished`, a finished sequence keeps its states. `kwargs` go to each step, and `is_test`
    changes no result.
    """

    def advance(now: _Progress) -> tuple[Any, _Progress]:
        outputs, states, inputs, finished = decoder.step(now.time, now.inputs, now.states, **kwargs)
        if decoder.tracks_own_finished:
            lengths = getattr(states, "lengths", now.lengths)
        else:
            finished = finished | now.finished
            lengths = now.lengths + _C.cast(~now.finished, int64)
            if impute_finished:
                states = choose_rows(now.finished, now.states, states)
        return outputs, _Progress(now.time + 1, inputs, states, finished, lengths)

    def unfinished(now: _Progress) -> Tensor:
        running = _C.sum(_C.cast(~now.finished, int64), (), False) > 0
        return running if max_step_num is None else running & (now.time[0] <= max_step_num)

    inputs, states, finished = decoder.initialize(inits)
    time, lengths = (_C.full(shape, 0, int64, finished) for shape in ([1], finished.shape))
    outputs, last = _run(advance, unfinished, _Progress(time, inputs, states, finished, lengths))
    outputs, states = decoder.finalize(outputs, last.states, last.lengths)
    if not output_time_major:
        outputs = map_nested(swap_batch_and_time, outputs)
    return (outputs, states, last.lengths) if return_length else (outputs, states)
