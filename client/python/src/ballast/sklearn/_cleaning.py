"""Defines the samplers that run SMOTE, and then remove rows where classes overlap."""

from typing import Any

import numpy as np
from imblearn import combine, over_sampling
from imblearn.utils import check_sampling_strategy
from sklearn.base import clone

from ballast.sklearn._common import seed_of
from ballast.sklearn._resampling import CONVENTIONS, OnDaemon, neighbors
from ballast.sklearn._samplers import SMOTE


class _Cleaning(OnDaemon):
    _cleaner: str  # The name of the parameter, and of the daemon's method.
    sampling_strategy: Any
    smote: Any

    def _oversampler(self) -> Any:
        """Returns Ballast's SMOTE, unless the user has given another kind, such as SMOTENC."""
        if self.smote is None:
            smote = SMOTE(sampling_strategy=self.sampling_strategy, random_state=self.random_state)
        elif type(self.smote) is over_sampling.SMOTE:
            smote = SMOTE(**self.smote.get_params(deep=False))
        else:
            smote = clone(self.smote)
        if isinstance(smote, OnDaemon):
            smote.server, smote.device = smote.server or self.server, smote.device or self.device
        return smote

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        smote = self._oversampler()
        if (cleaner := getattr(self, self._cleaner)) is not None:
            # One that the user has set up runs here, as it is.
            rows, labels = clone(cleaner).fit_resample(*smote.fit_resample(X, y))
            return self._rounded(rows), labels

        options: dict[str, Any] = CONVENTIONS | {"clean": self._cleaner, "device": self.device}
        added = {}
        if type(smote) is SMOTE and (smote.server, smote.device) == (self.server, self.device):
            # One job does both.
            added = check_sampling_strategy(smote.sampling_strategy, y, "over-sampling")
            options["k"] = neighbors("k_neighbors", smote.k_neighbors)
            options["seed"] = seed_of(smote.random_state)
        else:
            X, y = smote.fit_resample(X, y)
        classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        options["counts"] = {c: counts[c] + added.get(label, 0) for c, label in enumerate(classes)}
        with self._client().oversample(X, codes, **options) as job:
            rows, codes = job.result()
        return self._rounded(rows), classes[codes]


class SMOTEENN(_Cleaning, combine.SMOTEENN):
    """Runs SMOTE, and removes each row whose three nearest neighbours are not all of its class."""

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
    """Runs SMOTE, and removes mutual nearest neighbours that are of different classes."""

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
