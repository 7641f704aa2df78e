"""Scores vectors with NumPy, as model.proto defines, so that a fitted model needs no daemon."""

from typing import Any

import numpy as np

from ballast import _wire
from ballast._errors import InvalidInputError
from ballast._machine import Machine, Scores, input_width, support_vectors
from ballast._model import Model
from ballast._vectors import is_sparse

# The most cells in a block of rows, or of their kernel values.
_BLOCK_CELLS = 1 << 21
# Sparse support vectors are made dense up to this many cells, and this many columns.
_DENSE_CELLS = 1 << 24
_DENSE_COLUMNS = 2048
# LIBSVM keeps a pair's probability this far from 0 and 1.
_LEAST_PROBABILITY = 1e-7


def _squared_norms(rows: Any) -> Any:
    return np.asarray((rows * rows).sum(axis=1)).ravel()


def _couple(wins: Any) -> Any:
    """Returns class probabilities, given wins[row, a, b], the probability of a against b.

    This is the second method of Wu, Lin and Weng (2004), which stops where LIBSVM's does.
    """
    rows, classes, _ = wins.shape
    if classes == 2:
        return np.column_stack([wins[:, 0, 1], wins[:, 1, 0]])
    quadratic = -wins * wins.transpose(0, 2, 1)
    quadratic[:, range(classes), range(classes)] = (wins**2).sum(axis=1)
    shares = np.full((rows, classes), 1 / classes)
    for _ in range(max(100, classes)):
        slopes = np.einsum("rab,rb->ra", quadratic, shares)
        level = (shares * slopes).sum(axis=1, keepdims=True)
        moving = np.abs(slopes - level).max(axis=1) >= 0.005 / classes
        if not moving.any():
            break
        q, p = quadratic[moving], shares[moving]
        for c in range(classes):
            slopes = np.einsum("rab,rb->ra", q, p)
            p[:, c] += ((p * slopes).sum(axis=1) - slopes[:, c]) / q[:, c, c]
            p /= p.sum(axis=1, keepdims=True)
        shares[moving] = p
    return shares


class Scorer:
    """Scores with a model that was trained on one column of vectors. It is thread-safe."""

    def __init__(self, model: Model) -> None:
        self.machine = Machine(model)
        self._kernel = model.message.kernel
        self._kind = _wire.spelling(self._kernel, "kind")
        self._is_one_class = _wire.spelling(model.message, "type") == "one-class"
        vectors = support_vectors(model)[self.machine.vector_order]
        count, columns = vectors.shape
        if is_sparse(vectors) and count * columns <= _DENSE_CELLS and columns <= _DENSE_COLUMNS:
            vectors = vectors.toarray()

        self._likeliest = model.message.likeliest_with_probabilities
        self._flagged = list(model.message.missing_features)
        adjustments = model.message.adjustments
        self.width = input_width(model) + len(self._flagged)
        unadjusted = np.repeat([[0.0], [0], [1]], input_width(model), 1)
        self._fills, self._offsets, self._divisors = unadjusted
        self._fills[list(adjustments.indices)] = adjustments.fills
        self._offsets[list(adjustments.indices)] = adjustments.offsets
        self._divisors[list(adjustments.indices)] = adjustments.divisors

        # Distances are expanded into norms and products, which cancel far from the origin.
        self._centre = np.zeros(self.width)
        if self._kind == "rbf" and count and not is_sparse(vectors):
            self._centre = vectors.mean(axis=0)
            vectors = vectors - self._centre
        self._vectors = vectors
        self._norms = _squared_norms(vectors)
        self._stays_sparse = is_sparse(vectors) and not self._offsets.any()

    def score(self, rows: Any) -> Scores:
        """Scores `rows`, which is an array or a CSR array with at least one row."""
        machine = self.machine
        if rows.shape[1] != len(self._fills):
            raise InvalidInputError(f"a row has {rows.shape[1]} features, not {len(self._fills)}")
        held_columns = 1 if self._stays_sparse and is_sparse(rows) else self.width
        cells = max(len(self._norms), held_columns, len(machine.classes) ** 2, len(machine.rho))
        step = max(_BLOCK_CELLS // cells, 1)
        blocks = [
            self._score(rows[first : first + step]) for first in range(0, rows.shape[0], step)
        ]
        decisions = np.concatenate([decisions for decisions, _ in blocks])
        if self._is_one_class:
            return Scores(np.where(decisions[:, 0] > 0, 1, -1), decisions)
        if machine.is_multi_label:
            chances = np.concatenate([own for _, own in blocks]) if len(machine.prob_a) else None
            return Scores((decisions > 0).astype(np.int64), decisions, chances)
        if not machine.is_classifier:
            return Scores(decisions[:, 0], decisions)
        predictions = machine.best(machine.votes(decisions))
        if not len(machine.prob_a):
            return Scores(predictions, decisions)
        probabilities = np.concatenate([probabilities for _, probabilities in blocks])
        if self._likeliest:
            predictions = machine.best(probabilities)
        return Scores(predictions, decisions, probabilities)

    def _score(self, rows: Any) -> tuple[Any, Any]:
        machine = self.machine
        with np.errstate(over="ignore", invalid="ignore"):
            decisions = machine.sums(self._kernel_values(self._features(rows))).T - machine.rho
            if not np.isfinite(decisions).all():
                raise InvalidInputError("a row's kernel values overflow; scale the features")
            if not len(machine.prob_a):
                return decisions, None
            first_wins = 1 / (1 + np.exp(machine.prob_a * decisions + machine.prob_b))
        first_wins = first_wins.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        if machine.is_multi_label:
            return decisions, first_wins
        wins = np.zeros((len(decisions), len(machine.classes), len(machine.classes)))
        first, second = zip(*machine.pairs, strict=True)
        wins[:, first, second], wins[:, second, first] = first_wins, 1 - first_wins
        # Where the coupling stops depends on the order of the classes, so it gets the model's.
        ranks = np.argsort(machine.class_order)
        return decisions, _couple(wins[:, ranks][:, :, ranks])[:, machine.class_order]

    def _features(self, rows: Any) -> Any:
        """Returns the is-missing features, and then the adjusted numbers."""
        if np.isinf(rows.data if is_sparse(rows) else rows).any():
            raise InvalidInputError("a feature is infinite; replace it with a finite value, or NaN")
        if is_sparse(rows) and self._stays_sparse:
            from scipy.sparse import hstack

            rows = rows.astype(np.float64)
            flags = rows[:, self._flagged]
            flags.data = np.isnan(flags.data).astype(np.float64)
            filled = np.where(np.isnan(rows.data), self._fills[rows.indices], rows.data)
            rows.data = filled / self._divisors[rows.indices]
            return hstack([flags, rows], format="csr") if self._flagged else rows
        rows = rows.toarray() if is_sparse(rows) else rows
        numbers = (np.where(np.isnan(rows), self._fills, rows) - self._offsets) / self._divisors
        return np.hstack([np.isnan(rows[:, self._flagged]), numbers]) - self._centre

    def _kernel_values(self, rows: Any) -> Any:
        """Returns the kernel values, with a row for each support vector."""
        if self._kind == "precomputed":
            return rows.T[self._vectors[:, 0].astype(np.int64) - 1]
        kernel = self._kernel
        products = self._vectors @ rows.T
        products = products.toarray() if is_sparse(products) else products
        if self._kind == "rbf":
            distances = self._norms[:, None] + _squared_norms(rows) - 2 * products
            return np.exp(-kernel.gamma * np.maximum(distances, 0))
        if self._kind == "linear":
            return products
        affine = kernel.gamma * products + kernel.coef0
        return np.tanh(affine) if self._kind == "sigmoid" else affine**kernel.degree
