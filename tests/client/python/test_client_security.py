"""TLS, tokens, and staying with one daemon behind a load balancer."""

import ballast
import pytest
from faults import Relay
from tables import blobs


def test_tls_and_a_token(guarded, secrets, monkeypatch):
    token = (secrets / "token").read_text().strip()
    trusting = {"tls_ca": secrets / "ca.pem"}
    with ballast.connect(guarded, token=token, **trusting) as client:
        assert len(client.oversample(blobs(40_000, 50)).result()) == 80_000
    for wrong in ({}, {"token": token[::-1]}):
        with pytest.raises(ballast.UnauthenticatedError):
            ballast.connect(guarded, **trusting, **wrong)
    for doubting in ({}, {"tls": True}, {"tls_ca": secrets / "client.pem"}):
        with pytest.raises(ballast.UnavailableError, match="TLS"):
            ballast.connect(guarded, token=token, **doubting)
    with pytest.raises(ballast.InvalidInputError) as caught:
        ballast.connect(guarded, token=f"{token}\n{token}", **trusting)
    assert token not in str(caught.value)

    monkeypatch.setenv("BALLAST_SERVER", guarded)
    monkeypatch.setenv("BALLAST_TOKEN_FILE", str(secrets / "token"))
    monkeypatch.setenv("BALLAST_TLS_CA", str(secrets / "ca.pem"))
    with ballast.connect() as client, ballast.local() as private:
        assert client.server_info().caller == "ada"
        assert private.server_info().boot_id != client.server_info().boot_id


def test_mutual_tls_holds_after_moving_to_the_daemons_own_address(start_daemon, secrets):
    flags = ["--tls-cert", secrets / "daemon.pem", "--tls-key", secrets / "daemon.key"]
    flags += ["--tls-client-ca", secrets / "ca.pem"]
    with Relay(None) as direct:
        daemon = start_daemon(*flags, "--advertise", direct.address)
        direct.target = daemon.address
        # The certificate names localhost, and not the address that is advertised.
        address = daemon.address.replace("127.0.0.1", "localhost")
        with pytest.raises(ballast.UnavailableError):
            ballast.connect(address, tls_ca=secrets / "ca.pem")
        files = {"tls_cert": secrets / "client.pem", "tls_key": secrets / "client.key"}
        with ballast.connect(address, tls_ca=secrets / "ca.pem", **files) as client:
            job = client.oversample(blobs())
            assert (len(job.result()), job.server) == (400, direct.address)
