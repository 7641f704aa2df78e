"""SMOTE, and then the removal of rows where classes overlap."""

from typing import Any

import numpy as np
from imblearn import combine
from imblearn.utils import check_sampling_strategy
from sklearn.base import clone

from ballast.sklearn._common import seed_of
from ballast.sklearn._resampling import OnDaemon, neighbors
from ballast.sklearn._samplers import SMOTE


class _Cleaning(OnDaemon):
    _cleaner: str  # The name of the parameter, and of the daemon's method.
    smote: Any

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        given = self if self.smote is None else self.smote
        smote = SMOTE(
            sampling_strategy=given.sampling_strategy,  # type: ignore[union-attr]
            random_state=given.random_state,
            k_neighbors=getattr(given, "k_neighbors", 5),
            server=self.server,
            device=self.device,
        )
        if (cleaner := getattr(self, self._cleaner)) is not None:
            # One that the user has set up runs here, as it is.
            rows, labels = clone(cleaner).fit_resample(*smote.fit_resample(X, y))
            return self._rounded(rows), labels

        added = check_sampling_strategy(smote.sampling_strategy, y, "over-sampling")
        classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        options: dict[str, Any] = {
            "counts": {c: counts[c] + added.get(label, 0) for c, label in enumerate(classes)},
            "k": neighbors("k_neighbors", smote.k_neighbors),
            "seed": seed_of(smote.random_state),
            "clean": self._cleaner,
        }
        with self._client().oversample(X, codes, device=self.device, **options) as job:
            rows, codes = job.result()
        return self._rounded(rows), classes[codes]


class SMOTEENN(_Cleaning, combine.SMOTEENN):
    """Then removes each row whose three nearest neighbours are not all of its class."""

    _cleaner = "enn"

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        smote: Any = None,
        enn: Any = None,
        n_jobs: int | None = None,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())


class SMOTETomek(_Cleaning, combine.SMOTETomek):
    """Then removes rows that are each other's nearest neighbours and of different classes."""

    _cleaner = "tomek"

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        smote: Any = None,
        tomek: Any = None,
        n_jobs: int | None = None,
        server: str | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())
