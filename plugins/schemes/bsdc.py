"""Binary sparse distributed codes: about sqrt(dim) ones, superposed by OR.

`bsdc-s` and `bsdc-seg` are as Schlegel, Neubert and Protzel define them. `bsdc-cdt` binds by
context-dependent thinning (Rachkovskij and Kussul 2001).
"""

from functools import cached_property
from typing import NoReturn

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import Binding, Recipe, Rows, Superposition, Unsupported, hookimpl, option, shortcut

from .quotations import Permutation
from .sparse import BlockSpace, Ones, Places, SparseSpace, packed
from .voting import Vote


class Offset(Binding):
    """The filler, rolled by the sum of the places of the role's ones. Distributive and exact.

    There are only ``dim`` offsets, so two roles can share one, and the filler cannot tell which role held it.
    """

    spaces = ("sparse",)
    distributive = exact = True
    space: SparseSpace

    def _rolled(self, role: Rows, rows: Rows, direction: int) -> Rows:
        return rows.rolled(direction * kernels.sparse.place_sums(self.space.bits(role)))

    def bind_rows(self, role: Rows, filler: Rows) -> Rows:
        return self._rolled(role, filler, 1)

    def unbind_rows(self, role: Rows, trace: Rows) -> Rows:
        return self._rolled(role, trace, -1)

    def inverse_rows(self, role: Rows) -> Rows:
        return role.rearranged(lambda values: values.take(-np.arange(self.space.dim), axis=1))


class BlockOffset(Binding):
    """Each block of the filler, rolled by the place of the role's one in that block.

    Several ones in a block give the OR of the rolls, so this is commutative, associative and distributive for
    any bits, and exact for a role that is a symbol.
    """

    spaces = ("sparse block",)
    commutative = associative = distributive = exact = True
    space: BlockSpace

    def _rolled(self, role: Rows, rows: Rows, back: bool) -> Rows:
        size = self.space.block_size
        if isinstance(role, Places) and isinstance(rows, Places):
            return Places(kernels.cyclic.add(role.values, rows.values, size, back), size)
        role, rows = packed(role), packed(rows)
        if isinstance(rows, Ones):
            return rows.like(kernels.sparse.convolve(role.values, rows.values, size, back))
        return rows.like(kernels.cyclic.roll(kernels.votes.winners(role.array(), size, self.key), rows.values, back))

    def bind_rows(self, role: Rows, filler: Rows) -> Rows:
        if isinstance(filler, (Ones, Places)) and not isinstance(role, (Ones, Places)):
            role, filler = filler, role
        return self._rolled(role, filler, False)

    def unbind_rows(self, role: Rows, trace: Rows) -> Rows:
        if not isinstance(role, (Ones, Places)):
            return BlockOffset.bind_rows(self, self.inverse_rows(role), trace)
        return self._rolled(role, trace, True)

    def inverse_rows(self, role: Rows) -> Rows:
        if isinstance(role, Places):
            return self._rolled(role, role.like(np.zeros_like(role.values[:1])), True)
        size = self.space.block_size
        mirrored = np.arange(self.space.dim).reshape(-1, size)[:, -np.arange(size)].ravel()
        return role.rearranged(lambda values: values.take(mirrored, axis=1))


class Thinning(Binding):
    """With ``z = role OR filler``, the OR over fixed random shifts of ``z AND roll(z, shift)``.

    Shifts are added until the result has as many ones as a symbol. It is commutative, stays similar to
    both operands, and cannot be undone.
    """

    spaces = ("sparse",)
    commutative = True
    destroys_similarity = False
    space: SparseSpace

    @cached_property
    def _shifts(self) -> np.ndarray:
        return np.append(1 + self.rng().permutation(self.space.dim - 1), 0)  # a lone one meets only itself

    def bind_rows(self, role: Rows, filler: Rows) -> Rows:
        space = self.space
        both = space.bits(role) | space.bits(filler)
        return Ones(kernels.sparse.thin(both, space.dim, self._shifts, space.weight), space.dim)

    def _lacks(self, what: str) -> NoReturn:
        raise Unsupported(f"context-dependent thinning has no {what}; its result resembles its parts, so use cleanup")


class Or(Superposition):
    """A one wherever the sum is positive. Past ``max_density``, only the largest counts stay, with hashed ties."""

    spaces = ("sparse", "sparse block")
    max_density: float = option(1.0, minimum=0, maximum=1)

    def for_long_sums(self) -> dict[str, float]:
        return {"max_density": 0.5} if self.max_density == 1 else {}  # the density at which a bit tells the most

    def settle_rows(self, total: Rows) -> Rows:
        words, dim = kernels.bits.pack(total.array() > 0), self.space.dim
        if self.max_density < 1:
            words &= kernels.sparse.largest(total.array(), max(1, round(self.max_density * dim)), self.key)
        return Ones(words, dim)


class BlockMode(Vote):
    """The commonest place in each block, with hashed ties, so that the result is as sparse as a symbol."""

    spaces = ("sparse block",)
    space: BlockSpace
    symbols = Places

    def counts(self) -> int:
        return self.space.dim

    def settle_counts(self, total: Rows) -> Rows:
        return self.space.winners(total.array(), self.key)


class BlockShift(Permutation):
    """Each block moves to the next. The last comes first, rolled by one, so nothing repeats before ``dim`` steps."""

    spaces = ("sparse block",)
    space: BlockSpace

    def order(self, size: int) -> np.ndarray:
        return np.arange(size).reshape(-1, self.space.block_size).T.ravel()

    @shortcut("order")
    def quote_rows(self, rows: Rows, times: np.ndarray) -> Rows:
        if isinstance(rows, Places):
            return Places(kernels.places.shift(rows.values, rows.size, times), rows.size)
        return super().quote_rows(rows, times)


@hookimpl
def vsa_spaces() -> dict[str, type]:
    return {"sparse": SparseSpace, "blocks": BlockSpace}


@hookimpl
def vsa_bindings() -> dict[str, type]:
    return {"offset": Offset, "block-offset": BlockOffset, "thinning": Thinning}


@hookimpl
def vsa_superpositions() -> dict[str, type]:
    return {"or": Or, "block-mode": BlockMode}


@hookimpl
def vsa_quotations() -> dict[str, type]:
    return {"block-shift": BlockShift}


@hookimpl
def vsa_schemes() -> dict[str, Recipe]:
    return {
        "bsdc-s": Recipe(
            space="sparse",
            binding="offset",
            superposition="or",
            quotation="permutation",
            cleanup="nearest",
            featured=False,
        ),
        "bsdc-seg": Recipe(
            base="bsdc-s", space="blocks", binding="block-offset", quotation="block-shift", featured=False
        ),
        "bsdc-cdt": Recipe(base="bsdc-s", binding="thinning", featured=False),
    }
