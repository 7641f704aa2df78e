"""Holds what the samplers and the SVMs share."""

from numbers import Integral
from typing import Any

from sklearn.utils import check_random_state

from ballast._client import Client, shared_pool


class UsesDaemon:
    """Chooses the daemon.

    `server` is as for `ballast.connect`. Without it or BALLAST_SERVER, a private daemon runs.
    """

    server: str | None
    device: str | None

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Stores a constructor's arguments under their names, as scikit-learn requires."""
        vars(self).update({name: value for name, value in arguments.items() if name != "self"})

    def _client(self) -> Client:
        return Client(shared_pool(self.server))


def seed_of(random_state: Any) -> int:
    """Returns an integer as it is.

    From any other random state it draws a seed, as scikit-learn would.
    """
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
