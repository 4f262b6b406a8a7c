import numpy as np
import pytest

import paddle
from paddle import fluid
from paddle.fluid import imperative
from paddle.fluid.imperative.base import to_variable
from paddle.fluid.layer_helper import LayerHelper

X = np.array([[1, -2], [3, 4]], "float32")
TENTH = fluid.ParamAttr(initializer=fluid.initializer.Constant(0.1))


class Leaf(imperative.Layer):
    def __init__(self, scope):
        super().__init__(scope)
        self._helper = LayerHelper(self.full_name(), param_attr=TENTH)
        self.first = self._helper.create_parameter(self._helper.param_attr, [2], "float32")
        self.second = self._helper.create_parameter(self._helper.param_attr, [2], "float32")
        self.own = self.create_parameter(None, [2], "float32", is_bias=True)

    def forward(self):
        return self.first + self.second + self.own


class MLP(imperative.Layer):
    def __init__(self, scope):
        super().__init__(scope)
        self.hidden = imperative.FC(self.full_name(), 3, TENTH, act="tanh")
        self.output = imperative.FC(self.full_name(), 1, TENTH)

    def forward(self, x):
        return fluid.layers.reduce_sum(self.output(self.hidden(x)))


def test_names_nest_and_each_guard_counts_afresh():
    for _ in range(2):
        with imperative.guard():
            leaves = [Leaf("top"), Leaf("top")]
            assert [p.name for p in leaves[1].parameters()] == [
                "top/Leaf_1_0.w_0",
                "top/Leaf_1_0.w_1",
                "top/Leaf_1.b_0",
            ]
            np.testing.assert_allclose(leaves[0]()._numpy(), [0.2, 0.2])
            mlp = MLP("net")
            assert not mlp.parameters()
            mlp(to_variable(X))
            assert list(mlp.state_dict())[2:] == ["net/MLP_0/FC_1.w_0", "net/MLP_0/FC_1.b_0"]
    assert not hasattr(paddle.ones([1]), "_numpy")
    with pytest.raises(AssertionError, match="guard"):
        to_variable(X)


def test_inputs_and_intermediates_keep_their_gradients():
    with imperative.guard():
        x = to_variable(X)
        active = fluid.layers.relu(x)
        squared = active * active
        (squared * 3)._backward()
        np.testing.assert_array_equal(squared._gradient(), np.full((2, 2), 3))
        np.testing.assert_array_equal(active._gradient(), 6 * X.clip(0))
        np.testing.assert_array_equal(x._gradient(), 6 * X.clip(0))
        x._clear_gradient()
        assert not x._gradient().any()
        x._stop_gradient = True
        assert (x * 2)._stop_gradient


def test_eager_and_static_training_agree(start):
    with imperative.guard():
        mlp, optimizer = MLP("net"), fluid.optimizer.SGDOptimizer(learning_rate=0.1)
        for _ in range(3):
            loss = mlp(to_variable(X))
            loss._backward()
            optimizer.minimize(loss)
            mlp.clear_gradients()
    static_loss = MLP("net")(fluid.layers.data("x", [2]))
    fluid.optimizer.SGDOptimizer(learning_rate=0.1).minimize(static_loss)
    executor, state = start(), mlp.state_dict()
    for _ in range(3):
        values = executor.run(feed={"x": X}, fetch_list=list(state))
    for actual, expected in zip(values, state.values(), strict=True):
        np.testing.assert_allclose(actual, expected._numpy(), 1e-5)
    assert values[-1][0] == pytest.approx(-0.6)
    mlp.load_dict({name: 0 * array for name, array in zip(state, values, strict=True)})
    assert not mlp.output._w._numpy().any()


def test_the_built_in_layers():
    with imperative.guard():
        conv = imperative.Conv2D("s", 1, 2, 1, 1, 0, 1, None, True, "relu", TENTH)
        norm = imperative.BatchNorm("s", 2, is_test=True, epsilon=0)
        x = imperative.Pool2D("s", global_pooling=True)(norm(conv(to_variable(X[None, None]))))
        np.testing.assert_allclose(x._numpy().ravel(), [0.4, 0.4], 1e-6)
        assert conv._filter_param.name == "s/Conv2D_0.w_0"
        assert [(p.name[-3:], p._stop_gradient) for p in norm.parameters()] == [
            ("w_0", False),
            ("b_0", False),
            ("w_1", True),
            ("w_2", True),
        ]
        assert imperative.Embedding("s", [4, 3])(to_variable(np.array([[1], [2]]))).shape == [2, 3]
        np.testing.assert_allclose(
            imperative.LayerNorm("s")(to_variable(X))._numpy(), [[1, -1], [-1, 1]], 1e-4
        )
        with pytest.raises(ValueError, match="pool_type"):
            imperative.Pool2D("s", 2, "median")


def test_a_py_layer_works_on_arrays():
    class Tanh(imperative.PyLayer):
        @staticmethod
        def forward(inputs):
            return np.tanh(inputs[0])

        @staticmethod
        def backward(inputs):
            _, output, gradient = inputs
            return gradient * (1 - output**2)

    with imperative.guard():
        x = to_variable(X)
        (y,) = Tanh()(x)
        (2 * y)._backward()
    np.testing.assert_allclose(x._gradient(), 2 * (1 - np.tanh(X) ** 2), 1e-5)


def test_the_helper_adds_a_bias_and_an_activation():
    with imperative.guard():
        helper = LayerHelper("custom", bias_attr=TENTH, act="relu")
        result = helper.append_activation(helper.append_bias_op(to_variable(X)))
    np.testing.assert_allclose(result._numpy(), (X + 0.1).clip(0))
    with pytest.raises(AttributeError, match=r"fluid\.layers"):
        helper.append_op(type="relu")
