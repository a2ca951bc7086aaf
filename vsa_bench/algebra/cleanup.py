"""Cleanup: from noisy vectors back to symbols."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from vsa_bench.algebra import search
from vsa_bench.algebra.operations import Operation
from vsa_bench.algebra.rows import Rows
from vsa_bench.algebra.search import Found, returned_found
from vsa_bench.errors import Unsupported, check_memory
from vsa_bench.returns import wrong_return

if TYPE_CHECKING:
    from vsa_bench.algebra.scheme import Scheme
    from vsa_bench.algebra.trace_map import Encoding
    from vsa_bench.algebra.vector import Vector


class Cleanup(Operation):
    """Turns noisy vectors back into symbols.

    Define `clean` or its twin `clean_rows` to treat each query alone, or `decode` to treat a whole trace jointly.

    >>> import vsa_bench
    >>> class LargestDot(Cleanup):
    ...     def clean(self, queries, codebook, top):
    ...         dots = queries @ codebook.T
    ...         return dots.argmax(axis=1), dots.max(axis=1)
    >>> s = vsa_bench.scheme("map", 64)
    >>> words = s.symbols(5)
    >>> LargestDot(s.space, {}, 0).clean_rows(words[[3]].rows, words.rows, None).index.tolist()
    [3]
    """

    plain_nearest: bool = False
    """Whether the answer is always the most similar symbol, as capacity theory assumes."""

    _shortcuts = {"clean_rows": ("clean",), "plain_nearest": ("clean", "clean_rows", "decode")}

    def check_scheme(self, scheme: Scheme) -> None:
        """Raise `VsaError` with the reason if this cannot work with the scheme's other operations.

        >>> import vsa_bench
        >>> vsa_bench.scheme("bsdc-s:cleanup=cancellation")  # doctest: +IGNORE_EXCEPTION_DETAIL
        Traceback (most recent call last):
        Unsupported: a joint decoder subtracts symbols from the trace
        """

    def clean(self, queries: np.ndarray, codebook: np.ndarray, top: int | None) -> Found:
        """Find the symbol that each query stands for.

        Args:
            queries: Read-only, of shape (n, components), as `Scheme.to_numpy` gives them.
            codebook: The same, of shape (symbols, components).
            top: How many to find for each query, or None for one.

        Returns:
            An index into the codebook (-1 for no match) and a score, each of shape (n,) or, best first, (n, top).
        """
        raise Unsupported(
            f"{type(self).__name__} decodes a whole trace jointly, so it cannot clean up single vectors; "
            "call recall(trace, codebook, roles=...) instead"
        )

    def clean_rows(self, queries: Rows, codebook: Rows, top: int | None) -> Found:
        """`clean` with the same ``top``, for queries and a codebook in the space's own forms, such as packed bits."""
        if queries.take(slice(1)).array().shape[1] != (width := codebook.take(slice(1)).array().shape[1]):
            both = self.space.join([queries, codebook])  # tensors of different orders get one layout
            queries, codebook = both.take(slice(len(queries))), both.take(slice(len(queries), None))
        check_memory(4 * width * (len(queries) + len(codebook)), "the arrays for a cleanup")
        result, _ = self._call_plain("clean", [(queries, len(queries)), (codebook, len(codebook))], top)
        found = returned_found(self.clean, result, (len(queries), top) if top else (len(queries),))
        if ((found.index < -1) | (found.index >= len(codebook))).any():
            raise wrong_return(self.clean, result, f"indices from -1 to {len(codebook) - 1:,}")
        return found

    def nearest(self, queries: Rows, codebook: Rows, top: int | None) -> Found:
        """Find the most similar symbols, as `Scheme.nearest` does.

        Args:
            queries, codebook: Rows of n, and of the symbols.
            top: How many to find for each query, or None for one.

        Returns:
            A `Found` of shape (n,) or (n, top).

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> words = s.symbols(5)
        >>> s.decoder.nearest(words[[3]].rows, words.rows, None).index.tolist()
        [3]
        """
        return search.nearest(self.space, queries, codebook, top)

    def decode(self, trace: Vector, encoding: Encoding) -> Found:
        """Decode a whole trace. By default, each slot's query is cleaned up alone.

        Args:
            trace: One vector.
            encoding: How symbols make a trace.

        Returns:
            A `Found` of shape (slots,) with the symbol in each slot or, for a bundle, its ``encoding.members`` members.

        >>> import vsa_bench
        >>> s = vsa_bench.scheme("map", 256)
        >>> from vsa_bench.plugin import Encoding
        >>> roles, words = s.roles(2), s.symbols(5)
        >>> s.decoder.decode(s.record(roles, words[[4, 1]]), Encoding(words, roles)).index.tolist()
        [4, 1]
        """
        found = cleaned(self, encoding.queries(trace).rows, encoding.codebook.rows, encoding.members)
        return found if encoding.members is None else Found(found.index[0], found.score[0])


def cleaned(cleanup: Cleanup, queries: Rows, codebook: Rows, top: int | None) -> Found:
    """`Cleanup.clean_rows`, checked."""
    shape = (len(queries.values), top) if top else queries.values.shape[:1]
    return returned_found(cleanup.clean_rows, cleanup.clean_rows(queries, codebook, top), shape)
