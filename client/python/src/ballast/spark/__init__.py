"""Provides exact oversampling, undersampling and kernel SVMs for Spark DataFrames.

Rows never pass through the driver.
"""

from ballast.spark._oversampler import Oversampler
from ballast.spark._persistence import load_pipeline
from ballast.spark._resampled import Oversampled, Undersampled
from ballast.spark._svm import SVC, SVR
from ballast.spark._svm_models import SVCModel, SVRModel
from ballast.spark._undersampler import Undersampler

__all__ = [
    "SVC",
    "SVR",
    "Oversampled",
    "Oversampler",
    "SVCModel",
    "SVRModel",
    "Undersampled",
    "Undersampler",
    "load_pipeline",
]

# Spark saves an instance under the module of its class, which must stay importable.
for _name in __all__:
    globals()[_name].__module__ = __name__
