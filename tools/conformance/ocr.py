"""Whether the `paddleocr` package, unedited, reads a rendered image through our predictor."""

import json
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tools.benchmark.peers import OURS, Failure, Peer
from tools.conformance.models import WRITERS, exported, writer
from tools.conformance.projects import OUTPUT_TOLERANCE
from tools.conformance.sides import (
    CACHE,
    REFERENCE,
    Score,
    Side,
    packages,
    relative_error,
    selected,
)

PADDLEOCR = ["paddleocr==3.8.0", "paddlex[ocr-core]==3.8.0"]
MODEL = "PP-OCRv5_mobile"
LINES = ["The lighthouse keeper wrote", "Invoice 2041 is due in March", "Total: 385.60 EUR"]
# Otherwise PaddleX asks each of its model hosts whether it is up.
OFFLINE = {
    "PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "1",
    "PADDLE_PDX_CACHE_HOME": str(CACHE / "pdx"),
}

# The recogniser's other two classes are the blank and the space.
CHARACTERS = [chr(0x4E00 + i) for i in range(18383)]
# Each stand-in's name among the exported models, and the steps before and after it.
STAND_INS = {
    "det": (
        "db_detector",
        [{name: None} for name in ("DetResizeForTest", "NormalizeImage", "ToCHWImage")],
        {"name": "DBPostProcess"},
    ),
    "rec": (
        "svtr_recogniser",
        [{"RecResizeImg": {"image_shape": [3, 48, 320]}}],
        {"name": "CTCLabelDecode", "character_dict": CHARACTERS},
    ),
}
# Random weights are sure of no box.
LENIENT = {"text_det_box_thresh": 0.01}


def read(peer: Peer, folders: list[Path], **options: Any) -> dict[str, Any]:
    with Side(peer, packages("paddleocr", needs=PADDLEOCR), **OFFLINE) as side:
        return side.call("paddleocr_side", "read", LINES, MODEL, *map(str, folders), options)


def downloaded(kind: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(f"PaddlePaddle/{MODEL}_{kind}"))
    except OSError as error:
        raise Failure(f"no download: {str(error).strip().splitlines()[0]}") from error


def stand_in(kind: str, version: str, root: Path) -> Path:
    """A model with random weights, and the `inference.yml` that PaddleX reads its settings from."""
    name, before, after = STAND_INS[kind]
    with writer(version) as reference:
        folder = Path(shutil.copytree(exported(reference, version, name), root / kind))
    decode = {"DecodeImage": {"channel_first": False, "img_mode": "BGR"}}
    settings = {
        "Global": {"model_name": f"{MODEL}_{kind}"},
        "PreProcess": {"transform_ops": [decode, *before]},
        "PostProcess": after,
    }
    (folder / "inference.yml").write_text(json.dumps(settings))  # JSON is also YAML.
    return folder


def misreading(folders: list[Path]) -> str | None:
    """PaddleOCR's recognisers drop some spaces, under the reference too."""
    lines = read(OURS, folders)["texts"]
    unspaced = [[line.replace(" ", "") for line in each] for each in (lines, LINES)]
    return None if unspaced[0] == unspaced[1] else f"read {lines}"


def disagreement(version: str) -> str | None:
    with tempfile.TemporaryDirectory() as root:
        folders = [stand_in(kind, version, Path(root)) for kind in STAND_INS]
        ours = read(OURS, folders, **LENIENT)
        # With oneDNN, its default, the reference raises on a detector of this kind.
        theirs = read(REFERENCE, folders, **LENIENT, enable_mkldnn=False)
    if not any(theirs["texts"]):
        return "the reference finds no text, so there is nothing to compare"
    if different := [key for key in ("boxes", "texts") if ours[key] != theirs[key]]:
        return f"gives other {' and '.join(different)}"
    error = relative_error(ours["scores"], theirs["scores"])
    return None if error <= OUTPUT_TOLERANCE else f"its scores are off by {error:.2g}"


def run(arguments: Namespace) -> Iterator[Score]:
    trained = Score("`paddleocr` with PP-OCRv5")
    for name in selected([MODEL], arguments):
        try:
            folders = [downloaded(kind) for kind in STAND_INS]
        except Failure as failure:
            trained.leave_out(name, failure)
        else:
            trained.add(name, misreading(folders))
    untrained = Score("`paddleocr` with untrained models")
    for version in selected(WRITERS, arguments):
        untrained.add(f"exported by {version}", disagreement(version))
    yield from (trained, untrained)
