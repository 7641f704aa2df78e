"""The SVMs, beside scikit-learn's. Both solve to a tolerance of 1e-7."""

from copy import copy

import ballast.sklearn
import numpy as np
import pytest
from agreement import assert_same_decisions
from scipy import sparse
from sklearn import svm
from sklearn.base import is_regressor
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

X, CODES = make_classification(160, 6, n_informative=5, n_redundant=0, n_classes=4, random_state=1)
# In order of first appearance, the classes are neither ascending nor descending.
Y = np.array(["c", "a", "d", "b"])[
    np.argsort(np.unique(CODES, return_index=True)[1]).argsort()[CODES]
]
TARGETS = np.sin(X[:, 0]) + X[:, 1] / 3
FRESH = np.random.default_rng(0).normal(size=(50, 6))


def both(name, x, y, fit=None, **options):
    return [
        getattr(home, name)(tol=1e-7, **options).fit(x, y, **fit or {})
        for home in (ballast.sklearn, svm)
    ]


def answers(machine, fresh):
    """Its labels, and the decision value of each pair of classes."""
    by_pair = copy(machine)
    by_pair.decision_function_shape = "ovo"
    return machine.predict(fresh), by_pair.decision_function(fresh)


def assert_alike(ours, theirs, fresh=FRESH):
    def dense(matrix):
        return matrix.toarray() if sparse.issparse(matrix) else matrix

    for name in ("dual_coef_", "intercept_", "support_vectors_", "coef_", "offset_"):
        assert hasattr(ours, name) == hasattr(theirs, name)
        if hasattr(theirs, name):
            mine, expected = getattr(ours, name), getattr(theirs, name)
            assert sparse.issparse(mine) == sparse.issparse(expected)
            np.testing.assert_allclose(
                dense(mine), dense(expected), rtol=2e-3, atol=2e-3, err_msg=name
            )
    for name in (
        "support_",
        "n_support_",
        "classes_",
        "class_weight_",
        "shape_fit_",
        "fit_status_",
    ):
        if hasattr(theirs, name):
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), err_msg=name)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    for name in ("decision_function", "score_samples", "predict" if is_regressor(theirs) else ""):
        if hasattr(theirs, name):
            expected = getattr(theirs, name)(fresh)
            assert getattr(ours, name)(fresh) == pytest.approx(expected, abs=1e-3), name
    if not is_regressor(theirs):
        assert_same_decisions(answers(ours, fresh), answers(theirs, fresh), 1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"decision_function_shape": "ovo", "gamma": "auto", "C": 3},
        {"break_ties": True, "class_weight": "balanced"},
        {"kernel": "linear", "class_weight": {"a": 3}, "C": 0.1},
        {"kernel": "poly", "degree": 2, "coef0": 1},
        {"kernel": "sigmoid", "gamma": 0.01},
    ],
    ids=str,
)
@pytest.mark.parametrize("labels", [Y, np.where(Y == "a", "a", "b")], ids=["four", "two"])
def test_svc(options, labels):
    assert_alike(*both("SVC", X, labels, **options))


@pytest.mark.parametrize(
    ("name", "y", "options"),
    [
        ("NuSVC", Y, {"nu": 0.4}),
        ("SVR", TARGETS, {"epsilon": 0.2, "C": 2}),
        ("SVR", TARGETS, {"kernel": "linear"}),
        ("NuSVR", TARGETS, {"nu": 0.3}),
        ("OneClassSVM", None, {"nu": 0.2}),
    ],
)
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix], ids=["dense", "sparse"])
def test_the_other_types(name, y, options, kind):
    assert_alike(*both(name, kind(X), y, **options), kind(FRESH))


def test_row_weights():
    weights = np.random.default_rng(0).uniform(0.1, 3, len(X))
    assert_alike(*both("SVC", X, Y, {"sample_weight": weights}))
    assert_alike(*both("SVR", X, TARGETS, {"sample_weight": weights}))


def test_precomputed_and_callable_kernels():
    assert_alike(*both("SVC", rbf_kernel(X), Y, kernel="precomputed"), rbf_kernel(FRESH, X))
    assert_alike(*both("SVC", X, Y, kernel=rbf_kernel))


@pytest.mark.parametrize("labels", [Y, Y == "c"], ids=["four", "two"])
def test_probabilities_agree_as_far_as_other_folds_allow(labels):
    ours, theirs = both("SVC", X, labels, probability=True, random_state=0)
    assert np.abs(ours.predict_proba(FRESH) - theirs.predict_proba(FRESH)).mean() < 0.05
    np.testing.assert_allclose(np.exp(ours.predict_log_proba(FRESH)).sum(axis=1), 1)
    # Given our sigmoids, scikit-learn's own coupling gives our probabilities.
    theirs._probA, theirs._probB = ours.probA_, ours.probB_
    np.testing.assert_allclose(ours.predict_proba(FRESH), theirs.predict_proba(FRESH), atol=5e-3)


@pytest.mark.parametrize("kind", [ballast.sklearn.SVC, ballast.sklearn.NuSVC])
def test_the_default_probability_of_later_scikit_learns_is_false(kind):
    machine = kind(probability="deprecated").fit(X, Y)
    assert not hasattr(machine, "predict_proba")
    assert len(machine.probA_) == 0


def test_a_limit_on_iterations_warns():
    x, y = make_classification(3000, flip_y=0.3, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_iter=5"):
        assert ballast.sklearn.SVC(max_iter=5).fit(x, y).fit_status_ == 1


def test_a_row_alone_gets_its_value_to_float32s_precision():
    machine = ballast.sklearn.OneClassSVM().fit(X)
    alone = [machine.decision_function([row])[0] for row in FRESH[:10]]
    np.testing.assert_allclose(alone, machine.decision_function(FRESH)[:10], atol=1e-5)
