"""Defines how a client proves who it is, and checks whom it talks to."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import grpc
from typing_extensions import Self

from ballast._errors import InvalidInputError

File: TypeAlias = str | os.PathLike[str] | None


def _read(path: File, what: str) -> bytes | None:
    try:
        return Path(path).read_bytes() if path else None
    except OSError as error:
        raise InvalidInputError(f"cannot read the {what} {path}: {error.strerror}") from None


@dataclass(frozen=True)
class Security:
    """Holds a bearer token and the TLS settings. Naming any of the TLS files turns TLS on."""

    token: str | None = field(default=None, repr=False)
    token_file: File = None
    tls: bool | None = None
    tls_ca: File = None
    tls_cert: File = None
    tls_key: File = None

    def or_environment(self) -> Self:
        """Returns these settings, with the unset ones taken from the BALLAST_ variables."""

        def variable(name: str) -> str | None:
            return os.environ.get(f"BALLAST_{name.upper()}") or None

        names = [] if self.token or self.token_file else ["token", "token_file"]
        names += [] if self.tls is False else ["tls_ca", "tls_cert", "tls_key"]
        settings: dict[str, Any] = dict(vars(self))
        settings |= {name: settings[name] or variable(name) for name in names}
        if self.tls is None:
            settings["tls"] = (variable("tls") or "0").lower() not in ("0", "false")
        return type(self)(**settings)

    def metadata(self) -> list[tuple[str, str]]:
        """Returns the metadata for one call.

        The token's file is read each time, so that the token can be rotated.
        """
        stored = None if self.token else _read(self.token_file, "token file")
        if stored is None and not self.token:
            return []
        token = (self.token or (stored or b"").decode("latin-1")).strip()
        # gRPC's own complaint would quote the token.
        if not token or not all("!" <= character <= "~" for character in token):
            raise InvalidInputError("a token must be one word of printable ASCII")
        return [("authorization", f"Bearer {token}")]

    def channel_credentials(self) -> Any:
        """Returns the credentials for a channel, or None without TLS."""
        if not (self.tls or self.tls_ca or self.tls_cert or self.tls_key):
            return None
        if bool(self.tls_cert) != bool(self.tls_key):
            raise InvalidInputError("a client's TLS certificate and key must be given together")
        return grpc.ssl_channel_credentials(
            root_certificates=_read(self.tls_ca, "TLS authority"),
            private_key=_read(self.tls_key, "TLS key"),
            certificate_chain=_read(self.tls_cert, "TLS certificate"),
        )
