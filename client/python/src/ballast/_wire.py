"""Builds the protobuf messages from their descriptors.

They live in a pool of their own, so a program may also import code generated from the same files.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from importlib import resources
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message: TypeAlias = Any


def _load() -> tuple[Any, dict[str, Any], dict[str, Any]]:
    pool = descriptor_pool.DescriptorPool()
    files: dict[str, Any] = {}
    methods: dict[str, Any] = {}
    contract = (resources.files("ballast") / "contract.binpb").read_bytes()
    for file in descriptor_pb2.FileDescriptorSet.FromString(contract).file:
        pool.Add(file)
        files[file.name] = file
        methods |= {method.name: method for service in file.service for method in service.method}
    return pool, files, methods


# FILES holds each FileDescriptorProto by its path, with its comments.
_POOL, FILES, METHODS = _load()


@cache
def message_class(full_name: str) -> Any:
    return message_factory.GetMessageClass(_POOL.FindMessageTypeByName(full_name.lstrip(".")))


def new(message_name: str, /, **fields: Any) -> Message:
    """Returns a message of the package ballast.v1."""
    return message_class(f"ballast.v1.{message_name}")(**fields)


def choices(enum: Any) -> dict[str, int]:
    """Returns the values as users write them: SCALING_MINMAX is "minmax", and C_SVC is "c-svc"."""
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    values = enum.values[1:]
    return {one.name.removeprefix(prefix).lower().replace("_", "-"): one.number for one in values}


def spelling(message: Message, name: str) -> str:
    """Returns the value of an enum field as users write it, or "" if it has none."""
    spellings = choices(message.DESCRIPTOR.fields_by_name[name].enum_type)
    return next(
        (text for text, number in spellings.items() if number == getattr(message, name)), ""
    )


def _scalar(field: Any, value: Any) -> Any:
    if field.type == field.TYPE_STRING:
        return str(value)
    return value.item() if hasattr(value, "item") else value


def assign(message: Message, field: Any, value: Any) -> None:
    """Sets a field, or raises TypeError or ValueError if the value does not suit it."""
    held = getattr(message, field.name)
    if field.enum_type is not None:
        numbers = choices(field.enum_type)
        if value not in numbers:
            raise ValueError(f"it must be one of {', '.join(numbers)}")
        setattr(message, field.name, numbers[value])
    elif isinstance(held, Mapping):
        for key, item in dict(value).items():
            getattr(message, field.name)[str(key)] = item
    elif hasattr(held, "extend"):
        several = isinstance(value, Iterable) and not isinstance(value, str)
        held.extend([_scalar(field, one) for one in (value if several else [value])])
    else:
        setattr(message, field.name, _scalar(field, value))
