"""Tokens, TLS, and what one caller can see of another."""

import shutil
import subprocess
import time

import pytest
from ballast import BallastError, NotFoundError
from harness import Ballast, Daemon, environment, program, wait_until
from soak import Caller, csv
from tables import blobs

ANN, BOB, STRANGER = (f"secret-of-{name}-0123456789" for name in ["ann", "bob", "nobody"])


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """A folder with an authority, what it has signed, and a stranger that signed its own."""
    if shutil.which("openssl") is None:
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("keys")
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1"]
    for name in ["ca", "stranger", "daemon", "ann", "bob"]:
        command = ["openssl", "req", "-x509", "-nodes", "-subj", f"/CN={name}"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        command += [] if name in ["ca", "stranger"] else signed
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("guarded")
    (made / "tokens").write_text(f"# Who may call.\r\nann {ANN}\r\n\r\n  bob\t{BOB}\r\n")
    return made


def identity(keys, name):
    return ["--tls-cert", keys / f"{name}.pem", "--tls-key", keys / f"{name}.key"]


def refusal(folder, *flags):
    """What a daemon says that will not start with these flags."""
    command = [program("ballastd"), "--listen", "127.0.0.1:0", "--http", "off", *flags]
    result = subprocess.run(
        command, cwd=folder, env=environment(), capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 2
    return result.stderr


@pytest.mark.usefixtures("table")
def test_tokens_over_tls(private, folder, keys):
    with Daemon(folder, "--token-file", folder / "tokens", *identity(keys, "daemon")) as daemon:
        client = Ballast(private.folder, private.scratch, daemon.address)
        trusting = {"BALLAST_TLS_CA": keys / "ca.pem"}
        ann = trusting | {"BALLAST_TOKEN": ANN}
        client.run("oversample", "in.csv", "-o", "out.csv", env=ann)
        (folder / "token").write_text(f"{BOB}\n")
        assert client.json("devices", "--token-file", folder / "token", env=ann)["caller"] == "bob"

        said = client.refuses("devices", env=trusting)
        assert "needs a token" in said
        said += client.refuses("devices", env=trusting | {"BALLAST_TOKEN": STRANGER})
        said += client.refuses("devices", "--token-file", ANN, env=trusting)
        said += client.refuses("devices", env={"BALLAST_TOKEN": ANN}, code=1)
        untrusted = client.refuses("devices", "--tls-ca", keys / "stranger.pem", env=ann, code=1)
        assert "TLS failed" in untrusted
        assert "secret" not in said + untrusted + daemon.get("/metrics") + daemon.log()
        assert "caller=ann" in daemon.log()


@pytest.mark.usefixtures("table")
def test_mutual_tls_names_callers_by_their_certificates(private, folder, keys):
    with Daemon(folder, "--tls-client-ca", keys / "ca.pem", *identity(keys, "daemon")) as daemon:
        client = Ballast(private.folder, private.scratch, daemon.address)
        trust = ["--tls-ca", keys / "ca.pem"]
        ann, bob = ([*trust, *identity(keys, name)] for name in ["ann", "bob"])
        job = client.json("train", "in.csv", "-o", "model", *ann)["id"]
        assert client.json("jobs", "show", job, *ann)["state"] == "SUCCEEDED"
        assert "no job" in client.refuses("jobs", "show", job, *bob)
        assert client.json("devices", *bob)["caller"] == "bob"
        client.refuses("devices", *trust, code=1)
        client.refuses("devices", *trust, *identity(keys, "stranger"), code=1)


def test_a_changed_authority_takes_effect(private, folder, keys):
    authority = shutil.copy(keys / "ca.pem", folder)

    def admits(name):
        with client.start("devices", "--tls-ca", keys / "ca.pem", *identity(keys, name)) as process:
            process.communicate()
        return process.returncode == 0

    with Daemon(folder, "--tls-client-ca", authority, *identity(keys, "daemon")) as daemon:
        client = Ballast(private.folder, private.scratch, daemon.address)
        assert admits("ann")
        shutil.copy(keys / "stranger.pem", authority)
        wait_until(lambda: time.sleep(1) or admits("stranger"), "the new authority")
        assert not admits("ann")


@pytest.mark.parametrize(
    ("certificate", "key", "cause"),
    [
        ("daemon.pem", "ann.key", "is not that of the first certificate"),
        ("daemon.key", "daemon.key", "holds no certificate"),
        ("daemon.pem", "daemon.pem", "holds no private key"),
        ("daemon.pem", "locked.key", "needs a passphrase"),
    ],
)
def test_a_key_that_cannot_serve_the_certificate_stops_the_start(keys, certificate, key, cause):
    lock = ["openssl", "pkey", "-in", "daemon.key", "-aes128", "-passout", "pass:words"]
    subprocess.run([*lock, "-out", "locked.key"], cwd=keys, check=True)
    assert cause in refusal(keys, "--tls-cert", certificate, "--tls-key", key)


def test_allowing_a_folder_never_allows_the_daemons_own_files_in_it(folder, monkeypatch):
    table = csv(blobs())
    keys = [folder / "key.json", folder / ".aws/credentials"]
    for key in keys:
        key.parent.mkdir(exist_ok=True)
        key.write_bytes(table)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(keys[0]))
    monkeypatch.setenv("HOME", str(folder))
    (folder / "in.csv").write_bytes(table)
    with (
        Daemon(folder, "--token-file", folder / "tokens", "--allow", folder) as daemon,
        Caller(daemon.address, ANN) as ann,
        Caller(daemon.address, BOB) as bob,
    ):
        ann.upload(table)
        (upload,) = (daemon.state / "files").iterdir()
        (folder / "link").symlink_to(upload)
        own = {"uri": str(folder / "in.csv")}
        for path in [upload, upload.parent, folder / "link", folder / "tokens", *keys]:
            with pytest.raises(BallastError, match="never allowed"):
                bob.submit(input={"uri": str(path)}, oversample={})
        for path in [daemon.state / "journal.sqlite", daemon.state / "new", folder / "tokens"]:
            with pytest.raises(BallastError, match="never allowed"):
                bob.submit(input=own, output={"uri": str(path)}, oversample={})
        assert bob.result(bob.submit(input=own, oversample={})).startswith(table)


def test_a_caller_can_use_nothing_of_anothers_even_after_a_restart(folder):
    table = csv(blobs())
    with (
        Daemon(folder, "--token-file", folder / "tokens") as daemon,
        Caller(daemon.address, ANN) as ann,
        Caller(daemon.address, BOB) as bob,
    ):
        dataset = ann.upload(table)
        model, rows = (
            ann.watch(ann.submit(input={"dataset_id": dataset}, **{kind: {}}))
            for kind in ["train", "oversample"]
        )
        daemon.restart()
        assert not bob.call("ListJobs").jobs
        assert not bob.call("ListDatasets").datasets
        theirs = {"model": {"job_id": model.id}}
        for attempt in [
            *(lambda v=v: bob.call(f"{v}Job", id=model.id) for v in ["Get", "Cancel", "Delete"]),
            *(lambda v=v: bob.call(f"{v}Dataset", id=dataset) for v in ["Get", "Seal", "Delete"]),
            lambda: bob.watch(model.id),
            lambda: next(bob.chunks(model)),
            lambda: next(bob.chunks(rows)),
            lambda: bob.submit(input={"dataset_id": dataset}, train={}),
            lambda: bob.submit(input={"inline_data": table}, predict=theirs),
        ]:
            with pytest.raises(NotFoundError):
                attempt()
        assert ann.result(rows.id).startswith(table)


def test_a_changed_token_file_takes_effect_unless_it_is_broken(private, folder):
    def admits(token):
        with client.start("devices", env={"BALLAST_TOKEN": token}) as process:
            process.communicate()
        return process.returncode == 0

    with Daemon(folder, "--token-file", folder / "tokens") as daemon:
        client = Ballast(private.folder, private.scratch, daemon.address)
        (folder / "tokens").write_text(f"bob {BOB}\ncarl {STRANGER}\n")
        wait_until(lambda: admits(STRANGER), "the new token")
        assert not admits(ANN)
        (folder / "tokens").write_text(f"{ANN}\n")
        wait_until(lambda: "line 1 of --token-file" in daemon.log(), "the complaint")
        assert admits(BOB)
        assert "secret" not in daemon.log()


def test_a_client_moves_to_the_advertised_address_only_if_the_same_daemon_is_there(private, folder):
    with Daemon(folder) as other, Daemon(private.folder, "--advertise", other.address) as daemon:
        info = Ballast(private.folder, private.scratch, daemon.address).json("devices")
        assert (info["address"], info["pin_address"]) == (other.address, True)
        assert info["boot_id"] in daemon.log()
        assert other.metrics()['ballast_rpcs_total{code="OK",method="GetServerInfo"}'] == 1


@pytest.mark.parametrize(
    ("tokens", "flags", "cause"),
    [
        ("", [], "holds no token"),
        ("ann secret", [], "at least 16"),
        (f"ann {ANN}\nbob {ANN}", [], "line 2 of --token-file repeats"),
        (f"ann {ANN}", ["--tls-cert", "tokens"], "--tls-key"),
        (f"ann {ANN}", ["--tls-cert", "tokens", "--tls-key", "tokens"], "not PEM"),
        (f"ann {ANN}", ["--tls-cert", ANN, "--tls-key", "tokens"], "cannot read"),
    ],
)
def test_bad_secrets_stop_the_start_and_are_not_shown(tmp_path, tokens, flags, cause):
    (tmp_path / "tokens").write_text(tokens)
    message = refusal(tmp_path, "--token-file", "tokens", *flags)
    assert cause in message
    assert "secret" not in message
