"""Indexing and item assignment, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import paddle

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)
shapes = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4)


@st.composite
def advanced_index(draw, shape):
    """Integer arrays that broadcast, among slices, integers and new axes; or a mask."""
    if draw(st.integers(0, 3)) == 0:
        start = draw(st.integers(0, len(shape) - 1))
        stop = draw(st.integers(start + 1, len(shape)))
        return (*[slice(None)] * start, draw(arrays.arrays(bool, shape[start:stop])))
    index = []
    for size in shape[: draw(st.integers(1, len(shape)))]:
        position = st.integers(-size, size - 1)
        sizes = st.sampled_from([(3,), (1,), (2, 1), (2, 3)])
        index += draw(st.sampled_from([[], [], [None]]))
        index += [
            draw(arrays.arrays(np.int64, sizes, elements=position) | st.slices(size) | position)
        ]
    return tuple(index)


basic_cases = shapes.flatmap(
    lambda shape: st.tuples(st.just(shape), arrays.basic_indices(shape, allow_newaxis=True))
)
advanced_cases = arrays.array_shapes(max_dims=4, max_side=4).flatmap(
    lambda shape: st.tuples(st.just(shape), advanced_index(shape))
)


def numbered(shape):
    return np.arange(np.prod(shape, dtype=int), dtype=np.float64).reshape(shape)


def with_tensors(index):
    if not isinstance(index, tuple):
        return index
    return tuple(paddle.to_tensor(i) if isinstance(i, np.ndarray) else i for i in index)


@seeded
@given(basic_cases | advanced_cases)
def test_reading_and_its_gradient(case):
    shape, index = case
    array = numbered(shape)
    x = paddle.to_tensor(array, stop_gradient=False)
    np.testing.assert_array_equal(x[index].numpy(), array[index], strict=True)
    result = x[with_tensors(index)]
    np.testing.assert_array_equal(result.numpy(), array[index], strict=True)
    result.sum().backward()
    reads = np.bincount(np.ravel(array[index]).astype(int), minlength=array.size)
    np.testing.assert_array_equal(x.grad.numpy().ravel(), reads)


@seeded
@given(basic_cases | advanced_cases, st.booleans())
def test_assignment_and_its_gradients(case, is_number):
    shape, index = case
    array = numbered(shape)
    # Places that are written twice get equal values, so the order does not matter.
    values = np.asarray(-1 - array[index])
    source = paddle.to_tensor(array, stop_gradient=False)
    value = paddle.to_tensor(values, stop_gradient=False)
    x = source.clone()
    array[index] = -1 if is_number else values
    x[with_tensors(index)] = -1 if is_number else value
    np.testing.assert_array_equal(x.numpy(), array)
    x.sum().backward()
    np.testing.assert_array_equal(source.grad.numpy(), array >= 0)
    if not is_number:
        assert value.grad.sum() == (array < 0).sum()


def test_lists_ranges_and_0d_tensors_as_indices():
    x = paddle.arange(12).reshape([3, 4])
    assert x[[2, 0], 1].tolist() == [9, 1]
    assert x[[True, False, True], -1].tolist() == [3, 11]
    assert x[range(2), range(2)].tolist() == [0, 5]
    assert x[paddle.to_tensor(1), paddle.to_tensor(2) :].tolist() == [6, 7]
    assert x[np.int32(1), np.int64(1)].item() == 5
    assert x[[]].shape == [0, 4]
    assert (x[True].shape, x[False].shape) == ([1, 3, 4], [0, 3, 4])


def test_assignment_broadcasts_and_casts():
    x = paddle.zeros([2, 3], "int32")
    x[0] = [1, 2, 3]
    x[1, :2] = np.array([4.9])
    x[:, 2:] = paddle.full([1, 1, 1], 7.0)
    assert (x.dtype, x.tolist()) == (paddle.int32, [[1, 2, 7], [4, 4, 7]])


def test_overlapping_assignment_reads_before_it_writes():
    x = paddle.arange(5000)
    x[1:] = x[:-1]
    assert x.tolist() == [0, *range(4999)]
    x[:] = x[::-1]
    assert x.tolist() == [*range(4998, -1, -1), 0]


@pytest.mark.parametrize(
    ("index", "error", "text"),
    [
        (7, IndexError, "7"),
        ((0, -9), IndexError, "-9"),
        ([0, 7], IndexError, "7"),
        (2**70, IndexError, None),
        ((0, 0, 0), (IndexError, ValueError), "3"),
        ((..., ...), (IndexError, ValueError), None),
        (slice(None, None, 0), ValueError, "step"),
        (np.ones(5, bool), (IndexError, ValueError), "5"),
        (([0, 1], [0, 1, 2]), (IndexError, ValueError), r"\[3\]"),
        (1.5, (IndexError, ValueError), "float"),
    ],
)
def test_a_bad_index_raises_and_writes_nothing(index, error, text):
    x = paddle.zeros([2, 3])
    with pytest.raises(error, match=text):
        x[index]
    with pytest.raises(error, match=text):
        x[index] = 1
    assert not x.any()
