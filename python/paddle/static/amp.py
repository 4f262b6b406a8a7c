"""Marks for the mixed precision of static programs."""

import contextlib


def fp16_guard() -> contextlib.AbstractContextManager[None]:
    """Allows float16 within a block. Only `paddle.amp.auto_cast` ever asks for it."""
    return contextlib.nullcontext()
