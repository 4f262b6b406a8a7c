import numpy as np
import pytest

import paddle


def test_slices_of_a_mapped_file(tmp_path):
    np.arange(6, dtype="float32").tofile(path := tmp_path / "values")
    storage = paddle.MmapStorage(path, 20)
    assert storage.get_slice("float32").tolist() == [0, 1, 2, 3, 4]
    assert storage.get_slice("float32", 1, 4, 2).tolist() == [1, 3]
    assert storage.get_slice(paddle.uint8, 4, 12).view("float32").tolist() == [1, 2]
    storage.get_slice().zero_()
    assert storage.get_slice("float32", 1, 2).item() == np.fromfile(path, "float32")[1] == 1
    with pytest.raises(ValueError, match=r"\[0, 20\], but got 4:21:1"):
        storage.get_slice(start=4, stop=21)
    with pytest.raises(ValueError, match=r"nbytes must be in \[1, 24\]"):
        paddle.MmapStorage(path, 25)


def test_safetensors_round_trip(tmp_path):
    safetensors = pytest.importorskip("safetensors.paddle")
    dtypes = "float32", "bfloat16", "float64", "int64", "bool", "uint8"
    tensors = {dtype: paddle.arange(6).reshape([2, 3]).astype(dtype) for dtype in dtypes}
    tensors |= {"scalar": paddle.full([], 2.5), "empty": paddle.ones([0, 2])}
    tensors["image"] = paddle.nn.Conv2D(2, 3, 1)(paddle.randn([1, 2, 4, 4])).detach()
    safetensors.save_file(tensors, path := str(tmp_path / "model.safetensors"))
    for loaded in safetensors.load_file(path), safetensors.load(safetensors.save(tensors)):
        assert loaded.keys() == tensors.keys()
        for name, tensor in tensors.items():
            np.testing.assert_array_equal(loaded[name].numpy(), tensor.numpy(), strict=True)
