"""A fitted SVM scores a small batch in its own process, and gives what the daemon gives."""

import pickle

import ballast.sklearn
import numpy as np
import pytest
from ballast.sklearn import _kernel_machine
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel

X, CODES = make_classification(160, 6, n_informative=5, n_redundant=0, n_classes=4, random_state=1)
X = np.where(X < -1, 0, X)
Y = np.array(["c", "a", "d", "b"])[CODES]
TARGETS = np.sin(X[:, 0]) + X[:, 1] / 3
FRESH = np.random.default_rng(0).normal(size=(50, 6)).clip(0)
METHODS = ["predict", "decision_function", "predict_proba", "score_samples"]
MACHINES = [
    ("SVC", Y, {"probability": True}),
    ("SVC", Y == "a", {"probability": True, "kernel": "linear"}),
    ("SVC", Y, {"kernel": "poly", "decision_function_shape": "ovo"}),
    ("NuSVC", Y, {"nu": 0.4, "break_ties": True}),
    ("SVR", TARGETS, {"kernel": "sigmoid", "gamma": 0.01}),
    ("SVR", TARGETS, {"epsilon": 100}),  # It has no support vectors.
    ("NuSVR", TARGETS, {}),
    ("OneClassSVM", None, {"nu": 0.3}),
]


@pytest.fixture
def without_daemon(tmp_path):
    """Pickles and unpickles an estimator, and names a daemon for it that is not there."""
    absent = f"unix:{tmp_path}/absent"
    return lambda machine: pickle.loads(pickle.dumps(machine)).set_params(server=absent)


@pytest.fixture
def assert_scores_alike(without_daemon, monkeypatch):
    def check(machine, rows):
        methods = [name for name in METHODS if hasattr(machine, name)]
        here = [getattr(without_daemon(machine), name)(rows) for name in methods]
        monkeypatch.setattr(_kernel_machine, "_is_small", lambda *_: False)
        for name, ours in zip(methods, here, strict=True):
            expected = getattr(machine, name)(rows)
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(ours, expected, atol=1e-4, strict=True, err_msg=name)
            else:
                np.testing.assert_array_equal(ours, expected, strict=True)

    return check


@pytest.mark.parametrize(("name", "y", "options"), MACHINES)
@pytest.mark.parametrize("kind", [np.asarray, np.float32, sparse.csr_matrix])
def test_every_machine_and_layout(assert_scores_alike, name, y, options, kind):
    assert_scores_alike(getattr(ballast.sklearn, name)(**options).fit(kind(X), y), kind(FRESH))


def test_wide_sparse_rows(assert_scores_alike):
    def widened(rows):
        rare = sparse.random_array((len(rows), 100_000), density=1e-5, rng=0)
        return sparse.csr_matrix(sparse.hstack([rows, rare]))

    assert_scores_alike(ballast.sklearn.SVC(gamma=0.2).fit(widened(X), Y), widened(FRESH))


@pytest.mark.parametrize(
    ("name", "y", "options"),
    [
        ("SVC", Y, {"probability": True}),
        ("SVR", TARGETS, {}),
        ("SVR", TARGETS, {"epsilon": 100}),
        ("OneClassSVM", None, {}),
    ],
)
def test_a_precomputed_kernel(assert_scores_alike, name, y, options):
    machine = getattr(ballast.sklearn, name)(kernel="precomputed", **options)
    assert_scores_alike(machine.fit(rbf_kernel(X), y), rbf_kernel(FRESH, X))


def test_a_callable_kernel(assert_scores_alike):
    assert_scores_alike(ballast.sklearn.SVC(kernel=rbf_kernel).fit(X, Y), FRESH)


def test_a_callable_kernel_of_the_wrong_width_is_refused():
    machine = ballast.sklearn.SVC(kernel=rbf_kernel).fit(X, Y)
    machine.set_params(kernel=lambda rows, _: rbf_kernel(rows))
    with pytest.raises(ballast.InvalidInputError, match="50 features, not 160"):
        machine.predict(FRESH)


def test_a_large_batch_goes_to_the_daemon(server):
    machine = ballast.sklearn.SVC().fit(X, Y).set_params(server=server.address)

    def finished():
        return sum(n for name, n in server.metrics().items() if "jobs_total" in name)

    before = finished()
    few = machine.predict(FRESH)
    assert finished() == before
    assert (machine.predict(np.tile(FRESH, (200, 1))) == np.tile(few, 200)).all()
    assert finished() == before + 1


def test_a_second_fit_replaces_the_first():
    machine = ballast.sklearn.SVR().fit(X, TARGETS)
    size = len(pickle.dumps(machine))
    first = machine.predict(FRESH)
    assert len(pickle.dumps(machine)) == size
    np.testing.assert_allclose(machine.fit(X, TARGETS + 5).predict(FRESH), first + 5, atol=1e-2)
