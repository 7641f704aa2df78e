"""Holds what SVC and NuSVC share."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import column_or_1d, compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted
from typing_extensions import Self

from ballast._errors import InvalidInputError
from ballast.sklearn._kernel_machine import KernelMachine


def _gives_probabilities(classifier: Any) -> bool:
    if not classifier._fits_probabilities():
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class Classifier(ClassifierMixin, KernelMachine):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Trains the model. A class whose rows all have the weight 0 is left out of `classes_`."""
        X, y, weights = self._checked(X, y, sample_weight)
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        factors = compute_class_weight(self.class_weight, classes=classes, y=y)
        if self._type == "c-svc":  # As in scikit-learn, NuSVC has no C for them to multiply.
            weights = weights * factors[codes]
        kept = np.bincount(codes, weights) > 0
        if kept.sum() < 2:
            raise InvalidInputError("training needs rows of two classes or more, but got 1 class")
        self._train(X, np.maximum(np.cumsum(kept) - 1, 0)[codes], weights)
        self.classes_, self.class_weight_ = classes[kept], factors[kept]
        self.probA_, self.probB_ = self._machine.prob_a, self._machine.prob_b
        return self

    def decision_function(self, X: Any) -> Any:
        decisions = self._scores(X, decision_values=True).decisions
        if len(self.classes_) == 2:
            return -decisions[:, 0]
        if self.decision_function_shape != "ovr":
            return decisions
        # Each class's votes, and less than a third of a vote for its margins.
        margins = np.zeros((len(decisions), len(self.classes_)))
        for (a, b), values in zip(self._machine.pairs, decisions.T, strict=True):
            margins[:, a] += values
            margins[:, b] -= values
        return self._machine.votes(decisions) + margins / (3 * (np.abs(margins) + 1))

    def predict(self, X: Any) -> Any:
        """Predicts by votes, even with probabilities.

        A tie goes to the first class, unless `break_ties` is set.
        """
        check_is_fitted(self)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InvalidInputError(
                "break_ties must be False when decision_function_shape is 'ovo'"
            )
        if self.break_ties and len(self.classes_) > 2:
            return self.classes_[self.decision_function(X).argmax(axis=1)]
        votes = self._machine.votes(self._scores(X, decision_values=True).decisions)
        return self.classes_[votes.argmax(axis=1)]

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> Any:
        check_is_fitted(self)
        if not len(self.probA_):
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self._scores(X, probability=True).probabilities

    @available_if(_gives_probabilities)
    def predict_log_proba(self, X: Any) -> Any:
        return np.log(self.predict_proba(X))
