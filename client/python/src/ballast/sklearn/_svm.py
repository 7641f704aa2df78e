"""Defines the five support vector machines."""

from typing import Any

import numpy as np
from sklearn import svm
from sklearn.base import OutlierMixin, RegressorMixin
from sklearn.utils._param_validation import Hidden, StrOptions
from typing_extensions import Self

from ballast.sklearn._classifier import Classifier
from ballast.sklearn._kernel_machine import Kernel, KernelMachine
from ballast.sklearn._multi_label import MultiLabelClassifier

# What any release of scikit-learn may give as the parameter of its own classifiers.
_PROBABILITY = {"probability": ["boolean", Hidden(StrOptions({"deprecated"}))]}


class SVC(MultiLabelClassifier):
    """Classifies with a C-support vector machine, one class against one.

    If `y` has a column of 0 and 1 for each of several labels, it learns all of them at once.
    """

    _type = "c-svc"
    _parameter_constraints = svm.SVC._parameter_constraints | _PROBABILITY

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())


class NuSVC(Classifier):
    """Classifies as SVC does, with `nu` in place of `C`."""

    _type = "nu-svc"
    _parameter_constraints = svm.NuSVC._parameter_constraints | _PROBABILITY

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())


class _Regressor(RegressorMixin, KernelMachine):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y, weights = self._checked(X, y, sample_weight)
        return self._train(X, np.asarray(y, np.float64), weights)

    def predict(self, X: Any) -> Any:
        return self._scores(X).predictions


class SVR(_Regressor):
    """Fits a regression in which errors up to `epsilon` cost nothing."""

    _type = "epsilon-svr"
    _parameter_constraints = svm.SVR._parameter_constraints

    def __init__(
        self,
        *,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())


class NuSVR(_Regressor):
    """Fits a regression as SVR does, with `nu` in place of `epsilon`."""

    _type = "nu-svr"
    _parameter_constraints = svm.NuSVR._parameter_constraints

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())


class OneClassSVM(OutlierMixin, KernelMachine):
    """Tells rows like those that it was trained on (1) from outliers (-1)."""

    _type = "one-class"
    _parameter_constraints = svm.OneClassSVM._parameter_constraints

    def __init__(
        self,
        *,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        X, _, weights = self._checked(X, "no_validation", sample_weight)
        self._train(X, None, weights)
        self.offset_ = -self.intercept_
        return self

    def predict(self, X: Any) -> Any:
        return self._scores(X).predictions

    def decision_function(self, X: Any) -> Any:
        return self._scores(X, decision_values=True).decisions[:, 0]

    def score_samples(self, X: Any) -> Any:
        return self.decision_function(X) + self.offset_
