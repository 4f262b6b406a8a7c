"""Real jobs of several processes. Each runs many checks, which are in ranks/."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from unittest import mock

import pytest

import paddle
import paddle.distributed as dist
from paddle.distributed._launching import meeting
from paddle.distributed._launching.node import Node, Seat, usable_gpus

SCRIPTS = Path(__file__).with_name("ranks")
LAUNCH = [sys.executable, "-m", "paddle.distributed.launch"]
MPIEXEC = Path(sysconfig.get_path("scripts"), "mpiexec.gforker")
PATIENCE_S = 300
LOOPBACK = "0100007F"


@pytest.fixture
def start(tmp_path):
    """Starts a command in the test's folder. Nothing may outlive the test."""
    started = []
    settings = {"CUDA_VISIBLE_DEVICES": "", "PADDLE_PG_TIMEOUT": "120000", "TEST": str(tmp_path)}

    def start(*command, **variables):
        inherited = {k: v for k, v in os.environ.items() if k != "OMP_NUM_THREADS"}
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=tmp_path,
            env=inherited | settings | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        process.terminate()
        process.wait()
        process.stdout.close()
    wait_until(lambda: not processes_in(tmp_path), 10)


def finish(process):
    output = process.communicate(timeout=PATIENCE_S)[0]
    return process.returncode, output


def assert_all_passed(process, *modules):
    status, output = finish(process)
    assert status == 0, output
    texts = [(SCRIPTS / f"{module}.py").read_text() for module in modules]
    expected = re.findall(r"^def (check_\w+)", "\n".join(texts), re.M)
    assert set(re.findall(r"passed (check_[a-z_]+)", output)) == set(expected)


def wait_until(condition, seconds=PATIENCE_S):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def processes_in(folder):
    """Those that `start` made for the test with this folder, and all that they made."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"TEST={folder}".encode() in (entry / "environ").read_bytes().split(b"\0"):
                found.append(entry)
    return found


def assert_ended_promptly(folder):
    wait_until(lambda: not processes_in(folder), 10)
    assert time.time() - (folder / "mishap").stat().st_mtime < 10


def mishap(start, how, **variables):
    return start(*LAUNCH, "--nproc_per_node=2", SCRIPTS / "mishaps.py", how, **variables)


@pytest.mark.parametrize("ranks", [2, 4])
def test_collectives_and_training(start, ranks):
    modules = "collectives", "training"
    job = start(*LAUNCH, f"--nproc_per_node={ranks}", SCRIPTS / "checks.py", *modules)
    assert_all_passed(job, *modules)


def test_the_path_of_nccl_on_a_mock(start):
    modules = "mock_nccl", "collectives"
    assert_all_passed(
        start(*LAUNCH, "--nproc_per_node=3", SCRIPTS / "checks.py", *modules), *modules
    )


def test_plain_mpiexec(start):
    command = MPIEXEC, "-n", 2, sys.executable, SCRIPTS / "checks.py", "collectives"
    assert_all_passed(start(*command, UCX_TLS="self,sm"), "collectives")


@pytest.mark.parametrize(
    ("how", "status", "cause"),
    [
        ("linger", 1, "rank 1 ended with status 1.*ZeroDivisionError: the cause"),
        ("exit", 3, "rank 1 ended with status 3"),
        ("return", 1, "rank 0 is at the all_reduce of the gradients.*rank 1 is at the end of its"),
        ("absent", 1, "TimeoutError: all_reduce timed out after 2 seconds"),
    ],
)
def test_a_failure_ends_the_job(start, tmp_path, how, status, cause):
    ended, output = finish(mishap(start, how))
    assert ended == status and re.search(cause, output, re.S), output
    assert_ended_promptly(tmp_path)


def test_a_killed_job_resumes_to_the_same_weights(start, tmp_path):
    status, output = finish(mishap(start, "kill"))
    assert status == 137 and "rank 1 was ended by signal 9" in output, output
    assert_ended_promptly(tmp_path)
    resumed = finish(mishap(start, "none"))
    (tmp_path / "checkpoint").unlink()
    status, output = finish(mishap(start, "none"))
    assert status == 0 and output.startswith("from step 0: [[")
    assert resumed == (0, output.replace("step 0", "step 3"))


def test_ranks_end_with_a_launcher_that_is_killed(start, tmp_path):
    job = mishap(start, "sleep")
    wait_until((tmp_path / "mishap").exists)
    maps = "".join((process / "maps").read_text() for process in processes_in(tmp_path))
    job.kill()
    wait_until(lambda: not processes_in(tmp_path), 10)
    shared = re.findall(r"/dev/shm/\S+", maps)
    assert shared and not any(map(os.path.exists, shared))


def listening_addresses(processes):
    files = [fd for process in processes for fd in (process / "fd").iterdir()]
    sockets = {os.path.basename(os.path.realpath(fd)) for fd in files}
    rows = [
        line.split()
        for table in Path("/proc/net").glob("[tu][cd]p*")
        for line in table.read_text().splitlines()[1:]
    ]
    return {
        row[1][:-5] for row in rows if row[3] in ("0A", "07") and f"socket:[{row[9]}]" in sockets
    }


def test_one_host_listens_on_loopback_only_waits_idly_and_ends_on_ctrl_c(start, tmp_path):
    job = mishap(start, "sleep")
    wait_until((tmp_path / "mishap").exists)
    processes = processes_in(tmp_path)
    assert len(processes) >= 5 and listening_addresses(processes) <= {LOOPBACK}
    with socket.create_server(("127.0.0.1", 0)):
        assert LOOPBACK in listening_addresses([Path("/proc", str(os.getpid()))])

    def cpu_seconds():
        stats = [(process / "stat").read_text().rpartition(")")[2].split() for process in processes]
        return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")

    before = cpu_seconds()
    time.sleep(1)
    assert cpu_seconds() - before < 0.3

    (tmp_path / "mishap").touch()
    job.send_signal(signal.SIGINT)
    status, output = finish(job)
    assert status == 130 and "got SIGINT" in output, output
    assert_ended_promptly(tmp_path)


def test_libfabric_listens_on_loopback_only_too(start, tmp_path):
    mishap(start, "sleep", MPIR_CVAR_CH4_NETMOD="ofi")
    wait_until((tmp_path / "mishap").exists)
    assert listening_addresses(processes_in(tmp_path)) <= {LOOPBACK}


@pytest.fixture
def two_hosts():
    """The command prefixes for two network namespaces with one cable between them."""
    names = [f"paddle{os.getpid()}{end}" for end in "ab"]

    def ip(*arguments):
        return subprocess.run(["ip", *arguments], capture_output=True, text=True)

    if not shutil.which("ip"):
        pytest.skip("network namespaces need iproute2")
    cable = "link", "add", "eth0", "type", "veth", "peer", "name", "eth0", "netns", names[1]
    steps = [*(("netns", "add", name) for name in names), ("-n", names[0], *cable)]
    for host, name in enumerate(names, 1):
        steps.append(("-n", name, "address", "add", f"10.0.0.{host}/24", "dev", "eth0"))
        steps += [("-n", name, "link", "set", device, "up") for device in ("lo", "eth0")]
    steps.append(("netns", "exec", names[0], "true"))
    try:
        for step in steps:
            if (done := ip(*step)).returncode:
                pytest.skip(f"network namespaces cannot be made here: {done.stderr.strip()}")
        # Linux takes up to a second to mark a link as running, and until then MPI passes it over.
        shows = [("-n", name, "link", "show", "eth0") for name in names]
        wait_until(lambda: all("state UP" in ip(*show).stdout for show in shows))
        yield [("ip", "netns", "exec", name) for name in names]
    finally:
        for name in names:
            ip("netns", "delete", name)


def test_two_hosts(two_hosts, start, tmp_path):
    def launch_both(counts, *script):
        # The hosts share memory, which MPI must not use. The second starts first.
        launch = *LAUNCH, "--master=10.0.0.1:6070", "--nnodes=2", "--nproc_per_node"
        pairs = reversed(list(zip(two_hosts, counts, strict=True)))
        return [start(*host, *launch, count, *script, UCX_TLS="tcp") for host, count in pairs]

    modules = "collectives", "training"
    for job in launch_both([3, 1], SCRIPTS / "checks.py", *modules):
        assert_all_passed(job, *modules)
    received = start(*two_hosts[1], "cat", "/sys/class/net/eth0/statistics/rx_bytes")
    assert int(finish(received)[1]) > 10_000_000

    for job in launch_both([1, 1], SCRIPTS / "mishaps.py", "raise"):
        status, output = finish(job)
        assert status == 1 and "ZeroDivisionError: the cause" in output, output
    assert_ended_promptly(tmp_path)

    (tmp_path / "mishap").unlink()
    second, first = launch_both([1, 1], SCRIPTS / "mishaps.py", "sleep")
    wait_until((tmp_path / "mishap").exists)
    second.send_signal(signal.SIGINT)
    status, output = finish(first)
    assert status == 1 and "the launcher of rank 1 got SIGINT" in output, output
    assert_ended_promptly(tmp_path)


def test_a_node_of_another_job_is_refused(start):
    with socket.create_server(("127.0.0.1", 0)) as free:
        options = f"--master=127.0.0.1:{free.getsockname()[1]}", "--nnodes=2"
    master = start(*LAUNCH, *options, "--rank=0", "--job_id=a", SCRIPTS / "checks.py")
    assert "waiting for 2 nodes" in master.stdout.readline()
    status, output = finish(start(*LAUNCH, *options, "--job_id=b", SCRIPTS / "checks.py"))
    assert status == 1 and "the master runs job 'a'" in output, output


def test_a_node_that_leaves_before_the_start_gives_up_its_place(monkeypatch):
    master = meeting.Master(mock.Mock(), "host", 2, "job")
    assert master.join("first", "job", 2, 1, 1) == {}
    assert "refusal" in master.join("second", "job", 2, 1, 1)
    assert master.leave("first", "it got SIGINT") == ""
    assert master.join("second", "job", 2, 1, 1) == {}
    monkeypatch.setattr(meeting, "_SILENCE_S", 0)
    assert master.join("third", "job", 2, 1, 1) == {}


def test_a_failed_node_does_not_let_its_manager_see_the_seats_end():
    statuses = []
    with Node(1, []) as node:
        manager = node._manager = subprocess.Popen(["sleep", "60"], start_new_session=True)
        line = mock.Mock(close=lambda: statuses.append(manager.poll()))
        node.seats.append(Seat(0, {}, None, line))
    assert statuses == [-signal.SIGKILL]


def test_a_master_whose_name_means_loopback_serves_other_nodes_too(monkeypatch):
    monkeypatch.setattr(socket, "gethostbyname", lambda host: "127.0.1.1")
    assert [meeting._interface(host) for host in ("own-name", "127.0.1.1")] == ["", "127.0.1.1"]


def test_spawn(start):
    status, output = finish(start(sys.executable, SCRIPTS / "spawned.py"))
    assert status == 0, output


def test_ranks_that_mpi_did_not_start_are_refused(start):
    command = sys.executable, "-c", "import paddle; paddle.distributed.init_parallel_env()"
    status, output = finish(start(*command, PADDLE_TRAINERS_NUM="2", UCX_TLS="self,sm"))
    assert status == 1 and "rank 0 of 2, but to MPI it is 0 of 1" in output


@pytest.mark.gpu
def test_nccl_on_one_gpu(monkeypatch):
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "=lo")
    engines = dist._engines
    nccl = engines.Nccl(paddle._C.nccl_unique_id(), 0, 1)
    for kind in ("all_reduce", "reduce", "reduce_scatter", "broadcast", "all_gather", "gather"):
        x, y = paddle.arange(4, dtype="float32"), paddle.zeros([4])
        call = engines.Call(kind, kind, 0, "sum" if "reduce" in kind else "")
        dist._tasks.Task(kind, nccl.run([(call, x, y)]), 60).wait()
        assert y.tolist() == [0, 1, 2, 3]
    nccl.close()


@pytest.mark.gpu
def test_nccl_on_two_gpus(start):
    if len(gpus := usable_gpus()) < 2:
        pytest.skip("needs two GPUs")
    modules, pair = ("collectives", "training"), ",".join(gpus[:2])
    command = *LAUNCH, "--gpus", pair, SCRIPTS / "checks.py", *modules
    assert_all_passed(start(*command, FLAGS_cudnn_allow_tf32="0"), *modules)
