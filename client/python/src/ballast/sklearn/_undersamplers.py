"""Defines the undersamplers. The daemon says which rows to keep, and they are copied here."""

from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
from imblearn import under_sampling
from sklearn.utils import _safe_indexing

from ballast._tables import LABEL, to_arrow
from ballast.sklearn._common import UsesDaemon, seed_of
from ballast.sklearn._resampling import neighbors


class _Undersampler(UsesDaemon):
    """Moves an undersampler's work to the daemon.

    List it before imbalanced-learn's sampler among a class's bases.
    """

    sampling_strategy_: Any

    _sends_features = True
    _orders_by_class = True  # As its namesake does.

    def _options(self, strategy: dict[int, int]) -> dict[str, Any]:
        """Returns the job's options. `strategy` knows a class by its position in sorted order."""
        raise NotImplementedError

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        classes, codes = np.unique(y, return_inverse=True)
        named = self.sampling_strategy_
        strategy = {code: int(named[one]) for code, one in enumerate(classes) if one in named}
        kept = self._kept_rows(X, codes, strategy) if strategy else np.arange(len(codes))
        if self._orders_by_class:
            kept = kept[np.argsort(codes[kept], kind="stable")]
        self.sample_indices_ = kept
        return _safe_indexing(X, kept), _safe_indexing(y, kept)

    def _kept_rows(self, X: Any, codes: Any, strategy: dict[int, int]) -> Any:
        table = pa.table({LABEL: codes})
        if self._sends_features:
            table = to_arrow(X)[0].append_column(LABEL, table[LABEL])
        # As in imbalanced-learn, nothing is scaled, and a class may lose every row.
        options: dict[str, Any] = self._options(strategy) | {
            "label": LABEL,
            "exact_text": True,
            "scaling": "none",
            "ties": "first",
            "allow_empty_class": True,
            "row_numbers_only": True,
            "device": self.device,
        }
        with self._client().undersample(table, **options) as job:
            return np.array(job.result().column(0))


def _neighbors_of_others(name: str, value: Any) -> int:
    """Returns the number of neighbours in a search that does not find the row itself."""
    return neighbors(name, value) + (not isinstance(value, Integral))


class RandomUnderSampler(_Undersampler, under_sampling.RandomUnderSampler):
    """Keeps a uniform sample of each larger class.

    The daemon never keeps a row twice. With `replacement`, imbalanced-learn therefore draws the
    same rows as it would alone, and `server` and `device` are not used.
    """

    _sends_features = False
    random_state: Any

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        replacement: bool = False,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def _options(self, strategy: dict[int, int]) -> dict[str, Any]:
        return {"counts": strategy, "seed": seed_of(self.random_state)}

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        sampler: Any = under_sampling.RandomUnderSampler if self.replacement else _Undersampler
        rows, labels = sampler._fit_resample(self, X, y)
        return rows, labels


class NearMiss(_Undersampler, under_sampling.NearMiss):
    """Keeps the rows of each larger class that lie nearest to the smallest class.

    The rows of a class stay in their order, and are not sorted by their distance.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        version: int = 1,
        n_neighbors: Any = 3,
        n_neighbors_ver3: Any = 3,
        n_jobs: int | None = None,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def _options(self, strategy: dict[int, int]) -> dict[str, Any]:
        options = {
            "method": "nearmiss",
            "counts": strategy,
            "variant": self.version,
            "k": _neighbors_of_others("n_neighbors", self.n_neighbors),
        }
        if self.version == 3:
            options["m"] = _neighbors_of_others("n_neighbors_ver3", self.n_neighbors_ver3)
        return options


class TomekLinks(_Undersampler, under_sampling.TomekLinks):
    """Removes a row if it and a row of another class are each other's nearest neighbour."""

    _orders_by_class = False

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        n_jobs: int | None = None,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def _options(self, strategy: dict[int, int]) -> dict[str, Any]:
        return {"method": "tomek", "classes": [str(code) for code in strategy]}


class EditedNearestNeighbours(_Undersampler, under_sampling.EditedNearestNeighbours):
    """Removes a row if its nearest neighbours do not agree with its class."""

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        n_neighbors: Any = 3,
        kind_sel: str = "all",
        n_jobs: int | None = None,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def _options(self, strategy: dict[int, int]) -> dict[str, Any]:
        return {
            "method": "enn",
            "classes": [str(code) for code in strategy],
            "k": neighbors("n_neighbors", self.n_neighbors),
            "agreement": self.kind_sel,
        }
