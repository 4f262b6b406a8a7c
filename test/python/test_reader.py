import itertools
import random
import threading
import time

import pytest

import paddle
from paddle import reader


def count(n):
    return lambda: range(n)


def test_batch_keeps_the_short_last_one_unless_told():
    assert list(paddle.batch(count(5), 2)()) == [[0, 1], [2, 3], [4]]
    assert list(paddle.batch(count(5), 2, drop_last=True)()) == [[0, 1], [2, 3]]
    with pytest.raises(ValueError, match="positive, but got 0"):
        paddle.batch(count(5), 0)
    with pytest.raises(TypeError, match="function that returns samples"):
        paddle.batch([1, 2], 2)


def test_shuffle_stays_within_blocks():
    random.seed(0)
    samples = list(paddle.reader.shuffle(count(25), 10)())
    assert samples != list(range(25))
    assert [x // 10 for x in samples] == [x // 10 for x in range(25)]
    assert sorted(samples) == list(range(25))


def test_combinators():
    assert list(reader.chain(count(2), count(3))()) == [0, 1, 0, 1, 2]
    assert list(reader.map_readers(pow, count(4), count(3))()) == [1, 1, 4]
    assert list(reader.firstn(itertools.count, 3)()) == [0, 1, 2]
    once = iter(range(3))
    cached = reader.cache(lambda: once)
    assert list(cached()) == list(cached()) == [0, 1, 2]


def test_compose_flattens_and_checks_lengths():
    pairs = reader.map_readers(lambda x: (x, -x), count(2))
    assert list(reader.compose(pairs, count(2))()) == [(0, 0, 0), (1, -1, 1)]
    with pytest.raises(reader.ComposeNotAligned, match="reader 0 ended"):
        list(reader.compose(pairs, count(3))())
    assert len(list(reader.compose(pairs, count(3), check_alignment=False)())) == 2


THREADED = [lambda r: reader.buffered(r, 1), lambda r: reader.xmap_readers(int, r, 3, 4)]


@pytest.mark.parametrize("wrap", THREADED)
def test_threads_keep_order_and_pass_errors_on(wrap):
    assert list(wrap(count(50))()) == list(range(50))
    with pytest.raises(ZeroDivisionError):
        list(wrap(lambda: (1 // x for x in (1, 0)))())


@pytest.mark.parametrize("wrap", THREADED)
def test_an_abandoned_pass_ends_its_threads(wrap):
    before = set(threading.enumerate())
    samples = wrap(itertools.count)()
    next(samples)
    time.sleep(0.01)
    started = set(threading.enumerate()) - before
    samples.close()
    for thread in started:
        thread.join(10)
    assert started
    assert not any(thread.is_alive() for thread in started)
