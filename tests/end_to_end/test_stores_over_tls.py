"""All three object stores over HTTPS, and the secrecy of their credentials."""

import base64
import os
import subprocess
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import parse_qs, quote

import pyarrow.fs
import pytest
from azurite import ACCOUNT, azurite, shared_access_signature
from azurite import KEY as AZURE_KEY
from delta_logs import unpack_spark_tables
from google_storage import GoogleStorage
from harness import TIMEOUT, Ballast, Daemon, program
from minio import KEY, SECRET, Minio
from store_failures import Faults, replace_under_faults
from tables import files_in

pytestmark = pytest.mark.usefixtures("table")
SYSTEM_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


@pytest.fixture(autouse=True)
def _no_settings_of_the_user(monkeypatch):
    prefixes = ("AWS_", "AZURE_", "GOOGLE_", "CLOUD", "STORAGE_", "SSL_CERT_", "CURL_")
    for name in list(os.environ):
        if name.startswith(prefixes) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """A folder with ca.pem, the server.pem for 127.0.0.1 that it signed, and stranger.pem."""
    folder = tmp_path_factory.mktemp("certificates")
    for name in ("ca", "stranger", "server"):
        command = ["openssl", "req", "-x509", "-noenc", "-newkey", "rsa:2048", "-days", "2"]
        command += ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        if name == "server":
            command += ["-CA", "ca.pem", "-CAkey", "ca.key"]
            command += ["-addext", "subjectAltName=IP:127.0.0.1"]
            command += ["-addext", "basicConstraints=CA:false"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def s3(certificates, tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio"), certificates) as server:
        files = pyarrow.fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=f"https://{server.address}",
            tls_ca_file_path=str(certificates / "ca.pem"),
            allow_bucket_creation=True,
        )
        files.create_dir("bucket")

        def put(key, contents):
            with closing(files.open_output_stream(f"bucket/{key}")) as stream:
                stream.write(contents)

        variables = {"AWS_ENDPOINT_URL": f"https://{server.address}", "AWS_REGION": "us-east-1"}
        variables |= {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
        yield SimpleNamespace(
            uri="s3://bucket",
            put=put,
            get=lambda key: files.open_input_file(f"bucket/{key}").read(),
            variables=variables | {"AWS_MAX_ATTEMPTS": "2"},
        )


@pytest.fixture(scope="module")
def gs(certificates):
    with GoogleStorage(certificates) as server:
        variables = {"STORAGE_EMULATOR_HOST": server.endpoint}
        yield SimpleNamespace(
            uri="gs://bucket", put=server.put, get=server.get, variables=variables
        )


@pytest.fixture(scope="module")
def abfs(certificates, tmp_path_factory):
    with azurite(tmp_path_factory.mktemp("azurite"), certificates) as container:
        variables = {"AZURE_STORAGE_ACCOUNT": ACCOUNT, "AZURE_STORAGE_KEY": AZURE_KEY}
        variables["AZURE_STORAGE_SERVICE_ENDPOINT"] = container.endpoint
        yield SimpleNamespace(
            uri="abfs://bucket", put=container.put, get=container.get, variables=variables
        )


@pytest.fixture(params=["s3", "gs", "abfs"])
def store(request, private, table):
    """Each in turn, holding in.csv as table/in.csv."""
    one = request.getfixturevalue(request.param)
    one.put("table/in.csv", private.read("in.csv"))
    return one


@pytest.mark.parametrize("source", ["table/in.csv", "table/"])
def test_a_store_is_read_and_written(private, store, certificates, source):
    variables = store.variables | {"SSL_CERT_FILE": certificates / "ca.pem"}
    store.put("out.csv", b"an earlier result")
    private.run("oversample", f"{store.uri}/{source}", "-o", f"{store.uri}/out.csv", env=variables)
    private.run("oversample", "in.csv", "-o", "out.csv")
    assert store.get("out.csv") == private.read("out.csv")


def test_a_delta_table_is_read_and_a_folder_is_replaced(private, store, certificates):
    variables = store.variables | {"SSL_CERT_FILE": certificates / "ca.pem"}
    for key, contents in files_in(unpack_spark_tables(private.folder) / "deletion_vectors").items():
        store.put(f"delta/{key}", contents)
    for column in ("label", "shop"):
        flags = ["--partition-by", column, "-o"]
        private.run("oversample", f"{store.uri}/delta", *flags, f"{store.uri}/parts", env=variables)
    private.run("oversample", "deletion_vectors", *flags, "parts")
    private.run("oversample", f"{store.uri}/parts", "-o", "store.csv", env=variables)
    private.run("oversample", "parts", "-o", "disk.csv")
    assert private.read("store.csv") == private.read("disk.csv")


@pytest.mark.slow
@pytest.mark.parametrize("lasts", [True, False])
def test_a_failure_of_googles_store_leaves_one_whole_output(
    private, certificates, monkeypatch, tmp_path_factory, lasts
):
    with GoogleStorage(certificates) as server:
        faults = Faults()
        server.refuses = faults.strikes
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", server.endpoint)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "ca.pem"))
        with Daemon(tmp_path_factory.mktemp("daemon"), "--allow-replace", "gs://bucket") as daemon:
            remote = Ballast(private.folder, private.scratch, daemon.address)
            outcomes = set(replace_under_faults(remote, "gs://bucket/out", faults, lasts))
    assert outcomes == {"old", "new"}


def test_the_uploads_of_other_jobs_are_deleted_after_twelve_idle_hours(private, certificates):
    times = {
        "out/.ballast-killed/part-00000.parquet": "2020-01-01T11:59:00Z",
        "out/.ballast-slow/part-00000.parquet": "2019-01-01T00:00:00Z",
        "out/.ballast-slow/part-00001.parquet": "2020-01-01T12:01:00Z",
    }
    with GoogleStorage(certificates) as server:
        server.objects |= dict.fromkeys(times, b"rows")
        server.times = times
        variables = {"STORAGE_EMULATOR_HOST": server.endpoint}
        variables["SSL_CERT_FILE"] = certificates / "ca.pem"
        private.run("oversample", "in.csv", "-o", "gs://bucket/out/", env=variables)
    assert {name for name in server.objects if ".ballast-" in name} == set(list(times)[1:])


def test_a_server_replaces_only_the_callers_own_object(
    private, store, certificates, monkeypatch, tmp_path_factory
):
    for name, value in (store.variables | {"SSL_CERT_FILE": certificates / "ca.pem"}).items():
        monkeypatch.setenv(name, str(value))
    with Daemon(tmp_path_factory.mktemp("daemon"), "--allow", store.uri) as daemon:
        remote = Ballast(private.folder, private.scratch, daemon.address)
        command = ["oversample", "in.csv", "-o", f"{store.uri}/own.csv"]
        for seed in range(2):
            remote.run(*command, "--seed", seed)
        edited = store.get("own.csv").upper()
        store.put("own.csv", edited)
        assert "--allow-replace" in remote.refuses(*command)
    assert store.get("own.csv") == edited


def test_the_systems_authorities_are_trusted_by_default(private, store, certificates):
    # Only the command sees the test's authority in that place, from a mount namespace of its own.
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    launcher += [f'mount --bind "$0" {SYSTEM_CERTIFICATES} && exec "$@"', certificates / "ca.pem"]
    if subprocess.run([*launcher, "true"], capture_output=True, timeout=TIMEOUT).returncode != 0:
        pytest.skip(f"needs mount namespaces, and {SYSTEM_CERTIFICATES}")
    arguments = [*launcher[1:], program("ballast"), "inspect", f"{store.uri}/table/in.csv"]
    job = private.json(*arguments, executable=launcher[0], env=store.variables)
    assert job["inspect"]["rows"] == 230


def test_a_store_that_no_trusted_authority_vouches_for_is_refused(private, store, certificates):
    variables = store.variables | {"SSL_CERT_FILE": certificates / "stranger.pem"}
    message = private.refuses("inspect", f"{store.uri}/table/in.csv", env=variables, code=1)
    assert "certificate" in message


def test_s3_takes_an_authority_of_its_own(private, s3, certificates):
    variables = {"AWS_CA_BUNDLE": certificates / "ca.pem"}
    variables["SSL_CERT_FILE"] = certificates / "stranger.pem"
    private.run("train", "in.csv", "-o", "s3://bucket/model", env=s3.variables | variables)
    assert s3.get("model").startswith(b"\x89BLSTM")


def with_token(abfs, certificates, token):
    variables = {"AZURE_STORAGE_KEY": "", "AZURE_STORAGE_SAS_TOKEN": token}
    return abfs.variables | variables | {"SSL_CERT_FILE": str(certificates / "ca.pem")}


def test_a_shared_access_signature_lets_a_job_in(private, abfs, certificates):
    variables = with_token(abfs, certificates, shared_access_signature())
    private.run("train", "in.csv", "-o", "abfs://bucket/model", env=variables)
    private.run("predict", "abfs://bucket/model", "in.csv", "-o", "out.csv", env=variables)
    assert private.read("out.csv").count(b"\n") == 231


@pytest.mark.parametrize(
    "token",
    [
        shared_access_signature(key=base64.b64encode(b"another account's key")),
        "?" + shared_access_signature(permissions="d"),
    ],
    ids=["wrong", "too weak"],
)
def test_a_refused_signature_is_shown_to_nobody(
    private, abfs, certificates, token, monkeypatch, tmp_path_factory
):
    for name, value in with_token(abfs, certificates, token).items():
        monkeypatch.setenv(name, value)
    with Daemon(tmp_path_factory.mktemp("daemon"), "--allow", abfs.uri) as daemon:
        remote = Ballast(private.folder, private.scratch, daemon.address)
        messages = [
            remote.refuses("inspect", "abfs://bucket/table/in.csv"),
            remote.refuses("inspect", "abfs://bucket/table/"),
            remote.refuses("train", "in.csv", "-o", "abfs://bucket/model"),
        ]
        assert all("refuses the credentials" in message for message in messages)
        messages.append(remote.refuses("inspect", f"abfs://bucket/in.csv?{token.lstrip('?')}"))
        messages.append(remote.run("jobs", "list", "--json").stdout)
    (signature,) = parse_qs(token)["sig"]
    for text in [*messages, daemon.log()]:
        for secret in ("sig=", signature, quote(signature), quote(signature, safe="")):
            assert secret not in text
