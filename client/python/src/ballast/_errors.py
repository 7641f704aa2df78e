"""The errors, one class for each thing that a caller might do about them."""

from typing import Any

import grpc


class BallastError(Exception):
    """Any failure of a call or a job."""


class InvalidInputError(BallastError, ValueError):
    """A bad option, column, table, model or range."""


class PreconditionError(BallastError):
    """An absent device, a solver that met a limit, or a job without the result asked for."""


class NotFoundError(BallastError, LookupError):
    """No such file, dataset or job. It may have expired."""


class UnauthenticatedError(BallastError):
    """The token is missing or wrong."""


class PermissionDeniedError(BallastError):
    """A path or URI that the daemon does not allow."""


class ResourceError(BallastError):
    """The job needs more memory or disk than the daemon has."""


class UnavailableError(BallastError, ConnectionError):
    """No daemon could be reached, or take the job, for as long as the client kept trying."""


class CancelledError(BallastError):
    """The job was cancelled."""


class DeadlineError(BallastError, TimeoutError):
    """A job ran out of time, or a wait for one did."""


class InternalError(BallastError):
    """A fault of the daemon, its device or the transfer."""


class BallastWarning(UserWarning):
    """Something odd that a job worked around."""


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
    """The error for the number of a gRPC status code."""
    classes = (kind for code, kind in _CLASSES.items() if code.value[0] == number)
    return next(classes, InternalError)(message)


def from_rpc(error: Any) -> BallastError:
    return from_code(error.code().value[0], error.details())
