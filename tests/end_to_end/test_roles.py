"""Every command reads a table's columns alike: their roles, spellings and stray cells."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather

ROWS = 240
SAVERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "arrow": lambda frame, path: frame.to_feather(path),
}


@pytest.fixture(params=SAVERS)
def save(request, tmp_path):
    """Saves a frame in each format in turn, and gives the file's name."""

    def write(frame, stem="in"):
        SAVERS[request.param](frame, tmp_path / f"{stem}.{request.param}")
        return f"{stem}.{request.param}"

    return write


def base():
    rare = np.arange(ROWS) % 12 == 0
    weight = np.random.default_rng(0).normal(50 + 20 * rare, 5).round(2)
    return pd.DataFrame({"weight": weight, "y": np.where(rare, "Yes", "No")})


def roles(summary):
    return {column["name"]: column["role"] for column in summary["columns"]}


def printed(remote, *arguments):
    return pd.read_csv(io.StringIO(remote.run(*arguments, "-o", "-").stdout))


def test_each_command_gives_the_same_roles_before_and_after_oversampling(remote, save):
    row = np.arange(ROWS)
    frame = base().assign(
        policy_number=1000.0 + row,
        customer_id=row // 3,
        holder=[f"holder {i} x" for i in row],  # Too few to tell in the small class alone.
        signup=20240101 + row % 28,
        store=np.where(row % 5 < 2, 7, 9),
        number_of_calls=row * 7 % 11,
    )
    expected = dict.fromkeys(["policy_number", "customer_id", "holder"], "IDENTIFIER") | {
        "signup": "CARRIED",
        "store": "CATEGORICAL",
        "weight": "NUMERIC",
        "number_of_calls": "NUMERIC",
        "y": "LABEL",
    }
    name = save(frame)
    assert roles(remote.json("oversample", name, "-o", "out.csv")["oversample"]) == expected
    assert roles(remote.json("train", name, "-o", "model")["train"]) == expected
    for table in (name, "out.csv"):
        assert roles(remote.json("inspect", table)["inspect"]) == expected
    new = pd.read_csv(remote.folder / "out.csv")[ROWS:]
    assert set(new.store) == {7, 9}
    assert set(new.signup) <= set(frame.signup[frame.y == "Yes"])
    assert new.customer_id.isna().all()


def test_keys_of_folders_are_never_interpolated(remote):
    base().assign(k=np.where(np.arange(ROWS) % 5 < 2, 7, 9)).to_parquet(
        remote.folder / "lake", partition_cols=["k"]
    )
    remote.run("oversample", "lake", "-o", "out.parquet")
    assert set(pd.read_parquet(remote.folder / "out.parquet").k) == {7, 9}
    assert roles(remote.json("inspect", "out.parquet")["inspect"])["k"] == "CATEGORICAL"


def with_variants():
    frame = base().assign(tier=np.where(np.arange(ROWS) % 24 < 12, "Gold", "Zürich"))
    frame.loc[0, ["y", "tier"]] = "yes", "gold "
    frame.loc[12, ["y", "tier"]] = "YES ", "Zu\u0308rich"
    return frame


def test_new_rows_have_the_commonest_spelling_and_originals_keep_theirs(remote, save):
    frame = with_variants()
    name = save(frame)
    remote.run("oversample", name, "-o", "out.parquet")
    out = pd.read_parquet(remote.folder / "out.parquet")
    assert len(out) == 2 * (frame.y == "No").sum()
    assert set(out.y[ROWS:]) == {"Yes"}
    assert set(out.tier[ROWS:]) == {"Gold", "Zürich"}
    assert (out.y[0], out.tier[12]) == ("yes", "Zu\u0308rich")
    exact = remote.json("oversample", name, "-o", "out.csv", "--exact-text")["oversample"]
    assert len(exact["classes"]) == 4


def test_a_model_matches_any_spelling(remote, save):
    frame = with_variants()
    remote.run("train", save(frame), "-o", "model")
    loud = save(frame.assign(y=frame.y.str.upper(), tier=frame.tier.str.upper()), "loud")
    flags = ["--decision-values", "--output-format", "csv"]
    expected = printed(remote, "predict", "model", save(frame), *flags)
    assert set(expected.prediction) == {"Yes", "No"}
    assert printed(remote, "predict", "model", loud, *flags).equals(expected)
    assert "'GOLD'" in remote.refuses("predict", "model", loud, "-o", "out.csv", "--exact-text")
    measured = remote.json("evaluate", "model", loud, "--positive", "yes")["evaluate"]
    right = expected.prediction.str.lower() == frame.y.str.lower().str.strip()
    assert measured["metrics"]["accuracy"] == pytest.approx(right.mean())


@pytest.mark.parametrize("command", ["oversample", "train", "tune"])
def test_letters_that_differ_in_case_need_a_decision(remote, command):
    base().assign(grade=["a", "A", "b"] * (ROWS // 3)).to_csv(remote.folder / "in.csv", index=False)
    message = remote.refuses(command, "in.csv", "-o", "out")
    assert "column 'grade' has both 'A' and 'a'" in message
    assert "--exact-text" in message


@pytest.mark.parametrize("command", ["oversample", "train"])
def test_a_stray_cell_is_named_and_both_ways_out_work(remote, save, command):
    frame = base().astype(str).assign(height=np.arange(ROWS) % 9)
    frame.loc[7, "weight"] = "12 kg"
    name = save(frame)
    cell = "row 8, column 'weight': '12 kg'"
    assert cell in remote.refuses(command, name, "-o", "out")
    assert cell in remote.json("inspect", name)["warnings"][0]
    remote.run(command, name, "-o", "out", "--carry", "weight")
    if name.endswith("csv"):
        mended = [name, "--missing-value", "12 kg"]
    else:
        mended = [save(frame.replace("12 kg", None), "mended")]
    assert roles(remote.json(command, *mended, "-o", "out")[command])["weight"] == "NUMERIC"


def test_numbers_stored_as_text_are_interpolated(remote):
    frame = base()
    frame.to_parquet(remote.folder / "numbers.parquet")
    frame.astype(str).to_parquet(remote.folder / "text.parquet")
    as_csv = ["--output-format", "csv"]
    expected = printed(remote, "oversample", "numbers.parquet", *as_csv)
    assert printed(remote, "oversample", "text.parquet", *as_csv).equals(expected)


@pytest.mark.parametrize(("ids", "copies"), [(200, 1), (200, 3), (1500, 8)])
def test_a_label_that_is_partly_an_identifier_is_refused(remote, ids, copies):
    labels = [*range(1, ids + 1)] * copies + [0] * 5000
    text = "x,label\n" + "".join(f"{i % 97},{label}\n" for i, label in enumerate(labels))
    message = remote.refuses("oversample", "-", "-o", "out", input=text)
    assert f"has {ids + 1} distinct values" in message
    assert "an identifier rather than classes" in message
    few = remote.json("oversample", "-", "-o", "out", "--count", "1=20", input=text)
    assert few["oversample"]["rows_added"] == 20 - copies


def test_a_dictionary_of_string_views_is_a_category(remote):
    table = pa.table(base())
    views = pa.DictionaryArray.from_arrays(
        pa.array(np.arange(ROWS) % 5 % 2, pa.uint32()), pa.array(["up", "down"], pa.string_view())
    )  # As Polars writes a Categorical.
    feather.write_feather(table.add_column(0, "way", views), remote.folder / "in.arrow")
    out = printed(remote, "oversample", "in.arrow", "--output-format", "csv")
    assert out.way[:ROWS].tolist() == views.to_pylist()
    assert set(out.way[ROWS:]) == {"up", "down"}
