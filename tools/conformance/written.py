"""Whether the reference runs the vision models that we save and convert to its `.json`."""

import tempfile
from argparse import Namespace
from collections.abc import Iterator

from tools.benchmark.peers import OURS, Failure
from tools.conformance.models import MODELS
from tools.conformance.projects import OUTPUT_TOLERANCE
from tools.conformance.sides import REFERENCE, Score, Side, relative_error, selected

READERS = {"predicted": "3.3.1's predictor", "loaded": "3.3.1's `jit.load`"}


def run(arguments: Namespace) -> Iterator[Score]:
    scores = {name: Score(f"Written as `.json`: {to}") for name, to in READERS.items()}
    families = [name for name, model in MODELS.items() if model.source == "vision"]
    with Side(OURS) as side, Side(REFERENCE) as reference:
        for name in selected(families, arguments):
            with tempfile.TemporaryDirectory() as folder:
                prefix = f"{folder}/model"
                try:
                    inputs, ours = side.call(
                        "written_side", "write", name, MODELS[name].shapes, prefix
                    )
                except Failure as failure:
                    for score in scores.values():
                        score.add(name, str(failure))
                    continue
                for reader, score in scores.items():
                    try:
                        theirs = reference.call("written_side", reader, prefix, inputs)
                    except Failure as failure:
                        score.add(name, str(failure))
                        continue
                    error = max(relative_error(*pair) for pair in zip(theirs, ours, strict=True))
                    miss = f"off by {error:.2g} of the largest value"
                    score.add(name, None if error <= OUTPUT_TOLERANCE else miss)
    yield from scores.values()
