"""The parts of a complex tensor share its memory, as in the reference."""

import numpy as np
import pytest

import paddle

VALUES = np.array([[1 + 2j, 3 - 4j, 5j], [-1, 2 + 2j, 7 - 1j]])


def test_a_write_to_a_part_reaches_the_whole():
    z = paddle.to_tensor(VALUES)
    z.real()[0] = 9
    z.T.imag().scale_(2)
    paddle.as_real(z)[1, 2, 0] = 0
    expected = np.array([[9, 9, 9], [-1, 2, 0]]) + 2j * VALUES.imag
    np.testing.assert_array_equal(z.numpy(), expected)


@pytest.mark.parametrize(
    ("pick", "is_view"),
    [
        (lambda x: x[2:].reshape([5, 2])[::2], True),
        (lambda x: x[1:11].reshape([5, 2]), False),
        (lambda x: x.reshape([2, 6]).T, False),
        (lambda x: x.reshape([4, 3])[:, :2], False),
    ],
)
def test_pairs_are_copied_unless_they_are_aligned(pick, is_view):
    x = paddle.arange(12.0)
    z = paddle.as_complex(pick(x))
    np.testing.assert_array_equal(z.numpy(), pick(x).numpy() @ [1, 1j])
    z.zero_()
    assert (pick(x) == 0).all().item() == is_view


def test_an_image_in_another_layout():
    image = paddle.nn.Conv2D(4, 4, 1)(paddle.randn([2, 4, 3, 2]))
    numbers = image.astype("complex64") * 1j
    imag, joined = numbers.imag(), paddle.as_complex(image)
    np.testing.assert_array_equal(imag.numpy(), image.numpy())
    np.testing.assert_array_equal(joined.numpy(), image.numpy() @ [1, 1j])


def test_an_operand_that_overlaps_the_target_is_read_first():
    z = paddle.to_tensor(VALUES.ravel().repeat(500))
    parts = paddle.as_real(z).flatten()[:3000]
    expected = z.numpy() + parts.numpy()
    np.testing.assert_array_equal(z.add_(parts).numpy(), expected)


def written_part(x):
    z = paddle.complex(x[..., 0], x[..., 1])
    z.imag()[0] = z.real()[1].clone() * x[0, :, 1]
    return z.abs()


def rewritten_whole(x):
    z = paddle.complex(x[..., 0], x[..., 1])
    part = z.imag()
    z.add_(z * 2j)
    return part


def written_numbers(x):
    pairs = x * 1
    paddle.as_complex(pairs)[1] *= 2 + 1j
    return pairs


def rewritten_pairs(x):
    pairs = x * 1
    z = paddle.as_complex(pairs)
    pairs[..., 0] = x.prod(-1)
    return z.abs()


def written_copy_of_strided_parts(x):
    parts = paddle.as_real(paddle.complex(x[..., 0], x[..., 1]).T)
    parts.flatten()[0] = parts.contiguous()[1] = 100
    return parts


def written_copy_of_strided_numbers(x):
    z = paddle.as_complex((x * 1).transpose([1, 0, 2]))
    z.contiguous()[0] = 100
    return z.abs()


WRITERS = [
    written_part,
    rewritten_whole,
    written_numbers,
    rewritten_pairs,
    written_copy_of_strided_parts,
    written_copy_of_strided_numbers,
]


@pytest.mark.parametrize("function", WRITERS)
def test_gradients_follow_writes(function):
    def loss(x):
        return function(x).sin().sum()

    x, direction = (paddle.randn([2, 3, 2], "float64") for _ in range(2))
    slope = (loss(x + 1e-6 * direction) - loss(x - 1e-6 * direction)) / 2e-6
    x.stop_gradient = False
    [grad] = paddle.grad(loss(x), x)
    np.testing.assert_allclose((grad * direction).sum(), slope, 1e-6)


@pytest.mark.filterwarnings("ignore:to_static")
@pytest.mark.parametrize("function", WRITERS)
def test_a_static_function_sees_the_writes(function):
    x = paddle.randn([2, 3, 2])
    np.testing.assert_allclose(paddle.jit.to_static(function)(x), function(x), 1e-6)


def test_a_static_function_writes_and_returns_parts_of_its_argument():
    @paddle.jit.to_static(full_graph=True)
    def imaginary(z):
        z.real().zero_()
        return z.imag()

    z = paddle.to_tensor(VALUES)
    imaginary(z).scale_(2)
    np.testing.assert_array_equal(z.numpy(), 2j * VALUES.imag)
