"""The Spark tests again, on the other kinds of session. A process can hold only one kind."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["local-cluster", "connect"])
def test_another_kind_of_session(kind):
    files = [
        HERE / f"test_spark_{name}.py" for name in ("oversampler", "faults", "models", "snapshot")
    ]
    command = [sys.executable, "-m", "pytest", "-q", "-m", "", *files]
    if kind == "connect":
        command += ["-k", "not test_stored_rows_are_freed"]  # It looks into the driver's JVM.
    environment = os.environ | {"BALLAST_TEST_SPARK": kind}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=3600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "skipped" not in result.stdout
