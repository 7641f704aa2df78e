"""Writes the two files that list the options in proto/. Called by `./dev generate`."""

import textwrap
from collections.abc import Iterable
from pathlib import Path

from ballast import _wire
from ballast._fields import Client, Option, comment_on, kinds, options_of
from ballast._options import job_options, output_options

ROOT = Path(__file__).resolve().parent.parent
# These are the kinds of job that have a command and a method of their own.
KINDS = (
    "oversample",
    "undersample",
    "train",
    "tune",
    "predict",
    "evaluate",
    "explain",
    "export",
    "inspect",
)
CLIENTS: tuple[Client, ...] = ("cli", "python", "spark")
LINE_WIDTH = 100

REFERENCE_HEAD = """# Options

<!-- `./dev generate` writes this page from the comments in proto/ballast/v1. Edit those. -->

This page lists the options of every job, with their names on the command line, in Python and in
Spark. In the gRPC API, each is a field of the message that its section names. A column is given by
its name or, except in Spark, by its position from 1. `ballast COMMAND --help` also lists the flags
that name files and connect to a daemon.
"""

KEYWORDS_HEAD = '''"""The keywords of each job, for editors and type checkers.

`./dev generate` writes this file from proto/ballast/v1. Do not edit it.
"""

# ruff: noqa: E501
# fmt: off

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict
'''


def flag_names(option: Option) -> list[str]:
    name = option.field.name.replace("_", "-")
    return option.tags.get("flag", f"-{name}" if len(name) == 1 else f"--{name}").split(",")


def flag_cell(option: Option) -> str:
    names = flag_names(option)
    if option.item_type is bool and "alias" not in option.tags:
        names += [f"--no{names[-1][1:]}"] if option.field.has_presence else []
    else:
        usual = "CHOICE" if option.choices else "TEXT" if option.item_type is str else "N"
        names[-1] += " " + option.tags.get("value", usual)
    return ", ".join(f"`{name}`" for name in names)


def choice_lines(option: Option) -> Iterable[str]:
    enum = option.field.enum_type
    for word, number in _wire.choices(enum).items():
        text, tags = comment_on(f"{enum.full_name}.{enum.values_by_number[number].name}")
        other = f" (`{tags['flag']}` as a flag)" if "flag" in tags else ""
        yield f"`{word}`{other}: {text}"


def meaning_cell(option: Option) -> str:
    text = option.help
    for alias in option.tags.get("alias", "").split():
        word, _, value = alias.partition("=")
        meaning = {"": "the empty text", r"\x09": "a tab"}.get(value, value)
        text += f" As a flag, `{word}` stands for {meaning}."
    if "env" in option.tags:
        text += f" `{option.tags['env']}` sets it too."
    lines = [text, *(choice_lines(option) if option.choices else [])]
    return "<br>".join(lines).replace("|", r"\|")


def table(options: Iterable[Option], clients: Iterable[Client]) -> str:
    titles = {"cli": "Flag", "python": "Python", "spark": "Spark"}
    rows = [[*(titles[client] for client in clients), "Meaning"]]
    for option in options:
        only = f" ({option.tags['estimator']} only)" if "estimator" in option.tags else ""
        names = {
            "cli": flag_cell(option),
            "python": f"`{option.keyword}`",
            "spark": f"`{option.param}`{only}",
        }
        cells = [names[client] if option.is_in(client) else "" for client in clients]
        rows.append([*cells, meaning_cell(option)])
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    return "".join([lines[0], "|---" * len(rows[0]) + "|\n", *lines[1:]])


def all_options(message: str) -> list[Option]:
    found = {name: one for client in CLIENTS for name, one in options_of(message, client).items()}
    return list(found.values())


def reference() -> str:
    def section(title: str, text: str, options: list[Option], clients: Iterable[Client]) -> str:
        return f"\n## {title}\n\n{textwrap.fill(text, LINE_WIDTH)}\n\n{table(options, clients)}"

    notes = {
        "oversample": " In Spark they are params of `Oversampler` and `Oversampled`.",
        "undersample": " In Spark they are params of `Undersampler`.",
        "train": " In Spark they are params of `SVC` and `SVR`.",
        "tune": " Tuning also takes the options of [train](#train), except `balanced` and "
        "`lenient`, and these replace `c`, `gamma`, `folds` and `oversample`.",
    }
    page = REFERENCE_HEAD
    for kind in KINDS:
        options = all_options(kinds()[kind])
        own = [one for one in options if "train" not in one.parents]
        text = f"These are the fields of `{kinds()[kind]}`.{notes.get(kind, '')}"
        page += section(
            kind,
            text,
            own,
            CLIENTS if kind in ("oversample", "undersample", "train") else CLIENTS[:2],
        )
    text = (
        "These fields of `Input` override what the daemon detects in a file. In Python they go in "
        'a dict, as in `read={"header": False}`. `exact_text` is also a keyword of its own, and '
        "Spark's oversamplers have it as `exactText`."
    )
    page += section("Reading the input", text, all_options("Input"), CLIENTS[:2])
    text = (
        "These are the fields of `Output`. In Python, the name of the file decides its format, and "
        "`partition_by` goes with `output` or is given to `save`."
    )
    page += section("Writing the output", text, all_options("Output"), CLIENTS[:2])
    text = "These are the fields of `JobSpec`."
    return page + section("Running the job", text, all_options("JobSpec"), CLIENTS)


def annotation(option: Option) -> str:
    item = "Any" if option.tags.get("value") == "LABEL" else option.item_type.__name__
    if option.choices:
        item = "Literal[" + ", ".join(f'"{word}"' for word in option.choices) + "]"
    if option.is_map:
        return f"Mapping[Any, {item}] | None"
    return f"{item} | Iterable[{item}] | None" if option.is_list else f"{item} | None"


def typed_dict(name: str, options: Iterable[Option], *extra: str) -> str:
    lines = [*(f"{option.keyword}: {annotation(option)}" for option in options), *extra]
    return f"\n\nclass {name}(TypedDict, total=False):\n" + "".join(f"    {x}\n" for x in lines)


def keywords() -> str:
    source = KEYWORDS_HEAD + typed_dict("ReadOptions", options_of("Input", "python").values())
    for kind in KINDS:
        options = [*options_of(kinds()[kind], "python").values(), *job_options(kind).values()]
        options += output_options(kind).values()
        extra = ["read: ReadOptions", "exact_text: bool | None", "output: str | None"]
        source += typed_dict(kinds()[kind], options, *extra)
    return source


def generated_files() -> dict[Path, str]:
    return {
        ROOT / "docs/reference/options.md": reference(),
        ROOT / "client/python/src/ballast/_keywords.py": keywords(),
    }


if __name__ == "__main__":
    for path, contents in generated_files().items():
        path.write_text(contents)
