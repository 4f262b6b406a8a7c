import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
from paddle import _C, inference
from paddle.inference import Config, create_predictor
from paddle.inference.__main__ import main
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
        Config(Path(prefix).parent),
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


def test_a_named_json_gives_way_only_to_our_own_program(saved, tmp_path):
    prefix, expected = str(tmp_path / "other" / "net"), saved[1]
    main(["convert", saved[0], f"{prefix}.json"])
    Path(f"{prefix}.pdmodel").write_bytes(b"left over from PaddlePaddle 2")
    config = Config(f"{prefix}.json", f"{prefix}.pdiparams")
    assert_allclose(predict(create_predictor(config), X), expected(X), atol=1e-6)
    paddle.jit.save(lambda x: x + 1, prefix, [InputSpec([None, 4])])
    assert_allclose(predict(create_predictor(config), X), X + 1)


def test_paddlepaddle_3s_program_comes_before_an_older_export(saved, tmp_path):
    folder = tmp_path / "other"
    main(["convert", saved[0], str(folder / "net.json")])
    (folder / "net.pdmodel").write_bytes(b"left over from PaddlePaddle 2")
    for config in (Config(folder), Config(folder, "net")):
        assert_allclose(predict(create_predictor(config), X), saved[1](X), atol=1e-6)
    assert_allclose(paddle.jit.load(folder / "net")(X).numpy(), saved[1](X), atol=1e-6)


def test_files_that_are_named_later_replace_buffers(saved):
    config = Config()
    config.set_model_buffer(b"old", 3, b"old", 3)
    config.set_prog_file(f"{saved[0]}.pdmodel")
    assert_allclose(predict(create_predictor(config), X), saved[1](X), atol=1e-6)


def test_paddlepaddles_programs_take_any_size_that_their_operators_do(tmp_path):
    model = paddle.nn.Sequential(paddle.nn.Conv2D(3, 2, 3), paddle.nn.ReLU())
    paddle.jit.save(model, tmp_path / "ours", [InputSpec([1, 3, 8, 8], name="x")])
    main(["convert", str(tmp_path / "ours"), str(tmp_path / "theirs.json")])
    predictor = create_predictor(Config(tmp_path / "theirs.json"))
    for shape in ([1, 3, 8, 20], [1, 3, 8, 8], [4, 3, 5, 8], [1, 3, 8, 9]):
        x = paddle.rand(shape)
        assert_allclose(predictor.run([x])[0].numpy(), model(x).numpy(), atol=1e-5)
    for shape in ([1, 4, 8, 8], [2, 3, 8], [1, 3, 2, 8]):
        with pytest.raises(ValueError, match=r"'x' was saved as float32 \[1, 3, 8, 8\]"):
            predictor.run([paddle.rand(shape)])
    with pytest.raises(ValueError, match="'x' was saved as"):
        create_predictor(Config(tmp_path / "ours")).run([paddle.rand([1, 3, 8, 20])])


def test_arrays_that_went_in_or_came_out_stay_the_callers(saved):
    predictor = create_predictor(config_of(saved[0]))
    (feed, fetch), x = handles(predictor), X.copy()
    feed.copy_from_cpu(x)
    x[:] = 0
    predictor.run()
    fetch.copy_to_cpu()[:] = 0
    first = fetch.copy_to_cpu()
    predict(predictor, X * 2)
    assert_allclose(first, saved[1](X), atol=1e-6)


def test_an_announced_shape_is_not_a_value(saved):
    predictor = create_predictor(config_of(saved[0]))
    predict(predictor, X)
    feed, _ = handles(predictor)
    feed.reshape([5, 4])
    assert feed.shape() == [5, 4]
    with pytest.raises(ValueError, match="no value for 'x'"):
        predictor.run()


def test_the_thread_count_holds_for_the_run_alone(saved):
    config, before = config_of(saved[0]), _C.set_thread_count(3)
    try:
        assert config.cpu_math_library_num_threads() == 3
        for asked, expected in [(2, 2), (10, 3)]:
            config.set_cpu_math_library_num_threads(asked)
            predictor = create_predictor(config)
            predictor._function = lambda _: [paddle.to_tensor(_C.cpu_info()["threads"])]
            assert (predict(predictor, X), _C.cpu_info()["threads"]) == (expected, 3)
    finally:
        _C.set_thread_count(before)
    with pytest.raises(ValueError, match="at least 1"):
        config.set_cpu_math_library_num_threads(0)


def convolutional(folder):
    nn = paddle.nn
    layers = [nn.Conv2D(3, 64, 3), nn.BatchNorm2D(64), nn.ReLU(), nn.Conv2D(64, 64, 3)]
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Linear(64, 8))
    model.eval()
    paddle.jit.save(model, folder / "net", [InputSpec([None, 3, None, None])])
    return model, config_of(folder / "net")


def test_clones_share_weights_and_what_is_made_from_them(tmp_path):
    first, x = create_predictor(convolutional(tmp_path)[1]), np.ones((2, 3, 16, 16), "float32")
    wanted = predict(first, x)
    before = _C.memory_stats()["allocated"]
    clones = [first.clone() for _ in range(3)]
    with ThreadPoolExecutor(3) as threads:
        for y in threads.map(predict, clones, [x] * 3):
            assert_allclose(y, wanted, atol=1e-6)
        assert _C.memory_stats()["allocated"] - before < 64 * 64 * 9 * 4


def test_threads_run_at_once_on_changing_sizes(tmp_path):
    model, config = convolutional(tmp_path)
    predictor, rng = create_predictor(config), np.random.default_rng(0)
    images = [rng.random((1, 3, *rng.integers(8, 40, 2)), "float32") for _ in range(100)]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(predict, [predictor] * len(images), images))
    for x, y in zip(images, results, strict=True):
        assert_allclose(y, model(paddle.to_tensor(x)).numpy(), atol=1e-4)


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
    with pytest.raises(ValueError, match="no value for 'x'"):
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
    with pytest.raises(ValueError, match="must be known"):
        handles(predictor)[0].reshape([-1, 4])
    with pytest.raises(ValueError, match=r"in \[0, 3\], but got -1"):
        Config().set_model_buffer(b"abc", -1, b"", 0)
    with pytest.raises(TypeError, match="must be bytes"):
        Config().set_model_buffer("abc", 3, b"", 0)
    with pytest.raises(NotImplementedError, match="TensorRT"):
        Config().enable_tensorrt_engine(precision_mode=Config.Precision.Half)
