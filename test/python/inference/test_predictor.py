import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
from paddle import inference
from paddle.inference import Config, create_predictor
from paddle.static import InputSpec

X = np.linspace(-1, 1, 12, dtype="float32").reshape(3, 4)


@pytest.fixture
def saved(tmp_path):
    layer = paddle.nn.Sequential(paddle.nn.Linear(4, 2), paddle.nn.Dropout(), paddle.nn.Tanh())
    prefix = str(tmp_path / "net")
    paddle.jit.save(layer, prefix, [InputSpec([None, 4], name="x")])
    weight = layer[0].weight.numpy()
    return prefix, lambda x: np.tanh(x @ weight)


def config_of(prefix):
    return Config(f"{prefix}.pdmodel", f"{prefix}.pdiparams")


def handles(predictor):
    feed = predictor.get_input_handle(predictor.get_input_names()[0])
    return feed, predictor.get_output_handle(predictor.get_output_names()[0])


def predict(predictor, x):
    feed, fetch = handles(predictor)
    feed.reshape(x.shape)
    feed.copy_from_cpu(x)
    assert predictor.run()
    return fetch.copy_to_cpu()


def test_each_way_to_name_the_model(saved):
    prefix, expected = saved
    program, weights = (Path(prefix + end).read_bytes() for end in (".pdmodel", ".pdiparams"))
    in_memory = Config()
    in_memory.set_model_buffer(program, len(program), weights, len(weights))
    for config in (
        config_of(prefix),
        Config(f"{prefix}.json", f"{prefix}.pdiparams"),
        Config(Path(prefix).parent, "net"),
        Config(in_memory),
    ):
        config.disable_gpu()
        config.enable_mkldnn()
        config.switch_ir_optim(False)
        config.delete_pass("matmul_transpose_reshape_fuse_pass")
        assert config.mkldnn_enabled() and not config.ir_optim()
        predictor = create_predictor(config)
        for x in (X, X[:1]):
            assert_allclose(predict(predictor, x), expected(x), atol=1e-6)


def test_handles_and_tensors(saved):
    predictor = create_predictor(config_of(saved[0]))
    feed, fetch = handles(predictor)
    assert (feed.shape(), feed.type()) == ([-1, 4], inference.DataType.FLOAT32)
    assert inference.get_num_bytes_of_data_type(feed.type()) == 4
    (y,) = predictor.run([paddle.to_tensor(X, stop_gradient=False)])
    assert y.stop_gradient and fetch.shape() == [3, 2]
    assert_allclose(y.numpy(), saved[1](X), atol=1e-6)


def test_with_static_mode_on(saved):
    paddle.enable_static()
    try:
        assert_allclose(predict(create_predictor(config_of(saved[0])), X), saved[1](X), atol=1e-6)
    finally:
        paddle.disable_static()


def test_threads_that_share_a_predictor_get_their_own_results(saved):
    predictor = create_predictor(config_of(saved[0]))
    feed, fetch = handles(predictor)
    together = threading.Barrier(4, timeout=60)

    def serve(scale):
        feed.copy_from_cpu(X * scale)
        together.wait()
        predictor.run()
        together.wait()
        return fetch.copy_to_cpu()

    with ThreadPoolExecutor(4) as threads:
        for scale, y in enumerate(threads.map(serve, range(4))):
            assert_allclose(y, saved[1](X * scale), atol=1e-6)


def test_clones_keep_their_own_state(tmp_path):
    class Total(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", paddle.zeros([1]))

        def forward(self, x):
            return self.total.add_(x) * 1

    paddle.jit.save(Total(), tmp_path / "total", [InputSpec([1])])
    pool = inference.PredictorPool(config_of(tmp_path / "total"), 2)
    assert [predict(pool.retrieve(i), np.ones(1, "float32"))[0] for i in (0, 0, 1)] == [1, 2, 1]
    with pytest.raises(IndexError):
        pool.retrieve(2)


def test_errors_name_the_cause(saved):
    predictor = create_predictor(config_of(saved[0]))
    with pytest.raises(ValueError, match=r"no value for \['x'\]"):
        predictor.run()
    with pytest.raises(ValueError, match=r"\['x'\]"):
        predictor.get_input_handle("y")
    predict(predictor, X)
    with pytest.raises(ValueError, match=r"'x' was saved as float32 \[-1, 4\], but got float64"):
        predict(predictor, X.astype("float64"))
    with pytest.raises(RuntimeError, match="not fed or computed"):
        handles(predictor)[1].copy_to_cpu()
    with pytest.raises(ValueError, match="no file"):
        create_predictor(config_of(saved[0] + "2"))
    with pytest.raises(NotImplementedError, match="TensorRT"):
        Config().enable_tensorrt_engine(precision_mode=Config.Precision.Half)
