"""RBF C-SVC training and prediction in a warm daemon, with the objective beside each time."""

import statistics
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import feather

from bench import svm_tasks
from bench.common import Settings, Table, prepare, run_json, timed
from bench.oversample import as_columns, as_lists, daemon

DEFAULT_NAMES = ["rugged-20000"]
CACHE_MIB = 4096
PREDICTED_ROWS = 1_000_000
LABEL_COUNT = 20
LABEL_SEED = 7
OBJECTIVE_TOLERANCE = 1e-5  # Relative.
DECISION_NOISE = 1e-3  # The most that prediction allows itself in float32.


def installed_peers(on_gpu: bool) -> Iterator[tuple[str, Any]]:
    """The other classifiers, with scikit-learn's interface, for this kind of device."""
    if on_gpu:
        with suppress(ImportError):
            import thundersvm

            yield "ThunderSVM", thundersvm.SVC
        return
    with suppress(ImportError):
        from sklearnex import svm as onedal

        yield "oneDAL", partial(onedal.SVC, cache_size=CACHE_MIB)
    with suppress(ImportError):
        from sklearn import svm

        yield "LIBSVM, in scikit-learn", partial(svm.SVC, cache_size=CACHE_MIB)


def write_rows(path: Path, x: Any, y: Any, **more_columns: Any) -> str:
    """Stores the rows as Arrow, and returns their URI."""
    rows = as_lists(x, y)
    for name, values in more_columns.items():
        rows = rows.append_column(name, pa.array(values))
    with pa.ipc.new_file(path, rows.schema) as file:
        file.write_table(rows, max_chunksize=max(2**20 // x.shape[1], 1))
    return path.as_uri()


def median_job(settings: Settings, phase: str, *command: object) -> tuple[float, float, Any]:
    """The median seconds of a job's phase and of its whole command, after a run to warm up."""
    run = partial(run_json, "ballast", *command, "--json", "--device", settings.device)
    run()
    runs = [timed(run) for _ in range(settings.repeats)]
    in_phase = statistics.median_high(float(job["phase_seconds"][phase]) for _, job in runs)
    return in_phase, statistics.median_high(seconds for seconds, _ in runs), runs[0][1]


def run_check(settings: Settings, *command: object) -> Any:
    """Runs a job once more, on the device that checks the timed one."""
    return run_json("ballast", *command, "--json", "--device", settings.check_on)


def time_training(settings: Settings, *command: object) -> tuple[float, float, Any]:
    """The median seconds of the solve and of the whole command, and the job's summary."""
    seconds, whole, job = median_job(settings, "solve", *command)
    if settings.check_on:
        expected = run_check(settings, *command)["train"]["objective"]
        np.testing.assert_allclose(job["train"]["objective"], expected, rtol=OBJECTIVE_TOLERANCE)
    return seconds, whole, job["train"]


def time_prediction(settings: Settings, *arguments: object) -> tuple[float, float]:
    """The median seconds of the `predict` phase and of the whole command."""
    output = settings.scratch / "predictions.arrow"
    command = ["predict", *arguments, "-o", output.as_uri()]
    seconds, whole, _ = median_job(settings, "predict", *command)
    if settings.check_on:
        found = feather.read_table(output)["prediction"].to_numpy()
        run_check(settings, *command, "--decision-values")
        expected = feather.read_table(output)
        is_clear = np.abs(expected["decision"].to_numpy()) > DECISION_NOISE
        np.testing.assert_array_equal(found[is_clear], expected["prediction"].to_numpy()[is_clear])
    return seconds, whole


def run_case(settings: Settings, server: str, table: Table, name: str, task: Any) -> None:
    x, y, c, gamma = task
    variant = name.partition(":")[2]
    if variant == "labels":
        run_labels(settings, server, table, name, task)
        return
    if variant not in ("", "probability", "predict", "parquet"):
        raise SystemExit(
            f"{name}: a task may be followed by :probability, :predict, :parquet or :labels"
        )
    model = (settings.scratch / "model").as_uri()
    if variant == "parquet":
        pq.write_table(as_columns(x, y), settings.scratch / "rows.parquet")
        rows = (settings.scratch / "rows.parquet").as_uri()
    else:
        rows = write_rows(settings.scratch / "rows.arrow", x, y)
    command = ["train", rows, "-o", model, server]
    command += ["--scale=none", f"--cost={c!r}", f"--gamma={gamma!r}"]
    command += ["--probability"] if variant == "probability" else []
    seconds, whole, fit = time_training(settings, *command)

    queries = x
    if variant == "predict":
        again = np.arange(PREDICTED_ROWS) % len(x)
        queries = x[again]
        rows = write_rows(settings.scratch / "rows.arrow", queries, y[again])
        seconds, whole = time_prediction(settings, model, rows, server)
    add = partial(table.add, name, f"{len(queries):,} x {x.shape[1]:,}")
    objective = f"{fit['objective']:.8g}"
    add(f"Ballast, {settings.device}", seconds, whole, objective, fit["support_vectors"])

    for peer_name, classifier in (
        installed_peers(settings.device != "cpu") if settings.peers else []
    ):
        peer = classifier(C=c, gamma=gamma, probability=variant == "probability")
        seconds, _ = timed(partial(peer.fit, x, y))
        if variant == "predict":
            seconds, _ = timed(partial(peer.predict, queries))
        add(peer_name, seconds, "", "", len(peer.support_vectors_))


def label_sets(x: Any, count: int) -> Any:
    """Labels that each follow their own noisy, curved boundary, for 5% to 50% of the rows."""
    random = np.random.default_rng(LABEL_SEED)
    first, second = (x @ random.standard_normal((x.shape[1], count)) for _ in range(2))
    scores = first / first.std(axis=0) + np.abs(second) / second.std(axis=0)
    scores += 0.5 * random.standard_normal(scores.shape)
    shares = np.geomspace(0.05, 0.5, count)
    cuts = [np.quantile(own, 1 - share) for own, share in zip(scores.T, shares, strict=True)]
    return (scores > cuts).astype(np.int8)


def run_labels(settings: Settings, server: str, table: Table, name: str, task: Any) -> None:
    """Times all the labels as one job, and each of them as a job of its own."""
    x, _, c, gamma = task
    labels = label_sets(x, LABEL_COUNT)
    names = ["label", *(f"label_{index}" for index in range(1, LABEL_COUNT))]
    others = dict(zip(names[1:], labels.T[1:], strict=True))
    flags = ["-o", (settings.scratch / "model").as_uri(), server, "--scale=none"]
    flags += [f"--cost={c!r}", f"--gamma={gamma!r}"]
    path = settings.scratch / "rows.arrow"
    rows = write_rows(path, x, labels[:, 0], **others)
    seconds, whole, fit = time_training(
        settings, "train", rows, f"--labels={','.join(names)}", *flags
    )
    alone = [
        median_job(settings, "solve", "train", write_rows(path, x, label), *flags)
        for label in labels.T
    ]
    one, one_whole = (statistics.fmean(times[part] for times in alone) for part in (0, 1))
    add = partial(table.add, name, f"{len(x):,} x {x.shape[1]:,}")
    objective = sum(single["train"]["objective"] for _, _, single in alone)
    add(
        f"Ballast, {settings.device}, one label on average",
        one,
        one_whole,
        f"{objective:.8g} in all",
        "",
    )
    by = f"Ballast, {settings.device}, {LABEL_COUNT} labels ({seconds / one:.1f} single fits)"
    add(by, seconds, whole, f"{fit['objective']:.8g}", fit["support_vectors"])


def run(settings: Settings) -> None:
    headings = ["Task", "Rows x columns", "By", "Seconds", "Whole command", "Objective", "Vectors"]
    table = Table("Support vector machines", *headings)
    names = settings.names or DEFAULT_NAMES
    needed = sorted({name.partition(":")[0] for name in names})
    tasks = dict(zip(needed, prepare(partial(svm_tasks.load, settings.data), needed), strict=True))
    with daemon(settings) as (address, _):
        for name in names:
            run_case(settings, f"--server={address}", table, name, tasks[name.partition(":")[0]])
