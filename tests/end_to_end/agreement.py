"""Compares two solvers' answers, which agree only as far as their tolerance."""

import numpy as np

# How far decision values of two solvers may differ if each stops at LIBSVM's tolerance of 1e-3.
# That bounds the violation of optimality, and the values move by a few times as much.
DEFAULT_ERROR = 1e-2


def assert_same_decisions(ours, theirs, error):
    """Each side is a pair: its labels, and its decision values, one or several for each row.

    The values must be within `error`. So a label is free only where one of them is that near 0.
    """
    (labels, decisions), (expected_labels, expected) = ours, theirs
    np.testing.assert_allclose(decisions, expected, rtol=0, atol=error)
    certain = (np.abs(np.asarray(expected)).reshape(len(expected), -1) > error).all(axis=1)
    assert certain.mean() > 0.5, "too many rows are on a boundary for their labels to be compared"
    np.testing.assert_array_equal(np.asarray(labels)[certain], np.asarray(expected_labels)[certain])
