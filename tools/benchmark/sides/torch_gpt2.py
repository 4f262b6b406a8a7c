"""GPT-2 in PyTorch's float32. Arguments: the weights, a count of new tokens, and a prompt's tokens.

For each line of input it decodes that many tokens, and prints the seconds that one took.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

HEADS = 12
LAYERS = 12

Cache = tuple[torch.Tensor, torch.Tensor]


def read_weights(path: Path) -> dict[str, torch.Tensor]:
    """The float32 tensors of a safetensors file."""
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    weights = {}
    for name, entry in json.loads(content[8:start]).items():
        if entry.get("dtype") == "F32":
            first, end = entry["data_offsets"]
            values = np.frombuffer(content, "<f4", (end - first) // 4, start + first)
            weights[name] = torch.tensor(values.reshape(entry["shape"]))
    return weights


def forward(
    weights: dict[str, torch.Tensor], tokens: torch.Tensor, caches: list[Cache]
) -> tuple[torch.Tensor, list[Cache]]:
    def linear(name: str, x: torch.Tensor) -> torch.Tensor:
        return torch.addmm(weights[f"{name}.bias"], x, weights[f"{name}.weight"])

    def norm(name: str, x: torch.Tensor) -> torch.Tensor:
        return F.layer_norm(x, x.shape[1:], weights[f"{name}.weight"], weights[f"{name}.bias"])

    start, updated = caches[0][0].shape[2] if caches else 0, []
    x = weights["wte.weight"][tokens] + weights["wpe.weight"][start : start + len(tokens)]
    for index in range(LAYERS):
        block = f"h.{index}"
        packed = linear(f"{block}.attn.c_attn", norm(f"{block}.ln_1", x))
        query, key, value = packed.view(1, len(tokens), 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        if caches:
            key, value = (torch.cat(p, 2) for p in zip(caches[index], (key, value), strict=True))
        updated.append((key, value))
        mixed = F.scaled_dot_product_attention(query, key, value, is_causal=not caches)
        x = x + linear(f"{block}.attn.c_proj", mixed[0].transpose(0, 1).flatten(1))
        hidden = F.gelu(linear(f"{block}.mlp.c_fc", norm(f"{block}.ln_2", x)), approximate="tanh")
        x = x + linear(f"{block}.mlp.c_proj", hidden)
    return F.linear(norm("ln_f", x), weights["wte.weight"]), updated


@torch.inference_mode()
def main(path: str, count: str, *prompt: str) -> None:
    weights = read_weights(Path(path))
    for _ in sys.stdin:
        logits, caches = forward(weights, torch.tensor(list(map(int, prompt))), [])
        began = time.perf_counter()
        for _ in range(int(count)):
            logits, caches = forward(weights, logits[-1:].argmax(-1), caches)
        print((time.perf_counter() - began) / int(count), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
