"""Gives a model as NumPy arrays, if it was trained on a matrix with numbers as labels."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from ballast import _wire
from ballast._model import Model


def _floats(repeated: Any) -> Any:
    return np.fromiter(repeated, np.float64, len(repeated))


def _integers(repeated: Any) -> Any:
    return np.fromiter(repeated, np.int64, len(repeated))


def support_vectors(model: Model) -> Any:
    """Returns the support vectors in the model's own order, as an array or a CSR array."""
    stored = model.message.support_vectors
    values = _floats(stored.float_values or stored.double_values)
    if not stored.sparse:
        return values.reshape(stored.rows, stored.columns)

    from scipy.sparse import csr_array

    starts = np.concatenate([[0], np.cumsum(_integers(stored.row_lengths))])
    shape = stored.rows, stored.columns
    return csr_array((values, _integers(stored.value_columns), starts), shape=shape)


def input_width(model: Model) -> int:
    """Returns the size of the vectors that the model takes.

    It is less than the number of features if some of those mark missing cells.
    """
    message = model.message
    if message.kernel.kind == message.kernel.PRECOMPUTED:
        return int(message.numeric_columns[0].vector_size)
    return int(message.support_vectors.columns) - len(message.missing_features)


class Machine:
    """Holds a machine as model.proto lays it out, but with the classes in ascending order.

    A multi-label machine has no classes, and its labels stay in the model's order.
    """

    is_multi_label = False  # Estimators that earlier releases pickled do not set it.

    def __init__(self, model: Model) -> None:
        message = model.message
        counts = _integers(message.support_counts)
        self.is_multi_label = bool(message.label.multi_label)
        self.is_classifier = not self.is_multi_label and _wire.spelling(message, "type") in (
            "c-svc",
            "nu-svc",
        )
        names = [name.decode() for name in message.label.classes] if self.is_classifier else []
        labels = np.array([float(name) for name in names])
        # The model's number for each of these classes, and for each of these vectors.
        self.class_order = np.argsort(labels) if self.is_classifier else np.zeros(1, np.int64)
        starts = np.cumsum(counts) - counts
        self.vector_order = np.concatenate(
            [starts[c] + np.arange(counts[c]) for c in self.class_order]
        )

        self.classes = np.sort(labels)
        self.counts = counts[self.class_order]
        self.pairs = list(combinations(range(len(labels)), 2))
        places = {pair: place for place, pair in enumerate(self.pairs)}
        theirs = [(self.class_order[a], self.class_order[b]) for a, b in self.pairs]
        # The model's number for each of these decision values, and whether its sign differs.
        lines = len(message.rho) if self.is_multi_label else max(len(counts) - 1, 1)
        self.pair_order = np.array(
            [places[min(pair), max(pair)] for pair in theirs] or range(lines)
        )
        self._signs = np.array([1.0 if a < b else -1.0 for a, b in theirs] or [1.0] * lines)

        self.rho = self._signs * _floats(message.rho)[self.pair_order]
        self.prob_a = self.prob_b = np.empty(0)
        if message.prob_b:
            self.prob_a = _floats(message.prob_a)[self.pair_order]
            self.prob_b = self._signs * _floats(message.prob_b)[self.pair_order]

        shape = lines, counts.sum()
        stored = _floats(message.coefficients).reshape(shape)[:, self.vector_order]
        self.coefficients = stored.copy()
        for (a, b), (their_a, their_b), sign in zip(self.pairs, theirs, self._signs, strict=False):
            of_a, of_b = self.vectors_of(a), self.vectors_of(b)
            self.coefficients[b - 1, of_a] = sign * stored[their_b - (their_b > their_a), of_a]
            self.coefficients[a, of_b] = sign * stored[their_a - (their_a > their_b), of_b]

    def vectors_of(self, index: int) -> slice:
        first = int(self.counts[:index].sum())
        return slice(first, first + int(self.counts[index]))

    def sums(self, values: Any) -> Any:
        """Returns the sum of coefficient x value for each decision value.

        `values` has a row for each support vector.
        """
        if not self.is_classifier:
            return self.coefficients @ values
        spans = map(self.vectors_of, range(len(self.classes)))
        parts = [self.coefficients[:, span] @ values[span] for span in spans]
        return np.array([parts[a][b - 1] + parts[b][a] for a, b in self.pairs])

    def votes(self, decisions: Any) -> Any:
        votes = np.zeros((len(decisions), len(self.classes)))
        for (a, b), sign, values in zip(self.pairs, self._signs, decisions.T, strict=True):
            for_a = values > 0 if sign > 0 else values >= 0
            votes[:, a] += for_a
            votes[:, b] += ~for_a
        return votes

    def best(self, scores: Any) -> Any:
        """Returns the class with the highest score in each row. Ties go as in the daemon."""
        ranks = np.argsort(self.class_order)
        return self.classes[ranks[scores[:, ranks].argmax(axis=1)]]

    def read(self, predictions: Any) -> "Scores":
        """Reads the scores from the result of a predict job."""

        def matrix(prefix: str, order: Any) -> Any:
            named = zip(predictions.column_names, predictions.columns, strict=True)
            columns = [np.asarray(column) for name, column in named if name.startswith(prefix)]
            return np.column_stack(columns)[:, order] if columns else None

        decisions = matrix("decision", self.pair_order)
        if self.is_multi_label:
            predicted, chances = (
                matrix(name, self.pair_order) for name in ("prediction", "probability")
            )
            return Scores(predicted, decisions, chances)
        return Scores(
            np.array(predictions["prediction"]),
            None if decisions is None else decisions * self._signs,
            matrix("probability", self.class_order),
        )


@dataclass(frozen=True)
class Scores:
    """Holds a row for each scored row, in a Machine's order of pairs and classes."""

    predictions: Any
    decisions: Any = None
    probabilities: Any = None
