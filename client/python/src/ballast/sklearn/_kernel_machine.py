"""Trains on the daemon, predicts there or here, and provides scikit-learn's fitted attributes."""

import warnings
import weakref
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data
from typing_extensions import Self

from ballast._errors import BallastWarning, InvalidInputError
from ballast._machine import Machine, Scores
from ballast._model import Model
from ballast._scorer import Scorer
from ballast._tables import LABEL, label_names, to_arrow
from ballast.sklearn._common import UsesDaemon, seed_of

Kernel: TypeAlias = str | Callable[[Any, Any], Any]

_ACCEPTED: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}
# With these options of an explanation, its result would not have the shape of X.
_RESHAPING = ("contributions", "keep", "output", "partition_by", "reasons", "top")
_NO_LIMIT = 2**62
# A batch is scored in this process if it has at most this many rows, or this many multiplications.
# For so little work, sending the model to the daemon would take longer than scoring.
_LOCAL_ROWS = 64
_LOCAL_MULTIPLICATIONS = 1 << 23
# The rest of the work on a kernel value costs about as much as this many multiplications.
_KERNEL_MULTIPLICATIONS = 64

# These are kept outside the estimators, which must neither change as they predict nor pickle them.
_scorers: "weakref.WeakKeyDictionary[Model, Scorer]" = weakref.WeakKeyDictionary()


def _scorer_of(model: Model) -> Scorer:
    if model not in _scorers:
        _scorers[model] = Scorer(model)
    return _scorers[model]


def _is_small(rows: Any, vectors: int) -> bool:
    count, width = rows.shape
    values = rows.nnz if sparse.issparse(rows) else count * width
    multiplications = vectors * (values + count * _KERNEL_MULTIPLICATIONS)
    return bool(count <= _LOCAL_ROWS or multiplications <= _LOCAL_MULTIPLICATIONS)


def _variance(X: Any) -> float:
    if not sparse.issparse(X):
        return float(X.var(dtype=np.float64))
    X = X.astype(np.float64)
    return float(X.multiply(X).mean() - X.mean() ** 2)


class KernelMachine(UsesDaemon, BaseEstimator):
    """This is the base of the SVMs.

    `shrinking` and `cache_size` change no result, and are ignored. `model_` is the fitted Model.
    """

    _type: str

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    @property
    def coef_(self) -> Any:
        """Returns each feature's weight in each decision value, for the linear kernel."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self)
        weights = self._sign() * self._machine.sums(self.support_vectors_)
        is_sparse = sparse.issparse(self.support_vectors_)
        return type(self.support_vectors_)(weights) if is_sparse else weights

    def explain(self, X: Any, *, target: Any = None, **options: Any) -> Any:
        """Returns the Shapley value of each cell of X, against the other rows of X.

        `target` names the class whose score is explained, which is the second of two by default.
        With several labels, it is the index of one. The other keywords are those of
        `Client.explain` that leave the result's shape alone, such as `permutations` and `seed`.
        """
        check_is_fitted(self)
        if refused := [name for name in _RESHAPING if name in options]:
            raise InvalidInputError(
                f"this method returns a value for each cell of X, so it takes no {refused[0]}=; "
                "pass the estimator's model_ to Client.explain instead"
            )
        X = validate_data(self, X, reset=False, **_ACCEPTED)
        if self._machine.is_multi_label:
            labels = self.classes_.tolist()
            if target not in labels:
                raise InvalidInputError(f"target must be the index of a label, one of {labels}")
            target = f"{LABEL}_{labels.index(target)}"
        elif self._machine.is_classifier:
            classes = self.classes_.tolist()
            if target not in classes and (target is not None or len(classes) > 2):
                raise InvalidInputError(f"target must be one of the classes, {classes}")
            target = 1 if target is None else classes.index(target)
        options |= {"target": target if target is None else str(target), "reasons": 0}
        options.setdefault("device", self.device)
        with self._client().explain(self.model_, to_arrow(X)[0], **options) as job:
            table = job.result()
        values = np.zeros((table.num_rows, X.shape[1]))
        for name, column in zip(table.column_names, table.columns, strict=True):
            if name.startswith("contribution_"):
                values[:, int(name.rpartition("_")[2])] = column
        return values

    def _fits_probabilities(self) -> bool:
        """Returns whether to fit probabilities.

        From 1.9, scikit-learn's default is "deprecated", which means false.
        """
        return getattr(self, "probability", False) not in (False, "deprecated")

    def _sign(self) -> int:
        """Returns the sign for decision values, which scikit-learn makes positive for the second of
        two classes.
        """
        return -1 if len(self._machine.classes) == 2 else 1

    def _checked(self, X: Any, y: Any, sample_weight: Any, **checks: Any) -> tuple[Any, Any, Any]:
        self._validate_params()
        if callable(self.kernel):
            checked = validate_data(self, X, y, skip_check_array=True)
        else:
            checked = validate_data(self, X, y, **_ACCEPTED, **checks)
        X, y = (checked, None) if isinstance(y, str) else checked
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64)
        if not (weights > 0).any():
            raise InvalidInputError("every sample weight is zero or negative")
        return X, y, np.maximum(weights, 0)

    def _features(self, X: Any) -> Any:
        """Returns what the daemon is given for the rows X."""
        if callable(self.kernel):
            X = self.kernel(X, self._training_rows)
            return np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64)
        if self.kernel == "precomputed" and sparse.issparse(X):
            raise TypeError("Sparse precomputed kernels are not supported.")
        return X

    def _options(self, features: Any) -> dict[str, Any]:
        kernel = "precomputed" if callable(self.kernel) else self.kernel
        gamma = self.gamma
        if isinstance(gamma, str):
            spread = _variance(features) * features.shape[1] if gamma == "scale" else None
            gamma = 1 / (features.shape[1] if spread is None else spread or 1)
        self._gamma = gamma
        options = {
            "type": self._type,
            "kernel": "polynomial" if kernel == "poly" else kernel,
            "scaling": "none",
            "gamma": gamma,
            "degree": self.degree,
            "coef0": self.coef0,
            "tolerance": self.tol,
            "c": getattr(self, "C", None),
            "nu": getattr(self, "nu", None),
            "epsilon": getattr(self, "epsilon", None),
            "max_iterations": _NO_LIMIT if self.max_iter == -1 else max(self.max_iter, 1),
            "keep_unconverged": True,
            "lenient": True,  # scikit-learn's machines are LIBSVM's, and have its conventions.
            "device": self.device,
        }
        if self._fits_probabilities():
            options |= {"probability": True, "seed": seed_of(self.random_state)}
        return options

    def _train(self, X: Any, targets: Any, weights: Any, **more_options: Any) -> Self:
        self._training_rows = X if callable(self.kernel) else None
        features = self._features(X)
        options = self._options(features) | more_options
        precomputed = options["kernel"] == "precomputed"
        if precomputed and features.shape[0] != features.shape[1]:
            raise InvalidInputError(f"a precomputed kernel must be square, not {features.shape}")
        label = label_names(targets)
        table, _ = to_arrow(features, targets, label)
        if targets is not None:
            options["label" if isinstance(label, str) else "labels"] = label
        if (weights != 1).any():
            table = table.append_column("weight", pa.array(weights))
            options["weight"] = "weight"
        with self._client().train(table, **options) as job, warnings.catch_warnings():
            # Its advice names options that these classes lack. What matters here is issued below.
            warnings.simplefilter("ignore", BallastWarning)
            self.model_ = job.result(progress=bool(self.verbose))
            summary = job.summary

        machine = self._machine = Machine(self.model_)
        self.shape_fit_ = X.shape if hasattr(X, "shape") else (features.shape[0],)
        self.support_ = np.array(self.model_.message.support_rows, np.int32)[machine.vector_order]
        self.support_vectors_ = np.empty((0, 0)) if precomputed else X[self.support_].astype(float)
        self.n_support_ = machine.counts.astype(np.int32)
        self.dual_coef_ = self._sign() * machine.coefficients
        if sparse.issparse(self.support_vectors_):
            self.dual_coef_ = type(X)(self.dual_coef_)
        self.intercept_ = -self._sign() * machine.rho
        steps = np.array([outcome.iterations for outcome in summary.outcomes])
        steps = steps[machine.pair_order] if len(steps) else np.array([summary.iterations])
        self.n_iter_ = steps if machine.is_classifier or machine.is_multi_label else int(steps[0])
        self.fit_status_ = int(not summary.converged)
        if not summary.converged:
            message = f"the solver stopped at a gap of {summary.gap:g}, above tol={self.tol:g}"
            advice = f"scale the features, or raise max_iter={self.max_iter}"
            warnings.warn(f"{message}; {advice}", ConvergenceWarning, stacklevel=3)
        return self

    def _scores(self, X: Any, **options: Any) -> Scores:
        check_is_fitted(self)
        if not callable(self.kernel):
            X = validate_data(self, X, reset=False, **_ACCEPTED)
        rows = self._features(X)
        if _is_small(rows, len(self.support_)):
            rows = sparse.csr_array(rows) if sparse.issparse(rows) else rows
            return _scorer_of(self.model_).score(rows)
        table, _ = to_arrow(rows)
        with self._client().predict(self.model_, table, device=self.device, **options) as job:
            return self._machine.read(job.result())
