"""Tensor product representations (Smolensky 2012): binding is the outer product, role axes first."""

from functools import cached_property
from typing import Any

import numpy as np

from vsa_bench import kernels
from vsa_bench.plugin import Binding, Recipe, Rows, Space, Stream, check_memory, hookimpl, option

from .tensors import WAY_OUT, Blocks, TensorSpace


def _contract(left: np.ndarray, right: np.ndarray, inner: int) -> np.ndarray:
    """Sum the last ``inner`` components of each left row against the first of its right row."""
    rows, columns = left.shape[1] // inner, right.shape[1] // inner
    count = kernels.batches.paired_length(left, right)
    check_memory(4 * count * rows * columns, "this tensor product", WAY_OUT)
    if inner == 1:
        return kernels.dense.outer(np.ascontiguousarray(left), np.ascontiguousarray(right))
    if len(right) == 1:
        left, right = left.reshape(-1, inner), right.reshape(inner, columns)
    else:
        left, right = left.reshape(len(left), rows, inner), right.reshape(len(right), inner, columns)
    return kernels.products.matmul(left, right).reshape(count, rows * columns)


class Outer(Binding):
    """The outer product, undone by contraction with the dual.

    The inverse of a vector is its dual, with the axes reversed, and binding contracts a dual axis with the
    axis that follows it. ``roles=oblique`` gives a basis that is independent but not orthogonal.
    """

    spaces = ("tensor",)
    associative = distributive = exact = True
    fuses_as = "outer"
    space: TensorSpace
    roles: str = option("orthonormal", choices=["orthonormal", "oblique"])

    def _as_roles(self, rows: np.ndarray) -> np.ndarray:
        if self.roles == "oblique":
            rows = kernels.dense.normalize(rows + 0.5 * np.roll(rows, 1, axis=1))
        return rows

    @cached_property
    def _dual_metric(self) -> np.ndarray:
        """The map from each vector of the role basis to its dual."""
        basis = self._as_roles(self.space.orthonormal("r", 0, self.space.role_dim)).astype(np.float64)
        return np.linalg.inv(basis.T @ basis).astype(np.float32)

    def _dual(self, key: str, block: np.ndarray) -> np.ndarray:
        for place, axis in enumerate(key if self.roles == "oblique" else ""):
            if axis in "rR":
                metric = self._dual_metric if axis == "r" else np.linalg.inv(self._dual_metric)
                along = block.reshape(-1, self.space.role_dim, self.space.size(key[place + 1 :]))
                block = (metric @ along).reshape(block.shape)
        return block

    def _reverse_last(self, key: str, block: np.ndarray) -> np.ndarray:
        """Reverse the order of a block's last axes, which ``key`` names."""
        sizes = [size for axis in key if (size := self.space.axes[axis]) > 1]
        if len(sizes) < 2:
            return block
        return block.reshape(-1, *sizes).transpose(0, *range(len(sizes), 0, -1)).reshape(block.shape)

    def draw_roles(self, count: int, rng: Stream) -> Rows:
        return self.space.block("r", self._as_roles(self.space.orthonormal("r", rng.position, count)))

    def draw_keys(self, count: int, keys: int, rng: Stream) -> Rows | np.ndarray:
        if self.roles == "oblique":  # its duals are those of the scheme's first basis
            return super().draw_keys(count, keys, rng)
        return self.space.block("r", self.space.roles_at(rng.numpy().choice(keys, count, replace=False), rng))

    def bind_rows(self, role: Any, filler: Any) -> Blocks:
        terms = []
        for left_key, left in role.blocks().items():
            duals = len(left_key) - len(left_key.rstrip("RF"))
            for right_key, right in filler.blocks().items():
                met = min(duals, len(right_key) - len(right_key.lstrip("rf")))
                kept, spent = left_key[: len(left_key) - met], left_key[len(left_key) - met :]
                if spent[::-1].lower() == right_key[:met]:  # a dual annihilates the other space
                    product = _contract(self._reverse_last(spent, left), right, self.space.size(spent))
                    terms.append((kept + right_key[met:], product))
        return self.space.gathered(kernels.batches.paired_length(role, filler), terms)

    def bind_and_add(self, role: Any, filler: Any) -> Blocks | None:
        if role.layout.keys() != {"r"} or len(filler.layout) != 1 or type(self.space).add_up is not Space.add_up:
            return None
        check_memory(4 * role.values.shape[1] * filler.values.shape[1], "this tensor product", WAY_OUT)
        total = kernels.products.matmul(role.values.T, filler.values)
        return self.space.block("r" + next(iter(filler.layout)), total.reshape(1, -1))

    def inverse_rows(self, role: Any) -> Blocks:
        blocks = role.blocks().items()
        terms = [(key[::-1].swapcase(), self._reverse_last(key, self._dual(key, block))) for key, block in blocks]
        return self.space.gathered(len(role), terms)

    def unbind_rows(self, role: Any, trace: Any) -> Blocks:
        terms = [
            (key.removeprefix(cue_key), _contract(self._dual(cue_key, cue), block, cue.shape[1]))
            for cue_key, cue in role.blocks().items()
            for key, block in trace.blocks().items()
            if key.startswith(cue_key)
        ]
        return self.space.gathered(kernels.batches.paired_length(role, trace), terms)

    def unbind_filler_rows(self, filler: Any, trace: Any) -> Blocks:
        terms = [
            (key.removesuffix(cue_key), _contract(block, self._dual(cue_key, cue), cue.shape[1]))
            for cue_key, cue in filler.blocks().items()
            for key, block in trace.blocks().items()
            if key.endswith(cue_key)
        ]
        return self.space.gathered(kernels.batches.paired_length(filler, trace), terms)

    def bytes_at_depth(self, depth: int) -> float:
        return 4 * self.space.role_dim**depth * self.space.filler_dim

    def separates(self, roles: int) -> bool:
        return roles <= self.space.role_dim and self.roles == "orthonormal"


@hookimpl
def vsa_spaces() -> dict[str, type]:
    return {"tensors": TensorSpace}


@hookimpl
def vsa_bindings() -> dict[str, type]:
    return {"outer": Outer}


@hookimpl
def vsa_schemes() -> dict[str, Recipe]:
    return {
        "tpr": Recipe(space="tensors", binding="outer", superposition="sum", quotation="permutation", cleanup="nearest")
    }
