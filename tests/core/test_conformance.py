"""The kit, on plugins that each break one law on purpose."""

import itertools

import numpy as np
import pytest

import vsa_bench as vsa
from vsa_bench.host.conformance import check_law
from vsa_bench.host.laws import LAWS
from vsa_bench.plugin import (
    Binding,
    Cleanup,
    Dense,
    Quotation,
    Recipe,
    SignSpace,
    Space,
    Superposition,
    hookimpl,
)


def part(base, **members):
    return type(f"Broken{base.__name__}", (base,), members)


def binding(bind=lambda r, f: r * f, unbind=lambda r, t: r * t, **members):
    return {"binding": part(Binding, bind=staticmethod(bind), unbind=staticmethod(unbind), **members)}


def quotation(quote):
    return {"quotation": part(Quotation, quote=staticmethod(quote))}


def roll(array, places=1):
    return np.roll(array, places, axis=1)


def overwrite(self, role, filler):
    filler.values ^= role.values
    return filler


class Forgetful(Dense):
    def to_stored(self):
        return {"values": np.sign(self.values)}


def forgetful(self, count, rng):
    return Forgetful(rng.normal((count, self.dim)))


calls = itertools.count()
BROKEN = {
    "symbols are unrelated": {"space": part(Space, draw=lambda self, n, rng: rng.uniform((n, self.dim)))},
    "arrays round trip": {"space": part(SignSpace, hold=lambda self, array: Dense(-array))},
    "saving round trips": {"space": part(Space, draw=forgetful, forms=(Forgetful, Dense))},
    "rows leave a batch as they joined": {
        "space": part(SignSpace, join=lambda self, parts: Dense(-np.vstack([p.array() for p in parts])))
    },
    "unbinding round trips": binding(unbind=lambda r, t: roll(r) * t),
    "unbinding by the filler round trips": binding(unbind_filler=staticmethod(lambda f, t: roll(f * t))),
    "the inverse unbinds": binding(inverse=staticmethod(roll)),
    "commutative": binding(lambda r, f: r * roll(f), commutative=True),
    "associative": binding(lambda r, f: roll(r * f), associative=True),
    "self-inverse": binding(lambda r, f: r * roll(f), self_inverse=True),
    "distributive": binding(lambda r, f: r * np.sign(f), distributive=True),
    "binding destroys similarity": binding(lambda r, f: r + f),
    "superposition keeps similarity": {"superposition": part(Superposition, settle=lambda self, t: roll(t))},
    "ties are unbiased": {"superposition": part(Superposition, settle=lambda self, t: np.where(t >= 0, 1, -1))},
    "quotation inverts": quotation(lambda x, times: roll(x, abs(times))),
    "quotation protects": quotation(lambda x, times: x * (-1) ** abs(times)),
    "quotation keeps order": {"space": "fourier", "binding": "convolution"},
    "recall finds what was stored": {
        "cleanup": part(Cleanup, clean=lambda self, q, c, top: vsa.Found(np.zeros(len(q), int), np.ones(len(q))))
    },
    "batches equal loops": binding(lambda r, f: r * np.roll(f, 1)),
    "inputs stay unchanged": {"binding": part(Binding, bind_rows=overwrite)},
    "seeds repeat": {"space": part(Space, draw=lambda self, n, rng: rng.normal((n, self.dim)) + next(calls) % 1000)},
}


def broken(parts):
    return type("Broken", (), {"vsa_schemes": hookimpl(lambda self: {"broken": Recipe(base="map", **parts)})})


@pytest.mark.parametrize("law", LAWS)
def test_each_law_catches_its_own_fault(register, law):
    register(broken(BROKEN[law]))
    result = check_law(law, "broken")
    assert result["status"] == "fail" and "expected" in result["detail"], result


def test_a_failure_shows_a_small_counterexample_and_sets_the_status(register, cli):
    register(broken(BROKEN["commutative"]))
    status, out, _ = cli("plugins", "check", "broken")
    assert status == 1 and "at dim 4, expected bind(a, b) == bind(b, a)" in out and "left = [" in out
    assert {entry["status"] for entry in cli.json("plugins", "check", "map")} == {"pass"}


def test_a_plain_method_cannot_write_to_its_input(register):
    register(broken(binding(lambda r, f: np.multiply(r, f, out=f))))
    assert "read-only" in check_law("inputs stay unchanged", "broken")["detail"]


def test_a_size_beyond_the_memory_limit_is_not_a_broken_law(cli, monkeypatch):
    monkeypatch.setenv("VSA_BENCH_MAX_GIB", "0.002")
    assert "VSA_BENCH_MAX_GIB" in cli.error("plugins", "check", "hrr", "--dim", 65536)
