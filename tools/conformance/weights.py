"""Whether the examples give PyTorch's results on weights from Hugging Face."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from tools.benchmark.peers import OURS
from tools.conformance.sides import TORCH, Score, Side, packages, relative_error

TOLERANCE = 1e-4


def compare(score: Score, case: str, ours: Any, theirs: Any) -> None:
    error = relative_error(ours, theirs)
    finding = f"off by {error:.1e} of the largest"
    print(f"{case}: {finding}", file=sys.stderr)
    score.add(case, None if error <= TOLERANCE else finding)


def run(arguments: Namespace) -> Iterator[Score]:
    score = Score("Real weights against PyTorch")
    folder = packages("transformers", needs=["transformers"])
    torch, side = Side(TORCH, folder, CONFORMANCE_ONLINE="1"), Side(OURS, CONFORMANCE_ONLINE="1")
    with torch, side:
        prompt, logits, tokens = side.call("weights_side", "our_gpt2")
        their_logits, their_tokens = torch.cached("weights_side", "torch_gpt2", prompt)
        compare(score, "GPT-2's logits", logits, their_logits)
        score.add(
            "GPT-2's text", None if tokens == their_tokens else f"{tokens}, not {their_tokens}"
        )
        pixels, logits = side.call("weights_side", "our_resnet")
        compare(
            score, "ResNet-50's logits", logits, torch.call("weights_side", "torch_resnet", pixels)
        )
    yield score
