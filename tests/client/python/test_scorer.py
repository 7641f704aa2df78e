"""The NumPy scorer gives what the daemon gives."""

import ballast
import numpy as np
import pyarrow as pa
import pytest
from ballast import _scorer, _vectors
from scipy import sparse
from sklearn.datasets import make_classification

X, CODES = make_classification(200, 6, n_informative=5, n_redundant=0, n_classes=4, random_state=1)
X = np.where(X < -1, 0, X)
X[::17, 2] = np.nan
Y = np.array([5, -1, 0.5, 2])[CODES]


def assert_scores_alike(client, x, y, rows, **options):
    model = client.train(x, y, **options).result()
    scorer = _scorer.Scorer(model)
    asked = {"decision_values": True, "probability": options.get("probability", False)}
    table = pa.table(
        {
            "features": _vectors.from_sparse(rows)
            if sparse.issparse(rows)
            else _vectors.from_dense(rows)
        }
    )
    expected = scorer.machine.read(client.predict(model, table, **asked).result())
    scores = scorer.score(rows)
    np.testing.assert_allclose(scores.decisions, expected.decisions, atol=1e-4)
    np.testing.assert_allclose(scores.predictions, expected.predictions, atol=1e-4)
    if asked["probability"]:
        np.testing.assert_allclose(scores.probabilities, expected.probabilities, atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"scaling": "standard"},
        {"scaling": "minmax", "kernel": "linear"},
        {"scaling": "standard", "kernel": "polynomial", "degree": 2, "coef0": 1},
        {"scaling": "none", "kernel": "sigmoid", "gamma": 0.01, "coef0": -0.2},
        {"type": "nu-svc", "probability": True},
        {"type": "epsilon-svr"},
    ],
    ids=str,
)
@pytest.mark.parametrize("trained", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("scored", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_every_kernel_type_and_layout(client, options, trained, scored):
    assert_scores_alike(client, trained(X[:150]), Y[:150], scored(X), **options)


@pytest.mark.parametrize("first", [0, 1])
def test_two_classes_in_either_order(client, first):
    assert_scores_alike(client, X, (CODES[0] == CODES) ^ first, X, probability=True)


@pytest.mark.parametrize("version", [1, 2])
def test_only_a_model_of_format_version_1_predicts_the_likeliest_class(client, version):
    rows, labels = np.nan_to_num(X), CODES == 0
    contents = bytearray(
        bytes(client.train(rows, labels * 1, probability=True, balanced=True, c=0.1).result())
    )
    contents[8] = version
    scores = _scorer.Scorer(ballast.Model(contents)).score(rows)
    likeliest, voted = scores.probabilities[:, 1] > 0.5, scores.decisions[:, 0] < 0
    assert (likeliest != voted).any()
    assert (scores.predictions == (likeliest if version == 1 else voted)).all()


def test_wide_rows_stay_sparse_and_are_scored_in_blocks(client, monkeypatch):
    monkeypatch.setattr(_scorer, "_BLOCK_CELLS", 3000)
    wide = sparse.hstack([X, sparse.random_array((200, 1_000_000), density=1e-6, rng=0)], "csr")
    assert_scores_alike(client, wide, Y, wide, gamma=0.2, scaling="none")


def test_rows_far_from_the_origin(client):
    assert_scores_alike(client, X + 1.7e9, Y, X + 1.7e9, scaling="none")


def test_bad_rows_are_refused(client):
    scorer = _scorer.Scorer(client.train(X, Y, kernel="polynomial").result())
    for rows, message in [
        (np.full((1, 6), np.inf), "infinite"),
        (np.full((1, 6), 1e300), "overflow"),
    ]:
        with pytest.raises(ballast.InvalidInputError, match=message):
            scorer.score(rows)
    for cells, message in [([[1.0, 2.0]], "2 features, not 6"), ([[1.0] * 6, None], "null")]:
        with pytest.raises(ballast.InvalidInputError, match=message):
            _vectors.to_matrix(pa.array(cells), 6)
