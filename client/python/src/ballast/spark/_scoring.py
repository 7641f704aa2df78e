"""Adds a model's columns to a partition, on an executor."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from ballast._client import Client
from ballast._machine import Machine, Scores, input_width
from ballast._model import Model
from ballast._pool import Pool
from ballast._scorer import Scorer
from ballast._security import Security
from ballast._tables import to_arrow
from ballast._vectors import dense_vectors, to_matrix

# The rows that are held back to make one job for the daemon.
_JOB_BYTES = 64 << 20
# Labels from here up are not taken for indices.
_MOST_SLOTS = 1000


@dataclass(frozen=True)
class Daemons:
    """Says where to score. It holds no secret, as it travels in a query plan."""

    addresses: tuple[str, ...]
    security: Security | None  # None for a private daemon.
    retry_seconds: float
    options: Mapping[str, Any]

    def connect(self) -> Client:
        security = self.security.or_environment() if self.security else Security()
        return _connect(self.addresses, security, self.retry_seconds)


@cache
def _connect(addresses: tuple[str, ...], security: Security, retry_seconds: float) -> Client:
    """Connects to the daemons.

    A worker's tasks share what it has learnt of which addresses answer.
    """
    return Client(Pool(addresses, security, retry_seconds, has_answered=True))


def slots_of(classes: Any) -> Any:
    """Returns the label that each position in a row's scores stands for.

    Spark's evaluators use a label as that index, so it is its own position where it can be.
    """
    indices = (classes >= 0) & (classes < _MOST_SLOTS) & (classes == np.floor(classes))
    return np.arange(classes.max() + 1) if indices.all() else classes


def _columns(machine: Machine, scores: Scores, outputs: Iterable[str]) -> Iterator[Any]:
    def by_slot(values: Any, unused: float = 0) -> Any:
        slots = slots_of(machine.classes)
        spread = np.full((len(values), len(slots)), unused, np.float64)
        spread[:, np.searchsorted(slots, machine.classes)] = values
        return dense_vectors(spread)

    for output in outputs:
        if output == "predictionCol":
            yield pa.array(scores.predictions, pa.float64())
        elif output == "probabilityCol":
            yield by_slot(scores.probabilities)
        elif len(machine.classes) == 2:
            yield by_slot(scores.decisions * [1, -1], -np.inf)
        else:
            yield by_slot(machine.votes(scores.decisions))


def _gathered(batches: Iterable[Any], size: int) -> Iterator[Any]:
    """Yields the rows in tables of at least `size` bytes, except for the last."""
    held, held_bytes = [], 0
    for batch in batches:
        if batch.num_rows:
            held.append(batch)
            held_bytes += batch.nbytes
        if held and held_bytes >= size:
            yield pa.Table.from_batches(held)
            held, held_bytes = [], 0
    if held:
        yield pa.Table.from_batches(held)


def score_partition(
    model: Model,
    features: int,
    outputs: Mapping[str, str],
    daemons: Daemons | None,
    batches: Iterable[Any],
) -> Iterator[Any]:
    """Scores one partition.

    `features` is a column's position, and `outputs` gives the new columns' names by param.
    """
    width = input_width(model)

    def extended(machine: Machine, score: Callable[[Any], Scores], size: int) -> Iterator[Any]:
        for table in _gathered(batches, size):
            added = _columns(machine, score(to_matrix(table[features], width)), outputs)
            names = [*table.column_names, *outputs.values()]
            yield from pa.table([*table.columns, *added], names).to_batches()

    if daemons is None:
        scorer = Scorer(model)
        yield from extended(scorer.machine, scorer.score, 0)
        return

    machine = Machine(model)
    name = model.message.columns[model.message.numeric_columns[0].column].decode()
    options = {"decision_values": True, "probability": len(machine.prob_a) > 0, **daemons.options}

    def on_daemon(rows: Any) -> Scores:
        table = to_arrow(rows)[0].rename_columns([name])
        with daemons.connect().predict(model, table, **options) as job:
            return machine.read(job.result())

    yield from extended(machine, on_daemon, _JOB_BYTES)
