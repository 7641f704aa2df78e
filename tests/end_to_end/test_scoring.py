"""New rows are read as the model's training table was, however few they are."""

import unicodedata
from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture
def score(remote):
    """Trains on one text, and returns a function that gives the predictions for another."""

    def write(name, rows):
        if isinstance(rows, pd.DataFrame):
            rows.to_parquet(remote.folder / f"{name}.parquet")
            return f"{name}.parquet"
        if isinstance(rows, Path):
            return rows
        (remote.folder / f"{name}.csv").write_text(rows, encoding="utf-8")
        return f"{name}.csv"

    def train(table, *flags):
        remote.run("train", write("train", table), "-o", "model", "-c", 10, *flags)

        def predict(rows, *flags, refused=False):
            command = ["predict", "model", write("new", rows), "-o", "out.csv", *flags]
            if refused:
                return remote.refuses(*command)
            remote.run(*command)
            return remote.read("out.csv").decode().split()[1:]

        return predict

    return train


def table(header, line, rows=40):
    """The label is yes in the odd rows."""
    lines = [line(i, i % 2) + ("no", "yes")[i % 2] for i in range(rows)]
    return "\n".join([header, *lines, ""])


def by_category(no, yes):
    return table("x,c,label", lambda i, odd: f"{i // 2 % 5}.5,{(no, yes)[odd]},")


def by_amount(spell, delimiter=","):
    """An amount of over 1,000 means yes."""
    header = delimiter.join(["x", "amount", "label"])
    return table(
        header, lambda i, odd: delimiter.join([str(i // 2 % 5), spell(5000 * odd + 7.25 * i), ""])
    )


def test_a_header_of_numbers_is_known_by_its_names(score):
    predict = score(
        table("2021,2022,label", lambda i, odd: f"{2000 + 40 * odd + i % 7},{2040 - 40 * odd},")
    )
    assert predict("2021,2022\n2041,2000\n2001,2040\n") == ["yes", "no"]
    assert predict("2022,2021\n2000,2041\n2040,2001\n") == ["yes", "no"]
    assert predict("2041,2000\n2001,2040\n") == ["yes", "no"]


def test_a_first_row_of_categories_is_no_header(score):
    predict = score(
        table("a,b,label", lambda i, odd: f"{('red', 'blue')[odd]},{'pqr'[i % 3] * 2},")
    )
    assert predict("blue,pp\nred,qq\n") == ["yes", "no"]
    assert predict("b,a\npp,blue\n") == ["yes"]


@pytest.mark.parametrize(
    ("no", "yes", "written"),
    [
        ("1.1", "1.10", "1.10"),
        ("Gold", "None", "None"),
        ("7", "007", "007"),
        ("Bern", "Zürich", unicodedata.normalize("NFD", "Zürich")),
        ("Bern", "Zürich", " ZÜRICH "),
        ("Bern", "Straße", "STRASSE"),
        ("false", "true", "1"),
    ],
)
def test_a_category_is_found_when_it_stands_alone(score, no, yes, written):
    predict = score(by_category(no, yes), "--text-columns", "c")
    assert predict(f"x,c\n1.5,{written}\n") == ["yes"]
    assert predict(f"x,c\n1.5,{no}\n") == ["no"]
    assert predict(pd.DataFrame({"x": [1.5, 1.5], "c": [written, no]})) == ["yes", "no"]


def test_names_match_in_any_case_and_form(score):
    predict = score(by_category("a1", "b2").replace("x,c,", "größe,c,"))
    assert predict(unicodedata.normalize("NFD", "C,GRÖSSE\nb2,1.5\na1,1.5\n")) == ["yes", "no"]


def test_a_comma_keeps_the_meaning_that_it_had_in_training(score):
    predict = score(by_amount(lambda v: f"{v:.2f}".replace(".", ","), ";"))
    assert predict("x;amount\n1;5,125\n") == ["no"]
    assert predict(pd.DataFrame({"x": [1], "amount": ["5,125"]})) == ["no"]
    predict = score(by_amount(lambda v: f'"{v:,.2f}"'))
    assert predict('x,amount\n1,"5,125"\n') == ["yes"]
    assert predict(pd.DataFrame({"x": [1], "amount": ["5,125"]})) == ["yes"]


def test_a_point_groups_only_where_it_did_in_training(score):
    swap = str.maketrans(".,", ",.")
    predict = score(by_amount(lambda v: f"{v:,.2f}".translate(swap), ";"))
    assert predict("x;amount\n1;5.125\n") == ["yes"]
    assert predict("x,amount\n1,5125.5\n1,5.125\n") == ["yes", "no"]


def test_a_plain_model_takes_amounts(score):
    predict = score(by_amount(str))
    assert predict('x,amount\n1,"$5,100.00"\n1,($12.50)\n') == ["yes", "no"]
    assert predict(pd.DataFrame({"x": [1, 1], "amount": ["EUR 5\u2019100.00", "EUR 3"]})) == [
        "yes",
        "no",
    ]


def test_another_unit_is_refused_until_the_column_is_stated(score):
    predict = score(by_amount(lambda v: f"${v}"))
    assert predict("x,amount\n1,5100\n1,12\n") == predict("x,amount\n1,USD 5100\n1,USD 12\n")
    assert "amounts in '€'" in predict("x,amount\n1,€5100\n", refused=True).replace('"', "'")
    assert predict("x,amount\n1,€5100\n", "--number-columns", "amount") == ["yes"]


def test_fractions_are_not_taken_for_percentages(score):
    predict = score(by_amount(lambda v: f"{v / 100}%"))
    assert predict("x,amount\n1,51\n1,0.5\n") == ["yes", "no"]
    assert "percentages" in predict("x,amount\n1,0.51\n", refused=True)
    predict = score(by_amount(lambda v: f"{v / 10_000}"))
    assert "percentages" in predict("x,amount\n1,51%\n", refused=True)


def test_fractions_above_one_are_not_taken_for_percentages(score):
    predict = score(table("x,rate,label", lambda i, odd: f"{i % 5}.5,{2.25 + 2 * odd + i / 100},"))
    assert "percentages" in predict("x,rate\n1,430%\n", refused=True)
    assert "percentages" in predict("x,rate\n1,20%\n1,430%\n", refused=True)
    assert predict("x,rate\n1,4.3%\n1,2.3%\n") == ["yes", "no"]
    assert predict(pd.DataFrame({"x": 1, "rate": ["4.3%", "2.3%"]})) == ["yes", "no"]


def test_stated_missing_values_hold_in_every_format(score):
    predict = score(by_amount(lambda v: f"{v + 3000 * (v > 100)}"), "--missing-value", "-99999")
    flags = ["--decision-values"]
    blank = predict("x,amount\n1,\n", *flags)
    assert predict("x,amount\n1,-99999\n", *flags) == blank
    assert predict(pd.DataFrame({"x": [1], "amount": [-99999.0]}), *flags) == blank
    assert predict("x,amount\n1,-99998\n", *flags) != blank


@pytest.mark.parametrize("blank", [",", '"",""', "NA,NA", " , "])
def test_a_row_of_blanks_gets_a_prediction(score, blank):
    predictions = score(by_category("a1", "b2"))(f"x,c\n1.5,b2\n{blank}\n\n1.5,a1\n{blank}\n")
    assert len(predictions) == 4
    assert predictions[::2] == ["yes", "no"]


def test_a_blank_line_is_a_row_of_a_single_column(score):
    predict = score(table("x,label", lambda i, odd: f"{50 * odd + i % 7}.5,"))
    predictions = predict("x\n52\n\n1\n\n")
    assert (len(predictions), predictions[::2]) == (3, ["yes", "no"])
    assert predict("52\n1\n") == ["yes", "no"]


def test_labels_match_in_any_case(score, remote):
    score(by_category("a1", "b2"))("x,c,Label\n1.5,b2,YES\n1.5,a1, No\n")
    summary = remote.json("evaluate", "model", "new.csv")
    assert summary["evaluate"]["metrics"]["accuracy"] == 1


def test_labels_that_match_no_class_are_refused(score):
    predict = score(by_category("a1", "b2"))
    rows = "x,c,label\n1.5,b2,ja\n1.5,a1,nein\n"
    message = predict(rows, refused=True)
    assert "none of the model's classes" in message
    assert "nein" in message
    assert predict(rows, "--ignore-label") == ["yes", "no"]


def test_a_recoded_column_is_refused_but_one_new_category_is_not(score):
    predict = score(by_category("female", "male"))
    recoded = by_category("F", "M")
    assert "is among the model's categories" in predict(recoded, refused=True)
    assert len(predict(recoded, "--allow-new-categories")) == 40
    assert len(predict(by_category("diverse", "diverse"))) == 40


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("new.txt", "2 5100\n"),
        ("new.dat", "2\t5100"),
        ("new.txt", '"x" "amount"\n"1" 2 5100\n'),
        ("new.json", '{\r\n  "amount": 5100,\r\n  "x": 2\r\n}\r\n'),
    ],
)
def test_one_row_is_enough(score, remote, name, text):
    predict = score(by_amount(str))
    (remote.folder / name).write_text(text)
    assert predict(remote.folder / name) == ["yes"]


@pytest.mark.parametrize("name", ["new.txt", "new.dat", "new"])
def test_one_column_of_numbers_is_not_libsvm_text(score, remote, name):
    predict = score(table("x,label", lambda i, odd: f"{100 * odd + i % 5},"))
    for text, expected in {"102": ["yes"], "102\n-1\n": ["yes", "no"]}.items():
        (remote.folder / name).write_text(text)
        assert predict(remote.folder / name) == expected


def workbook(remote, amounts, number_format="General"):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["x", "amount"])
    for amount in amounts:
        book.active.append([2, amount])
        book.active.cell(book.active.max_row, 2).number_format = number_format
    book.save(remote.folder / "new.xlsx")
    return remote.folder / "new.xlsx"


def test_a_workbook_is_read_with_the_decimal_mark_of_training(score, remote):
    predict = score(by_amount(lambda value: f"{value:.2f}".replace(".", ","), ";"))
    assert predict(workbook(remote, ["5,125"])) == ["no"]
    assert predict(workbook(remote, [5.125])) == ["no"]
    assert predict(workbook(remote, ["5.100,50", 5.125, 5100.5])) == ["yes", "no", "yes"]
    assert predict(workbook(remote, ["5100.5"])) == ["yes"]


@pytest.mark.parametrize("number_format", ["0%", "0.0 %"])
def test_a_workbook_gives_the_percentages_that_it_shows(score, remote, number_format):
    predict = score(by_amount(lambda value: f"{value / 100}%"))
    assert predict(workbook(remote, [0.51, 0.007], number_format)) == ["yes", "no"]
    predict = score(by_amount(lambda value: f"{value / 10000}"))
    assert predict(workbook(remote, [0.51, 0.007], number_format)) == ["yes", "no"]


def test_an_empty_string_is_scored_like_a_missing_cell(score):
    predict = score(by_category("Gold", "None"))
    assert predict(pd.DataFrame({"x": 2.5, "c": ["", None, "Gold"]})) == ["yes", "yes", "no"]


def test_a_key_in_two_spellings_is_not_taken_for_a_missing_cell(score, remote):
    predict = score(by_amount(str))
    path = remote.folder / "new.jsonl"
    path.write_text('{"x": 2, "Amount": 5100}\n{"x": 2, "Amount": 7}\n')
    assert predict(path) == ["yes", "no"]
    path.write_text('{"x": 2, "Amount": 5100}\n{"x": 2, "amount": 7}\n')
    assert "both the keys 'amount' and 'Amount'" in predict(path, refused=True)
