"""Reads each job's options from the proto files, by the rules in proto/README.md."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, TypeAlias

from ballast import _wire

Client: TypeAlias = Literal["cli", "python", "spark"]

# The lists of declarations in a file, a message and an enum, with their numbers in a source path.
_LISTS = {
    "FileDescriptorProto": {"message_type": 4, "enum_type": 5},
    "DescriptorProto": {"field": 2, "nested_type": 3, "enum_type": 4},
    "EnumDescriptorProto": {"value": 2},
}


def _paths(node: Any, name: str, path: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], str]]:
    """Yields the source path and the full name of everything that is declared within the node."""
    for attribute, number in _LISTS.get(node.DESCRIPTOR.name, {}).items():
        for index, child in enumerate(getattr(node, attribute)):
            child_name, child_path = f"{name}.{child.name}", (*path, number, index)
            yield child_path, child_name
            yield from _paths(child, child_name, child_path)


@cache
def _comments() -> dict[str, str]:
    comments = {}
    for file in _wire.FILES.values():
        names = dict(_paths(file, file.package, ()))
        for location in file.source_code_info.location:
            if location.leading_comments and (name := names.get(tuple(location.path))):
                comments[name] = location.leading_comments
    return comments


def comment_on(full_name: str) -> tuple[str, dict[str, str]]:
    """Returns the sentences and the tags above a field, or above a value as ENUM.VALUE."""
    text, *tags = f" {' '.join(_comments().get(full_name, '').split())}".split(" @")
    return text.strip(), {tag.partition(" ")[0]: tag.partition(" ")[2] for tag in tags}


@dataclass(frozen=True)
class Option:
    """Describes a field that users can set."""

    parents: tuple[str, ...]  # These flattened fields lead to it from the options message.
    field: Any
    help: str
    tags: Mapping[str, str]

    @property
    def keyword(self) -> str:
        return self.tags.get("keyword", self.field.name)

    @property
    def param(self) -> str:
        return self.tags.get("param", self.field.camelcase_name)

    @property
    def is_map(self) -> bool:
        return self.field.message_type is not None

    @property
    def is_list(self) -> bool:
        return not self.is_map and self.field.default_value == []

    @property
    def item_type(self) -> type:
        """Returns the type of its value, of a list's items or of a map's values.

        For an enum, this is str.
        """
        field = self.field.message_type.fields_by_name["value"] if self.is_map else self.field
        types = {field.CPPTYPE_STRING: str, field.CPPTYPE_ENUM: str, field.CPPTYPE_BOOL: bool}
        return (types | {field.CPPTYPE_DOUBLE: float}).get(field.cpp_type, int)

    @property
    def choices(self) -> list[str]:
        return list(_wire.choices(self.field.enum_type)) if self.field.enum_type else []

    def is_in(self, client: Client) -> bool:
        return client in self.tags.get("clients", client).split()


def _options(message: Any) -> Iterator[Option]:
    for field in message.fields:
        text, tags = comment_on(field.full_name)
        if "flatten" in tags:
            inherited = {name: tags[name] for name in tags if name == "estimator"}
            for inner in _options(field.message_type):
                if inner.field.name not in tags.get("omit", "").split():
                    parents = (field.name, *inner.parents)
                    yield replace(inner, parents=parents, tags={**inherited, **inner.tags})
            continue
        is_message = field.message_type and not field.message_type.GetOptions().map_entry
        # An optional field is the only member of a oneof of its own.
        is_alternative = field.containing_oneof and len(field.containing_oneof.fields) > 1
        if not (is_message or is_alternative):
            yield Option((), field, text, tags)


@cache
def options_of(message_name: str, client: Client) -> Mapping[str, Option]:
    """Returns, by keyword, the options that a client has for a message of ballast.v1."""
    options = _options(_wire.new(message_name).DESCRIPTOR)
    return {option.keyword: option for option in options if option.is_in(client)}


@cache
def kinds() -> Mapping[str, str]:
    """Returns the name of the options message for each kind of job."""
    fields = _wire.new("JobSpec").DESCRIPTOR.oneofs_by_name["kind"].fields
    return {field.name: field.message_type.name for field in fields}


# A backtick right after a quote is part of a name from the user's data.
_MENTION = re.compile(r"(?<!')`([a-z][a-z0-9_]*)(?:=([^`]+))?`")


def _literal(option: Option, value: str | None) -> str:
    """Returns the value of a mention as Python source, or "" if it has none."""
    if option.item_type is bool:
        return str(value != "false")
    if value and option.item_type is str and not value.startswith("'"):
        return repr(value)
    return value or ""


def spell(text: str, kind: str = "", client: Client = "python") -> str:
    """Replaces each option that the text names, as `scaling` or `scaling=none`, with its keyword
    or its Spark param. A name is looked up in the options of that kind of job first. A name that
    the client does not have is left as it is."""
    messages = [*([kinds()[kind]] if kind in kinds() else []), "Input", "JobSpec"]
    if client == "python":
        messages += [*kinds().values(), "Output"]

    def spell_mention(mention: re.Match[str]) -> str:
        name, value = mention.groups()
        for message in messages:
            for option in options_of(message, client).values():
                if name not in (option.field.name, option.keyword):
                    continue
                literal = _literal(option, value)
                if message == "Input" and name != "exact_text":
                    in_read = f"read={{{option.keyword!r}: {literal or '...'}}}"
                    return in_read if client == "python" else mention[0]
                if client == "python":
                    return f"{option.keyword}={literal}"
                return f"{option.param}={literal}" if literal else option.param
        return mention[0]

    return _MENTION.sub(spell_mention, text)
