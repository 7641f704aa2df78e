"""Manages the daemons that a client spreads its work over."""

import itertools
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ballast._connection import Connection
from ballast._errors import BallastError, InvalidInputError, NotFoundError, UnavailableError
from ballast._private import PrivateDaemon
from ballast._replicas import Replicas
from ballast._security import Security

T = TypeVar("T")

# Waiting for a daemon is pointless where another could take over.
FAILOVER_SECONDS = 3.0
# How long a lost daemon is asked only after all others.
_DOWN_SECONDS = 30.0
# How often one piece of work may start over at the same address.
_MOST_RESTARTS = 3


class ShutDownError(UnavailableError):
    """A daemon ended a job as it shut down. Its successor can run it."""


@dataclass(frozen=True)
class DaemonInstance:
    """Pairs one daemon process, known by its boot id, with a connection that reaches no other."""

    connection: Connection
    boot_id: str

    def has_ended(self) -> bool:
        try:
            return bool(self.connection.probe().boot_id != self.boot_id)
        except UnavailableError:
            return True


class Pool:
    """Chooses among daemons in round-robin order, and skips those that are down.

    It is thread-safe.
    """

    def __init__(
        self,
        addresses: Sequence[str],
        security: Security,
        retry_seconds: float,
        private: PrivateDaemon | None = None,
        has_answered: bool = False,
    ) -> None:
        """`has_answered` says that a daemon is known to exist, so it is worth waiting for."""
        if not addresses:
            raise InvalidInputError("no daemon's address was given")
        self.connections = [Connection(one, security, retry_seconds) for one in addresses]
        self.private = private
        # From a random start, so that many processes with one job each spread out too.
        self._round_robin = itertools.count(random.SystemRandom().randrange(len(addresses)))
        self._down_until: dict[str, float] = {}
        self._replicas = Replicas()
        self._has_answered = has_answered

    def choose(self, preferred: Connection | None = None) -> DaemonInstance:
        """Returns the first daemon that answers, starting with `preferred` or the next in turn."""
        timer = self.connections[0].retry_timer()
        while True:
            causes = []
            for connection in dict.fromkeys(
                [preferred, *self._in_order(0)] if preferred else self._in_order()
            ):
                try:
                    info = connection.probe()
                except UnavailableError as error:
                    causes.append(str(error))
                    self.mark_down(connection)
                    self._replicas.forget(connection)
                else:
                    self._has_answered = True
                    return DaemonInstance(self._replicas.pin(connection, info), info.boot_id)
            # A daemon that has never answered is more likely misnamed than restarting.
            if not (self._has_answered and timer.pause()):
                raise UnavailableError("\n".join(dict.fromkeys(causes)))

    def check(self) -> None:
        """Raises unless a daemon answers. It takes no daemon's turn."""
        self.choose(self.first())

    def first(self) -> Connection:
        """Returns the first daemon that is not known to be down. It takes no daemon's turn."""
        return self._in_order(0)[0]

    def reachable(self) -> list[Connection]:
        """Returns a connection to each daemon that answers. There is at least one."""
        instances = [self.choose(one) for one in [*self.connections, *self._replicas.known()]]
        return list({instance.boot_id: instance.connection for instance in instances}.values())

    def replica(self, advertised: str) -> Connection | None:
        """Connects to the daemon that advertises an address, or returns None if that is empty."""
        if not advertised:
            return None
        for connection in self.connections:
            if found := self._replicas.find(connection, advertised):
                return found
        raise UnavailableError(
            f"the job is held by the daemon at {advertised}, which was not reached; check that it "
            "is running, or connect to it yourself"
        )

    def mark_down(self, connection: Connection) -> None:
        self._down_until[connection.address] = time.monotonic() + _DOWN_SECONDS

    def close(self) -> None:
        for connection in self.connections:
            connection.close()
        if self.private is not None:
            self.private.stop()

    def _in_order(self, turn: int | None = None) -> list[Connection]:
        now = time.monotonic()
        until = self._down_until
        down = [one for one in self.connections if until.get(one.address, -math.inf) > now]
        up = [one for one in self.connections if one not in down]
        first = (next(self._round_robin) if turn is None else turn) % max(len(up), 1)
        return up[first:] + up[:first] + down


class FailoverCall:
    """Runs one piece of work on one daemon, and starts it again on another if that one is lost."""

    def __init__(self, pool: Pool, preferred: Connection | None = None) -> None:
        self._pool = pool
        self._spares = len(pool.connections) - 1
        self._restarts = _MOST_RESTARTS
        self.instance = pool.choose(preferred)

    def run(self, work: Callable[[Connection], T]) -> T:
        while True:
            connection = self.instance.connection
            seconds = min(connection.retry_seconds, FAILOVER_SECONDS) if self._spares else None
            try:
                return work(connection.replace(retry_seconds=seconds))
            except (NotFoundError, UnavailableError) as error:
                if not self._may_start_over(error):
                    raise
            self.instance = self._pool.choose()

    def _may_start_over(self, error: BallastError) -> bool:
        connection = self.instance.connection
        if isinstance(error, UnavailableError):
            self._pool.mark_down(connection)
            if self._spares:
                self._spares -= 1
                return True
        self._restarts -= 1
        if self._restarts < 0:
            return False
        if isinstance(error, NotFoundError):
            return self.instance.has_ended()
        # The daemon may have a successor, or other replicas behind the address.
        is_replica = connection.target != connection.address
        return isinstance(error, ShutDownError) or (is_replica and self.instance.has_ended())
