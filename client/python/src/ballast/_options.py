"""The keyword options of jobs. Each is the field of that name in the wire contract."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from ballast import _wire

Columns: TypeAlias = str | Sequence[str] | None
Scaling: TypeAlias = Literal["none", "standard", "minmax"] | None


class ReadOptions(TypedDict, total=False):
    """Overrides of what the daemon guesses about a file."""

    format: str
    header: bool
    delimiter: str
    quote: str
    backslashes: bool
    decimal: str
    skip_lines: int
    missing_values: Sequence[str]
    text_columns: Columns
    number_columns: Columns
    encoding: str


class JobOptions(TypedDict, total=False):
    read: ReadOptions
    output: str | None
    device: str | None
    priority: int | None
    queue_timeout_seconds: float | None
    run_timeout_seconds: float | None


class InspectOptions(JobOptions, total=False):
    label: str | None
    carry: Columns
    categorical: Columns


class OversampleOptions(InspectOptions, total=False):
    method: Literal["smote", "random", "borderline1", "borderline2", "adasyn", "svm", "kmeans"]
    ratio: float | None
    counts: Mapping[Any, int] | None
    k: int | None
    seed: int
    clean: Literal["tomek", "enn"] | None
    scaling: Scaling
    identifiers: Columns
    numeric: Columns
    row_number: str | None
    categories: Literal["parent", "vote"] | None
    group: str | None
    missing: Literal["impute", "error"]
    lineage: bool
    synthetic_only: bool
    shrinkage: float
    m: int | None
    clusters: int | None
    cluster_balance: float | None
    density_exponent: float | None


class TrainOptions(InspectOptions, total=False):
    type: Literal["c-svc", "nu-svc", "one-class", "epsilon-svr", "nu-svr"]
    kernel: Literal["rbf", "linear", "polynomial", "sigmoid", "precomputed"]
    weight: str | None
    scaling: Scaling
    c: float | None
    nu: float | None
    epsilon: float | None
    gamma: float | None
    degree: int | None
    coef0: float
    tolerance: float | None
    balanced: bool
    class_weights: Mapping[Any, float] | None
    probability: bool
    folds: int
    seed: int
    max_iterations: int | None
    max_seconds: float | None
    keep_unconverged: bool


class PredictOptions(JobOptions, total=False):
    decision_values: bool
    probability: bool


_KINDS: dict[str, Any] = {
    "inspect": InspectOptions,
    "oversample": OversampleOptions,
    "train": TrainOptions,
    "predict": PredictOptions,
}


def _check_names(given: Mapping[str, Any], known: Any, owner: str) -> None:
    if unknown := [name for name in given if name not in known.__optional_keys__]:
        names = ", ".join(sorted(known.__optional_keys__))
        raise TypeError(f"{owner} has no option {unknown[0]!r}; it takes {names}")


def make_spec(kind: str, options: Mapping[str, Any]) -> _wire.Message:
    """A JobSpec that lacks only the source of its input."""
    _check_names(options, _KINDS[kind], kind)
    own = dict(options)
    common = {name: own.pop(name, None) for name in JobOptions.__optional_keys__}
    read, output = common.pop("read") or {}, common.pop("output")
    _check_names(read, ReadOptions, "read")
    spec = _wire.fill(_wire.new("JobSpec"), common)
    spec.device = spec.device or os.environ.get("BALLAST_DEVICE", "")
    _wire.fill(spec.input, read)
    _wire.fill(getattr(spec, kind), own)
    if output is not None:
        spec.output.uri = str(output)
    return spec
