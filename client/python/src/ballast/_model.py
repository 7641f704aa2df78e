"""Holds a trained model, as the bytes of its file."""

import os
import struct
from functools import cached_property
from pathlib import Path
from typing import Self

import google_crc32c

from ballast import _wire
from ballast._errors import InvalidInputError
from ballast._files import write_whole

# The magic, the format version, and the message's checksum and size. See docs/reference/models.md.
_HEADER = struct.Struct("<8sIIQ")
_MAGIC = b"\x89BLSTM\r\n"
_VERSION = 2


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

    def _label_column(self) -> str | None:
        """Returns the name of the label column, if the file is in Ballast's format and has one."""
        if not (self._contents.startswith(_MAGIC) and self.message.label.HasField("column")):
            return None
        return str(self.message.columns[self.message.label.column].decode())

    @cached_property
    def message(self) -> _wire.Message:
        """Returns the `ballast.v1.Model` message, which model.proto describes."""
        if len(self._contents) < _HEADER.size or not self._contents.startswith(_MAGIC):
            raise InvalidInputError("this is not an uncompressed Ballast model file")
        _, version, checksum, size = _HEADER.unpack_from(self._contents)
        if version > _VERSION:
            raise InvalidInputError(f"the model has format {version}: upgrade ballast-client")
        body = self._contents[_HEADER.size :]
        if (len(body), google_crc32c.value(body)) != (size, checksum):
            raise InvalidInputError("the model file is truncated or damaged")
        message = _wire.message_class("ballast.v1.Model").FromString(body)
        if version == 1:
            message.likeliest_with_probabilities = message.exact_text = True
        return message
