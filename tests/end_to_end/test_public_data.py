"""The main job on real files, on each back end, against independent answers."""

import io
import lzma

import numpy as np
import pandas as pd
import pytest
from agreement import DEFAULT_ERROR, assert_same_decisions
from scipy.sparse import csr_matrix
from sklearn.datasets import load_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

K = 5
A9A_OBJECTIVE = -11596.3548  # LIBSVM 3.37, with its defaults.
A9A_FEATURES = 123


def test_mammography(remote, device, public_data):
    source = public_data("tables/mammography.csv")
    remote.run("oversample", source, "-o", "cpu.csv", "--device", "cpu")
    job = remote.json("oversample", source, "-o", "out.csv", "--device", device)
    assert job["device"].startswith(device)
    assert remote.read("out.csv") == remote.read("cpu.csv")
    assert remote.read("out.csv").startswith(source.read_bytes())

    rows = pd.read_csv(remote.folder / "out.csv", header=None, float_precision="round_trip")
    assert rows[6].value_counts().to_dict() == {"'-1'": 10_923, "'1'": 10_923}
    minority = rows[rows[6] == "'1'"].drop(columns=6).to_numpy()
    real, new = minority[:260], minority[260:]

    # Rows that tie for the last place all count as neighbours.
    distances = (((real[:, None] - real) / real.std(axis=0)) ** 2).sum(axis=2)
    np.fill_diagonal(distances, np.inf)
    near = distances <= np.sort(distances)[:, [K - 1]] * (1 + 1e-12)
    off_segment = np.full(len(new), np.inf)
    for base, neighbor in zip(*np.nonzero(near), strict=True):
        along, offset = real[neighbor] - real[base], new - real[base]
        step = np.clip(offset @ along / (along @ along or 1), 0, 1)
        off_segment = np.minimum(off_segment, abs(offset - step[:, None] * along).max(axis=1))
    assert off_segment.max() < 1e-12
    assert len(np.unique(new, axis=0)) > 0.9 * len(new)


@pytest.fixture(scope="module")
def libsvm_decisions(public_data):
    def load(name):
        text = io.BytesIO(lzma.decompress(public_data(name).read_bytes()))
        values, labels = load_svmlight_file(text, n_features=A9A_FEATURES)
        # LIBSVM is faster on sparse rows, which it takes only with 32-bit indices.
        return csr_matrix(values.toarray()), labels

    model = SVC(gamma=1 / A9A_FEATURES, cache_size=1000).fit(*load("libsvm/a9a.xz"))
    rows = load("libsvm/a9a.t.xz")[0].toarray()
    vectors, coefficients = model.support_vectors_.toarray(), model.dual_coef_.toarray()[0]
    # What model.predict computes, in a fraction of its time.
    decisions = [
        rbf_kernel(block, vectors, gamma=model.gamma) @ coefficients
        for block in np.array_split(rows, 16)
    ]
    return np.concatenate(decisions) + model.intercept_


def test_a9a(remote, device, public_data, libsvm_decisions):
    train, test = public_data("libsvm/a9a.xz"), public_data("libsvm/a9a.t.xz")
    job = remote.json("train", train, "-o", "model", "--device", device)
    assert job["device"].startswith(device)
    assert job["train"]["objective"] == pytest.approx(A9A_OBJECTIVE, rel=1e-5)

    remote.run("predict", "model", test, "-o", "out.csv", "--decision-values", "--device", device)
    ours = pd.read_csv(remote.folder / "out.csv")
    assert len(ours) == 16_281
    # LIBSVM's are positive for the class 1, and ours for whichever the model says.
    sign = np.sign(ours.decision @ ours.prediction)
    theirs = np.sign(libsvm_decisions), libsvm_decisions
    assert_same_decisions((ours.prediction, sign * ours.decision), theirs, DEFAULT_ERROR)
