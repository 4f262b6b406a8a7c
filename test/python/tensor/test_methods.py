import copy
import inspect
import pickle
import weakref

import numpy as np
import pytest

import paddle
from records import EVERY_DTYPE


@pytest.fixture
def x():
    return paddle.to_tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])


class Tagged(paddle.Tensor):
    pass


def test_names_are_unique_stable_and_settable(x):
    y = x + 1
    assert x.name == x.name != y.name
    y.name = "y"
    assert y.name == "y"


def test_description(x):
    assert (x.dim(), x.element_size(), x.stride(), x.stride(0)) == (2, 4, [3, 1], 3)
    assert (x.place, x.get_device(), x.persistable) == (paddle.CPUPlace(), -1, False)
    assert (x.is_floating_point(), x.is_integer(), x.is_complex()) == (True, False, False)
    assert x.T.tolist() == x.mT.tolist() == [[1, 4], [2, 5], [3, 6]]
    assert not x.T.is_contiguous()
    assert x.T.contiguous().is_contiguous()


def test_item(x):
    assert (x.item(4), x.item(0, 2), x[0, :1].item()) == (5, 3, 1)
    for position in [(), (6,), (0, 3), (0, 0, 0)]:
        with pytest.raises(ValueError, match=r"\[2, 3\]"):
            x.item(*position)


def test_python_conversions(x):
    three = x[0, 2]
    assert (int(three), float(three), complex(three), bool(three)) == (3, 3.0, 3 + 0j, True)
    assert "abcd"[three.astype("int64")] == "d"
    assert (f"{three:.2f}", f"{three}", f"{x[0, 2:]:.1f}", f"{x}") == ("3.00", "3.0", "3.0", str(x))
    assert [row.tolist() for row in x] == x.tolist()
    with pytest.raises(TypeError, match="0-D"):
        iter(three)


def test_numpy_conversion_copies(x):
    np.asarray(x)[0, 0] = x.numpy()[0, 1] = 9
    assert np.array(x, "int32").tolist() == [[1, 2, 3], [4, 5, 6]]
    assert np.array(x.bfloat16(), "float32").tolist() == x.tolist()


def test_to(x):
    assert x.to("cpu") is x.cpu() is x.astype("float32") is x.float() is x
    assert x.to(x, copy=True).data_ptr() != x.data_ptr()
    doubles = [x.to("float64"), x.to("cpu", paddle.float64, True), x.to(dtype=float), x.double()]
    assert {y.dtype for y in doubles} == {x.to(doubles[0]).dtype} == {paddle.float64}
    for move in (lambda: x.to("gpu:7"), lambda: x.cuda(7)):
        with pytest.raises(ValueError, match="gpu:7"):
            move()


def test_set_value_and_copy_reach_views_and_skip_the_tape(x):
    row = x[0]
    x.stop_gradient = False
    x.set_value(np.zeros([2, 3], "float32"))
    assert row.tolist() == [0, 0, 0]
    assert x.copy_(x + 1) is x
    assert (row.tolist(), x.is_leaf, x.stop_gradient) == ([1, 1, 1], True, False)
    assert x.copy_(paddle.ones([1])).shape == [1]


@pytest.mark.parametrize("value", [np.zeros([2, 3]), np.zeros([3], "float32"), [1.0]])
def test_set_value_needs_the_same_shape_and_dtype(x, value):
    with pytest.raises(AssertionError, match="set_value"):
        x.set_value(value)


def test_data_swaps_memory(x):
    x.requires_grad = True
    x.data = paddle.zeros([4])
    assert (x.tolist(), x.stop_gradient, x.data.stop_gradient) == ([0] * 4, False, True)


def test_detach_in_place(x):
    y = x.requires_grad_() * 2
    assert y.detach_() is y
    assert y.is_leaf
    assert y.stop_gradient


@pytest.mark.parametrize("dtype", EVERY_DTYPE)
@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_pickle_keeps_values_and_dtype(x, dtype, protocol):
    for original in (x.astype(dtype).T, x.astype(dtype)[0, 0], x.astype(dtype)[:0]):
        restored = pickle.loads(pickle.dumps(original, protocol))
        assert (restored.dtype, restored.shape) == (original.dtype, original.shape)
        assert restored.tolist() == original.tolist()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_keep_class_and_attributes_but_not_memory(x, duplicate):
    original = Tagged(x, stop_gradient=False)
    original.tags = ["a"]
    first, second = duplicate([original, original])
    assert first is second
    assert (type(first), first.tags, first.stop_gradient) == (Tagged, ["a"], False)
    assert first.tags is not original.tags
    assert first.data_ptr() != original.data_ptr()


def test_tensors_can_be_patched_hashed_and_weakly_referenced(x, monkeypatch):
    monkeypatch.setattr(paddle.Tensor, "twice", lambda self: self * 2, raising=False)
    assert x.twice()[0, 0] == 2
    assert {x: 1}[x] == 1
    assert weakref.ref(x)() is x


def test_other_spellings_of_arguments(x):
    assert paddle.sum(input=x, dim=1).tolist() == x.sum(1, False).tolist() == [6, 15]
    assert paddle.concat(tensors=[x, x], dim=1).shape == x.repeat(1, 2).shape == [2, 6]
    assert x.reshape(3, 2).shape == x.view(-1, 2).shape == x.transpose(dim0=0, dim1=1).shape
    assert x.expand(4, -1, -1).shape == [4, 2, 3]
    assert x.add(other=x, alpha=2)[0, 0] == 3
    with pytest.raises(ValueError, match="axis and its alias dim"):
        x.sum(axis=0, dim=1)
    with pytest.raises(TypeError, match="dim"):  # It would return positions too in PyTorch.
        x.max(dim=0)


def test_functions_show_their_own_name_and_signature():
    assert paddle.exp.__name__ == "exp"
    assert list(inspect.signature(paddle.reshape).parameters) == ["x", "shape", "name"]


def test_size_is_a_count_that_can_be_called(x):
    assert (x.size, x.size(), x.size(-1)) == (6, [2, 3], 3)
    assert type(pickle.loads(pickle.dumps(x.size))) is int
    assert paddle.zeros([x.size]).reshape([x.size, 1])[x.size - 1 : x.size].shape == [1, 1]
    assert (x * x.size).dtype is x.dtype


def test_get_tensor_sets_the_values(x):
    assert x.value().get_tensor().shape() == [2, 3]
    x.value().get_tensor().set(np.float32([7, 8]), paddle.CPUPlace())
    assert x.tolist() == np.array(x.get_tensor()).tolist() == [7, 8]


def test_apply(x):
    assert x.apply(paddle.sum) == 21
    assert x.apply_(paddle.neg) is x
    assert x[0].tolist() == [-1, -2, -3]
    with pytest.raises(RuntimeError, match="stop_gradient"):
        x.requires_grad_().apply(paddle.neg)


def test_only_results_have_a_grad_fn(x):
    assert x.requires_grad_().grad_fn is None
    assert (x @ x.T).grad_fn.name() == "matmul"


def test_resize_keeps_what_fits(x):
    assert x.resize_([2, 2]).tolist() == [[1, 2], [3, 4]]
    assert x.resize_([5], fill_zero=True).tolist() == [1, 2, 3, 4, 0]


def test_comparing_in_place_gives_bool(x):
    assert x.less_than_(paddle.to_tensor(3.0)) is x
    assert x.tolist() == [[True, True, False], [False] * 3]


def test_where_in_place_writes_to_x(x):
    assert paddle.where_(x > 2, x, -x) is x
    assert x[0].tolist() == [-1, -2, 3]


def test_keywords_and_orders_of_other_frameworks(x):
    first = paddle.to_tensor([0])
    assert x.index_select(1, first).tolist() == [[1], [4]]
    assert x.index_add(1, first, source=x[:, :1], alpha=2)[:, 0].tolist() == [3, 12]
    assert [part.shape for part in x.tensor_split(sections=2, dim=1)] == [[2, 2], [2, 1]]
    assert [part.shape for part in x.split_with_sizes([1, 2], 1)] == [[2, 1], [2, 2]]
    assert paddle.divide_(input=x, other=x) is x
    assert x.tolist() == [[1] * 3] * 2


def test_inner_module_paths():
    from paddle.tensor.creation import fill_constant, triu
    from paddle.tensor.einsum import einsum
    from paddle.tensor.manipulation import concat, gather
    from paddle.tensor.math import sum
    from paddle.tensor.ops import sqrt

    for function in triu, einsum, concat, gather, sum, sqrt:
        assert function is getattr(paddle, function.__name__)
    assert fill_constant([2], "int32", 3).tolist() == [3, 3]
    assert not hasattr(paddle.tensor.math, "absent")


def test_tensor_arrays(x):
    array = paddle.tensor.array_write(
        x, paddle.to_tensor([0]), paddle.tensor.create_array("float32")
    )
    assert paddle.tensor.array_length(array) == 1
    assert paddle.tensor.array_read(array, 0) is x
    with pytest.raises(IndexError, match="3"):
        paddle.tensor.array_write(x, 3, array)


def test_offset_counts_bytes_into_the_storage():
    x = paddle.ones([3, 4])
    assert (x.offset, x[1:].offset, x[2, 1].offset) == (0, 16, 36)


@pytest.mark.parametrize("is_leaf", [False, True])
def test_reconstruct_from_takes_values_and_stop_gradient(is_leaf):
    x = paddle.to_tensor([1.0], stop_gradient=False)
    x = x if is_leaf else x * 2
    x.reconstruct_from_(paddle.to_tensor([5, 6]))
    assert (x.tolist(), x.stop_gradient, x.grad_fn) == ([5, 6], True, None)


def test_trunc_takes_either_name_for_its_argument():
    x = paddle.to_tensor([-1.5, 2.5])
    results = paddle.trunc(input=x), paddle.trunc(x=x), x.trunc(), x.clone().trunc_()
    assert [result.tolist() for result in results] == [[-1, 2]] * 4


def test_the_backward_graph_cannot_be_dumped():
    x = paddle.to_tensor(1.0, stop_gradient=False)
    with pytest.raises(NotImplementedError, match="backward"):
        (x * 2).backward(None, False, "graph")
    with pytest.raises(NotImplementedError, match="grad"):
        paddle.grad(x * 2, x, dump_backward_graph_path="graph")
    assert x.grad_ is None
