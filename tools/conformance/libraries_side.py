"""Runs paddleformers and einops under this side's `paddle`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from tools.conformance.projects_side import Arrays, load, weights_of

import paddle


def fine_tune(weights: Arrays | None = None) -> tuple[Arrays, list[float]]:
    """A small BERT's first weights, and its losses as it learns to classify padded sequences."""
    from paddleformers import transformers

    paddle.seed(0)
    config = transformers.BertConfig(
        vocab_size=50,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=64,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
        num_labels=2,
    )
    model = transformers.BertForSequenceClassification(config)
    if weights:
        load(model, weights)
    model.save_pretrained("bert")
    model = transformers.BertForSequenceClassification.from_pretrained("bert")
    model.train()
    weights, losses, steps = weights_of(model), [], 40
    schedule = transformers.LinearDecayWithWarmup(5e-3, steps, 0.1)
    optimizer = paddle.optimizer.AdamW(
        schedule, parameters=model.parameters(), grad_clip=paddle.nn.ClipGradByGlobalNorm(1.0)
    )
    rng = np.random.default_rng(0)
    for _ in range(steps):
        tokens = rng.integers(1, 5, (16, 12)) * (np.arange(12) < rng.integers(4, 13, (16, 1)))
        loss, _ = model(paddle.to_tensor(tokens), labels=paddle.to_tensor(tokens[:, 0] % 2))
        loss.backward()
        optimizer.step()
        schedule.step()
        optimizer.clear_grad()
        losses.append(float(loss))
    return weights, losses


def einops_errors() -> dict[str, str | None]:
    """What is wrong with each einops function on tensors, judged by the same call on arrays."""
    import einops
    from einops.layers.paddle import Rearrange, Reduce

    def pooled(how: str) -> Callable[[Any], Any]:
        return lambda x: einops.reduce(x, "b c (h 2) w -> b h c", how)

    def repacked(x: Any) -> Any:
        packed, shapes = einops.pack([x, x[:, 0]], "b * w")
        return einops.unpack(packed, shapes, "b * w")[1]

    def layers(x: Any) -> Any:
        first, second = "b c h w -> b (h w) c", ("b n c -> b c", "max")
        if isinstance(x, np.ndarray):
            return einops.reduce(einops.rearrange(x, first), *second)
        return paddle.nn.Sequential(Rearrange(first), Reduce(*second))(x)

    calls = {
        "rearrange": lambda x: einops.rearrange(x, "b c (h p) w -> b (h w) (p c)", p=2),
        "stack": lambda x: einops.rearrange([x, x * 2], "n b ... -> b n ..."),
        "repeat": lambda x: einops.repeat(x, "b c h w -> b (c 2) h n w", n=3),
        "einsum": lambda x: einops.einsum(x, x, "b c h w, b d h w -> b c d"),
        "pack": repacked,
        "layers": layers,
    } | {how: pooled(how) for how in ("min", "max", "sum", "mean", "prod")}
    array = np.random.default_rng(0).standard_normal((2, 3, 4, 5))
    errors: dict[str, str | None] = {}
    for name, call in calls.items():
        got, wanted = call(paddle.to_tensor(array)).numpy(), call(array)
        errors[name] = None if got.shape == wanted.shape and np.allclose(got, wanted) else "differs"
    return errors
