"""Fixtures for all Python tests. $BALLAST_TEST_DATA is the folder of public data sets."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def public_data():
    """Gives the path of a public data set, or skips the test."""
    default = Path(__file__).resolve().parents[1] / "../shared/data"
    folder = Path(os.environ.get("BALLAST_TEST_DATA", default)).resolve()

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"needs {folder / name}")
        return folder / name

    return find
