"""Numbers as people write them, in headers and in cells, give the clean table's result."""

import re

import pandas as pd
import pytest

ROWS = 60
VALUES = [(-1) ** (i % 5 == 0) * (i * 7919 % 5000 + 1 + 0.25 * (i % 4)) for i in range(ROWS)]
LABELS = ["rare" if i % 4 == 0 else "usual" for i in range(ROWS)]
SWAP = str.maketrans(".,", ",.")

# How a value is written, and what every new cell must look like.
NOTATIONS = {
    "sign first": (
        lambda v: f"{'-' * (v < 0)}${abs(v):,.2f}",
        r"-?\$\d{1,3}(,\d{3})*\.\d\d",
    ),
    "brackets": (
        lambda v: f"(${-v:,.2f})" if v < 0 else f"${v:,.2f}",
        r"\$[\d,]+\.\d\d|\(\$[\d,]+\.\d\d\)",
    ),
    "swiss": (lambda v: f"{v:,.2f}".replace(",", "\u2019"), r"-?\d{1,3}(\u2019\d{3})*\.\d\d"),
    "code": (lambda v: f"EUR {v:.2f}", r"EUR -?\d+\.\d\d"),
    "percent": (lambda v: f"{v:.2f}%", r"-?\d+\.\d\d%"),
    "german": (lambda v: f"{v:,.2f} €".translate(SWAP), r"-?\d{1,3}(\.\d{3})*,\d\d €"),
}


def frame(spell):
    x = [i % 7 + 0.5 for i in range(ROWS)]
    return pd.DataFrame({"x": x, "amount": [spell(v) for v in VALUES], "label": LABELS})


def save(table, path):
    table.to_parquet(path) if path.suffix == ".parquet" else table.to_csv(path, index=False)


def decisions(ballast, name):
    ballast.run("train", name, "-o", "model")
    ballast.run("predict", "model", name, "-o", "scores.csv", "--decision-values")
    return ballast.read("scores.csv")


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("notation", NOTATIONS)
def test_amounts_are_numbers_and_new_rows_are_written_like_them(remote, notation, suffix):
    spell, pattern = NOTATIONS[notation]
    save(frame(float), remote.folder / "clean.csv")
    save(frame(spell), remote.folder / f"in{suffix}")
    assert decisions(remote, f"in{suffix}") == decisions(remote, "clean.csv")

    remote.run("oversample", f"in{suffix}", "-o", f"out{suffix}")
    out = remote.folder / f"out{suffix}"
    new = (pd.read_parquet(out) if suffix == ".parquet" else pd.read_csv(out))["amount"][ROWS:]
    assert len(set(new) - set(frame(spell)["amount"])) > 10
    assert [cell for cell in new if not re.fullmatch(pattern, cell)] == []


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("odd", ["€12.00", "12%"])
def test_a_column_of_mixed_units_is_refused(remote, odd, suffix):
    table = frame(lambda v: f"${v:.2f}")
    table.loc[7, "amount"] = odd
    save(table, remote.folder / f"in{suffix}")
    assert odd in remote.refuses("train", f"in{suffix}", "-o", "model")


@pytest.mark.parametrize("delimiter", ["\t", "|", ";"])
def test_three_digits_after_a_point_beside_a_whole_number_need_the_mark_stated(remote, delimiter):
    cells = ["12.500", "850", "3.250", "999"] * 3
    lines = [f"{cell}{delimiter}{'ab'[i % 3 == 0]}" for i, cell in enumerate(cells)]
    (remote.folder / "in.txt").write_text("\n".join([f"price{delimiter}label", *lines, ""]))
    assert "--decimal" in remote.refuses("oversample", "in.txt", "-o", "out.csv", "-k", 1)
    remote.run("oversample", "in.txt", "-o", "out.parquet", "-k", 1, "--decimal", ",")
    assert list(pd.read_parquet(remote.folder / "out.parquet")["price"][:2]) == [12500, 850]


@pytest.mark.parametrize("header", ["900,902,Class", "0,1,label", "2023,2021,y"])
def test_a_header_of_mostly_numbers_is_no_row(remote, header):
    lines = [
        f"{7 + i * 0.37:.2f},{9 - i * 0.11:.2f},{('oak', 'elm')[i % 3 == 0]}" for i in range(12)
    ]
    (remote.folder / "in.csv").write_text("\n".join([header, *lines, ""]))
    remote.run("oversample", "in.csv", "-o", "out.parquet", "-k", 1)
    balanced = pd.read_parquet(remote.folder / "out.parquet")
    assert list(balanced.columns) == header.split(",")
    assert balanced.iloc[:, -1].value_counts().to_dict() == {"oak": 8, "elm": 8}


def test_a_first_line_that_may_be_a_header_or_a_row_needs_a_decision(remote):
    lines = [f"{7 + i * 0.37:.2f},{9 - i * 0.11:.2f},{'ab'[i % 3 == 0]}" for i in range(12)]
    (remote.folder / "in.csv").write_text("\n".join(["0.5,1.0,kind", *lines, ""]))
    assert "--header or --no-header" in remote.refuses("oversample", "in.csv", "-o", "out.csv")


def test_new_rows_of_an_r_table_get_row_names_of_their_own(remote):
    lines = [f'"{3 * i + 1}" {i}.5 "{LABELS[i]}"' for i in range(ROWS)]
    (remote.folder / "in.txt").write_text("\n".join(['"x" "label"', *lines, ""]))
    remote.run("oversample", "in.txt", "-o", "out.txt")
    names = [line.split()[0] for line in remote.read("out.txt").decode().splitlines()[1:]]
    assert len(set(names)) == len(names) == 90
    assert all(re.fullmatch(r'"\d+"', name) for name in names)
