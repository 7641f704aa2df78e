"""Both projects' own estimator checks."""

import inspect

import ballast.sklearn
import pytest
from imblearn import combine, over_sampling, under_sampling
from imblearn.utils import estimator_checks as sampler_checks
from sklearn import svm
from sklearn.utils import estimator_checks

pytestmark = pytest.mark.filterwarnings("ignore")

MACHINES = [
    getattr(ballast.sklearn, name)() for name in ("SVC", "NuSVC", "OneClassSVM", "SVR", "NuSVR")
]
NAMESAKES = {
    name: getattr(home, name)
    for home in (svm, over_sampling, combine, under_sampling)
    for name in ballast.sklearn.__all__
    if hasattr(home, name)
}


def seeded(kind):
    return kind(random_state=0) if "random_state" in inspect.signature(kind).parameters else kind()


SAMPLERS = [
    seeded(getattr(ballast.sklearn, name))
    for name in NAMESAKES
    if not hasattr(svm, name) and name != "SMOTENC"
]


def expected_failures(estimator):
    """The checks that cannot apply. scikit-learn's own machines fail the same ones."""
    failures = {}
    if estimator in MACHINES:
        for layout in ("dense", "sparse"):
            check = f"check_sample_weight_equivalence_on_{layout}_data"
            failures[check] = "It wants 1e-7 from a solver that stops at tol."
    if isinstance(estimator, ballast.sklearn.NuSVC):
        failures["check_class_weight_classifiers"] = "There is no C for class weights to multiply."
    return failures


@estimator_checks.parametrize_with_checks(
    MACHINES + SAMPLERS, expected_failed_checks=expected_failures
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("sampler", SAMPLERS, ids=lambda sampler: type(sampler).__name__)
def test_imbalanced_learns_checks(sampler):
    checks = list(sampler_checks.estimator_checks_generator(sampler))
    assert len(checks) > 10
    for instance, check in checks:
        check(instance)


@pytest.mark.parametrize("estimator", MACHINES + SAMPLERS, ids=lambda one: type(one).__name__)
def test_parameters_and_column_names_are_checked(estimator):
    checks = estimator_checks if hasattr(estimator, "predict") else sampler_checks
    checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
    wrong = {"kernel": "cubic"} if hasattr(estimator, "predict") else {"sampling_strategy": 7}
    with pytest.raises(ValueError, match="must be"):
        type(estimator)(**wrong).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("name", NAMESAKES)
def test_the_signature_is_its_namesakes(name):
    def parameters(kind):
        return [(p.name, p.default, p.kind) for p in inspect.signature(kind).parameters.values()]

    *shared, server, device = parameters(getattr(ballast.sklearn, name))
    assert shared == parameters(NAMESAKES[name])
    assert (server[:2], device[:2]) == (("server", None), ("device", None))
