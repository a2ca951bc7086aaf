"""The fillers, roles and bindings of a grammar, by name and by number."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from vsa_bench.checks import as_array, listed, mapping
from vsa_bench.errors import VsaError, unknown_name

MAX_BINDINGS = 2_000_000
MAX_NAME = 10_000

BindingName = str | tuple[str, str]
"""``"filler/role"`` or ``(filler, role)``."""
State = Mapping[str, str]
"""The filler of each role."""


class Bindings:
    """Which filler may stand in which role. Bindings are numbered role by role."""

    def __init__(self, fillers: Iterable[str], roles: Iterable[str]) -> None:
        """The names alone; `_allow` or `_take` then gives the bindings."""
        self.fillers, self.roles = _names(fillers, "filler"), _names(roles, "role")
        self._numbers: dict[str, dict[str, int]] = {}
        for kind, names in (("filler", self.fillers), ("role", self.roles)):
            if not names:
                raise VsaError(f"a grammar needs at least one {kind}")
            self._numbers[kind] = {_composed(name): number for number, name in enumerate(names)}
            if len(self._numbers[kind]) < len(names):
                raise VsaError(f"the {kind} {Counter(map(_composed, names)).most_common(1)[0][0]!r} is listed twice")

    def _allow(self, allowed: Mapping[str, Iterable[str]] | None) -> None:
        limited = {}
        for role, names in mapping(allowed, "allowed must map roles to lists of fillers").items():
            if (number := self._number("role", role)) in limited:
                raise VsaError(f"allowed names the role {role!r} twice")
            limited[number] = sorted({self._number("filler", name) for name in _names(names, "filler")})
        every = np.arange(len(self.fillers))
        choices = [limited.get(role, every) for role in range(len(self.roles))]
        sizes = [len(choice) for choice in choices]
        check_count(sum(sizes))
        self._arrange(np.repeat(np.arange(len(sizes)), sizes), np.concatenate(choices))

    def _take(self, filler_index: Any, role_index: Any, most: int = MAX_BINDINGS) -> None:
        filler_index, role_index = as_array(filler_index, "filler_index"), as_array(role_index, "role_index")
        for index, names, what in ((filler_index, self.fillers, "filler"), (role_index, self.roles, "role")):
            if index.ndim != 1 or index.shape != role_index.shape or index.dtype.kind not in "iu" or not index.size:
                raise VsaError(f"{what}_index must hold one whole number for each binding")
            if index.min() < 0 or index.max() >= len(names):
                raise VsaError(f"{what}_index must lie between 0 and {len(names) - 1}")
        check_count(len(role_index), most)
        self._arrange(role_index, filler_index)
        if (np.diff(self.role_index) < 0).any():
            raise VsaError("list the bindings role by role, so that role_index never falls")
        pairs = np.sort(self.role_index * len(self.fillers) + self.filler_index, kind="stable")
        if (pairs[1:] == pairs[:-1]).any():
            raise VsaError("the same filler is listed twice for one role")

    def _arrange(self, role_index: np.ndarray, filler_index: np.ndarray) -> None:
        self.role_index, self.filler_index = role_index.astype(np.int64), filler_index.astype(np.int64)
        sizes = np.bincount(self.role_index, minlength=len(self.roles))
        if not sizes.all():
            raise VsaError(f"the role {self.roles[sizes.argmin()]!r} has no filler allowed")
        self.starts = np.concatenate([[0], np.cumsum(sizes)])
        """Role r has the bindings ``starts[r]:starts[r + 1]``."""

    def _keep(self, bindings: np.ndarray) -> None:
        """Drop the other bindings, and the roles that they leave empty."""
        roles, role_index = np.unique(self.role_index[bindings], return_inverse=True)
        self.roles = tuple(self.roles[role] for role in roles.tolist())
        self._numbers = self._numbers | {"role": {_composed(name): number for number, name in enumerate(self.roles)}}
        vars(self).pop("_bindings", None)
        self._arrange(role_index, self.filler_index[bindings])

    def __len__(self) -> int:
        """The number of bindings."""
        return len(self.role_index)

    def _number(self, kind: str, name: Any) -> int:
        number = self._numbers[kind].get(_composed(name)) if isinstance(name, str) else None
        if number is None:
            raise VsaError(unknown_name(kind, name, self._numbers[kind]))
        return number

    @cached_property
    def _bindings(self) -> dict[tuple[int, int], int]:
        return {
            pair: i for i, pair in enumerate(zip(self.filler_index.tolist(), self.role_index.tolist(), strict=True))
        }

    def _split(self, name: str) -> tuple[str, str]:
        """Fillers and roles may hold slashes too, as in ``S/NP/root``."""
        if len(name) > 2 * MAX_NAME + 1:
            raise _too_long("binding", name)
        name, known = _composed(name), self._numbers
        cuts = ((name[:place], name[place + 1 :]) for place, letter in enumerate(name) if letter == "/")
        fitting = [(filler, role) for filler, role in cuts if filler in known["filler"] and role in known["role"]]
        if len(fitting) > 1:
            raise VsaError(f"the binding {name!r} could be {fitting[0]} or {fitting[1]}; rename one")
        filler, slash, role = name.rpartition("/")
        if not slash:
            raise VsaError(f"a binding is written filler/role, not {name!r}")
        return fitting[0] if fitting else (filler, role)

    def index(self, binding: BindingName) -> int:
        """The number of a binding."""
        pair = self._split(binding) if isinstance(binding, str) else binding
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise VsaError(f"a binding is written filler/role, not {binding!r}")
        try:
            number = self._bindings.get((self._number("filler", pair[0]), self._number("role", pair[1])))
        except VsaError:
            if all(isinstance(name, str) for name in pair) and pair[0] in self.roles and pair[1] in self.fillers:
                raise VsaError(f"a binding is written filler/role, so {pair[1]}/{pair[0]}") from None
            raise
        if number is None:
            raise VsaError(
                f"the filler {pair[0]!r} is not allowed in the role {pair[1]!r}, so no weight, bias, input or clamp "
                "may name that binding; leave it out, or allow it"
            )
        return number

    def label(self, index: int) -> str:
        """The name, as ``filler/role``, of the binding with this ``index``."""
        return f"{self.fillers[self.filler_index[index]]}/{self.roles[self.role_index[index]]}"

    def some_indices(self, part: State | None, what: str = "a state") -> np.ndarray:
        """The numbers of the bindings that fill some of the roles, in the order of the roles."""
        pairs = mapping(part, f"{what} must map roles to fillers").items()
        chosen = np.array(sorted(self.index((filler, role)) for role, filler in pairs), np.int64)
        if len(set(self.role_index[chosen].tolist())) < len(chosen):
            raise VsaError(f"{what} names one role twice")
        return chosen

    def indices(self, state: State) -> np.ndarray:
        """The numbers of a whole ``state``'s bindings, of shape (roles,)."""
        chosen = self.some_indices(state)
        if missing := set(range(len(self.roles))).difference(self.role_index[chosen].tolist()):
            raise VsaError(f"the state gives no filler for the role {self.roles[min(missing)]!r}")
        return chosen

    def state_of(self, indices: Any) -> dict[str, str]:
        """The filler of each role, from the ``indices`` of a state's bindings."""
        pairs = zip(self.role_index[indices].tolist(), self.filler_index[indices].tolist(), strict=True)
        return {self.roles[role]: self.fillers[filler] for role, filler in pairs}


def _composed(name: str) -> str:
    """An accent typed as a separate character names the same filler."""
    return unicodedata.normalize("NFC", name)


def _too_long(kind: str, name: str) -> VsaError:
    return VsaError(f"the {kind} {name[:20]!r}... is too long; a name may have {MAX_NAME:,} characters")


def _names(given: Iterable[str], kind: str) -> tuple[str, ...]:
    if (names := listed(given)) is None:
        raise VsaError(f"expected a list of {kind} names, not {given!r}")
    for name in names:
        if not isinstance(name, str):
            raise VsaError(f"a {kind} is named by a string, not {name!r}")
        if len(name) > MAX_NAME:
            raise _too_long(kind, name)
    return tuple(map(str, names))


def check_count(bindings: int, most: int = MAX_BINDINGS) -> None:
    if bindings > most:
        raise VsaError(f"the grammar has {bindings:,} bindings, and the limit is {most:,}")
