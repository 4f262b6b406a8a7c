"""The settings of a fleet job."""

from __future__ import annotations

from typing import Any

from paddle._errors import invalid_argument, wrong_type
from paddle.distributed.collective import get_world_size, no_model_parallelism

# These change what training computes, and nothing here applies them.
_UNSUPPORTED = {
    "amp": "use paddle.amp.auto_cast",
    "gradient_merge": "call backward several times before a step",
    "lamb": "use paddle.optimizer.Lamb",
    **dict.fromkeys(("lars", "asp", "qat", "dgc", "pipeline"), "leave it off"),
}
# These choose how ranks share work or memory, so one rank's results are the same either way.
_NEUTRAL = ("a_sync", "recompute", "sharding", "tensor_parallel", "localsgd", "adaptive_localsgd")
_ONE_RANK_ONLY = ("a_sync", "localsgd", "adaptive_localsgd", "fp16_allreduce")
_DATA_DEGREES = ("dp_degree", "sharding_degree")
_SWITCHES = (
    *("find_unused_parameters", "sync_batch_norm", "fp16_allreduce", "fuse_grad_merge"),
    *("use_hierarchical_allreduce", "cudnn_exhaustive_search", "heter_ccl_mode"),
    "cudnn_batchnorm_spatial_persistent",
)


class DistributedStrategy:
    """Assigning to one of the `*_configs` updates it, and keeps its other keys."""

    def __init__(self) -> None:
        features = (*_UNSUPPORTED, *_NEUTRAL)
        vars(self).update(
            dict.fromkeys((*features, *_SWITCHES), False),
            **{f"{name}_configs": {} for name in (*features, "gradient_scale")},
            hybrid_configs={
                "dp_degree": -1,
                **{f"{kind}_degree": 1 for kind in ("mp", "pp", "sharding", "sep", "ep", "cp")},
            },
            sync_nccl_allreduce=True,
            fuse_all_reduce_ops=True,
            without_graph_optimization=True,
            fuse_grad_size_in_MB=32,
            fuse_grad_size_in_num=8,
            last_comm_group_size_MB=1,
            nccl_comm_num=1,
            hierarchical_allreduce_inter_nranks=1,
            conv_workspace_size_limit=512,
            build_strategy=None,
            execution_strategy=None,
        )

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"DistributedStrategy has no setting {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self):
            raise TypeError(f"DistributedStrategy has no setting {name!r}")
        vars(self)[name] = {**vars(self)[name], **value} if name.endswith("_configs") else value

    def __repr__(self) -> str:
        return (
            f"DistributedStrategy({ {name: value for name, value in vars(self).items() if value} })"
        )


def check_strategy(op: str, strategy: DistributedStrategy | None) -> None:
    if strategy is None:
        return
    if not isinstance(strategy, DistributedStrategy):
        raise wrong_type(op, "strategy", "a DistributedStrategy", strategy)
    for name, advice in _UNSUPPORTED.items():
        if getattr(strategy, name):
            raise NotImplementedError(
                f"(Unimplemented) {op}: there is no strategy.{name}; {advice}"
            )
    for name in ("hybrid", *(name for name in _NEUTRAL if getattr(strategy, name))):
        for key, degree in getattr(strategy, f"{name}_configs").items():
            if key.endswith("_degree") and key not in _DATA_DEGREES and degree > 1:
                raise no_model_parallelism(op, f"{key}={degree}")
    if (size := get_world_size()) > 1:
        for name in _ONE_RANK_ONLY:
            if getattr(strategy, name):
                raise NotImplementedError(
                    f"(Unimplemented) {op}: there is no strategy.{name} for several ranks"
                )
        if strategy.gradient_scale_configs.get("scale_strategy", "avg") != "avg":
            raise NotImplementedError(f"(Unimplemented) {op}: gradients can only be averaged")
    replicas, shards = strategy.hybrid_configs["dp_degree"], sharding_degree(strategy)
    if size % shards or replicas not in (-1, 1, size // shards):
        raise invalid_argument(
            op, f"dp_degree={replicas} and sharding_degree={shards} do not make {size} ranks"
        )


def sharding_degree(strategy: DistributedStrategy) -> int:
    """Among how many ranks the optimizer's state is shared out."""
    degree = strategy.hybrid_configs["sharding_degree"]
    if strategy.sharding and degree <= 1:
        degree = strategy.sharding_configs.get("sharding_degree", get_world_size())
    return max(degree, 1)
