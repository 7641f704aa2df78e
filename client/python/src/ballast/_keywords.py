"""The keywords of each job, for editors and type checkers.

`./dev generate` writes this file from proto/ballast/v1. Do not edit it.
"""

# ruff: noqa: E501
# fmt: off

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict


class ReadOptions(TypedDict, total=False):
    format: Literal["csv", "parquet", "arrow-file", "arrow-stream", "libsvm", "arff", "keel", "jsonl", "xlsx"] | None
    header: bool | None
    delimiter: str | None
    quote: str | None
    decimal: str | None
    skip_lines: int | None
    missing_values: str | Iterable[str] | None
    text_columns: str | Iterable[str] | None
    number_columns: str | Iterable[str] | None
    backslashes: bool | None
    exact_text: bool | None
    encoding: str | None
    sheet: str | None


class OversampleOptions(TypedDict, total=False):
    method: Literal["smote", "random", "borderline1", "borderline2", "adasyn", "svm", "kmeans", "smogn", "mlsmote"] | None
    ratio: float | None
    counts: Mapping[Any, int] | None
    k: int | None
    seed: int | None
    clean: Literal["tomek", "enn"] | None
    allow_empty_class: bool | None
    ties: Literal["fair", "first"] | None
    lineage: bool | None
    synthetic_only: bool | None
    shrinkage: float | None
    m: int | None
    clusters: int | None
    cluster_balance: float | None
    density_exponent: float | None
    tail: Literal["both", "high", "low"] | None
    relevance: Mapping[Any, float] | None
    relevance_threshold: float | None
    perturbation: float | None
    keep_common: float | None
    label: str | None
    labels: str | Iterable[str] | None
    categorical: str | Iterable[str] | None
    carry: str | Iterable[str] | None
    identifiers: str | Iterable[str] | None
    numeric: str | Iterable[str] | None
    row_number: str | None
    group: str | None
    scaling: Literal["none", "standard", "minmax"] | None
    categories: Literal["parent", "vote"] | None
    values: Literal["possible", "any"] | None
    missing: Literal["impute", "error"] | None
    device: str | None
    priority: int | None
    queue_timeout_seconds: float | None
    run_timeout_seconds: float | None
    report: bool | None
    partition_by: str | Iterable[str] | None
    read: ReadOptions
    exact_text: bool | None
    output: str | None


class UndersampleOptions(TypedDict, total=False):
    method: Literal["random", "nearmiss", "tomek", "enn"] | None
    ratio: float | None
    counts: Mapping[Any, int] | None
    k: int | None
    seed: int | None
    ties: Literal["fair", "first"] | None
    row_numbers_only: bool | None
    variant: int | None
    m: int | None
    agreement: Literal["all", "mode"] | None
    classes: Any | Iterable[Any] | None
    allow_empty_class: bool | None
    label: str | None
    categorical: str | Iterable[str] | None
    carry: str | Iterable[str] | None
    identifiers: str | Iterable[str] | None
    numeric: str | Iterable[str] | None
    row_number: str | None
    group: str | None
    scaling: Literal["none", "standard", "minmax"] | None
    missing: Literal["impute", "error"] | None
    device: str | None
    priority: int | None
    queue_timeout_seconds: float | None
    run_timeout_seconds: float | None
    report: bool | None
    partition_by: str | Iterable[str] | None
    read: ReadOptions
    exact_text: bool | None
    output: str | None


class TrainOptions(TypedDict, total=False):
    type: Literal["c-svc", "nu-svc", "one-class", "epsilon-svr", "nu-svr"] | None
    kernel: Literal["rbf", "linear", "polynomial", "sigmoid", "precomputed"] | None
    c: float | None
    gamma: float | None
    nu: float | None
    epsilon: float | None
    degree: int | None
    coef0: float | None
    balanced: bool | None
    class_weights: Mapping[Any, float] | None
    positive: Any | None
    probability: bool | None
    max_vectors: int | None
    oversample: Literal["smote", "random", "borderline1", "borderline2", "adasyn", "svm", "kmeans", "smogn", "mlsmote"] | None
    ratio: float | None
    k: int | None
    values: Literal["possible", "any"] | None
    relevance: Mapping[Any, float] | None
    undersample: Literal["random", "nearmiss", "tomek", "enn"] | None
    undersample_ratio: float | None
    folds: int | None
    group: str | None
    time: str | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    allow_synthetic: bool | None
    seed: int | None
    tolerance: float | None
    max_iterations: int | None
    max_seconds: float | None
    keep_unconverged: bool | None
    label: str | None
    labels: str | Iterable[str] | None
    categorical: str | Iterable[str] | None
    carry: str | Iterable[str] | None
    numeric: str | Iterable[str] | None
    weight: str | None
    scaling: Literal["none", "standard", "minmax"] | None
    lenient: bool | None
    device: str | None
    priority: int | None
    queue_timeout_seconds: float | None
    run_timeout_seconds: float | None
    read: ReadOptions
    exact_text: bool | None
    output: str | None


class TuneOptions(TypedDict, total=False):
    c: float | Iterable[float] | None
    gamma: float | Iterable[float] | None
    remedies: str | Iterable[str] | None
    folds: int | None
    repeats: int | None
    metric: str | None
    threshold: str | None
    type: Literal["c-svc", "nu-svc", "one-class", "epsilon-svr", "nu-svr"] | None
    kernel: Literal["rbf", "linear", "polynomial", "sigmoid", "precomputed"] | None
    nu: float | None
    epsilon: float | None
    degree: int | None
    coef0: float | None
    class_weights: Mapping[Any, float] | None
    positive: Any | None
    probability: bool | None
    max_vectors: int | None
    ratio: float | None
    k: int | None
    values: Literal["possible", "any"] | None
    relevance: Mapping[Any, float] | None
    undersample_ratio: float | None
    group: str | None
    time: str | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    allow_synthetic: bool | None
    seed: int | None
    tolerance: float | None
    max_iterations: int | None
    max_seconds: float | None
    keep_unconverged: bool | None
    label: str | None
    labels: str | Iterable[str] | None
    categorical: str | Iterable[str] | None
    carry: str | Iterable[str] | None
    numeric: str | Iterable[str] | None
    weight: str | None
    scaling: Literal["none", "standard", "minmax"] | None
    device: str | None
    priority: int | None
    queue_timeout_seconds: float | None
    run_timeout_seconds: float | None
    report: bool | None
    read: ReadOptions
    exact_text: bool | None
    output: str | None


class PredictOptions(TypedDict, total=False):
    decision_values: bool | None
    probability: bool | None
    ignore_label: bool | None
    allow_new_categories: bool | None
    keep: str | Iterable[str] | None
    bad_rows: Literal["fail", "null"] | None
    device: str | None
    priority: int | None
    queue_timeout_seconds: float | None
    run_timeout_seconds: float | None
    partition_by: str | Iterable[str] | None
    read: ReadOptions
    exact_text: bool | None
    output: str | None


class EvaluateOptions(TypedDict, total=False):
    positive: Any | None
    allow_synthetic: bool | None
    allow_new_categories: bool | None
    device: str | None
    priority: int | None
    queue_timeout_seconds: float | None
    run_timeout_seconds: float | None
    report: bool | None
    read: ReadOptions
    exact_text: bool | None
    output: str | None


class ExplainOptions(TypedDict, total=False):
    target: str | None
    seed: int | None
    allow_new_categories: bool | None
    bad_rows: Literal["fail", "null"] | None
    metric: str | None
    repeats: int | None
    sample_rows: int | None
    ignore_label: bool | None
    contributions: bool | None
    top: int | None
    keep: str | Iterable[str] | None
    reasons: int | None
    permutations: int | None
    device: str | None
    priority: int | None
    queue_timeout_seconds: float | None
    run_timeout_seconds: float | None
    report: bool | None
    partition_by: str | Iterable[str] | None
    read: ReadOptions
    exact_text: bool | None
    output: str | None


class ExportOptions(TypedDict, total=False):
    format: Literal["ballast", "libsvm", "libsvm-ranges", "onnx"] | None
    bare: bool | None
    device: str | None
    priority: int | None
    queue_timeout_seconds: float | None
    run_timeout_seconds: float | None
    read: ReadOptions
    exact_text: bool | None
    output: str | None


class InspectOptions(TypedDict, total=False):
    label: str | None
    carry: str | Iterable[str] | None
    categorical: str | Iterable[str] | None
    device: str | None
    priority: int | None
    queue_timeout_seconds: float | None
    run_timeout_seconds: float | None
    read: ReadOptions
    exact_text: bool | None
    output: str | None
