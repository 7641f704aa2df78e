"""Makes calls to one daemon, and repeats them while it is unavailable."""

import copy
import math
import os
import random
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import grpc
from typing_extensions import Self

from ballast import _wire
from ballast._errors import (
    BallastError,
    DeadlineError,
    InvalidInputError,
    PreconditionError,
    ResourceError,
    UnavailableError,
    from_rpc,
)
from ballast._security import Security

# Many releases of grpcio otherwise write notices, such as "Got goaway", to standard error.
os.environ.setdefault("GRPC_VERBOSITY", "ERROR")

CONNECT_SECONDS = 5.0
_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 1.0
# A proxy that keeps resetting a call which gets no further has a limit that waiting will not lift.
_MOST_RESETS = 5
_RESET_ADVICE = (
    "the call was reset, most likely by a proxy in front of the daemon; raise the proxy's limits "
    "on a request's size and time, which nginx calls client_max_body_size and grpc_read_timeout"
)
# gRPC's words for an answer that is not gRPC. The HTTP status follows them.
_HTTP_ANSWER = "Received http2 header with status: "
_CHANNEL_OPTIONS = {
    # Chunks are small, but a job lists every column and class of its table.
    "grpc.max_receive_message_length": 256 << 20,
    # A host that loses power resets no connection, so only a ping can find that out.
    "grpc.keepalive_time_ms": 20_000,
    "grpc.keepalive_timeout_ms": 20_000,
    "grpc.http2.ping_timeout_ms": 20_000,
    "grpc.http2.max_pings_without_data": 0,
    # Despite its name, this is how long one attempt to connect may take.
    "grpc.min_reconnect_backoff_ms": int(1000 * CONNECT_SECONDS),
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    # gRPC's own retries would buffer uploads, and cannot resume a stream.
    "grpc.enable_retries": 0,
    # Otherwise a new channel would inherit another's memory of a failure.
    "grpc.use_local_subchannel_pool": 1,
}
_THIS_MACHINE = re.compile(r"(dns:///|ipv[46]:)?(unix:|unix-abstract:|localhost:|127\.|\[::1\])")


class RetryTimer:
    """Pauses between the tries of one operation, and gives up once it stops advancing."""

    def __init__(self, address: str, seconds: float) -> None:
        self._address = address
        self._seconds = seconds
        self.advanced()

    def advanced(self) -> None:
        self._deadline: float | None = None
        self._pause = _FIRST_PAUSE
        self._resets = 0

    def pause(self, until: float = math.inf) -> bool:
        """Waits for the next try, but not past `until`. Returns False if there is to be no try."""
        now = time.monotonic()
        self._deadline = self._deadline or now + self._seconds
        left = self._deadline - now
        time.sleep(max(min(left, until - now, self._pause * random.uniform(0.5, 1)), 0))
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        return left > 0

    def failed(self, cause: str, until: float = math.inf) -> None:
        """Pauses, or raises if there is to be no other try."""
        if self._resets >= _MOST_RESETS or not self.pause(until):
            raise UnavailableError(f"ballastd at {self._address} is unavailable: {cause}") from None

    @contextmanager
    def attempt(self, until: float = math.inf) -> Iterator[None]:
        """Wraps one try. If a failure is worth another try, this swallows it after a pause."""
        try:
            yield
        except grpc.RpcError as error:
            if _is_too_large(error):
                raise ResourceError(
                    "a proxy in front of the daemon refused the request as too large (HTTP 413); "
                    "raise the proxy's limit, which nginx calls client_max_body_size"
                ) from None
            broken = error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
            # When its buffers are full, gRPC resets any stream, not only the one that filled them.
            full = error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
            if _is_proxy_reset(error):
                self._resets += 1
            elif not broken and not (full and "RST_STREAM" in str(error.details())):
                raise from_rpc(error) from None
            self.failed(_cause(error), until)


def _no_answer_message() -> str:
    return f"no answer in {CONNECT_SECONDS:g} s"


def _is_proxy_reset(error: Any) -> bool:
    return error.code() == grpc.StatusCode.INTERNAL and "RST_STREAM" in str(error.details())


def _is_too_large(error: Any) -> bool:
    return bool(error.details() == f"{_HTTP_ANSWER}413")


def is_stopped_by_proxy(error: Any) -> bool:
    """Returns whether a proxy refused or reset a call, as it does at its size and time limits."""
    return _is_too_large(error) or _is_proxy_reset(error)


def _cause(error: Any) -> str:
    if _is_proxy_reset(error):
        return f"{_RESET_ADVICE} ({error.details()})"
    if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
        return _no_answer_message()
    if error.code() == grpc.StatusCode.UNIMPLEMENTED:
        return "another service answers there"
    if (details := str(error.details())).startswith(_HTTP_ANSWER):
        return f"a proxy or a web server answered with HTTP {details.removeprefix(_HTTP_ANSWER)}"
    # gRPC's account of a failed connection ends with its cause.
    return details.rpartition("last error: ")[2]


class _Channels:
    """Holds a channel for each target. It connects on first use, and again in a forked process."""

    def __init__(self, address: str, security: Security) -> None:
        self._address = address
        self._security = security
        self._lock = threading.Lock()
        self._open: dict[tuple[int, str], Any] = {}  # By process and target. Guarded by _lock.
        self._closed = False  # Guarded by _lock.

    def get(self, target: str) -> Any:
        with self._lock:
            if self._closed:
                raise PreconditionError("the client has been closed")
            if (os.getpid(), target) not in self._open:
                self._open[os.getpid(), target] = self._dial(target)
            return self._open[os.getpid(), target]

    def forget(self, target: str) -> None:
        """Makes the next call dial afresh, rather than repeat the last failure."""
        with self._lock:
            self._open.pop((os.getpid(), target), None)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for (process, _), channel in self._open.items():
                if process == os.getpid():
                    channel.close()

    def _dial(self, target: str) -> Any:
        options: dict[str, Any] = dict(_CHANNEL_OPTIONS)
        if _THIS_MACHINE.match(target):
            options["grpc.enable_http_proxy"] = 0
        credentials = self._security.channel_credentials()
        if credentials is None:
            return grpc.insecure_channel(target, list(options.items()))
        if target != self._address:
            host = self._address.rpartition("/")[2].rpartition(":")[0].strip("[]")
            options["grpc.ssl_target_name_override"] = host
        return grpc.secure_channel(target, credentials, list(options.items()))


class Connection:
    """Makes calls to one daemon. It is immutable, and so thread-safe."""

    def __init__(self, address: str, security: Security, retry_seconds: float) -> None:
        if ":" not in address or address.startswith(("http://", "https://")):
            message = f"{address!r} is not a daemon's address: use HOST:PORT or unix:PATH"
            raise InvalidInputError(message)
        self.address = address  # As the user gave it.
        self.target = address  # What is dialled.
        self.retry_seconds = retry_seconds
        self._security = security
        self._channels = _Channels(address, security)

    def replace(self, target: str | None = None, retry_seconds: float | None = None) -> Self:
        """Returns a copy with these settings, which shares this connection's channels."""
        other = copy.copy(self)
        other.target = target or self.target
        other.retry_seconds = self.retry_seconds if retry_seconds is None else retry_seconds
        return other

    @property
    def exposes_token(self) -> bool:
        """Returns whether a token would be sent without TLS, which would prove who receives it."""
        return bool(self._security.metadata()) and self._security.channel_credentials() is None

    def probe(self) -> _wire.Message:
        """Asks the daemon for its ServerInfo, without retries."""
        try:
            return self.start("GetServerInfo", _wire.new("GetServerInfoRequest"), CONNECT_SECONDS)
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.UNAUTHENTICATED:
                raise from_rpc(error) from None
            self.reset_channel()
            raise UnavailableError(
                f"cannot reach ballastd at {self.target} ({_cause(error)}); check the address, "
                "that it is running, and whether it needs TLS"
            ) from None

    def reset_channel(self) -> None:
        """Makes the next call dial afresh. Calls in progress go on."""
        self._channels.forget(self.target)

    def retry_timer(self) -> RetryTimer:
        return RetryTimer(self.target, self.retry_seconds)

    def call(self, method: str, **fields: Any) -> _wire.Message:
        """Makes a call with one request and one answer. The call must be safe to repeat."""
        timer = self.retry_timer()
        while True:
            with timer.attempt():
                return self.start(method, _wire.new(f"{method}Request", **fields))

    def discard(self, method: str, identifier: str) -> None:
        """Tries once to delete a job or a dataset, which would otherwise expire in time."""
        with suppress(BallastError):
            self.try_once(method, identifier, RetryTimer(self.target, 0))

    def try_once(self, method: str, identifier: str, timer: RetryTimer) -> _wire.Message | None:
        """Makes one call about a job or a dataset.

        It returns None if the daemon is unavailable and `timer` has not run out.
        """
        request = _wire.new(f"{method}Request", id=identifier)
        try:
            with timer.attempt(until=-math.inf):
                answer = self.start(method, request, CONNECT_SECONDS)
                timer.advanced()
                return answer
        except DeadlineError:
            timer.failed(_no_answer_message(), until=-math.inf)
        self.reset_channel()  # The next try may be long after, when this failure says nothing.
        return None

    def start(self, method: str, request: Any, timeout: float | None = None) -> Any:
        """Makes one try of any call, with gRPC's own results and errors."""
        described = _wire.METHODS[method]
        sides = described.client_streaming, described.server_streaming
        shape = "_".join("stream" if streams else "unary" for streams in sides)
        stub = getattr(self._channels.get(self.target), shape)(
            f"/ballast.v1.Ballast/{method}",
            request_serializer=lambda message: message.SerializeToString(),
            response_deserializer=_wire.message_class(described.output_type).FromString,
        )
        return stub(request, timeout=timeout, metadata=self._security.metadata())

    def close(self) -> None:
        self._channels.close()
