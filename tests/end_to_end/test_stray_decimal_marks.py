"""A few cells with another decimal mark do not change what the other cells mean."""

import re

import numpy as np
import pandas as pd
import pytest

ROWS = 200
STRAY_ROW = 3


def swapped(text):
    return text.translate(str.maketrans(".,", ",."))


# Each writes every amount in a way that could be read with either decimal mark.
NOTATIONS = {
    "dollars": ("${:,}".format, ",", "1.234,50"),
    "grouped": ("{:,}".format, ",", "12,5"),
    "three decimals": (lambda amount: f"{amount / 1000:.3f}", ",", "2,5"),
    "euros": (lambda amount: swapped(f"{amount:,} €"), ";", "950.50 €"),
}


def customers(spell):
    random = np.random.default_rng(0)
    amounts = random.integers(1000, 100_000, ROWS)
    ages = random.integers(20, 70, ROWS).astype(str)
    return pd.DataFrame({"income": map(spell, amounts), "age": ages, "label": amounts > 60_000})


def write(ballast, frame, name, delimiter=",", **strays):
    frame = frame.copy()
    for column, cells in strays.items():
        frame.loc[STRAY_ROW : STRAY_ROW + len(cells) - 1, column] = cells
    if name.endswith(".parquet"):
        frame.to_parquet(ballast.folder / name)
    elif name.endswith(".xlsx"):
        frame.to_excel(ballast.folder / name, index=False)
    else:
        frame.to_csv(ballast.folder / name, sep=delimiter, index=False)
    return name


def scores(ballast, name, *flags):
    ballast.run("predict", "model", name, "-o", "out.parquet", "--decision-values", *flags)
    return pd.read_parquet(ballast.folder / "out.parquet").decision


@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
@pytest.mark.parametrize("rows", [ROWS, 6])
@pytest.mark.parametrize("notation", NOTATIONS)
def test_the_other_rows_keep_their_predictions(remote, notation, rows, name):
    spell, delimiter, stray = NOTATIONS[notation]
    frame = customers(spell)
    mark = "," if delimiter == ";" else "."
    remote.run("train", write(remote, frame, "in.csv", delimiter), "-o", "model", "--decimal", mark)
    expected = scores(remote, "in.csv")[:rows].drop(STRAY_ROW)

    write(remote, frame[:rows], name, delimiter, income=[stray])
    message = remote.refuses("predict", "model", name, "-o", "refused.csv")
    assert f"'{stray}'" in message
    assert "--bad-rows null" in message
    assert scores(remote, name, "--bad-rows", "null").dropna().equals(expected)

    write(remote, frame[:rows], name, delimiter, age=["41.5" if mark == "," else "41,5"])
    for flags in [], ["--bad-rows", "null"]:
        assert scores(remote, name, *flags).drop(STRAY_ROW).equals(expected)


@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
def test_prediction_asks_if_many_cells_disagree(remote, name):
    frame = customers("{:,}".format)
    remote.run("train", write(remote, frame, "in.csv"), "-o", "model")
    write(remote, frame, name, income=["12,5"] * 40)
    message = remote.refuses("predict", "model", name, "-o", "out.csv", "--bad-rows", "null")
    assert "too few cells tell which" in message
    assert "--decimal" in message


@pytest.mark.parametrize("column", ["income", "age"])
@pytest.mark.parametrize("rows", [ROWS, 20])
@pytest.mark.parametrize(
    ("name", "delimiter", "notation"),
    [
        ("in.csv", ",", "grouped"),
        ("in.csv", ";", "three decimals"),
        ("in.tsv", "\t", "three decimals"),
        ("in.parquet", ",", "grouped"),
        ("in.xlsx", ",", "grouped"),
    ],
)
def test_one_cell_does_not_decide_for_the_others(remote, name, delimiter, notation, rows, column):
    frame = customers(NOTATIONS[notation][0])[:rows]
    write(remote, frame, name, delimiter, **{column: ["41,5"]})
    message = remote.refuses("train", name, "-o", "model")
    assert "column 'income' may have three decimals or grouped thousands" in message
    assert "--decimal" in message
    if name.endswith("sv"):
        remote.run("train", write(remote, customers(str), "plain.csv"), "-o", "model")
        assert "--decimal" in remote.refuses("predict", "model", name, "-o", "out.csv")


def income_in(ballast, name):
    """What `inspect` says of that column in a model that is trained on the file."""
    ballast.run("train", name, "-o", "model")
    return re.search(r"^  income .*", ballast.run("inspect", "model").stdout, re.MULTILINE)[0]


@pytest.mark.parametrize("name", ["in.csv", "in.parquet", "in.xlsx"])
@pytest.mark.parametrize("strays", [{}, {"age": ["41.5"]}], ids=["clean", "stray"])
def test_another_column_shows_a_decimal_comma(remote, name, strays):
    frame = customers(NOTATIONS["three decimals"][0]).assign(height="170.5")
    frame = frame[["income", "age", "height", "label"]]
    expected = income_in(remote, write(remote, frame, "plain.csv"))
    local = frame.assign(income=frame.income.map(swapped), height="170,5")
    assert income_in(remote, write(remote, local, name, ";", **strays)) == expected


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("spell", "cell"),
    [
        (lambda amount: f"{amount / 1000}", "12.5"),
        (NOTATIONS["three decimals"][0], "0.125"),
        ("{:,}".format, "1,234.50"),
        ("{:,}".format, "1,234,500"),
    ],
    ids=["without last zeros", "below 1", "cents", "millions"],
)
def test_clean_columns_show_their_own_mark(remote, spell, cell, delimiter):
    frame = customers(spell)
    frame.loc[STRAY_ROW, "income"] = cell
    plain = frame.assign(income=frame.income.str.replace(",", "").astype(float))
    expected = income_in(remote, write(remote, plain, "plain.parquet"))
    for rows in frame, frame.assign(income=frame.income.map(swapped)):
        assert income_in(remote, write(remote, rows, "in.csv", delimiter)) == expected


def test_the_stored_numbers_of_a_workbook_are_not_in_doubt(remote):
    frame = customers(lambda amount: (amount | 1) / 1000).assign(age="41,5")
    expected = income_in(remote, write(remote, frame, "in.parquet"))
    assert income_in(remote, write(remote, frame, "in.xlsx")) == expected


def test_fixed_decimals_below_1_explain_another_column(remote):
    frame = customers(NOTATIONS["three decimals"][0])
    expected = income_in(remote, write(remote, frame, "plain.csv"))
    assert income_in(remote, write(remote, frame, "in.tsv", "\t", age=["0.120"])) == expected


@pytest.mark.parametrize("column", ["income", "age"])
@pytest.mark.parametrize(
    ("delimiter", "spell", "stray"), [(",", swapped, "41.5"), (";", str, "41,5")]
)
def test_a_stray_does_not_settle_a_file_that_is_in_doubt(remote, delimiter, spell, stray, column):
    frame = customers(NOTATIONS["three decimals"][0])
    local = frame.assign(income=frame.income.map(swapped))
    remote.run("train", write(remote, local, "in.csv", ";"), "-o", "model", "--decimal", ",")
    for strays in {}, {column: [stray]}:
        write(remote, frame.assign(income=frame.income.map(spell)), "new.csv", delimiter, **strays)
        assert "--decimal" in remote.refuses("predict", "model", "new.csv", "-o", "out.csv")
