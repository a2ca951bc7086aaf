"""`load`, which opens any file that a `save` wrote."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from vsa_bench.algebra import storage
from vsa_bench.files import FilePath
from vsa_bench.host.assembly import stored_codebook
from vsa_bench.learn import model_file


def _unpack(header: dict[str, Any], archive: Mapping[str, np.ndarray]) -> Any:
    if header["format"] != model_file.FORMAT:
        return stored_codebook(header, archive)
    from vsa_bench.learn import estimator  # and scikit-learn with it

    return estimator.unpack(header, archive)


def load(path: FilePath) -> Any:
    """Read the `Codebook` or `Classifier` that was saved at ``path``.

    A codebook's ``scheme`` goes on drawing where the saved one stopped.

    >>> import vsa_bench as vsa
    >>> vsa.scheme("bsc", 64).codebook(["cat", "dog"]).save("pets.vsa")
    >>> load("pets.vsa").names
    ['cat', 'dog']
    """
    return storage.read_archive(path, _unpack)
