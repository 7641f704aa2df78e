"""`ballast inspect MODEL`."""

import gzip
import lzma
import re

import pytest
from tables import blobs

LIBSVM_MODEL = """svm_type nu_svc
kernel_type polynomial
degree 2
gamma 0.5
coef0 1
nr_class 2
total_sv 3
rho 0.25
label 1 -1
probA -2
probB 0
nr_sv 2 1
SV
0.5 1:1 3:2
0.5 2:1
-1 1:-1
"""


def describe(command, name="model"):
    return command.json("inspect", name)["inspect"]["model"]


def test_a_model_of_a_raw_table(ballast, table):
    table.loc[::9, "calls"] = None
    table.to_csv(ballast.folder / "in.csv", index=False)
    fit = ballast.json("train", "in.csv", "-o", "model", "-g", 0.25, "--probability")["train"]
    model = describe(ballast)
    assert model["format"] == "MODEL_FORMAT_BALLAST"
    assert (model["format_version"], model["model_bytes"]) == (2, len(ballast.read("model")))
    assert (model["type"], model["kernel"], model["gamma"]) == ("C_SVC", "RBF", 0.25)
    assert not {"degree", "coef0"} & set(model)
    assert (model["label"], model["positive"], model["probabilities"]) == ("churn", "leave", True)
    assert model["classes"] == [
        {"label": one["label"], "support_vectors": one["support_vectors"]} for one in fit["classes"]
    ]
    assert (model["support_vectors"], model["features"]) == (fit["support_vectors"], 7)

    columns = {one["name"]: one for one in model["columns"]}
    assert list(columns) == list(table)
    assert [one["features"] for one in columns.values()] == [0, 1, 2, 1, 3, 0]
    assert sorted(columns["plan"]["categories"]) == ["basic", "max", "plus"]
    assert columns["calls"]["fill"] == pytest.approx(table.calls.median())
    assert columns["spend"]["offset"] == pytest.approx(table.spend.mean())
    assert columns["spend"]["divisor"] == pytest.approx(table.spend.std(ddof=0))

    text = ballast.run("inspect", "model").stdout
    for line in ["customer_id +not used", "plan +categorical +3 +one-hot", "rbf, gamma = 0.25"]:
        assert re.search(line, text)


@pytest.mark.parametrize("compress", [bytes, gzip.compress, lzma.compress])
def test_a_libsvm_model(remote, compress):
    (remote.folder / "model").write_bytes(compress(LIBSVM_MODEL.encode()))
    model = describe(remote)
    assert (model["format"], model["type"]) == ("MODEL_FORMAT_LIBSVM", "NU_SVC")
    assert [model[key] for key in ["kernel", "degree", "gamma", "coef0"]] == [
        "POLYNOMIAL",
        2,
        0.5,
        1,
    ]
    assert [(one["label"], one["support_vectors"]) for one in model["classes"]] == [
        ("1", 2),
        ("-1", 1),
    ]
    assert (model["features"], model["probabilities"], model["columns"]) == (3, True, [])
    assert "LIBSVM's" in remote.run("inspect", "-", input=LIBSVM_MODEL).stdout


@pytest.mark.usefixtures("table")
def test_a_tuned_threshold(remote):
    flags = ["-c", 1, "-g", 0.1, "--oversample", "none", "--threshold", "recall=0.9"]
    tuned = remote.json("tune", "in.csv", "-o", "model.zst", *flags)["tune"]
    assert describe(remote, "model.zst")["thresholds"] == [
        {"label": "leave", "value": tuned["threshold"], "purpose": "recall=0.9"}
    ]
    assert "chosen for recall=0.9" in remote.run("inspect", "model.zst").stdout


def test_other_kinds_of_model(remote):
    frame = blobs()
    frame.assign(other=(frame.x0 > 0) * 1).to_csv(remote.folder / "in.csv", index=False)
    remote.run("train", "in.csv", "-o", "model", "--labels", "label,other")
    model = describe(remote)
    assert model["multi_label"]
    assert model["classes"] == [{"label": "label"}, {"label": "other"}]
    assert [one["role"] for one in model["columns"][-3:]] == ["NUMERIC", "LABEL", "LABEL"]
    assert "A classifier of 2 labels" in remote.run("inspect", "model").stdout

    flags = ["--label", "x0", "--type", "epsilon-svr", "--kernel", "linear"]
    remote.run("train", "in.csv", "-o", "model", *flags)
    assert re.search("regression.*1 weight vector", remote.run("inspect", "model").stdout, re.S)


@pytest.mark.usefixtures("table")
def test_a_damaged_model_and_options_for_tables_are_refused(remote):
    remote.run("train", "in.csv", "-o", "model")
    assert "is a model" in remote.refuses("inspect", "model", "--label", "churn")
    (remote.folder / "cut").write_bytes(remote.read("model")[:-9])
    assert "truncated" in remote.refuses("inspect", "cut")


@pytest.mark.parametrize("text", ["svm_type,score\nc_svc,1\n", "svm_type score\nc_svc 1\n"])
def test_a_table_about_models_is_still_a_table(remote, text):
    (remote.folder / "runs").write_text(text)
    assert remote.json("inspect", "runs")["inspect"]["rows"] == 1
