"""What reading costs as a table grows toward each limit, and how soon one beyond it is refused."""

import json
import subprocess
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.common import Settings, Table, timed
from bench.oversample import cpu_seconds, daemon, peak_gib

MIB = 2**20
BAD_INPUT = 2


def long_lines(length: int) -> bytes:
    return b"note,label\n" + b"".join(b"%s,%d\n" % (b"a" * length, i % 2) for i in range(4))


def columns(count: int) -> bytes:
    return b"".join(b"0.25," * (count - 1) + b"%d\n" % (i % 2) for i in range(100))


def classes(count: int) -> bytes:
    return b"x,label\n" + b"".join(b"0.25,c%d\n" % i for i in range(count)) * 100


def stream(cells: pa.Array, compression: str | None = None) -> bytes:
    rows = pa.table({"cells": cells, "label": pa.nulls(len(cells))})
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
        writer.write_table(rows)
    return bytes(sink.getvalue())


def nesting(depth: int) -> bytes:
    cells = pa.array(np.arange(200_000))
    for _ in range(depth):
        cells = pa.ListArray.from_arrays(np.arange(len(cells) + 1, dtype=np.int32), cells)
    return stream(cells)


def block(size: int) -> bytes:
    return stream(pa.array(np.zeros(size // 8)), "zstd")


def expansion(size: int) -> bytes:
    packer = zlib.compressobj(wbits=31)
    return (
        b"".join(packer.compress(b"1,0\n" * (MIB // 4)) for _ in range(size // MIB))
        + packer.flush()
    )


# What makes a file of some size, a size that is large in real use, and one beyond the limit.
LIMITS: dict[str, tuple[Callable[[int], bytes], int, int]] = {
    "line": (long_lines, MIB, 65 * MIB),
    "columns": (columns, 5_000, 100_001),
    "classes": (classes, 1_000, 10_001),
    "nesting": (nesting, 3, 33),
    "block": (block, 16 * MIB, 512 * MIB),
    "expansion": (expansion, 3 * MIB, 512 * MIB),
}


def inspect(address: str, path: Path) -> bool:
    """Whether the file is within the limits."""
    command = ["ballast", "inspect", path.as_uri(), "--json", "--server", address]
    result = subprocess.run(command, capture_output=True, check=False)
    if result.returncode == BAD_INPUT and b"limit" in result.stderr:
        return False
    result.check_returncode()
    # Jobs that need classes refuse too many; this one only says so.
    return not any("more than" in warning for warning in json.loads(result.stdout)["warnings"])


def run(settings: Settings) -> None:
    headings = ["Limit", "Size", "Outcome", "Seconds", "CPU seconds", "Added MiB"]
    table = Table("Reading near the limits", *headings)
    path = settings.scratch / "table"
    for name in settings.names or LIMITS:
        make, usual, beyond = LIMITS[name]
        for size in (usual, 10 * usual, beyond):
            with daemon(settings) as (address, pid):
                path.write_bytes(classes(2))
                inspect(address, path)
                path.write_bytes(make(size))
                busy, memory = cpu_seconds(pid), peak_gib(pid)
                seconds, fits = timed(partial(inspect, address, path))
                busy, memory = cpu_seconds(pid) - busy, peak_gib(pid) - memory
            if fits != (size < beyond):
                raise RuntimeError(f"{name} of {size} was {'read' if fits else 'refused'}")
            outcome = "read" if fits else "refused"
            table.add(name, f"{size:,}", outcome, seconds, busy, round(memory * 1024))
    path.unlink()
