"""The daemons that a client spreads its work over."""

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
_SHUNNED_SECONDS = 30.0
# How often one piece of work may start over at the same address.
_MOST_RESTARTS = 3


class ShutDownError(UnavailableError):
    """A daemon ended a job as it shut down. Its successor can run it."""


@dataclass(frozen=True)
class Life:
    """One run of one daemon, and a connection that reaches no other."""

    connection: Connection
    boot_id: str

    def has_ended(self) -> bool:
        try:
            return bool(self.connection.greet().boot_id != self.boot_id)
        except UnavailableError:
            return True


class Pool:
    """Takes turns among daemons, and passes over those that are lost. Thread-safe."""

    def __init__(
        self,
        addresses: Sequence[str],
        security: Security,
        retry_seconds: float,
        private: PrivateDaemon | None = None,
        met: bool = False,
    ) -> None:
        """`met` says that a daemon is known to have answered, so that it is worth waiting for."""
        if not addresses:
            raise InvalidInputError("no daemon's address was given")
        self.connections = [Connection(one, security, retry_seconds) for one in addresses]
        self.private = private
        # From a random start, so that many processes with one job each spread out too.
        self._turns = itertools.count(random.SystemRandom().randrange(len(addresses)))
        self._shunned_until: dict[str, float] = {}
        self._replicas = Replicas()
        self._met = met

    def choose(self, home: Connection | None = None) -> Life:
        """The first daemon that answers: `home`, or else the one whose turn it is."""
        patience = self.connections[0].patience()
        while True:
            causes = []
            for connection in dict.fromkeys(
                [home, *self._in_order(0)] if home else self._in_order()
            ):
                try:
                    info = connection.greet()
                except UnavailableError as error:
                    causes.append(str(error))
                    self.shun(connection)
                    self._replicas.forget(connection)
                else:
                    self._met = True
                    return Life(self._replicas.pin(connection, info), info.boot_id)
            # A daemon that has never answered is more likely misnamed than restarting.
            if not (self._met and patience.pause()):
                raise UnavailableError("\n".join(dict.fromkeys(causes)))

    def check(self) -> None:
        """Raises unless a daemon answers. It takes no daemon's turn."""
        self.choose(self._in_order(0)[0])

    def reachable(self) -> list[Connection]:
        """A connection to each daemon that answers. There is at least one."""
        lives = [self.choose(one) for one in [*self.connections, *self._replicas.met()]]
        return list({life.boot_id: life.connection for life in lives}.values())

    def replica(self, advertised: str) -> Connection | None:
        """A connection to the daemon that advertises an address. None for an empty address."""
        if not advertised:
            return None
        for connection in self.connections:
            if found := self._replicas.find(connection, advertised):
                return found
        raise UnavailableError(
            f"the job is held by the daemon at {advertised}, which was not reached; check that it "
            "is running, or connect to it yourself"
        )

    def shun(self, connection: Connection) -> None:
        self._shunned_until[connection.address] = time.monotonic() + _SHUNNED_SECONDS

    def close(self) -> None:
        for connection in self.connections:
            connection.close()
        if self.private is not None:
            self.private.stop()

    def _in_order(self, turn: int | None = None) -> list[Connection]:
        now = time.monotonic()
        until = self._shunned_until
        shunned = [one for one in self.connections if until.get(one.address, -math.inf) > now]
        welcome = [one for one in self.connections if one not in shunned]
        first = (next(self._turns) if turn is None else turn) % max(len(welcome), 1)
        return welcome[first:] + welcome[:first] + shunned


class Errand:
    """One piece of work. It stays on one daemon until that is lost, and then starts over."""

    def __init__(self, pool: Pool, home: Connection | None = None) -> None:
        self._pool = pool
        self._spares = len(pool.connections) - 1
        self._restarts = _MOST_RESTARTS
        self.life = pool.choose(home)

    def run(self, work: Callable[[Connection], T]) -> T:
        while True:
            connection = self.life.connection
            seconds = min(connection.retry_seconds, FAILOVER_SECONDS) if self._spares else None
            try:
                return work(connection.but(retry_seconds=seconds))
            except (NotFoundError, UnavailableError) as error:
                if not self._may_start_over(error):
                    raise
            self.life = self._pool.choose()

    def _may_start_over(self, error: BallastError) -> bool:
        connection = self.life.connection
        if isinstance(error, UnavailableError):
            self._pool.shun(connection)
            if self._spares:
                self._spares -= 1
                return True
        self._restarts -= 1
        if self._restarts < 0:
            return False
        if isinstance(error, NotFoundError):
            return self.life.has_ended()
        # The daemon may have a successor, or other replicas behind the address.
        is_replica = connection.target != connection.address
        return isinstance(error, ShutDownError) or (is_replica and self.life.has_ended())
