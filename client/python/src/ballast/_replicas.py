"""Keeps a client on one daemon, where a load balancer has several behind one address."""

import math
import time
from contextlib import suppress

from ballast import _wire
from ballast._connection import CONNECT_SECONDS, Connection
from ballast._errors import UnauthenticatedError, UnavailableError

# A failed address is tried again after this long, as a new pod's name may be slow to resolve.
_RETRY_DIRECT_SECONDS = 300.0
# A balancer that chooses at random among ten daemons misses a given one this often once in 37,000.
_MOST_REDIALS = 100


class Replicas:
    """Remembers the daemons that were reached at their advertised addresses. It is thread-safe."""

    def __init__(self) -> None:
        self._known: dict[str, Connection] = {}  # By target.
        # Whether a daemon answered at its own address, and until when that holds. By boot id.
        self._outcomes: dict[str, tuple[bool, float]] = {}

    def pin(self, connection: Connection, info: _wire.Message) -> Connection:
        """Returns the connection to keep using, for the daemon that just answered with `info`.

        Where its own address fails, as through a tunnel, the way that worked will have to do.
        """
        if info.pin_address and info.address != connection.target:
            direct = connection.replace(info.address)
            if self._reaches(direct, info.boot_id):
                # A balancer picks a replica for each channel, so the next probe needs a new one.
                connection.reset_channel()
                connection = direct
        if connection.target != connection.address:
            self._known[connection.target] = connection
        return connection

    def find(self, balancer: Connection, advertised: str) -> Connection | None:
        """Returns the connection to keep for the daemon that has that address behind `balancer`."""
        # Without TLS, nothing shows that an address belongs to a daemon which may see the token.
        direct = [] if balancer.exposes_token else [balancer.replace(advertised)]
        deadline = time.monotonic() + 3 * CONNECT_SECONDS
        for connection in direct + [balancer] * _MOST_REDIALS:
            if time.monotonic() >= deadline:
                break
            connection.reset_channel()
            with suppress(UnauthenticatedError, UnavailableError):
                if (info := connection.probe()).address == advertised:
                    return self.pin(connection, info)
        return None

    def known(self) -> list[Connection]:
        return list(self._known.values())

    def forget(self, connection: Connection) -> None:
        self._known.pop(connection.target, None)

    def _reaches(self, direct: Connection, boot_id: str) -> bool:
        reached, until = self._outcomes.get(boot_id, (False, -math.inf))
        if until <= time.monotonic():
            direct.reset_channel()  # The channel may still repeat the failure of a predecessor.
            try:
                reached = direct.probe().boot_id == boot_id
            except (UnauthenticatedError, UnavailableError):
                reached = False
            until = math.inf if reached else time.monotonic() + _RETRY_DIRECT_SECONDS
            self._outcomes[boot_id] = reached, until
        return reached
