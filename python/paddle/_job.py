"""This process's place in its job, as whatever started it has put it in the environment."""

import os

# The variables for the number of ranks and for this one: of our launcher, of MPICH's and Intel's,
# of Open MPI's, and of srun. A batch script of Slurm has no step, and so is one process.
_STARTERS = (
    ("PADDLE_TRAINERS_NUM", "PADDLE_TRAINER_ID"),
    ("PMI_SIZE", "PMI_RANK"),
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
)
_LOCAL_RANKS = (
    "PADDLE_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "SLURM_LOCALID",
)
_LOCAL_SIZES = ("PADDLE_LOCAL_SIZE", "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE")
# With these, neither MPI nor NCCL opens a port that another host could reach.
ONE_HOST = {
    "UCX_TLS": "self,sm",
    "FI_TCP_IFACE": "lo",
    "FI_SOCKETS_IFACE": "lo",
    "OMPI_MCA_btl": "^tcp",
    "NCCL_SOCKET_IFNAME": "=lo",
}


def count_from(name: str, default: int) -> int:
    text = os.environ.get(name, "").strip()
    if text and not text.isdecimal():
        raise ValueError(f"(InvalidArgument) {name} must be a whole number, but is {text!r}")
    return int(text) if text else default


def rank_and_size() -> tuple[int, int]:
    for size_name, rank_name in _STARTERS:
        if size := count_from(size_name, 0):
            if (rank := count_from(rank_name, 0)) >= size:
                raise ValueError(f"(InvalidArgument) {rank_name}={rank}, but {size_name}={size}")
            return rank, size
    endpoints = os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",")
    if count_from("PADDLE_TRAINER_ID", 0) or len(list(filter(None, endpoints))) > 1:
        raise ValueError(
            "(InvalidArgument) PADDLE_TRAINER_ID or PADDLE_TRAINER_ENDPOINTS tell of several "
            "ranks, but PADDLE_TRAINERS_NUM is not set"
        )
    return 0, 1


def is_first_rank() -> bool:
    return rank_and_size()[0] == 0


def local_rank() -> int:
    """The position among the ranks of this host."""
    return next((count_from(name, 0) for name in _LOCAL_RANKS if name in os.environ), 0)


def is_on_one_host() -> bool:
    sizes = (count_from(name, 0) for name in _LOCAL_SIZES if name in os.environ)
    return next(sizes, 0) == rank_and_size()[1]


def timeout_ms() -> int:
    return count_from("PADDLE_PG_TIMEOUT", 1_800_000)


def threads_for_each(ranks: int) -> int:
    """An even share of the cores that this process may use."""
    return max(1, len(os.sched_getaffinity(0)) // ranks)
