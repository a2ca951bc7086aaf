"""The weights with which a task stores its items, which the decoder is told."""

import numpy as np

WEIGHTINGS = ("equal", "graded")
_FALL = 0.7  # near the best for a full trace without noise, whether of bits or of integers


def item_weights(weighting: str, items: int) -> np.ndarray | None:
    """Graded weights let a joint decoder find the strong items first.

    Args:
        weighting: ``equal`` or ``graded``.
        items: How many are stored.

    Returns:
        Weights of shape (items,) that fall evenly in their logarithm, or None if they are equal.

    >>> item_weights("graded", 4).round(2).tolist()
    [1.0, 0.84, 0.7, 0.59]
    """
    return None if weighting == "equal" else np.exp(-_FALL * np.arange(items) / items)
