"""Runs published weights: through our examples, and through PyTorch's `transformers`."""

import runpy
from pathlib import Path
from typing import Any

import numpy as np

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PROMPT = "A lighthouse keeper wrote in the log that"
NEW_TOKENS = 16


def _example(name: str) -> dict[str, Any]:
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def our_gpt2() -> tuple[list[int], np.ndarray, list[int]]:
    """The prompt's tokens, its logits, and the tokens generated after it."""
    import paddle

    example = _example("gpt2_generate")
    model, tokenizer = example["load"]()
    prompt = tokenizer.encode(PROMPT).ids
    logits, _ = model(paddle.to_tensor([prompt]))
    return prompt, logits.numpy(), list(example["generate"](model, prompt, NEW_TOKENS))


def torch_gpt2(prompt: list[int]) -> tuple[np.ndarray, list[int]]:
    import torch
    from transformers import GPT2LMHeadModel

    model = GPT2LMHeadModel.from_pretrained("openai-community/gpt2", use_safetensors=True)
    tokens = torch.tensor([prompt])
    generated = model.generate(tokens, max_new_tokens=NEW_TOKENS, do_sample=False)
    return model(tokens).logits.detach().numpy(), generated[0, len(prompt) :].tolist()


def our_resnet() -> tuple[np.ndarray, np.ndarray]:
    """The prepared pixels of a photograph, and their logits."""
    from PIL import Image
    from sklearn.datasets import load_sample_image

    model, prepare, _ = _example("resnet50_classify")["load"]()
    pixels = prepare(Image.fromarray(load_sample_image("china.jpg")))[None]
    return pixels.numpy(), model(pixels).numpy()


def torch_resnet(pixels: np.ndarray) -> np.ndarray:
    import torch
    from transformers import ResNetForImageClassification

    model = ResNetForImageClassification.from_pretrained(
        "microsoft/resnet-50", use_safetensors=True
    )
    return model(torch.from_numpy(pixels)).logits.detach().numpy()
