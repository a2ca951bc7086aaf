"""A table gives the same numbers however it was saved, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest

import vsa_bench as vsa
from vsa_bench.learn import as_file, read_table

CLEAN = "mass,hue,label\n1234.5,red,a\n-2.25,,b\n,crème,a\n7,red,b\n"
VALUES = [[1234.5, 1], [-2.25, np.nan], [np.nan, 0], [7, 1]]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def assert_clean(table):
    np.testing.assert_array_equal(table.values, VALUES)
    assert (table.columns.categories, table.labels.tolist()) == ({1: ["crème", "red"]}, [0, 1, 0, 1])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace(",", " | ").encode("utf-8-sig"),
        "sep=;\nMy table;;\n\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234") + ";;\n\n",
        '# a comment, with a comma\nmass,hue,Class,\n"1,234.50",red ,a,\n−2.25,NA,b,\n?,crème,a,\n$7,red,b,\n',
        "mass  hue  y\n1234.5  red  a\n-2.25  NA  b\nNA  crème  a\n 7  red  b\n",
        '"mass","hue","label"\n"1",1234.5,red,a\n"2",-2.25,NA,b\n"3",NA,crème,a\n"4",7,red,b\n',
        ",mass,hue,label\n0,1234.5,red,1.0\n1,-2.25,,2\n2,#DIV/0!,crème,1\n3,7,red,2.0\n",
        "label,ID,mass,hue\na,17,1234.5,red\nb,3,(2.25)\n\na,8,,crème\nb,4,7,red",
    ],
    ids=range(10),
)
def test_text_as_people_save_it(saved, text):
    assert_clean(read_table(saved(text)))


def test_other_formats(saved, tmp_path):
    frame = pd.read_csv(saved(CLEAN))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="About", index=False)
        frame.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
    frame.astype({"hue": "category"}).to_parquet(tmp_path / "table.parquet")
    for path in ("book.xlsx", "table.parquet"):
        assert_clean(read_table(tmp_path / path))
    assert_clean(read_table(as_file(frame)))
    assert_clean(read_table(as_file(frame[["mass", "hue"]], [5, 7, 5, 7])))
    assert_clean(read_table(as_file(frame[["mass", "hue"]].to_numpy(), frame["label"])))
    assert_clean(read_table(saved(CLEAN.partition("\n")[2]), label="-1"))


def test_a_test_file_may_order_and_spell_its_columns_otherwise(saved):
    test = saved("Label;Hue;Mass\nb;blue;1.000,5\n", "test.csv")
    table = read_table(saved(CLEAN), test)
    assert (table.values[-1].tolist(), table.labels[-1], table.columns.categories[1][0]) == ([1000.5, 0], 1, "blue")
    assert [rows.tolist() for rows in table.split(3)] == [[0, 1, 2, 3], [4]]


def test_options_for_columns(saved):
    path = saved("a;zip;b;y\n1,234;10;0;p\n5;20;0;q\n6;10;1;p\n7;20;1;q\n")
    table = read_table(path, ignore="b", categories="zip", decimal="point")
    assert (table.values[0].tolist(), table.columns.categories) == ([1234, 0], {1: ["10", "20"]})
    assert read_table(path, ignore="b+zip", decimal="comma").values[0].tolist() == [1.234]


def test_a_counter_cannot_give_away_the_labels_of_a_sorted_file(saved):
    lines = [f"{row + 100},{row * 7 % 5},{row // 20}" for row in range(40)]
    assert read_table(saved("\n".join(["sample,a,label", *lines]))).columns.names == ["a"]


@pytest.mark.parametrize(
    ("train", "test", "cause"),
    [
        (CLEAN.replace("label", "kind"), None, "none of mass, hue, kind is headed label"),
        (CLEAN.replace("hue", "target"), None, "any of target, label could be"),
        ("a,b,kind\nn,y,p\ny,n,q\nn,y,p\ny,n,q\n", None, "label column is unclear"),
        (CLEAN + "3,red,c\n", None, "'c', in row 6 of table.csv, has only one training row"),
        (CLEAN + "\n3,red,\n", None, "row 7 of table.csv has no label"),
        (CLEAN + "3 kg,red,a\n", None, "'mass' holds numbers, but row 6 of table.csv has '3 kg'"),
        (CLEAN + "inf,red,a\n", None, "infinity in column 'mass'"),
        (CLEAN + "3,red,a,more\n", None, "row 6 has more cells"),
        (CLEAN.replace(",b\n", ",a\n"), None, "two classes"),
        ("a,y\n" + "".join(f"{row % 3},{row / 7}\n" for row in range(30)), None, "is that the label column"),
        pytest.param("a,y\n" + "".join(f"0,{row // 2}\n" for row in range(8200)), None, "at most 4,096", id="prices"),
        ("a;y\n1.234;p\n5;q\n", None, "thousands or a decimal"),
        ("", None, "holds no table"),
        (b"PK\x03\x04 cut short", None, "cannot be read as a table"),
        (CLEAN, "mass,tint,label\n1,red,a\n", "only table.csv has 'hue'; only test.csv has 'tint'"),
        (CLEAN, "mass,hue,label\n1,red,z\n", "'z', in row 2 of test.csv, has no training row"),
    ],
)
def test_a_message_names_the_cause(cli, saved, train, test, cause):
    more = ["--test", saved(test, "test.csv")] if test else []
    assert cause in cli.error("measure", "classify", "--data", saved(train), *more)


def test_archives(tmp_path):
    x, y, path = np.arange(24).reshape(4, 2, 3), np.array([3, 5, 3, 5]), tmp_path / "a.npz"
    np.savez(path, x_train=x, y_train=y, x_test=x[:1], y_test=y[:1])
    assert (read_table(path).values.shape, read_table(path).test_rows) == ((5, 2, 3), 1)
    for number, (arrays, cause) in enumerate(
        [
            ({"x_train": x, "y_train": y, "x_test": x}, "must hold x and y"),
            ({"x_train": x, "y_train": y, "x_test": x[:, :1], "y_test": y}, "columns differ"),
            ({"x": x, "y": y[:3]}, "shape"),
            ({"x": x, "y": y.astype(object)}, "allow_pickle"),
        ]
    ):
        np.savez(path := tmp_path / f"{number}.npz", **arrays)
        with pytest.raises(vsa.VsaError, match=cause):
            read_table(path)


def test_folds_are_stratified_and_test_each_row_once():
    table = read_table(as_file(np.zeros((57, 1)), [0] * 45 + [1] * 10 + [2] * 2))
    folds = [table.split(number) for number in range(5)]
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(57))
    for train, test in folds:
        assert np.bincount(table.labels[test])[:2].tolist() == [9, 2] and set(table.labels[train]) == {0, 1, 2}
        assert sorted([*train, *test]) == list(range(57))
