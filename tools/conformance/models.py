"""Whether models that PaddlePaddle 2.6 and 3.3 export give its outputs here, and as ONNX."""

import shutil
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from tools.benchmark.peers import OURS, Failure, Peer
from tools.conformance.projects import NEEDS, OUTPUT_TOLERANCE, PROJECTS, SEGMENTERS
from tools.conformance.sides import (
    CACHE,
    REFERENCE,
    Score,
    Side,
    packages,
    relative_error,
    selected,
)

WRITERS = {
    "3.3.1": REFERENCE,
    "2.6.2": Peer("paddle2", "Paddle 2.6", ("paddlepaddle==2.6.2", "numpy<2", "setuptools")),
}


@dataclass(frozen=True)
class Model:
    source: str
    # Of the inputs that are checked. An axis on which they differ is exported as dynamic.
    shapes: list[list[int]]
    options: dict[str, Any] = field(default_factory=dict)
    dtype: str = "float32"


def square(side: int, channels: int = 3) -> list[list[int]]:
    return [[batch, channels, side, side] for batch in (1, 2)]


ANY_IMAGE = [[1, 3, 64, 96], [2, 3, 128, 64]]
ODD_IMAGE = [[1, 3, 96, 96], [2, 3, 83, 109]]
TOKENS = [[1, 16], [3, 7]]
VISION = """
    resnet50 resnext50_32x4d wide_resnet50_2 vgg11 mobilenet_v1 mobilenet_v2 mobilenet_v3_small
    densenet121 inception_v3 squeezenet1_1
"""
CLASSIFIERS = "PPLCNet_x1_0 PPLCNetV2_small PPHGNetV2_B0 ResNet18_vd GhostNet_x0_5 ConvNeXt_tiny"
MODELS = {
    "db_detector": Model("other", ANY_IMAGE),
    "svtr_recogniser": Model("other", [[1, 3, 48, 320], [2, 3, 48, 101]]),
    "transformer": Model("other", TOKENS, dtype="int64"),
    "bilstm": Model("other", TOKENS, dtype="int64"),
    "if": Model("other", [[1, 64], [3, 64]]),
    "while": Model("other", [[1, 5, 64], [3, 2, 64]]),
    **{name: Model("vision", ODD_IMAGE) for name in VISION.split()},
    "LeNet": Model("vision", square(28, 1)),
    "alexnet": Model("vision", square(224)),
    "shufflenet_v2_x1_0": Model("vision", square(224)),
    "googlenet": Model("vision", square(224)),
    **{name: Model("paddleclas", ODD_IMAGE) for name in CLASSIFIERS.split()},
    "EfficientNetB0": Model("paddleclas", square(224)),
    "DeiT_tiny_patch16_224": Model("paddleclas", square(224)),
    "SwinTransformer_tiny_patch4_window7_224": Model("paddleclas", square(224)),
    "MobileViT_XXS": Model("paddleclas", square(256)),
    **{
        name: Model("paddleseg", ANY_IMAGE, SEGMENTERS[name])
        for name in ("BiSeNetV2", "PPLiteSeg", "SegFormer", "OCRNet", "DeepLabV3P")
    },
}


def writer(version: str) -> Side:
    if version == "3.3.1":
        return Side(REFERENCE, packages("projects", needs=NEEDS.split(), alone=PROJECTS))
    needs = [*NEEDS.split(), "numpy<2"]
    return Side(WRITERS[version], packages("projects-numpy1", needs=needs, alone=PROJECTS))


def exported(side: Side, version: str, name: str) -> Path:
    """The folder with `inference.*`, and the inputs and outputs in `cases.npz`."""
    folder, model = CACHE / "models" / version / name, MODELS[name]
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        arguments = model.source, name, model.options, model.dtype, model.shapes
        side.call("models_side", "export", str(partial), *arguments)
        partial.rename(folder)
    return folder


def disagreement(side: Side, stage: str, folder: Path) -> str | None:
    cases = dict(np.load(folder / "cases.npz"))
    inputs = [x for name, x in cases.items() if name.startswith("input_")]
    try:
        results = side.call("models_side", stage, str(folder / "inference"), inputs)
    except Failure as failure:
        return str(failure)
    for i, outputs in enumerate(results):
        wanted = [y for name, y in cases.items() if name.startswith(f"output_{i}_")]
        if len(outputs) != len(wanted):
            return f"gives {len(outputs)} outputs, not {len(wanted)}"
        for ours, theirs in zip(outputs, wanted, strict=True):
            if not (error := relative_error(ours, theirs)) <= OUTPUT_TOLERANCE:
                return f"on {list(inputs[i].shape)}, off by {error:.2g} of the largest value"
    return None


def run(arguments: Namespace) -> Iterator[Score]:
    for version in WRITERS:
        stages = {
            "predicted": Score(f"Models that {version} exports: the predictor"),
            "converted": Score(f"Models that {version} exports: as ONNX"),
        }
        with writer(version) as reference, Side(OURS) as side:
            for name in selected(MODELS, arguments):
                try:
                    folder = exported(reference, version, name)
                except Failure as failure:
                    for score in stages.values():
                        score.leave_out(name, failure)
                    continue
                for stage, score in stages.items():
                    score.add(name, disagreement(side, stage, folder))
        yield from stages.values()
