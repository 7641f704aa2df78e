"""Provides imbalanced-learn's samplers and scikit-learn's SVMs, computed by a Ballast daemon.

Each class takes the parameters of its namesake, and also `server` and `device`. SMOGN and MLSMOTE
have no namesake, and oversample numeric and multi-label targets.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ballast.sklearn._other_targets import MLSMOTE, SMOGN
from ballast.sklearn._svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

if TYPE_CHECKING:
    from ballast.sklearn._categories import SMOTEN, SMOTENC
    from ballast.sklearn._cleaning import SMOTEENN, SMOTETomek
    from ballast.sklearn._samplers import (
        ADASYN,
        SMOTE,
        SVMSMOTE,
        BorderlineSMOTE,
        KMeansSMOTE,
        RandomOverSampler,
    )
    from ballast.sklearn._undersamplers import (
        EditedNearestNeighbours,
        NearMiss,
        RandomUnderSampler,
        TomekLinks,
    )

__all__ = [
    "ADASYN",
    "MLSMOTE",
    "SMOGN",
    "SMOTE",
    "SMOTEENN",
    "SMOTEN",
    "SMOTENC",
    "SVC",
    "SVMSMOTE",
    "SVR",
    "BorderlineSMOTE",
    "EditedNearestNeighbours",
    "KMeansSMOTE",
    "NearMiss",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "RandomOverSampler",
    "RandomUnderSampler",
    "SMOTETomek",
    "TomekLinks",
]


def __getattr__(name: str) -> Any:
    """Imports the samplers on first use, so that the SVMs do not need imbalanced-learn."""
    modules = ("_samplers", "_categories", "_cleaning", "_undersamplers")
    for module in modules if name in __all__ else ():
        if found := getattr(importlib.import_module(f"{__name__}.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
