import random

import numpy as np
import pytest
from PIL import Image

import paddle
from paddle.vision import transforms as T
from paddle.vision.transforms import functional as F

ROWS, COLUMNS = np.mgrid[:9, :12]
PIXELS = np.stack([COLUMNS * 20, ROWS * 25, ROWS * COLUMNS * 2], -1).astype(np.uint8)
GRAY = PIXELS @ np.array([[0.299], [0.587], [0.114]])
KINDS = {
    "pil": Image.fromarray,
    "array": np.copy,
    "tensor": lambda pixels: paddle.to_tensor(pixels.transpose(2, 0, 1)),
}
CORNERS = np.array([[0, 0], [12, 0], [12, 9], [0, 9]])


@pytest.fixture(params=KINDS)
def image(request):
    return KINDS[request.param](PIXELS)


def pixels_of(image):
    is_tensor = isinstance(image, paddle.Tensor)
    return image.numpy().transpose(1, 2, 0) if is_tensor else np.atleast_3d(image)


def shifted(right, down, fill):
    return np.pad(PIXELS, [(down, 0), (right, 0), (0, 0)], constant_values=fill)[:9, :12]


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        (F.hflip, PIXELS[:, ::-1]),
        (T.RandomVerticalFlip(1), PIXELS[::-1]),
        (T.RandomHorizontalFlip(0), PIXELS),
        (lambda x: F.crop(x, 1, 2, 3, 4), PIXELS[1:4, 2:6]),
        (T.CenterCrop((4, 5)), PIXELS[2:6, 4:9]),
        (T.CenterCrop((11, 12)), np.pad(PIXELS, [(1, 1), (0, 0), (0, 0)])),
        (T.Pad((1, 2), 7), np.pad(PIXELS, [(2, 2), (1, 1), (0, 0)], constant_values=7)),
        *(
            (
                T.Pad((1, 2, 3, 11), padding_mode=mode),
                np.pad(PIXELS, [(2, 11), (1, 3), (0, 0)], mode),
            )
            for mode in ("edge", "reflect", "symmetric")
        ),
        (T.Resize(18, "nearest"), PIXELS.repeat(2, 0).repeat(2, 1)),
        (lambda x: F.rotate(x, 90, expand=True), np.rot90(PIXELS)),
        (T.RandomRotation((180, 180)), np.rot90(PIXELS, 2)),
        (lambda x: F.affine(F.crop(x, 0, 0, 9, 9), 90, (0, 0), 1, 0), np.rot90(PIXELS[:, :9], -1)),
        (lambda x: F.affine(x, 0, (2, 3), 1, 0, fill=5), shifted(2, 3, 5)),
        (lambda x: F.perspective(x, CORNERS, CORNERS + 1), shifted(1, 1, 0)),
        (lambda x: F.erase(x, 0, 0, 2, 12, 9), np.where((ROWS < 2)[..., None], 9, PIXELS)),
    ],
)
def test_geometry(image, transform, expected):
    result = transform(image)
    assert isinstance(result, type(image))
    np.testing.assert_array_equal(pixels_of(result), expected.astype(np.uint8), strict=True)
    np.testing.assert_array_equal(pixels_of(image), PIXELS)


@pytest.mark.parametrize(
    ("transform", "expected", "tolerance"),
    [
        (T.Grayscale(), GRAY, 1),
        (T.Grayscale(3), GRAY.repeat(3, 2), 1),
        (T.BrightnessTransform((1.5, 1.5)), PIXELS * 1.5, 1),
        (T.ContrastTransform((0.5, 0.5)), (PIXELS + GRAY.mean()) / 2, 1.5),
        (T.ColorJitter(saturation=(2, 2)), 2.0 * PIXELS - GRAY, 1.5),
        (lambda x: F.adjust_hue(x, 1 / 3), np.roll(PIXELS, 1, 2), 6),
    ],
)
def test_colour(image, transform, expected, tolerance):
    np.testing.assert_allclose(pixels_of(transform(image)), expected.clip(0, 255), atol=tolerance)


@pytest.mark.parametrize(
    "transform",
    [
        T.RandomCrop((9, 14), 1, True),
        T.RandomResizedCrop(5),
        T.RandomResizedCrop(5, (2, 3)),
        T.RandomAffine(30, (0.2, 0.2), (0.5, 2), (0, 9, 0, 9), "bilinear"),
        T.RandomPerspective(1),
        T.RandomErasing(1, value=(1, 2, 3)),
        T.ColorJitter(0.4, 0.4, 0.4, 0.2),
    ],
)
def test_random_transforms_follow_the_seed(image, transform):
    results = []
    for _ in range(2):
        random.seed(0)
        results.append(pixels_of(transform(image)))
    np.testing.assert_array_equal(*results)
    assert results[0].shape == (*getattr(transform, "size", (9, 12)), 3)
    assert not np.array_equal(results[0], PIXELS)


def test_to_tensor_and_normalize():
    mean, std = np.array([0.1, 0.2, 0.3]), np.array([1, 2, 4])
    for source in (PIXELS, Image.fromarray(PIXELS)):
        tensor = T.Compose([T.ToTensor(), T.Normalize(mean, std)])(source)
        assert tensor.dtype == paddle.float32
        np.testing.assert_allclose(pixels_of(tensor), (PIXELS / 255 - mean) / std, atol=1e-6)
        array = T.Compose([T.Transpose(), T.Normalize(1, 2, to_rgb=True)])(source)
        np.testing.assert_array_equal(array.transpose(1, 2, 0), (PIXELS[..., ::-1] - 1.0) / 2)
    assert F.to_tensor(Image.fromarray(PIXELS[..., 0]), "HWC").shape == [9, 12, 1]


@pytest.mark.parametrize("mode", ["P", "L", "1", "RGBA", "CMYK"])
def test_pil_images_keep_their_mode_and_colours(mode):
    image = Image.fromarray(PIXELS).convert(mode)
    for padding_mode in ("constant", "edge"):
        restored = F.crop(F.pad(image, 2, 0, padding_mode), 2, 2, 9, 12)
        assert restored.mode == mode
        assert restored.convert("RGB").tobytes() == image.convert("RGB").tobytes()


def test_keys_choose_the_method():
    class Mirror(T.BaseTransform):
        def _get_params(self, inputs):
            return inputs[0].shape[1]

        def _apply_image(self, image):
            return F.hflip(image)

        def _apply_coords(self, x):
            return self.params - x

    _, x, label = Mirror(("image", "coords"))((PIXELS, 2, "cat"))
    assert (x, label) == (10, "cat")


@pytest.mark.parametrize(
    ("action", "error", "words"),
    [
        (lambda: F.hflip([1]), TypeError, "list"),
        (lambda: F.resize(PIXELS, 3, "box"), ValueError, "interpolation"),
        (lambda: T.RandomCrop(10)(PIXELS), ValueError, "9x12"),
        (lambda: T.Pad((1, 2, 3)), ValueError, "padding"),
        (lambda: T.HueTransform(0.6), ValueError, "hue"),
        (lambda: T.RandomRotation(-1), ValueError, "degrees"),
        (lambda: T.RandomHorizontalFlip(2), AssertionError, "prob"),
        (lambda: T.Resize(3, keys=["points"]), NotImplementedError, "points"),
    ],
)
def test_bad_input(action, error, words):
    with pytest.raises(error, match=words):
        action()


@pytest.mark.parametrize("kind", ["array", "tensor"])
def test_rectangles_that_start_outside_are_cut_short(kind):
    def pixels(image):
        return image if kind == "array" else image.numpy().transpose(1, 2, 0)

    image, want = KINDS[kind](PIXELS), PIXELS.copy()
    np.testing.assert_array_equal(pixels(F.crop(image, -1, -2, 3, 5)), PIXELS[:2, :3])
    assert pixels(F.crop(image, -5, 0, 2, 2)).size == 0
    want[:2, :3] = 7
    np.testing.assert_array_equal(pixels(F.erase(image, -1, -2, 3, 5, 7)), want)


@pytest.mark.parametrize("mode", ["1", "L", "P", "I", "I;16", "F", "LA", "RGBA", "CMYK", "HSV"])
def test_pil_modes_keep_their_pixels(mode):
    image = Image.fromarray(PIXELS).convert("I" if mode == "I;16" else mode).convert(mode)
    want = np.array(image)
    padded, erased = F.pad(image, 1, padding_mode="edge"), F.erase(image, 0, 0, 2, 2, 0)
    assert padded.mode == erased.mode == mode
    np.testing.assert_array_equal(np.array(padded)[1:-1, 1:-1], want)
    want[:2, :2] = 0
    np.testing.assert_array_equal(np.array(erased), want)


def test_large_labels_survive_resizing_and_warping():
    mask = paddle.full([1, 4, 4], 2**24 + 1, "int32")
    for result in (F.resize(mask, 2, "nearest"), F.rotate(mask, 90)):
        assert result.unique().tolist() == [2**24 + 1]


def test_errors_name_a_bad_size_or_layout(image):
    with pytest.raises(ValueError, match="resize: size must be positive"):
        F.resize(image, (4, 0))
    with pytest.raises(ValueError, match=r"'CHW' an image of shape .* has 9 channels"):
        F.normalize(PIXELS, [0] * 3, [1] * 3)
