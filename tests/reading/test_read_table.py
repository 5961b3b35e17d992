"""Files as people save them give the clean table, or an error that names the cause."""

import pandas as pd
import pytest

import bmacollin as bc

CLEAN = pd.DataFrame(
    {
        "größe (cm)": [1.5, -0.25, 1234.5, 2e-7, 3.0],
        "année": [1990, 1991, 1992, 1993, 1994],
        "ville": ["Köln", "Saint-Étienne; est", "Ås, nord", "None", "Köln"],
    }
)


def saved(sep=",", decimal=".", **options):
    return CLEAN.to_csv(
        sep=sep, decimal=decimal, **{"index": False, "lineterminator": "\n"} | options
    )


def read(tmp_path, content, encoding="utf-8", **options):
    (tmp_path / "f.csv").write_bytes(content.encode(encoding))
    return bc.read_table(tmp_path / "f.csv", **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("sep", "decimal"), [(",", "."), (";", ","), (";", "."), ("\t", ","), (",", ",")]
)
@pytest.mark.parametrize(
    "write",
    [
        saved,
        lambda s, d: saved(s, d, lineterminator="\r\n", quoting=1),
        lambda s, d: (
            f"Survey, wave 2\n\n{s}{s}\n" + saved(s, d).replace("\n", "\n\n") + f"{s}{s}\n"
        ),
        lambda s, d: f"sep={s}\nTitle{s}{s}\n" + saved(s, d).replace("\n", f"{s}\n"),
        lambda s, d: saved(s, d, index=True),
    ],
    ids=["plain", "quoted", "title and gaps", "trailing separators", "row numbers"],
)
def test_every_usual_form_equals_the_clean_table(tmp_path, write, sep, decimal, encoding):
    pd.testing.assert_frame_equal(read(tmp_path, write(sep, decimal), encoding), CLEAN)


@pytest.mark.parametrize("text", ['"","x","y"\n"a",1,2\n"b",3,4\n', "x\ty\na\t1\t2\nb\t3\t4\n"])
def test_row_names_from_r_become_the_index(tmp_path, text):
    assert read(tmp_path, text).to_dict("index") == {"a": {"x": 1, "y": 2}, "b": {"x": 3, "y": 4}}


def test_workbooks(tmp_path):
    path = tmp_path / "f.xlsx"
    with pd.ExcelWriter(path) as book:
        CLEAN.to_excel(book, sheet_name="data", index=False, startrow=3, startcol=1)
        book.sheets["data"]["B1"] = "A title"
    pd.testing.assert_frame_equal(bc.read_table(path), CLEAN)
    with pd.ExcelWriter(path, mode="a") as book:
        CLEAN.to_excel(book, sheet_name="copy")
    with pytest.raises(ValueError, match="sheet="):
        bc.read_table(path)
    pd.testing.assert_frame_equal(bc.read_table(path, sheet="copy"), CLEAN)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a;b\n1.234;1\n2.500;2\n", {"decimal": ","}, [1234, 2500]),
        ("a;b\n1.234;1\n2.500;2\n", {"decimal": "."}, [1.234, 2.5]),
        ("a;b\n1,234;1\n2,500;0,5\n", {}, [1.234, 2.5]),
        ("a;b\n1.234,5;1\n2.500;2\n", {}, [1234.5, 2500]),
        ("a,b\n1.234,1\nn/a,2\n", {}, [1.234, float("nan")]),
        ("a,2020\n1,5\n2,6\n", {"header": 1}, [1, 2]),
        ("a,b\n01,5\n2+,6\n", {"text": "a"}, ["01", "2+"]),
    ],
)
def test_numbers_mean_what_the_file_or_the_user_says(tmp_path, text, options, expected):
    assert list(read(tmp_path, text, **options).a) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1.234;1\n2.500;2\n", "'1.234' in column 'a', line 2 could have"),
        ('a,b\n0.5,1\n"1,500",2\n', "'1,500' in column 'a', line 3 could have"),
        ('a,b\n0.5,1\n0.7,2\n"1,5",2\n', "'1,5' in column 'a', line 4"),
        ("a;b\n0.5;1,5\n0.7;2,5\n", "not consistent"),
        ("a,b\n1,5,2\n3,5,4\n", "line 2 has 3 cells"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells"),
        ("1,2\n3,4\n", "line 1 should be the header.*header=False"),
        ("a,b\ncm,kg\n1,2\n3,4\n", "'cm' in column 'a', line 2"),
        ("a,b\n5%,1\n6%,2\n", "'5%' in column 'a'"),
        ("a,a\n1,2\n", "two columns are named 'a'"),
        ("a,,c\n1,2,3\n", "column 2 has no name"),
        ("k,a,b\nx,1,2\nTotal,1,2\n", "line 3 .* total"),
        ("k,a,b\nx,1,2\ny,1,2\nSource: a survey,,\n", "line 4 .* note"),
        ('a,b\n1,"x\n2,y\n', "quotation mark"),
        ("", "no data"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)
