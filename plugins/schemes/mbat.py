"""Matrix binding of additive terms (Gallant and Okaywe 2013), with an orthogonal matrix for each role.

``bind(r, f) = M(r) f`` and ``unbind(r, t) = M(r)' t``, on Gaussian vectors that superpose by their sum. Here
``M(r) = C diag(sign(P r))``, where C is the orthonormal cosine transform and P a permutation fixed by the seed.
So any vector can be a role, similar roles have similar matrices, and a binding costs O(dim log dim).

Binding is distributive and exact, and neither commutative nor associative. ``M(r)'`` is the matrix of no
role, so a role has no inverse vector.
"""

import math
from functools import cached_property

import numpy as np
import scipy  # its submodules load at first use

from vsa_bench import kernels
from vsa_bench.plugin import Binding, Recipe, Rows, Unsupported, hookimpl


def _cosine_transform(array: np.ndarray, back: bool) -> np.ndarray:
    workers = len(kernels.threads.ranges(len(array), array.size * 2.0))
    return (scipy.fft.idct if back else scipy.fft.dct)(array, norm="ortho", workers=workers)


class RoleMatrix(Binding):
    spaces = ("real",)
    distributive = exact = True
    self_noise = 0.0

    @cached_property
    def _order(self) -> np.ndarray:
        """P. Without it, every vector bound to itself would be like every other."""
        return self.rng().permutation(self.space.dim)

    def _signed(self, role: Rows, array: np.ndarray) -> np.ndarray:
        return kernels.bits.multiply(kernels.bits.pack((role.array() < 0).take(self._order, axis=1)), array)

    def unbinding_operations(self) -> float:
        return self.space.dim * math.log2(2 * self.space.dim)

    def bind_rows(self, role: Rows, filler: Rows) -> Rows:
        return self.space.wrap(_cosine_transform(self._signed(role, filler.array()), False))

    def unbind_rows(self, role: Rows, trace: Rows) -> Rows:
        return self.space.wrap(self._signed(role, _cosine_transform(trace.array(), True)))

    def unbind_filler_rows(self, filler: Rows, trace: Rows) -> Rows:
        signs = np.sign(filler.array()) * _cosine_transform(trace.array(), True)
        return self.space.wrap(signs.take(np.argsort(self._order), axis=1))

    def inverse_rows(self, role: Rows) -> Rows:
        raise Unsupported("a role's matrix has an inverse, but no vector stands for it; call unbind instead")


@hookimpl
def vsa_bindings() -> dict[str, type]:
    return {"matrix": RoleMatrix}


@hookimpl
def vsa_schemes() -> dict[str, Recipe]:
    return {"mbat": Recipe(base="hrr", space="gaussian", binding="matrix", featured=False)}
