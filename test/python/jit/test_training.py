"""Gradients, state and whole training steps under `to_static`."""

import pytest

import paddle
from paddle import nn, optimizer
from paddle.autograd import PyLayer
from twins import compare, leaf, scenario


def grads(net):
    return [param.grad for param in net.parameters()]


@scenario(captures=1)
def test_two_calls_before_one_backward(compile):
    net = compile(nn.Sequential(nn.Linear(3, 4), nn.GELU(), nn.Dropout(0.3), nn.Linear(4, 2)))
    x, y = leaf(5, 3), leaf(5, 3)
    (net(x) * net(y)).sum().backward()
    yield x.grad, y.grad, grads(net)


@scenario(captures=2)
def test_batch_norm_statistics(compile):
    net = compile(nn.Sequential(nn.Conv2D(2, 3, 3), nn.BatchNorm2D(3), nn.ReLU()))
    for training in (True, True, False, True, False):
        y = net.train(training)(paddle.randn([2, 2, 5, 5]))
        y.square().mean().backward()
        yield y, net.state_dict(), grads(net)


@scenario(captures=1)
def test_random_draws_follow_the_stream(compile):
    f = compile(lambda x: (nn.functional.dropout(x), paddle.rand([3]), paddle.rand([3])))
    for _ in range(3):
        yield f(paddle.ones([20])), paddle.rand([1])


@scenario(captures=1)
def test_writes_and_views(compile):
    def f(x, cache):
        cache[1] = x * 2
        row = cache[0]
        row += x
        return cache[:, 1:]

    f = compile(f)
    for _ in range(2):
        x, cache = leaf(3), paddle.zeros([2, 3])
        view = f(x, cache)
        view[0] *= 3
        (cache * cache).sum().backward()
        yield view, cache, x.grad


@scenario()
def test_second_derivatives_inside(compile):
    net = nn.Sequential(nn.Linear(1, 4), nn.Tanh(), nn.Linear(4, 1))

    def residual(x):
        (slope,) = paddle.grad(net(x), x, create_graph=True)
        (curvature,) = paddle.grad(slope, x, create_graph=True)
        return (curvature + slope).square().mean()

    loss = compile(residual)(leaf(6, 1))
    loss.backward()
    yield loss, net[0].weight.grad, net[2].weight.grad


@scenario()
def test_second_derivatives_outside(compile):
    x = leaf(4)
    (slope,) = paddle.grad(compile(lambda x: (x.sin() * x).sum())(x), x, create_graph=True)
    yield slope, paddle.grad(slope.square().sum(), x)


class ScaledRound(PyLayer):
    @staticmethod
    def forward(ctx, x, scale):
        ctx.scale = scale
        ctx.save_for_backward(x)
        return x.round() if x.sum() > 0 else -x

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensor()
        return grad * x * ctx.scale


@scenario(captures=1)
def test_py_layer(compile):
    f = compile(lambda x: ScaledRound.apply(x * 2, 3.0) + x)
    for sign in (1, -1):
        x = (sign * paddle.rand([4])).requires_grad_()
        y = f(x)
        y.square().sum().backward()
        yield y, x.grad


def decay():
    return optimizer.lr.LinearWarmup(optimizer.lr.StepDecay(0.05, 2), 2, 0.01, 0.05)


OPTIMIZERS = {
    "sgd": lambda params: optimizer.SGD(0.1, params, weight_decay=0.1),
    "momentum": lambda params: optimizer.Momentum(
        decay(), 0.9, params, True, grad_clip=nn.ClipGradByValue(0.05)
    ),
    "adam": lambda params: optimizer.Adam(
        decay(), parameters=params, grad_clip=nn.ClipGradByGlobalNorm(0.1), amsgrad=True
    ),
    "adamw": lambda params: optimizer.AdamW(
        decay(),
        parameters=params,
        weight_decay=0.3,
        lr_ratio=lambda param: 0.5 * param.ndim,
        apply_decay_param_fun=lambda name: ".w_" in name,
    ),
    "groups": lambda params: optimizer.Adam(
        0.01,
        parameters=[{"params": params[:2], "learning_rate": 0.1}, {"params": params[2:]}],
        weight_decay=paddle.regularizer.L1Decay(0.01),
    ),
    "rmsprop": lambda params: optimizer.RMSProp(decay(), parameters=params),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize("schedule", ["outside", "before", "after"])
def test_whole_step(name, schedule):
    def run(compile):
        net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2))
        opt = OPTIMIZERS[name](net.parameters())
        rate = opt._learning_rate
        scheduler = None if isinstance(rate, float) else rate

        def step(x, label):
            loss = nn.functional.cross_entropy(net(x), label)
            loss.backward()
            if scheduler and schedule == "before":
                scheduler.step()
            opt.step()
            opt.clear_grad(set_to_zero=False)
            if scheduler and schedule == "after":
                scheduler.step()
            return loss

        step = compile(step)
        for _ in range(6):
            yield step(paddle.randn([5, 3]), paddle.randint(0, 2, [5])).detach(), opt.get_lr()
            if scheduler is None:
                opt.set_lr(opt.get_lr() * 0.7)
            elif schedule == "outside":
                scheduler.step()
        yield net.state_dict(), opt.state_dict(), grads(net)

    compare(run, captures=1)


@scenario()
def test_steps_mix_with_eager_ones_and_checkpoints(compile):
    net = nn.Linear(3, 1)
    opt = optimizer.Adam(optimizer.lr.ExponentialDecay(0.1, 0.9), parameters=net.parameters())

    def step(net, opt, x):
        net(x).square().mean().backward()
        opt.step()
        opt.clear_grad()
        opt._learning_rate.step()

    static = compile(step)
    for i, run in enumerate([static, static, step, static, static, static, static]):
        run(net, opt, paddle.randn([2 + i % 3, 3]))
        if i == 3:
            opt.set_state_dict(opt.state_dict())
        if i == 4:
            opt._beta1 = 0.5
        yield net.state_dict(), opt.state_dict(), grads(net)


@scenario(captures=2)  # The first step finds no gradients, and the others zeros.
def test_a_counter_named_like_a_method_is_not_guarded(compile):
    class Trainer:
        def __init__(self):
            self.net = nn.Linear(2, 1)
            self.optimizer = optimizer.Adam(parameters=self.net.parameters())
            self.step = 0

        def train(self, x):
            loss = self.net(x).mean()
            loss.backward()
            self.optimizer.step()
            self.optimizer.clear_grad()
            return loss

    trainer = Trainer()
    train = compile(trainer.train)
    for _ in range(4):
        trainer.step += 1
        yield train(paddle.randn([3, 2])).item(), trainer.net.state_dict()


@scenario()
def test_a_counter_named_like_a_method_can_be_read(compile):
    state = nn.Layer()
    f = compile(lambda x: x.mean() * state.mean)
    for state.mean in range(3):
        yield f(paddle.ones([2]))


@scenario()
def test_gradients_accumulate_across_calls(compile):
    net = nn.Linear(3, 1)
    f = compile(lambda x: net(x).sum().backward())
    for _ in range(3):
        yield f(paddle.randn([2, 3])), grads(net)


@scenario()
def test_the_rate_can_be_read(compile):
    opt = optimizer.SGD(optimizer.lr.ExponentialDecay(0.1, 0.5), [leaf(1)])

    def f(x):
        opt._learning_rate.step()
        return x * opt.get_lr()

    f = compile(f)
    for _ in range(3):
        yield f(paddle.ones([1]))
