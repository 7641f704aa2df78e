"""The messages of the wire contract, made from its descriptors.

They live in a pool of their own, so a program may also import code generated from the same files.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from importlib import resources
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from ballast._errors import InvalidInputError

Message: TypeAlias = Any


def _load() -> tuple[Any, dict[str, Any]]:
    pool = descriptor_pool.DescriptorPool()
    methods: dict[str, Any] = {}
    contract = (resources.files("ballast") / "contract.binpb").read_bytes()
    for file in descriptor_pb2.FileDescriptorSet.FromString(contract).file:
        pool.Add(file)
        methods |= {method.name: method for service in file.service for method in service.method}
    return pool, methods


_POOL, METHODS = _load()


@cache
def message_class(full_name: str) -> Any:
    return message_factory.GetMessageClass(_POOL.FindMessageTypeByName(full_name.lstrip(".")))


def new(message_name: str, /, **fields: Any) -> Message:
    """A message of the package ballast.v1."""
    return message_class(f"ballast.v1.{message_name}")(**fields)


def _spellings(enum: Any) -> dict[str, int]:
    """The values as users write them: SCALING_MINMAX is "minmax", and C_SVC is "c-svc"."""
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    values = enum.values[1:]
    return {one.name.removeprefix(prefix).lower().replace("_", "-"): one.number for one in values}


def spelling(message: Message, name: str) -> str:
    """The value of an enum field as users write it, or "" if it has none."""
    spellings = _spellings(message.DESCRIPTOR.fields_by_name[name].enum_type)
    return next(
        (text for text, number in spellings.items() if number == getattr(message, name)), ""
    )


def _scalar(field: Any, value: Any) -> Any:
    if field.type == field.TYPE_STRING:
        return str(value)
    return value.item() if hasattr(value, "item") else value


def _assign(message: Message, field: Any, value: Any) -> None:
    held = getattr(message, field.name)
    if field.enum_type is not None:
        choices = _spellings(field.enum_type)
        if value not in choices:
            raise ValueError(f"it must be one of {', '.join(choices)}")
        setattr(message, field.name, choices[value])
    elif isinstance(held, Mapping):
        for key, item in dict(value).items():
            getattr(message, field.name)[str(key)] = item
    elif hasattr(held, "extend"):
        several = isinstance(value, Iterable) and not isinstance(value, str)
        held.extend([_scalar(field, one) for one in (value if several else [value])])
    else:
        setattr(message, field.name, _scalar(field, value))


def fill(message: Message, options: Mapping[str, Any], **fields: str) -> Message:
    """Sets the fields that `options` name. None leaves one at the daemon's default.

    `fields` gives the field of each option that has another name.
    """
    message.SetInParent()
    for name, value in options.items():
        if value is None:
            continue
        try:
            _assign(message, message.DESCRIPTOR.fields_by_name[fields.get(name, name)], value)
        except (TypeError, ValueError) as error:
            raise InvalidInputError(f"{name} cannot be {value!r}: {error}") from None
    return message
