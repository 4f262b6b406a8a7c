"""Functions that a program holds as many nodes become the operator that runtimes know."""

from functools import partial

import onnx
import onnxruntime
import pytest

import paddle
import paddle.nn.functional as F
from onnx_files import export
from paddle import nn
from paddle.static import InputSpec

SIZE_ARITHMETIC = {"Shape", "Gather", "Concat", "Mul"}


def operators_of(folder, function, sizes, dynamic, **options):
    """Of a model of the user's that calls `function`, once it has matched eager."""

    def model(x):
        return function(x)

    spec = [None, 4, *([None] * len(sizes) if dynamic else sizes)]
    file = export(folder, model, [InputSpec(spec)], **options)
    for shape in (sizes, [size + 3 for size in sizes] if dynamic else sizes):
        file.assert_matches(model, paddle.randn([2, 4, *shape]))
    return file.operators


RESIZES = [
    ([5, 6], {"scale_factor": 2}),
    ([5, 6], {"scale_factor": [3, 1]}),
    ([5, 6], {"scale_factor": 0.5}),
    ([5], {"scale_factor": 2, "mode": "linear", "data_format": "NCW"}),
    ([5, 6], {"scale_factor": 2, "mode": "bilinear"}),
    ([5, 6], {"scale_factor": 0.5, "mode": "bilinear"}),
    ([5, 6], {"scale_factor": 0.5, "mode": "bilinear", "align_corners": True}),
    ([5, 6], {"scale_factor": 4, "mode": "bilinear", "align_mode": 1}),
    ([5, 6], {"size": [1, 13], "mode": "bilinear"}),
    ([5, 6], {"size": [1, 13], "mode": "bilinear", "align_corners": True}),
    ([2, 3, 4], {"scale_factor": 2, "mode": "trilinear", "data_format": "NCDHW"}),
    ([2, 600], {"scale_factor": 2}),
]


@pytest.mark.parametrize(("dynamic", "opset"), [(False, 17), (True, 11), (True, 28)])
@pytest.mark.parametrize(("sizes", "options"), RESIZES)
def test_resize(sizes, options, dynamic, opset, tmp_path):
    resize = partial(F.interpolate, **options)
    operators = operators_of(tmp_path, resize, sizes, dynamic, opset_version=opset)
    assert operators[-1] == "Resize" and operators.count("Resize") == 1


@pytest.mark.parametrize(
    ("layout", "mode"),
    [("NWC", "linear"), ("NHWC", "bilinear"), ("NHWC", "nearest"), ("NDHWC", "trilinear")],
)
@pytest.mark.parametrize("options", [{"size": 2}, {"size": 9}, {"scale_factor": 2}])
def test_resize_of_channels_last_images_and_of_none(layout, mode, options, tmp_path):
    resize = partial(F.interpolate, mode=mode, data_format=layout, **options)
    shape = [4] * (len(layout) - 2) + [3]
    file = export(tmp_path, lambda x: resize(x), [InputSpec([None, *shape])])
    assert "Resize" in file.operators
    for batch in (2, 0):
        file.assert_matches(resize, paddle.randn([batch, *shape]))


def test_resize_to_the_size_of_another_tensor(tmp_path):
    def model(x):
        return F.interpolate(F.max_pool2d(x, 2), paddle.shape(x)[2:], mode="bilinear")

    operators = operators_of(tmp_path, model, [5, 6], dynamic=True)
    assert set(operators) - SIZE_ARITHMETIC == {"MaxPool", "Resize"}


def test_resize_to_a_size_that_is_an_input(tmp_path):
    model = partial(F.interpolate, mode="bilinear")
    file = export(
        tmp_path, lambda x, size: model(x, size), [InputSpec([1, 1, 3, 4]), InputSpec([2], "int64")]
    )
    assert "Resize" in file.operators
    file.assert_matches(model, paddle.randn([1, 1, 3, 4]), paddle.to_tensor([7, 2]))


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"size": [82, 6]},  # In float32, 41 * (1 / 41) is less than 1.
        {"scale_factor": 1.7, "mode": "bilinear"},
        {"size": [1, 3], "mode": "bilinear", "antialias": True},
    ],
)
def test_other_resizes_keep_their_values(options, dynamic, tmp_path):
    assert "Gather" in operators_of(tmp_path, partial(F.interpolate, **options), [2, 6], dynamic)


def randomised(layer):
    for parameter in layer.parameters():
        parameter.set_value(paddle.randn(parameter.shape))
    return layer


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: nn.InstanceNorm2D(4), ["InstanceNormalization"]),
        (lambda: nn.Conv2DTranspose(4, 2, 3, 2), ["ConvTranspose"]),
        (lambda: nn.Conv2D(4, 2, 3, 2, "SAME"), ["Conv"]),
        (lambda: nn.Pad2D([1, 1, 0, 0], "replicate"), ["Pad"]),
        (lambda: nn.PixelShuffle(2), ["DepthToSpace"]),
        (lambda: nn.Softmax(1), ["Softmax"]),
        (lambda: nn.LogSoftmax(2), ["LogSoftmax"]),
    ],
)
def test_layers(make, expected, dynamic, tmp_path):
    assert operators_of(tmp_path, randomised(make()), [5, 6], dynamic) == expected


def test_a_generator(tmp_path):
    model = nn.Sequential(
        *(nn.Upsample(scale_factor=2), nn.Pad2D(1, "reflect"), nn.Conv2D(4, 4, 3)),
        *(randomised(nn.GroupNorm(2, 4)), nn.Upsample(scale_factor=2)),
    )
    operators = operators_of(tmp_path, model, [5, 6], dynamic=False)
    assert operators[:3] == ["Resize", "Pad", "Conv"] and operators[-1] == "Resize"
    assert "InstanceNormalization" in operators and "Gather" not in operators
    assert operators_of(tmp_path, model, [5, 6], dynamic=True).count("Resize") == 2


def test_a_group_norm_of_no_regions(tmp_path):
    norm = nn.GroupNorm(2, 4)
    file = export(tmp_path, norm, [InputSpec([None, 4, 3, 3])])
    file.assert_matches(norm, paddle.randn([0, 4, 3, 3]))


def test_operators_inside_regions(tmp_path):
    def model(x):
        while x.shape[2] < 9:
            x = F.interpolate(x, scale_factor=2)
        return F.pixel_shuffle(x, 2) if x.mean() > 0 else F.pad(x, [1] * 4, "replicate")

    assert {"Loop", "If"} <= set(operators_of(tmp_path, model, [3, 2], dynamic=True))
    text = str(onnx.load(tmp_path / "model.onnx"))
    assert all(f'"{name}"' in text for name in ("Resize", "DepthToSpace", "Pad"))


def test_heads(tmp_path):
    assert operators_of(tmp_path, nn.Flatten(), [5, 6], dynamic=True) == ["Flatten"]
    operators = operators_of(tmp_path, lambda x: x.mean([2, 3]), [5, 6], dynamic=True)
    assert operators == ["GlobalAveragePool", "Squeeze"]


@pytest.mark.parametrize(
    ("make", "opset", "fused"),
    [(nn.GELU, 17, "Gelu"), (lambda: randomised(nn.LayerNorm(5)), 13, "LayerNormalization")],
)
def test_onnxruntime_fuses_what_the_opset_lacks(make, opset, fused, tmp_path):
    operators_of(tmp_path, make(), [5], dynamic=False, opset_version=opset)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(tmp_path / "model.onnx", options, ["CPUExecutionProvider"])
    assert [node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node] == [fused]
