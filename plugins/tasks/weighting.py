"""The weights with which a task stores its items, which the decoder is told."""

import numpy as np

WEIGHTINGS = ("equal", "graded")


def item_weights(weighting: str, items: int) -> np.ndarray | None:
    """None if they are equal. Graded weights let a joint decoder find the strong items first."""
    return None if weighting == "equal" else np.exp(-np.minimum(np.arange(items) / items, 0.8) / 2)
