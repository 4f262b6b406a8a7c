"""The examples that load published weights, on small files of the same form."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file

import paddle

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.skipif(sys.version_info < (3, 11), reason="tokenizers 1 needs Python 3.11")
def test_generating_with_a_cache_equals_running_the_whole_text_each_time():
    example = runpy.run_path(str(EXAMPLES / "gpt2_generate.py"))
    paddle.seed(0)
    sizes = {"n_embd": 16, "n_head": 2, "n_layer": 2, "n_positions": 12, "vocab_size": 30}
    model = example["GPT2"](sizes | {"layer_norm_epsilon": 1e-5, "eos_token_id": -1})
    tokens = [3, 1, 4]
    for _ in range(8):
        logits, _ = model(paddle.to_tensor([tokens]))
        tokens.append(logits[0, -1].argmax().item())
    assert list(example["generate"](model, tokens[:3], 8)) == tokens[3:]
    _, caches = model(paddle.to_tensor([tokens[:-2]]))
    cached, _ = model(paddle.to_tensor([tokens[-2:-1]]), caches)
    np.testing.assert_allclose(cached[0, 0], logits[0, -1], atol=1e-5)


def test_resnet_loads_from_a_folder_under_published_names(tmp_path):
    example = runpy.run_path(str(EXAMPLES / "resnet50_classify.py"))
    rename = example["published_name"]
    stage = "resnet.encoder.stages.1.layers.0"
    assert rename("layer2.0.conv3.weight") == f"{stage}.layer.2.convolution.weight"
    assert rename("layer2.0.downsample.1._mean") == f"{stage}.shortcut.normalization.running_mean"
    assert rename("bn1._variance") == "resnet.embedder.embedder.normalization.running_var"

    original = paddle.vision.models.resnet50(num_classes=2)
    original.eval()
    stored = {rename(name): value.numpy() for name, value in original.state_dict().items()}
    stored["classifier.1.weight"] = stored["classifier.1.weight"].T.copy()
    save_file(stored, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps({"id2label": {"1": "dog", "0": "cat"}}))
    settings = {"size": 32, "crop_pct": 0.875, "image_mean": [0.5] * 3, "image_std": [0.2] * 3}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))

    model, prepare, labels = example["load"](str(tmp_path))
    pixels = prepare(Image.new("RGB", (70, 50), "orange"))[None]
    assert (pixels.shape, labels) == ([1, 3, 32, 32], ["cat", "dog"])
    np.testing.assert_allclose(model(pixels), original(pixels), rtol=1e-5)
