"""Defines the errors. There is one class for each way in which a caller might respond."""

from typing import Any

import grpc


class BallastError(Exception):
    """This is the base class for every failure of a call or a job."""


class InvalidInputError(BallastError, ValueError):
    """An option, a column, a table, a model or a range is not valid."""


class PreconditionError(BallastError):
    """A device is absent, the solver reached a limit, or a job lacks the requested result."""


class NotFoundError(BallastError, LookupError):
    """The file, dataset or job does not exist. It may have expired."""


class UnauthenticatedError(BallastError):
    """The token is missing or wrong."""


class PermissionDeniedError(BallastError):
    """A path or a URI is not allowed."""


class ResourceError(BallastError):
    """The job needs more memory or disk than the daemon has."""


class UnavailableError(BallastError, ConnectionError):
    """No daemon could be reached, or could take the job, before the client gave up."""


class CancelledError(BallastError):
    """The job was cancelled."""


class DeadlineError(BallastError, TimeoutError):
    """A job ran out of time, or a wait for one did."""


class InternalError(BallastError):
    """The daemon, its device or a transfer had a fault."""


class BallastWarning(UserWarning):
    """A job met something unusual, and worked around it."""


_CLASSES: dict[Any, type[BallastError]] = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidInputError,
    grpc.StatusCode.OUT_OF_RANGE: InvalidInputError,
    grpc.StatusCode.ALREADY_EXISTS: InvalidInputError,
    grpc.StatusCode.FAILED_PRECONDITION: PreconditionError,
    grpc.StatusCode.UNIMPLEMENTED: PreconditionError,
    grpc.StatusCode.NOT_FOUND: NotFoundError,
    grpc.StatusCode.UNAUTHENTICATED: UnauthenticatedError,
    grpc.StatusCode.PERMISSION_DENIED: PermissionDeniedError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: ResourceError,
    grpc.StatusCode.UNAVAILABLE: UnavailableError,
    grpc.StatusCode.CANCELLED: CancelledError,
    grpc.StatusCode.DEADLINE_EXCEEDED: DeadlineError,
}


def from_code(number: int, message: str) -> BallastError:
    """Returns the error for the number of a gRPC status code."""
    classes = (kind for code, kind in _CLASSES.items() if code.value[0] == number)
    return next(classes, InternalError)(message)


def from_rpc(error: Any) -> BallastError:
    return from_code(error.code().value[0], error.details())
