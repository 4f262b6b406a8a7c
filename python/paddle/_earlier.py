"""What `paddle.v2` and `paddle.fluid` share: advice on what they lack, and feeding from readers."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from paddle._errors import invalid_argument

SEQUENCES = (
    "variable-length (LoD) sequences are not supported; pad them to one length, and use "
    "paddle.nn.LSTM, paddle.nn.GRU or paddle.nn.functional.sequence_mask with their lengths"
)
SERVERS = (
    "parameter servers and cluster jobs are not supported; train in one process, "
    "or move to today's data-parallel training"
)

_ADVICE = {
    r"seq|lod|lstm|gru|rnn|recurrent|beam|crf|ctc|^memory$|^pooling$": SEQUENCES,
    r"transpil|fleet|pserver|distribute|^master$|^send$|^recv$|^incubate$": SERVERS,
    r"^dataset|^image$": "use paddle.vision.datasets, or a reader over data of your own",
    r"reader|loader": "use paddle.io.DataLoader, or feed the batches of a reader",
    r"^while$|switch|ifelse|^array_|^create_array$": "use cond and while_loop of paddle.static.nn",
    r"parallel": "run the program with an Executor, which uses every core",
    r"^metrics$|^evaluator$": "use paddle.metric",
    r"^plot$": "use Matplotlib",
}


def unsupported(what: str, advice: str) -> NotImplementedError:
    return NotImplementedError(f"{what}: {advice}")


def retired_names(module: str, today: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, whose error says what to use. `today` is the module's successor."""

    def refuse(name: str) -> NoReturn:
        matches = (text for pattern, text in _ADVICE.items() if re.search(pattern, name.lower()))
        advice = next(matches, f"look for its successor in {today}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}: {advice}")

    return refuse


def column(op: str, name: str, batch: Sequence[Any], position: int) -> list[Any]:
    """Entry `position` of each sample, which feeds the input `name`."""
    try:
        return [sample[position] for sample in batch]
    except (IndexError, KeyError, TypeError) as error:
        raise invalid_argument(
            op,
            f"{name!r} is fed from column {position}, so the batch must be a list of sample "
            f"tuples that have one (see paddle.batch): {error}",
        ) from None


def stacked(op: str, name: str, values: Sequence[Any], dtype: Any = None) -> np.ndarray:
    """One array whose rows are `values`."""
    try:
        return np.array(values, dtype)
    except (ValueError, TypeError, OverflowError) as error:
        raise invalid_argument(
            op, f"every sample of {name!r} must hold the same count of numbers: {error}"
        ) from None


def per_layer(op: str, filters: Sequence[int], *options: Any) -> Iterator[tuple[Any, ...]]:
    """The settings of each convolution of a group. An option that is no list serves them all."""
    count = len(filters)
    columns = [each if isinstance(each, list | tuple) else [each] * count for each in options]
    if misfits := [each for each in columns if len(each) != count]:
        raise invalid_argument(op, f"needs a value for each of {count} layers, got {misfits[0]}")
    return zip(filters, *columns, strict=True)
