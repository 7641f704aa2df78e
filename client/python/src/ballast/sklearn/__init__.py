"""Provides imbalanced-learn's oversamplers and scikit-learn's SVMs, computed by a Ballast daemon.

Each class takes the parameters of its namesake, and also `server` and `device`.
"""

import importlib
from typing import TYPE_CHECKING, Any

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

__all__ = [
    "ADASYN",
    "SMOTE",
    "SMOTEENN",
    "SMOTEN",
    "SMOTENC",
    "SVC",
    "SVMSMOTE",
    "SVR",
    "BorderlineSMOTE",
    "KMeansSMOTE",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "RandomOverSampler",
    "SMOTETomek",
]


def __getattr__(name: str) -> Any:
    """Imports the samplers on first use, so that the SVMs do not need imbalanced-learn."""
    for module in ("_samplers", "_categories", "_cleaning") if name in __all__ else ():
        if found := getattr(importlib.import_module(f"{__name__}.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
