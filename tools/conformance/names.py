"""Which of the reference's names exist here, with the same parameters."""

import csv
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from tools.benchmark.peers import OURS
from tools.conformance.sides import REFERENCE, Score, Side

Parameters = list[tuple[str, str, str]]

OUT_OF_SCOPE = tuple(f"paddle.{name}" for name in ("audio", "geometric", "sparse", "text"))
OUT_OF_SCOPE += ("paddle.utils.cpp_extension",)


def widely_used(ranking: Path) -> list[str]:
    with ranking.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    names = [row["name"] for row in rows if int(row["projects"]) >= 2]
    return [name for name in names if not name.startswith(OUT_OF_SCOPE)]


def show(parameters: Parameters) -> str:
    return ", ".join(f"{name}={default}" if default else name for name, _, default in parameters)


def mismatch(name: str, ours: Parameters | None, theirs: Parameters | None) -> str | None:
    """Why a call written for their signature might not mean the same under ours."""
    if theirs is None or all(kind.startswith("VAR") for _, kind, _ in theirs):
        return None  # The reference publishes none.
    if ours is None:
        return "has no signature"
    if name.startswith("paddle.Tensor."):
        ours, theirs = ours[1:], theirs[1:]  # The tensor itself is never passed by name.

    def positional(parameters: Parameters) -> Parameters:
        return [(n, "", default) for n, kind, default in parameters if "POSITIONAL_" in kind]

    mine, wanted = positional(ours), positional(theirs)
    defaults = {name: default for name, _, default in ours}
    same = mine[: len(wanted)] == wanted and all(default for *_, default in mine[len(wanted) :])
    same &= all(defaults.get(n) == default for n, kind, default in theirs if kind == "KEYWORD_ONLY")
    return None if same else f"takes ({show(ours)}), not ({show(theirs)})"


def run(arguments: Namespace) -> Iterator[Score]:
    with Side(REFERENCE) as reference, Side(OURS) as side:
        if arguments.ranking:
            score = Score("Names that two or more projects use")
            ranked = widely_used(arguments.ranking)
            names = list(reference.cached("names_side", "signatures", ranked))
            present = side.call("names_side", "signatures", names)
            for name in names:
                score.add(name, None if name in present else "absent")
            yield score
        names = reference.cached("names_side", "public_names")
        theirs = reference.cached("names_side", "signatures", names)
        ours = side.call("names_side", "signatures", names)
    score = Score("Public names, with the same parameters", target=0.97)
    for name, parameters in theirs.items():
        score.add(name, mismatch(name, ours[name], parameters) if name in ours else "absent")
    yield score
