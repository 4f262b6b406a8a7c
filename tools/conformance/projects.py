"""Whether published projects, unedited, give the reference's results here."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
from tools.benchmark.peers import OURS, Failure
from tools.conformance.sides import REFERENCE, Score, Side, packages, relative_error, selected

PROJECTS = ("paddleclas==2.6.0", "paddleseg==2.8.0", "paddleformers==0.3.2", "einops==0.8.2")
# What they import, without the pins that exclude NumPy 2.
NEEDS = """
    aistudio-sdk colorlog easydict faiss-cpu filelock huggingface-hub<1 jinja2 ml_dtypes
    opencv-python-headless prettytable pyyaml regex requests safetensors scikit-learn six
    transformers<5 ujson visualdl
"""

# The smallest member of each family, which is a file of paddleclas, by the side of its input.
BACKBONES = {
    64: """
        MobileNetV1_x0_25 MobileNetV2_x0_25 MobileNetV3_small_x0_35 MobileNetV4_conv_small
        FasterNet_T0 StarNet_S1 ResNet18 HRNet_W18_C PPLCNet_x0_25 PPLCNetV2_small ESNet_x0_25
        PPHGNet_tiny PPHGNetV2_B0 ResNet50_vc ResNeXt50_32x4d ResNeXt50_vd_32x4d Res2Net50_26w_4s
        Res2Net50_vd_26w_4s SE_ResNet18_vd SE_ResNeXt50_vd_32x4d SE_ResNeXt50_32x4d DPN68
        DenseNet121 EfficientNetV2_S ResNeSt50_fast_1s1x64d ShuffleNetV2_x0_25 GhostNet_x0_5
        Xception41 Xception41_deeplab ResNeXt101_32x8d_wsl SqueezeNet1_1 DarkNet53 RegNetX_200MF
        ReXNet_1_0 DLA46_c RedNet26 HarDNet39_ds CSPDarkNet53 PVT_V2_B0 MobileViT_XXS
        RepVGG_A0 VAN_B0 PeleeNet ConvNeXt_tiny NextViT_small_224 CvT_13_224 MicroNet_M0
        MobileNeXt_x0_35 MobileViTV2_x0_5 MobileViTV3_XXS
    """,
    96: "InceptionV3 InceptionV4",
    112: "MobileFaceNet AdaFace_IR_18",
    224: """
        AlexNet GoogLeNet EfficientNetB0 TinyNet_E DeiT_tiny_patch16_224 LeViT_128S DSNet_tiny
        SwinTransformer_tiny_patch4_window7_224 CSWinTransformer_tiny_224 pcpvt_small TNT_small
        ViT_small_patch16_224 CLIP_vit_base_patch32_224 cae_base_patch16_224 SVTR_tiny VGG11
        MixNet_S UniFormer_small
    """,
    256: "SwinTransformerV2_tiny_patch4_window8_256",
    32: "WideResNet",
}
OPTIONS: dict[str, dict[str, Any]] = {
    "UniFormer_small": {"pretrained": False},
    "cae_base_patch16_224": {
        "pretrained": False,
        "enable_linear_eval": False,
        "model_key": None,
        "model_ema": None,
        "init_values": 0.1,
    },
    "WideResNet": {"widen_factor": 1, "depth": 10, "dropout": 0, "num_classes": 5},
}
RESNET = {"backbone": "ResNet18_vd"}
SEGMENTERS: dict[str, dict[str, Any]] = {
    "UNet": {},
    "BiSeNetV2": {},
    "FastSCNN": {},
    "HarDNet": {},
    "ENet": {},
    "U2Netp": {},
    "DDRNet_23": {},
    "PPHumanSegLite": {},
    "PPLiteSeg": {"backbone": "STDC1"},
    "SegFormer": {"backbone": "MixVisionTransformer_B0", "embedding_dim": 32},
    "FCN": {"backbone": "HRNet_W18_Small_V1"},
    "OCRNet": {"backbone": "HRNet_W18_Small_V1", "backbone_indices": [0]},
    "DeepLabV3P": RESNET,
    "PSPNet": RESNET,
    "DANet": RESNET | {"backbone_indices": [2, 3]},
    "GCNet": RESNET,
    "SFNet": RESNET | {"backbone_indices": [0, 1, 2, 3]},
}
MODELS = {
    "paddleseg": {name: (64, options) for name, options in SEGMENTERS.items()},
    "paddleclas": {
        name: (size, OPTIONS.get(name, {}))
        for size, names in BACKBONES.items()
        for name in names.split()
    },
}

OUTPUT_TOLERANCE = 1e-3
# Rounding flips a few ReLUs and maxima, and each flip changes gradients by much more than itself.
GRADIENT_TOLERANCE = 2e-2
LOSS_TOLERANCE = 1e-2
UNDERFLOW = 1e-30
# The factor on the first two. Even in float64 the reference holds some constants in float32.
TIGHTENING = {"float32": 1.0, "float64": 1e-3}

STAGES = {
    "eager": "outputs and gradients",
    "exported": "ONNX export",
    "captured": "`to_static` with `full_graph=True`",
}


def disagreement(ours: dict[str, Any], theirs: dict[str, Any], factor: float = 1) -> str | None:
    if ours["outputs"].keys() != theirs["outputs"].keys():
        return f"gives {len(ours['outputs'])} outputs, not {len(theirs['outputs'])}"
    for name, wanted in theirs["outputs"].items():
        if (
            not (error := relative_error(ours["outputs"][name], wanted))
            <= OUTPUT_TOLERANCE * factor
        ):
            return f"{name} is off by {error:.2g} of its largest value"
    if "gradients" not in ours:
        return None
    wanted = {name: values.astype(np.float64) for name, values in theirs["gradients"].items()}
    wanted |= {name: np.zeros(1) for name in ours["gradients"] if name not in wanted}
    norms = [np.linalg.norm(values) for values in wanted.values()]
    for i, (name, values) in enumerate(wanted.items()):
        # A gradient that is zero in exact arithmetic holds rounding errors of those around it.
        floor = max(1e-3 * max(norms[max(i - 2, 0) : i + 3]), UNDERFLOW)
        error = np.linalg.norm(ours["gradients"].get(name, 0) - values) / max(norms[i], floor)
        if not error <= GRADIENT_TOLERANCE * factor:
            return f"the gradient of {name} is off by {error:.2g} of its norm"
    return None


def compare(side: Side, model: Any, weights: Any, theirs: Any, dtype: str) -> dict[str, str | None]:
    """For each stage, why our results in `dtype` are not theirs, if they are not."""
    try:
        eager = side.call("projects_side", "eager", *model, weights, dtype)
    except Failure as failure:
        return dict.fromkeys(STAGES, f"in eager mode, {failure}")
    misses = {}
    for stage in STAGES:
        try:
            ours = eager if stage == "eager" else side.call("projects_side", stage)
            misses[stage] = disagreement(ours, theirs, TIGHTENING[dtype])
        except Failure as failure:
            misses[stage] = str(failure)
    return misses


def compare_in_float64(side: Side, reference: Side, model: Any, weights: Any) -> str | None:
    """Rounding cannot explain a miss that stays, in any stage."""
    try:
        theirs = reference.call("projects_side", "eager", *model, weights, "float64")
    except Failure as failure:
        return f"on the reference, {failure}"
    misses = compare(side, model, weights, theirs, "float64")
    return "; ".join(f"{STAGES[stage]}: {miss}" for stage, miss in misses.items() if miss)


def check_models(project: str, arguments: Namespace, side: Side, reference: Side) -> list[Score]:
    scores = {stage: Score(f"{project}: {label}") for stage, label in STAGES.items()}
    wide = Score(f"{project}: models missed above, in float64")
    for name in selected(MODELS[project], arguments):
        model = project, name, *MODELS[project][name]
        try:
            weights, theirs = reference.cached("projects_side", "reference_run", *model)
        except Failure as failure:
            for score in scores.values():
                score.leave_out(name, failure)
            continue
        misses = compare(side, model, weights, theirs, "float32")
        for stage, score in scores.items():
            score.add(name, misses[stage])
        if any(misses.values()):
            with side, reference:  # They end, and with them their default dtype.
                wide.add(name, compare_in_float64(side, reference, model, weights))
    return [*scores.values(), wide]


def check_bert(side: Side, reference: Side) -> str | None:
    weights, wanted = reference.cached("libraries_side", "fine_tune")
    _, losses = side.call("libraries_side", "fine_tune", weights)
    if not (error := relative_error(losses, wanted)) <= LOSS_TOLERANCE:
        return f"the losses are off by {error:.2g} of the largest"
    return None if losses[-1] < losses[0] / 4 else f"the loss ends at {losses[-1]:.2g}"


def run(arguments: Namespace) -> Iterator[Score]:
    folder = packages("projects", needs=NEEDS.split(), alone=PROJECTS)
    with Side(REFERENCE, folder) as reference, Side(OURS, folder) as side:
        for project in MODELS:
            yield from check_models(project, arguments, side, reference)
        for name in selected(["einops", "BERT"], arguments):
            score = Score({"einops": "einops", "BERT": "paddleformers: BERT fine-tunes"}[name])
            try:
                if name == "BERT":
                    score.add(name, check_bert(side, reference))
                else:
                    for function, miss in side.call("libraries_side", "einops_errors").items():
                        score.add(function, miss)
            except Failure as failure:
                score.add(name, str(failure))
            yield score
