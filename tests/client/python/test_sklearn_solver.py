"""Inputs on which the solver's own error or pace could decide the answer."""

import ballast.sklearn
import numpy as np
import pytest
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_one_class_still_agrees_with_scikit_learn_to_the_tolerance(kernel):
    rows = np.random.default_rng(0).normal(0.5, 0.5, (500, 4))
    ours = ballast.sklearn.OneClassSVM(kernel=kernel, nu=0.1, device="cpu").fit(rows)
    exact = svm.OneClassSVM(kernel=kernel, nu=0.1, tol=1e-8).fit(rows)
    near = np.abs(exact.decision_function(rows)) < 0.1
    np.testing.assert_allclose(
        ours.decision_function(rows[near]), exact.decision_function(rows[near]), atol=ours.tol
    )
    assert (ours.predict(rows) == -1).mean() <= 0.1


def test_an_ill_conditioned_fit_ends_with_a_warning():
    rows = np.arange(6.0)[:, None]
    with pytest.warns(ConvergenceWarning, match="scale the features"):
        machine = ballast.sklearn.SVR(kernel="poly", degree=12, device="cpu").fit(rows, rows[:, 0])
    assert machine.n_iter_ < 30_000_000
