import os
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle import static
from paddle.nn import functional as F

X = np.random.default_rng(0).standard_normal((5, 3), "float32")
FEED = {"x": X, "label": np.array([[0], [1], [1], [0], [1]])}


@pytest.fixture
def trained(exe, start):
    """The input, the logits and the loss of a program that has taken a step."""
    x, label = static.data("x", [None, 3]), static.data("label", [None, 1], "int64")
    logits = static.nn.fc(F.dropout(static.nn.batch_norm(static.nn.fc(x, 4)), 0.1), 2)
    loss = F.cross_entropy(logits, label) + static.nn.fc(x, 1, name="auxiliary").mean()
    paddle.optimizer.Adam(0.1).minimize(loss)
    start()
    exe.run(feed=FEED)
    return x, logits, loss


@pytest.fixture
def expected(exe, main, trained):
    return exe.run(main.clone(for_test=True), {"x": X}, [trained[1]])[0]


def snapshot(program):
    return {name: np.array(value) for name, value in program.state_dict().items()}


def assert_state(program, state):
    np.testing.assert_equal(snapshot(program), state)


def test_save_and_load(exe, main, trained, tmp_path):
    state = snapshot(main)
    static.save(main, tmp_path / "run/step")
    params = pickle.loads((tmp_path / "run/step.pdparams").read_bytes())
    assert list(params) == [p.name for p in main.all_parameters()]
    np.testing.assert_equal(static.load_program_state(tmp_path / "run/step.pdparams"), state)
    with static.scope_guard(static.Scope()):
        static.load(main, tmp_path / "run/step", exe)
        assert_state(main, state)
        exe.run(feed=FEED)
    assert_state(main, state)


def test_weights_alone_leave_the_optimizer(exe, main, start, trained, tmp_path):
    state = snapshot(main)
    static.save(main, tmp_path / "m")
    os.remove(tmp_path / "m.pdopt")
    start()
    static.load(main, tmp_path / "m")
    assert_array_equal(snapshot(main)["fc_0.w_0"], state["fc_0.w_0"])
    assert not snapshot(main)["fc_0.w_0_moment1_0"].any()
    static.nn.fc(trained[0], 1, name="new")
    with pytest.raises(AssertionError, match=r"new\.w_0"):
        static.load(main, tmp_path / "m")
    with pytest.raises(ValueError, match="no file"):
        static.load(main, tmp_path / "other")


def test_a_state_dict_from_dynamic_mode(exe, main, tmp_path):
    with paddle.base.dygraph.guard():
        layer = paddle.nn.Linear(3, 2)
        paddle.save(layer.state_dict(), tmp_path / "m.pdparams")
        expected = layer(paddle.to_tensor(X)).numpy()
    y = paddle.nn.Linear(3, 2)(static.data("x", [None, 3]))
    static.load(main, tmp_path / "m")
    assert_allclose(exe.run(feed={"x": X}, fetch_list=[y])[0], expected, atol=1e-6)


def test_program_state_is_set_whole_or_not_at_all(exe, main, trained, tmp_path):
    state = snapshot(main)
    paddle.save(main.state_dict(), tmp_path / "all")
    with pytest.raises(ValueError, match=r"'fc_1.b_0' is float32 \[2\], but got float32 \[3\]"):
        static.set_program_state(main, {"fc_0.b_0": X[:4, 0], "fc_1.b_0": X[0]})
    assert_state(main, state)
    with pytest.warns(UserWarning, match="typo"):
        static.set_program_state(main, {"typo": X})
    exe.run(feed=FEED)
    main.set_state_dict(paddle.load(tmp_path / "all"))
    assert_state(main, state)


@pytest.mark.parametrize("filename", [None, "together"])
def test_save_vars(exe, main, trained, tmp_path, filename):
    state = snapshot(main)
    static.save_vars(exe, tmp_path, predicate=static.is_persistable, filename=filename)
    assert set(os.listdir(tmp_path)) == ({filename} if filename else state.keys())
    exe.run(feed=FEED)
    static.load_vars(exe, tmp_path, filename=filename)
    assert_state(main, state)
    exe.run(feed=FEED)
    static.load(main, tmp_path / (filename or ""), exe)
    assert_state(main, state)


def test_a_name_cannot_lead_out_of_the_folder(exe, start, tmp_path):
    static.create_parameter([1], "float32", "../outside")
    start()
    with pytest.raises(ValueError, match="outside"):
        static.save_vars(exe, tmp_path / "inside")
    assert not os.listdir(tmp_path)


def check_loaded(exe, expected, *arguments, **options):
    with static.scope_guard(static.Scope()):
        program, feeds, fetches = static.load_inference_model(*arguments, exe, **options)
        assert feeds == ["x"]
        assert not any("auxiliary" in p.name for p in program.all_parameters())
        assert_allclose(exe.run(program, {"x": X}, fetches)[0], expected, atol=1e-6)
        assert_allclose(exe.run(program, {"x": X[:1]}, fetches[0].name)[0], expected[:1], atol=1e-6)


@pytest.mark.parametrize("suffix", ["", ".pdmodel", ".json"])
def test_inference_model(exe, trained, expected, tmp_path, suffix):
    static.save_inference_model(tmp_path / "m", trained[0], [trained[1]], exe)
    assert sorted(os.listdir(tmp_path)) == ["m.pdiparams", "m.pdmodel"]
    check_loaded(exe, expected, tmp_path / f"m{suffix}")
    check_loaded(
        exe, expected, tmp_path, model_filename=f"m{suffix}", params_filename="m.pdiparams"
    )


@pytest.mark.parametrize("names", [{}, {"model_filename": "graph", "params_filename": "weights"}])
def test_inference_directory(exe, trained, expected, tmp_path, names):
    static.io.save_inference_directory(tmp_path, trained[0], trained[1], **names)
    assert set(os.listdir(tmp_path)) >= (set(names.values()) or {"__model__", "fc_0.w_0"})
    check_loaded(exe, expected, tmp_path, **names)


def test_inference_model_in_memory(exe, main, trained, expected, tmp_path):
    x, logits, _ = trained
    pruned = static.normalize_program(main, [x], [logits])
    graph = static.serialize_program([x], [logits], program=pruned)
    static.save_to_file(tmp_path / "weights", static.serialize_persistables([x], [logits], exe))
    weights = static.load_from_file(tmp_path / "weights")
    check_loaded(exe, expected, None, model_filename=graph, params_filename=weights)
    with static.scope_guard(static.Scope()):
        program = static.deserialize_persistables(static.deserialize_program(graph), weights, exe)
        assert_allclose(exe.run(program, {"x": X}, [logits.name])[0], expected, atol=1e-6)


def test_feeds_must_suffice(exe, trained, tmp_path):
    x, logits, loss = trained
    with pytest.raises(ValueError, match="need the input 'label'"):
        static.save_inference_model(tmp_path / "m", [x], [loss], exe)
    with pytest.raises(ValueError, match="must come from `data`"):
        static.save_inference_model(tmp_path / "m", [logits], [loss], exe)
    assert not os.listdir(tmp_path)


def test_an_inference_model_can_be_fine_tuned_as_a_layer(exe, trained, expected, tmp_path):
    static.save_inference_model(tmp_path / "m", trained[0], trained[1], exe)
    paddle.disable_static()
    layer = paddle.jit.load(tmp_path / "m")
    x = paddle.to_tensor(X, stop_gradient=False)
    y = layer(x)
    assert_allclose(y, expected, atol=1e-6)
    y.sum().backward()
    assert sum(p.grad is not None for p in layer.parameters()) == 6


def test_a_saved_layer_can_be_extended_trained_and_saved_as_a_program(exe, tmp_path):
    with paddle.base.dygraph.guard():
        layer = paddle.nn.Linear(3, 2)
        paddle.jit.save(layer, tmp_path / "m", [static.InputSpec([None, 3], name="x")])
        expected = layer(paddle.to_tensor(X)).numpy()
    check_loaded(exe, expected, tmp_path / "m")
    program, _, (y,) = static.load_inference_model(tmp_path / "m", exe)
    with static.program_guard(program):
        paddle.optimizer.SGD(1.0).minimize(y.sum() / len(X))
    exe.run(static.default_startup_program())
    exe.run(program, {"x": X})
    x = program.global_block().var("x")
    static.save_inference_model(tmp_path / "again", x, y, exe, program=program)
    check_loaded(exe, expected - (X @ X.mean(0) + 1)[:, None], tmp_path / "again")


def test_a_shared_batch_norm_can_be_fine_tuned(exe, start, tmp_path):
    x, norm = static.data("x", [None, 3]), paddle.nn.BatchNorm1D(3, epsilon=0.0)
    y = norm(norm(x))
    start()
    static.save_inference_model(tmp_path / "m", x, y, exe)
    paddle.disable_static()
    layer = paddle.jit.load(tmp_path / "m")
    (layer(X) + layer(X)).sum().backward()
    assert_allclose(layer.param_1.grad, 4 * X.sum(0), rtol=1e-5)
    assert_array_equal(layer.param_2, [0, 0, 0])


def test_saving_a_program_itself_says_what_to_use(main, tmp_path):
    with pytest.raises(TypeError, match="save_inference_model"):
        paddle.save(main, tmp_path / "main.pdmodel")
    assert not os.listdir(tmp_path)
