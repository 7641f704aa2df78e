"""Explaining and inspecting models from Python."""

import ballast
import numpy as np
import pandas as pd
import pytest
from ballast.sklearn import SVC, SVR
from scipy import sparse
from tables import blobs, customers


@pytest.fixture(scope="module")
def frame():
    return customers().set_axis(pd.RangeIndex(1000, 1230))


@pytest.fixture(scope="module")
def model(client, frame):
    return client.train(frame).result()


def test_rows_keep_their_index(client, model, frame):
    job = client.explain(model, frame, permutations=16)
    rows = job.result()
    assert rows.index.equals(frame.index)
    total = rows.filter(like="contribution_").sum(axis=1)
    np.testing.assert_allclose(total, rows.score - job.summary.mean_score, atol=1e-12)

    features, labels = frame.drop(columns="churn"), frame.churn
    ranked = client.explain(model, features, labels, top=5, keep=["customer_id"])
    assert ranked.result().index.equals(rows.score.nlargest(5).index)
    assert ranked.result().customer_id.tolist() == frame.customer_id[ranked.result().index].tolist()
    assert ranked.summary.baseline == job.summary.baseline


def test_ranking_alone(client, model, frame, tmp_path):
    job = client.explain(model, frame, contributions=False, report=True)
    assert job.result() == job.summary
    assert {one.name for one in job.result().columns[:3]} == {"spend", "calls", "months"}
    job.save_report(tmp_path / "why.html")
    assert "Contribution to the score" in (tmp_path / "why.html").read_text()
    with pytest.raises(ballast.InvalidInputError, match="contributions=True"):
        client.explain(model, frame, contributions=False, top=3)


def test_inspecting_a_model(client, model, tmp_path):
    described = client.inspect(model).result().model
    assert (described.label, described.positive) == ("churn", "leave")
    model.save(tmp_path / "model")
    assert client.inspect(tmp_path / "model").result().model == described


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("estimator", [SVC, SVR])
def test_an_estimator_explains_its_own_scores(server, estimator, kind):
    table = blobs()
    x, y = table.drop(columns="label").assign(x0=0.0).to_numpy(), table.label
    fitted = estimator(kernel="linear", server=server.address).fit(kind(x), y)
    weights = fitted.coef_.toarray() if sparse.issparse(fitted.coef_) else fitted.coef_
    np.testing.assert_allclose(fitted.explain(kind(x)), weights * (x - x.mean(axis=0)), atol=1e-5)


def test_an_estimator_of_many_classes_needs_one_named(server):
    x = blobs().drop(columns="label").to_numpy()
    y = np.array(["low", "middle", "high"])[np.digitize(x[:, 2], [-0.5, 0.5])]
    fitted = SVC(server=server.address).fit(x, y)
    found = fitted.explain(x, target="high", permutations=16)
    assert np.abs(found).mean(axis=0).argmax() == 2
    assert found[y == "high", 2].mean() > 0 > found[y == "low", 2].mean()
    for target in [None, "absent"]:
        with pytest.raises(ballast.InvalidInputError, match="middle"):
            fitted.explain(x, target=target)


def test_an_estimator_of_several_labels_explains_one_by_its_index(server):
    x = blobs().drop(columns="label").to_numpy()
    fitted = SVC(kernel="linear", server=server.address).fit(x, x[:, :3] > 0)
    scores = fitted.decision_function(x)[:, 1]
    found = fitted.explain(x, target=1, device="cpu")
    np.testing.assert_allclose(found.sum(axis=1), scores - scores.mean(), atol=1e-4)
    assert np.abs(found).mean(axis=0).argmax() == 1
    for target in [None, 3]:
        with pytest.raises(ballast.InvalidInputError, match="index of a label"):
            fitted.explain(x, target=target)
    with pytest.raises(ballast.InvalidInputError, match="takes no top="):
        fitted.explain(x, target=1, top=3)
