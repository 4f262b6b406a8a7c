"""`python -m paddle.distributed.launch train.py ...`: becomes the one process of the job."""

import argparse
import os
import sys

from paddle.distributed.collective import count_items, require_one_process, too_many_ranks


def main() -> None:
    parser = argparse.ArgumentParser("paddle.distributed.launch", description=__doc__)
    parser.add_argument("--devices", "--gpus", "--selected_gpus", default="", help="one GPU's id")
    parser.add_argument("--nproc_per_node", default="1")
    parser.add_argument("--nnodes", default="1")
    parser.add_argument("--ips", default="")
    for name in ("--log_dir", "--log_level", "--job_id", "--master"):
        parser.add_argument(name, help="accepted; the script's output stays on this terminal")
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = vars(parser.parse_args())

    several = [name for name in ("nproc_per_node", "nnodes") if options[name] != "1"]
    several += [name for name in ("devices", "ips") if count_items(options[name]) > 1]
    try:
        require_one_process("launch")
        if several:
            raise too_many_ranks("launch", f"--{several[0]}={options[several[0]]}")
    except NotImplementedError as error:
        parser.error(str(error))

    environment = {**os.environ, "PADDLE_TRAINERS_NUM": "1", "PADDLE_TRAINER_ID": "0"}
    if device := options["devices"].strip(", "):
        environment["CUDA_VISIBLE_DEVICES"] = device
    command = [sys.executable, "-u", options["script"], *options["arguments"]]
    os.execve(sys.executable, command, environment)


if __name__ == "__main__":
    main()
