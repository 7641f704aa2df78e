"""Ways to make a test's own daemons and connections fail, and to see what a daemon has done."""

import math
import socket
import sqlite3
import threading
from contextlib import closing, suppress

from ballast._connection import Connection

# A hard margin through pure noise takes hours.
ENDLESS = {"c": 1e7, "gamma": 2, "device": "cpu"}


def kill(daemon):
    daemon.process.kill()
    daemon.process.wait()


def restart(daemon):
    """After kill -9, at the same address and with the same state folder."""
    kill(daemon)
    daemon.__enter__()


def reboot_before_sealing(daemon, monkeypatch, times):
    """Its machine seems to go down just before the first `times` seals. Returns a list of all."""
    seals, call = [], Connection.call

    def interrupted(connection, method, **fields):
        if method == "SealDataset":
            seals.append(fields["id"])
            if len(seals) <= times:
                kill(daemon)
                with closing(sqlite3.connect(daemon.state / "journal.sqlite")) as journal, journal:
                    journal.execute("UPDATE machine SET boot_id = 'another'")
                restart(daemon)
        return call(connection, method, **fields)

    monkeypatch.setattr(Connection, "call", interrupted)
    return seals


def metric(daemon, name, **labels):
    """The sum of the samples that have these labels."""
    wanted = [name, *(f'{key}="{value}"' for key, value in labels.items())]
    samples = daemon.metrics().items()
    return sum(value for sample, value in samples if all(part in sample for part in wanted))


class Relay:
    """Passes connections on to `target`, and cuts one after `limit(cuts so far)` bytes one way."""

    def __init__(self, target, limit=lambda cuts: math.inf, address="127.0.0.1:0"):
        self.target, self._limit = target, limit
        self._listener = socket.create_server(("127.0.0.1", int(address.rpartition(":")[2])))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.connections = self.cuts = 0
        self.observe = lambda passed: None  # Sees the bytes so far, before the last are passed on.

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                self.connections += 1
                far = socket.create_connection(tuple(self.target.split(":")))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink):
        passed = 0
        with source, suppress(OSError):
            while data := source.recv(1 << 16):
                passed += len(data)
                self.observe(passed)
                if passed > self._limit(self.cuts):
                    self.cuts += 1
                    break
                sink.sendall(data)
            for end in (source, sink):
                end.shutdown(socket.SHUT_RDWR)
