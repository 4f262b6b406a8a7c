"""Names what a picture shows with ResNet-50, whose weights come from Hugging Face.

  pip install huggingface_hub safetensors
  python examples/resnet50_classify.py photo.jpg

The file was saved from PyTorch. Its weights fit `paddle.vision`'s model under other names.
"""

import argparse
import json
import re
import sys
from pathlib import Path

from huggingface_hub import snapshot_download
from PIL import Image, ImageOps
from safetensors.numpy import load_file

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.vision import transforms

MODEL = "microsoft/resnet-50"
FILES = ["config.json", "model.safetensors", "preprocessor_config.json"]

PARTS = {"conv": "convolution", "bn": "normalization", "0": "convolution", "1": "normalization"}
STATISTICS = {"_mean": "running_mean", "_variance": "running_var"}


def published_name(name: str) -> str:
    """What the file calls a weight of `paddle.vision.models.resnet50`."""
    layer, _, weight = name.rpartition(".")
    weight = STATISTICS.get(weight, weight)
    if layer == "fc":
        return f"classifier.1.{weight}"
    match = re.fullmatch(r"layer(\d)\.(\d+)\.(?:(conv|bn)(\d)|downsample\.(\d))", layer)
    if match is None:
        return f"resnet.embedder.embedder.{PARTS[layer[:-1]]}.{weight}"
    stage, block, kind, number, shortcut = match.groups()
    part = f"shortcut.{PARTS[shortcut]}" if shortcut else f"layer.{int(number) - 1}.{PARTS[kind]}"
    return f"resnet.encoder.stages.{int(stage) - 1}.layers.{block}.{part}.{weight}"


def load(source: str = MODEL) -> tuple[nn.Layer, transforms.Compose, list[str]]:
    """The model in a folder or on Hugging Face, its preparation of a picture, and its labels."""
    folder = Path(
        source if Path(source).is_dir() else snapshot_download(source, allow_patterns=FILES)
    )
    names = json.loads((folder / "config.json").read_bytes())["id2label"]
    model = paddle.vision.models.resnet50(num_classes=len(names))
    stored = load_file(folder / "model.safetensors")
    weights = {name: stored[published_name(name)] for name in model.state_dict()}
    weights["fc.weight"] = weights["fc.weight"].T  # PyTorch keeps [outputs, inputs].
    model.set_state_dict(weights)
    model.eval()

    settings = json.loads((folder / "preprocessor_config.json").read_bytes())
    prepare = transforms.Compose(
        [
            transforms.Resize(int(settings["size"] / settings["crop_pct"]), "bicubic"),
            transforms.CenterCrop(settings["size"]),
            transforms.ToTensor(),
            transforms.Normalize(settings["image_mean"], settings["image_std"]),
        ]
    )
    return model, prepare, [names[str(index)] for index in range(len(names))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("picture", type=Path)
    parser.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder")
    arguments = parser.parse_args()
    try:
        with Image.open(arguments.picture) as file:
            picture = ImageOps.exif_transpose(file).convert("RGB")
    except OSError as error:
        sys.exit(f"Cannot read the picture: {error}")

    model, prepare, labels = load(arguments.model)
    with paddle.no_grad():
        chances, classes = F.softmax(model(prepare(picture)[None]))[0].topk(min(5, len(labels)))
    for chance, index in zip(chances.tolist(), classes.tolist(), strict=True):
        print(f"{chance:6.1%}  {labels[index]}")


if __name__ == "__main__":
    main()
