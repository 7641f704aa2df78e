"""A real nginx on loopback, which passes gRPC calls on to one daemon or several."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest
from harness import free_addresses, wait_until

CONFIGURATION = """
daemon off;
{user}
master_process off;
pid {folder}/pid;
events {{}}
http {{
  access_log off;
  {temporary_paths}
  upstream daemons {{ {servers} }}
  server {{
    listen {address};
    http2 on;
    {directives}
    location / {{ grpc_pass grpc://daemons; }}
  }}
}}
"""


@contextmanager
def nginx(folder, daemons, directives=""):
    """Gives its address. It balances call by call, and logs to error.log in `folder`."""
    if shutil.which("nginx") is None:
        pytest.skip("needs nginx")
    (address,) = free_addresses(1)
    kinds = ["client_body", "proxy", "fastcgi", "scgi", "uwsgi"]
    configuration = CONFIGURATION.format(
        # Only root has to name one, and the default group is missing on Debian.
        user="user root root;" if os.geteuid() == 0 else "",
        folder=folder,
        address=address,
        directives=directives,
        servers=" ".join(f"server {daemon.address};" for daemon in daemons),
        temporary_paths=" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds),
    )
    (folder / "nginx.conf").write_text(configuration)

    def listens():
        assert process.poll() is None, (folder / "error.log").read_text()
        with suppress(OSError), socket.create_connection(tuple(address.split(":"))):
            return True
        return False

    command = ["nginx", "-c", folder / "nginx.conf", "-e", folder / "error.log"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(listens, "nginx to start")
            yield address
        finally:
            process.kill()
