"""Trains with checkpoints. At step 3 the last rank does what the argument says."""

import datetime
import os
import signal
import sys
import threading
import time
import warnings
from pathlib import Path

import paddle
import paddle.distributed as dist


def misbehave(how):
    Path("mishap").touch()
    if how == "linger":
        threading.Thread(target=time.sleep, args=[600]).start()
    if how in ("raise", "linger"):
        raise ZeroDivisionError("the cause")
    if how == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if how in ("exit", "return"):
        sys.exit(3 if how == "exit" else 0)
    time.sleep(600)


def main(how):
    rank = dist.init_parallel_env().rank
    warnings.filterwarnings("ignore", "This process .* is multi-threaded")
    if os.fork() == 0:  # Stands for a data worker, which must not outlive the job.
        time.sleep(600)
        os._exit(0)
    model = paddle.DataParallel(paddle.nn.Linear(4, 1, paddle.nn.initializer.Constant(0.5)))
    optimizer = paddle.optimizer.Adam(0.1, parameters=model.parameters())
    hasty = dist.new_group(timeout=datetime.timedelta(seconds=2)) if how == "absent" else None
    first = 0
    if os.path.exists("checkpoint"):
        first, weights, state = paddle.load("checkpoint")
        model.set_state_dict(weights)
        optimizer.set_state_dict(state)
    for step in range(first, 6):
        if step == 3 and how != "none" and rank == dist.get_world_size() - 1:
            misbehave(how)
        if step == 3 and how == "absent":
            dist.all_reduce(paddle.ones([1]), group=hasty)
        paddle.seed(10 * step + rank)
        model(paddle.randn([3, 4])).square().mean().backward()
        optimizer.step()
        optimizer.clear_grad()
        if rank == 0:
            paddle.save([step + 1, model.state_dict(), optimizer.state_dict()], "checkpoint")
        dist.barrier()
    print(f"from step {first}: {model.parameters()[0].tolist()}")


if __name__ == "__main__":
    main(sys.argv[1])
