"""Lets SVC learn several labels at once."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted
from typing_extensions import Self

from ballast._errors import InvalidInputError
from ballast._tables import label_names
from ballast.sklearn._classifier import Classifier


def _has_several_columns(y: Any) -> bool:
    shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
    return len(shape) == 2 and shape[1] > 1


class MultiLabelClassifier(Classifier):
    """Also takes an indicator matrix as `y`, with a column of 0 and 1 for each label.

    The results are then those of OneVsRestClassifier: predictions, decision values and
    probabilities each have a column for each label. `class_weight` may be "balanced", or may map
    the index of a label to the weight of the rows that have it.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if not _has_several_columns(y):
            return super().fit(X, y, sample_weight)
        y = y.toarray() if sparse.issparse(y) else np.asarray(y)
        if y.dtype.kind not in "biuf" or not np.isin(y, (0, 1)).all():
            raise InvalidInputError("a y of several columns may hold only 0 and 1, for each label")
        X, y, weights = self._checked(X, y, sample_weight, multi_output=True)
        self._train(X, y.astype(np.int8), weights, **self._label_weights(label_names(y)))
        self.classes_, self._label_dtype = np.arange(y.shape[1]), y.dtype
        self.probA_, self.probB_ = self._machine.prob_a, self._machine.prob_b
        return self

    def _label_weights(self, names: Any) -> dict[str, Any]:
        if not isinstance(self.class_weight, Mapping):
            return {"balanced": self.class_weight == "balanced"}
        if unknown := [key for key in self.class_weight if key not in range(len(names))]:
            raise InvalidInputError(
                f"class_weight has the key {unknown[0]!r}, but the labels are 0 to {len(names) - 1}"
            )
        return {"class_weights": {names[key]: value for key, value in self.class_weight.items()}}

    def decision_function(self, X: Any) -> Any:
        check_is_fitted(self)
        if not self._machine.is_multi_label:
            return super().decision_function(X)
        return self._scores(X, decision_values=True).decisions

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        if not self._machine.is_multi_label:
            return super().predict(X)
        return self._scores(X).predictions.astype(self._label_dtype)
