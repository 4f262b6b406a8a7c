import numpy as np
import pytest

import paddle
from paddle import io


class Stream(io.IterableDataset):
    def __iter__(self):
        return iter(range(3))


def test_combinations():
    assert list(io.Subset("abcd", [3, 0])) == ["d", "a"]
    joined = io.ConcatDataset(["ab", "", "cde"])
    assert ("".join(joined), len(joined), joined[-4]) == ("abcde", 5, "b")
    assert io.ComposeDataset(["ab", [(1, 2), (3, 4)]])[1] == ("b", 3, 4)
    assert list(io.ChainDataset([Stream(), Stream()])) == [0, 1, 2] * 2


@pytest.mark.parametrize(
    ("lengths", "sizes"), [([3, 0, 7], [3, 0, 7]), ([0.33, 0.33, 0.34], [4, 3, 3])]
)
def test_random_split(lengths, sizes):
    def split(seed):
        paddle.seed(seed)
        return [list(part) for part in io.random_split(range(10), lengths)]

    parts = split(1)
    assert [len(part) for part in parts] == sizes
    assert sorted(x for part in parts for x in part) == list(range(10))
    assert parts == split(1) != split(2)


def test_random_sampler_follows_numpys_seed():
    np.random.seed(0)
    assert list(io.RandomSampler(range(10))) == [2, 8, 4, 9, 1, 6, 7, 3, 0, 5]
    assert len(set(io.RandomSampler(range(10), num_samples=4))) == 4
    assert set(io.RandomSampler(range(2), True, 100)) == {0, 1}
    assert list(io.RandomSampler(range(2), generator=iter([1, 1, 0]))) == [1, 1]


@pytest.mark.parametrize("wrap", [list, np.array, paddle.to_tensor])
def test_weighted_sampler(wrap):
    np.random.seed(0)
    sampler = io.WeightedRandomSampler(wrap([1.0, 0.0, 3.0]), 4000)
    np.testing.assert_allclose(np.bincount(list(sampler)) / len(sampler), [0.25, 0, 0.75], 0.1)
    assert sorted(io.WeightedRandomSampler(wrap([1.0, 0.0, 3.0]), 2, False)) == [0, 2]


def test_subset_sampler():
    drawn = list(io.SubsetRandomSampler(range(100, 200)))
    assert sorted(drawn) == list(range(100, 200)) != drawn


@pytest.mark.parametrize(
    ("drop_last", "batches"), [(False, [[0, 1], [2, 3], [4]]), (True, [[0, 1], [2, 3]])]
)
def test_batch_sampler(drop_last, batches):
    sampler = io.BatchSampler("abcde", batch_size=2, drop_last=drop_last)
    assert (list(sampler), len(sampler)) == (batches, len(batches))


def test_distributed_batch_sampler():
    shares = [list(io.DistributedBatchSampler(range(16), 4, 3, rank)) for rank in range(3)]
    assert shares == [[[0, 1, 2, 3], [12, 13]], [[4, 5, 6, 7], [14, 15]], [[8, 9, 10, 11], [0, 1]]]
    sampler = io.DistributedBatchSampler(range(16), 4, 3, 0, shuffle=True)
    assert list(sampler) == [[1, 6, 8, 10], [11, 3]] != list(sampler)
    sampler.set_epoch(0)
    assert (list(sampler), len(sampler)) == ([[1, 6, 8, 10], [11, 3]], 2)


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (AssertionError, r"\[2, 3\]", lambda: io.TensorDataset([np.ones(2), np.ones(3)])),
        (AssertionError, "at least one", lambda: io.ConcatDataset([])),
        (AssertionError, "Stream", lambda: io.ComposeDataset([Stream()])),
        (AssertionError, "str", lambda: io.ChainDataset(["ab"])),
        (ValueError, "-3", lambda: io.ConcatDataset(["ab"])[-3]),
        (RuntimeError, "no length", lambda: len(Stream())),
        (NotImplementedError, "__len__", lambda: len(io.Dataset())),
        (ValueError, "sum to 10", lambda: io.random_split(range(10), [3, 3])),
        (ValueError, "negative", lambda: io.random_split(range(10), [11, -1])),
        (ValueError, "3 of 2", lambda: io.RandomSampler("ab", num_samples=3)),
        (AssertionError, "negative", lambda: list(io.WeightedRandomSampler([-1, 2], 1))),
        (AssertionError, "2 positive", lambda: list(io.WeightedRandomSampler([0, 2], 2, False))),
        (AssertionError, "batch_size", lambda: io.BatchSampler("ab", batch_size=0)),
        (AssertionError, "not both", lambda: io.BatchSampler("ab", [0])),
        (AssertionError, "rank", lambda: io.DistributedBatchSampler("ab", 1, 2, 2)),
    ],
)
def test_bad_arguments(error, words, call):
    with pytest.raises(error, match=words):
        call()
