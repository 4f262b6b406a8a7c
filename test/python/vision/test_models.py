"""The figures in `models.json` were recorded by running `describe` on PaddlePaddle 3.3.1."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import paddle
from paddle.vision import models

RECORDED = Path(__file__).with_name("models.json")
SIZES = {"LeNet": 28, "googlenet": 224, "inception_v3": 75}


def describe(name, **options):
    """A digest of the model's keys and shapes, and a few outputs on fixed weights."""
    model = getattr(models, name)(**options)
    noise = np.sin(np.arange(10007, dtype=np.float64) ** 2).astype(np.float32)
    state = model.state_dict()
    for i, (key, tensor) in enumerate(state.items()):
        values = np.resize(noise[i:], list(tensor.shape))
        if values.ndim > 1:
            values *= (3 / (len(values) if values.ndim == 2 else values[0].size)) ** 0.5
        else:
            values = values / 10 + key.endswith(("weight", "variance"))
        tensor.set_value(values)
    model.eval()
    size = SIZES.get(name, 64)
    with paddle.no_grad():
        outputs = model(
            paddle.to_tensor(np.resize(noise, (1, 1 if name == "LeNet" else 3, size, size)))
        )
    layout = str([(key, list(tensor.shape)) for key, tensor in state.items()])
    scores = np.concatenate(
        [x.numpy().ravel() for x in (outputs if isinstance(outputs, tuple) else [outputs])]
    )
    picked = scores[:: len(scores) // 6][:6] / abs(scores).max()
    return hashlib.sha256(layout.encode()).hexdigest()[:12], [round(float(x), 5) for x in picked]


@pytest.mark.parametrize(("name", "options", "layout", "outputs"), json.loads(RECORDED.read_text()))
def test_keys_shapes_and_outputs(name, options, layout, outputs):
    assert describe(name, **options) == (layout, pytest.approx(outputs, abs=1e-3))


@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v3_small", "shufflenet_v2_x0_25"])
def test_a_backbone_gives_features_and_gradients(name):
    model = getattr(models, name)(num_classes=0, with_pool=False)
    features = model(paddle.rand([2, 3, 64, 64]))
    features.square().sum().backward()
    assert features.shape[2:] == [2, 2]
    assert all(p.grad is not None for p in model.parameters() if not p.stop_gradient)


def test_pretrained_weights(tmp_path, monkeypatch):
    state = models.shufflenet_v2_x0_25().state_dict()
    paddle.save(state, tmp_path / "weights")
    asked = []

    def fetch(url, md5sum):
        asked.append(url.rpartition("/")[2])
        return tmp_path / "weights"

    monkeypatch.setattr("paddle.utils.download.get_weights_path_from_url", fetch)
    model = models.shufflenet_v2_x0_25(pretrained=True)
    np.testing.assert_array_equal(model._fc.weight.numpy(), state["_fc.weight"].numpy())
    with pytest.raises(AssertionError, match="no published weights"):
        models.mobilenet_v1(True, scale=0.25)
    assert asked == ["shufflenet_v2_x0_25.pdparams"]
