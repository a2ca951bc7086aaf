import numpy as np
import openpyxl
import pytest
import scipy
from hypothesis import given, settings, strategies as st

from vsa_bench import VsaError, grammar
from vsa_bench.grammar import Tableau, Tableaux

TABLEAUX = ",,,*Coda,Max-IO,Dep\n,,,NC,Max,D\ntat,tat,1,1\n,ta,9,,1\n,tata,3,,,1\n"
MU, SIGMA = {"*Coda": 2, "Max-IO": 0, "Dep": 1.5}, {"*Coda": 0.5, "Max-IO": 10, "Dep": 2}


@pytest.fixture
def tableaux(tmp_path):
    (path := tmp_path / "tableaux.csv").write_text(TABLEAUX)
    return path


@settings(max_examples=100)
@given(st.integers(0, 2**32), st.sampled_from([1, 4, 9]))
def test_no_weight_alone_can_do_better_under_priors_of_any_scale(seed, decades):
    """The loss is convex and smooth, so that is the optimum."""
    rng = np.random.default_rng(seed)
    marks, counts = rng.integers(0, 3, (6, 4, 5)), rng.integers(1, 30, (6, 4)) * 10.0 ** rng.integers(-1, 4)
    mu, sigma = rng.uniform(-3, 12, 5), 10 ** rng.uniform(-decades, decades, 5)
    system = Tableaux("ABCDE", [Tableau(str(i), "abcd", marks[i], counts[i]) for i in range(6)])
    found = np.array(list(grammar.fit(system, sigma, mu=mu).weights.values()))

    def slope(weight, column):
        shares = scipy.special.softmax(-marks @ np.where(np.arange(5) == column, weight, found), axis=1)
        excess = counts - shares * counts.sum(axis=1, keepdims=True)
        return (excess * marks[:, :, column]).sum() + (weight - mu[column]) / sigma[column] ** 2

    best = [0 if slope(0, column) > 0 else scipy.optimize.brentq(slope, 0, 1e3, (column,)) for column in range(5)]
    assert found == pytest.approx(best, abs=1e-5)


def test_a_constraint_that_the_data_never_test_keeps_its_mean():
    system = Tableaux("AB", [Tableau("x", "ab", [[0, 1], [1, 1]], [9, 1])])
    assert grammar.fit(system, mu={"B": 4.5}).weights == pytest.approx({"A": np.log(9), "B": 4.5}, abs=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "Constraint,Mu,Sigma\n*Coda,2,0.5\nMax-IO,0,10\nDep,1.5,2\n",
        "Dep\t1.5\t2\r\nNC\t2\t.5\r\nMax\t0\t1e1\r\n\r\n",
        '"","Constraint","Mu","Sigma"\n"1","*Coda",2,0.5\n"2","Max-IO",0,10\n"3","Dep",1.5,2\n',
        "\ufeffPriors;;\n\nname;σ;μ;why\n*Coda;0,5;2;markedness\nMax;10;0\nDep;2;1,5\n",
        None,
    ],
)
def test_a_file_gives_each_constraint_its_prior(tableaux, tmp_path, cli, text):
    path = tmp_path / "prior.xlsx"
    if text is None:
        book = openpyxl.Workbook()
        for name in MU:
            book.active.append([name, MU[name], SIGMA[name]])
        book.save(path)
    else:
        path.write_bytes(text.encode())
    found = grammar.fit(tableaux, prior=path)
    assert (found.mu, found.sigma) == (MU, SIGMA)
    assert found == grammar.fit(tableaux, SIGMA, mu=MU) == grammar.fit(tableaux, [0.5, 10, 2], mu=[2, 0, 1.5])
    assert cli.json("ot", "fit", tableaux, "--prior", path) == vars(found)


def test_flags_serve_for_what_the_file_leaves_out(tableaux, tmp_path, cli):
    (path := tmp_path / "prior").write_text("*Coda,2,0.5\n")
    flags = "--prior", path, "--mu", "Dep=1.5, NC=7", "--sigma", "Max=10,Dep=2"
    assert cli.json("ot", "fit", tableaux, *flags) == vars(grammar.fit(tableaux, SIGMA, mu=MU))
    assert cli("ot", "fit", tableaux, "--mu", 3, "--sigma", 1e-6)[1].splitlines()[2].split()[1:3] == ["3.0000", "3"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lists no constraint"),
        ("Max,0,1\nDop,0,1", "row 2: unknown constraint 'Dop'"),
        ("Max,0,1\nMax-IO,0,1", "row 2: .* twice"),
        ("Max,0,0", "row 1: sigma must be"),
        ("Max,0", "row 1: each row is"),
        ("Max,,1", "row 1: each row is"),
        ("Max,0,1,5", "row 1: each row is"),
        ("Max,NA,1", "the mu 'NA' is not a number;"),
        ("Max\t0\t1,000", "could be thousands"),
        ("Constraint,Mu,Variance\nMax,0,4", "row 1: .* its sigma"),
    ],
)
def test_faults_in_the_file_are_named(tableaux, tmp_path, text, cause):
    (path := tmp_path / "prior").write_text(text)
    with pytest.raises(VsaError, match=cause):
        grammar.fit(tableaux, prior=path)


@pytest.mark.parametrize(
    ("prior", "cause"),
    [
        ({"mu": [1, 2]}, "2 numbers, and there are 3"),
        ({"mu": float("nan")}, "mu must be a number"),
        ({"mu": {1, 2, 3}}, "mu must be a number"),
        ({"sigma": {"Max": -1}}, "sigma of 'Max-IO' must be"),
        ({"sigma": "Mux=1"}, "unknown constraint"),
        ({"prior": {"Max": (0, 1)}}, "expected the path"),
    ],
)
def test_faults_in_the_numbers_are_named(tableaux, prior, cause):
    with pytest.raises(VsaError, match=cause):
        grammar.fit(tableaux, **prior)


def test_the_predictions_that_maxent_ot_publishes(shared_data, tmp_path):
    (path := tmp_path / "prior").write_text("".join(f"Constraint{number},0,10\n" for number in (2, 1)))
    found = grammar.fit(shared_data / "tableaux" / "maxentot_sample_data_frame.csv", prior=path)
    assert [shares[0] for shares in found.probabilities.values()] == pytest.approx([0.513848, 0.944043], abs=1e-5)
