"""`ballast inspect`, and what it shows of how files are read."""

import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

SAVED = """Customers, third quarter
id;spend;plan;joined;churn
1;1,5;basic;2024-01-02;Yes
2;;plus;2024-01-03;no
3;?;;2024-01-04;no
4;1.234,5;plus;2024-01-05;no
5;7;plus;2024-01-06;
"""


def columns(summary):
    return [(one["name"], one["type"], one["role"], one["missing"]) for one in summary["columns"]]


def classes(summary):
    return {one["label"]: one["rows"] for one in summary["classes"]}


def test_describes_a_table(ballast):
    (ballast.folder / "in.txt").write_text(SAVED)
    job = ballast.json("inspect", "in.txt")
    summary = job["inspect"]
    assert (summary["format"], summary["rows"], summary["label"]) == ("FORMAT_CSV", 5, "churn")
    assert columns(summary) == [
        ("id", "int64", "IDENTIFIER", 0),
        ("spend", "double", "NUMERIC", 2),
        ("plan", "string", "CATEGORICAL", 1),
        ("joined", "string", "CARRIED", 0),
        ("churn", "string", "LABEL", 1),
    ]
    assert list(classes(summary).items()) == [("no", 3), ("Yes", 1)]
    assert summary["imbalance_ratio"] == 3

    text = ballast.run("inspect", "-", input=SAVED).stdout
    assert text.startswith("5 rows of 5 columns\n")
    for line in ("spend +double +numeric +2", "no +3 +60.0%", "Imbalance +3.00 to 1"):
        assert re.search(line, text)
    assert "csv, delimited by ';', with a header, in utf-8" in text
    assert list(ballast.files()) == [ballast.folder / "in.txt"]


def test_takes_the_flags_of_columns(remote):
    flags = ["--label", "plan", "--carry", "churn", "--categorical", "id"]
    summary = remote.json("inspect", "-", *flags, input=SAVED)["inspect"]
    roles = [one["role"] for one in summary["columns"]]
    assert roles == ["CATEGORICAL", "NUMERIC", "LABEL", "CARRIED", "CARRIED"]
    assert "no label column 'x'" in remote.refuses("inspect", "-", "--label", "x", input=SAVED)
    assert "excludes" in remote.refuses("inspect", "-", "--header", "--no-header")


def test_the_way_of_escaping_quotes_may_be_stated(remote):
    text = 'x,y\n1,"a\\\\b"\n'
    for how, label in [("doubled", "a\\\\b"), ("backslash", "a\\b")]:
        summary = remote.json("inspect", "-", "--escape", how, input=text)["inspect"]
        assert list(classes(summary)) == [label]


def test_a_table_without_classes_is_still_described(remote):
    rows = pa.table({"x": pa.array([float("nan"), None, 1], pa.float32()), "v": [[1.0, 2.0]] * 3})
    pq.write_table(rows, remote.folder / "in.parquet")
    job = remote.json("inspect", "in.parquet")
    assert columns(job["inspect"]) == [("x", "float", "NUMERIC", 2), ("v", "vector", "NUMERIC", 0)]
    assert job["inspect"]["columns"][1]["size"] == 2
    assert "cannot be the label" in job["warnings"][0]

    job = remote.json("inspect", "-", input="".join(f"{i}.5 1:1\n" for i in range(99)))
    assert (job["inspect"]["rows"], job["inspect"]["classes"]) == (99, [])
    assert "a measurement" in job["warnings"][0]
    assert remote.json("inspect", "-", input="a,b\n")["inspect"]["rows"] == 0


@pytest.mark.parametrize("command", [["inspect"], ["oversample", "-o", "o"], ["train", "-o", "o"]])
def test_labels_that_differ_in_case_or_padding_are_one(remote, command):
    labels = ["yes", "Yes", '" yes"', "no"] * 6 + ["yes"]
    text = "x,y\n" + "".join(f"{i},{label}\n" for i, label in enumerate(labels))
    found = remote.json(*command, "-", input=text)[command[0]]
    assert {one["label"] for one in found["classes"]} == {"yes", "no"}


@pytest.mark.parametrize("command", ["oversample", "train"])
def test_labels_that_are_one_number_need_a_decision(remote, command):
    labels = ["1.1", "1.10", "1.2"] * 6
    text = "x,y\n" + "".join(f"{i},{label}\n" for i, label in enumerate(labels))
    cause = "'1.1' and '1.10' are one number"
    assert cause in remote.json("inspect", "-", input=text)["warnings"][0]
    assert cause in remote.refuses(command, "-", "-o", "o", input=text)
    for flag, count in {"--text-columns": 3, "--number-columns": 2}.items():
        found = remote.json(command, "-", "-o", "o", flag, "y", input=text)[command]
        assert len(found["classes"]) == count


def test_letters_beyond_ascii_have_a_case_too(remote):
    found = remote.json("inspect", "-", input="x,y\n1,Élevé\n2,élevé\n3,bas\n")["inspect"]
    assert classes(found) == {"Élevé": 2, "bas": 1}


def test_row_names_of_r_are_no_feature(remote):
    text = '"x" "y"\n' + "".join(f'"{i + 1}" {i % 3} "{"ab"[i // 4]}"\n' for i in range(6))
    found = remote.json("inspect", "-", input=text)["inspect"]
    assert [role for _, _, role, _ in columns(found)] == ["IDENTIFIER", "NUMERIC", "LABEL"]
    balanced = remote.run("oversample", "-", "-o", "-", input=text).stdout
    assert balanced.startswith(text)
    assert classes(remote.json("inspect", "-", input=balanced)["inspect"]) == {"a": 4, "b": 4}


def test_spreadsheet_safe(ballast):
    (ballast.folder / "in.csv").write_text("x,note,y\n-1,=1+1,a\n-2,ok,b\n-3,@me,b\n")
    ballast.run("oversample", "in.csv", "-o", "out.csv", "--spreadsheet-safe")
    assert ballast.read("out.csv") == b"x,note,y\n-1,'=1+1,a\n-2,ok,b\n-3,'@me,b\n-1,'=1+1,a\n"


def spelled(label):
    label = label.strip(" '")
    return float(label) if re.fullmatch(r"[-+]?[\d.]+", label) else label


def test_public_files_have_the_rows_and_classes_that_their_readme_gives(remote, public_data):
    readme = public_data("README.md")
    entries = [line.split(" | ") for line in readme.read_text().splitlines() if line[:3] == "| `"]
    listed = {readme.parent / entry[0].strip("|` "): entry[3:5] for entry in entries}
    assert set(listed) == set(readme.parent.glob("*/*"))
    for path, (rows, stated) in listed.items():
        flags = ["--label", 1] if path.name == "letter-recognition.data" else []
        summary = remote.json("inspect", path, *flags)["inspect"]
        found = {spelled(label): count for label, count in classes(summary).items()}
        assert f"{summary['rows']:,}" == rows, path
        numbers = [int(one.replace(",", "")) for one in re.findall(r"\d[\d,]*", stated)]
        if named := re.findall(r'"(.*?)": ([\d,]+)', stated):
            assert found == {spelled(a): int(b.replace(",", "")) for a, b in named}, path
        elif "classes" in stated:
            assert [len(found), min(found.values()), max(found.values())] == numbers, path
        elif " and " in stated:
            assert list(found.values()) == numbers, path
