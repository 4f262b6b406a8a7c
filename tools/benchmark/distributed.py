"""Trains ResNet-18 on one-thread ranks: `python -m tools.benchmark.distributed`.

Our DataParallel is set beside PyTorch's DistributedDataParallel on Gloo. In each round, one rank
takes a step alone, then all do without any exchange, then all take a data-parallel step. So a
machine whose speed drifts affects the three alike. The exit status is 1 if the losses differ.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from tools.benchmark import models
from tools.benchmark.kit import Task
from tools.benchmark.peers import OURS, PEERS, ROOT, Peer

MODES = {"alone": "One rank", "apart": "No exchange", "parallel": "Data-parallel"}


def in_parallel(side: str, kit: Any, task: Task) -> Task:
    """The task, with its model in the side's wrapper."""
    if side == "torch":
        from torch.nn import Module as base
        from torch.nn.parallel import DistributedDataParallel

        def wrap(net: Any) -> Any:
            return DistributedDataParallel(net, gradient_as_bucket_view=True)
    else:
        from paddle import DataParallel as wrap
        from paddle.nn import Layer as base

    class Net(base):
        def forward(self, *batch: Any) -> Any:
            return task.forward(*batch)

    net = Net()
    net.layers = kit.model
    return task._replace(forward=wrap(net))


def run_rank(options: argparse.Namespace) -> None:
    if options.side == "torch":
        import torch.distributed as dist
        from tools.benchmark.sides.torch import Side

        store, rank = f"file://{options.folder}/store", int(os.environ["RANK"])
        dist.init_process_group("gloo", store, rank=rank, world_size=options.ranks)
    else:
        from tools.benchmark.sides.paddle import Side

        import paddle.distributed as dist

        rank = dist.init_parallel_env().rank

    def trainer(is_parallel: bool) -> Any:
        kit = Side()
        task = models.resnet18(kit, options.batch, options.size)
        for _ in range(rank):  # Each has a batch of its own.
            task.batch()
        return kit.trainer(in_parallel(options.side, kit, task) if is_parallel else task)

    own, joint = trainer(False), trainer(True)
    steps = {"alone": own if rank == 0 else lambda: None, "apart": own, "parallel": joint}
    own()
    losses = [float(joint()[0].detach()) for _ in range(2)]
    seconds: dict[str, list[float]] = {mode: [] for mode in MODES}
    for _ in range(options.rounds):
        for mode, step in steps.items():
            dist.barrier()
            start = time.perf_counter()
            step()
            dist.barrier()
            seconds[mode].append(time.perf_counter() - start)
    if rank == 0:
        result = {"version": Side.version, "losses": losses, "seconds": seconds}
        Path(options.folder, "result").write_text(json.dumps(result))
    dist.destroy_process_group()


def measure(peer: Peer, ranks: int) -> dict[str, Any]:
    peer.install()
    settings = {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": str(ROOT)}
    with tempfile.TemporaryDirectory() as folder:
        arguments = [*sys.argv[1:], "--side", peer.name, "--folder", folder]
        command = [peer.python, "-m", "tools.benchmark.distributed", *arguments]
        if peer.is_ours:
            # Our launcher gives each rank a session, which Linux would schedule unlike PyTorch's.
            mpiexec = os.path.join(os.path.dirname(peer.python), "mpiexec.gforker")
            commands = [[mpiexec, "-n", str(ranks), *command]]
        else:
            commands = [command] * ranks
        processes = [
            subprocess.Popen(command, env=peer.environment | settings | {"RANK": str(rank)})
            for rank, command in enumerate(commands)
        ]
        try:
            if any(process.wait() for process in processes):
                sys.exit(f"{peer.label} failed")
        finally:
            for process in processes:
                process.terminate()
        return json.loads(Path(folder, "result").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--batch", type=int, default=16, help="images for each rank")
    parser.add_argument("--size", type=int, default=224, help="the side of an image")
    parser.add_argument("--rounds", type=int, default=10)
    for name in ("--side", "--folder"):
        parser.add_argument(name, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        return run_rank(options)

    from tools.benchmark import report

    rows, speeds, losses = [], [], []
    for peer in (OURS, PEERS["torch"]):
        result = measure(peer, options.ranks)
        alone, apart, parallel = (result["seconds"][mode] for mode in MODES)
        rates = [
            count * options.batch / statistics.median(seconds)
            for count, seconds in ((1, alone), (options.ranks, apart), (options.ranks, parallel))
        ]
        scaling = statistics.median(a / b for a, b in zip(alone, parallel, strict=True))
        label = peer.label if peer.is_ours else f"{peer.label} {result['version']}"
        rows.append([label, *map(report.figure, rates), f"{scaling:.0%}"])
        speeds.append(rates[-1])
        losses.append(result["losses"])
    print(report.table(["Images a second", *MODES.values(), "Scaling"], rows))
    print(f"\n{speeds[0] / speeds[1]:.2f}x PyTorch, on {report.processor()}.")
    if not all(math.isclose(*pair, rel_tol=1e-3) for pair in zip(*losses, strict=True)):
        sys.exit(f"The losses differ: {losses}")


if __name__ == "__main__":
    main()
