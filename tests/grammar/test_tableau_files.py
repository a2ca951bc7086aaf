import contextlib
import csv
import io
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings, strategies as st

from vsa_bench import VsaError, grammar
from vsa_bench.grammar.optimality import praat

CLEAN = (Path(__file__).parents[2] / "examples" / "syllables.txt").read_text(encoding="utf-8")
ROWS = [line.split("\t") for line in CLEAN.splitlines()]
PRAAT = '''File type = "ooTextFile"
Object class = "OTGrammar 2"

<OptimalityTheory>
0 ! leak
2 constraints
constraint [1]: "*""Coda""" 90 90 1 ! *"Coda" 7
constraint [2]: "Max!" 100 100 1 ! Max

1 fixed rankings
   2 1

1 tableaus
input [1]: "ʃat" 2
   candidate [1]: "ʃa" 0 1
   candidate [2]: "ʃat" 1 0
'''
DISTRIBUTION = """File type = "ooTextFile"
Object class = "PairDistribution"

pairs: size = 3
pairs [1]:
    string1 = "ʃat"
    string2 = "ʃat"
    weight = 20
"ʃat" "ʃa" 7.5
"ʃat" "ʃat" 2.5
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tableaux") / "file"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return grammar.read_tableaux(path, **options)

    return read


def contents(system):
    return list(system.constraints), [
        (each.input, each.candidates, each.frequencies.tolist(), each.violations.tolist()) for each in system.tableaux
    ]


def joined(rows, delimiter="\t", end="\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end, **options).writerows(rows)
    return text.getvalue()


def workbook(rows):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["A sheet of notes comes first."])
    sheet = book.create_sheet("Data")
    for row in rows:
        sheet.append([int(cell) if cell.isdecimal() else cell or None for cell in row])
    book.save(data)
    return data.getvalue()


def counted(sign=""):
    return [ROWS[0], *([*row[:3], *(f"{sign}{len(cell)}" for cell in row[3:])] for row in ROWS[1:])]


LABELLED = [["Input", "Output", "Frequency", *ROWS[0][3:]]]
LABELLED += [["/ap/" if number < 5 else "/ʃat/", *row[1:]] for number, row in enumerate(counted()[1:])]
SAVED = {
    "commas": joined(ROWS, ","),
    "semicolons": joined(ROWS, ";", "\r\n"),
    "quoted": joined(ROWS, quoting=csv.QUOTE_ALL),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "title": joined([["Syllables, draft 2", "", "", "", ""], [], *ROWS], ";"),
    "title in several cells": joined([["Syllables", "draft", "of", "May"], *ROWS]),
    "short names": joined([ROWS[0], ["", "", "", "O", "N", "M", "D"], *ROWS[1:]]),
    "margin": joined([["", *row] for row in ROWS]),
    "lone spaces": joined([[cell or "\xa0 " for cell in row] for row in ROWS]),
    "fatal marks": CLEAN.replace("**", "*!*"),
    "numbers": joined(counted()),
    "penalties": joined(counted("-")),
    "data frame": joined(LABELLED, ","),
    "row names": joined([[number or "", *row] for number, row in enumerate(LABELLED)], ","),
    "shuffled rows": joined([LABELLED[place] for place in (0, 1, 6, 2, 3, 7, 4, 5, 8)]),
    "own labels": joined([["Eingabe", "Ausgabe", "Anzahl", *ROWS[0][3:]], *ROWS[1:]]),
    "remarks": joined([[*LABELLED[0], "Notes"], *([*row, *[""] * (7 - len(row)), "seen"] for row in LABELLED[1:])]),
    "OT-Help": f"/** a comment\n{CLEAN}[end of tableaux]\n[minimal weight]\t1\n",
    "workbook": workbook([["Syllables"], *counted()]),
}


def test_the_example_is_read_cell_for_cell(read):
    constraints, tableaux = contents(read(CLEAN))
    assert constraints == ["Onset", "NoCoda", "Max", "Dep"]
    assert tableaux[1] == ("/ʃat/", ("ʃa", "ʃat", "ʃa.tə"), [1, 0, 0], [[0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_same_tableaux(read, form):
    assert contents(read(SAVED[form])) == contents(read(CLEAN))


def test_legacy_text_stress_marks_and_fractions(read):
    assert read("\t\t\tA\nkata\tkáta\t1\t1\n\tkatá\n".encode("cp1252")).tableaux[0].candidates == ("káta", "katá")
    assert read('\t\t\tA\nkata\t"kata\t1\t1\n\tka"ta\n').tableaux[0].candidates == ('"kata', 'ka"ta')
    assert read(";;;A\nx;a;0,25;1\n;b;3/4\n").tableaux[0].frequencies.tolist() == [0.25, 0.75]


def test_a_code_page_is_never_guessed_in_silence(read, caplog, cli, tmp_path):
    text = "\t\t\tA\néktt\tkeeü\t1\t1\nañpí\tüüái\t1\t1\naüsé\tíéak\t1\t1\n"
    expected = contents(read(text))
    assert contents(read(text.encode("mac-roman"), encoding="mac-roman")) == expected
    assert contents(read(text.encode("utf-8-sig"), encoding="utf-8")) == expected
    assert not caplog.text
    assert contents(read(text.encode("cp1252"))) == expected
    assert "read as Windows-1252" in caplog.text
    (path := tmp_path / "mac.txt").write_bytes(text.encode("mac-roman"))
    assert "éktt" in cli.json("ot", "winners", path, "--encoding", "mac-roman")["winners"]
    assert "is not utf-8 text" in cli.error("ot", "rank", path, "--encoding", "utf-8")
    assert "unknown encoding 'zip'" in cli.error("ot", "rank", path, "--encoding", "zip")


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Input,Output,Tokens,Max\nx,a,1,0", "'Tokens', as the frequencies"),
        ("Input,Output,Frequency,Max,Probability\nx,a,1,0,1", "left out 'Probability'"),
        (",,,Max,eH\nx,a,1,0,1", "left out 'eH'"),
        (",,,Max\nx,a,1,0\n,b\ny,c\nx,d", "'x' heads several tableaux"),
    ],
)
def test_doubtful_readings_are_noted(read, text, note):
    (found,) = read(text).notes
    assert note in found


def test_asterisks_show_that_there_is_no_column_of_frequencies(read):
    system = read("input,candidate,NoCoda,Max,Dep\ntat,tat,*,,\n,ta,,*,\n,tata,,,*")
    assert len(grammar.typology(system)) == 3 == len(system.constraints)


@pytest.mark.parametrize("cell", ["W", "nan", "inf", "1_0", "!", "*1", "1,000", "1e99", "1/0", "#REF!", "2024-01-02"])
@pytest.mark.parametrize("row", [1, 3])
def test_a_cell_that_is_no_number_is_named(read, cell, row):
    rows = [list(each) for each in ROWS]
    rows[row][3] = cell
    with pytest.raises(VsaError, match=rf"row {row + 1}, column 4 \(Onset\)"):
        read(joined(rows))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no row names the constraints"),
        (joined(counted()[1:]), "no row names the constraints"),
        ("\t\t\tA\n", "no tableaux"),
        ("Input,Output,Onset,Max\nx,a,1,0", "'Onset', could hold frequencies or a constraint"),
        ("\t\t\tA\tA\nx\ta\t1\n", "'A' is listed 2 times"),
        ("\t\t\tA\nx\ta\t1\t0\t1\n", "row 2, column 5: '1' is under no constraint"),
        ("\t\t\tA\n\ta\t1\t1\nx\tb\n", "no input"),
        ("\t\t\tA\nx\ta\t-1\t1\n", "negative"),
        ("\t\t\tA\nx\ta\t1\t1\nTotal\t\t1\t1\n", "row 3, column 2: the candidate has no name"),
        ("\t\t\tA\nx\ta\t1.200\t1\n\tb\t30,5\n", "'1.200' could be thousands"),
        (b"\xd0\xcf\x11\xe0 an old workbook", "save it as .xlsx"),
        ("\t\t" + "\tA" * 2001 + "\nx\ta\tnever read\n", "1 to 2,000 constraints"),
        (DISTRIBUTION, "give it as the frequencies"),
        (',,,A\nx,"a,1,1\n', "quotes"),
        (workbook([*ROWS, ["", "x", "", "=1+1"]]), "row 10, column 4 holds a formula"),
        (workbook(ROWS)[:-40], "not an .xlsx workbook"),
        (PRAAT.replace('"ʃa" 0 1', '"ʃa" 0 x'), "line 16, column 19: expected the violations of Max!"),
        (PRAAT.replace("2 constraints", "2000000000 constraints"), "expected the name of a constraint"),
        (PRAAT.replace("OTGrammar 2", "TextGrid"), "TextGrid"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "workbook",
)
def test_faults_are_named(read, content, cause):
    with pytest.raises(VsaError, match=cause):
        read(content)


def test_praat_brings_its_ranking_weights_and_fixed_rankings(read):
    system = read(PRAAT.encode("utf-16"))
    assert contents(system) == (['*"Coda"', "Max!"], [("ʃat", ("ʃa", "ʃat"), [0, 0], [[0, 1], [1, 0]])])
    assert grammar.winners(system) == {"ʃat": ["ʃat"]}
    assert len(grammar.typology(system)) == 1
    assert read(PRAAT.replace("OptimalityTheory", "HarmonicGrammar")).weights == {'*"Coda"': 90, "Max!": 100}


def test_a_pair_distribution_gives_the_frequencies(tmp_path, cli):
    tableaux, pairs = tmp_path / "a.OTGrammar", tmp_path / "a.PairDistribution"
    tableaux.write_text(PRAAT, "utf-8")
    pairs.write_text(DISTRIBUTION, "utf-16")
    assert grammar.read_tableaux(tableaux, frequencies=pairs).tableaux[0].frequencies.tolist() == [7.5, 22.5]
    found = cli.json("ot", "fit", tableaux, "--frequencies", pairs)
    assert found["probabilities"]["ʃat"] == pytest.approx([0.25, 0.75], abs=1e-6)
    for old, new, cause in [('"ʃa" 7', '"ʃi" 7', "candidate 'ʃi'"), ("2.5", "-2.5", "line 10.*weight")]:
        pairs.write_text(DISTRIBUTION.replace(old, new), "utf-8")
        with pytest.raises(VsaError, match=cause):
            grammar.read_tableaux(tableaux, frequencies=pairs)


@settings(max_examples=200)
@given(
    st.sampled_from([CLEAN, SAVED["data frame"], SAVED["short names"], PRAAT, DISTRIBUTION]),
    st.lists(
        st.tuples(st.integers(0, 400), st.integers(0, 12), st.text('\t\n,;"*!-019e.x<>[\0é', max_size=4)), max_size=4
    ),
)
def test_damaged_files_are_read_or_refused(read, text, edits):
    is_distribution = text == DISTRIBUTION
    for place, length, new in edits:
        text = text[: place % len(text)] + new + text[place % len(text) + length :] + " "
    with contextlib.suppress(VsaError):
        assert grammar.typology(praat.with_distribution(read(PRAAT), text) if is_distribution else read(text))


def test_every_public_file_is_read(shared_data, cli):
    paths = list((shared_data / "tableaux").iterdir())
    assert len(paths) >= 11
    for path in paths:
        assert len(cli.json("ot", "typology", path)["languages"]) > 1
    table, saved = (
        grammar.read_tableaux(shared_data / f"tableaux/rcdgla_pater_example.{end}") for end in ("txt", "OTGrammar")
    )
    for ranking in ("One >> Two >> Three >> Four", "Five >> Four >> Three >> Two"):
        assert grammar.winners(table, ranking) == grammar.winners(saved, ranking)


def test_published_answers(shared_data, cli):
    def ot(action, name, *flags):
        return cli.json("ot", action, next((shared_data / "tableaux").glob(f"*{name}*")), *flags)

    assert len(ot("typology", "Tiny")["languages"]) == 4
    assert ot("rank", "Tiny")["strata"] == [["*No Onset", "*Coda"], ["Max(t)", "Dep(?)"]]
    assert len(ot("typology", "Ilokano")["languages"]) == 12
    strata = ot("rank", "Ilokano")["strata"]
    assert (list(map(len, strata)), strata[1]) == ([7, 1, 2], ["Dep"])
    finnish = ot("rank", "Anttila")
    assert not finnish["consistent"]
    assert "avantgardisti" in finnish["reason"] and "same violations" in finnish["reason"]
    assert ot("fit", "maxentot", "--sigma", 10)["log_likelihood"] == pytest.approx(-1.444645, abs=2e-6)
    assert list(ot("fit", "Japanese")["weights"].values()) == pytest.approx([36.6516, 18.3258, 18.3258], abs=5e-5)
