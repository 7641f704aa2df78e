"""Writing the caller's own files."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path


def write_whole(location: str | os.PathLike[str], chunks: Iterable[bytes]) -> None:
    """The file appears whole, or else whatever was there is untouched."""
    path = Path(location).resolve()
    unfinished = path.with_name(f".ballast-{uuid.uuid4().hex}")
    try:
        with unfinished.open("xb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
