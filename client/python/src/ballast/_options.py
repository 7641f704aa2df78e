"""The keyword options of jobs. Each is the field of that name in the wire contract."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Required, TypeAlias, TypedDict

from ballast import _wire
from ballast._errors import InvalidInputError

Columns: TypeAlias = str | Sequence[str] | None
Method: TypeAlias = Literal[
    "smote", "random", "borderline1", "borderline2", "adasyn", "svm", "kmeans"
]
Remedy: TypeAlias = Literal["none", "weights"] | Method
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
    exact_text: bool


class JobOptions(TypedDict, total=False):
    read: ReadOptions
    exact_text: bool
    output: str | None
    device: str | None
    priority: int | None
    queue_timeout_seconds: float | None
    run_timeout_seconds: float | None


class InspectOptions(JobOptions, total=False):
    label: str | None
    carry: Columns
    categorical: Columns


class ReportOptions(TypedDict, total=False):
    report: bool


class OversampleOptions(InspectOptions, ReportOptions, total=False):
    method: Method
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
    values: Literal["possible", "any"] | None
    ties: Literal["fair", "first"] | None
    allow_empty_class: bool
    lineage: bool
    synthetic_only: bool
    shrinkage: float
    m: int | None
    clusters: int | None
    cluster_balance: float | None
    density_exponent: float | None


class MachineOptions(InspectOptions, total=False):
    """What training and tuning share."""

    type: Literal["c-svc", "nu-svc", "one-class", "epsilon-svr", "nu-svr"]
    kernel: Literal["rbf", "linear", "polynomial", "sigmoid", "precomputed"]
    numeric: Columns
    weight: str | None
    scaling: Scaling
    nu: float | None
    epsilon: float | None
    degree: int | None
    coef0: float
    tolerance: float | None
    class_weights: Mapping[Any, float] | None
    probability: bool
    seed: int
    max_iterations: int | None
    max_seconds: float | None
    keep_unconverged: bool
    positive: Any
    group: str | None
    allow_synthetic: bool
    # Of the oversampling.
    ratio: float | None
    k: int | None


class TrainOptions(MachineOptions, total=False):
    c: float | None
    gamma: float | None
    balanced: bool
    folds: int
    oversample: Method | None
    lenient: bool


class TuneOptions(MachineOptions, ReportOptions, total=False):
    c: float | Iterable[float] | None
    gamma: float | Iterable[float] | None
    remedies: Remedy | Iterable[Remedy] | None
    folds: int | None
    repeats: int | None
    metric: str | None


class PredictOptions(JobOptions, total=False):
    decision_values: bool
    probability: bool
    ignore_label: bool
    allow_new_categories: bool


class EvaluateOptions(JobOptions, ReportOptions, total=False):
    positive: Any
    allow_synthetic: bool
    allow_new_categories: bool


class ExportOptions(JobOptions, total=False):
    format: Required[Literal["ballast", "libsvm", "libsvm-ranges", "onnx"]]
    bare: bool


_KINDS: dict[str, Any] = {
    "inspect": InspectOptions,
    "oversample": OversampleOptions,
    "train": TrainOptions,
    "tune": TuneOptions,
    "predict": PredictOptions,
    "evaluate": EvaluateOptions,
    "export": ExportOptions,
}


def _check_names(given: Mapping[str, Any], known: Any, owner: str) -> None:
    if unknown := [name for name in given if name not in known.__annotations__]:
        names = ", ".join(sorted(known.__annotations__))
        raise TypeError(f"{owner} has no option {unknown[0]!r}; it takes {names}")


def _take(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Removes those options, and gives the ones that are set."""
    return {name: value for name in names if (value := options.pop(name, None)) is not None}


def _fill_train(train: _wire.Message, options: dict[str, Any]) -> None:
    if oversampling := _take(options, ["oversample", "ratio", "k"]):
        _wire.fill(train.oversample, oversampling, oversample="method")
    _wire.fill(train, options)


def make_spec(kind: str, options: Mapping[str, Any]) -> _wire.Message:
    """A JobSpec that lacks only the source of its input."""
    _check_names(options, _KINDS[kind], kind)
    own = dict(options)
    read, output = own.pop("read", None) or {}, own.pop("output", None)
    _check_names(read, ReadOptions, "read")
    read = {**read, **_take(own, ["exact_text"])}
    common = _take(own, [*JobOptions.__annotations__, *ReportOptions.__annotations__])
    spec = _wire.fill(_wire.new("JobSpec"), common)
    spec.device = spec.device or os.environ.get("BALLAST_DEVICE", "")
    if read:
        _wire.fill(spec.input, read)
    if output is not None:
        spec.output.uri = str(output)
    if kind == "tune":
        _fill_train(spec.tune.train, _take(own, MachineOptions.__annotations__))
    if kind != "train":
        _wire.fill(getattr(spec, kind), own)
        return spec
    _fill_train(spec.train, own)
    if spec.train.HasField("oversample") and options.get("oversample") is None:
        raise InvalidInputError("ratio and k are for oversampling; name its method in oversample")
    return spec
