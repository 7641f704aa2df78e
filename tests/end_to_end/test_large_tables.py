"""The models for large tables: linear ones, and those with a limit on their vectors."""

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC
from tables import blobs


@pytest.mark.parametrize("classes", [2, 4])
def test_a_linear_model_is_its_weights_and_exports_to_libsvm(remote, device, classes):
    random = np.random.default_rng(0)
    x = random.standard_normal((3000, 5))
    y = np.argmax(x[:, :classes] + random.standard_normal((3000, classes)), axis=1)
    pd.DataFrame(x).add_prefix("x").assign(label=y).to_csv(remote.folder / "in.csv", index=False)
    flags = ["--kernel", "linear", "--scale", "none", "--tolerance", 1e-6, "--device", device]
    summary = remote.json("train", "in.csv", "-o", "model", *flags)["train"]
    assert summary["support_vectors"] > 1000
    assert summary["model_bytes"] < 1000
    remote.run("predict", "model", "in.csv", "-o", "out.csv")
    predicted = pd.read_csv(remote.folder / "out.csv").prediction
    assert (predicted == SVC(kernel="linear", tol=1e-6).fit(x, y).predict(x)).mean() > 0.998
    remote.run("export", "model", "--format", "libsvm", "-o", "text")
    assert f"total_sv {classes * (classes - 1) // 2}\n".encode() in remote.read("text")


def test_max_vectors_limits_the_model_and_keeps_its_quality(remote, device):
    blobs(2000, 1000, distance=1, seed=1).to_csv(remote.folder / "in.csv", index=False)
    blobs(2000, 1000, distance=1, seed=2).to_csv(remote.folder / "test.csv", index=False)

    def train(*flags):
        job = remote.json("train", "in.csv", "-o", "model", "--device", device, *flags)
        scores = remote.json("evaluate", "model", "test.csv")["evaluate"]["metrics"]
        return job["train"]["support_vectors"], scores["roc_auc"]

    exact_vectors, exact = train()
    vectors, limited = train("--max-vectors", 64, "--probability")
    assert exact_vectors > 500
    assert vectors == 64
    assert limited > exact - 0.005


def test_fewer_vectors_than_classes_are_refused_before_any_fold(remote):
    x = np.random.default_rng(0).random(300)
    pd.DataFrame({"x": x, "label": np.arange(300) % 5}).to_csv(
        remote.folder / "in.csv", index=False
    )
    for command in (["train", "--probability"], ["train", "--folds", 3], ["tune"]):
        message = remote.refuses(*command, "in.csv", "-o", "model", "--max-vectors", 3)
        assert "must be from 5" in message
        assert "each class needs a vector" in message


def test_max_vectors_fits_separable_rows_at_a_very_large_cost(remote):
    x = np.random.default_rng(0).standard_normal((900, 6))
    rows = pd.DataFrame(x).add_prefix("x").assign(label=x[:, 0] * x[:, 1] + x[:, 2] > 0)
    rows.to_csv(remote.folder / "in.csv", index=False)
    job = remote.json("train", "in.csv", "-o", "model", "--max-vectors", 300, "-c", 32768)
    assert int(job["train"]["iterations"]) > 50
    assert remote.json("evaluate", "model", "in.csv")["evaluate"]["metrics"]["accuracy"] > 0.99


def test_a_long_exact_fit_says_so_before_it_solves(remote):
    rows = 5_000_000
    x = np.random.default_rng(0).random(rows, np.float32)
    pd.DataFrame({"x": x, "label": np.arange(rows) % 2 == 0}).to_parquet(
        remote.folder / "in.parquet"
    )
    flags = ["-o", "model", "--device", "cpu", "--max-iterations", 1, "--keep-unconverged"]
    warnings = remote.run("train", "in.parquet", *flags).stderr
    assert "an exact model of these rows may take about" in warnings
    assert "--max-vectors 2048" in warnings
