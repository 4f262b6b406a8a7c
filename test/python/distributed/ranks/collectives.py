"""Each rank checks every collective against what it can work out for itself."""

import datetime
import os
import time

import numpy as np
from checks import raises

import paddle
import paddle.distributed as dist

RANK, SIZE = dist.get_rank(), dist.get_world_size()
RANKS = range(SIZE)
NEXT, PREVIOUS, LAST = (RANK + 1) % SIZE, (RANK - 1) % SIZE, SIZE - 1
Op = dist.ReduceOp


def values(rank):
    return np.arange(6, dtype="float32").reshape(2, 3) % 3 + rank


def mine(dtype="float32"):
    return paddle.to_tensor(values(RANK)).astype(dtype)


def same(tensors, expected):
    listed = [x.tolist() for x in tensors] if isinstance(tensors, list) else tensors.tolist()
    assert listed == np.asarray(expected).tolist(), (listed, expected)


ALL = np.stack([values(rank) for rank in RANKS])


def check_environment():
    env = dist.ParallelEnv()
    assert (env.rank, env.nranks, dist.get_group().ranks) == (RANK, SIZE, list(RANKS))
    neighbours = int(os.environ.get("PADDLE_LOCAL_SIZE", SIZE))
    assert paddle._C.cpu_info()["threads"] == max(1, len(os.sched_getaffinity(0)) // neighbours)


def check_reductions():
    reductions = {Op.SUM: np.sum, Op.MAX: np.max, Op.MIN: np.min, Op.PROD: np.prod}
    for dtype in ("int8", "uint8", "int16", "int32", "int64", "float16", "bfloat16", "float64"):
        for op, reduction in reductions.items():
            dist.all_reduce(x := mine(dtype), op)
            same(x.astype("float32"), reduction(ALL, 0))
    for op, reduction in ((Op.SUM, np.any), (Op.PROD, np.all), (Op.MIN, np.all)):
        dist.all_reduce(x := mine("bool"), op)
        same(x, reduction(ALL, 0))
    dist.all_reduce(x := mine("complex64") * 1j, Op.AVG)
    same(x, ALL.mean(0) * 1j)
    dist.all_reduce(x := mine("int32"), Op.AVG)
    same(x, ALL.sum(0) // SIZE)
    dist.reduce(x := mine(), LAST, Op.AVG)
    same(x, ALL.mean(0) if RANK == LAST else values(RANK))
    dist.reduce_scatter(x, [mine() * rank for rank in RANKS])
    same(x, ALL.sum(0) * RANK)


def check_odd_tensors():
    x = mine()
    dist.all_reduce(x[:, 1])
    same(x, np.where([False, True, False], ALL.sum(0), values(RANK)))
    dist.all_reduce(scalar := paddle.to_tensor(1.0))
    assert scalar.item() == SIZE
    dist.all_reduce(paddle.zeros([0, 3]))
    dist.all_gather(parts := [], mine().T)
    same(parts, ALL.transpose(0, 2, 1))
    dist.all_reduce(large := paddle.ones([3_000_000]))
    assert (large == SIZE).all()


def check_mixed_precision_rounds_nothing():
    exact, parts = paddle.to_tensor([[1.001, 1.001], [1.001, 1.001]]), []
    layer = paddle.nn.Linear(2, 2, paddle.nn.initializer.Constant(1.001 - RANK))
    scattered, strided = paddle.zeros([2, 2]), exact.clone().T
    with paddle.amp.auto_cast(level="O2", dtype="bfloat16"):
        paddle.DataParallel(layer)
        dist.scatter(scattered, [exact] * SIZE)
        dist.all_reduce(strided, Op.AVG)
        dist.alltoall(parts, [exact] * SIZE)
    same([layer.weight, scattered, strided, parts[0]], [exact.numpy()] * 4)


def check_writes_are_seen():
    layer = paddle.nn.Linear(64, 64, paddle.nn.initializer.Constant(RANK))
    with paddle.no_grad():
        run = paddle.jit.to_static(lambda x: layer(x))
        run(paddle.ones([4, 64]))  # It keeps a packed copy of the weight.
        dist.broadcast(layer.weight, LAST)
        assert (run(paddle.ones([4, 64])) == 64 * LAST).all()


def check_movement():
    dist.broadcast(x := mine(), LAST)
    same(x, values(LAST))
    dist.all_gather(joined := paddle.zeros([2 * SIZE, 3]), mine())
    same(joined, np.concatenate(ALL))
    dist.gather(mine(), parts := [], LAST)
    same(parts, ALL if RANK == LAST else [])
    dist.scatter(x, [mine() + rank for rank in RANKS] if RANK == LAST else None, LAST)
    same(x, values(LAST) + RANK)
    dist.alltoall(parts := [], [mine() + 10 * rank for rank in RANKS])
    same(parts, ALL + 10 * RANK)
    out = paddle.zeros([(RANK + 1) * SIZE, 2])
    sent = paddle.full([sum(RANKS) + SIZE, 2], RANK, "float32")
    dist.alltoall_single(out, sent, [rank + 1 for rank in RANKS], [RANK + 1] * SIZE)
    same(out[:, 0], np.repeat(RANKS, RANK + 1))
    x = paddle.arange(SIZE) + 10 * RANK
    dist.stream.alltoall(x, x, use_calc_stream=True)
    same(x, np.arange(SIZE) * 10 + RANK)


def check_lists_keep_their_own_tensors():
    joined = paddle.zeros([SIZE, 2, 3])
    dist.all_gather(list(joined), mine(), sync_op=False).wait()
    same(joined, ALL)
    dist.alltoall(list(joined), [mine() + 1] * SIZE)
    same(joined, ALL + 1)
    dist.all_gather(repeated := [mine()] * SIZE, mine())
    same(repeated, ALL)


def check_messages():
    x = paddle.zeros([2, 3])
    if RANK == 0:
        dist.send(mine(), 1)
        dist.send_object_list(["a", {"b": 1}], 1)
        dist.send(paddle.ones([1]), 1)
        dist.send(mine("int32"), 1)
    elif RANK == 1:
        dist.recv(x, 0)
        dist.recv_object_list(objects := [], 0)
        assert x.tolist() == values(0).tolist() and objects == ["a", {"b": 1}]
        for wrong in ("4 bytes of float32", "24 bytes of int32"):
            with raises(RuntimeError, f"recv needs 24 bytes of float32, but got {wrong}"):
                dist.recv(x, 0)
    large = paddle.zeros([500_000])
    for task in (dist.irecv(large, PREVIOUS), dist.isend(paddle.full_like(large, RANK), NEXT)):
        task.wait()
    assert (large == PREVIOUS).all()
    ring = [dist.P2POp(dist.isend, mine(), NEXT), dist.P2POp(dist.irecv, x, PREVIOUS)]
    assert all(task.wait() for task in dist.batch_isend_irecv(ring))
    same(x, values(PREVIOUS))


def check_objects():
    dist.all_gather_object(objects := [], {"text": "x" * RANK, "tensor": mine()})
    assert [len(item["text"]) for item in objects] == list(RANKS)
    same([item["tensor"] for item in objects], ALL)
    dist.broadcast_object_list(objects := [RANK] * (RANK + 1), LAST)
    assert objects == [LAST] * SIZE
    dist.scatter_object_list(objects, [[0] * rank for rank in RANKS] if RANK == 0 else None)
    assert objects == [[0] * RANK]


def check_tasks_run_unattended():
    x, y = mine(), mine("float16")
    tasks = [dist.all_reduce(x, sync_op=False), dist.broadcast(y, 0, sync_op=False)]
    deadline = time.monotonic() + 60
    while not tasks[1].is_completed() and time.monotonic() < deadline:
        time.sleep(0.01)
    same([x, y], [ALL.sum(0), values(0)])


def check_groups():
    ends = dist.new_group([LAST, 0], timeout=datetime.timedelta(minutes=5))
    dist.broadcast(x := mine(), LAST, ends)
    same(x, values(LAST if RANK == 0 else RANK))
    assert dist.get_rank(ends) == {0: 0, LAST: 1}.get(RANK, -1)
    alike = dist.new_group(RANKS[RANK % 2 :: 2])
    dist.all_reduce(x := mine(), group=alike)
    same(x, ALL[RANK % 2 :: 2].sum(0))
    dist.barrier(alike)


def check_calls_that_differ_raise_on_every_rank():
    with raises(
        RuntimeError, "rank 0 is at all_reduce of 1 float32 .* rank 1 is at all_reduce of 2"
    ):
        dist.all_reduce(paddle.ones([RANK + 1]))
    with raises(RuntimeError, "rank 0 is at barrier; rank 1 is at broadcast"):
        dist.broadcast(mine(), 0) if RANK else dist.barrier()
    with raises(RuntimeError, "alltoall_single with room for"):
        dist.alltoall_single(paddle.ones([SIZE * (1 + RANK)]), paddle.ones([SIZE]))
    with raises(ValueError, "src must be one of"):
        dist.broadcast(mine(), SIZE)


def check_programs():
    @paddle.jit.to_static(full_graph=True)
    def run(x):
        unread, total, parts, passed = x + 1, x * 2, [], paddle.zeros_like(x)
        dist.all_reduce(unread)
        dist.all_reduce(total)
        dist.all_reduce(total)
        dist.barrier()
        dist.all_gather(parts, x)
        if RANK < 2:
            dist.recv(passed, 0) if RANK else dist.send(x, 1)
        return total, paddle.stack(parts), passed

    for rows in (2, 1, 2):
        total, parts, passed = run(mine()[:rows].clone())
        same(total, 2 * SIZE * ALL.sum(0)[:rows])
        same(parts, ALL[:, :rows])
        same(passed, values(0)[:rows] * (RANK == 1))
    assert str(run.main_program).count("all_reduce") == 6  # Each names its op and its kind.
    with raises(ValueError, "a saved model cannot hold the all_reduce"):
        paddle.jit.save(run, f"unsaved{RANK}", [paddle.static.InputSpec([2, 3])])
