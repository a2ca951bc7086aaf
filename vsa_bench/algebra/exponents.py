"""Powers of vectors under binding: ``vectors ** exponents``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from vsa_bench.algebra.rows import Rows
from vsa_bench.checks import finite_numbers
from vsa_bench.errors import Unsupported, VsaError, check_memory

if TYPE_CHECKING:
    from vsa_bench.algebra.scheme import Scheme

_LARGEST = 1 << 40  # past it, an angle loses its precision in float64


def raised(scheme: Scheme, rows: Rows, exponents: Any) -> Rows:
    """Each row to its own power, where one row or one exponent is repeated. A negative power is that of the inverse."""
    powers = finite_numbers(exponents, "an exponent", "iuf").astype(np.float64)
    if powers.ndim > 1 or np.abs(powers).max(initial=0) > _LARGEST:
        raise VsaError("an exponent must be a number up to 2^40 in size, or a list of one for each vector")
    if len(rows) != powers.size and 1 not in (len(rows), powers.size):
        raise VsaError(f"{powers.size} exponents do not match a batch of {len(rows)}")
    count = powers.size if len(rows) == 1 else len(rows)
    check_memory(32 * count * scheme.dim, "the powers", "raise fewer at a time")
    powers, source = np.broadcast_to(powers.reshape(-1), count), np.arange(count) % max(1, len(rows))
    if not count:
        return rows.take(source)
    if (negative := powers < 0).any():
        invert = scheme.binding.inverse_rows
        inverses = scheme.space.held(invert, invert(rows), len(rows), rows)
        if negative.all():
            rows = inverses
        else:
            rows, source = scheme.space.join([rows, inverses]), source + len(rows) * negative
    rows, powers = rows.picked(source), np.abs(powers)
    if (found := scheme.binding.raised(rows, powers)) is not None:
        return scheme.space.held(scheme.binding.raised, found, count, rows)
    if (powers % 1).any():
        raise Unsupported(
            f"{scheme.name!r} has no fractional powers of a given vector; use fhrr or hrr:roles=unitary, or an encoder"
        )
    parts = [_repeated(scheme, rows.picked(np.flatnonzero(powers == n)), int(n)) for n in np.unique(powers)]
    return scheme.space.join(parts).take(np.argsort(np.argsort(powers, kind="stable")))


def _bound(scheme: Scheme, left: Rows, right: Rows) -> Rows:
    return scheme.space.held(scheme.binding.bind_rows, scheme.binding.bind_rows(left, right), len(right), right)


def _repeated(scheme: Scheme, rows: Rows, times: int) -> Rows:
    """The binding of so many copies, by squaring."""
    if times == 1:
        return rows
    if not scheme.binding.associative:
        raise Unsupported(f"the binding of {scheme.name!r} is not associative, so it has no powers; bind in turn")
    if times == 0:
        return _identity(scheme).take(np.zeros(len(rows), np.intp))
    half = _repeated(scheme, rows, times // 2)
    square = _bound(scheme, half, half)
    return _bound(scheme, square, rows) if times % 2 else square


def _identity(scheme: Scheme) -> Rows:
    if not (scheme.binding.exact and scheme.binding.two_sided_inverse):
        raise Unsupported(f"{scheme.name!r} has no power 0, since binding a vector to its inverse gives no identity")
    role = scheme.reseeded(scheme.seed).roles(1)  # of a copy, so that none is used up
    return (~role * role).rows
