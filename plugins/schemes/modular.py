"""Modular composite representations (Snaider and Franklin 2014) and torchhd's cyclic group representations.

Components are whole numbers modulo m. ``bind(r, f) = (r + f) mod m`` and ``unbind(r, t) = (t - r) mod m``,
which is commutative, associative and exact. The two schemes differ in superposition: `mcr` adds components
as points of the unit circle and takes the residue nearest to the sum; `cgr` takes the commonest.
"""

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import Binding, Recipe, Rows, Superposition, hookimpl

from .residues import Residues, ResidueSpace, Tallies
from .voting import Vote


class ModularSum(Binding):
    spaces = ("modular",)
    commutative = associative = distributive = exact = True
    space: ResidueSpace

    @property
    def self_inverse(self) -> bool:  # type: ignore[override]
        return self.space.modulus == 2

    def _turned(self, by: Rows, rows: Rows, back: bool) -> Rows:
        steps = by.values if isinstance(by, Residues) else by.array().astype(np.uint8)
        if isinstance(rows, Tallies):
            return rows.like(kernels.cyclic.roll(steps, rows.values, back))
        return rows.like(kernels.cyclic.add(steps, rows.values, self.space.modulus, back))

    def bind_rows(self, role: Rows, filler: Rows) -> Rows:
        if isinstance(role, Tallies) and isinstance(filler, Residues):
            role, filler = filler, role
        return self._turned(role, filler, False)

    def unbind_rows(self, role: Rows, trace: Rows) -> Rows:
        if isinstance(role, Tallies):
            return ModularSum.bind_rows(self, self.inverse_rows(role), trace)
        return self._turned(role, trace, True)

    def inverse_rows(self, role: Rows) -> Rows:
        if isinstance(role, Residues):
            return self._turned(role, role.like(np.zeros_like(role.values[:1])), True)
        modulus = self.space.modulus
        mirrored = role.values.reshape(-1, modulus).take(-np.arange(modulus), axis=1)
        return role.like(mirrored.reshape(role.values.shape))


class MeanDirection(Superposition):
    """The residue nearest to the sum of the phasors. A tie is hashed from the seed and the tallies."""

    spaces = ("modular",)
    space: ResidueSpace

    def settle_rows(self, total: Rows) -> Rows:
        return self.space.settled(kernels.votes.mean_directions, total, self.key)


class Mode(Vote):
    """The commonest residue. A tie is hashed from the seed and the tallies."""

    spaces = ("modular",)
    space: ResidueSpace
    symbols = Residues

    def counts(self) -> int:
        return self.space.dim * self.space.modulus

    def settle_counts(self, total: Rows) -> Rows:
        return self.space.settled(kernels.votes.winners, total, self.key)


@hookimpl
def vsa_spaces() -> dict[str, type]:
    return {"residues": ResidueSpace}


@hookimpl
def vsa_bindings() -> dict[str, type]:
    return {"modular-sum": ModularSum}


@hookimpl
def vsa_superpositions() -> dict[str, type]:
    return {"mean-direction": MeanDirection, "mode": Mode}


@hookimpl
def vsa_schemes() -> dict[str, Recipe]:
    return {
        "mcr": Recipe(
            space="residues",
            binding="modular-sum",
            superposition="mean-direction",
            quotation="shift",
            cleanup="nearest",
            featured=False,
        ),
        "cgr": Recipe(base="mcr", superposition="mode", featured=False),
    }
