import numpy as np
import pytest

import paddle


@pytest.mark.parametrize("seed", range(4))
def test_random_equations(seed):
    rng = np.random.default_rng(seed)
    for _ in range(150):
        sizes = dict(zip("abcde", rng.choice(5, 5, p=[0.04, 0.24, 0.24, 0.24, 0.24]), strict=True))
        terms = [
            "".join(rng.choice(list(sizes), rng.integers(4))) for _ in range(rng.integers(1, 5))
        ]
        labels = sorted(set("".join(terms)))
        output = "".join(rng.permutation(labels)[: rng.integers(len(labels) + 1)])
        equation = ",".join(terms) + (f"->{output}" if rng.random() < 0.8 else "")
        arrays = []
        for term in terms:
            own = {label: 1 if rng.random() < 0.15 else size for label, size in sizes.items()}
            arrays.append(np.asarray(rng.standard_normal([own[label] for label in term])))
        found, expected = (
            paddle.einsum(equation, *map(paddle.to_tensor, arrays)),
            np.einsum(equation, *arrays),
        )
        assert found.shape == list(expected.shape), equation
        np.testing.assert_allclose(found.numpy(), expected, atol=1e-12, err_msg=equation)


def test_the_result_is_never_a_view():
    x = paddle.ones([2, 3])
    paddle.einsum("ij->ji", x).zero_()
    assert x.all()


def test_a_chain_avoids_huge_intermediates():
    # From left to right, this would hold 10 ** 12 values.
    u, v = paddle.ones([10**6], "float64"), paddle.ones([10**6], "float64")
    assert paddle.einsum("i,j,j,i", u, v, v, u) == 1e12
