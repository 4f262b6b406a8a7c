import os
import subprocess
import sys

import numpy as np
import pytest

import paddle
import paddle.distributed as dist
from paddle.distributed import fleet


@pytest.fixture(autouse=True)
def fresh_job():
    yield
    dist.destroy_process_group()


def test_ranks_and_groups():
    assert (dist.get_rank(), dist.get_world_size(), dist.is_initialized()) == (0, 1, False)
    world = dist.init_parallel_env()
    assert dist.is_initialized() and dist.get_group() is world and world.ranks == [0]
    env = dist.ParallelEnv()
    assert (env.local_rank, env.nranks, env.dev_id) == (0, 1, 0)
    group, empty = dist.new_group([0]), dist.new_group([])
    assert dist.get_group(group.id) is group
    assert (dist.get_rank(group), dist.get_rank(empty)) == (0, -1)
    untouched = []
    dist.all_gather(untouched, paddle.ones([1]), group=empty)
    assert untouched == []


def test_collectives_copy():
    x = paddle.to_tensor([1.0, 2.0])
    for call in (dist.all_reduce, lambda t: dist.reduce(t, 0), lambda t: dist.broadcast(t, 0)):
        assert call(x).wait() and x.tolist() == [1, 2]
    lists = [], [paddle.zeros([2])], []
    dist.all_gather(lists[0], x)
    dist.gather(x, lists[1])
    dist.alltoall(lists[2], [x])
    outs = [paddle.zeros([2]) for _ in range(4)]
    dist.scatter(outs[0], [x])
    dist.reduce_scatter(outs[1], [x], dist.ReduceOp.AVG)
    dist.alltoall_single(outs[2], x, [2], [2])
    dist.all_gather(outs[3], x)
    x.zero_()
    assert [y.tolist() for (y,) in lists] + [y.tolist() for y in outs] == [[1, 2]] * 7

    sent, gathered, scattered = {"a": [1]}, [], []
    dist.all_gather_object(gathered, sent)
    dist.scatter_object_list(scattered, [sent])
    sent["a"].clear()
    assert gathered == scattered == [{"a": [1]}]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: dist.broadcast(x, 1),
        lambda x: dist.all_reduce(x, "sum"),
        lambda x: dist.scatter(x, [x, x]),
        lambda x: dist.scatter(x, [x[:1]]),
        lambda x: dist.alltoall_single(x, x, [1, 1]),
    ],
)
def test_bad_collectives(call):
    with pytest.raises(ValueError, match="InvalidArgument"):
        call(paddle.ones([2]))


@pytest.mark.parametrize(
    ("size", "rank"),
    [
        ("PADDLE_TRAINERS_NUM", "PADDLE_TRAINER_ID"),
        ("PMI_SIZE", "PMI_RANK"),
        ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
        ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
    ],
)
def test_the_environment_gives_the_rank(monkeypatch, size, rank):
    monkeypatch.setenv(size, "3")
    monkeypatch.setenv(rank, "2")
    assert (dist.get_rank(), dist.ParallelEnv().nranks) == (2, 3)
    assert list(paddle.io.DistributedBatchSampler(range(6), 2)) == [[4, 5]]
    monkeypatch.setenv(rank, "3")
    with pytest.raises(ValueError, match=rank):
        dist.get_rank()


@pytest.mark.parametrize(
    ("name", "value"),
    [("PADDLE_TRAINERS_NUM", "x"), ("PADDLE_TRAINER_ID", "1"), ("PADDLE_TRAINER_ENDPOINTS", "a,b")],
)
def test_an_unclear_environment_is_refused(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ValueError, match=name):
        dist.init_parallel_env()


def test_one_rank_loads_no_mpi():
    dist.init_parallel_env()
    dist.all_reduce(paddle.ones([1]))
    assert "mpi4py" not in sys.modules


def test_what_one_rank_cannot_do_is_refused():
    for call in (lambda: dist.new_group([0, 1]), lambda: dist.send(paddle.ones([1]))):
        with pytest.raises(ValueError, match="InvalidArgument"):
            call()
    with pytest.raises(NotImplementedError, match="p_g_os"):
        dist.sharding.group_sharded_parallel(None, None, "p_g_os")
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs = {"dp_degree": 2}
    with pytest.raises(ValueError, match="dp_degree=2"):
        fleet.init(strategy=strategy)
    strategy.hybrid_configs = {"mp_degree": 2}
    assert strategy.hybrid_configs["pp_degree"] == 1
    with pytest.raises(NotImplementedError, match="several processes"):
        fleet.init(strategy=strategy)
    strategy.gradient_merge = True
    with pytest.raises(NotImplementedError, match="gradient_merge"):
        fleet.distributed_optimizer(None, strategy)
    with pytest.raises(TypeError, match="typo"):
        strategy.typo = True


def test_data_parallel_trains_and_shares_checkpoints():
    fleet.init(is_collective=True, strategy=fleet.DistributedStrategy())
    assert fleet.get_hybrid_communicate_group().get_model_parallel_world_size() == 1
    layer = paddle.nn.Linear(2, 1)
    model = fleet.distributed_model(paddle.DataParallel(layer))
    optimizer = fleet.distributed_optimizer(paddle.optimizer.SGD(1.0, model.parameters()))
    with model.no_sync():
        model(paddle.ones([3, 2])).sum().backward()
    optimizer.step()
    assert layer.bias.tolist() == [-3]
    assert list(model.state_dict()) == ["weight", "bias"]
    model.set_state_dict(paddle.nn.Linear(2, 1).state_dict())
    assert layer.bias.tolist() == [0]


def test_fleet_saves_a_static_program(tmp_path):
    main, startup = paddle.static.Program(), paddle.static.Program()
    paddle.enable_static()
    try:
        with paddle.static.program_guard(main, startup):
            paddle.create_parameter([2], "float32", name="fleet_w")
        executor = paddle.static.Executor()
        executor.run(startup)
        fleet.save_persistables(executor, str(tmp_path), main)
    finally:
        paddle.disable_static()
    assert os.listdir(tmp_path) == ["fleet_w"]


def test_spawn_runs_a_process_and_reports_its_error(tmp_path):
    dist.spawn(os.mkdir, [str(tmp_path / "made")])
    assert (tmp_path / "made").is_dir()
    with pytest.raises(RuntimeError, match="FileExistsError"):
        dist.spawn(os.mkdir, [str(tmp_path / "made")])


def test_spawn_takes_its_backend():
    with pytest.raises(RuntimeError, match="ended with status 7"):
        dist.spawn(os.execlp, ["sh", "sh", "-c", "exit ${CUDA_VISIBLE_DEVICES+7}"], backend="gloo")
    with pytest.raises(ValueError, match="backend"):
        dist.spawn(print, backend="xccl")


def test_launch(tmp_path):
    script = tmp_path / "train.py"
    script.write_text("import sys; print(sys.argv[1:]); sys.exit(3)")

    def launch(*options):
        command = [
            sys.executable,
            "-m",
            "paddle.distributed.launch",
            *options,
            script,
            "--log",
            "1",
        ]
        return subprocess.run(command, capture_output=True, text=True)

    done = launch("--gpus", "0")
    assert (done.returncode, done.stdout) == (3, "['--log', '1']\n")
    assert "needs --master" in launch("--nnodes=2").stderr


def test_lazy_guard_holds_initializers_back():
    paddle.seed(1)
    expected = paddle.nn.Linear(2, 2)
    paddle.seed(1)
    with paddle.LazyGuard():
        lazy, loaded = paddle.nn.Linear(2, 2), paddle.nn.Linear(2, 2)
    assert not lazy.weight._is_initialized() and np.isnan(lazy.weight.numpy()).all()
    loaded.set_state_dict(expected.state_dict())
    for layer in (lazy, loaded):
        for parameter in layer.parameters():
            parameter.initialize()
        assert layer.weight.tolist() == expected.weight.tolist() and layer.bias.tolist() == [0, 0]


def test_top_level_names():
    paddle.Generator("cpu").manual_seed(5)
    assert paddle.Generator().initial_seed() == 5
    paddle.enable_static()
    try:
        paddle.check_shape([1, 2], "op")
        with pytest.raises(TypeError, match="each size"):
            paddle.check_shape([1.5], "op")
    finally:
        paddle.disable_static()
    layer = paddle.incubate.nn.FusedLinear(2, 3, transpose_weight=True)
    np.testing.assert_allclose(layer(paddle.eye(2)).numpy(), layer.weight.numpy().T)
