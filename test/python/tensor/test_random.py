import numpy as np
import pytest
from scipy import stats

import paddle

COUNT = 20_000


@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        (lambda: paddle.rand([COUNT]), stats.uniform()),
        (lambda: paddle.rand([COUNT], "float64"), stats.uniform()),
        (lambda: paddle.uniform([COUNT], min=-2, max=3), stats.uniform(-2, 5)),
        (lambda: paddle.zeros([COUNT]).uniform_(1, 2), stats.uniform(1, 1)),
        (lambda: paddle.randn([COUNT]), stats.norm()),
        (lambda: paddle.randn([COUNT], "float16"), stats.norm()),
        (lambda: paddle.randn_like(paddle.zeros([COUNT], "float64")), stats.norm()),
        (lambda: paddle.normal(1, 2, [COUNT]), stats.norm(1, 2)),
        (lambda: paddle.normal(paddle.ones([COUNT]), 2), stats.norm(1, 2)),
        (lambda: paddle.normal(1, paddle.full([COUNT], 2)), stats.norm(1, 2)),
        (lambda: paddle.zeros([COUNT]).normal_(1, 2), stats.norm(1, 2)),
        (lambda: paddle.zeros([COUNT]).exponential_(4), stats.expon(scale=0.25)),
        (lambda: paddle.tensor.random.gaussian([COUNT], 1, 2, seed=5), stats.norm(1, 2)),
        (lambda: paddle.log_normal(0, 0.5, [COUNT]), stats.lognorm(0.5)),
        (lambda: paddle.zeros([COUNT]).log_normal_(), stats.lognorm(2, scale=np.e)),
        (lambda: paddle.zeros([COUNT]).cauchy_(1, 2), stats.cauchy(1, 2)),
        (lambda: paddle.zeros([COUNT]).geometric_(0.5), stats.expon(scale=1 / np.log(2))),
        (lambda: paddle.standard_gamma(paddle.full([COUNT], 0.3)), stats.gamma(0.3)),
        (lambda: paddle.standard_gamma(paddle.full([COUNT], 40)), stats.gamma(40)),
    ],
)
def test_continuous_distributions(draw, distribution):
    assert stats.kstest(draw().numpy().astype("float64"), distribution.cdf).pvalue > 1e-4


WEIGHTS = [1.0, 0.0, 3.0, 6.0]


@pytest.mark.parametrize(
    ("draw", "chances"),
    [
        (lambda: paddle.randint(-1, 2, [COUNT]) + 1, [1 / 3] * 3),
        (lambda: paddle.randint_like(paddle.zeros([COUNT]), 2), [0.5, 0.5]),
        (lambda: paddle.zeros([COUNT]).random_(2, 4) - 2, [0.5, 0.5]),
        (lambda: paddle.zeros([COUNT], "int8").random_() // 64, [0.5, 0.5]),
        (lambda: paddle.bernoulli(paddle.full([COUNT], 0.3)), [0.7, 0.3]),
        (lambda: paddle.zeros([COUNT], "bfloat16").bernoulli_(0.9), [0.1, 0.9]),
        (lambda: paddle.multinomial(paddle.to_tensor(WEIGHTS), COUNT, True), [0.1, 0, 0.3, 0.6]),
        (lambda: paddle.to_tensor([WEIGHTS] * COUNT).multinomial(2)[:, 0], [0.1, 0, 0.3, 0.6]),
        (lambda: paddle.stack([paddle.randperm(4)[0] for _ in range(COUNT)]), [0.25] * 4),
    ],
)
def test_discrete_distributions(draw, chances):
    shares = np.bincount(draw().astype("int64").numpy()) / COUNT
    np.testing.assert_allclose(shares, chances, rtol=0.08)


def binomial(count, prob):
    return paddle.binomial(paddle.full([COUNT], count, "int64"), paddle.to_tensor(prob, "float64"))


@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        *(
            (lambda mean=mean: paddle.poisson(paddle.full([COUNT], mean)), stats.poisson(mean))
            for mean in (0, 0.4, 7, 1e5)
        ),
        *(
            (lambda case=case: binomial(*case), stats.binom(*case))
            for case in [(0, 0.5), (5, 0), (5, 1), (9, 0.3), (10**6, 0.99)]
        ),
    ],
)
def test_counting_distributions(draw, distribution):
    values, counts = np.unique(draw().numpy(), return_counts=True)
    assert np.abs(counts.cumsum() / COUNT - distribution.cdf(values)).max() < 2 / COUNT**0.5


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_uniform_stays_below_its_upper_bound(dtype):
    assert paddle.rand([COUNT], dtype).max() < 1


@pytest.mark.parametrize(("low", "high"), [(1.0, 1 + 1e-9), (2.0**24, 2**24 + 0.9), (-3.0, -3.0)])
def test_uniform_over_a_range_that_holds_one_float_gives_that(low, high):
    assert paddle.uniform([50], "float32", low, high).tolist() == [low] * 50


def test_sampling_without_replacement_never_repeats():
    assert sorted(paddle.randperm(1000).tolist()) == list(range(1000))
    draws = paddle.multinomial(paddle.to_tensor([WEIGHTS] * 50), 3)
    assert draws.sort().tolist() == [[0, 2, 3]] * 50


def test_seed_and_state_replay_the_stream():
    first, state, second = paddle.rand([5]), paddle.get_rng_state(), paddle.rand([5])
    assert first.tolist() != second.tolist()
    paddle.set_rng_state(state)
    assert paddle.rand([5]).tolist() == second.tolist()
    assert paddle.seed(0).initial_seed() == 0
    assert paddle.rand([5]).tolist() == first.tolist()
    paddle.seed(-1)
    assert paddle.rand([5]).tolist() != first.tolist()


def test_an_op_with_its_own_seed_leaves_the_stream_alone():
    state = paddle.get_rng_state()
    assert paddle.uniform([3], seed=7).tolist() == paddle.uniform([3], seed=7).tolist()
    assert paddle.get_rng_state() == state


@pytest.mark.parametrize(
    ("draw", "error", "text"),
    [
        (lambda: paddle.randint(5, 5), ValueError, "5"),
        (lambda: paddle.randperm(-1), ValueError, "-1"),
        (lambda: paddle.normal(), ValueError, "shape"),
        (lambda: paddle.bernoulli(paddle.to_tensor([0.5, 2.0])), IndexError, "2.0"),
        (lambda: paddle.multinomial(paddle.to_tensor([1.0, -2.0])), ValueError, "-2.0"),
        (lambda: paddle.multinomial(paddle.zeros([2])), ValueError, "got 0"),
        (lambda: paddle.multinomial(paddle.to_tensor(WEIGHTS), 4), ValueError, "needs 4"),
        (lambda: paddle.zeros([1]).exponential_(0), ValueError, "lam"),
        (lambda: paddle.poisson(paddle.to_tensor([1.0, np.nan])), ValueError, "nan"),
        (lambda: paddle.standard_gamma(paddle.to_tensor([-1.0])), ValueError, "-1.0"),
        (lambda: binomial(3, 1.5), IndexError, "1.5"),
    ],
)
def test_bad_arguments(draw, error, text):
    with pytest.raises(error, match=text):
        draw()


@pytest.mark.parametrize(
    ("draw", "mean", "std", "dtype"),
    [
        (lambda: paddle.randn([20000], "complex64"), 0, 1, np.complex64),
        (lambda: paddle.normal(1 + 1j, 2, [20000]), 1 + 1j, 2, np.complex64),
        (lambda: paddle.zeros([20000], "complex128").normal_(2j, 3), 2j, 3, np.complex128),
    ],
)
def test_complex_normal_samples_share_the_variance_between_their_parts(draw, mean, std, dtype):
    paddle.seed(0)
    samples = (draw().numpy() - mean) / std
    assert samples.dtype == dtype
    assert abs(samples.mean()) < 0.03
    np.testing.assert_allclose(np.cov(samples.real, samples.imag), np.eye(2) / 2, atol=0.03)


def test_top_p_sampling():
    x, ps = paddle.to_tensor([0.1, 0.6, 0.3]).expand([4000, 3]), paddle.full([4000, 1], 0.8)

    def shares(**options):
        values, ids = x.top_p_sampling(ps, **options)
        assert values.equal_all(x.take_along_axis(ids, 1))
        return np.bincount(ids.numpy().ravel(), minlength=3) / 4000

    assert shares() == pytest.approx([0, 2 / 3, 1 / 3], rel=0.1)
    assert shares(mode="non-truncated") == pytest.approx([0.1, 0.6, 0.3], rel=0.2)
    assert shares(threshold=ps).tolist() == [0, 1, 0]
    assert shares(seed=0).tolist() == shares(seed=0).tolist()
    assert x[:1].top_p_sampling(ps[:1], k=2, return_top=True)[3].tolist() == [[1, 2]]
    _, ids = x[:20].top_p_sampling(ps[:20], topp_seed=paddle.full([20], 7, "int64"))
    assert len(ids.unique()) == 1
