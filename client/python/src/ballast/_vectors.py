"""Converts matrices to one Arrow column of vectors, and back."""

import sys
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ballast._errors import InvalidInputError

_SPARSE, _DENSE = 0, 1
# The fields of Spark's VectorUDT.
_FIELDS = ["type", "size", "indices", "values"]
# Lists count their elements in 32 bits.
_MOST_ELEMENTS = 2**31 - 1


def is_sparse(matrix: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(matrix))


def _struct(kind: int, sizes: Any, indices: Any, values: Any) -> Any:
    kinds = pa.array(np.full(len(values), kind, np.int8))
    return pa.StructArray.from_arrays([kinds, sizes, indices, values], _FIELDS)


def from_dense(matrix: Any) -> Any:
    """Returns lists of one size, which keep the matrix's type of number."""
    if matrix.shape[1] == 0:
        raise InvalidInputError("the matrix has no columns")
    return pa.FixedSizeListArray.from_arrays(pa.array(matrix.reshape(-1)), matrix.shape[1])


def dense_vectors(matrix: Any) -> Any:
    """Returns the rows as Spark's dense vectors."""
    values = from_dense(np.asarray(matrix, np.float64)).cast(pa.list_(pa.float64()))
    rows = len(matrix)
    return _struct(_DENSE, pa.nulls(rows, pa.int32()), pa.nulls(rows, pa.list_(pa.int32())), values)


def from_sparse(matrix: Any) -> Any:
    """Returns the rows as Spark's sparse vectors."""
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    if rows.shape[1] > _MOST_ELEMENTS:
        raise InvalidInputError(f"a sparse matrix may have {_MOST_ELEMENTS} columns at most")
    if rows.nnz > _MOST_ELEMENTS:
        halves = rows[: rows.shape[0] // 2], rows[rows.shape[0] // 2 :]
        return pa.chunked_array([part for half in halves for part in from_sparse(half).chunks])
    starts = pa.array(rows.indptr, pa.int32())
    indices = pa.ListArray.from_arrays(starts, pa.array(rows.indices, pa.int32()))
    values = pa.ListArray.from_arrays(starts, pa.array(rows.data.astype(np.float64, copy=False)))
    sizes = pa.array(np.full(rows.shape[0], rows.shape[1], np.int32))
    return pa.chunked_array([_struct(_SPARSE, sizes, indices, values)])


def _elements(lists: Any) -> Any:
    return pc.list_flatten(lists).to_numpy(zero_copy_only=False)


def to_matrix(column: Any, width: int) -> Any:
    """Returns an array of `width` columns, or a CSR array if any of the vectors is sparse."""
    if column.null_count:
        raise InvalidInputError("a vector of features is null; fill it in, or drop its row")
    is_struct = pa.types.is_struct(column.type)
    values = pc.struct_field(column, "values") if is_struct else column
    lengths = sizes = np.asarray(pc.list_value_length(values), np.int64)
    sparse = np.asarray(pc.struct_field(column, "type")) == _SPARSE if is_struct else np.False_
    if sparse.any():
        sizes = np.where(sparse, np.asarray(pc.struct_field(column, "size").fill_null(0)), lengths)
    if (sizes != width).any():
        raise InvalidInputError(f"a vector has {sizes[sizes != width][0]} features, not {width}")
    if not sparse.any():
        return _elements(values).reshape(len(column), width)

    from scipy.sparse import csr_array

    starts = np.concatenate([[0], np.cumsum(lengths)])
    indices = np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)
    indices[np.repeat(sparse, lengths)] = _elements(pc.struct_field(column, "indices"))
    return csr_array((_elements(values), indices, starts), shape=(len(column), width), copy=True)
