"""The lines of `operations` for very short and very long vectors, and for the schemes that torchhd lacks."""

from collections.abc import Iterator

import torch

from benchmarks.harness import Case
from benchmarks.operations import MODELS, SIZES, operations
from vsa_bench.host.registry import registry


def cases() -> Iterator[Case]:
    with torch.inference_mode():
        for size in [*SIZES, (100_000, 100), (30, 100_000)]:
            for name in dict.fromkeys([*MODELS, *registry().names("scheme")]):
                if name not in MODELS or size not in SIZES:
                    yield from operations(name, *size)
