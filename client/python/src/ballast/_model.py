"""Holds a trained model, as the bytes of its file."""

import io
import os
import struct
from functools import cached_property
from pathlib import Path

import google_crc32c
from typing_extensions import Self

from ballast import _wire
from ballast._errors import InvalidInputError
from ballast._files import write_whole

# The format version, and a message's checksum and size. See docs/reference/models.md.
_HEADER = struct.Struct("<IIQ")
_MAGIC = b"\x89BLSTM\r\n"
_VERSION = 3
_LARGEST_MESSAGE = 2**31 - 1
_DAMAGED = "the model file is truncated or damaged"


def _read_part(file: io.BytesIO) -> tuple[int, bytes]:
    """Returns the format version and the bytes of the file's next message."""
    header = file.read(_HEADER.size)
    if len(header) < _HEADER.size:
        raise InvalidInputError(_DAMAGED)
    version, checksum, size = _HEADER.unpack(header)
    if version > _VERSION:
        raise InvalidInputError(f"the model has format {version}: upgrade ballast-client")
    body = file.read(min(size, _LARGEST_MESSAGE))
    if (len(body), google_crc32c.value(body)) != (size, checksum):
        raise InvalidInputError(_DAMAGED)
    return version, body


class Model:
    """A model belongs to no daemon.

    You can pickle it, save it, and give it to any client or to the command line.
    """

    def __init__(self, contents: bytes) -> None:
        self._contents = bytes(contents)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls(Path(path).read_bytes())

    def save(self, path: str | os.PathLike[str]) -> None:
        write_whole(path, [self._contents])

    def __bytes__(self) -> bytes:
        return self._contents

    def __reduce__(self) -> tuple[type[Self], tuple[bytes]]:
        return type(self), (self._contents,)

    def _label_column(self) -> str | list[str] | None:
        """Returns the name of the label column, if the file is in Ballast's format and has one.

        If the model has a column for each of several labels, it returns all their names.
        """
        if not self._contents.startswith(_MAGIC):
            return None
        label, names = self.message.label, self.message.columns
        if label.columns:
            return [names[column].decode() for column in label.columns]
        return str(names[label.column].decode()) if label.HasField("column") else None

    @cached_property
    def message(self) -> _wire.Message:
        """Returns the `ballast.v1.Model` message, which model.proto describes."""
        if not self._contents.startswith(_MAGIC):
            raise InvalidInputError("this is not an uncompressed Ballast model file")
        file = io.BytesIO(self._contents)
        file.seek(len(_MAGIC))
        version, body = _read_part(file)
        message = _wire.message_class("ballast.v1.Model").FromString(body)
        for _ in range(message.further_parts):
            message.MergeFromString(_read_part(file)[1])
        if file.read(1):
            raise InvalidInputError(_DAMAGED)
        if version == 1:
            message.likeliest_with_probabilities = message.exact_text = True
        return message
