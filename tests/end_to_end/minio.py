"""A real MinIO on loopback, and a relay in front of it that shows and disturbs requests."""

import itertools
import os
import re
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
import urllib.request
from contextlib import suppress

import pyarrow.fs
import pytest
from harness import ServesInThread, free_addresses, wait_until

KEY, SECRET = "testkey", "testsecret"
BUSY = b"HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
BUCKETS = (f"bucket-{number}" for number in itertools.count())
REQUEST = re.compile(rb"((?:GET|HEAD|PUT|POST|DELETE) /\S*) HTTP/1\.1\r\n")


class Minio:
    """The server, which keeps its address and its objects when it is started again.

    With `certificates`, a folder that holds ca.pem, server.pem and server.key, it serves HTTPS.
    """

    def __init__(self, folder, certificates=None):
        if shutil.which("minio") is None:
            pytest.skip("needs minio")
        self.folder = folder
        (self.address,) = free_addresses(1)
        self.process = None
        self._url, self._tls = f"http://{self.address}", None
        if certificates:
            (folder / "certs").mkdir()
            shutil.copy(certificates / "server.pem", folder / "certs/public.crt")
            shutil.copy(certificates / "server.key", folder / "certs/private.key")
            self._url = f"https://{self.address}"
            self._tls = ssl.create_default_context(cafile=certificates / "ca.pem")

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *exception):
        self.kill()

    def start(self):
        variables = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "HOME": self.folder}
        variables |= dict.fromkeys(
            ["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off"
        )
        command = ["minio", "server", self.folder / "data", "--address", self.address, "--quiet"]
        self.process = subprocess.Popen(
            [*command, "--certs-dir", self.folder / "certs"],
            env=variables | {"PATH": os.environ["PATH"]},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_until(self._is_ready, "MinIO to start")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def unfinished_parts(self):
        """The files that hold the parts of uploads that are neither completed nor aborted."""
        return set(self.folder.glob("data/.minio.sys/multipart/**/part.*"))

    def _is_ready(self):
        assert self.process.poll() is None
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self._tls)
        )
        with (
            suppress(OSError),
            opener.open(f"{self._url}/minio/health/cluster", timeout=5),
        ):
            return True
        return False


class Relay(ServesInThread, socketserver.ThreadingTCPServer):
    """Passes connections on to `target`.

    `requests` lists what was asked, as in "GET /bucket/key". `meddle` sees each first, and may
    return bytes with which the relay answers in its place and hangs up.
    """

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), None)
        self.target = tuple(target.split(":"))
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.requests = []
        self.meddle = lambda request: None
        self._lock = threading.Lock()

    def seen(self, pattern):
        return [request for request in self.requests if re.search(pattern, request)]

    def finish_request(self, request, client_address):
        with suppress(OSError), socket.create_connection(self.target) as store:
            while ready := select.select([request, store], [], [], 60)[0]:
                if not (data := ready[0].recv(1 << 20)):
                    return
                if ready[0] is request and (answer := self._answer(data)) is not None:
                    request.sendall(answer)
                    return
                (store if ready[0] is request else request).sendall(data)

    def _answer(self, data):
        if not (match := REQUEST.match(data)):
            return None
        with self._lock:
            self.requests.append(match[1].decode())
            return self.meddle(self.requests[-1])


class Bucket:
    """A fresh one, reached past the relay."""

    def __init__(self, minio):
        self.name = next(BUCKETS)
        self.uri = f"s3://{self.name}"
        self.store = pyarrow.fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=minio.address,
            scheme="http",
            allow_bucket_creation=True,
        )
        self.store.create_dir(self.name)

    def put(self, key, contents):
        with self.store.open_output_stream(f"{self.name}/{key}", compression=None) as stream:
            stream.write(contents)
        return f"{self.uri}/{key}"

    def get(self, key):
        return self.store.open_input_file(f"{self.name}/{key}").read()

    def keys(self):
        found = self.store.get_file_info(pyarrow.fs.FileSelector(self.name, recursive=True))
        return sorted(one.path.removeprefix(f"{self.name}/") for one in found if one.is_file)
