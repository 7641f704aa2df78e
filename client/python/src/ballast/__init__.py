"""Runs exact oversampling and support vector machines on a Ballast daemon.

`connect` and `local` give a `Client`. `ballast.sklearn` and `ballast.spark` build on it.
"""

import pkgutil

from ballast._client import Client, connect, local
from ballast._dataset import Dataset
from ballast._errors import (
    BallastError,
    BallastWarning,
    CancelledError,
    DeadlineError,
    InternalError,
    InvalidInputError,
    NotFoundError,
    PermissionDeniedError,
    PreconditionError,
    ResourceError,
    UnauthenticatedError,
    UnavailableError,
)
from ballast._job import Job
from ballast._model import Model

__version__ = "0.1.0"

# Code that a user generates from the protos is ballast.v1, and must not be hidden by this package.
__path__ = pkgutil.extend_path(__path__, __name__)

__all__ = [
    "BallastError",
    "BallastWarning",
    "CancelledError",
    "Client",
    "Dataset",
    "DeadlineError",
    "InternalError",
    "InvalidInputError",
    "Job",
    "Model",
    "NotFoundError",
    "PermissionDeniedError",
    "PreconditionError",
    "ResourceError",
    "UnauthenticatedError",
    "UnavailableError",
    "connect",
    "local",
]
