"""`~a`, `a ** x`, and superposing by labels."""

import numpy as np
import pytest

import vsa_bench as vsa

TWO_SIDED = ["map", "map-c", "bsc", "hrr", "fhrr", "tvtb", "hlb", "mcr", "bsdc-seg"]


@pytest.mark.parametrize("name", TWO_SIDED)
def test_the_inverse_unbinds_on_either_side(name):
    s = vsa.scheme(name, 1024)
    a, b = s.symbols(2)
    assert s.similarity(~a * (a * b), b) > 0.5 and s.similarity((a * b) * ~b, a) > 0.5


@pytest.mark.parametrize("name", ["vtb", "bsdc-s", "tpr"])
def test_an_inverse_of_one_side_says_so(name):
    s = vsa.scheme(name, 1024)
    a, b = s.roles(2), s.symbols(2)
    assert s.similarity(~a * (a * b), b, paired=True).min() > 0.5
    assert s.similarity(s.bind(a * b, s.inverse(b)), a, paired=True).max() < 0.2  # so the refusal is right
    for inverse in (~a, (~a)[0], a**-1):
        with pytest.raises(vsa.VsaError, match="on the left only"):
            (a * b) * inverse
    assert s.similarity(b * ~~a, b * a, paired=True).min() > 0.999


@pytest.mark.parametrize("name", [*TWO_SIDED, "tpr"])
def test_whole_powers_are_repeated_bindings(name):
    s = vsa.scheme(name, 64)
    a = s.symbols(3)
    for power, expected in [(a**1, a), (a**3, a * a * a), (a**4.0, a * a * a * a), (a**-2, s.bind(~a, ~a))]:
        assert np.allclose(power, expected, atol=1e-4)
    assert s.similarity(a ** [3, 1, 2], [a[0] * a[0] * a[0], a[1], a[2] * a[2]], paired=True).min() > 0.999
    assert s.similarity(a[0] ** [2, -1], [a[0] * a[0], ~a[0]], paired=True).min() > 0.999
    assert (a[0] ** 2).single and len(a[:0] ** 2) == len(a[0] ** np.zeros(0)) == 0


@pytest.mark.parametrize("name", ["map", "bsc", "hrr", "fhrr", "tvtb:roles=unitary", "hlb", "mcr", "bsdc-seg"])
def test_power_zero_is_the_identity_and_draws_nothing(name):
    s = vsa.scheme(name, 256)
    a, b, c = s.symbols(3)
    assert np.allclose((a + c) ** 0 * b, b, atol=1e-5) and s.drawn == [3, 0]


@pytest.mark.parametrize("dim", [255, 256])
@pytest.mark.parametrize("exponent", [0.5, 2.7, -1.3])
def test_fractional_powers_follow_their_formulas(dim, exponent):
    (a,) = vsa.scheme("hrr", dim).symbols(1)
    spectrum = np.fft.rfft(np.asarray(a, float))
    expected = np.fft.irfft((spectrum if exponent > 0 else spectrum.conj()) ** abs(exponent), dim)
    assert np.allclose(a**exponent, expected, atol=1e-5)
    (z,) = vsa.scheme("fhrr", dim).symbols(1)
    assert np.allclose(z**exponent, np.exp(1j * exponent * np.angle(np.asarray(z))), atol=1e-5)


@pytest.mark.parametrize("name", ["fhrr", "hrr:roles=unitary"])
def test_binding_adds_exponents_and_similarity_is_the_sinc(name):
    s = vsa.scheme(name, 4096)
    for base in s.roles(4):
        assert s.similarity(base**0.5 * base**1e6, base ** (1e6 + 0.5)) > 1 - 2 / s.dim
        assert np.allclose(np.linalg.norm(base**1e9), np.linalg.norm(base), rtol=1e-3)
        assert np.allclose(s.similarity(base**2, base ** [2.25, 2.5, 3, 0.5]), np.sinc([0.25, 0.5, 1, 1.5]), atol=0.06)


@pytest.mark.parametrize(
    ("name", "exponent", "message"),
    [
        ("map", 0.5, "no fractional powers"),
        ("vtb", 2, "not associative"),
        ("tpr", 0, "no power 0"),
        ("hrr", 500, "overflows"),
        ("fhrr", np.nan, "NaN"),
        ("fhrr", 1j, "cannot be of type"),
        ("fhrr", 1e20, "up to 2"),
        ("fhrr", [1, 2], "do not match a batch of 3"),
    ],
)
def test_powers_that_do_not_exist_are_refused(name, exponent, message):
    with pytest.raises(vsa.VsaError, match=message):
        vsa.scheme(name, 256).symbols(3) ** exponent


@pytest.mark.parametrize("name", ["map", "bsc", "hrr", "cgr", "tpr", "bsdc-seg:superposition=block-mode"])
def test_labels_superpose_as_masks_do(name):
    s, labels = vsa.scheme(name, 64), np.array([2, 0, 2, 1, 0, 2, 2])
    batch, weights = s.symbols(7) + s.symbols(7), np.arange(1.0, 8)
    masks = [labels == label for label in range(3)]
    words = np.array(["a", "b", "c"])[labels]
    for given in (labels, labels.astype(float), labels.astype(object), words, words.tolist(), words.astype(object)):
        assert s.superpose(batch, labels=given) == s.stack(s.superpose(batch[mask]) for mask in masks)
    expected = s.stack(s.superpose(batch[mask], weights[mask]) for mask in masks)
    assert s.superpose(batch, weights, labels=labels) == expected
    assert len(s.superpose(batch, labels=[0] * 7)) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": [0, 2, 2]}, "2 comes in place of 1"),
        ({"labels": [-1, 1, 1]}, "-1 comes in place of 0"),
        ({"labels": [0, 1, np.nan]}, "nan comes in place of 2"),
        ({"labels": ["a", "b", np.nan]}, "none missing"),
        ({"labels": [0, 1, None]}, "none missing"),
        ({"labels": "abc"}, "expected 3 labels"),
        ({"labels": [0, 1, 1], "groups": [1, 2]}, "not both"),
        ({"groups": [0, 1, 1]}, "use labels="),
    ],
)
def test_labels_that_would_mislead_are_refused(arguments, message):
    s = vsa.scheme("map", 64)
    with pytest.raises(vsa.VsaError, match=message):
        s.superpose(s.symbols(3), **arguments)
