"""Defines the oversamplers for a target that is a number, or a set of labels.

imbalanced-learn has neither, so they follow Ballast's own defaults: a frame's numbers are
standardised for the distances, its other columns are categories, and cells may be missing.
"""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_consistent_length, validate_data
from typing_extensions import Self

from ballast._errors import InvalidInputError
from ballast._tables import to_arrow
from ballast.sklearn._common import UsesDaemon, seed_of
from ballast.sklearn._resampling import neighbors, stack

_TARGET = "ballast target"


class _Oversampler(UsesDaemon, BaseEstimator):
    """A step of imbalanced-learn's pipelines, which need only `fit_resample`."""

    sampling_strategy: Any
    random_state: Any
    k_neighbors: Any
    scaling: Any

    def fit(self, X: Any, y: Any) -> Self:
        """Checks the data, and notes its columns."""
        self._checked(X, y)
        return self

    def _checked(self, X: Any, y: Any) -> Any:
        check_consistent_length(X, y)
        checks = {"accept_sparse": ["csr", "csc"], "ensure_all_finite": "allow-nan"}
        return validate_data(self, X, skip_check_array=hasattr(X, "iloc"), **checks)

    def _run(self, X: Any, target: Any, strategy: Any, **options: Any) -> tuple[Any, Any]:
        """Returns the job's rows in the form of X, and their targets as an Arrow array."""
        if isinstance(strategy, Mapping):
            options["counts"] = strategy
        elif isinstance(strategy, Real):
            options["ratio"] = strategy
        elif strategy != "auto":
            raise InvalidInputError(
                f"sampling_strategy must be 'auto', a ratio or a dict of sizes, not {strategy!r}"
            )
        # Every column of a frame is a feature, whatever its name or its values suggest.
        frame = X.reset_index(drop=True) if hasattr(X, "iloc") else None
        table, form = to_arrow(X if frame is None else frame)
        if frame is not None:
            kinds = list(zip(table.column_names, (one.kind for one in X.dtypes), strict=True))
            options["numeric"] = [name for name, kind in kinds if kind in "iuf"]
            options["categorical"] = [name for name, kind in kinds if kind in "bO"]
        with self._client().oversample(
            table.append_column(_TARGET, target),
            k=neighbors("k_neighbors", self.k_neighbors),
            seed=seed_of(self.random_state),
            scaling=self.scaling,
            exact_text=True,
            device=self.device,
            **options,
        ) as job:
            rows = job.result()
        made = form.rows(rows.drop_columns(_TARGET))
        if sparse.issparse(X):
            made = type(X)(made)
        return made, rows[_TARGET].combine_chunks()


class SMOGN(_Oversampler):
    """Makes rows with the rare values of a numeric target.

    `sampling_strategy` is "auto", a ratio, or a dict of sizes for ranges such as "high". The other
    parameters are the options of `oversample` with the method smogn.
    """

    tail: str
    relevance: Mapping[float, float] | None
    relevance_threshold: float
    perturbation: float
    keep_common: float

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: Any = 5,
        tail: str = "both",
        relevance: Mapping[float, float] | None = None,
        relevance_threshold: float = 0.8,
        perturbation: float = 0.02,
        keep_common: float = 1.0,
        scaling: str | None = None,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Returns the original rows and targets, followed by the new ones."""
        X = self._checked(X, y)
        values = check_array(y, ensure_2d=False, input_name="y")
        if values.ndim > 1 and values.shape[1] != 1:
            raise InvalidInputError(f"y must have one column, not {values.shape[1]}")
        rows, made = self._run(
            X,
            pa.array(values.ravel()),
            self.sampling_strategy,
            method="smogn",
            label=_TARGET,
            tail=self.tail,
            relevance=self.relevance,
            relevance_threshold=self.relevance_threshold,
            perturbation=self.perturbation,
            keep_common=self.keep_common,
        )
        return rows, _like(y, np.array(made).reshape(-1, *values.shape[1:]))


class MLSMOTE(_Oversampler):
    """Makes rows with the rare labels of a multi-label target.

    `y` has a column of 0 and 1 for each label. `sampling_strategy` is "auto", a ratio, or a dict of
    sizes whose keys are the names of a frame's columns, or else positions.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: Any = 5,
        scaling: str | None = None,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Returns the original rows and labels, followed by the new ones."""
        X = self._checked(X, y)
        flags = check_array(y, accept_sparse=True, ensure_2d=False, input_name="y")
        if flags.ndim != 2:
            raise InvalidInputError("y must have a column for each label; for classes, use SMOTE")
        matrix = sparse.csr_array(flags, copy=True)
        matrix.eliminate_zeros()
        if (matrix.data != 1).any():
            raise InvalidInputError("y must hold only 0 and 1, with a column for each label")
        strategy = self.sampling_strategy
        if isinstance(strategy, Mapping):
            names = list(getattr(y, "columns", range(matrix.shape[1])))
            if unknown := [name for name in strategy if name not in names]:
                raise InvalidInputError(f"sampling_strategy names {unknown[0]!r}, which y lacks")
            if empty := [name for name in strategy if names.index(name) not in matrix.indices]:
                raise InvalidInputError(
                    f"no row has the label {empty[0]!r}, so leave it out of sampling_strategy"
                )
            strategy = {names.index(name): size for name, size in strategy.items()}
        lists = pa.LargeListArray.from_arrays(matrix.indptr.astype(np.int64), matrix.indices)
        rows, made = self._run(X, lists, strategy, labels=[_TARGET], synthetic_only=True)
        labels = np.array(made.flatten())
        starts = np.cumsum([0, *np.array(made.value_lengths())])
        new_flags = sparse.csr_array(
            (np.ones(len(labels), flags.dtype), labels, starts), (len(made), matrix.shape[1])
        )
        if sparse.issparse(y):
            return stack(X, rows), type(y)(stack(y, new_flags))
        return stack(X, rows), _like(y, stack(flags, new_flags.toarray()))


def _like(y: Any, values: Any) -> Any:
    """Gives the values the names and types of `y`, if that is a Series or a DataFrame."""
    if hasattr(y, "columns"):
        return type(y)(values, columns=y.columns).astype(y.dtypes)
    return type(y)(values, name=y.name, dtype=y.dtype) if hasattr(y, "iloc") else values
