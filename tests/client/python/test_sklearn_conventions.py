"""Where the daemon's defaults differ from scikit-learn's and imbalanced-learn's, theirs hold."""

import ballast.sklearn
import numpy as np
import pandas as pd
import pytest
from agreement import assert_same_decisions
from sklearn import svm

RANDOM = np.random.default_rng(0)
Y = np.arange(200) % 5 == 0
FRAME = pd.DataFrame(
    {
        "customer_id": RANDOM.permutation(200) * 1.0,
        "flag": RANDOM.integers(0, 2, 200) * 1.0,
        "zip": RANDOM.choice([10001.0, 10005.0, 10009.0], 200),
        "x": RANDOM.normal(Y, 1) / 100,
    }
)


@pytest.mark.parametrize("name", ["SMOTE", "SMOTENC", "SMOTETomek"])
def test_samplers_interpolate_every_float_toward_an_unscaled_neighbour(name):
    frame = FRAME.assign(kind=0) if name == "SMOTENC" else FRAME
    sampler = getattr(ballast.sklearn, name)(*[["kind"]] * (name == "SMOTENC"), random_state=0)
    rows, labels = sampler.fit_resample(frame, Y)
    new = rows[labels & ~rows.x.isin(FRAME.x)][list(FRAME)].to_numpy()
    assert len(new) > 80
    assert (new[:, :3] % 1 != 0).any(axis=0).all()

    members = FRAME[Y].to_numpy()
    nearest = np.linalg.norm(members[:, None] - members, axis=2).argsort(axis=1)[:, 1:6]
    starts, ends = np.repeat(members, 5, axis=0), members[nearest.ravel()]
    for row in new:
        detours = sum(np.linalg.norm(row - end, axis=1) for end in (starts, ends))
        assert np.isclose(detours, np.linalg.norm(starts - ends, axis=1), 0, 1e-9).any()


def test_labels_that_differ_in_case_or_padding_are_classes_of_their_own():
    labels = np.repeat(["yes", "Yes", "yes "], [120, 50, 30])
    _, balanced = ballast.sklearn.SMOTE().fit_resample(FRAME, labels)
    assert pd.Series(balanced).value_counts().to_dict() == dict.fromkeys(labels, 120)
    assert ballast.sklearn.SVC().fit(FRAME, labels).classes_.tolist() == ["Yes", "yes", "yes "]


@pytest.mark.parametrize("labels", [Y, ~Y], ids=["rare second class", "rare first class"])
@pytest.mark.parametrize("probability", [False, True])
def test_a_classifier_has_scikit_learns_gamma_sign_and_rule(labels, probability):
    x = FRAME[["customer_id", "x"]] * [0.02, 200]
    ours = ballast.sklearn.SVC(tol=1e-6, probability=probability).fit(x, labels)
    theirs = svm.SVC(tol=1e-6).fit(x, labels)
    assert_same_decisions(*((m.predict(x), m.decision_function(x)) for m in (ours, theirs)), 1e-3)
    if probability:
        assert np.corrcoef(ours.predict_proba(x)[:, 1], theirs.decision_function(x))[0, 1] > 0.8


@pytest.mark.parametrize("name", ["SVR", "NuSVR"])
@pytest.mark.parametrize("unit", [0.05, 1000])
def test_c_and_epsilon_do_not_follow_the_labels_spread(name, unit):
    x, y = FRAME[["x"]], unit * 100 * FRAME.x
    ours, theirs = (getattr(home, name)(tol=1e-6).fit(x, y) for home in (ballast.sklearn, svm))
    np.testing.assert_allclose(ours.predict(x), theirs.predict(x), atol=1e-3)


def test_probabilities_may_be_fitted_on_oversampled_rows():
    x, y = ballast.sklearn.SMOTE(random_state=0).fit_resample(RANDOM.normal(size=(200, 6)), Y)
    probabilities = ballast.sklearn.SVC(probability=True).fit(x, y).predict_proba(x)
    assert probabilities[:, 1].mean() == pytest.approx(0.5, abs=0.05)
