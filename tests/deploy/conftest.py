"""Fixtures for the chart, the rules, the dashboard and the image."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "end_to_end"))

from control_plane import Cluster, control_plane
from harness import Ballast
from tables import customers


@pytest.fixture(scope="module")
def kubeconfig(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("cluster")) as path:
        yield path


@pytest.fixture
def cluster(kubeconfig, tmp_path):
    """A new namespace that admits only restricted pods."""
    return Cluster(kubeconfig, tmp_path)


@pytest.fixture
def client(tmp_path, tmp_path_factory):
    """`ballast`, in a folder that holds the table in.csv."""
    customers().to_csv(tmp_path / "in.csv", index=False)
    return Ballast(tmp_path, tmp_path_factory.mktemp("scratch"))
