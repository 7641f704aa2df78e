"""A table gives the same roles, rows and predictions in each format that people save it in."""

import datetime
import io
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables import customers

openpyxl = pytest.importorskip("openpyxl")


def table(seed):
    frame = customers(seed=seed)
    frame.insert(1, "day", pd.date_range("2024-01-01", periods=len(frame)).date)
    frame.insert(2, "zip", np.resize(["02134", "10001", "94105"], len(frame)))
    frame.insert(3, "member", np.arange(len(frame)) % 3 == 0)
    frame.insert(4, "as_text", (frame.spend * 2).round(3).astype(str))
    frame.loc[7, "calls"] = None
    return frame


def save(frame, path):
    match path.suffix:
        case ".xlsx":
            frame.to_excel(path, index=False)
        case ".jsonl" | ".json":
            frame = frame.assign(day=frame.day.astype("string"))
            frame.to_json(path, orient="records", lines=path.suffix == ".jsonl")
        case _:
            frame.to_csv(path, index=False)  # This makes a zip archive for a name that says so.


def roles(client, name):
    columns = client.json("inspect", name)["inspect"]["columns"]
    return [(one["name"], one["role"], one.get("missing", 0)) for one in columns]


@pytest.mark.parametrize("suffix", [".xlsx", ".jsonl", ".json", ".zip"])
def test_roles_and_predictions_are_those_of_csv(remote, tmp_path, suffix):
    new = table(1)
    new = new.astype(object).drop(columns="churn")
    new.iloc[[0, 20]] = None
    for name in (".csv", suffix):
        save(table(0), tmp_path / f"in{name}")
        save(new, tmp_path / f"new{name}")
        remote.run("train", f"in{name}", "-o", f"model{name}.ballast")
    assert roles(remote, f"in{suffix}") == roles(remote, "in.csv")
    scores = [
        pd.read_csv(
            io.StringIO(
                remote.run(
                    "predict", f"model{model}.ballast", f"new{rows}", "-o", "-", "--decision-values"
                ).stdout
            )
        )
        for model in (".csv", suffix)
        for rows in (".csv", suffix)
    ]
    assert len(scores[0]) == len(new)
    for other in scores[1:]:
        pd.testing.assert_frame_equal(other, scores[0], atol=1e-6)


def test_a_workbook_is_oversampled_into_csv(ballast, tmp_path):
    for name in ("in.csv", "in.xlsx"):
        save(table(0), tmp_path / name)
        ballast.run("oversample", name, "-o", f"{name}.out")
    rows = [pd.read_csv(tmp_path / f"{name}.out") for name in ("in.csv", "in.xlsx")]
    pd.testing.assert_frame_equal(*rows)
    assert "does not write .xlsx" in ballast.refuses("oversample", "in.xlsx", "-o", "out.xlsx")


def test_json_lines_keep_their_rows_and_gain_new_ones(ballast, tmp_path):
    save(table(0), tmp_path / "in.jsonl")
    ballast.run("oversample", "in.jsonl", "-o", "out.jsonl")
    assert ballast.read("out.jsonl").startswith(ballast.read("in.jsonl"))
    rows = pd.read_json(tmp_path / "out.jsonl", lines=True)
    assert rows.churn.value_counts().to_dict() == {"stay": 200, "leave": 200}


def test_the_sheet_of_a_workbook_is_chosen(remote, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Données")
    sheet["B2"] = "Quarterly report"
    for row in ([], ["day", "x", "y"], [datetime.date(2024, 1, 15), 1.5, "a"], [None, 2, "b"]):
        sheet.append([None, *row])
    book.save(tmp_path / "in.xlsx")
    assert "several sheets: 'Sheet', 'Données'" in remote.refuses("inspect", "in.xlsx")
    found = remote.json("inspect", "in.xlsx", "--sheet", "Données")["inspect"]
    assert (found["format"], found["rows"]) == ("FORMAT_XLSX", 2)
    assert [one["name"] for one in found["columns"]] == ["day", "x", "y"]


def test_an_encoding_is_named_and_kept(ballast, tmp_path):
    frame = customers().replace({"leave": "ушёл", "stay": "остался"})
    frame.to_csv(tmp_path / "in.csv", index=False, encoding="cp1251")
    message = ballast.refuses("oversample", "in.csv", "-o", "out.csv")
    assert "line 2 " in message
    assert "--encoding" in message
    ballast.run("oversample", "in.csv", "-o", "out.csv", "--encoding", "windows-1251")
    assert ballast.read("out.csv").startswith(ballast.read("in.csv"))
    rows = pd.read_csv(tmp_path / "out.csv", encoding="cp1251")
    assert rows.churn.value_counts().to_dict() == {"ушёл": 200, "остался": 200}


def test_a_zip_of_several_tables_names_them(remote, tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        for name in ("train.csv", "test.csv"):
            archive.writestr(name, customers().to_csv(index=False))
    assert "'train.csv', 'test.csv'" in remote.refuses("inspect", "in.zip")


@pytest.mark.parametrize("delimiter", [";", "\t", "|", " "])
@pytest.mark.parametrize("names", [["x", "c", "label"], ["c", "label", "x"]])
def test_one_column_of_decimal_commas_is_not_split(remote, tmp_path, delimiter, names):
    frame = pd.DataFrame({"x": np.arange(20) + 0.5, "c": "a", "label": ["no", "yes"] * 10})
    frame[names].to_csv(tmp_path / "in.csv", index=False, sep=delimiter, decimal=",")
    expected = {"x": "NUMERIC", "c": "CATEGORICAL", "label": "LABEL"}
    assert roles(remote, "in.csv") == [(name, expected[name], 0) for name in names]


def test_a_key_that_the_first_row_lacks_is_not_the_label(remote, tmp_path):
    rows = ['{"x": 0.5, "left": "no"}', '{"x": 1.5, "c": "a:b", "left": "yes"}']
    (tmp_path / "in.jsonl").write_text("\n".join(rows))
    assert roles(remote, "in.jsonl") == [
        ("x", "NUMERIC", 0),
        ("c", "CATEGORICAL", 1),
        ("left", "LABEL", 0),
    ]


def save_part(frame, path):
    path.parent.mkdir(exist_ok=True)
    (frame.to_parquet if path.suffix == ".parquet" else frame.to_csv)(path, index=False)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_column_that_a_later_part_adds_is_not_taken_for_the_label(remote, tmp_path, suffix):
    frame = pd.DataFrame({"x": np.arange(20) + 0.5, "left": ["no", "no", "no", "yes"] * 5})
    save_part(frame, tmp_path / "in" / f"1{suffix}")
    save_part(frame.assign(added=["a", "b"] * 10), tmp_path / "in" / f"2{suffix}")
    for command in ("train", "oversample"):
        assert "lack its last column, 'added'" in remote.refuses(command, "in", "-o", "out")
    remote.run("oversample", "in", "-o", "out.csv", "--label", "left")
    assert pd.read_csv(tmp_path / "out.csv").left.value_counts().to_dict() == {"no": 30, "yes": 30}


def test_parts_may_store_numbers_and_text_in_different_widths(remote, tmp_path):
    (tmp_path / "in").mkdir()
    widths = [("int32", "int8", "string"), ("float32", "int64", "large_string")]
    for part, (x, n, label) in enumerate(widths):
        schema = pa.schema({"x": x, "n": n, "label": label})
        cells = {"x": [1, 2 + part / 2], "n": [3, 4 + 1000 * part], "label": ["no", "yes"]}
        pq.write_table(pa.table(cells).cast(schema), tmp_path / "in" / f"{part}.parquet")
    remote.run("oversample", "in", "-o", "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {
        "x": [1, 2, 1, 2.5],
        "n": [3, 4, 3, 1004],
        "label": ["no", "yes"] * 2,
    }


def test_a_label_of_blank_text_is_no_class(remote, tmp_path):
    labels = ["no"] * 6 + ["yes"] * 3 + ["", " "]
    pd.DataFrame({"x": np.arange(11) + 0.5, "label": labels}).to_parquet(tmp_path / "in.parquet")
    remote.run("oversample", "in.parquet", "-o", "out.parquet")
    assert list(pd.read_parquet(tmp_path / "out.parquet").label) == labels + ["yes"] * 3


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_quarters_are_dates(remote, tmp_path, suffix):
    quarters = pd.period_range("2020Q1", periods=8, freq="Q")
    frame = pd.DataFrame({"q": quarters, "x": np.arange(8) + 0.5, "label": ["no", "yes"] * 4})
    save_part(frame, tmp_path / f"in{suffix}")
    assert roles(remote, f"in{suffix}")[0] == ("q", "CARRIED", 0)


@pytest.mark.parametrize("name", ["Gesamt", ""])
@pytest.mark.parametrize("command", ["oversample", "train"])
def test_a_row_of_sums_is_no_class(remote, tmp_path, command, name):
    rows = "town,x,z,label\n" + "".join(f"Ulm,{i}.5,{i % 3},{i % 4 // 3}\n" for i in range(12))
    (tmp_path / "in.csv").write_text(f"{rows}{name},72,12,3\n")
    assert "row 13, the last, holds the sums" in remote.refuses(command, "in.csv", "-o", "out")
    remote.run(command, "in.csv", "-o", "out", "--exact-text")
    (tmp_path / "in.csv").write_text(f"{rows}{name},72,11,3\n")
    remote.run(command, "in.csv", "-o", "out")


def test_a_result_that_psql_printed_is_read(remote, tmp_path):
    text = " x   | label\n-----+-------\n 1.5 | no\n 2.5 | yes\n 3.5 | no\n(3 rows)\n\n"
    (tmp_path / "in.txt").write_text(text)
    assert roles(remote, "in.txt") == [("x", "NUMERIC", 0), ("label", "LABEL", 0)]
