"""Microsoft's emulator of Azure Blob Storage, on loopback and over HTTPS."""

import base64
import hmac
import os
import shutil
import ssl
import subprocess
import urllib.request
from contextlib import contextmanager, suppress
from urllib.parse import urlencode

import pytest
from harness import free_addresses, wait_until

ACCOUNT = "testaccount"
KEY = base64.b64encode(b"the key of the test's own account").decode()


def shared_access_signature(permissions="rwdlac", key=KEY):
    """A token for the whole account."""
    fields = {"sp": permissions, "ss": "b", "srt": "sco", "st": "", "se": "2100-01-01T00:00:00Z"}
    fields |= {"sip": "", "spr": "https", "sv": "2019-12-12"}
    signed = "\n".join([ACCOUNT, *fields.values(), ""])
    fields["sig"] = base64.b64encode(hmac.digest(base64.b64decode(key), signed.encode(), "sha256"))
    return urlencode({name: value for name, value in fields.items() if value})


class Container:
    def __init__(self, address, certificates):
        self.endpoint = f"https://{address}/{ACCOUNT}"
        tls = ssl.create_default_context(cafile=certificates / "ca.pem")
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
        )

    def create(self):
        """False if nothing answers yet."""
        with suppress(urllib.error.URLError):
            return self._ask("PUT", "?restype=container&", b"") is not None
        return False

    def put(self, key, contents):
        self._ask("PUT", f"/{key}?", contents)

    def get(self, key):
        return self._ask("GET", f"/{key}?")

    def _ask(self, method, place, body=None):
        url = f"{self.endpoint}/bucket{place}{shared_access_signature()}"
        headers = {"x-ms-blob-type": "BlockBlob", "Content-Type": "application/octet-stream"}
        request = urllib.request.Request(url, body, headers, method=method)
        with self._opener.open(request, timeout=60) as response:
            return response.read()


@contextmanager
def azurite(folder, certificates):
    """Gives an empty container, which is called "bucket"."""
    if shutil.which("azurite-blob") is None:
        pytest.skip("needs Azurite, which ./dev test installs from npm")
    (address,) = free_addresses(1)
    command = ["azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", address.split(":")[1]]
    command += ["--cert", certificates / "server.pem", "--key", certificates / "server.key"]
    command += ["--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent"]
    variables = {"PATH": os.environ["PATH"], "AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}
    variables["NODE_EXTRA_CA_CERTS"] = certificates / "ca.pem"  # It asks itself during a copy.
    container = Container(address, certificates)
    with subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(container.create, "Azurite to start")
            yield container
        finally:
            process.kill()
