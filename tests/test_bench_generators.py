"""The benchmarks' generators still make the rows on which the published figures were measured."""

import runpy
from pathlib import Path

import numpy as np
import pytest

GENERATORS = runpy.run_path(str(Path(__file__).resolve().parents[1] / "bench/generators.py"))
SHAPE = GENERATORS["Shape"](160, 40, 9)


def checksum(cells):
    """Depends on every cell and its place, but hardly on the last bit, which varies by CPU."""
    dense = cells.toarray() if hasattr(cells, "toarray") else cells
    values = dense.astype(np.float64).ravel()
    return np.arcsinh(values) @ np.cos(np.arange(len(values)))


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("two_classes", (SHAPE, "plain"), [-24.165, -0.511]),
        ("two_classes", (SHAPE, "raw"), [-13.809, -0.511]),
        ("two_classes", (SHAPE, "ties"), [-15.42, -0.511]),
        ("rugged", (200,), [4.188, -1.601]),
        ("embeddings", (200, 9), [10.127]),
        ("documents", (200, 500), [7.336, 4.899]),
        ("decision_list", (200, 20), [-25.036, 0.347]),
    ],
)
def test_the_rows_and_labels_are_unchanged(name, arguments, expected):
    if name == "documents":
        pytest.importorskip("scipy")
    made = GENERATORS[name](*arguments)
    arrays = made if isinstance(made, tuple) else [made]
    assert [checksum(array) for array in arrays] == pytest.approx(expected, abs=0.001)
