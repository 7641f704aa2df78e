"""Defines the oversamplers of tables with categories."""

from typing import Any

import numpy as np
import pyarrow as pa
from imblearn import over_sampling
from imblearn.utils import check_target_type
from scipy import sparse
from sklearn.utils import _safe_indexing, check_array
from sklearn.utils._indexing import _get_column_indices
from sklearn.utils.validation import check_consistent_length, validate_data

from ballast._errors import InvalidInputError
from ballast._tables import FEATURES, to_arrow
from ballast.sklearn._resampling import OnDaemon, neighbors, refuse_unless, stack


def _dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else X


def _codes(column: Any) -> Any:
    """Numbers a column's values in order of appearance. A missing value is one like any other."""
    if hasattr(column, "factorize"):
        return column.factorize(use_na_sentinel=False)[0].astype(np.int32)
    known: dict[Any, int] = {}
    # NaN and NaT differ from themselves. pandas' NA gives NA, which has no truth value.
    values = (None if (one != one) is True else one for one in column.tolist())
    return np.fromiter((known.setdefault(one, len(known)) for one in values), np.int32)


class _Voting(OnDaemon):
    """Sends each categorical column as codes, and the other columns as one matrix."""

    k_neighbors: Any

    def _options(self, label: Any) -> dict[str, Any]:
        refuse_unless(self, "categorical_encoder", None, "the daemon compares categories itself")
        return {"k": neighbors("k_neighbors", self.k_neighbors), "categories": "vote"}

    def _check_X_y(self, X: Any, y: Any) -> Any:
        """Checks the input.

        A frame stays a frame, so that each column keeps its type, and categories may be missing.
        """
        y, binarize = check_target_type(y, indicate_one_vs_all=True)
        checks = {"dtype": None, "accept_sparse": ["csr", "csc"], "ensure_all_finite": False}
        X, y = validate_data(self, X, y, skip_check_array=hasattr(X, "iloc"), **checks)
        check_consistent_length(X, y)
        return X, y, binarize

    def _resample_columns(self, X: Any, y: Any, categorical: Any) -> tuple[Any, Any]:
        numeric = np.setdiff1d(np.arange(X.shape[1]), categorical)
        values = _dense(_safe_indexing(X, categorical, axis=1))
        columns = [one for _, one in values.items()] if hasattr(X, "iloc") else list(values.T)
        codes = [_codes(column) for column in columns]
        names = [f"category {column}" for column in categorical]
        table = pa.table(codes, names)
        if len(numeric):
            numbers = _safe_indexing(X, numeric, axis=1)
            sent, form = to_arrow(check_array(numbers, accept_sparse=True, dtype=np.float64))
            table = table.append_column(FEATURES, sent[FEATURES])

        rows, labels = self._new_rows(table, y, categorical=names)
        if not len(labels):
            return X.copy(), y.copy()
        # Each value is copied from the first row that has its code.
        voted = [
            column.take(np.unique(sent_codes, return_index=True)[1][np.asarray(rows[name])])
            for column, sent_codes, name in zip(columns, codes, names, strict=True)
        ]
        moved = form.rows(rows.select([FEATURES])) if len(numeric) else np.empty((len(labels), 0))
        new_rows = _joined(X, voted, moved, np.concatenate([categorical, numeric]))
        return stack(X, new_rows), np.concatenate([y, labels])


def _joined(X: Any, voted: list[Any], moved: Any, places: Any) -> Any:
    """Returns new rows of X's kind.

    `places` gives the position in X of each voted column, and then of each interpolated one.
    """
    back = np.argsort(places)
    if hasattr(X, "iloc"):
        import pandas as pd

        columns = [column.reset_index(drop=True) for column in voted]
        for numbers, dtype in zip(
            _dense(moved).T, X.dtypes.iloc[places[len(voted) :]], strict=True
        ):
            columns.append(_as_series(numbers, dtype))
        return pd.concat([columns[one] for one in back], axis=1).set_axis(X.columns, axis=1)
    moved = np.rint(moved) if X.dtype.kind in "iub" else moved
    categories = np.column_stack(voted)
    if sparse.issparse(X):
        rows = sparse.hstack([sparse.csr_array(categories), sparse.csr_array(moved)], format="csr")
        return type(X)(rows[:, back], dtype=X.dtype)
    # Text of a fixed width may be too narrow for a new number.
    moved = moved.astype(X.dtype.kind if X.dtype.kind in "SU" else X.dtype)
    return np.hstack([categories, moved])[:, back]


def _as_series(numbers: Any, dtype: Any) -> Any:
    """Returns interpolated numbers as the nearest values that a column of that type can hold."""
    import pandas as pd

    if isinstance(dtype, pd.CategoricalDtype):
        levels = np.asarray(dtype.categories, np.float64)
        order = np.argsort(levels)
        nearest = np.searchsorted((levels[order[1:]] + levels[order[:-1]]) / 2, numbers)
        return pd.Series(pd.Categorical.from_codes(order[nearest], dtype=dtype))
    return pd.Series(np.rint(numbers) if dtype.kind in "iub" else numbers).astype(dtype)


class SMOTENC(_Voting, over_sampling.SMOTENC):
    """Runs SMOTE on numbers and categories.

    A new row takes the commonest categories among the neighbours of the row that it is based on.
    """

    _needs_all_rows = False

    def __init__(
        self,
        categorical_features: Any,
        *,
        categorical_encoder: Any = None,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: Any = 5,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def _validate_column_types(self, X: Any) -> None:
        chosen = self.categorical_features
        if isinstance(chosen, str):
            super()._validate_column_types(X)
            return
        if hasattr(chosen, "get_indexer") and hasattr(X, "iloc") and chosen.isin(X.columns).all():
            chosen = X.columns.isin(chosen)  # An Index holds names, even if they are integers.
        chosen = chosen.tolist() if hasattr(chosen, "tolist") else list(chosen)
        self.categorical_features_ = np.array(_get_column_indices(X, chosen), int)
        self.continuous_features_ = np.setdiff1d(np.arange(X.shape[1]), self.categorical_features_)

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        self.n_features_ = X.shape[1]
        self._validate_column_types(X)
        if len(self.categorical_features_) == 0 or len(self.continuous_features_) == 0:
            raise InvalidInputError(
                "SMOTENC needs both numerical and categorical features; use SMOTE or SMOTEN"
            )
        return self._resample_columns(X, y, np.unique(self.categorical_features_))


class SMOTEN(_Voting, over_sampling.SMOTEN):
    """Runs SMOTE on a table that has only categories."""

    def __init__(
        self,
        categorical_encoder: Any = None,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: Any = 5,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        return self._resample_columns(X, y, np.arange(X.shape[1]))
