"""The side of rows that lie on a one-class machine's boundary."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(("rows", "nu"), [(200, 0.05), (200, 1e-7), (8000, 0.3)])
def test_one_class_keeps_repeated_rows_inside_in_onnx_too(remote, rows, nu):
    onnxruntime = pytest.importorskip("onnxruntime")
    numbers = np.random.default_rng(rows).integers(0, 2, (rows, 3)).astype(np.float32) * 0.3
    pd.DataFrame(numbers).add_prefix("x").to_parquet(remote.folder / "in.parquet", index=False)
    remote.run("train", "in.parquet", "-o", "model", "--type", "one-class", "--nu", nu)
    remote.run("predict", "model", "in.parquet", "-o", "out.parquet")
    assert (pd.read_parquet(remote.folder / "out.parquet").prediction == 1).all()

    remote.run("export", "model", "--format", "onnx", "-o", "model.onnx")
    session = onnxruntime.InferenceSession(remote.folder / "model.onnx")
    (sides,) = session.run(["prediction"], {"numbers": np.vstack([numbers, numbers[:1] + 2])})
    assert sides.tolist() == [1] * rows + [-1]
