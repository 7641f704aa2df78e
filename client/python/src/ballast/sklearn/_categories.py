"""The oversamplers of tables with categories."""

from typing import Any

import numpy as np
import pyarrow as pa
from imblearn import over_sampling
from scipy import sparse
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils import _safe_indexing, check_array

from ballast._errors import InvalidInputError
from ballast._tables import FEATURES, to_arrow
from ballast.sklearn._resampling import OnDaemon, neighbors, refuse_unless, stack


def _dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else X


class _Voting(OnDaemon):
    """Sends each categorical column as codes, and the other columns as one matrix."""

    k_neighbors: Any

    def _options(self, label: Any) -> dict[str, Any]:
        refuse_unless(self, "categorical_encoder", None, "the daemon compares categories itself")
        return {"k": neighbors("k_neighbors", self.k_neighbors), "categories": "vote"}

    def _resample_columns(self, X: Any, y: Any, categorical: Any) -> tuple[Any, Any]:
        numeric = np.setdiff1d(np.arange(X.shape[1]), categorical)
        encoder = OrdinalEncoder()
        values = _dense(_safe_indexing(X, categorical, axis=1))
        codes = np.asarray(encoder.fit_transform(values))
        if np.isnan(codes).any() or any(None in list(one) for one in encoder.categories_):
            raise InvalidInputError("X contains NaN or None among its categories")
        names = [f"category {column}" for column in categorical]
        table = pa.table(list(codes.T.astype(np.int32)), names)
        if len(numeric):
            numbers = _safe_indexing(X, numeric, axis=1)
            sent, form = to_arrow(check_array(numbers, accept_sparse=True, dtype=np.float64))
            table = table.append_column(FEATURES, sent[FEATURES])

        rows, labels = self._new_rows(table, y, categorical=names)
        if not len(labels):
            return X.copy(), y.copy()
        voted = encoder.inverse_transform(np.column_stack([rows[name] for name in names]))
        moved = form.rows(rows.select([FEATURES])) if len(numeric) else np.empty((len(labels), 0))
        back = np.argsort(np.concatenate([categorical, numeric]))
        return stack(X, self._joined(X, voted, moved, back)), np.concatenate([y, labels])

    def _joined(self, X: Any, voted: Any, moved: Any, back: Any) -> Any:
        """New rows of X's kind. `back` puts the columns in X's order."""
        if hasattr(X, "iloc"):
            columns = [*voted.T, *_dense(moved).T]
            columns = [columns[place] for place in back]
            for whole in self._whole_columns[back[self._whole_columns] >= voted.shape[1]]:
                columns[whole] = np.rint(columns[whole])
            frame = type(X)(dict(enumerate(columns))).set_axis(X.columns, axis=1)
            return frame.astype(X.dtypes)
        moved = np.rint(moved) if X.dtype.kind in "iub" else moved
        if sparse.issparse(X):
            rows = sparse.hstack([sparse.csr_array(voted), sparse.csr_array(moved)], format="csr")
            return type(X)(rows[:, back], dtype=X.dtype)
        return np.hstack([voted, moved.astype(X.dtype)])[:, back]


class SMOTENC(_Voting, over_sampling.SMOTENC):
    """SMOTE for numbers and categories. A new row has its base's neighbours' commonest values."""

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

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        self.n_features_ = X.shape[1]
        self._validate_column_types(X)
        if len(self.categorical_features_) == 0 or len(self.continuous_features_) == 0:
            raise InvalidInputError(
                "SMOTENC needs both numerical and categorical features; use SMOTE or SMOTEN"
            )
        return self._resample_columns(X, y, np.unique(self.categorical_features_ % X.shape[1]))


class SMOTEN(_Voting, over_sampling.SMOTEN):
    """SMOTE for categories alone."""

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

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        return self._resample_columns(X, y, np.arange(X.shape[1]))
