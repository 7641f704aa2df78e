"""Defines the oversamplers of numbers."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
from imblearn import over_sampling
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.utils import _safe_indexing, check_array

from ballast._errors import InvalidInputError
from ballast._tables import to_arrow
from ballast.sklearn._resampling import OnDaemon, neighbors, refuse_unless, stack


class SMOTE(OnDaemon, over_sampling.SMOTE):
    """Makes rows between a row and one of its nearest neighbours in its class."""

    _needs_all_rows = False

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: Any = 5,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def _options(self, label: Any) -> dict[str, Any]:
        return {"k": neighbors("k_neighbors", self.k_neighbors)}


class BorderlineSMOTE(OnDaemon, over_sampling.BorderlineSMOTE):
    """Runs SMOTE from the rows near their class's border."""

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: Any = 5,
        m_neighbors: Any = 10,
        kind: str = "borderline-1",
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def _options(self, label: Any) -> dict[str, Any]:
        return {
            "method": self.kind.replace("-", ""),
            "k": neighbors("k_neighbors", self.k_neighbors),
            "m": neighbors("m_neighbors", self.m_neighbors),
        }


class SVMSMOTE(OnDaemon, over_sampling.SVMSMOTE):
    """Runs SMOTE from a class's support vectors."""

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: Any = 5,
        m_neighbors: Any = 10,
        svm_estimator: Any = None,
        out_step: float = 0.5,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def _options(self, label: Any) -> dict[str, Any]:
        refuse_unless(self, "svm_estimator", None, "the daemon trains the default SVC itself")
        refuse_unless(self, "out_step", 0.5, "the daemon steps outward by up to half the distance")
        return {
            "method": "svm",
            "k": neighbors("k_neighbors", self.k_neighbors),
            "m": neighbors("m_neighbors", self.m_neighbors),
        }


class ADASYN(OnDaemon, over_sampling.ADASYN):
    """Runs SMOTE, more often from rows with more neighbours of other classes."""

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        n_neighbors: Any = 5,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def _options(self, label: Any) -> dict[str, Any]:
        return {"method": "adasyn", "k": neighbors("n_neighbors", self.n_neighbors)}


class KMeansSMOTE(OnDaemon, over_sampling.KMeansSMOTE):
    """Runs SMOTE within the clusters that a class dominates.

    Of a `kmeans_estimator`, only the number of clusters is used.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: Any = 2,
        n_jobs: int | None = None,
        kmeans_estimator: Any = None,
        cluster_balance_threshold: float | str = "auto",
        density_exponent: float | str = "auto",
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def _options(self, label: Any) -> dict[str, Any]:
        clusters, balance = self.kmeans_estimator, self.cluster_balance_threshold
        if isinstance(clusters, KMeans | MiniBatchKMeans):
            clusters = clusters.n_clusters
        elif clusters is not None and not isinstance(clusters, Integral):
            raise InvalidInputError(
                "kmeans_estimator must be a number, a KMeans or a MiniBatchKMeans: the daemon "
                "clusters by k-means itself"
            )
        if balance == "auto":
            balance = self.sampling_strategy_[label] / sum(self.sampling_strategy_.values()) / 2
        return {
            "method": "kmeans",
            "k": neighbors("k_neighbors", self.k_neighbors),
            "clusters": clusters,
            "cluster_balance": balance,
            "density_exponent": None if self.density_exponent == "auto" else self.density_exponent,
        }


class RandomOverSampler(OnDaemon, over_sampling.RandomOverSampler):
    """Copies rows, and with `shrinkage` adds noise to them."""

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        shrinkage: float | Mapping[Any, float] | None = None,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    @property
    def _needs_all_rows(self) -> bool:  # type: ignore[override]
        return self.shrinkage is not None

    def _options(self, label: Any) -> dict[str, Any]:
        if self.shrinkage_ is not None and label not in self.shrinkage_:
            raise InvalidInputError(f"shrinkage has no factor for the class {label!r}")
        return {"method": "random", "shrinkage": self.shrinkage_ and self.shrinkage_[label]}

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        self.shrinkage_: Any = self.shrinkage
        if self.shrinkage is None:
            table = pa.table({"row": np.arange(len(y))})  # Copies can be made here.
        else:
            if not isinstance(self.shrinkage, Mapping):
                self.shrinkage_ = dict.fromkeys(self.sampling_strategy_, self.shrinkage)
            X = check_array(X, accept_sparse=["csr", "csc"])
            table, form = to_arrow(X)
            table = table.append_column("row", pa.array(np.arange(len(y))))
        rows, labels = self._new_rows(table, y, carry="row")
        bases = np.asarray(rows["row"])
        self.sample_indices_ = np.concatenate([np.arange(len(y)), bases])
        made = (
            _safe_indexing(X, bases) if self.shrinkage is None else self._rounded(form.rows(rows))
        )
        return stack(X, made), np.concatenate([y, labels])
