"""Turns the keywords of a call into a JobSpec."""

import os
from collections.abc import Collection, Mapping
from typing import Any

from ballast import _wire
from ballast._errors import InvalidInputError
from ballast._fields import Option, kinds, options_of

_KINDS_WITH_REPORT = ("oversample", "undersample", "evaluate", "explain", "tune")
_KINDS_WITH_ROWS = ("oversample", "undersample", "predict", "explain")


def job_options(kind: str) -> dict[str, Option]:
    """Returns the options of the JobSpec itself that this kind of job takes."""
    options = dict(options_of("JobSpec", "python"))
    if kind not in _KINDS_WITH_REPORT:
        del options["report"]
    return options


def output_options(kind: str) -> Mapping[str, Option]:
    """Returns the options of the Output that this kind of job takes."""
    return options_of("Output", "python") if kind in _KINDS_WITH_ROWS else {}


def _check_names(given: Mapping[str, Any], known: Collection[str], owner: str) -> None:
    if unknown := [name for name in given if name not in known]:
        names = ", ".join(sorted(known))
        raise TypeError(f"{owner} has no option {unknown[0]!r}; it takes {names}")


def _fill(message: _wire.Message, known: Mapping[str, Option], given: Mapping[str, Any]) -> None:
    """Sets the fields of the known options. None leaves an option at the daemon's default."""
    for name, option in known.items():
        if (value := given.get(name)) is None:
            continue
        owner = message
        for parent in option.parents:
            owner = getattr(owner, parent)
        try:
            _wire.assign(owner, option.field, value)
        except (TypeError, ValueError) as error:
            raise InvalidInputError(f"{name} cannot be {value!r}: {error}") from None


def make_spec(kind: str, options: Mapping[str, Any]) -> _wire.Message:
    """Returns a JobSpec that lacks only the source of its input."""
    own, common = options_of(kinds()[kind], "python"), job_options(kind)
    reading, writing = options_of("Input", "python"), output_options(kind)
    _check_names(options, [*own, *common, *writing, "read", "exact_text", "output"], kind)
    read = dict(options.get("read") or {})
    _check_names(read, reading, "read")
    if options.get("exact_text") is not None:
        read["exact_text"] = options["exact_text"]

    spec = _wire.new("JobSpec")
    _fill(spec, common, options)
    spec.device = spec.device or os.environ.get("BALLAST_DEVICE", "")
    _fill(spec.input, reading, read)
    if options.get("output") is not None:
        spec.output.uri = str(options["output"])
        _fill(spec.output, writing, options)
        if options.get("partition_by") is not None:
            spec.output.uri = spec.output.uri.removesuffix("/") + "/"
    elif options.get("partition_by") is not None:
        raise InvalidInputError("partition_by is for the folder that output= names, or for save()")
    getattr(spec, kind).SetInParent()
    _fill(getattr(spec, kind), own, options)
    if spec.train.HasField("oversample") and options.get("oversample") is None:
        raise InvalidInputError(
            "values, relevance, ratio and k are for oversampling; name its method in oversample"
        )
    return spec
