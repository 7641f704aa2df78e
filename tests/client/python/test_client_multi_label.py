"""Several labels, kept columns and bad rows, through the client and `ballast.sklearn.SVC`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from ballast import InvalidInputError
from ballast._scorer import Scorer
from ballast.sklearn import SVC
from scipy import sparse
from sklearn import metrics, svm
from sklearn.multiclass import OneVsRestClassifier

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 4))
Y = (X[:, :3] + 0.5 * RANDOM.normal(size=(200, 3)) > [1, 0.5, 0]).astype(int)


@pytest.mark.parametrize("options", [{}, {"kernel": "linear"}, {"class_weight": "balanced"}])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_svc_gives_what_one_vs_rest_gives(server, options, form):
    ours = SVC(tol=1e-7, server=server.address, **options).fit(form(X), form(Y))
    theirs = OneVsRestClassifier(svm.SVC(tol=1e-7, **options)).fit(X, Y)
    ours = pickle.loads(pickle.dumps(ours))
    # The few rows are scored in this process, and the many by the daemon.
    for rows in X[:20], np.tile(X, (15, 1)):
        found = ours.decision_function(form(rows))
        np.testing.assert_allclose(found, theirs.decision_function(rows), atol=1e-3)
        np.testing.assert_array_equal(ours.predict(form(rows)), found > 0)
    assert ours.dual_coef_.shape == (3, len(ours.support_))
    np.testing.assert_allclose(
        ours.intercept_, [one.intercept_[0] for one in theirs.estimators_], atol=1e-3
    )


def test_svc_takes_a_label_that_no_row_has_and_refuses_other_values(server):
    y = np.column_stack([Y[:, 0], np.zeros(200), np.ones(200)]).astype(bool)
    fitted = SVC(probability=True, server=server.address).fit(X, y)
    assert fitted.predict(X).dtype == bool
    np.testing.assert_array_equal(fitted.predict(X)[:, 1:], y[:, 1:])
    np.testing.assert_allclose(fitted.predict_proba(X)[:, 1:], y[:, 1:], atol=0.02)
    with pytest.raises(InvalidInputError, match="only 0 and 1"):
        SVC(server=server.address).fit(X, 2 * Y)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_numpy_scorer_agrees_with_the_daemon(client, kernel):
    model = client.tune(X, Y, kernel=kernel, c=1, remedies="none", probability=True).result()
    table = client.predict(model, X, probability=True, decision_values=True).result()
    expected = np.split(pd.DataFrame(table).to_numpy(), 3, axis=1)
    found = Scorer(model).score(X)
    np.testing.assert_allclose(
        [found.predictions, found.probabilities, found.decisions], expected, atol=1e-4
    )


def test_a_frame_of_labels_names_the_predictions(client):
    x, y = pd.DataFrame(X, columns=list("abcd")), pd.DataFrame(Y == 1, columns=["p", "q", "r"])
    model = client.train(x, y).result()
    found = client.predict(model, x).result()
    assert dict(found.dtypes) == {f"prediction_{name}": bool for name in y}
    for labels in y[["r", "p", "q"]], Y:
        measured = client.evaluate(model, x, labels).result().metrics
        assert measured["macro_f1"] == pytest.approx(metrics.f1_score(y, found, average="macro"))
    with pytest.raises(InvalidInputError, match="3 labels"):
        client.evaluate(model, x, Y[:, :2])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("method", [{}, {"method": "mlsmote"}])
def test_oversampling_returns_labels_of_the_form_that_it_was_given(client, form, method):
    rows, labels = client.oversample(X, form(Y), **method).result()
    assert type(labels) is type(form(Y))
    labels = labels.toarray() if sparse.issparse(labels) else np.asarray(labels)
    assert len(rows) == len(labels) > len(Y)
    np.testing.assert_array_equal(labels[: len(Y)], Y, strict=True)


@pytest.mark.filterwarnings("ignore:.*null prediction")
def test_kept_integers_and_null_predictions_stay_integers(client):
    x = pd.DataFrame(X, columns=list("abcd"))
    model = client.train(x, Y[:, 0]).result()
    new = (
        x.head(3).assign(a=[0, np.inf, 3], key=pd.array([2**60 + 1, None, 7])).set_axis(list("xyz"))
    )
    found = client.predict(model, new, keep=["key"], bad_rows="null").result()
    pd.testing.assert_series_equal(found.key, new.key)
    assert found.prediction.tolist() == [0, pd.NA, 1]
    assert found.reason["y"] == "column 'a': 'inf' is infinite"


@pytest.mark.filterwarnings("ignore:.*null prediction")
def test_text_among_the_numbers_of_a_frame_is_a_bad_cell(client):
    x = pd.DataFrame(X, columns=list("abcd"))
    model = client.train(x, Y[:, 0]).result()
    clean = x.head(4).assign(a=[1.125, 0, np.nan, 2])
    mixed = clean.assign(a=[1.125, "two", None, 2])
    expected = client.predict(model, clean, decision_values=True).result().decision
    found = client.predict(model, mixed, decision_values=True, bad_rows="null").result()
    np.testing.assert_allclose(found.decision, expected.mask(expected.index == 1))
    assert found.reason[1] == "column 'a': 'two' is not a number"
    assert mixed.a.tolist() == [1.125, "two", None, 2]


def test_undersampling_refuses_several_labels(client):
    with pytest.raises(InvalidInputError, match="y has several labels"):
        client.undersample(X, Y)
