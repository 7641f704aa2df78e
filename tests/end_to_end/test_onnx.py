"""`ballast export --format onnx`, run by ONNX Runtime beside `ballast predict`."""

import numpy as np
import pandas as pd
import pytest
from libsvm_tools import random_problem, write_lines, write_rows
from tables import blobs

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


def both(ballast, test, inputs, *flags):
    """The outputs of the graph, by name, and those of the model."""
    ballast.run("export", "model", "--format", "onnx", "-o", "model.onnx")
    onnx.checker.check_model(ballast.folder / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(ballast.folder / "model.onnx")
    names = [output.name for output in session.get_outputs()]
    ballast.run("predict", "model", test, "-o", "out.parquet", "--decision-values", *flags)
    outputs = dict(zip(names, session.run(None, inputs), strict=True))
    return outputs, pd.read_parquet(ballast.folder / "out.parquet")


def train_on_mixed_table(ballast, seed, kind, flags, text_labels=False):
    """Returns the graph's inputs for test.parquet, with missing, rare and new cells."""
    labels, features = random_problem(seed, kind, rows=300)
    numbers = (features * 50 + 20).astype(np.float32)
    numbers[::11, 2] = np.nan
    colours = np.random.default_rng(0).choice(["red", "grün"], (300, 2))
    colours = colours.astype(object)
    colours[-5:] = "blue"
    colours[[3, 50, 70, 250], 1] = ["pink", "grey", "teal", "pink"]
    colours[::13, 0] = ""
    colours[[5, 205, 206, 207, 209], 0] = ["Red", "RED", "Red", " red", "?"]
    frame = pd.DataFrame(numbers).add_prefix("x").assign(a=colours[:, 0], b=colours[:, 1])
    frame.loc[frame.a == "", "a"] = None
    frame["y"] = [f"c{label}" for label in labels] if text_labels else labels
    frame[:200].to_parquet(ballast.folder / "train.parquet", index=False)
    frame[200:].to_parquet(ballast.folder / "test.parquet", index=False)
    ballast.run("train", "train.parquet", "-o", "model", *flags.split())
    return {"numbers": numbers[200:], "categories": colours[200:]}


@pytest.mark.parametrize(
    ("seed", "flags", "text_labels"),
    [
        (0, "", False),
        (3, "--kernel linear --scale minmax", True),
        (1, "--type nu-svc --kernel polynomial --degree 2 --coef0 1", True),
        (2, "--kernel sigmoid --coef0 -0.5", False),
    ],
)
def test_classifiers(remote, seed, flags, text_labels):
    inputs = train_on_mixed_table(remote, seed, 0, flags, text_labels)
    graph, model = both(remote, "test.parquet", inputs)
    assert list(graph) == ["prediction", "decision"]
    assert graph["prediction"].tolist() == model.prediction.tolist()
    decisions = model.filter(like="decision").squeeze(axis=1)
    np.testing.assert_allclose(graph["decision"], decisions, atol=1e-3)


@pytest.mark.parametrize("seed", [0, 2])
def test_probabilities(remote, seed):
    inputs = train_on_mixed_table(remote, seed, 0, "--probability")
    graph, model = both(remote, "test.parquet", inputs, "--probability")
    assert graph["prediction"].tolist() == model.prediction.tolist()
    # ONNX Runtime couples the classes by iteration, and stops at an error of 0.005.
    np.testing.assert_allclose(graph["probabilities"], model.filter(like="probability_"), atol=5e-3)


def test_a_tuned_model_keeps_its_threshold_and_its_positive_class(remote):
    frame = blobs(200, 30, features=2, distance=1).sort_values("label")
    frame["label"] = frame.label.map({0: "stay", 1: "leave"})
    frame.to_parquet(remote.folder / "in.parquet", index=False)
    remote.run("tune", "in.parquet", "-o", "model", "-c", 1, "-g", 0.1, "--probability")
    inputs = {"numbers": frame[["x0", "x1"]].to_numpy(np.float32)}
    graph, model = both(remote, "in.parquet", inputs, "--probability")
    assert graph["prediction"].tolist() == model.prediction.tolist()
    np.testing.assert_allclose(graph["decision"], model.decision, atol=1e-4)
    expected = model[["probability_leave", "probability_stay"]]
    np.testing.assert_allclose(graph["probabilities"], expected, atol=1e-4)


def test_a_column_that_float32_would_flatten_is_refused(remote):
    frame = blobs(features=2)
    frame.assign(x1=frame.x1 + 1.7e9).to_parquet(remote.folder / "in.parquet")
    remote.run("train", "in.parquet", "-o", "model")
    assert "column 'x1'" in remote.refuses("export", "model", "--format", "onnx", "-o", "m.onnx")


@pytest.mark.parametrize("flags", ["--type epsilon-svr", "--type nu-svr --kernel linear"])
def test_regression(remote, flags):
    graph, model = both(remote, "test.parquet", train_on_mixed_table(remote, 0, 3, flags))
    np.testing.assert_allclose(graph["prediction"], model.prediction, atol=1e-4)


def test_one_class_of_sparse_rows(remote):
    labels, features = random_problem(1, 2)
    write_rows(remote.folder / "train", labels[:100], features[:100])
    write_rows(remote.folder / "test", labels[100:], features[100:])
    remote.run("svm-train", "-s", 2, "train", "model")
    numbers = np.pad(features[100:], [(0, 0), (1, 0)]).astype(np.float32)
    graph, model = both(remote, "test", {"numbers": numbers})
    np.testing.assert_allclose(graph["decision"], model.decision, atol=1e-4)
    assert graph["prediction"].tolist() == model.prediction.tolist()


@pytest.mark.parametrize(
    ("lines", "flags", "message"),
    [
        ("1 0:1 1:1 2:0 / -1 0:2 1:0 2:1", "-t 4", "precomputed"),
        ("1 2000000000:1 / -1 1:1", "", "densely"),
        ("1 1:1e50 / -1 1:1", "", "float32"),
    ],
)
def test_what_onnx_cannot_hold(remote, lines, flags, message):
    write_lines(remote.folder / "data", lines)
    remote.run("svm-train", *flags.split(), "data", "model")
    assert message in remote.refuses("export", "model", "--format", "onnx", "-o", "model.onnx")
