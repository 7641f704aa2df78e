"""Fixtures for tests of the Python client, which run against the `ballastd` that is on PATH.

$BALLAST_TEST_SPARK picks the kind of Spark session: local (the default), local-cluster or connect.
"""

import importlib.util
import json
import os
import sqlite3  # noqa: F401 (Conda's needs its own libstdc++, before a wheel loads the system's.)
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

# A package of the programs alone holds these tests, but not the client.
if importlib.util.find_spec("ballast") is None:
    collect_ignore_glob = ["test_*.py"]

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "end_to_end"))
pytest.register_assert_rewrite("harness")

from harness import Daemon  # noqa: E402

TOKEN = "open-sesame-0123456789"
SETTINGS = ["SERVER", "DEVICE", "TOKEN", "TOKEN_FILE", "TLS", "TLS_CA", "TLS_CERT", "TLS_KEY"]


@pytest.fixture(scope="session", autouse=True)
def _no_settings_of_the_user():
    with pytest.MonkeyPatch.context() as patch:
        for name in SETTINGS:
            patch.delenv(f"BALLAST_{name}", raising=False)
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One daemon that the tests share."""
    with Daemon(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    import ballast

    with ballast.connect(server.address) as connected:
        yield connected


@pytest.fixture
def start_daemon(tmp_path_factory):
    """Starts daemons that a test may kill and start again."""
    with ExitStack() as running:
        yield lambda *flags: running.enter_context(Daemon(tmp_path_factory.mktemp("own"), *flags))


@pytest.fixture(scope="session")
def secrets(tmp_path_factory):
    """A folder with ca.pem; daemon and client .pem and .key for localhost; token and tokens."""
    folder = tmp_path_factory.mktemp("secrets")
    for name in ("ca", "daemon", "client"):
        command = ["openssl", "req", "-x509", "-noenc", "-newkey", "rsa:2048", "-days", "2"]
        command += ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        if name != "ca":
            command += ["-CA", "ca.pem", "-CAkey", "ca.key"]
            command += ["-addext", "subjectAltName=DNS:localhost"]
            command += ["-addext", "basicConstraints=CA:false"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    (folder / "token").write_text(f"{TOKEN}\n")
    (folder / "tokens").write_text(f"ada {TOKEN}\n")
    return folder


@pytest.fixture(scope="session")
def guarded(secrets, tmp_path_factory):
    """The address of a daemon that wants TLS and a token."""
    flags = ["--tls-cert", secrets / "daemon.pem", "--tls-key", secrets / "daemon.key"]
    with Daemon(
        tmp_path_factory.mktemp("guarded"), *flags, "--token-file", secrets / "tokens"
    ) as one:
        yield one.address.replace("127.0.0.1", "localhost")


def start_connect_server(request, settings):
    """Returns the port of a Spark 3.5 server, which ends with the fixture of `request`."""
    command = [sys.executable, Path(__file__).with_name("connect_server.py"), json.dumps(settings)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    request.addfinalizer(lambda: process.communicate(timeout=300))
    return int(process.stdout.readline())


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    """A task may fail twice before its job does."""
    pyspark = pytest.importorskip("pyspark")
    sessions = pytest.importorskip("pyspark.sql").SparkSession.builder
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    match os.environ.get("BALLAST_TEST_SPARK", "local"):
        case "local":
            sessions = sessions.master("local[2,3]")
        case "local-cluster":
            sessions = sessions.master("local-cluster[2,1,1024]")
            settings["spark.executorEnv.PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
        case "connect" if pyspark.__version__.startswith("3."):
            port = start_connect_server(request, settings | {"spark.master": "local[2,3]"})
            sessions, settings = sessions.remote(f"sc://127.0.0.1:{port}"), {}
        case "connect":
            sessions = sessions.remote("local[2,3]")
            settings["spark.connect.grpc.binding.address"] = "127.0.0.1"
        case other:
            pytest.fail(f"BALLAST_TEST_SPARK cannot be {other}")
    for name, value in settings.items():
        sessions = sessions.config(name, value)
    session = sessions.getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def spark35():
    """The prefix of Spark 3.5, with its own Python and Java. The first use installs them."""
    script = Path(__file__).resolve().parents[3] / "tools" / "spark35.sh"
    if not script.exists():
        pytest.skip(f"needs {script}")
    return Path(subprocess.check_output([script], text=True, timeout=1800).strip())
