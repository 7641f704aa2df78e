"""Model files: compressed, damaged, exported and imported."""

import gzip
import lzma

import numpy as np
import pandas as pd
import pytest
from libsvm_tools import Libsvm, random_problem, write_rows


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(("name", "codec"), [("model.xz", lzma), ("model.gz", gzip)])
def test_a_name_asks_for_compression(ballast, name, codec):
    for model in ("model", name):
        ballast.run("train", "in.csv", "-o", model)
    assert codec.decompress(ballast.read(name)) == ballast.read("model")
    plain, packed = (ballast.run("predict", m, "in.csv", "-o", "-").stdout for m in ("model", name))
    assert plain == packed

    (ballast.folder / name).write_bytes(ballast.read(name)[:-20])
    assert "truncated" in ballast.refuses("predict", name, "in.csv", "-o", "out")


def numeric_table(folder, kind):
    """Writes the same rows as table.csv and as LIBSVM text."""
    labels, features = random_problem(1, kind)
    features = features * 3 + 10
    pd.DataFrame(features).add_prefix("x").assign(y=labels).to_csv(
        folder / "table.csv", index=False
    )
    write_rows(folder / "rows", labels, features)


@pytest.mark.parametrize(("kind", "name"), [(0, "c-svc"), (2, "one-class"), (4, "nu-svr")])
def test_a_round_trip_through_libsvms_format_changes_no_bit(ballast, kind, name):
    numeric_table(ballast.folder, kind)
    ballast.run("train", "rows", "-o", "model", "--type", name, "--probability")
    summary = ballast.json("export", "model", "--format", "libsvm", "-o", "text")["export"]
    assert summary["model_bytes"] == len(ballast.read("text"))
    ballast.run("export", "text", "--format", "ballast", "-o", "back")
    ballast.run("export", "back", "--format", "libsvm", "-o", "again")
    assert ballast.read("again") == ballast.read("text")
    flags = ["rows", "-o", "-", "--probability", "--decision-values"]
    assert len({ballast.run("predict", m, *flags).stdout for m in ("model", "text", "back")}) == 1


def test_a_libsvm_model_predicts_a_table(remote):
    numeric_table(remote.folder, 0)
    libsvm = Libsvm(remote.folder)
    libsvm.run("svm-train", "rows", "model")
    libsvm.run("svm-predict", "rows", "model", "expected")
    expected = "prediction\n" + remote.read("expected").decode()
    assert remote.run("predict", "model", "table.csv", "-o", "-").stdout == expected

    table = pd.read_csv(remote.folder / "table.csv")
    table.to_csv(remote.folder / "headless.csv", index=False, header=False)
    guessed = remote.run("predict", "model", "headless.csv", "-o", "-")
    assert guessed.stdout == expected
    assert "was taken as the label" in guessed.stderr
    table.drop(columns="y").to_csv(remote.folder / "unlabelled.csv", index=False)
    assert remote.run("predict", "model", "unlabelled.csv", "-o", "-").stdout == expected
    table.drop(columns="x0").to_csv(remote.folder / "narrow.csv", index=False)
    assert "but the model uses" in remote.refuses("predict", "model", "narrow.csv", "-o", "out")


def test_columns_without_an_index_are_named_and_then_refused(remote):
    numeric_table(remote.folder, 0)
    table = pd.read_csv(remote.folder / "table.csv")
    table.to_csv(remote.folder / "table.csv", index_label="id")
    remote.run("train", "table.csv", "-o", "model", "--scale", "none")
    assert "skip 'id'" in remote.run("export", "model", "--format", "libsvm", "-o", "text").stderr
    assert "but the model uses" in remote.refuses("predict", "text", "table.csv", "-o", "out")
    table.assign(x0=table.x0.mask(table.index == 3)).to_csv(remote.folder / "gap.csv", index=False)
    assert "row 4, column 'x0' is missing" in remote.refuses(
        "predict", "text", "gap.csv", "-o", "out"
    )


@pytest.mark.parametrize("first_index", [0, 1])
def test_lists_and_columns_meet_the_models_first_index(remote, first_index):
    labels, features = random_problem(1, 0)
    write_rows(remote.folder / "rows", labels, features, first_index)
    pd.DataFrame({"x": list(features), "y": labels}).to_parquet(remote.folder / "lists.parquet")
    pd.DataFrame(features).add_prefix("x").to_parquet(remote.folder / "columns.parquet")
    trained = remote.run("svm-train", "-g", 0.2, "rows", "model")
    assert ("start at 0" in trained.stderr) == (first_index == 0)
    expected = remote.run("predict", "model", "rows", "-o", "-").stdout
    for name in ("lists.parquet", "columns.parquet"):
        assert remote.run("predict", "model", name, "-o", "-").stdout == expected
    if first_index == 1:
        remote.run("train", "lists.parquet", "-o", "ours", "-g", 0.2, "--scale", "none")
        remote.run("export", "ours", "--format", "libsvm", "-o", "text")
        assert remote.run("predict", "text", "rows", "-o", "-").stdout == expected


def test_scaling_is_exported_as_ranges(remote):
    numeric_table(remote.folder, 3)
    remote.run("train", "table.csv", "-o", "model", "--type", "epsilon-svr")
    assert "its scaling" in remote.refuses("export", "model", "--format", "libsvm", "-o", "text")
    bare = remote.run("export", "model", "--format", "libsvm", "--bare", "-o", "text")
    assert "has lost its scaling" in bare.stderr
    remote.run("export", "model", "--format", "libsvm-ranges", "-o", "ranges")

    libsvm = Libsvm(remote.folder)
    (remote.folder / "scaled").write_text(libsvm.run("svm-scale", "-r", "ranges", "rows").stdout)
    libsvm.run("svm-predict", "scaled", "text", "theirs")
    remote.run("predict", "model", "table.csv", "-o", "ours.csv")
    ours = pd.read_csv(remote.folder / "ours.csv").prediction
    # svm-scale keeps six digits.
    np.testing.assert_allclose(np.loadtxt(remote.folder / "theirs"), ours, atol=1e-4)


@pytest.mark.usefixtures("table")
def test_export_says_all_that_it_would_lose(remote):
    remote.run("train", "in.csv", "-o", "model")
    message = remote.refuses("export", "model", "--format", "libsvm", "-o", "text")
    assert all(loss in message for loss in ("its scaling", "the categories of", "'leave'"))
    assert "--format" in remote.refuses("export", "model", "-o", "text")
    assert "replace" in remote.refuses("export", "model", "--format", "ballast", "-o", "model")


def test_a_truncated_libsvm_model_is_refused(remote):
    numeric_table(remote.folder, 0)
    remote.run("svm-train", "rows", "model")
    whole = remote.read("model")
    for size in (40, whole.rindex(b"\n", 0, -1) + 1, len(whole) - 5):
        (remote.folder / "model").write_bytes(whole[:size])
        assert "model: the model file is truncated" in remote.refuses(
            "svm-predict", "rows", "model", "out"
        )
