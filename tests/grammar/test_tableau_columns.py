"""Which columns are constraints, and which rows form a tableau."""

import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from vsa_bench import VsaError, grammar

NAMES = ["NoCoda", "Max", "Dep"]
MARKS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [2, 0, 0], [1, 1, 0], [0, 2, 0], [0, 1, 1]])
INPUTS = np.array(["tat"] * 3 + ["tatat"] * 4)
COUNTS = [1, 9, 3, 0, 2, 7, 1]
PLAIN = {"Input": INPUTS, "Output": list("abcdefg"), "Frequency": COUNTS, **dict(zip(NAMES, MARKS.T, strict=True))}
WINNERS = [0, 1, 0, 0, 0, 1, 0]


def text_of(columns, delimiter=","):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def worked_out(weights, marks=MARKS, inputs=INPUTS):
    harmony = marks @ np.array(weights)
    total = np.array([np.exp(-harmony[inputs == name]).sum() for name in inputs])
    share = np.exp(-harmony) / total
    found = {"H": harmony, "-H": -harmony, "eH": np.exp(-harmony), "Z": total, "P": share, "lnP": np.log(share)}
    return {name: values.round(6) for name, values in found.items()} | {"%": [f"{each:.0%}" for each in share]}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tableaux") / "file"

    def read(content, **options):
        path.write_text(content if isinstance(content, str) else text_of(content), "utf-8")
        return grammar.read_tableaux(path, **options)

    read.path = path
    return read


def is_plain(system, counts=COUNTS):
    return (
        system.constraints == NAMES
        and np.concatenate([each.violations for each in system.tableaux]).tolist() == MARKS.tolist()
        and np.concatenate([each.frequencies for each in system.tableaux]).tolist() == counts
    )


@pytest.mark.parametrize(
    "results",
    [
        {"Harmony": "H"},
        {"Harmony": "-H"},
        {"H": "H"},
        {"eH": "eH"},
        {"H score": "H"},
        {"P(pred)": "P"},
        {"P": "P"},
        {"Predicted %": "%"},
        {"Harmony": "H", "eHarmony": "eH", "Z": "Z", "p": "P", "ln p": "lnP"},
        {"H": "-H", "e^H": "eH", "exp(-H)": "eH", "P*": "eH", "MaxEnt value": "eH"},
        {"Predicted": "P", "Observed": "P", "Error": "-H"},
        {"Pred p(SR|UR)": "P", "Trial id": "H"},
        {"Predicted Probability": "P", "Observed Probability": "P", "logLikelihood": "lnP"},
        {"Total": "H", "Weighted sum": "H", "Penalty": "H"},
    ],
    ids=" ".join,
)
def test_results_are_left_out(read, results):
    values = worked_out([2.5, 0.25, 1.5])
    columns = PLAIN | {name: values[kind] for name, kind in results.items()}
    system = read(columns)
    assert is_plain(system)
    assert all(repr(name) in system.notes[0] for name in results)
    assert is_plain(read(text_of(columns, ";").replace(".", ",").replace("Input;Output;Frequency", ";;")))
    assert is_plain(read(dict(list(PLAIN.items())[:3]) | dict(list(columns.items())[6:7]) | PLAIN))


@pytest.mark.parametrize("results", [{"H score": "H"}, {"Harmony": "-H"}, {"Harmony": "H", "eH": "eH", "P": "P"}])
def test_whole_harmonies_are_left_out_where_the_sheet_shows_what_they_are(read, results):
    assert is_plain(read(PLAIN | {name: worked_out([3, 1, 2])[kind] for name, kind in results.items()}))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Harmony", MARKS @ [3, 1, 2]),
        ("Harmony", [3, 1, 2, 6, 5, 2, 3]),  # with a slip in the arithmetic
        ("Total", MARKS.sum(axis=1)),
        ("H", [0.5, 0, 0, 0, 0, 1.5, 0]),
        ("P", WINNERS),
        ("Harmonie", MARKS @ [2.5, 0.25, 1.5]),
        ("HG", MARKS @ [-3, -1, -2]),
        ("Wahrscheinlichkeit", worked_out([3, 1, 2])["P"]),
        ("Wert", worked_out([3, 1, 2])["eH"]),
        ("Wug frequency", COUNTS),
    ],
)
def test_a_column_that_may_be_either_is_refused_with_both_ways_out(read, cli, name, values):
    with pytest.raises(VsaError, match=f"column 7, '{name}'.*'notes'.*--constraint '{name}'"):
        read(PLAIN | {name: values})
    assert list(cli.json("ot", "fit", read.path, "--constraint", name)["weights"]) == [*NAMES, name]
    assert is_plain(read(PLAIN | {"notes": values}))


@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize("heads", [("Input", "Output", "Frequency"), ("", " ", "  "), ("Word", "Form", "Tokens")])
@pytest.mark.parametrize(
    "name", ["Harmony", "VowelHarmony", "H", "P", "N", "Z", "HR", "*Obs", "Obs-Voice", "Id", "Pred", "H1", "*H", "Exp"]
)
def test_a_constraint_may_have_the_name_of_a_result(read, name, heads, place):
    marks, constraints = [0, 0, 0, 0, 1, 0, 1], list(PLAIN.items())[3:]
    constraints.insert(place, (name, marks))
    system = read(dict(zip(heads, PLAIN.values(), strict=False)) | dict(constraints))
    assert system.constraints == [each for each, _ in constraints]
    assert system.tableaux[1].violations[:, place].tolist() == marks[3:]
    assert system.tableaux[1].frequencies.tolist() == COUNTS[3:]


@pytest.mark.parametrize("marks", [[0, 0.5, 0, 0, 0.25, 0, 0], [0, 0, -1, -1, 0, 0, 0], MARKS @ [0, 1, 1]])
def test_gradient_marks_rewards_and_sums_of_other_constraints_are_kept(read, marks):
    assert read(PLAIN | {"Last": marks}).constraints == [*NAMES, "Last"]


@settings(max_examples=150)
@given(st.integers(0, 2**32), st.sampled_from(["Harmony", "H", "eH", "H score", "P", "P(pred)", "Score", "Total"]))
def test_no_result_is_ever_a_constraint(read, seed, name):
    rng = np.random.default_rng(seed)
    inputs = np.repeat(list("xyz")[: rng.integers(1, 4)], rng.integers(2, 5))
    marks = rng.integers(0, 3, (len(inputs), 3))
    marks[0] = 1
    values = worked_out(rng.uniform(1, 5, 3).round(rng.integers(3)), marks, inputs)
    kind = "P" if name[0] == "P" else "eH" if name == "eH" else rng.choice(["H", "-H"])
    columns = {"Input": inputs, "Output": range(len(inputs)), "Frequency": [1] * len(inputs)}
    try:
        system = read(columns | dict(zip(NAMES, marks.T, strict=True)) | {name: values[kind].round(4)})
    except VsaError as error:
        assert "head it 'notes'" in str(error)
    else:
        assert system.constraints == NAMES


@pytest.mark.parametrize("row", [",,,2.5,0.25,1.5\n", "Weights:,,,3,1,2\n", ",weight,,3,1,2\n"])
def test_a_row_of_weights_is_no_header(read, row):
    header, body = text_of(PLAIN | {"eH": worked_out([3, 1, 2])["eH"]}).split("\n", 1)
    for head in (header, header.replace("Input,Output,Frequency", ",,")):
        assert is_plain(read(f"{row}{head}\n{body}")) and is_plain(read(f"{head}\n{row}{body}"))


def test_columns_may_come_in_any_order_but_item_numbers_are_no_violations(read):
    values = worked_out([2.5, 0.25, 1.5])
    assert read(dict(reversed((PLAIN | {"Harmony": values["H"], "P": values["P"]}).items()))).constraints == NAMES[::-1]
    with pytest.raises(VsaError, match="column 1, 'Item'"):
        read({"Item": range(7)} | PLAIN)


@pytest.mark.parametrize("heads", [("Word", "Form"), ("Input", "Output"), ("", " ")])
@pytest.mark.parametrize("name", ["NoCoda", "P", "N", "*Obs", "Prop", "Window", "Opt-Foot", "SyllableCount"])
def test_a_first_constraint_is_never_taken_for_frequencies(read, heads, name):
    leading, others = dict(zip(heads, PLAIN.values(), strict=False)), {"Max": MARKS[:, 1], "Dep": MARKS[:, 2]}
    with pytest.raises(VsaError, match="column 3.*could hold frequencies or a constraint"):
        read(leading | {name: MARKS[:, 0]} | others)
    starred = read(leading | {name: ["*" * count for count in MARKS[:, 0]]} | others)
    for system in (starred, read(leading | {name: MARKS[:, 0]} | others, constraints=[name])):
        assert system.constraints == [name, "Max", "Dep"]
        assert np.concatenate([each.violations for each in system.tableaux]).tolist() == MARKS.tolist()


@pytest.mark.parametrize("name", ["P", "N", "Aantal"])
def test_cells_can_show_that_they_are_frequencies(read, name):
    def sheet(values, stars=False):
        marks = {each: ["*" * count if stars else count for count in PLAIN[each]] for each in NAMES}
        return {"Word": INPUTS, "Form": PLAIN["Output"], name: values} | marks

    for values in ([0.1, 0.7, 0.2, 0, 0.2, 0.7, 0.1], [10, 90, 30, 0, 20, 70, 10]):
        assert is_plain(read(sheet(values)), values)
    assert is_plain(read(sheet(WINNERS, stars=True)), WINNERS)


def test_a_model_s_probabilities_are_not_the_frequencies(read):
    values, starred = worked_out([2.5, 0.25, 1.5]), {name: ["*" * count for count in PLAIN[name]] for name in NAMES}
    for name in ("P", "Probability"):
        columns = {"Input": INPUTS, "Output": PLAIN["Output"]} | starred | {"Harmony": values["H"], name: values["P"]}
        assert is_plain(read(columns), [0] * 7)


def test_an_unknown_column_cannot_be_insisted_on(read):
    with pytest.raises(VsaError, match="unknown column 'Harmony'"):
        read(PLAIN, constraints=["Harmony"])


def rows_of(spec):
    """Each word is an input, or - for a blank, and a candidate. A capital wins."""
    marks = {"a": "1,0", "b": "0,1", "c": "1,1"}
    lines = (
        f"{word[:-1].strip('-')},{word[-1].lower()},{word[-1].isupper():d},{marks[word[-1].lower()]}" for word in spec
    )
    return "Input,Output,Frequency,A,B\n" + "\n".join(lines)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("xa xb ya yb xa xb", {"x": "ab", "y": "ab", "x (2)": "ab"}),
        ("xa -b ya -b xa -b", {"x": "ab", "y": "ab", "x (2)": "ab"}),
        ("xa xb ya xb xa ya xa xc", {"x": "ab", "y": "a", "x (2)": "ba", "y (2)": "a", "x (3)": "ac"}),
        ("xa xb xa xb", {"x": "ab", "x (2)": "ab"}),
        ("xa xa xb xb", {"x": "ab", "x (2)": "ab"}),
        ("xa -b xa -b", {"x": "ab", "x (2)": "ab"}),
        ("xa ya xa ya xb yb xb yb", {"x": "ab", "y": "ab", "x (2)": "ab", "y (2)": "ab"}),
        ("xa ya xb yb xc", {"x": "abc", "y": "ab"}),
        ("xa -b xc", {"x": "abc"}),
        ("xa xb xb xc", {"x": "abbc"}),
    ],
)
def test_an_input_that_returns_with_its_candidates_heads_a_new_tableau(read, rows, expected):
    system = read(rows_of(rows.split()))
    assert [(each.input, "".join(each.candidates)) for each in system.tableaux] == list(expected.items())


def test_a_number_never_takes_the_name_of_another_input(read):
    system = read(rows_of(["xa", "xb", "ya", "xa", "xb", "x (2)c"]))
    assert {each.input: len(each.candidates) for each in system.tableaux} == {"x": 2, "y": 1, "x (3)": 2, "x (2)": 1}


def test_a_lone_candidate_that_returns_is_refused(read):
    with pytest.raises(VsaError, match="row 5 lists 'a' for 'x' again"):
        read(rows_of(["xa", "xb", "ya", "xa"]))


def test_every_answer_keeps_both_tableaux_of_an_input(read, cli):
    read(rows_of(["xA", "xb", "yA", "yb", "xa", "xB"]))
    inputs = ["x", "y", "x (2)"]
    for action in ("winners", "anneal"):
        assert cli.json("ot", action, read.path, "--ranking", "B >> A")["winners"] == {name: ["a"] for name in inputs}
    assert [list(each["winners"]) for each in cli.json("ot", "typology", read.path)["languages"]] == [inputs] * 2
    fit = cli.json("ot", "fit", read.path)
    assert fit["probabilities"] == {name: pytest.approx([2 / 3, 1 / 3], abs=1e-6) for name in inputs}
    assert fit["log_likelihood"] == pytest.approx(math.log(4 / 27))
    assert "x (2)" in [each["input"] for each in cli.json("ot", "rank", read.path)["conflicts"]]
    assert "x (2)" in cli("ot", "fit", read.path)[1]


def test_an_input_may_return_in_a_praat_grammar(read):
    tableaux = '"x" 2 "a" 1 "b" 0\n"y" 1 "c" 0\n"x" 2 "a" 0 "b" 1'
    system = read(f'"ooTextFile" "OTGrammar 2" <OptimalityTheory> 0\n1 "A" 1 1 1\n0\n3\n{tableaux}')
    assert grammar.winners(system) == {"x": ["b"], "y": ["c"], "x (2)": ["a"]}
