"""What n-grams, relations and resonators need to know about products of several symbols, found by trying some."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench.algebra.rows import Bits
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import Unsupported
from vsa_bench.structures.codec import grows

MAX_GROWN_COMPONENTS = 1 << 16

Fact = TypeVar("Fact")
Components = Callable[[Vector], np.ndarray]


def asked_once(question: Callable[..., Fact]) -> Callable[..., Fact]:
    """Ask once for each scheme and size, of a copy, so that no seed matters and no symbols are used up."""
    # A plugin that is registered again keeps its names, so its classes are part of the key.
    answers_for: Callable[..., dict[Any, Fact]] = lru_cache(maxsize=256)(lambda parts, algebra, dim: {})

    @wraps(question)
    def ask(scheme: Scheme, *more: Any) -> Fact:
        blueprint = scheme.blueprint
        answers = answers_for(tuple(choice.part for choice in blueprint.choices), blueprint.algebra, scheme.dim)
        if more not in answers:
            answers[more] = question(scheme.reseeded(0), *more)
        return answers[more]

    return ask


def _some(scheme: Scheme) -> Vector:
    return scheme.symbols(min(64, 2 + (1 << 20) // scheme.dim))


def check_product(scheme: Scheme, factors: int) -> None:
    """Refuse a product that would grow too large, before it is made."""
    if grows(scheme) and factors > 1:
        width = scheme.space.embed(scheme.reseeded(0).symbols(1).rows).size
        if width**factors > MAX_GROWN_COMPONENTS:
            raise Unsupported(
                f"a tensor product of {factors} symbols has {width}^{factors} components, and the limit is "
                f"{MAX_GROWN_COMPONENTS:,}; lower dim until a symbol has {int(MAX_GROWN_COMPONENTS ** (1 / factors))} "
                "components, or choose a fixed-size scheme such as hrr"
            )


def check_sequence(scheme: Scheme, length: int) -> None:
    """Refuse a product of symbols, each quoted by its place, that would lose their order or the first of them."""
    if length < 2 or grows(scheme):
        return
    if not scheme.keeps_order:
        raise Unsupported(
            "this quotation does not keep order under this binding, so 'ab' and 'ba' would be one vector; "
            "use quotation=permutation"
        )
    if near_miss_variance(scheme, length) > 0.99:
        raise Unsupported(
            f"at dim {scheme.dim:,}, a product of {length} symbols does not depend on the first under this binding; "
            "use fewer, a prime dim, or another scheme"
        )


@asked_once
def near_miss_variance(scheme: Scheme, factors: int) -> float:
    """The mean square of the similarity of two products that differ in their first factor alone."""
    if grows(scheme):  # the other factors cancel
        return 1 / scheme.embed(scheme.symbols(1)).size
    one, other = _some(scheme), _some(scheme)
    for _ in range(factors - 1):
        shared = _some(scheme)
        one, other = one * shared, other * shared
    return float(np.mean(scheme.similarity(one, other, paired=True) ** 2))


@asked_once
def is_xor(scheme: Scheme) -> bool:
    """Whether symbols are packed bits that bind by XOR."""
    if scheme.binding.fuses_as != "product" or not isinstance(scheme.symbols(1).rows, Bits):
        return False
    left, right = _some(scheme).rows, _some(scheme).rows
    bound = scheme.binding.bind_rows(left, right)
    return isinstance(bound, Bits) and np.array_equal(bound.values, left.values ^ right.values)


def _components(vectors: Vector) -> np.ndarray:
    return vectors.rows.array().astype(np.complex64, copy=False)


def _frequencies(vectors: Vector) -> np.ndarray:
    return scipy.fft.rfft(vectors.scheme.space.embed(vectors.rows))


@asked_once
def multiplied_components(scheme: Scheme) -> Components | None:
    """A way to read vectors as complex numbers that binding multiplies one by one, if there is one."""
    if scheme.binding.fuses_as != "product":
        return None
    left, right = _some(scheme), _some(scheme)
    for read in (_components, _frequencies):
        product, bound = read(left) * read(right), read(left * right)
        if np.vdot(product, bound).real > 0.999 * np.linalg.norm(product) * np.linalg.norm(bound):
            return read
    return None
