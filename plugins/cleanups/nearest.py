"""Nearest-neighbour cleanup."""

import numpy as np

from vsa_bench.plugin import Cleanup, Found, Rows, hookimpl, option


class Nearest(Cleanup):
    """The most similar symbols. One whose similarity is below ``threshold`` is rejected, with the index -1."""

    threshold: float | None = option(None, float, minimum=-1, maximum=1)

    @property
    def plain_nearest(self) -> bool:  # type: ignore[override]
        return self.threshold is None

    def clean_rows(self, queries: Rows, codebook: Rows, top: int | None) -> Found:
        found = self.nearest(queries, codebook, top)
        if self.threshold is None:
            return found
        return Found(np.where(found.score >= self.threshold, found.index, -1), found.score)


@hookimpl
def vsa_cleanups() -> dict[str, type]:
    return {"nearest": Nearest}
