"""The functions of `paddle.device` for the GPU, under the names that PyTorch programs use."""

# ruff: noqa: F401

from paddle.device import (
    Event,
    Stream,
    StreamContext,
    current_stream,
    device,
    device_count,
    empty_cache,
    get_device_capability,
    get_device_name,
    get_device_properties,
    get_rng_state,
    is_available,
    is_bf16_supported,
    manual_seed,
    max_memory_allocated,
    memory_allocated,
    memory_reserved,
    set_rng_state,
    set_stream,
    synchronize,
)

manual_seed_all = manual_seed
stream = StreamContext
