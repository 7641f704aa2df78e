"""Prediction beside outlying support vectors."""

import io

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.svm import SVC


def test_sparse_rows_far_from_the_origin_keep_their_outlying_vectors(private):
    rows = np.random.default_rng(0).normal(size=(300, 3))
    labels = (rows[:, 0] * rows[:, 1] > 0).astype(int)
    rows[:, 2] += 3e8
    rows[1:4, 1] += 45
    rows[5, 0] = 1e5
    lines = [
        f"{label} 1:{a!r} 2:{b!r} 3:{c!r}\n"
        for label, (a, b, c) in zip(labels, rows.tolist(), strict=True)
    ]
    (private.folder / "rows.svm").write_text("".join(lines))
    private.run("train", "rows.svm", "-o", "model", "-c", 10, "-g", 0.2, "--positive", 1)
    private.run("predict", "model", "rows.svm", "-o", "out.csv", "--decision-values")
    kernel = np.exp(-0.2 * cdist(rows, rows, "sqeuclidean"))
    expected = SVC(C=10, kernel="precomputed", tol=1e-6).fit(kernel, labels)
    found = pd.read_csv(io.BytesIO(private.read("out.csv"))).decision
    np.testing.assert_allclose(found, expected.decision_function(kernel), atol=0.01)
