"""`predict --keep` and `predict --bad-rows`."""

import csv
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables import blobs, customers

HEADER = "customer_id,spend,calls,months,plan"


@pytest.fixture
def trained(remote):
    customers().to_csv(remote.folder / "train.csv", index=False)
    remote.run("train", "train.csv", "-o", "model", "--probability")
    return remote


def rows_of(text, **dialect):
    return list(csv.reader(io.StringIO(text), **dialect))


def predict(ballast, text, *flags):
    (ballast.folder / "new.csv").write_text(text)
    ballast.run("predict", "model", "new.csv", "-o", "out.csv", *flags)
    return rows_of(ballast.read("out.csv").decode())


def test_kept_cells_stay_as_they_are_spelled(trained):
    text = (
        f"{HEADER},version,country,note,long\n"
        '007,1.50,+2,5,max,1.10,NA,"a, ""b""\nc",123456789012345678901234\n'
        "010,$3,2e0,05,PLUS,1.1,DE,,1\n"
    )
    given = rows_of(text)
    plain = predict(trained, text, "--probability")
    kept = predict(trained, text, "--probability", "--keep", ",".join(reversed(given[0])))
    assert kept == [row[::-1] + own for row, own in zip(given, plain, strict=True)]


def test_kept_columns_have_their_types_in_parquet(remote):
    frame = blobs().assign(code="007", when=pd.Timestamp("2024-03-01 12:00"))
    frame.to_csv(remote.folder / "in.csv", index=False)
    frame.to_parquet(remote.folder / "in.parquet")
    remote.run("train", "in.csv", "-o", "model")
    for name, kept in ("in.csv", ["code", "x1", "label"]), ("in.parquet", ["when", "code", "x0"]):
        flags = ["-o", "out.parquet", "--keep", ",".join(kept)]
        remote.run("predict", "model", name, *flags)
        found = pd.read_parquet(remote.folder / "out.parquet")
        assert list(found) == [*kept, "prediction"]
        pd.testing.assert_frame_equal(found[kept], frame[kept])


def test_kept_cells_stay_beside_their_rows_in_a_large_stored_result(remote):
    frame = blobs(40_000, 20_000)
    frame.insert(0, "id", [f"{i:08}" for i in range(len(frame))])
    frame["rate"] = [f"{i % 97}.50" for i in range(len(frame))]
    frame.head(200).to_csv(remote.folder / "train.csv", index=False)
    remote.run("train", "train.csv", "-o", "model", "--kernel", "linear", "--carry", "rate")
    found = predict(remote, frame.to_csv(index=False), "--keep", "id,rate")
    assert [row[:2] for row in found[1:]] == frame[["id", "rate"]].values.tolist()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--keep", "client"], "there is no --keep column 'client'"),
        (["--keep", "spend,2"], "--keep lists column 'spend' twice"),
        (["--keep", "prediction"], "the result has a column of that name"),
        (["--keep", "reason", "--bad-rows", "null"], "the result has a column of that name"),
        (["--keep", "spend", "--output-format", "libsvm"], "LIBSVM text has no named columns"),
    ],
)
def test_columns_that_cannot_be_kept_are_refused(trained, flags, message):
    (trained.folder / "new.csv").write_text(f"{HEADER},prediction,reason\nC1,1,2,5,max,a,b\n")
    assert message in trained.refuses("predict", "model", "new.csv", "-o", "out", *flags)


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        ("lots", "'lots' is not a number"),
        ('"1,2,3"', "'1,2,3' is not a number"),
        ("-inf", "'-inf' is infinite"),
        ("1e300", "'1e+300' is too large"),
    ],
)
def test_a_bad_cell_costs_only_its_row(trained, cell, fault):
    good = ["A,0.5,1.25,5,max", "C,NA,2.5,6,plus", "D,3.125,,7,basic"]
    flags = ["--keep", "customer_id", "--probability", "--decision-values"]
    expected = predict(trained, "\n".join([HEADER, *good]), *flags)
    text = "\n".join([HEADER, good[0], f"B,{cell},1,5,max", *good[1:]])
    found = predict(trained, text, *flags, "--bad-rows", "null")
    assert found.pop(2) == ["B", "", "", "", "", f"column 'spend': {fault}"]
    assert [row[:-1] for row in found] == expected
    assert [row[-1] for row in found] == ["reason", "", "", ""]

    job = trained.json("predict", "model", "new.csv", "-o", "other.csv", "--bad-rows", "null")
    assert (job["predict"]["rows"], job["predict"]["bad_rows"]) == (3, 1)
    assert "row 2, column 'spend'" in job["warnings"][0]
    assert "--bad-rows null" in trained.refuses("predict", "model", "new.csv", "-o", "third.csv")


def write_amounts(command, name, spell, odd=None):
    amounts = [spell(f"{10 + 1.75 * i:.2f}") for i in range(40)]
    amounts[3] = odd or amounts[3]
    frame = pd.DataFrame({"amount": amounts, "calls": [i * i % 7 / 4 for i in range(40)]})
    frame["label"] = [i > 25 for i in range(40)]
    (frame.to_parquet if name.endswith("parquet") else frame.to_csv)(
        command.folder / name, index=False
    )
    return name


def with_comma(amount):
    return amount.replace(".", ",")


@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
@pytest.mark.parametrize(
    ("trained_as", "given_as", "odd"),
    [
        (with_comma, str, "12,5"),
        (str, with_comma, "12.5"),
        (str, str, "5%"),
        (lambda amount: amount.partition(".")[0], lambda amount: amount.partition(".")[0], "5%"),
        ("${}".format, "${}".format, "€5"),
        ("${}".format, str, "€5"),
        ("{}%".format, "{}%".format, "0.5"),
    ],
)
def test_a_cell_in_another_notation_is_the_bad_one(remote, name, trained_as, given_as, odd):
    remote.run("train", write_amounts(remote, "in.csv", trained_as), "-o", "model")
    job = ["predict", "model", name, "-o", "out.parquet", "--decision-values"]
    write_amounts(remote, name, given_as)
    remote.run(*job)
    expected = pd.read_parquet(remote.folder / "out.parquet")

    write_amounts(remote, name, given_as, odd)
    message = remote.refuses(*job)
    assert all(part in message for part in ["'amount'", f"'{odd}'", "--bad-rows null"])
    remote.run(*job, "--bad-rows", "null")
    found = pd.read_parquet(remote.folder / "out.parquet")
    assert found.reason.dropna().index.tolist() == [3]
    assert f"'{odd}'" in found.reason[3]
    assert (
        found.drop(index=3, columns="reason").values.tolist()
        == expected.drop(index=3).values.tolist()
    )


def test_a_column_in_another_unit_is_wrong_as_a_whole(remote):
    remote.run("train", write_amounts(remote, "in.csv", "${}".format), "-o", "model")
    write_amounts(remote, "new.csv", "€{}".format, odd="$5")
    message = remote.refuses("predict", "model", "new.csv", "-o", "out.csv", "--bad-rows", "null")
    assert "holds amounts in '€'" in message


def test_every_row_may_be_bad_and_a_reason_names_each_cell(trained):
    found = predict(trained, f"{HEADER}\nA,x,y,5,max\n", "--bad-rows", "null")
    reason = "column 'spend': 'x' is not a number; column 'calls': 'y' is not a number"
    assert found == [["prediction", "reason"], ["", reason]]


def test_evaluate_has_no_such_option_to_advise(trained):
    (trained.folder / "new.csv").write_text(f"{HEADER},churn\nA,x,1,5,max,stay\n")
    assert "bad" not in trained.refuses("evaluate", "model", "new.csv")


def test_bad_vectors_and_a_bad_label_of_a_regression(remote):
    rows = np.random.default_rng(0).normal(size=(50, 3))
    table = pa.table({"features": list(rows), "label": rows[:, 0]})
    pq.write_table(table, remote.folder / "train.parquet")
    remote.run("train", "train.parquet", "-o", "model", "--type", "epsilon-svr")
    vectors = [[1.0, 2, 3], [1.0, 2], [1.0, np.inf, 3], [1.0, 2, 3]]
    table = pa.table({"features": vectors, "label": ["1", "1", "1", "soon"]})
    pq.write_table(table, remote.folder / "new.parquet")
    job = remote.json("predict", "model", "new.parquet", "-o", "out.parquet", "--bad-rows", "null")
    found = pq.read_table(remote.folder / "out.parquet").to_pydict()
    assert found["prediction"][0] is not None
    assert found["prediction"] == [found["prediction"][0], None, None, found["prediction"][0]]
    assert found["reason"] == [
        None,
        "column 'features': the vector has 2 elements where 3 are expected",
        "column 'features': 'inf' is infinite",
        None,
    ]
    assert job["predict"]["labelled_rows"] == 1


def test_spelled_classes_keep_their_spelling_beside_nulls(remote):
    blobs().replace({"label": {1: "+1", 0: "-1"}}).to_csv(remote.folder / "in.csv", index=False)
    remote.run("train", "in.csv", "-o", "model")
    found = predict(remote, "x0,x1,x2,x3\n2,2,2,2\nx,2,2,2\n", "--bad-rows", "null", "--keep", "x0")
    assert [row[:2] for row in found] == [["x0", "prediction"], ["2", "+1"], ["x", ""]]
