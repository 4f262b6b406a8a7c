"""Continues a prompt with GPT-2, whose weights come from Hugging Face.

  pip install huggingface_hub safetensors "tokenizers>=1"
  python examples/gpt2_generate.py "The lighthouse keeper" --tokens 40 [--bits 8]

Each layer keeps the keys and values of the tokens so far, so a step computes only the new token.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from huggingface_hub import snapshot_download
from safetensors.numpy import load_file
from tokenizers import CompiledTokenizer, Tokenizer

import paddle
import paddle.nn.functional as F
from paddle import Tensor, nn
from paddle.quantization import PTQ, QuantConfig
from paddle.quantization.observers import AbsMaxChannelWiseWeightObserver, GroupWiseWeightObserver

MODEL = "openai-community/gpt2"
FILES = ["config.json", "model.safetensors", "tokenizer.json"]

# A layer's keys and values, each [batch, tokens, heads, width].
Cache = tuple[Tensor, Tensor]


class Attention(nn.Layer):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.c_attn = nn.Linear(width, 3 * width)
        self.c_proj = nn.Linear(width, width)

    def forward(self, x: Tensor, cache: Cache | None) -> tuple[Tensor, Cache]:
        """Takes a whole prompt and no cache, or one more token and the cache of those before."""
        query, key, value = self.c_attn(x).reshape([0, 0, 3, self.heads, -1]).unbind(2)
        if cache is not None:
            key, value = paddle.concat([cache[0], key], 1), paddle.concat([cache[1], value], 1)
        mixed = F.scaled_dot_product_attention(query, key, value, is_causal=cache is None)
        return self.c_proj(mixed.flatten(2)), (key, value)


class Block(nn.Layer):
    def __init__(self, width: int, heads: int, epsilon: float) -> None:
        super().__init__()
        self.ln_1 = nn.LayerNorm(width, epsilon)
        self.attn = Attention(width, heads)
        self.ln_2 = nn.LayerNorm(width, epsilon)
        self.mlp = nn.Sequential(
            ("c_fc", nn.Linear(width, 4 * width)),
            ("act", nn.GELU(approximate=True)),
            ("c_proj", nn.Linear(4 * width, width)),
        )

    def forward(self, x: Tensor, cache: Cache | None) -> tuple[Tensor, Cache]:
        attended, cache = self.attn(self.ln_1(x), cache)
        x = x + attended
        return x + self.mlp(self.ln_2(x)), cache


class GPT2(nn.Layer):
    """Its parts have the names, and its linear weights the layout, of the published file."""

    def __init__(self, config: dict) -> None:
        super().__init__()
        width, epsilon = config["n_embd"], config["layer_norm_epsilon"]
        self.context, self.end_token = config["n_positions"], config["eos_token_id"]
        self.wte = nn.Embedding(config["vocab_size"], width)
        self.wpe = nn.Embedding(self.context, width)
        self.h = nn.LayerList(
            [Block(width, config["n_head"], epsilon) for _ in range(config["n_layer"])]
        )
        self.ln_f = nn.LayerNorm(width, epsilon)
        self.head: nn.Layer | None = None  # The embedding serves, until that is quantized.

    def forward(
        self, tokens: Tensor, caches: list[Cache] | None = None
    ) -> tuple[Tensor, list[Cache]]:
        """The logits after each token, and the caches for the next call."""
        start = caches[0][0].shape[1] if caches else 0
        x = self.wte(tokens) + self.wpe(paddle.arange(start, start + tokens.shape[1]))
        updated = []
        for index, block in enumerate(self.h):
            x, cache = block(x, caches[index] if caches else None)
            updated.append(cache)
        if self.head is not None:
            return self.head(self.ln_f(x)), updated
        return paddle.matmul(self.ln_f(x), self.wte.weight, transpose_y=True), updated


def load(source: str = MODEL) -> tuple[GPT2, CompiledTokenizer]:
    """The model in a folder, or the one of that name on Hugging Face."""
    folder = Path(
        source if Path(source).is_dir() else snapshot_download(source, allow_patterns=FILES)
    )
    model = GPT2(json.loads((folder / "config.json").read_bytes()))
    stored = load_file(folder / "model.safetensors")
    stored = {name.removeprefix("transformer."): array for name, array in stored.items()}
    model.set_state_dict({name: stored[name] for name in model.state_dict()})
    model.eval()
    return model, Tokenizer.from_file(str(folder / "tokenizer.json")).compile()


def with_quantized_weights(model: GPT2, bits: int) -> GPT2:
    """Stores each product's weight as integers. Activations stay float, so it needs no data."""
    # A few of the last features are huge, and would magnify the head's rounding errors. Two changes
    # that no probability notices prevent that: the mean embedding goes, and the head takes over
    # some of each feature's gain.
    embedding, norm = model.wte.weight.detach(), model.ln_f
    gain = norm.weight.detach().abs().sqrt().clip(1e-3)
    model.head = nn.Linear(*embedding.shape[::-1], bias_attr=False)
    model.head.weight.set_value(((embedding - embedding.mean(0)) * gain).T)
    for parameter in (norm.weight, norm.bias):
        parameter.set_value(parameter / gain)

    by_output, by_group = AbsMaxChannelWiseWeightObserver(), GroupWiseWeightObserver(4, 64)
    config = QuantConfig(activation=None, weight=by_output if bits == 8 else by_group)
    config.add_layer_config(model.head, weight=by_output)  # It suffers most from 4 bits.
    ptq = PTQ(config)
    return ptq.convert(ptq.quantize(model.eval(), inplace=True), inplace=True)


def generate(model: GPT2, prompt: list[int], count: int, temperature: float = 0) -> Iterator[int]:
    """Up to `count` more tokens. At a temperature of 0 each is the likeliest."""
    tokens, caches = paddle.to_tensor([prompt]), None
    for _ in range(count):
        with paddle.no_grad():
            logits, caches = model(tokens, caches)
        if temperature:
            tokens = paddle.multinomial(F.softmax(logits[:, -1] / temperature))
        else:
            tokens = logits[:, -1].argmax(-1, keepdim=True)
        if tokens.item() == model.end_token:
            return
        yield tokens.item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("prompt", nargs="?", default="The lighthouse keeper")
    parser.add_argument("--tokens", type=int, default=40, help="the most tokens to add")
    parser.add_argument("--temperature", type=float, default=0, help="0 picks the likeliest token")
    parser.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder")
    parser.add_argument("--bits", type=int, choices=[8, 4], help="of each weight; default: float32")
    arguments = parser.parse_args()
    if not arguments.temperature >= 0:
        parser.error("the temperature must be 0 or more")

    model, tokenizer = load(arguments.model)
    if arguments.bits:
        model = with_quantized_weights(model, arguments.bits)
    prompt = tokenizer.encode(arguments.prompt).ids or [model.end_token]
    if len(prompt) + arguments.tokens > model.context:
        sys.exit(f"{len(prompt)} + {arguments.tokens} tokens exceed the limit of {model.context}")
    added = generate(model, prompt, arguments.tokens, arguments.temperature)
    print(tokenizer.decode([*prompt, *added]))


if __name__ == "__main__":
    main()
