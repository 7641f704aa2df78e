"""Runs an imbalanced-learn sampler's work on the daemon.

imbalanced-learn still checks the parameters and the data, works out the sampling strategy, and
gives the result the types of the input.
"""

from collections import defaultdict
from contextlib import ExitStack
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from ballast._errors import InvalidInputError
from ballast._tables import LABEL, to_arrow
from ballast.sklearn._common import UsesDaemon, seed_of

# As in imbalanced-learn, nothing is scaled, floats are interpolated whatever they hold, and
# cleaning may remove a whole class.
CONVENTIONS: dict[str, Any] = {
    "exact_text": True,
    "scaling": "none",
    "values": "any",
    "allow_empty_class": True,
}


def neighbors(name: str, value: Any) -> int:
    """Returns the number of neighbours, given a count or a neighbours estimator.

    An estimator counts the row itself too.
    """
    if isinstance(value, Integral):
        return int(value)
    metric, power = getattr(value, "metric", None), getattr(value, "p", None)
    euclidean = metric in ("euclidean", "l2") or (metric, power) == ("minkowski", 2)
    if not euclidean or getattr(value, "metric_params", None):
        raise InvalidInputError(f"{name} must be a number, or search by Euclidean distance")
    return int(value.n_neighbors) - 1


def refuse_unless(sampler: Any, name: str, default: Any, reason: str) -> None:
    if getattr(sampler, name) != default:
        raise InvalidInputError(f"{name} must be left at {default}: {reason}")


def stack(X: Any, new_rows: Any) -> Any:
    if sparse.issparse(X):
        return sparse.vstack([X, new_rows], format=X.format)
    if hasattr(X, "iloc"):
        import pandas as pd

        return pd.concat([X, new_rows], ignore_index=True)
    return np.concatenate([X, new_rows])


class OnDaemon(UsesDaemon):
    """Moves a sampler's work to the daemon.

    List it before imbalanced-learn's sampler among a class's bases.
    """

    random_state: Any
    sampling_strategy_: Any

    # Whether the new rows depend on the classes that do not grow.
    _needs_all_rows = True

    def _options(self, label: Any) -> dict[str, Any]:
        """Returns the job's options for one class. Classes with equal options share a job."""
        raise NotImplementedError

    def _check_X_y(self, X: Any, y: Any) -> Any:
        kinds = [getattr(dtype, "kind", "") for dtype in X.dtypes] if hasattr(X, "iloc") else []
        self._whole_columns = np.flatnonzero([kind in ("i", "u", "b") for kind in kinds])
        return super()._check_X_y(X, y)  # type: ignore[misc]

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        table, form = to_arrow(X)
        rows, labels = self._new_rows(table, y)
        return stack(X, self._rounded(form.rows(rows))), np.concatenate([y, labels])

    def _rounded(self, rows: Any) -> Any:
        """Rounds a frame's integer columns, which are sent as floats and would otherwise be
        truncated on the way back.
        """
        if isinstance(rows, np.ndarray) and rows.dtype.kind == "f":
            rows[:, self._whole_columns] = np.rint(rows[:, self._whole_columns])
        return rows

    def _requests(self, classes: Any, counts: Any) -> list[dict[str, Any]]:
        """Returns the options of each job.

        The daemon knows a class by its position in `classes`.
        """
        sizes: dict[tuple[Any, ...], dict[int, int]] = defaultdict(dict)
        for code, label in enumerate(classes):
            if added := self.sampling_strategy_.get(label, 0):
                sizes[tuple(self._options(label).items())][code] = counts[code] + added
        common = CONVENTIONS | {
            "label": LABEL,
            "seed": seed_of(self.random_state),
            "device": self.device,
        }
        return [dict(options) | common | {"counts": sizes[options]} for options in sizes]

    def _new_rows(self, table: Any, y: Any, **options: Any) -> tuple[Any, Any]:
        """Returns the new rows, in the order of their sorted classes, and their labels."""
        classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        table = table.append_column(LABEL, pa.array(codes))
        with ExitStack() as cleanup:
            jobs = []
            for request in self._requests(classes, counts):
                wanted = np.isin(codes, list(request["counts"]))
                sent = table if self._needs_all_rows else table.filter(wanted)
                job = self._client().oversample(sent, synthetic_only=True, **request, **options)
                jobs.append(cleanup.enter_context(job))
            results = [job.result() for job in jobs]
        rows = pa.concat_tables(results).sort_by(LABEL) if results else table.slice(0, 0)
        return rows.drop_columns(LABEL), classes[np.asarray(rows[LABEL])]
