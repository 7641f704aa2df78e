"""A few cells with another decimal mark do not change what the other cells mean."""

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
    assert "only 40 cells of the table have a decimal comma" in message
    assert "--decimal" in message


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
@pytest.mark.parametrize("column", ["income", "age"])
def test_training_asks_if_one_cell_would_decide(remote, name, column):
    write(remote, customers("{:,}".format), name, **{column: ["41,5"]})
    message = remote.refuses("train", name, "-o", "model")
    assert "column 'income' may have three decimals or grouped thousands" in message
    assert "--decimal" in message


@pytest.mark.parametrize(
    ("spell", "delimiter", "strays"),
    [
        (lambda amount: swapped(f"{amount:,}"), ";", {"age": ["41,0"]}),
        (lambda amount: swapped(f"{amount / 1000}"), ";", {}),
        (lambda amount: swapped(f"{amount / 1000}"), ",", {}),
    ],
    ids=["grouped", "without last zeros", "between commas"],
)
def test_tables_that_do_have_decimal_commas_are_read(remote, spell, delimiter, strays):
    plain = customers(str)
    plain.loc[STRAY_ROW, "age"] = "41"
    remote.run("train", write(remote, plain, "plain.csv"), "-o", "model")
    expected = scores(remote, "plain.csv")
    local = plain.assign(income=customers(spell).income)
    remote.run("train", write(remote, local, "in.csv", delimiter, **strays), "-o", "model")
    np.testing.assert_allclose(scores(remote, "in.csv"), expected, atol=0.01)
